//! Living sites are not called dead, hostile ones end within the limits, and each failure has its name.

use std::io::Write;
use std::time::Duration;

use flate2::Compression;
use flate2::write::{DeflateEncoder, ZlibEncoder};
use ldhealth::sim::{Address, Certificate, Dns, Reply, Site, http, https};

use crate::support::gzip;
use crate::web::{Trial, alive};

const TURTLE: &str = "<> <http://schema.example/name> \"It\" .\n";
const OK: &str = "HTTP/1.1 200 OK\r\n";
const CHUNKED: &str = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

/// Crawls `/r` on one host a case, and compares every ending at once.
#[track_caller]
fn crawl(scheme: fn(&str, &str) -> String, flags: &[&str], cases: Vec<(&str, Site, &str)>) -> Trial {
    let seed = |name| scheme(&format!("{name}.test"), "/r");
    let expected: Vec<_> = cases.iter().map(|(name, _, ending)| (seed(*name), *ending)).collect();
    let sites = cases.into_iter().map(|(name, site, _)| (format!("{name}.test"), site));
    let trial = Trial::new(sites, expected.iter().map(|(iri, _)| iri.clone()));
    trial.crawl(flags);
    let endings = trial.endings();
    let wrong = expected.iter().filter(|(iri, ending)| endings[iri] != *ending);
    let wrong: Vec<_> = wrong.map(|(iri, ending)| format!("{iri}: {}, not {ending}", endings[iri])).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
    trial
}

/// A site that sends these bytes and hangs up.
fn raw(bytes: impl Into<Vec<u8>>) -> Site {
    Site::always(Reply::raw(bytes).then_close())
}

/// A 200 with these header lines and a Turtle body.
fn with_headers(lines: &str) -> Site {
    raw(format!("{OK}{lines}\r\n\r\n{TURTLE}"))
}

fn encoded(coding: &str, body: impl AsRef<[u8]>) -> Site {
    Site::always(Reply::new(200, &[("Content-Encoding", coding)], body))
}

fn redirects_to(location: &str) -> Site {
    alive().route("/r", Reply::redirect(302, location))
}

#[test]
fn sloppy_http_is_read_as_browsers_read_it() {
    let length = TURTLE.len();
    let mut zlib = ZlibEncoder::new(Vec::new(), Compression::fast());
    zlib.write_all(TURTLE.as_bytes()).unwrap();
    let mut deflate = DeflateEncoder::new(Vec::new(), Compression::fast());
    deflate.write_all(TURTLE.as_bytes()).unwrap();
    let many: Vec<_> = (0..400).map(|n| format!("X-Debug-{n}: yes")).collect();
    let gate = Site::new(|request| match request.header("cookie") {
        Some("seen=1") => Reply::about(""),
        _ => Reply::new(302, &[("Location", "/r"), ("Set-Cookie", "seen=1")], ""),
    });
    let sites = [
        ("bare-lf", raw(format!("HTTP/1.0 200 OK\nServer: old\n\n{TURTLE}"))),
        ("no-reason", raw(format!("HTTP/1.1 200\r\n\r\n{TURTLE}"))),
        ("two-spaces", raw(format!("HTTP/1.1  200  OK\r\n\r\n{TURTLE}"))),
        ("latin1-reason", raw([b"HTTP/1.1 200 Tr\xe8s bien\r\n\r\n", TURTLE.as_bytes()].concat())),
        ("blank-line-first", raw(format!("\r\n{OK}\r\n{TURTLE}"))),
        ("early-hints", raw(format!("HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n{OK}\r\n{TURTLE}"))),
        ("folded", with_headers("X-Note: one\r\n\ttwo")),
        ("junk-line", with_headers("PHP Notice, in index.php\r\nX-A : b")),
        ("many-headers", with_headers(&many.join("\r\n"))),
        ("long-header", with_headers(&format!("Content-Security-Policy: {}", "x".repeat(100_000)))),
        ("length-twice", with_headers(&format!("Content-Length: {length}\r\nContent-Length: {length}"))),
        ("length-in-words", with_headers("Content-Length: unknown")),
        ("more-than-announced", raw(format!("{OK}Content-Length: {length}\r\n\r\n{TURTLE}\r\n\r\n"))),
        (
            "chunks",
            raw(format!("{CHUNKED}2;a=b\r\n<>\r\n{:X} \r\n{}\r\n0\r\nX-End: 1\r\n\r\n", length - 2, &TURTLE[2..])),
        ),
        ("chunks-bare-lf", raw(format!("{CHUNKED}{length:x}\n{TURTLE}\n0\n\n"))),
        ("x-gzip", encoded("X-GZIP", gzip(TURTLE))),
        ("gzip-and-junk", encoded("gzip", [gzip(TURTLE), b"\n\n".to_vec()].concat())),
        ("zlib", encoded("deflate", zlib.finish().unwrap())),
        ("bare-deflate", encoded("deflate", deflate.finish().unwrap())),
        ("charset-as-coding", encoded("UTF-8", TURTLE)),
        ("drops-idle", alive().route("/robots.txt", Reply::status(404).then_close())),
        ("cookie-gate", gate),
        ("under_score", alive()),
        ("one-dead-address", alive().dns(Dns::At(vec![Address::Closed, Address::Shared(0)]))),
    ];
    crawl(http, &[], sites.into_iter().map(|(name, site)| (name, site, "200 direct")).collect());
}

