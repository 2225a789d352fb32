//! A study that has lost or changed a file never passes for a whole one.

use std::fs;
use std::path::{Path, PathBuf};

use ldhealth::io::output::files;
use ldhealth::study::rows::{Hop, Request};
use ldhealth::study::table::{self, Writer};
use ldhealth::study::{Study, TABLES};

use crate::support::{Scratch, eventually, fixture, rows_in_order, same_as, with_fixture};
use crate::web::{Trial, alive};

const READERS: [&[&str]; 4] = [
    &["report", "study", "-o", "report"],
    &["query", "study", "select count(*), max(iri) from requests"],
    &["reparse", "study"],
    &["identity", "study", "-o", "ids"],
];

fn crawled() -> Trial {
    let trial = Trial::uniform(2, 3, alive);
    trial.crawl(&["--delay", "0s"]);
    trial
}

fn first_file(scratch: &Scratch, folder: &str) -> PathBuf {
    files(&scratch.path(folder), "").unwrap().remove(0)
}

fn name(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

fn flip_bit(path: &Path, at: usize) {
    let mut bytes = fs::read(path).unwrap();
    bytes[at] ^= 1;
    fs::write(path, bytes).unwrap();
}

#[test]
fn a_missing_part_or_table_stops_every_command_until_it_is_back() {
    let trial = crawled();
    let scratch = &trial.scratch;
    let aside = trial.scratch.path("aside");
    let parts = TABLES.iter().map(|layout| first_file(scratch, &format!("study/{}", layout.name)));
    for lost in parts.chain(["study/requests", "study/inventory.jsonl"].map(|name| scratch.path(name))) {
        fs::rename(&lost, &aside).unwrap();
        let verified = scratch.exits(1, &["verify", "study"]);
        let others =
            READERS.iter().map(|command| scratch.exits(1, command)).chain([trial.exits(1, &["--delay", "0s"])]);
        for printed in others.chain([verified]) {
            assert!((printed.stdout + &printed.stderr).contains(name(&lost)), "{}", lost.display());
        }
        fs::rename(&aside, &lost).unwrap();
    }
    let study = trial.study();
    let parts: usize = study.tables().unwrap().iter().map(|table| study.parts(table).unwrap().len()).sum();
    let summary = format!("{parts} parts and {} payloads match", study.count("hops").unwrap());
    let printed = scratch.run(&["verify", "study"]).stdout;
    assert!(printed.contains(&summary), "{printed}");
}

#[test]
fn a_part_that_the_study_did_not_write_is_refused() {
    let Trial { scratch, .. } = crawled();
    fs::copy(first_file(&scratch, "study/requests"), scratch.path("study/requests/copy.parquet")).unwrap();
    assert!(scratch.exits(1, READERS[0]).stderr.contains("copy.parquet is not one of the study's parts"));
}

#[test]
fn a_flipped_bit_stops_its_readers_and_verify_names_each_file() {
    let Trial { scratch, .. } = crawled();
    let changed = ["study/requests", "study/seeds", "study/warc"].map(|folder| first_file(&scratch, folder));
    flip_bit(&changed[0], 100);
    for command in READERS {
        assert!(scratch.exits(1, command).stderr.contains("does not match its checksum"), "{command:?}");
    }
    // The fifth byte of a gzip file is part of a time, which its own checksum does not cover.
    changed[1..].iter().for_each(|path| flip_bit(path, 4));
    let found = scratch.exits(1, &["verify", "study"]).stdout;
    assert_eq!(found.lines().count(), 3, "{found}");
    for path in changed {
        assert!(found.contains(path.strip_prefix(scratch.path("")).unwrap().to_str().unwrap()), "{found}");
    }
}

#[test]
fn no_flipped_bit_in_the_inventory_or_the_manifest_changes_a_study_in_silence() {
    let trial = crawled();
    let state = || -> anyhow::Result<_> {
        let study = Study::open(&trial.scratch.path("study"))?;
        anyhow::ensure!(study.damage(drop)?.is_empty());
        Ok((TABLES.iter().map(|layout| study.parts(layout.name).unwrap()).collect::<Vec<_>>(), study.manifest))
    };
    let before = state().unwrap();
    for path in ["study/inventory.jsonl", "study/manifest.json"].map(|name| trial.scratch.path(name)) {
        for at in 0..path.metadata().unwrap().len() as usize {
            flip_bit(&path, at);
            assert!(state().ok().is_none_or(|after| after == before), "byte {at} of {}", path.display());
            flip_bit(&path, at);
        }
    }
}

#[test]
fn seeds_of_another_study_are_not_crawled() {
    let trial = Trial::uniform(2, 3, alive);
    trial.scratch.write("b.txt", "http://h0.test/other");
    trial.scratch.run(&["seeds", "b.txt", "-o", "other"]);
    fs::copy(first_file(&trial.scratch, "other/seeds"), first_file(&trial.scratch, "study/seeds")).unwrap();
    assert!(trial.exits(1, &[]).stderr.contains("study/seeds/"));
    assert!(trial.web.journal().is_empty());
}

#[test]
fn a_study_is_whole_without_its_warc_folder_but_not_without_a_file_of_it() {
    let Trial { scratch, .. } = crawled();
    let payloads = first_file(&scratch, "study/warc");
    fs::remove_file(&payloads).unwrap();
    assert_eq!(scratch.exits(1, &["verify", "study"]).stdout.matches(name(&payloads)).count(), 1);
    for command in &READERS[2..] {
        assert!(scratch.exits(1, command).stderr.contains(name(&payloads)), "{command:?}");
    }
    fs::remove_dir(scratch.path("study/warc")).unwrap();
    scratch.run(&["verify", "study"]);
}

#[test]
fn a_study_is_whole_during_a_crawl_and_after_a_kill() {
    let trial = Trial::uniform(2, 500, alive);
    let crawl = trial.spawn(&[]);
    eventually(|| !trial.scratch.run(&["verify", "study"]).stdout.contains(" 0 payloads"));
    drop(crawl);
    trial.scratch.run(&["verify", "study"]);
}

#[test]
fn format_1_is_checked_as_far_as_it_can_be() {
    let scratch = with_fixture();
    assert!(scratch.run(&["verify", "study"]).stdout.contains("format 1"));

    let hops = first_file(&scratch, "study/hops");
    let batches: Vec<_> = table::read::<Hop>(&hops).unwrap().map(Result::unwrap).collect();
    let mut rows: Vec<_> = batches.iter().flat_map(|batch| batch.rows()).collect();
    *rows.iter_mut().find_map(|hop| hop.warc_offset.as_mut()).unwrap() = 4321;
    let mut writer = Writer::<Hop>::create(&hops).unwrap();
    rows.iter().for_each(|row| writer.push(row).unwrap());
    writer.finish().unwrap();
    let requests = first_file(&scratch, "study/requests");
    fs::copy(&requests, scratch.path("study/requests/twice.parquet")).unwrap();
    let found = scratch.exits(1, &["verify", "study"]).stdout;
    assert!(found.contains("of 1 hop: 4321") && found.contains("logged twice"), "{found}");

    fs::write(&requests, &fs::read(&requests).unwrap()[1000..]).unwrap();
    assert!(scratch.exits(1, &["verify", "study"]).stdout.contains(name(&requests)));
}

#[test]
fn format_1_without_its_requests_loses_no_other_table() {
    let scratch = with_fixture();
    let requests = first_file(&scratch, "study/requests");
    fs::remove_file(&requests).unwrap();
    Writer::<Request>::create(&scratch.path("study/requests/empty.parquet")).unwrap().finish().unwrap();
    assert!(scratch.exits(1, &["reparse", "study"]).stderr.contains(name(&requests)));
    assert!(requests.with_file_name("../hops").join(name(&requests)).exists());
}

#[test]
fn an_upgrade_keeps_every_row_and_is_refused_beside_a_reader() {
    let scratch = with_fixture();
    let mut study = Study::open(&scratch.path("study")).unwrap();
    let rows = |study: &Study| rows_in_order::<Request>(study, |row| format!("{row:?}"));
    let before = rows(&study);
    let reader = study.read_lock().unwrap();
    assert!(study.upgrade().unwrap_err().to_string().contains("another ldhealth is using it"));
    drop(reader);
    study.upgrade().unwrap();
    assert_eq!((study.manifest.format_version, rows(&study)), (2, before));
    assert!(table::schema(&first_file(&scratch, "study/requests")).unwrap().index_of("verdict").is_ok());
    assert!(scratch.run(&["verify", "study"]).stdout.contains("match their checksums"));
}

#[test]
fn a_flipped_bit_in_an_identity_folder_reaches_no_later_release() {
    let scratch = Scratch::new();
    scratch.write("a.nt", same_as("a=b"));
    scratch.run(&["identity", "a.nt", "-o", "ids"]);
    flip_bit(&first_file(&scratch, "ids/ids"), 30);
    let refusal = scratch.exits(1, &["identity", "a.nt", "--previous", "ids", "-o", "next"]).stderr;
    assert!(refusal.contains("does not match its checksum"), "{refusal}");
}

#[test]
fn a_setting_that_is_missing_or_mistyped_is_named_and_never_taken_for_zero() {
    let scratch = with_fixture();
    let manifest = scratch.read("study/manifest.json");
    let seeds = r#""seeds": {"#;
    let edits = [
        (r#""random_seed": 0,"#, String::new(), "`random_seed`"),
        (r#""random_seed": 0"#, r#""random_seed": "7""#.into(), "settings for seeds"),
        (seeds, format!(r#""import": {{"unread": 1, "unfetched": 0}}, {seeds}"#), "`unvalidated`"),
        (seeds, format!(r#""recrawl": {{}}, {seeds}"#), "`only`"),
    ];
    for (old, new, named) in edits {
        scratch.write("study/manifest.json", manifest.replace(old, &new));
        for command in [&["crawl", "study"], READERS[0]] {
            let message = scratch.exits(1, command).stderr;
            assert!(message.contains(named), "{message}");
        }
    }
}

#[test]
fn settings_are_written_back_exactly_as_they_were_read() {
    for path in ["study-1", "study-2"].map(fixture) {
        let mut stored: serde_json::Value =
            serde_json::from_slice(&std::fs::read(path.join("manifest.json")).unwrap()).unwrap();
        stored["settings"]["unheard_of"] = serde_json::json!({ "b": 1, "a": null });
        let manifest: ldhealth::study::Manifest = serde_json::from_value(stored.clone()).unwrap();
        assert_eq!(serde_json::to_string(&manifest.settings).unwrap(), stored["settings"].to_string());
    }
}
