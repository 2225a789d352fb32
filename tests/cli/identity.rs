//! `ldhealth identity`

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ldhealth::identity::{self, Folder, IdRow, Options};
use ldhealth::io::progress::Monitor;
use ldhealth::sim::{Reply, Site, http};
use ldhealth::study::table;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::support::{InShares, SAME, Scratch, fixture, same_as};
use crate::web::Trial;

fn rows(folder: &Path) -> Vec<IdRow<'static>> {
    let mut rows = Vec::new();
    for part in table::files(&folder.join("ids")).unwrap() {
        for batch in table::read::<IdRow>(&part).unwrap() {
            rows.extend(batch.unwrap().rows().map(|row| IdRow {
                iri: row.iri.trim_start_matches("http://x.test/").to_owned().into(),
                global_iri: row.global_iri.to_string().into(),
                singleton_id: row.singleton_id,
                cluster_id: row.cluster_id,
                links: row.links,
                vanished: row.vanished,
            }));
        }
    }
    rows
}

/// Each cluster's members joined by `=`, after checking how IDs relate.
fn clusters(folder: &Path) -> BTreeSet<String> {
    let mut rows = rows(folder);
    let mut members = BTreeMap::<_, BTreeSet<_>>::new();
    rows.sort_by_key(|row| row.singleton_id);
    let namespace = Folder::open(folder).unwrap().manifest.namespace;
    for (row, id) in rows.iter().zip(1..) {
        assert_eq!(row.singleton_id, id);
        assert_eq!(members.contains_key(&row.cluster_id), row.cluster_id != id, "{row:?}");
        assert_eq!(namespace.id(&row.global_iri).map(i64::from), Some(row.cluster_id));
        members.entry(row.cluster_id).or_default().insert(&*row.iri);
    }
    members.into_values().map(|iris| Vec::from_iter(iris).join("=")).collect()
}

fn set(clusters: &str) -> BTreeSet<String> {
    clusters.split_whitespace().map(String::from).collect()
}

fn singleton_ids(folder: &Path) -> BTreeMap<String, i64> {
    rows(folder).into_iter().map(|row| (row.iri.into(), row.singleton_id)).collect()
}

#[test]
fn subjects_and_link_ends_get_ids_but_classes_and_properties_do_not() {
    let scratch = Scratch::new();
    scratch.write(
        "a.ttl",
        r#"@prefix : <http://x.test/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
        @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
        :a owl:sameAs :b, :a . :c owl:sameAs :b . :d a :Used ; :used :only_an_object .
        :Used rdfs:label "class" . :used rdfs:label "property" .
        :Declared a owl:Class . :declared a owl:ObjectProperty . :Sub rdfs:subClassOf :Super .
        :e owl:sameAs :Declared . :f owl:sameAs :Declared, "text" . [] owl:sameAs :g ."#,
    );
    scratch.run(&["identity", "a.ttl", "-o", "out"]);
    assert_eq!(clusters(&scratch.path("out")), set("a=b=c d e f g"));
    assert_eq!(scratch.read("out/sizes.csv"), "iris,clusters\n1,4\n3,1\n");
}

#[test]
fn a_study_gives_its_documents_and_its_cdiris() {
    let (old, new) = (http("a.test", "/old"), http("a.test", "/new"));
    let site = Site::always(Reply::status(404))
        .route("/old", Reply::redirect(301, "/new"))
        .route("/new", Reply::ok("text/turtle", format!("<> {SAME} <http://x.test/far> .")));
    let trial = Trial::new([("a.test", site)], [old.clone()]);
    trial.crawl(&[]);
    trial.scratch.run(&["identity", "study", "-o", "ids"]);
    assert_eq!(clusters(&trial.scratch.path("ids")), set(&format!("far={new}={old}")));
}

#[test]
fn spellings_of_an_iri_share_an_id_and_the_first_release_keeps_its_spelling() {
    let scratch = Scratch::new();
    scratch.write("1.nt", same_as("Björk=a Bj%c3%b6rk=b a#me=c"));
    scratch.write("2.nt", same_as("Bj%C3%B6rk=a y/../Björk=d"));
    scratch.run(&["identity", "1.nt", "-o", "old"]);
    assert_eq!(clusters(&scratch.path("old")), set("Bj%c3%b6rk=a=b a#me=c"));
    scratch.run(&["identity", "2.nt", "--previous", "old", "-o", "new"]);
    assert_eq!(clusters(&scratch.path("new")), set("Bj%c3%b6rk=a=d b a#me c"));
}

