//! How one IRI ended, for the analyses that go through `requests` row by row.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;
use hashbrown::{HashMap, HashSet};
use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;
use strum::IntoEnumIterator;

use super::groups::RowGroups;
use super::record::Rate;
use super::scan::{BatchColumn, Parts};
use crate::failure::{Failure, Outcome};
use crate::io::spill::{self, record_as};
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

/// The steps from a seed to a CDIRI: each one's name in tables, and the state that reaches it.
pub const STEPS: [(&str, State); 4] =
    [("answered", State::OtherStatus), ("ok", State::Ok), ("parsed", State::Rdf), ("cdiri", State::Cdiri)];

/// A [`Verdict`] in a form that sorts and spills.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VerdictCode(u8);

record_as!('a, VerdictCode, u8, |code: &VerdictCode| code.0, |byte| Some(VerdictCode(byte)));

impl VerdictCode {
    /// The verdict in each row of the column `verdict`.
    pub(super) fn of_rows(rows: usize, column: &BatchColumn) -> Vec<Self> {
        RowGroups::new(rows, [column]).map(|row| Self::of(column, row))
    }

    /// The verdict in one row of that column.
    #[inline]
    pub(super) fn of(column: &BatchColumn, row: usize) -> Self {
        Self(column.text(row).and_then(|name| name.parse::<Verdict>().ok()).unwrap_or_default() as u8)
    }

    /// The verdict.
    #[inline]
    pub fn get(self) -> Verdict {
        Verdict::iter().nth(self.0.into()).unwrap_or_default()
    }
}

/// All that the analyses need to know of how an IRI ended. Few different values occur.
///
/// It is one number, so that it compares fast. From the top it holds the detail (the status, or else one more than
/// the position of the exception class) in 16 bits, the flags in 8, the verdict in 4, and the state in 4.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct IriEnding(u32);

record_as!('a, IriEnding, u32, |ending: &IriEnding| ending.0, |bits| Some(IriEnding(bits)));

/// The endings of a batch's rows, whatever their depth.
pub(super) struct BatchEndings {
    /// For each row, its ending's position in `endings`.
    pub of_row: Vec<u32>,
    pub endings: Vec<IriEnding>,
}

impl BatchEndings {
    /// `columns` starts with those of [`IriEnding::COLUMNS`].
    pub fn new(rows: usize, columns: &[BatchColumn], contexts: &IrisWithoutContext) -> Self {
        let [_depth, facts @ .., iris] = &columns[..IriEnding::COLUMNS.len()] else { unreachable!("there are more") };
        let RowGroups { mut of_row, groups } = RowGroups::new(rows, facts);
        let mut endings = groups.iter().map(|&(row, _)| IriEnding::of_row(facts, row)).collect_vec();
        if !contexts.0.is_empty() {
            for (row, position) in of_row.iter_mut().enumerate() {
                let may_lack = matches!(endings[*position as usize].state(), State::Rdf | State::Ok);
                if may_lack && contexts.0.contains(&hash_of(iris, row)) {
                    *position += groups.len() as u32;
                }
            }
            endings.extend(endings.clone().into_iter().map(|ending| ending.with_flags(LACKS_CONTEXT)));
        }
        Self { of_row, endings }
    }

    #[inline]
    pub fn get(&self, row: usize) -> IriEnding {
        self.endings[self.of_row[row] as usize]
    }
}

/// The exception class of the IRIs that were skipped because the crawler gave their host up.
pub(super) const GIVEN_UP_CLASS: &str = "UnreliableDomain";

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

impl Measure {
    /// Being skipped because the crawler gave the host up.
    pub const GIVEN_UP: Self = Self::Class(GIVEN_UP_CLASS);
}

impl IriEnding {
    /// The columns of `requests` that [`BatchEndings::new`] takes, to be scanned before any others.
    pub(super) const COLUMNS: [&str; 9] =
        ["depth", "status", "triples", "cdiri_rule", "body_bytes", "failure", "phase", "verdict", "iri"];

    fn with_flags(self, flags: u8) -> Self {
        Self(self.0 | u32::from(flags) << 8)
    }

    #[inline(always)]
    fn has(self, flags: u8) -> bool {
        (self.0 >> 8) as u8 & flags != 0
    }

    #[inline(always)]
    pub(super) fn state(self) -> State {
        State::from_repr(self.0 as u8 & 0xf).unwrap_or(State::Skipped)
    }

    #[inline(always)]
    fn verdict(self) -> Verdict {
        VerdictCode(self.0 as u8 >> 4).get()
    }

    fn detail(self) -> u16 {
        (self.0 >> 16) as u16
    }

    fn of_row(columns: &[BatchColumn], row: usize) -> Self {
        use Failure::{BadEncoding, ConnectionClosed, HttpMalformed, RobotsServerError, Timeout};
        let [status, triples, rule, body, failure, phase, verdict] = columns else {
            unreachable!("the columns are as named")
        };
        let failure = failure.text(row).and_then(|name| name.parse::<Failure>().ok());
        let status = status.integer(row);
        let state = match status {
            _ if rule.text(row).is_some() => State::Cdiri,
            _ if triples.integer(row) > Some(0) => State::Rdf,
            Some(200) => State::Ok,
            Some(_) => State::OtherStatus,
            None if failure.map(Failure::outcome) == Some(Outcome::Skipped) => State::Skipped,
            None => State::Failed,
        };
        let (detail, flags) = if let Some(status) = status {
            let has_body = status == 200 && body.integer(row) > Some(0);
            (status as u16, u8::from(has_body) * HAS_BODY)
        } else {
            let class = failure.and_then(Failure::exception_class);
            let flags = match (phase.text(row), failure) {
                (Some("robots"), _) | (_, Some(RobotsServerError)) => AT_ROBOTS,
                _ if class == Some("Robots") => AT_ROBOTS,
                (None, Some(Timeout | ConnectionClosed | HttpMalformed | BadEncoding)) => PHASE_UNKNOWN,
                _ => 0,
            };
            (CLASSES.iter().position(|known| Some(*known) == class).map_or(0, |index| index as u16 + 1), flags)
        };
        Self(u32::from(detail) << 16 | u32::from(VerdictCode::of(verdict, row).0) << 4 | state as u32).with_flags(flags)
    }

    /// Its final status or its exception class.
    fn status_or_class(self) -> Option<Measure> {
        if self.state() <= State::OtherStatus {
            return Some(Measure::Status(self.detail()));
        }
        Some(Measure::Class(CLASSES[usize::from(self.detail().checked_sub(1)?)]))
    }

    /// Whether it counts towards a measure.
    #[inline(always)]
    pub(super) fn is(self, measure: Measure) -> bool {
        let undecided = self.state() == State::Skipped || self.has(AT_ROBOTS | PHASE_UNKNOWN);
        let lacks_context = self.has(LACKS_CONTEXT);
        match measure {
            Measure::Total => true,
            Measure::In(state) => self.state() == state,
            Measure::Reached(state) => self.state() <= state,
            Measure::AtMost(state) => self.state() <= state || undecided || lacks_context,
            Measure::Body => self.has(HAS_BODY),
            Measure::NoStatus => self.state() > State::OtherStatus,
            Measure::Status(_) | Measure::Class(_) => self.status_or_class() == Some(measure),
            Measure::Verdict(verdict) => self.verdict() == verdict,
            Measure::Working => self.verdict().is_working(),
            Measure::Rotten => self.verdict().is_rotten(),
            Measure::RottenAtLeast => self.verdict().is_rotten() && !undecided,
            Measure::RottenAtMost => !self.verdict().is_working(),
            Measure::Undecided => undecided,
            Measure::HiddenByRobots => self.has(AT_ROBOTS),
            Measure::PhaseUnknown => self.has(PHASE_UNKNOWN),
            Measure::LacksContext => lacks_context,
        }
    }
}

/// IRIs counted by how they ended.
#[derive(Clone, Debug, Default)]
pub struct Endings(HashMap<IriEnding, i64>);

impl Endings {
    pub(super) fn add(&mut self, ending: IriEnding, iris: i64) {
        *self.0.entry(ending).or_default() += iris;
    }

    pub(super) fn add_all(&mut self, other: &Self) {
        other.0.iter().for_each(|(&ending, &iris)| self.add(ending, iris));
    }

    pub(super) fn remove_all(&mut self, other: &Self) {
        other.0.iter().for_each(|(&ending, &iris)| self.add(ending, -iris));
    }

    /// The IRIs that count towards a measure, out of all.
    pub fn rate(&self, measure: Measure) -> Rate {
        let count = self.0.iter().filter(|(ending, _)| ending.is(measure)).map(|(_, iris)| iris).sum();
        Rate { count, total: self.0.values().sum() }
    }

    /// The statuses that occur, and then the exception classes, each in order.
    pub fn statuses_and_classes(&self) -> Vec<Measure> {
        let endings = self.0.keys().sorted_by_key(|ending| (ending.is(Measure::NoStatus), ending.detail()));
        endings.filter_map(|ending| ending.status_or_class()).dedup().collect()
    }
}

/// The hashes of the IRIs whose document lacked its JSON-LD context.
pub(super) struct IrisWithoutContext(HashSet<u64>);

impl IrisWithoutContext {
    pub(super) fn read(parses: &Parts) -> Result<Self> {
        // Most files have no such row, and their IRIs need not be read.
        let is_lacking = |results: &BatchColumn, row| results.text(row) == Some("context_unavailable");
        let iris = Mutex::new(HashSet::new());
        parses.paths.par_iter().try_for_each(|path| {
            let file = Parts { layout: parses.layout, paths: vec![path.clone()] };
            let found = AtomicBool::new(false);
            file.scan(&["result"], &|rows, columns| {
                let groups = RowGroups::new(rows, columns).groups;
                found.fetch_or(groups.iter().any(|&(row, _)| is_lacking(&columns[0], row)), Relaxed);
                Ok(())
            })?;
            if !found.into_inner() {
                return Ok(());
            }
            file.scan(&["result", "iri"], &|rows, columns| {
                let lacking = (0..rows).filter(|&row| is_lacking(&columns[0], row));
                let hashes = lacking.map(|row| hash_of(&columns[1], row)).collect_vec();
                iris.lock().extend(hashes);
                Ok(())
            })
        })?;
        Ok(Self(iris.into_inner()))
    }
}

/// The hash of the text in a row.
#[inline]
pub(super) fn hash_of(column: &BatchColumn, row: usize) -> u64 {
    spill::hash(column.text(row).unwrap_or_default().as_bytes())
}
