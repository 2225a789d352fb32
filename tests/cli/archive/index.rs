//! `archive stats --index`.

use chrono::{NaiveDate, TimeDelta};
use rand::prelude::*;
use serde_json::Value;

use super::{cells, objects};
use crate::support::{Scratch, zipped};

/// An 11-field CDX line from `host day status digest target`. The status `-` makes it a revisit.
fn line(row: &str) -> String {
    let [host, day, status, digest, target] = row.split(' ').collect::<Vec<_>>()[..] else { panic!("{row}") };
    let date = (NaiveDate::from_ymd_opt(2004, 1, 1).unwrap() + TimeDelta::days(day.parse().unwrap())).format("%Y%m%d");
    let media_type = if status == "-" { "warc/revisit" } else { "text/html" };
    let target = if target == "-" { target.into() } else { format!("https://www.{target}.test") };
    format!("test,{host})/ {date}000000 http://{host}.test/ {media_type} {status} {digest} {target} - 1 1 a.warc.gz\n")
}

fn stats(rows: impl IntoIterator<Item = impl AsRef<str>>, args: &[&str]) -> Vec<Value> {
    let scratch = Scratch::new();
    scratch.write("a.cdx", rows.into_iter().map(|row| line(row.as_ref())).collect::<String>());
    objects(&scratch.run(&[&["archive", "stats"], args, &["--format", "json", "--index", "a.cdx"]].concat()).stdout)
}

fn table(rows: &[Value], columns: &str) -> Vec<String> {
    rows.iter().map(|row| cells(row, columns)).collect()
}

#[test]
fn the_published_example_comes_out() {
    let runs =
        [(900, "200 D -"), (50, "302 E up"), (30, "302 E down"), (60, "301 E up"), (2, "503 F -"), (300, "200 D -")];
    let mementos = runs.into_iter().flat_map(|(count, rest)| std::iter::repeat_n(rest, count));
    let rows = mementos.enumerate().map(|(day, rest)| format!("cricket {day} {rest}"));
    let found = stats(rows.chain(["up 0 200 D -".into(), "down 0 404 D -".into()]), &["cricket.test", "none.test"]);
    assert_eq!(
        table(&found, "uri mementos changes stability reliability category target"),
        ["http://cricket.test/ 1342 5 0.9963 0.9762 mixed https://www.up.test", "http://none.test/ 0 - - - - -"]
    );
}

#[test]
fn redirects_lead_to_the_nearest_memento() {
    let rows = [
        ["a 10 301 E t", "a 50 301 E t", "a 90 301 E t"].as_slice(), // The 200 twice, since a tie goes to the earlier.
        &["b 1 301 E b", "b 2 301 E b", "b 3 200 D -", "b 8 301 E b", "b 9 404 F -"],
        &["c 1 301 E c"],
        &["d 1 302 E e", "d 2 302 E f", "e 1 302 E d", "f 2 302 E a"],
        &["g 1 302 E elsewhere", "h 1 302 E -", "h 2 302 E -"],
        &["t 0 200 D -", "t 100 404 F -"],
    ];
    assert_eq!(
        table(&stats(rows.concat(), &[]), "category changes reliability reliability_min reliability_max stability_min"),
        [
            "one_target 0 0.6667 0.6667 0.6667 1",
            "mixed 3 0.6 0.6 0.6 0.4",
            "one_target 0 0 0 0 1",
            "many_targets 1 0.5 0.5 0.5 0.5",
            "one_target 0 0 0 0 1",
            "one_target 0 1 1 1 1",
            "one_target 0 - 0 1 1",
            "all_redirects 0 - 0 1 0.5",
            "mixed 1 0.5 0.5 0.5 0.5",
        ]
    );
}

#[test]
fn repeats_count_once_and_revisits_take_the_latest_capture() {
    let rows = [
        ["a 1 200 D -", "a 1 200 OTHER -", "a 1 200 D -", "a 2 - D -"].as_slice(),
        &["b 1 404 EMPTY -", "b 2 301 EMPTY a", "b 3 - EMPTY -", "b 4 404 EMPTY -"],
        &["c 1 - D -", "c 2 200 D -"],
    ];
    assert_eq!(
        table(&stats(rows.concat(), &[]), "mementos changes category reliability_min reliability_max"),
        ["3 0 all_200 1 1", "4 2 mixed 0.5 0.5", "2 0 - 0.5 1"]
    );
}

#[test]
fn targets_are_compared_by_span_and_size() {
    let rows = ["a 10 301 E b", "a 15 301 E b", "a 20 301 E c", "b 12 200 D -", "b 20 200 D -", "b 30 200 D -"];
    assert_eq!(
        table(&stats(rows, &["--targets"]), "target redirects mementos target_mementos target_span target_adds"),
        ["https://www.b.test 2 3 3 later 1", "https://www.c.test 1 3 - - -"]
    );
}

/// Mementos of each host as (day, status, target), walked as the definition says.
fn ends_in_200(web: &[Vec<(i64, u16, usize)>], mut host: usize, mut memento: (i64, u16, usize)) -> bool {
    for _ in 0..50 {
        let (day, 302, target) = memento else { break };
        let others = web[target].iter().filter(|other| target != host || (other.1, other.2) != (302, host));
        let Some(nearest) = others.min_by_key(|other| (other.0 - day).abs()) else { return false };
        (host, memento) = (target, *nearest);
    }
    memento.1 == 200
}

