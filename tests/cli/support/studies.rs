//! Small studies whose rows a test chooses, and the reports on them.

use std::path::Path;

use ldhealth::failure::{Failure, Phase};
use ldhealth::study::rows::{Domain, Request, Seed};
use ldhealth::study::{Draft, Manifest};
use ldhealth::verdict::Verdict;

use super::Scratch;
use crate::generated::Shape;

/// Large enough for a head and a tail, and for every kind of outcome.
pub const SMALL: Shape = Shape { hosts: 150, largest: 400, cap: 40, year: 0 };

/// The number of sampled IRIs behind a seed that records no weight.
const FRAGMENTS: i64 = 3;

/// An IRI of a seed set that got as far as `state`: `cdiri`, `rdf`, a status or a failure.
pub fn request<'a>(set: &'a str, iri: &'a str, state: &str) -> Request<'a> {
    let host = ldhealth::iri::host(iri);
    let mut row = Request {
        seed_set: set.into(),
        seed_partition: if host.starts_with("head") { "head" } else { "tail" }.into(),
        host: host.into(),
        pld: host.into(),
        tld: ldhealth::iri::tld(host).map(Into::into),
        iri: iri.into(),
        weight: Some(1),
        ..Request::default()
    };
    match state.parse::<Failure>() {
        Ok(failure) => row.fail(failure),
        Err(_) => row.status = Some(state.parse().unwrap_or(200)),
    }
    row.verdict = Verdict::of_answer(row.status, row.failure);
    row.phase = row.failure.map(|_| Phase::Request);
    if row.status == Some(200) {
        row.body_bytes = Some(9);
        row.triples = Some((state != "200").into());
        row.cdiri_rule = (state == "cdiri").then(|| "direct".into());
    }
    row
}

/// Writes a study whose seeds are `rows`, of which the first `done` are crawled. A head host has 100 IRIs.
pub fn study(path: &Path, rows: &[Request], done: usize, unknown: &[&str]) {
    let unknown = unknown.iter().map(|&gap| gap.into()).collect();
    draft(path, rows, done).commit(&Manifest { unknown, ..Manifest::default() }).unwrap();
}

/// The manifest of a recrawl with `--only failing`.
pub fn partial() -> Manifest {
    let mut manifest = Manifest::default();
    manifest.settings.recrawl = serde_json::from_value(serde_json::json!({ "only": "failing" })).unwrap();
    manifest
}

/// As [`study`], for a test that adds tables or chooses the manifest.
pub fn draft(path: &Path, rows: &[Request], done: usize) -> Draft {
    let draft = Draft::new(path).unwrap();
    let mut domains = draft.writer::<Domain>("0").unwrap();
    let mut seeds = draft.writer::<Seed>("0").unwrap();
    for (rank, host) in (1..).zip(rows.chunk_by(|a, b| (&a.seed_set, &a.host) == (&b.seed_set, &b.host))) {
        let Request { seed_set, seed_partition, host: name, pld, .. } = host[0].clone();
        let count = host.len() as i64;
        let seed = Seed {
            seed_set: seed_set.clone(),
            seed_partition: seed_partition.clone(),
            host: name.clone(),
            iri: "".into(),
            weight: Some(1),
        };
        host.iter().for_each(|row| seeds.push(&Seed { iri: row.iri.clone(), ..seed.clone() }).unwrap());
        let sampled_count = host.iter().map(|row| row.weight.unwrap_or(FRAGMENTS)).sum();
        let iri_count = if seed_partition == "head" { 100 } else { sampled_count };
        let domain = Domain {
            seed_set,
            seed_partition,
            host: name,
            pld,
            host_rank: rank,
            iri_count,
            sampled_count,
            seed_count: count,
        };
        domains.push(&domain).unwrap();
    }
    domains.finish().and(seeds.finish()).unwrap();
    if done > 0 {
        let mut requests = draft.writer::<Request>("0").unwrap();
        rows[..done].iter().for_each(|row| requests.push(row).unwrap());
        requests.finish().unwrap();
    }
    draft
}

/// A folder with the study that [`study`] writes, and with its report in `out`.
pub fn report(rows: &[Request], done: usize, unknown: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    study(&scratch.path("study"), rows, done, unknown);
    scratch.run(&["report", "study", "-o", "out"]);
    scratch
}

/// A CSV table without its header.
pub fn table(scratch: &Scratch, name: &str) -> Vec<String> {
    scratch.read(&format!("out/tables/{name}.csv")).lines().skip(1).map(Into::into).collect()
}
