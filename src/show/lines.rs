//! Rows as lines for people.

use std::fmt::Display;

use itertools::Itertools;

use crate::io::output::printable;
use crate::io::units::counted;
use crate::study::mementos::Memento;
use crate::study::rows::{Exception, Hop, Parse, Request};
use crate::study::table::Timestamp;
use crate::verdict::Reason;

/// The heading, then each section that has lines. Every line passes through here, and stays one line of text.
pub(super) fn paragraphs(heading: &str, sections: impl IntoIterator<Item = (&'static str, Vec<String>)>) -> String {
    let mut text = format!("{}\n", printable(heading));
    for (title, lines) in sections.into_iter().filter(|(_, lines)| !lines.is_empty()) {
        text += &format!("\n{title}\n");
        text.extend(lines.iter().map(|line| format!("  {}\n", printable(line))));
    }
    text
}

fn time(time: Timestamp) -> String {
    time.date().format("%Y-%m-%d %H:%M:%S%.3f UTC").to_string()
}

fn labelled(label: &str, value: Option<impl Display>) -> Option<String> {
    value.map(|value| format!("{label:<12} {value}"))
}

fn with_note(value: impl Display, note: Option<impl Display>) -> String {
    note.map_or_else(|| value.to_string(), |note| format!("{value} ({note})"))
}

fn joined(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().join("  ")
}

pub(super) fn result(row: &Request) -> Vec<String> {
    let phase = row.phase.map(|phase| format!("in the phase {phase}"));
    let reason = row.verdict_reason.as_deref().map(|name| match name.parse::<Reason>() {
        Ok(reason) => format!("{reason}: {}", reason.explanation()),
        Err(_) => name.to_owned(),
    });
    let lines = [
        labelled("verdict", Some(with_note(row.verdict, reason))),
        labelled("replacement", row.replacement.as_ref()),
        labelled("outcome", Some(row.outcome)),
        labelled("status", row.status),
        labelled("failure", row.failure.map(|failure| with_note(failure, phase))),
        labelled("asked", row.started_at.map(time)),
        labelled("attempts", Some(row.attempts)),
        labelled("redirects", row.redirects),
        labelled("final URL", row.final_url.as_ref()),
        labelled("media type", row.media_type.as_ref()),
        labelled("body", row.body_bytes.map(|bytes| counted(bytes as u64, "byte"))),
        labelled("title", row.title.as_ref()),
        labelled("triples", row.triples.map(|triples| with_note(triples, row.rdf_format.as_ref()))),
        labelled("CDIRI", row.cdiri.as_ref().map(|cdiri| with_note(cdiri, row.cdiri_rule.as_ref()))),
        labelled("digest", row.digest.as_ref()),
    ];
    lines.into_iter().flatten().collect()
}

pub(super) fn membership(row: &Request) -> String {
    joined([
        Some(with_note(&row.seed_set, Some(&row.seed_partition))),
        (row.depth > 0).then(|| format!("round {}", row.depth)),
        row.weight.filter(|weight| *weight > 1).map(|weight| format!("stands for {weight} IRIs")),
    ])
}

pub(super) fn hop(row: &Hop) -> String {
    joined([
        row.started_at.map(time),
        Some(format!("{:<9}", row.purpose)),
        row.status.map(|status| status.to_string()),
        row.failure.map(|failure| failure.to_string()),
        Some(row.url.to_string()),
        row.location.as_ref().map(|location| format!("-> {location}")),
        row.media_type.as_deref().map(String::from),
        row.ip.as_deref().map(String::from),
        row.duration_ms.map(|ms| format!("{ms} ms")),
    ])
}

pub(super) fn exception(row: &Exception) -> String {
    joined([
        Some(with_note(row.failure, row.phase)),
        Some(row.url.to_string()),
        row.detail.as_deref().map(String::from),
    ])
}

pub(super) fn parse(row: &Parse) -> Vec<String> {
    let lines = [
        labelled("result", Some(&row.result)),
        labelled("declared as", row.declared_format.as_ref()),
        labelled("read as", row.rdf_format.as_ref()),
        labelled("errors", Some(row.errors).filter(|errors| *errors > 0)),
        labelled("first error", row.first_error.as_ref()),
    ];
    lines.into_iter().flatten().collect()
}

pub(super) fn memento(row: &Memento) -> String {
    joined([Some(row.result.to_string()), row.memento_at.map(time), row.memento_url.as_deref().map(String::from)])
}
