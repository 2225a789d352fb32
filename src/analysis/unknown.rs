//! What a study's source cannot tell, which must never show as zero.

use anyhow::Result;
use polars::prelude::{BooleanChunked, Column, DataFrame, DataType};

use super::steps::{Measure, State};
use crate::study::Manifest;

/// The steps, states and columns that need a body to have been read.
const NEED_BODIES: [&str; 5] = ["body", "parsed", "rdf", "cdiri", "cdiri_percent"];

/// The gaps of a study that was imported, is of an older format, or holds only some of its seeds.
#[derive(Clone, Debug, Default)]
pub struct Unknown {
    /// No bodies, so nothing on RDF and CDIRIs.
    pub bodies: bool,
    /// Where redirects led.
    pub redirects: bool,
    /// Exception classes that the source does not record.
    pub classes: Vec<String>,
    /// How many bodies, contexts, alternates and CDIRI candidates imported WARC files lack.
    pub documents: u64,
    /// Some verdicts follow from status and failure alone, as in format 1. Only `Snapshot::check_verdicts` sets it.
    pub page_verdicts: bool,
    /// The study is a recrawl of some IRIs only, so it tells nothing of the others.
    pub other_iris: bool,
}

impl Unknown {
    /// The gaps that a manifest lists.
    pub fn of(manifest: &Manifest) -> Self {
        let documents = manifest.missing_documents();
        let mut unknown = Self { documents, other_iris: manifest.is_partial(), ..Self::default() };
        for gap in &manifest.unknown {
            match gap.as_str() {
                "body" => unknown.bodies = true,
                "redirects" => unknown.redirects = true,
                _ => unknown.classes.push(gap.clone()),
            }
        }
        unknown
    }

    /// Whether a step, state, column or exception class cannot be told.
    pub fn hides(&self, name: &str) -> bool {
        (self.bodies && NEED_BODIES.contains(&name)) || self.classes.iter().any(|class| class == name)
    }

    /// Whether a measure cannot be told.
    pub fn hides_measure(&self, measure: Measure) -> bool {
        match measure {
            Measure::In(state) | Measure::Reached(state) | Measure::AtMost(state) => self.bodies && state < State::Ok,
            Measure::Body | Measure::LacksContext => self.bodies,
            Measure::Class(class) => self.hides(class),
            _ => false,
        }
    }

    /// Why a named query would give nothing but what cannot be told, if so.
    pub fn obstacle(&self, query: &str) -> Option<&'static str> {
        match query {
            "cdiri_rules" | "formats" | "parse_results" if self.bodies => Some("only WARC files hold bodies"),
            "redirects" | "moves" | "renamed" if self.redirects => {
                Some("an access log's redirect targets are only in --redirects files")
            }
            "population" if self.other_iris => Some("a partial recrawl is no sample of its seed sets"),
            _ => None,
        }
    }

    /// Whether a named query would give anything but what cannot be told.
    pub fn answers(&self, query: &str) -> bool {
        self.obstacle(query).is_none()
    }

    /// Turns the numbers of a named query that cannot be told into nulls.
    pub fn mask(&self, mut result: DataFrame) -> Result<DataFrame> {
        // A partial recrawl is no sample of its hosts.
        if self.other_iris && result.column("rotten_iris").is_ok() {
            result.with_column(Column::full_null("rotten_iris".into(), result.height(), &DataType::Int64))?;
        }
        if !self.bodies {
            return Ok(result);
        }
        let steps = result.column("step").ok().map(|steps| steps.str().cloned()).transpose()?;
        for column in result.columns().to_vec() {
            let nulls = Column::full_null(column.name().clone(), column.len(), column.dtype());
            let name = column.name().as_str();
            if NEED_BODIES.contains(&name) && column.dtype().is_primitive_numeric() {
                result.with_column(nulls)?;
            } else if let (Some(steps), "count" | "count_max" | "percent" | "percent_max" | "low" | "high") =
                (&steps, name)
            {
                let known: BooleanChunked =
                    steps.iter().map(|step| !step.is_some_and(|step| self.hides(step))).collect();
                result.with_column(column.zip_with(&known, &nulls)?)?;
            }
        }
        Ok(result)
    }
}
