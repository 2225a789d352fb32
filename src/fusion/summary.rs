//! What each source gave and gained, and where sources disagree: for the terminal, and as CSV.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use hashbrown::HashMap;
use indicatif::HumanCount;
use serde::{Deserialize, Serialize};

use super::claim::{PredicateHash, SourceIndex};
use super::predicates::Predicate;
use crate::io::output;
use crate::io::output::write_csv;

/// How many disagreements the terminal shows.
const SHOWN: usize = 10;

const SOURCE_COLUMNS: [&str; 6] = ["source", "subjects", "statements", "selected", "overruled", "gained"];

/// A predicate, the source whose value was chosen, and one that has only other values.
pub type Dispute = (PredicateHash, SourceIndex, SourceIndex);

/// What one task wrote, and the figures of each of its parts.
#[derive(Serialize, Deserialize)]
pub struct Selected {
    pub folder: PathBuf,
    pub parts: Vec<FusedCounts>,
}

/// The figures of one part.
#[derive(Default, Serialize, Deserialize)]
pub struct FusedCounts {
    pub subjects: u64,
    pub statements: u64,
    pub sources: Vec<Contribution>,
    pub disputes: Vec<(Dispute, u64)>,
}

/// The figures of one source.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contribution {
    /// Its distinct subjects, after rewriting.
    pub subjects: u64,
    /// Its distinct statements, after rewriting.
    pub statements: u64,
    /// Those of its statements that are in the fused graph.
    pub selected: u64,
    /// How often a more trusted source's value was chosen, and it had only others.
    pub overruled: u64,
    /// The statements that its enriched graph has from other sources.
    pub gained: u64,
}

impl Contribution {
    fn figures(&self) -> [u64; 5] {
        [self.subjects, self.statements, self.selected, self.overruled, self.gained]
    }

    fn add(&mut self, other: &Self) {
        self.subjects += other.subjects;
        self.statements += other.statements;
        self.selected += other.selected;
        self.overruled += other.overruled;
        self.gained += other.gained;
    }
}

/// Two sources that differ on a functional predicate.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Disagreement {
    /// The predicate's IRI.
    pub predicate: String,
    /// The source whose value was chosen.
    pub chosen_source: String,
    /// The source that had only other values.
    pub overruled_source: String,
    /// How often, counting each subject once for each language.
    pub count: u64,
}

/// The figures of one fusion.
#[derive(Debug)]
pub struct Summary {
    /// Subjects of the fused graph.
    pub subjects: u64,
    /// Statements of the fused graph.
    pub statements: u64,
    /// Each source's name and figures, most trusted first.
    pub sources: Vec<(String, Contribution)>,
    /// By IRI.
    pub predicates: Vec<Predicate>,
    /// The most frequent first.
    pub disagreements: Vec<Disagreement>,
}

impl Summary {
    pub(super) fn new(names: &[String], predicates: HashMap<PredicateHash, Predicate>, tasks: &[Selected]) -> Self {
        let parts = || tasks.iter().flat_map(|task| &task.parts);
        let mut sources: Vec<_> = names.iter().map(|name| (name.clone(), Contribution::default())).collect();
        let mut disputes = BTreeMap::<Dispute, u64>::new();
        for part in parts() {
            sources.iter_mut().zip(&part.sources).for_each(|((_, total), more)| total.add(more));
            part.disputes.iter().for_each(|&(dispute, count)| *disputes.entry(dispute).or_default() += count);
        }
        let name = |source| names[usize::from(source)].clone();
        let disagreement = |((predicate, chosen, overruled), count): (Dispute, u64)| Disagreement {
            predicate: predicates[&predicate].iri.clone(),
            chosen_source: name(chosen),
            overruled_source: name(overruled),
            count,
        };
        let mut disagreements: Vec<_> = disputes.into_iter().map(disagreement).collect();
        disagreements.sort_by(|a, b| (Reverse(a.count), a).cmp(&(Reverse(b.count), b)));
        let mut predicates: Vec<_> = predicates.into_values().collect();
        predicates.sort_by(|a, b| a.iri.cmp(&b.iri));
        let subjects = parts().map(|part| part.subjects).sum();
        let statements = parts().map(|part| part.statements).sum();
        Self { subjects, statements, sources, predicates, disagreements }
    }

    pub(super) fn write(&self, folder: &Path) -> Result<()> {
        write_csv(&folder.join("sources.csv"), &SOURCE_COLUMNS, &self.sources)?;
        let columns = ["predicate", "functional", "decided_by", "median", "statements"];
        write_csv(&folder.join("predicates.csv"), &columns, &self.predicates)?;
        let columns = ["predicate", "chosen_source", "overruled_source", "count"];
        write_csv(&folder.join("disagreements.csv"), &columns, &self.disagreements)
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let functional = self.predicates.iter().filter(|predicate| predicate.functional).count();
        writeln!(out, "fused statements: {}; subjects: {}", HumanCount(self.statements), HumanCount(self.subjects))?;
        writeln!(out, "functional predicates: {functional} of {}\n", self.predicates.len())?;

        let names = self.sources.iter().map(|(name, _)| name.as_str()).chain([SOURCE_COLUMNS[0]]);
        let width = names.map(|name| name.chars().count()).max().unwrap_or_default();
        write!(out, "{:<width$}", SOURCE_COLUMNS[0])?;
        SOURCE_COLUMNS[1..].iter().try_for_each(|column| write!(out, "{column:>15}"))?;
        for (name, contribution) in &self.sources {
            write!(out, "\n{name:<width$}")?;
            contribution
                .figures()
                .iter()
                .try_for_each(|&count| write!(out, "{:>15}", HumanCount(count).to_string()))?;
        }
        writeln!(
            out,
            "\n\n{}",
            if self.disagreements.is_empty() { "no disagreements" } else { "most disagreements:" }
        )?;
        for Disagreement { predicate, chosen_source, overruled_source, count } in self.disagreements.iter().take(SHOWN)
        {
            let count = HumanCount(*count).to_string();
            let predicate = output::printable(predicate);
            writeln!(out, "{count:>12}  {predicate}  {chosen_source} over {overruled_source}")?;
        }
        Ok(())
    }
}
