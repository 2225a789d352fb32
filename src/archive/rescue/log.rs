//! Appends to a study's `mementos` table, in parts that appear whole.

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::archive::trail::LookupResult;
use crate::formats::moment::Moment;
use crate::study::mementos::Memento;
use crate::study::table::{Row, Writer};
use crate::study::{Study, part_path};

const TABLE: &str = Memento::LAYOUT.name;
const SAVE_EVERY: Duration = Duration::from_secs(10);

/// Rows on their way to the disk.
pub struct MementoWriter<'a> {
    study: &'a Study,
    pending: Vec<Memento<'static>>,
    saved_at: Instant,
}

impl<'a> MementoWriter<'a> {
    /// Continues the table, unless it holds the answers of another archive or for another date.
    pub fn open(study: &'a Study, archive: &str, at: Option<Moment>) -> Result<Self> {
        study.for_each::<Memento>(|row| {
            let earlier_at = row.wanted_at.map(Moment::from);
            ensure!(
                row.archive == archive && earlier_at == at,
                "{} was begun with --archive {} and {}; give the same to continue, or --restart to discard its rows",
                study.folder(TABLE).display(),
                row.archive,
                earlier_at.map_or("no --at".into(), |at| format!("--at {at}"))
            );
            Ok(())
        })?;
        Ok(Self { study, pending: Vec::new(), saved_at: Instant::now() })
    }

    /// Adds all the rows of one IRI.
    pub fn push(&mut self, rows: impl Iterator<Item = Memento<'static>>) -> Result<()> {
        self.pending.extend(rows);
        if self.saved_at.elapsed() >= SAVE_EVERY { self.save() } else { Ok(()) }
    }

    /// Writes the rows that were added. A table with none gets an empty file.
    pub fn save(&mut self) -> Result<()> {
        self.saved_at = Instant::now();
        if self.pending.is_empty() && !self.study.parts(TABLE)?.is_empty() {
            return Ok(());
        }
        self.study
            .add_part::<Memento>(&part_name(), |writer| self.pending.drain(..).try_for_each(|row| writer.push(&row)))
    }
}

fn part_name() -> String {
    format!("part-{}", uuid::Uuid::new_v4().simple())
}

/// Merges the table's parts into one, or with `keep` false empties it. Tells whether the study was free for that.
pub fn rewrite(study: &Study, keep: bool) -> Result<bool> {
    let Some(alone) = study.try_lock_alone()? else { return Ok(false) };
    let study = Study::open(study.path())?;
    let replacement = study.replace(&alone)?;
    let mut writer = Writer::<Memento>::create(&part_path(replacement.path(), TABLE, &part_name()))?;
    if keep {
        study.for_each::<Memento>(|row| writer.push(&row))?;
    }
    writer.finish()?;
    replacement.commit(&[Memento::LAYOUT], &study.manifest).map(|()| true)
}

/// Counts over the whole table, so an IRI counts once for each of its seed sets.
#[derive(Default)]
pub struct RescueTotals {
    looked_up: u64,
    held: u64,
    with_rdf: u64,
    with_cdiri: u64,
}

impl RescueTotals {
    pub(super) fn of(study: &Study) -> Result<Self> {
        let mut totals = Self::default();
        study.for_each::<Memento>(|row| {
            totals.looked_up += 1;
            totals.held += u64::from(row.result == <&str>::from(LookupResult::Rescued));
            totals.with_rdf += u64::from(row.triples > Some(0));
            totals.with_cdiri += u64::from(row.cdiri.is_some());
            Ok(())
        })?;
        Ok(totals)
    }
}

impl fmt::Display for RescueTotals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let looked_up = crate::io::units::counted(self.looked_up, "dead IRI");
        let [held, with_rdf, with_cdiri] = [self.held, self.with_rdf, self.with_cdiri].map(indicatif::HumanCount);
        write!(f, "Of {looked_up} looked up, the archive holds {held}: {with_rdf} with RDF, {with_cdiri} with a CDIRI.")
    }
}
