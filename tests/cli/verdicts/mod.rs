//! Verdicts on scripted sites, one site for each case. `reparse` must come to the same verdicts as the crawl.

mod controls;
mod links;
mod pages;

use std::collections::BTreeMap;

use ldhealth::sim::{Reply, Site, http};

use crate::web::Trial;

const PARAGRAPH: &str =
    "<p>The river rises in the hills, and reaches the sea after two hundred miles of farmland and towns.</p>";

/// A host's first label, the seed's path, the site, and the reason and CDIRI rule that the seed must get.
type Case = (&'static str, &'static str, Site, &'static str);

fn page(title: &str, body: &str) -> Reply {
    let markup = format!("<!doctype html><html><head><title>{title}</title></head><body>{body}</body></html>");
    Reply::ok("text/html; charset=utf-8", markup)
}

/// A page with 19 words for each paragraph.
fn article(title: &str, paragraphs: usize) -> Reply {
    page(title, &PARAGRAPH.repeat(paragraphs))
}

/// A site that has these targets, and answers 404 for all others.
fn only(routes: impl IntoIterator<Item = (&'static str, Reply)>) -> Site {
    routes.into_iter().fold(Site::always(Reply::status(404)), |site, (target, reply)| site.route(target, reply))
}

/// Each host's `verdict_reason`, followed by its `cdiri_rule` if it has one.
fn reasons(trial: &Trial) -> BTreeMap<String, String> {
    let mut reasons = BTreeMap::new();
    let read = trial.study().for_each::<ldhealth::study::rows::Request>(|row| {
        let reason = row.verdict_reason.unwrap();
        let text = row.cdiri_rule.map_or(reason.to_string(), |rule| format!("{reason} {rule}"));
        reasons.insert(row.host.into_owned(), text);
        Ok(())
    });
    read.unwrap();
    reasons
}

#[track_caller]
fn crawl(flags: &[&str], cases: Vec<Case>) -> Trial {
    let host = |name: &str| format!("{name}.test");
    let seeds: Vec<_> = cases.iter().map(|(name, path, ..)| http(&host(name), path)).collect();
    let expected: Vec<_> = cases.iter().map(|(name, .., reason)| (host(name), *reason)).collect();
    let trial = Trial::new(cases.into_iter().map(|(name, _, site, _)| (host(name), site)), seeds);
    trial.crawl(&[&["--delay", "0s"], flags].concat());

    let found = reasons(&trial);
    let wrong = expected.iter().filter(|(host, reason)| found[host] != *reason);
    let wrong: Vec<_> = wrong.map(|(host, reason)| format!("{host} is {}, not {reason}", found[host])).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    trial.scratch.run(&["reparse", "study"]);
    assert_eq!(reasons(&trial), found);
    trial
}
