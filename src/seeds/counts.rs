//! What a file held, and what of it was skipped or changed.

use std::collections::BTreeMap;

use indicatif::HumanCount;
use serde::{Deserialize, Serialize};

use crate::formats::lists::Remark;

const EXAMPLE_BYTES: usize = 80;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct FileCounts {
    /// Usable IRIs, repeats included.
    pub(super) kept: u64,
    /// What was left out, by reason.
    pub(super) skipped: BTreeMap<String, Occurrences>,
    /// What was taken, but not quite as it stood.
    pub(super) changed: BTreeMap<String, Occurrences>,
}

/// How often one thing happened.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Occurrences {
    pub(super) count: u64,
    /// The smallest text that it happened to, so that the example is the same in every run.
    example: Option<String>,
}

impl Occurrences {
    pub(super) fn add(&mut self, count: u64, example: Option<&str>) {
        self.count += count;
        if let Some(example) = example.map(|text| &text[..text.floor_char_boundary(EXAMPLE_BYTES)])
            && self.example.as_deref().is_none_or(|known| example < known)
        {
            self.example = Some(example.to_owned());
        }
    }

    fn such_as(&self) -> String {
        self.example.as_ref().map(|example| format!(", such as {example:?}")).unwrap_or_default()
    }
}

fn add(reasons: &mut BTreeMap<String, Occurrences>, reason: String, more: &Occurrences) {
    if more.count > 0 {
        reasons.entry(reason).or_default().add(more.count, more.example.as_deref());
    }
}

impl FileCounts {
    pub(super) fn skip(&mut self, reason: String, skipped: &Occurrences) {
        add(&mut self.skipped, reason, skipped);
    }

    pub(super) fn remark(&mut self, remark: Remark, occurrences: &Occurrences) {
        add(if remark.is_skip() { &mut self.skipped } else { &mut self.changed }, remark.to_string(), occurrences);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.kept += other.kept;
        other.skipped.iter().for_each(|(reason, more)| add(&mut self.skipped, reason.clone(), more));
        other.changed.iter().for_each(|(reason, more)| add(&mut self.changed, reason.clone(), more));
    }

    /// One line for each reason.
    pub(super) fn warnings(&self) -> impl Iterator<Item = String> {
        let skipped = |(reason, found): (&String, &Occurrences)| {
            format!("skipped {}: {reason}{}", HumanCount(found.count), found.such_as())
        };
        let changed = |(change, found): (&String, &Occurrences)| match found.count {
            1 => format!("once, {change}{}", found.such_as()),
            count => format!("{} times, {change}{}", HumanCount(count), found.such_as()),
        };
        self.skipped.iter().map(skipped).chain(self.changed.iter().map(changed))
    }
}