#[test]
fn tls_is_lenient_about_age_and_strict_about_identity() {
    let showing = |certificate| alive().certificate(certificate);
    let cases = vec![
        ("modern", alive(), "200 direct"),
        ("cbc", alive().dns(Dns::At(vec![Address::OldTls])), "200 direct"),
        ("no-close-notify", with_headers("Server: old"), "200 direct"),
        ("under_score", alive(), "200 direct"),
        ("expired", showing(Certificate::Expired), "tls_certificate"),
        ("wrong-name", showing(Certificate::WrongName), "tls_certificate"),
        ("self-signed", showing(Certificate::SelfSigned), "tls_certificate"),
        ("alert", showing(Certificate::Missing), "tls_handshake"),
        ("cut", with_headers("Content-Length: 999"), "connection_closed"),
    ];
    crawl(https, &[], cases);
}

#[test]
fn redirects_are_followed_to_their_limit_and_no_further() {
    let chain = |length| {
        Site::new(move |request| match request.target.len() - 2 < length {
            true => Reply::redirect(307, &format!("{}r", request.target)),
            false => Reply::status(204),
        })
    };
    let latin1 = Reply::raw(*b"HTTP/1.1 301 Moved\r\nLocation: /\xe9t\xe9\r\nContent-Length: 0\r\n\r\n");
    let cases = vec![
        ("three", chain(3), "204"),
        ("four", chain(4), "307 too_many_redirects"),
        ("to-itself", redirects_to("#top"), "302 redirect_loop"),
        ("as-spelt", Site::always(Reply::redirect(302, "/a%7eb")).route("/a%7eb", Reply::status(204)), "204"),
        ("no-scheme", redirects_to("//three.test:28080/rrrr"), "204"),
        ("spaces", redirects_to("/a b/ü?q=\"x\"|y"), "200 redirect"),
        ("latin1", Site::always(Reply::status(404)).route("/%E9t%E9", Reply::status(204)).route("/r", latin1), "204"),
        ("to-mail", redirects_to("mailto:a@b.test"), "invalid_redirect"),
        ("to-bad-port", redirects_to("http://three.test:99999/"), "invalid_redirect"),
        ("to-ssh", redirects_to("http://nowhere.test:22/"), "blocked_port"),
        ("to-nowhere", redirects_to(&http("nowhere.test", "/")), "dns_nxdomain"),
        ("not-modified", Site::always(Reply::status(304)), "304"),
    ];
    crawl(http, &["--max-redirects", "3"], cases);
}

#[test]
fn hostile_servers_end_within_the_limits() {
    let endless =
        |head: &str, more: &str, pause| Site::always(Reply::raw(head).then_forever(more, Duration::from_millis(pause)));
    let spaces = " ".repeat(0x10000);
    let padded = |size| Site::always(Reply::ok("text/turtle", format!("{TURTLE:size$}")));
    let endless_robots = Reply::raw(format!("{OK}\r\n")).then_forever(format!("#{spaces}\n"), Duration::ZERO);
    let cases = vec![
        ("just-fits", padded(49_999), "200 direct"),
        ("just-too-large", padded(50_000), "too_large"),
        ("endless-body", endless(&format!("{OK}\r\n"), &spaces, 0), "too_large"),
        ("endless-chunks", endless(CHUNKED, &format!("10000\r\n{spaces}\r\n"), 0), "too_large"),
        ("endless-404", endless("HTTP/1.1 404 Not Found\r\n\r\n", &spaces, 0), "404"),
        ("endless-robots", alive().route("/robots.txt", endless_robots), "200 direct"),
        ("endless-headers", endless(OK, &"X-More: yes\r\n".repeat(1000), 0), "http_malformed"),
        ("endless-header", endless(&format!("{OK}X-More: "), &"x".repeat(0x10000), 0), "http_malformed"),
        ("endless-continue", endless("", "HTTP/1.1 100 Continue\r\n\r\n", 100), "timeout"),
        ("dripping-header", endless(&format!("{OK}X-More: "), "x", 100), "timeout"),
        ("dripping-body", endless(&format!("{OK}\r\n"), " ", 100), "timeout"),
        ("silent", Site::always(Reply::hang()), "timeout"),
        ("bomb", encoded("gzip", gzip(vec![b' '; 20_000_000])), "too_large"),
        ("bomb-in-a-bomb", encoded("gzip, gzip", gzip(gzip(vec![b' '; 20_000_000]))), "too_large"),
        ("damaged-gzip", encoded("gzip", [&gzip(TURTLE)[..10], &[0xff; 20]].concat()), "bad_encoding"),
        ("broken-chunks", raw(format!("{CHUNKED}zz\r\n")), "http_malformed"),
        ("cut-chunks", raw(format!("{CHUNKED}ff\r\nab")), "connection_closed"),
        ("reset", Site::always(Reply::reset()), "connection_closed"),
    ];
    crawl(http, &["--timeout", "4s", "--max-body", "50kB"], cases);
}

