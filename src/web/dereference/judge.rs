//! What all the verdicts of one command share.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::controls::Controls;
use crate::io::input;
use crate::io::progress::Monitor;
use crate::io::units::counted;
use crate::verdict::Marks;

const COUNTED_CONTEXTS: usize = 10_000;
const NAMED_CONTEXTS: usize = 10;

/// The marks and controls by which IRIs are judged, and a count of the pages that lacked a JSON-LD context.
#[derive(Default)]
pub struct Judge {
    /// None stands for the built-in marks.
    marks: Option<Marks>,
    pub(super) controls: Option<Controls>,
    missing_contexts: Mutex<MissingContextCounts>,
}

impl Judge {
    /// A judge with the marks in `more_marks` beside the built-in ones.
    pub fn new(more_marks: Option<&str>, controls: Option<Controls>) -> Result<Self> {
        Ok(Self { marks: more_marks.map(Marks::with).transpose()?, controls, ..Self::default() })
    }

    /// The judge for the flags `--marks` and `--no-controls`.
    pub fn for_crawl(more_marks: Option<&str>, no_controls: bool) -> Result<Self> {
        Self::new(more_marks, (!no_controls).then(Controls::live))
    }

    pub(super) fn marks(&self) -> &Marks {
        self.marks.as_ref().unwrap_or_else(|| Marks::built_in())
    }

    pub(super) fn count_missing_contexts(&self, urls: &[String]) {
        urls.iter().for_each(|url| self.missing_contexts.lock().add(url, 1));
    }

    /// The contexts that pages have lacked since the last call.
    pub fn take_missing_contexts(&self) -> MissingContextCounts {
        std::mem::take(&mut self.missing_contexts.lock())
    }

    /// Warns of the contexts that pages have lacked.
    pub fn report(&self, monitor: &Monitor) {
        self.take_missing_contexts().report(monitor);
    }
}

/// The value of `--marks FILE`: the file's text, once it is known to be valid. A study keeps the text, not the path.
pub fn read_marks(path: &str) -> Result<String, String> {
    let read = || -> Result<String> {
        let text = std::io::read_to_string(input::open(Path::new(path))?.text())?;
        Marks::with(&text).map(|_| text)
    };
    read().map_err(|error| format!("{error:#}"))
}

/// How many pages lacked each JSON-LD context.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct MissingContextCounts {
    pages: BTreeMap<String, u64>,
    /// Pages whose context was first missed when no more URLs could be kept.
    others: u64,
}

impl MissingContextCounts {
    fn add(&mut self, url: &str, pages: u64) {
        if self.pages.len() < COUNTED_CONTEXTS || self.pages.contains_key(url) {
            *self.pages.entry(url.to_owned()).or_default() += pages;
        } else {
            self.others += pages;
        }
    }

    /// Adds the counts of another process.
    pub fn merge(&mut self, other: &Self) {
        other.pages.iter().for_each(|(url, &pages)| self.add(url, pages));
        self.others += other.others;
    }

    /// Warns of the contexts that most pages lacked.
    pub fn report(&self, monitor: &Monitor) {
        let mut most_first = self.pages.iter().sorted_by_key(|(_, pages)| std::cmp::Reverse(**pages));
        for (url, &pages) in most_first.by_ref().take(NAMED_CONTEXTS) {
            monitor.warn(format_args!("{} lacked the JSON-LD context {url:.300}", counted(pages, "page")));
        }
        let others = self.others + most_first.map(|(_, pages)| pages).sum::<u64>();
        if others > 0 {
            monitor.warn(format_args!("{} lacked other contexts", counted(others, "page")));
        }
        if !self.pages.is_empty() {
            monitor.note(
                "Their statements are missing. Save a context as a file, and name it with --context URL=FILE; \
                 `ldhealth reparse` takes that for a study that has been crawled.",
            );
        }
    }
}