#[test]
fn a_shuffled_index_on_disk_agrees_with_a_plain_walk() {
    let mut random = rand::rngs::ChaCha8Rng::seed_from_u64(7);
    let web: Vec<Vec<_>> = (0..300)
        .map(|host| {
            let days: Vec<i64> = (0..400).filter(|&day| day == 200 || random.random_bool(0.1)).collect();
            let memento = |day| {
                let target = if random.random_bool(0.3) { host } else { random.random_range(0..300) };
                (day, *[200, 404, 302, 302].choose(&mut random).unwrap(), target)
            };
            days.into_iter().map(memento).collect()
        })
        .collect();
    let mut rows = Vec::new();
    for (host, mementos) in web.iter().enumerate() {
        rows.extend(mementos.iter().map(|(day, status, target)| format!("h{host:03} {day} {status} D h{target:03}")));
    }
    rows.shuffle(&mut random);
    let found = stats(rows, &["--memory", "200kB"]);
    assert_eq!(found.len(), web.len());
    for (host, (row, mementos)) in found.iter().zip(&web).enumerate() {
        let successes = mementos.iter().filter(|&&memento| ends_in_200(&web, host, memento)).count();
        let reliability = row["reliability"].as_f64().unwrap();
        assert_eq!((reliability * mementos.len() as f64).round() as usize, successes, "{row}");
    }
}

#[test]
fn a_timemap_gives_the_span_and_leaves_the_rest_unknown() {
    let scratch = Scratch::new();
    let memento = |day| format!("<http://r.test/{day}>; rel=\"memento\"; datetime=\"{day} Mar 2001 00:00:00 GMT\"");
    scratch.write("a.link", format!("<http://a.test/a,b>; rel=\"original\",\n{},\n{}", memento(30), memento(31)));
    let printed = scratch.run(&["archive", "stats", "--index", "a.link", "--format", "json"]);
    assert!(printed.stderr.contains("The reliability of 1 URI has only bounds"), "{}", printed.stderr);
    let found = objects(&printed.stdout);
    assert_eq!(
        table(&found, "uri mementos stability category reliability reliability_max"),
        ["http://a.test/a,b 2 - - - 1"]
    );
    assert!(cells(&found[0], "last").starts_with("2001-03-31"));
}

#[test]
fn a_folder_gets_tables_figures_and_a_calendar() {
    let scratch = Scratch::new();
    scratch.write("a.cdx", ["a 1 200 D -", "a 500 301 E b", "b 9 200 D -"].map(line).concat());
    scratch.run(&["archive", "stats", "a.test", "--index", "a.cdx", "-o", "one"]);
    scratch.run(&["archive", "stats", "--index", "a.cdx", "-o", "all"]);
    assert_eq!(scratch.read("all/tables/categories.csv"), "category,uris,mementos\nall_200,1,1\nmixed,1,2\n");
    for file in
        ["uris/part-0000000.parquet", "figures/stability.pdf", "figures/reliability.svg", "figures/calendar.svg"]
    {
        assert!(scratch.path("one").join(file).exists(), "{file}");
    }
    assert!(!scratch.path("all/figures/calendar.svg").exists());
    assert!(scratch.exits(1, &["archive", "stats", "--index", "a.cdx", "-o", "all"]).stderr.contains("already holds"));
}

#[test]
fn incomplete_or_unreadable_files_are_named() {
    let scratch = Scratch::new();
    let run = |code, content: String| {
        scratch.write("a.cdx", content);
        scratch.exits(code, &["archive", "stats", "--index", "a.cdx"]).stderr
    };
    let good = line("a 1 200 D -");
    assert!(run(0, format!("{good}cut sho")).contains("a.cdx: skipped 1 unreadable line; the first is line 2"));
    assert!(run(0, format!("{good}\ntest%2Ca%29%2F+20040102000000%21\n")).contains("one page of a longer listing"));
    assert_eq!(run(0, format!(" CDX N b a m s k r M S V g\n{good}").replace('\n', "\r")), "");
    assert!(run(0, String::new()).contains("a.cdx lists no captures"));
    assert!(run(1, "name,url\nA,http://a.test/".into()).contains("a.cdx is not a CDX"));
    assert!(run(1, "<html>Too many requests</html>".into()).contains("a.cdx is not a TimeMap"));
    assert!(run(1, format!("{}{}", good.repeat(20), " CDX b a\n")).contains("header on line 21"));
}

#[test]
fn the_indexes_in_a_wacz_are_read() {
    let deflated = |members: &[(&str, &[u8])]| zipped(members, zip::CompressionMethod::Deflated);
    let packed =
        ["a 1 200 D -", "a 2 404 F -"].map(|row| ldhealth::io::output::gzip_member(line(row).as_bytes()).unwrap());
    let cdxj = r#"test,b)/ 20040102000000 {"url": "http://b.test/", "status": "200"}"#;
    let wacz = deflated(&[
        ("archive/a.warc", b"WARC/1.1"),
        ("indexes/index.cdx.gz", &packed.concat()),
        ("indexes/index.idx", b"test,c)/ 20040102000000 {\"offset\": 0}"),
        ("more.wacz", &deflated(&[("indexes/index.cdxj", cdxj.as_bytes())])),
    ]);
    let scratch = Scratch::new();
    scratch.write("a.wacz", wacz);
    let printed = scratch.run(&["archive", "stats", "--format", "json", "--index", "a.wacz"]);
    let rows = table(&objects(&printed.stdout), "uri mementos changes");
    assert_eq!(rows, ["http://a.test/ 2 1", "http://b.test/ 1 0"]);
    assert_eq!(printed.stderr, "");

    scratch.write("bare.wacz", deflated(&[("archive/a.warc", b"WARC/1.1")]));
    let refusal = scratch.exits(1, &["archive", "stats", "--index", "bare.wacz"]).stderr;
    assert!(refusal.contains("bare.wacz") && refusal.contains("no CDX or CDXJ index"), "{refusal}");
}
