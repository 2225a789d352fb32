//! How one IRI ended, for the analyses that go through `requests` row by row.

use std::sync::LazyLock;

use anyhow::Result;
use hashbrown::{HashMap, HashSet};
use itertools::Itertools;
use parking_lot::Mutex;
use strum::IntoEnumIterator;

use super::record::Rate;
use super::scan::{Column, Parts};
use crate::failure::Failure;
use crate::io::spill::{self, record, record_as};
use crate::verdict::Verdict;

static CLASSES: LazyLock<Vec<&str>> =
    LazyLock::new(|| Failure::iter().filter_map(Failure::exception_class).unique().collect());

/// What became of an IRI: the first that holds.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::FromRepr, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
#[repr(u8)]
pub enum State {
    /// Its RDF has a CDIRI for it.
    Cdiri,
    /// It gave RDF.
    Rdf,
    /// It gave a 200.
    #[strum(serialize = "200")]
    Ok,
    /// It gave another status.
    OtherStatus,
    /// The remote side gave no complete answer.
    Failed,
    /// A rule of the crawler stopped it.
    Skipped,
}

impl State {
    /// The name that tables use.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

record_as!('a, State, u8, |state: &State| *state as u8, State::from_repr);

/// A [`Verdict`] in a form that sorts and spills.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VerdictCode(u8);

record_as!('a, VerdictCode, u8, |code: &VerdictCode| code.0, |byte| Some(VerdictCode(byte)));

impl VerdictCode {
    /// The verdict in a row of the column `verdict`.
    #[inline]
    pub(super) fn of(column: &Column, row: usize) -> Self {
        Self(column.text(row).and_then(|name| name.parse::<Verdict>().ok()).unwrap_or_default() as u8)
    }

    /// The verdict.
    #[inline]
    pub fn get(self) -> Verdict {
        Verdict::iter().nth(self.0.into()).unwrap_or_default()
    }
}

record! {
    /// All that the analyses need to know of how an IRI ended. Few different values occur.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub struct Ending {
        pub(super) state: State,
        pub(super) verdict: VerdictCode,
        /// The status, or else one more than the position of the exception class.
        detail: u16,
        flags: u8,
    }
}

const HAS_BODY: u8 = 1;
const AT_ROBOTS: u8 = 2;
const PHASE_UNKNOWN: u8 = 4;
const LACKS_CONTEXT: u8 = 8;

/// Something that an IRI can count towards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// Every seed IRI.
    Total,
    /// Being in exactly this state.
    In(State),
    /// Being in this state or a better one.
    Reached(State),
    /// The upper bound of `Reached`: also being undecided or, for RDF and CDIRIs, short of a context.
    AtMost(State),
    /// A 200 with a body.
    Body,
    /// Having no status.
    NoStatus,
    /// This final status.
    Status(u16),
    /// This exception class.
    Class(&'static str),
    /// This verdict.
    Verdict(Verdict),
    /// The verdicts `alive` and `moved`.
    Working,
    /// The verdicts `soft_404`, `parked`, `gone` and `broken`.
    Rotten,
    /// The lower bound of `Rotten`, which leaves out undecided IRIs.
    RottenAtLeast,
    /// The upper bound of `Rotten`: all that are not working.
    RottenAtMost,
    /// Having no status because it was skipped, or because it failed (or may have failed) at robots.txt.
    Undecided,
    /// Being forbidden by robots.txt, or failing while robots.txt was fetched.
    HiddenByRobots,
    /// A failure that robots.txt could have had too, in a study that does not record the phase.
    PhaseUnknown,
    /// Having no CDIRI, and a document whose JSON-LD context could not be had.
    LacksContext,
}

impl Ending {
    /// The columns of `requests` that [`Ending::of_seed`] reads, to be scanned before any others.
    pub(super) const COLUMNS: [&str; 10] =
        ["depth", "status", "triples", "cdiri_rule", "outcome", "body_bytes", "failure", "phase", "verdict", "iri"];

    /// The ending of a row, unless it is of a later round.
    #[inline]
    pub(super) fn of_seed(columns: &[Column], row: usize, contexts: &MissingContexts) -> Option<Self> {
        use Failure::{BadEncoding, ConnectionClosed, HttpMalformed, RobotsServerError, Timeout};
        let [depth, status, triples, rule, outcome, body, failure, phase, verdict, iri, ..] = columns else {
            return None;
        };
        if depth.integer(row) != Some(0) {
            return None;
        }
        let status = status.integer(row);
        let state = match status {
            _ if rule.text(row).is_some() => State::Cdiri,
            _ if triples.integer(row) > Some(0) => State::Rdf,
            Some(200) => State::Ok,
            Some(_) => State::OtherStatus,
            None if outcome.text(row) == Some("skipped") => State::Skipped,
            None => State::Failed,
        };
        let (detail, flags) = if let Some(status) = status {
            let has_body = status == 200 && body.integer(row) > Some(0);
            let lacks_context = matches!(state, State::Rdf | State::Ok) && contexts.has(iri, row);
            (status as u16, u8::from(has_body) * HAS_BODY + u8::from(lacks_context) * LACKS_CONTEXT)
        } else {
            let failure = failure.text(row).and_then(|name| name.parse::<Failure>().ok());
            let class = failure.and_then(Failure::exception_class);
            let flags = match (phase.text(row), failure) {
                (Some("robots"), _) | (_, Some(RobotsServerError)) => AT_ROBOTS,
                _ if class == Some("Robots") => AT_ROBOTS,
                (None, Some(Timeout | ConnectionClosed | HttpMalformed | BadEncoding)) => PHASE_UNKNOWN,
                _ => 0,
            };
            (CLASSES.iter().position(|known| Some(*known) == class).map_or(0, |index| index as u16 + 1), flags)
        };
        Some(Self { state, verdict: VerdictCode::of(verdict, row), detail, flags })
    }

    /// Its final status or its exception class.
    fn status_or_class(self) -> Option<Measure> {
        if self.state <= State::OtherStatus {
            return Some(Measure::Status(self.detail));
        }
        Some(Measure::Class(CLASSES[usize::from(self.detail.checked_sub(1)?)]))
    }

    /// Whether it counts towards a measure.
    #[inline(always)]
    pub(super) fn is(self, measure: Measure) -> bool {
        let undecided = self.state == State::Skipped || self.flags & (AT_ROBOTS | PHASE_UNKNOWN) != 0;
        let lacks_context = self.flags & LACKS_CONTEXT != 0;
        match measure {
            Measure::Total => true,
            Measure::In(state) => self.state == state,
            Measure::Reached(state) => self.state <= state,
            Measure::AtMost(state) => self.state <= state || undecided || lacks_context,
            Measure::Body => self.flags & HAS_BODY != 0,
            Measure::NoStatus => self.state > State::OtherStatus,
            Measure::Status(_) | Measure::Class(_) => self.status_or_class() == Some(measure),
            Measure::Verdict(verdict) => self.verdict.get() == verdict,
            Measure::Working => self.verdict.get().is_working(),
            Measure::Rotten => self.verdict.get().is_rotten(),
            Measure::RottenAtLeast => self.verdict.get().is_rotten() && !undecided,
            Measure::RottenAtMost => !self.verdict.get().is_working(),
            Measure::Undecided => undecided,
            Measure::HiddenByRobots => self.flags & AT_ROBOTS != 0,
            Measure::PhaseUnknown => self.flags & PHASE_UNKNOWN != 0,
            Measure::LacksContext => lacks_context,
        }
    }
}

/// IRIs counted by how they ended.
#[derive(Clone, Debug, Default)]
pub struct Endings(HashMap<Ending, i64>);

impl Endings {
    pub(super) fn add(&mut self, ending: Ending, iris: i64) {
        *self.0.entry(ending).or_default() += iris;
    }

    pub(super) fn add_all(&mut self, other: &Self) {
        other.0.iter().for_each(|(&ending, &iris)| self.add(ending, iris));
    }

    /// The IRIs that count towards a measure, out of all.
    pub fn rate(&self, measure: Measure) -> Rate {
        let count = self.0.iter().filter(|(ending, _)| ending.is(measure)).map(|(_, iris)| iris).sum();
        Rate { count, total: self.0.values().sum() }
    }

    /// The statuses that occur, and then the exception classes, each in order.
    pub fn statuses_and_classes(&self) -> Vec<Measure> {
        let endings = self.0.keys().sorted_by_key(|ending| (ending.is(Measure::NoStatus), ending.detail));
        endings.filter_map(|ending| ending.status_or_class()).dedup().collect()
    }
}

/// The hashes of the IRIs whose document lacked its JSON-LD context.
pub(super) struct MissingContexts(HashSet<u64>);

impl MissingContexts {
    pub(super) fn read(parses: &Parts) -> Result<Self> {
        let iris = Mutex::new(HashSet::new());
        parses.scan(&["result", "iri"], &|rows, columns| {
            let lacking = (0..rows).filter(|&row| columns[0].text(row) == Some("context_unavailable"));
            let hashes = lacking.map(|row| hash_of(&columns[1], row)).collect_vec();
            iris.lock().extend(hashes);
            Ok(())
        })?;
        Ok(Self(iris.into_inner()))
    }

    #[inline]
    fn has(&self, iris: &Column, row: usize) -> bool {
        !self.0.is_empty() && self.0.contains(&hash_of(iris, row))
    }
}

/// The hash of the text in a row.
#[inline]
pub(super) fn hash_of(column: &Column, row: usize) -> u64 {
    spill::hash(column.text(row).unwrap_or_default().as_bytes())
}
