//! A WARC file from wget gives the same rows as a crawl of the same server.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use itertools::Itertools;
use ldhealth::study::rows::Request;

use crate::support::{Scratch, gzip, rows};

/// Serves each path its bytes on 127.0.0.1, where wget needs no name server. Returns the origin.
fn serve(replies: Vec<(&'static str, Vec<u8>)>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let asked = head.first().and_then(|line| line.split(' ').nth(1));
            let reply = replies.iter().find(|(path, _)| Some(*path) == asked);
            let _ = stream.write_all(reply.map_or(b"HTTP/1.0 404 No\r\n\r\n", |(_, reply)| reply));
        }
    });
    origin
}

#[test]
#[ignore = "needs wget; run by `make test-tools`"]
fn with_tools_a_warc_from_wget_agrees_with_our_crawl() {
    let reply =
        |head: &str, body: &[u8]| [format!("HTTP/1.1 {head}\r\nConnection: close\r\n\r\n").as_bytes(), body].concat();
    let page = br#"<html><script type="application/ld+json">{"@id": "", "http://v.test/p": 1}</script></html>"#;
    let replies = vec![
        ("/plain", reply("200 OK\r\nContent-Type: text/turtle", b"<> <http://v.test/p> 1, 2 .")),
        (
            "/chunked",
            reply("200 OK\r\nTransfer-Encoding: chunked", b"3\r\n<> \r\n15\r\n<http://v.test/p> 1 .\r\n0\r\n\r\n"),
        ),
        ("/zipped", reply("200 OK\r\nContent-Encoding: gzip", &gzip(b"<x> <http://v.test/p> <zipped> ."))),
        ("/page", reply("200 OK\r\nContent-Type: text/html", page)),
        ("/moved", reply("301 Moved\r\nLocation: /thing", b"")),
        ("/thing", reply("303 See Other\r\nLocation: /plain", b"")),
        ("/short", reply("200 OK\r\nContent-Length: 99", b"<> <http://v.test/p> 1 .")),
        ("/empty", reply("200 OK\r\nContent-Length: 0", b"")),
        ("/broken", reply("500 Oops", b"oops")),
    ];
    let paths = replies.iter().map(|(path, _)| *path).chain(["/absent"]).collect_vec();
    let scratch = Scratch::new();
    let origin = serve(replies);
    scratch.write("s.txt", paths.iter().map(|path| format!("{origin}{path}\n")).join(""));
    let wget = ["--no-config", "--no-proxy", "-q", "--tries=1", "--warc-file=s", "-O", "bodies", "-i", "s.txt"];
    std::process::Command::new("wget").args(wget).current_dir(scratch.path("")).status().unwrap();
    scratch.run(&["import", "s.warc.gz", "-o", "theirs"]);
    scratch.run(&["seeds", "s.txt", "-o", "ours"]);
    scratch.run(&[
        "crawl",
        "ours",
        "--no-controls",
        "--delay",
        "0ms",
        "--allow-net",
        "127.0.0.1",
        "--dns",
        "127.0.0.1:1",
    ]);
    let [theirs, ours] = ["theirs", "ours"].map(|study| {
        rows::<Request>(&scratch, study, |row| {
            format!("{:?}", Request { seed_row: None, started_at: None, duration_ms: None, budget_ms: None, ..row })
        })
    });
    assert_eq!(ours.len(), paths.len());
    theirs.iter().zip_eq(&ours).for_each(|(theirs, ours)| assert_eq!(theirs, ours));
}
