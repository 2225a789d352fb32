//! What every kind of report says about the studies that it reads.

use std::path::Path;

use itertools::Itertools;

use crate::analysis::Unknown;

/// What follows the news that nothing in a study answered or worked.
pub const NETWORK_WARNING: &str = "If the crawler's own network was down, those results say nothing about the links.";

/// What a study's source cannot tell, in sentences whose first lacks its subject.
pub fn gaps(unknown: &Unknown) -> Option<String> {
    let mut gaps = Vec::new();
    gaps.extend(unknown.bodies.then(|| "bodies (so nothing on RDF or CDIRIs)".to_owned()));
    gaps.extend(unknown.redirects.then(|| "where redirects led".to_owned()));
    let mut missing = "";
    if !unknown.classes.is_empty() {
        gaps.push(format!("failures of the classes {}", unknown.classes.join(", ")));
        missing = " IRIs that failed so may be missing from the totals, which makes rates of success too high.";
    }
    let unrecorded = (!gaps.is_empty()).then(|| {
        format!("comes from a log that does not record {}. These show as unknown.{missing}", gaps.join(", or "))
    });
    let unread = (unknown.documents > 0 && !unknown.bodies).then(|| {
        format!(
            "lacks {} that a crawl would have read (originals of revisits, JSON-LD contexts, alternates, CDIRI \
             candidates), so its rates of RDF and CDIRIs are lower bounds.",
            crate::io::units::counted(unknown.documents, "document")
        )
    });
    let verdicts = match (unknown.bodies, unknown.page_verdicts) {
        (true, _) => Some("counts soft 404s and parked domains as working, since only their bodies would show them."),
        (_, true) => Some(
            "has verdicts that follow from status and failure alone, as in format 1: soft 404s and parked domains \
             count as working, and no link is moved, until `ldhealth reparse` is run.",
        ),
        _ => None,
    };
    unread
        .into_iter()
        .chain(unrecorded)
        .chain(verdicts.map(String::from))
        .reduce(|first, second| format!("{first} It {second}"))
}

/// A name for each path: the last of its parts that tells it from the other paths.
pub fn names(paths: &[&Path]) -> Vec<String> {
    let parts = |path: &&Path| {
        path.canonicalize().unwrap_or_default().iter().map(|part| part.to_string_lossy().into()).collect()
    };
    let split: Vec<Vec<String>> = paths.iter().map(parts).collect();
    let from_end = |back: usize| split.iter().map(move |path| path.iter().nth_back(back).cloned().unwrap_or_default());
    let studies = split.iter().unique().count();
    let depth = split.iter().map(Vec::len).max().unwrap_or(0);
    match (0..depth).find(|&back| from_end(back).unique().count() == studies) {
        Some(back) => from_end(back).collect(),
        None => paths.iter().map(|path| path.display().to_string()).collect(),
    }
}