#[test]
fn ids_depend_on_no_order_thread_count_memory_or_share() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut pairs: Vec<_> = (0..6000).map(|_| [(); 2].map(|()| random.random_range(0..12_000))).collect();
    pairs.extend((12_000..16_000).map(|spoke| [spoke, 16_000]));
    let text = |pairs: &[[usize; 2]]| same_as(&pairs.iter().map(|[a, b]| format!("{a}={b} ")).collect::<String>());
    let scratch = Scratch::new();
    scratch.write("a.nt", text(&pairs));
    pairs.shuffle(&mut random);
    let shuffled = scratch.write("b.nt", text(&pairs));

    let printed = scratch.run(&["identity", "a.nt", "-o", "plain"]);
    assert!(printed.stdout.contains("4,000 links  http://x.test/16000"), "{}", printed.stdout);
    assert!(printed.stderr.contains("giant clusters"), "{}", printed.stderr);
    scratch.run_on_threads("5", &["identity", "b.nt", "-o", "small", "--memory", "100KB"]);
    let options = Options { inputs: vec![shuffled], output: scratch.path("shares"), previous: None, namespace: None };
    identity::run_on(&options, &InShares, &Monitor::silent()).unwrap();
    for other in ["small", "shares"] {
        assert!(rows(&scratch.path(other)) == rows(&scratch.path("plain")), "{other}");
        assert_eq!(scratch.read(&format!("{other}/hubs.csv")), scratch.read("plain/hubs.csv"));
    }
    let asked: Vec<_> = (12_000..12_020).map(|spoke| format!("http://x.test/{spoke}")).collect();
    let found = Folder::open(&scratch.path("shares")).unwrap().lookup(&asked).unwrap();
    assert_eq!(found.len(), asked.len());
    assert!(found.iter().all(|members| members.len() == 4001));

    let mut labels: Vec<_> = (0..=16_000).collect();
    while pairs.iter().any(|&[a, b]| labels[a] != labels[b]) {
        for &[a, b] in &pairs {
            let least = labels[a].min(labels[b]);
            (labels[a], labels[b]) = (least, least);
        }
    }
    let mut expected = BTreeMap::<_, BTreeSet<_>>::new();
    pairs.iter().flatten().for_each(|&iri| _ = expected.entry(labels[iri]).or_default().insert(iri.to_string()));
    assert!(
        clusters(&scratch.path("plain")) == expected.into_values().map(|iris| Vec::from_iter(iris).join("=")).collect()
    );
}

#[test]
fn an_update_in_place_keeps_ids_and_other_files_and_lists_the_changes() {
    let scratch = Scratch::new();
    scratch.write("1.nt", same_as("a=b c=d e=f f=g g=h i=j gone=also_gone"));
    scratch.write("2.nt", same_as("a=b b=c c=d e=f g=h i=j j=new"));
    scratch.run(&["identity", "1.nt", "-o", "out", "--namespace", "https://id.test/"]);
    scratch.write("out/notes.txt", "mine");
    let before = singleton_ids(&scratch.path("out"));
    let refusal = scratch.exits(1, &["identity", "2.nt", "-o", "out"]).stderr;
    assert!(refusal.contains("--previous out"), "{refusal}");

    scratch.run(&["identity", "2.nt", "-o", "out", "--previous", "./out/"]);
    let mut after = singleton_ids(&scratch.path("out"));
    assert_eq!((after.remove("new"), &after), (Some(13), &before));
    assert_eq!(clusters(&scratch.path("out")), set("a=b=c=d e=f g=h i=j=new gone also_gone"));
    assert_eq!(scratch.read("out/notes.txt"), "mine");
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 3);
    assert_eq!(rows(&scratch.path("out")).iter().filter(|row| row.vanished).count(), 2);

    let namespace = Folder::open(&scratch.path("out")).unwrap().manifest.namespace;
    assert_eq!(namespace.as_str(), "https://id.test/");
    let id = |members: &str| members.split('=').map(|iri| before[iri]).min().unwrap() as u32;
    let line = |(change, from, to, iris): (&str, &str, &str, u32)| {
        format!("{change},{},{},{},{},{iris}", id(from), id(to), namespace.iri(id(from)), namespace.iri(id(to)))
    };
    let expected = [
        ("merge", "a=b", "a=b=c=d", 2),
        ("merge", "c=d", "a=b=c=d", 2),
        ("split", "e=f=g=h", "e=f", 2),
        ("split", "e=f=g=h", "g=h", 2),
        ("split", "gone=also_gone", "gone", 1),
        ("split", "gone=also_gone", "also_gone", 1),
    ];
    let listed: BTreeSet<_> = scratch.read("out/changes.csv").lines().skip(1).map(String::from).collect();
    assert_eq!(listed, expected.map(line).into());

    let retired = namespace.iri(id("a=b").max(id("c=d")));
    let printed = scratch.run(&["identity", "out", "--lookup", &retired, "<HTTP://X.test/%65>", "--json"]).stdout;
    let members = printed.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let cluster_ids: Vec<_> = members.map(|member| member["cluster_id"].as_u64().unwrap() as u32).collect();
    assert_eq!(cluster_ids, [&[id("a=b=c=d"); 4][..], &[id("e=f"); 2]].concat());
    assert!(scratch.exits(1, &["identity", "out", "--lookup", "http://x.test/z"]).stderr.contains("no ID for"));
}