#[test]
fn a_private_address_is_never_dialled() {
    let inside = http("inside.test", "/r");
    let json = format!(r#"{{"@context": "{inside}", "@id": "", "name": "It"}}"#);
    let alternate = format!("<{inside}>; rel=alternate; type=\"text/turtle\"");
    let cases = vec![
        ("inside", alive().dns(Dns::At(vec![Address::Private])), "private_address"),
        ("half-inside", alive().dns(Dns::At(vec![Address::Private, Address::Shared(0)])), "200 direct"),
        ("by-redirect", redirects_to(&inside), "private_address"),
        ("by-robots", alive().route("/robots.txt", Reply::redirect(301, &inside)), "200 direct"),
        ("by-context", Site::always(Reply::ok("application/ld+json", json)), "200"),
        ("by-alternate", Site::always(Reply::new(200, &[("Link", &alternate)], "<html></html>")), "200"),
    ];
    let trial = crawl(http, &[], cases);

    let ip = trial.web.ip(Address::Private);
    let spellings =
        [ip.to_string(), format!("[::ffff:{ip}]"), ip.to_bits().to_string(), format!("{:#x}", ip.to_bits())];
    let literals =
        Trial::new([("unused.test", alive())], spellings.map(|host| http(&host, &format!("/{}", host.len()))));
    literals.crawl(&[]);
    assert!(literals.endings().values().all(|ending| ending == "private_address"), "{:?}", literals.endings());
    assert_eq!(trial.web.trespasses(), 0);
}

#[test]
fn robots_txt_applies_to_every_hop() {
    let ruled = |site: Site, rules: &str| site.route("/robots.txt", Reply::ok("text/plain", rules));
    let answering = |reply| alive().route("/robots.txt", reply);
    let moved = answering(Reply::redirect(301, &http("for-us.test", "/robots.txt")));
    let cases = vec![
        ("for-us", ruled(alive(), "User-agent: *\nAllow: /\n\nUser-Agent: LDHealth\nDisallow: /"), "robots_denied"),
        ("for-others", ruled(alive(), "User-agent: other\nDisallow: /"), "200 direct"),
        ("bom", ruled(alive(), "\u{feff}User-agent: *\r\nDisallow: /r$\r\n"), "robots_denied"),
        ("longer-allow", ruled(alive(), "User-agent: *\nDisallow: /\nAllow: /r"), "200 direct"),
        ("second-hop", ruled(redirects_to("/secret"), "User-agent: *\nDisallow: /secret"), "robots_denied"),
        ("other-host", redirects_to(&http("for-us.test", "/x")), "robots_denied"),
        ("moved", moved, "robots_denied"),
        ("to-closing", answering(Reply::redirect(301, &http("reset.test", "/robots.txt"))), "robots_unavailable"),
        ("to-nowhere", answering(Reply::redirect(301, &http("nowhere.test", "/x"))), "200 direct"),
        ("looping", answering(Reply::redirect(302, "/robots.txt")), "200 direct"),
        ("forbidden", answering(Reply::status(403)), "200 direct"),
        ("broken", answering(Reply::status(502)), "robots_server_error"),
        ("throttled", answering(Reply::new(429, &[("Retry-After", "0")], "")), "robots_unavailable"),
        ("reset", answering(Reply::reset()), "connection_closed"),
    ];
    let trial = crawl(http, &[], cases);
    for host in ["for-us.test", "broken.test", "throttled.test", "reset.test"] {
        assert!(trial.web.pages(host).is_empty(), "{host}");
    }
    assert_eq!(trial.web.pages("second-hop.test"), ["/r"]);
}
