//! Counts, ranks and samples, and what they must not depend on.

use itertools::Itertools;
use ldhealth::io::progress::Monitor;
use ldhealth::seeds::{self, Settings};

use super::{domain_rows, hdt, parquet, seed_rows, sorted_iris};
use crate::support::{InShares, Scratch};

/// 12,000 IRIs with fragments on one host, 3,000 on 30 hosts, and 1,000 on a host each.
fn skewed() -> Vec<String> {
    let iri = |n: usize| match n % 16 {
        0 => format!("http://h{n}.test/"),
        1..=3 => format!("https://m{}.test/{n}", n / 16 % 30),
        _ => format!("http://big.test/{}#{}", n / 2, n % 2),
    };
    (0..16_000).map(iri).collect()
}

#[test]
fn hosts_are_counted_and_ranked_within_each_set() {
    let scratch = Scratch::new();
    scratch.write("a.txt", "http://z.test/#1\nhttp://z.test/#2\nhttp://z.test/#3\nhttp://WWW.Example.co.uk.:8080/");
    scratch.write("b.txt", "http://y.test/Björk\nhttp://y.test/Bj%c3%b6rk\nhttps://y.test\nhttp://z.test/#1");
    let printed = scratch.run(&["seeds", "b.txt", "all=a.txt", "all=b.txt", "-o", "study", "--cap", "2"]);
    let expected = [
        "all 1 head z.test z.test 3 2 1",
        "all 2 tail y.test y.test 2 2 2",
        "all 3 tail www.example.co.uk example.co.uk 1 1 1",
        "b 1 tail y.test y.test 2 2 2",
        "b 2 tail z.test z.test 1 1 1",
    ];
    assert_eq!(domain_rows(&scratch.path("study")), expected);
    assert!(printed.stdout.starts_with("all: IRIs 6; hosts 3, of which above the cap 1; seeds 4\nb: "));
    let rows = seed_rows(&scratch.path("study"));
    assert!(rows.iter().map(|row| row.split(' ').nth(2)).dedup().all_unique(), "a host's rows lie together");
}

#[test]
fn order_repeats_threads_and_memory_change_nothing() {
    let scratch = Scratch::new();
    let iris = skewed();
    scratch.write("a.txt", iris.join("\n"));
    scratch.write("b.txt", iris.iter().rev().chain(&iris[..9000]).join("\n"));
    for (cap, top) in
        [("50", "s 1 head big.test big.test 12000 50 "), ("12000", "s 1 tail big.test big.test 12000 12000 6000")]
    {
        let [plain, other] = ["plain", "other"].map(|name| format!("{name}-{cap}"));
        scratch.run(&["seeds", "s=a.txt", "-o", &plain, "--cap", cap]);
        scratch.run_on_threads("5", &["seeds", "s=b.txt", "-o", &other, "--cap", cap, "--memory", "1kB"]);
        scratch.run(&["seeds", "s=a.txt", "-o", &other, "--cap", cap]);
        let [plain, other] = [plain, other].map(|name| scratch.path(name));
        assert!(domain_rows(&plain)[0].starts_with(top));
        assert!(domain_rows(&plain) == domain_rows(&other) && seed_rows(&plain) == seed_rows(&other));
    }
}

#[test]
fn shares_of_any_format_give_what_one_process_gives() {
    let scratch = Scratch::new();
    let iris = skewed();
    let files = [("s.txt", iris.join("\n").into_bytes()), ("s.hdt", hdt(&iris)), ("s.parquet", parquet(&iris))];
    let paths = files.map(|(name, content)| scratch.write(name, content));
    scratch.run(&["seeds", "s.txt", "-o", "whole", "--cap", "50"]);
    for path in paths {
        let study = path.with_added_extension("study");
        let settings = Settings { cap: 50, ..Settings::default() };
        seeds::run_on(&[("s".into(), path)], &study, &settings, &InShares, &Monitor::silent()).unwrap();
        let whole = scratch.path("whole");
        assert!(domain_rows(&study) == domain_rows(&whole) && seed_rows(&study) == seed_rows(&whole));
    }
}

#[test]
fn the_sample_is_uniform_and_follows_the_random_seed() {
    let scratch = Scratch::new();
    scratch.write("s.txt", (0..20_000).map(|n| format!("http://big.test/{n:05}")).join("\n"));
    let samples = ["0", "1"].map(|seed| {
        scratch.run(&["seeds", "s.txt", "-o", seed, "--random-seed", seed]);
        sorted_iris(&scratch.path(seed))
    });
    for sample in &samples {
        let thousands = sample.iter().counts_by(|iri| &iri[..iri.len() - 3]);
        assert_eq!((sample.len(), thousands.len()), (2000, 20));
        assert!(thousands.values().all(|count| (65..135).contains(count)), "{thousands:?}");
    }
    let shared = samples[0].iter().filter(|iri| samples[1].binary_search(iri).is_ok()).count();
    assert!((150..250).contains(&shared), "independent tenths share a hundredth, not {shared}");
}

#[test]
fn a_study_keeps_its_seeds() {
    let scratch = Scratch::new();
    scratch.write("s.txt", "http://a.test/1");
    scratch.write("other.txt", "http://a.test/2");
    scratch.run(&["seeds", "s.txt", "-o", "study"]);
    scratch.write("study/notes.txt", "mine");
    scratch.run(&["seeds", "s.txt", "-o", "study"]);
    for other in ["s=other.txt", "renamed=s.txt"] {
        assert!(scratch.exits(1, &["seeds", other, "-o", "study"]).stderr.contains("study holds other seeds"));
    }
    assert_eq!(sorted_iris(&scratch.path("study")), ["http://a.test/1"]);
    assert_eq!(scratch.read("study/notes.txt"), "mine");
    assert!(scratch.exits(1, &["seeds", "s.txt", "-o", "."]).stderr.contains("already holds files"));
}

#[test]
fn a_table_is_the_same_whether_one_thread_or_several_encode_it() {
    let scratch = Scratch::new();
    scratch.write("a.txt", (0..10_000).map(|host| format!("http://h{host}.test/\n")).join(""));
    let domains = |threads| {
        scratch.run_on_threads(threads, &["seeds", "a.txt", "-o", threads]);
        scratch.run(&["query", threads, "select * from domains", "--format", "csv"]).stdout
    };
    let alone = domains("1");
    assert!(alone.lines().count() == 10_001 && alone == domains("8"));
}