#[test]
fn bad_lines_are_counted_and_a_failed_run_changes_nothing() {
    let scratch = Scratch::new();
    scratch.write("a.nt", same_as("a=b") + "<http://x.test/c> oops\n" + &same_as("d=e"));
    let warning = scratch.run(&["identity", "a.nt", "-o", "out"]).stderr;
    assert!(warning.contains("a.nt: skipped 1 bad line; the first: line 2"), "{warning}");
    scratch.write("cut.nt.gz", [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3, 0x4b]);
    scratch.write("junk.nt", "<http://x.test/c> oops\n");
    for bad in ["cut.nt.gz", "junk.nt", "missing.nt"] {
        let error = scratch.exits(1, &["identity", "a.nt", bad, "-o", "out", "--previous", "out"]).stderr;
        assert!(error.contains(bad), "{error}");
    }
    assert_eq!(clusters(&scratch.path("out")), set("a=b d=e"));
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 4);
}

#[test]
fn a_previous_folder_that_is_busy_damaged_or_newer_is_refused() {
    let scratch = Scratch::new();
    scratch.write("a.nt", same_as("a=b"));
    scratch.run(&["identity", "a.nt", "-o", "old"]);
    let refusal = |output| scratch.exits(1, &["identity", "a.nt", "--previous", "old", "-o", output]).stderr;
    let lock = std::fs::File::open(scratch.path("old/manifest.json")).unwrap();
    lock.lock().unwrap();
    assert!(refusal("old").contains("another run"));
    std::fs::remove_file(scratch.path("old/ids/part-0000.parquet")).unwrap();
    assert!(refusal("new").contains("is damaged"));
    scratch.write("old/manifest.json", r#"{"format_version": 2}"#);
    assert!(refusal("new").contains("has format 2"));
}

#[test]
fn format_1_opens_whole_and_its_ids_are_given_again() {
    let fixture = fixture("identity-1");
    assert_eq!(clusters(&fixture), set("Bj%C3%B6rk=a=b c=d e#me=f"));
    let found = Folder::open(&fixture).unwrap().lookup(&["http://x.test/Björk".into()]).unwrap();
    assert_eq!(found[0].len(), 3);

    let scratch = Scratch::new();
    scratch.write("a.nt", same_as("Bj%C3%B6rk=a Björk=b c=d e#me=f"));
    scratch.run(&["identity", "a.nt", "-o", "afresh"]);
    scratch.run(&["identity", "a.nt", "-o", "next", "--previous", fixture.to_str().unwrap()]);
    assert_eq!(rows(&scratch.path("afresh")), rows(&fixture));
    assert_eq!(rows(&scratch.path("next")), rows(&fixture));
    for file in ["manifest.json", "sizes.csv", "hubs.csv", "changes.csv"] {
        assert_eq!(scratch.read(&format!("afresh/{file}")), std::fs::read_to_string(fixture.join(file)).unwrap());
    }
}
