//! `ldhealth fuse`

use std::collections::BTreeSet;
use std::io::Read;

use ldhealth::fusion::{self, Options, Provenance};
use ldhealth::io::progress::Monitor;
use ldhealth::study::table;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::support::{InShares, Scratch, same_as};

const PREFIX: &str = "@prefix : <http://x.test/> .\n";

/// A folder with the sources `en.ttl` and `de.ttl`, in which `:en` and `:de` are one entity, `urn:g:2`.
fn sources(en: &str, de: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("same.nt", same_as("en=de"));
    scratch.run(&["identity", "same.nt", "-o", "ids", "--namespace", "urn:g:"]);
    scratch.write("en.ttl", format!("{PREFIX}{en}"));
    scratch.write("de.ttl", format!("{PREFIX}{de}"));
    scratch
}

fn fuse(scratch: &Scratch, more: &[&str]) -> String {
    scratch.run(&[&["fuse", "en.ttl", "de.ttl", "--identity", "ids", "-o", "out"], more].concat()).stdout
}

fn text(scratch: &Scratch, name: &str) -> String {
    let file = std::fs::File::open(scratch.path(name)).unwrap();
    let mut text = String::new();
    flate2::read::MultiGzDecoder::new(file).read_to_string(&mut text).unwrap();
    text
}

fn short(text: &str) -> String {
    text.replace("http://x.test/", "")
        .replace("http://www.w3.org/1999/02/22-rdf-syntax-ns#", "")
        .replace(['<', '>'], "")
}

/// The sorted statements, shortened and joined by commas.
fn graph(scratch: &Scratch, name: &str) -> String {
    let text = short(&text(scratch, name)).replace("urn:g:2", "G");
    let mut lines: Vec<_> = text.lines().map(|line| line.strip_suffix(" .").unwrap()).collect();
    lines.sort_unstable();
    lines.join(", ")
}

fn provenance(scratch: &Scratch, folder: &str) -> Vec<String> {
    let mut rows = Vec::new();
    for part in table::files(&scratch.path(folder).join("provenance")).unwrap() {
        for batch in table::read::<Provenance>(&part).unwrap() {
            let line = |row: Provenance| {
                format!("{} {} {} {} {}", row.subject, row.predicate, row.object, row.source, row.selected)
            };
            rows.extend(batch.unwrap().rows().map(|row| short(&line(row))));
        }
    }
    rows
}

