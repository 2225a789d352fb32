use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use itertools::Itertools;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::{Frontier, Limits};
use crate::failure::Failure;
use crate::io::progress::Monitor;
use crate::iri;
use crate::study::commit::Commit;
use crate::study::rows::{Exception, Hop, Link, Request, Seed};
use crate::study::{Draft, Manifest, Study, table};

/// A fetched IRI: its seed sets, its round, its document's URL and the document's links.
struct Fetched {
    iri: String,
    sets: Vec<&'static str>,
    depth: i32,
    url: String,
    targets: BTreeSet<String>,
}

fn study(folder: &Path, fetched: &[Fetched]) -> Study {
    let draft = Draft::new(&folder.join("study")).unwrap();
    for (number, chunk) in fetched.chunks(25).enumerate() {
        let mut commit = Commit::new(draft.path(), &format!("part-{number}"));
        for &Fetched { ref iri, ref sets, depth, ref url, ref targets } in chunk {
            for &set in sets {
                let row =
                    Request { seed_set: set.into(), iri: iri.into(), depth, triples: Some(1), ..Request::default() };
                commit.requests.push(&row).unwrap();
            }
            commit.hops.push(&Hop { iri: Some(iri.into()), depth, url: url.into(), ..Hop::default() }).unwrap();
            for target in targets {
                commit.links.push(&Link { iri: iri.into(), depth, url: url.into(), target: target.into() }).unwrap();
            }
        }
        commit.finish().unwrap();
    }
    draft.commit(&Manifest::default()).unwrap()
}

fn random_crawl(seed: u64) -> Vec<Fetched> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut iri = || {
        let domain = random.random_range(0..6);
        format!("http://h{}.d{domain}.test/{}", random.random_range(0..3), random.random_range(0..=domain * 4))
    };
    let fetched = (0..60).map(|number| Fetched {
        iri: iri(),
        sets: [vec!["a"], vec!["b"], vec!["b", "a"]][number % 3].clone(),
        depth: (number / 20) as i32,
        url: iri(),
        targets: (0..8).map(|_| iri()).collect(),
    });
    fetched.unique_by(|fetched| fetched.iri.clone()).collect()
}

/// Serves real queues, one turn at a time.
fn expected(fetched: &[Fetched], round: i32, limits: Limits) -> Vec<(String, &'static str)> {
    let earlier = || fetched.iter().filter(|fetched| fetched.depth < round);
    let mut linked = BTreeMap::<&str, (BTreeSet<&str>, BTreeSet<&str>)>::new();
    for (source, target) in earlier().flat_map(|source| source.targets.iter().map(move |target| (source, target))) {
        if !earlier().any(|fetched| [&fetched.iri, &fetched.url].contains(&target)) {
            let (documents, sets) = linked.entry(target).or_default();
            documents.insert(&source.url);
            sets.extend(&source.sets);
        }
    }
    let least_wanted_first = linked.iter().rev().sorted_by_key(|(_, (documents, _))| documents.len());
    let mut queues = least_wanted_first.into_group_map_by(|(iri, _)| iri::pld(iri::host(iri)));
    let mut taken = Vec::new();
    for _ in 0..limits.max_per_pld.unwrap_or(u64::MAX) {
        if (queues.values().filter(|queue| !queue.is_empty()).count() as u64) < limits.min_plds {
            break;
        }
        for (iri, (_, sets)) in queues.values_mut().filter_map(Vec::pop) {
            taken.extend(sets.iter().map(|set| (iri.to_string(), *set)));
        }
    }
    taken.into_iter().sorted().collect()
}

#[test]
fn rounds_take_what_queues_served_in_turn_would() {
    let cases = [(1, None, 1), (2, None, 1), (2, Some(3), 1), (2, None, 3), (1, Some(9), 4), (2, None, 7)];
    for (seed, (round, max_per_pld, min_plds)) in (0..).zip(cases) {
        let folder = tempfile::tempdir().unwrap();
        let fetched = random_crawl(seed);
        let limits = Limits { max_per_pld, min_plds };
        let study = study(folder.path(), &fetched);
        let path = folder.path().join("round.parquet");
        Frontier { study: &study, folder: folder.path(), memory: 1 << 12, monitor: &Monitor::silent() }
            .plan(round, limits, &path)
            .unwrap();
        let batches: Vec<_> = table::read::<Seed>(&path).unwrap().try_collect().unwrap();
        let rows = || batches.iter().flat_map(|batch| batch.rows());
        assert!(rows().map(|row| row.host).dedup().all_unique(), "a host's rows lie together");
        let found: Vec<_> = rows().map(|row| format!("{} {}", row.iri, row.seed_set)).sorted().collect();
        let expected = expected(&fetched, round, limits);
        assert_eq!(found, expected.iter().map(|(iri, set)| format!("{iri} {set}")).sorted().collect_vec());
        assert_eq!(found.is_empty(), min_plds == 7);
    }
}

#[test]
fn leftovers_are_logged_once_and_the_last_rounds_links_are_not() {
    let fetched = |iri: &str, depth, targets: &[&str]| Fetched {
        iri: iri.into(),
        sets: vec!["a", "b"],
        depth,
        url: iri.into(),
        targets: targets.iter().map(ToString::to_string).collect(),
    };
    let crawl = [
        fetched("http://a.test/", 0, &["http://b.test/taken", "http://b.test/left"]),
        fetched("http://b.test/taken", 1, &["http://c.test/"]),
    ];
    let folder = tempfile::tempdir().unwrap();
    let study = study(folder.path(), &crawl);
    let monitor = &Monitor::silent();
    let frontier = Frontier { study: &study, folder: folder.path(), memory: 1 << 20, monitor };
    assert_eq!([frontier.log_leftovers(1).unwrap(), frontier.log_leftovers(1).unwrap()], [1, 0]);
    assert_eq!(study.count("requests").unwrap(), 6);
    let mut exceptions = Vec::new();
    let listed = study.for_each::<Exception>(|row| {
        exceptions.push((row.iri.into_owned(), row.failure));
        Ok(())
    });
    listed.unwrap();
    assert_eq!(exceptions, [("http://b.test/left".into(), Failure::NotScheduled)]);
}
