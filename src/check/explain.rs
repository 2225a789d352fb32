//! A check's result, and its text for a terminal.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use super::negotiation::Variant;
use crate::io::output::printable;
use crate::io::units::counted;
use crate::iri::Iri;
use crate::pinguin::Facts;
use crate::verdict::Judgement;
use crate::web::client::{Attempt, JournalStep};
use crate::web::dereference::Ending;

/// The result for one IRI. Its `Display` explains it.
pub struct Checked {
    /// As it was given, with its fragment.
    pub iri: Iri,
    /// With the usual Accept header.
    pub attempt: Attempt,
    /// With each other Accept header that was tried.
    pub variants: Vec<Variant>,
    /// What the publisher should change, the gravest first.
    pub fixes: Vec<String>,
}

/// Writes one labelled line. All that comes from the web goes through here.
fn line(out: &mut Formatter, label: &str, text: impl Display) -> fmt::Result {
    writeln!(out, "  {label:<10}{}", printable(&text.to_string()))
}

impl Display for Checked {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let ending = &self.attempt.ending;
        writeln!(out, "{}", self.iri)?;
        for step in &self.attempt.steps {
            line(out, step.hop.purpose.into(), hop(step))?;
        }
        if let Some(problem) = &ending.problem {
            line(out, problem.failure.outcome().into(), problem)?;
        }
        document(out, ending)?;
        line(
            out,
            "cdiri",
            ending.cdiri.as_ref().map_or("none".into(), |cdiri| format!("{} (rule: {})", cdiri.iri, cdiri.rule)),
        )?;
        let Judgement { reason, replacement } = &ending.judgement;
        let onward = replacement.as_ref().map_or(String::new(), |replacement| format!(" to {replacement}"));
        line(out, "verdict", format_args!("{}{onward} ({reason}: {})", reason.verdict(), reason.explanation()))?;
        if !self.variants.is_empty() {
            writeln!(out, "  Asking for each type:")?;
        }
        for variant in &self.variants {
            let row = &variant.attempt.request;
            let answer =
                row.failure.map_or_else(|| row.status.unwrap_or_default().to_string(), |failure| failure.to_string());
            let statements = row.triples.map_or(String::new(), |triples| counted(triples as u64, "statement"));
            let media_type = row.media_type.as_deref().unwrap_or("-");
            line(
                out,
                variant.name,
                format_args!("{answer:<3} {media_type:<24} {statements:<16} {}", variant.negotiation()),
            )?;
        }
        self.fixes.iter().try_for_each(|fix| line(out, "fix", fix))
    }
}

fn hop(JournalStep { hop, problem, .. }: &JournalStep) -> String {
    let answer = problem
        .as_ref()
        .map_or_else(|| hop.status.unwrap_or_default().to_string(), |problem| problem.failure.to_string());
    let time = hop.duration_ms.map(|time| format!("{time} ms"));
    let facts = [hop.media_type.as_deref(), hop.ip.as_deref(), time.as_deref()].into_iter().flatten().join(", ");
    let onward = hop.location.as_ref().map_or(String::new(), |location| format!(" -> {location}"));
    format!("{answer} {}{onward} ({facts})", hop.url)
}

fn document(out: &mut Formatter, ending: &Ending) -> fmt::Result {
    let Some(document) = ending.document() else { return Ok(()) };
    let format = document.format.map_or("no RDF", |format| format.name());
    line(
        out,
        "parsed",
        format_args!(
            "{format}, {}, {} ({})",
            counted(document.triples, "statement"),
            counted(document.errors, "error"),
            document.result
        ),
    )?;
    for problem in &document.problems {
        line(out, "error", problem)?;
    }
    if ending.cdiri.is_none() {
        for (subject, statements) in Facts::new(&ending.chain, document).subjects() {
            line(out, "subject", format_args!("{subject} ({})", counted(*statements, "statement")))?;
        }
    }
    Ok(())
}