#[test]
fn the_most_trusted_value_wins_and_each_source_keeps_its_own() {
    let scratch = sources(
        r#":en :size "2", "10" ; :name "tower"@en ; :tag "a", "b" ; a :A . :near :size "7" ; :by :en ."#,
        r#":de :size "1" ; :name "Turm"@de ; :tag "b", "c" ; a :B . :far :size "3" ; :name "x"@en ."#,
    );
    assert!(fuse(&scratch, &[]).contains("http://x.test/size  en over de"));
    let shared = r#"G tag "a", G tag "b", G tag "c", G type A, G type B"#;
    let names = r#"G name "Turm"@de, G name "tower"@en"#;
    let near = r#"near by G, near size "7""#;
    let far = r#"far name "x"@en, far size "3""#;
    assert_eq!(graph(&scratch, "out/fused.nt.gz"), format!(r#"{names}, G size "10", {shared}, {far}, {near}"#));
    assert_eq!(
        graph(&scratch, "out/enriched/en.nt.gz"),
        format!(r#"{names}, G size "10", G size "2", {shared}, {near}"#)
    );
    assert_eq!(graph(&scratch, "out/enriched/de.nt.gz"), format!(r#"{names}, G size "1", {shared}, {far}"#));

    let rows = provenance(&scratch, "out");
    let dropped: Vec<_> = rows.iter().filter(|row| row.ends_with("false")).collect();
    assert_eq!(
        (rows.len(), dropped),
        (15, vec![&r#"urn:g:2 size "2" en false"#.into(), &r#"urn:g:2 size "1" de false"#.into()])
    );
    assert_eq!(
        scratch.read("out/sources.csv"),
        "source,subjects,statements,selected,overruled,gained\nen,2,8,7,0,3\nde,2,7,6,1,3\n"
    );
    assert_eq!(
        short(&scratch.read("out/disagreements.csv")),
        "predicate,chosen_source,overruled_source,count\nsize,en,de,1\n"
    );
    assert_eq!(
        short(&scratch.read("out/predicates.csv")),
        "predicate,functional,decided_by,median,statements\ntype,false,rule,1.0,2\nby,true,median,1.0,1\n\
         name,true,median,1.0,3\nsize,true,median,1.0,5\ntag,false,median,2.0,4\n"
    );
}

#[test]
fn flags_override_the_median_and_every_source_of_a_chosen_value_is_selected() {
    let scratch = sources(r#":en :p "b", "c" ; :q "1" ."#, r#":de :p "a", "b" ; :q "2" ."#);
    fuse(&scratch, &["--functional", "<http://x.test/p>", "--not-functional", "http://x.test/q"]);
    assert_eq!(graph(&scratch, "out/fused.nt.gz"), r#"G p "b", G q "1", G q "2""#);
    assert!(provenance(&scratch, "out").contains(&r#"urn:g:2 p "b" de true"#.into()));
    assert_eq!(scratch.read("out/disagreements.csv").lines().count(), 1);
}

#[test]
fn blank_nodes_stay_apart_and_other_spellings_are_rewritten() {
    let scratch = sources(r#"_:b :p <HTTP://X.test:80/%65n>, :de ."#, r#"_:b :p "say \"hi\"@de" ."#);
    fuse(&scratch, &[]);
    let fused = graph(&scratch, "out/fused.nt.gz");
    let (subjects, rest): (BTreeSet<_>, Vec<_>) = fused.split(", ").map(|line| line.split_once(' ').unwrap()).unzip();
    assert_eq!((subjects.len(), rest), (2, vec!["p G", r#"p "say \"hi\"@de""#]));
}

#[test]
fn results_depend_on_no_order_thread_count_memory_or_share() {
    let scratch = sources("", "");
    let mut random = ChaCha8Rng::seed_from_u64(2);
    for name in ["en", "de"] {
        let mut line = |index| {
            let subject = if index < 2500 { name.into() } else { random.random_range(0..900).to_string() };
            let object = match random.random_range(0..3000) {
                value @ ..1500 => format!("\"{value}\"@{}", ["en", "de"][value % 2]),
                value @ ..2500 => format!("<http://x.test/{value}>"),
                _ => "<http://x.test/de>".into(),
            };
            format!("<http://x.test/{subject}> <http://x.test/p{}> {object} .\n", random.random_range(0..4))
        };
        let mut lines: Vec<_> = (0..4000).map(&mut line).collect();
        scratch.write(&format!("{name}.ttl"), lines.concat());
        lines.shuffle(&mut random);
        scratch.write(&format!("{name}.nt"), lines.concat());
    }
    fuse(&scratch, &["--not-functional", "http://x.test/p0"]);
    let small = ["fuse", "en.nt", "de.nt", "--identity", "ids", "-o", "small", "--memory", "100KB"];
    scratch.run_on_threads("5", &[&small[..], &["--not-functional", "http://x.test/p0"]].concat());
    let options = Options {
        sources: ["en", "de"].map(|name| (name.into(), scratch.path(format!("{name}.nt")))).into(),
        identity: scratch.path("ids"),
        output: scratch.path("shares"),
        functional: vec![],
        not_functional: vec!["http://x.test/p0".into()],
    };
    assert!(fusion::run_on(&options, &InShares, &Monitor::silent()).unwrap().disagreements.len() > 1);
    for other in ["small", "shares"] {
        for file in ["fused.nt.gz", "enriched/en.nt.gz", "enriched/de.nt.gz"] {
            assert!(
                text(&scratch, &format!("{other}/{file}")) == text(&scratch, &format!("out/{file}")),
                "{other}/{file}"
            );
        }
        for file in ["sources.csv", "predicates.csv", "disagreements.csv"] {
            assert_eq!(scratch.read(&format!("{other}/{file}")), scratch.read(&format!("out/{file}")));
        }
        assert!(provenance(&scratch, other) == provenance(&scratch, "out"), "{other}");
    }
}

#[test]
fn an_empty_source_gets_an_empty_graph_and_wrong_arguments_write_nothing() {
    let scratch = sources(":en :p 1 .", "");
    for (more, cause) in [
        (&["..=de.ttl"][..], "cannot name"),
        (&["EN=de.ttl"], "letter case"),
        (&["missing.nt"], "missing.nt"),
        (&["--functional", "http://www.w3.org/2002/07/owl#sameAs"], "never functional"),
        (&["--functional", "http://x.test/p", "--not-functional", "http://x.test/p"], "both"),
    ] {
        let error = scratch.exits(1, &[&["fuse", "--identity", "ids", "-o", "out", "en.ttl"], more].concat()).stderr;
        assert!(error.contains(cause) && !scratch.path("out").exists(), "{error}");
    }
    fuse(&scratch, &[]);
    assert_eq!(text(&scratch, "out/enriched/de.nt.gz"), "");
    assert!(scratch.exits(1, &["fuse", "en.ttl", "--identity", "ids", "-o", "out"]).stderr.contains("already holds"));
}
