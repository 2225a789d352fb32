//! The fields of input records: their values on the way to `origins`, and the columns that they become.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use arrow::datatypes::SchemaRef;
use hashbrown::HashMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::io::spill::{self, Record};
use crate::study::origins;

/// `origins` has no more columns for fields than this.
pub(super) const MAX_COLUMNS: usize = 500;
const MAX_NAMES: usize = 10_000;
const MAX_VALUE_BYTES: usize = 10_000;

/// The hash of a field's name as the input spells it, which stands for it in spilled records.
type FieldId = u64;

/// What the records that have an IRI show of one field.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct FieldProfile {
    name: String,
    /// The earliest file that has it, and its earliest position in a record of that file.
    first_place: (u32, usize),
    has_integer: bool,
    has_text: bool,
}

impl FieldProfile {
    fn merge(&mut self, other: &Self) {
        self.first_place = self.first_place.min(other.first_place);
        self.has_integer |= other.has_integer;
        self.has_text |= other.has_text;
    }
}

/// All fields that were seen.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct FieldProfiles(BTreeMap<String, FieldProfile>);

impl FieldProfiles {
    fn add(&mut self, key: String, profile: &FieldProfile) {
        self.0.entry(key).and_modify(|known| known.merge(profile)).or_insert_with(|| profile.clone());
    }

    pub(super) fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(name, profile)| self.add(name.clone(), profile));
    }

    /// Refuses records whose keys are data, before they fill the memory.
    pub(super) fn check(&self) -> Result<()> {
        check_names(self.0.len())
    }
}

fn check_names(count: usize) -> Result<()> {
    ensure!(count <= MAX_NAMES, "its records have more than {MAX_NAMES} different field names, which is the limit");
    Ok(())
}

/// One thread's open record, and what its earlier records showed.
#[derive(Default)]
pub(super) struct FieldCollector {
    /// The ID and value of each of the open record's fields that is not empty.
    pub(super) values: Vec<u8>,
    /// For each of its fields, the position in `profiles` and whether its value, if any, is an integer.
    pending: Vec<(usize, Option<bool>)>,
    positions: HashMap<FieldId, usize>,
    profiles: Vec<FieldProfile>,
}

impl FieldCollector {
    const UNUSED: (u32, usize) = (u32::MAX, 0);

    pub(super) fn clear(&mut self) {
        self.values.clear();
        self.pending.clear();
    }

    /// Adds a field to the open record, and tells whether its value had to be cut.
    #[inline]
    pub(super) fn add(&mut self, name: &str, value: &str) -> Result<bool> {
        let id = spill::hash(name.as_bytes());
        let position = *self.positions.entry(id).or_insert(self.profiles.len());
        if position == self.profiles.len() {
            let name = name.to_owned();
            self.profiles.push(FieldProfile { name, first_place: Self::UNUSED, has_integer: false, has_text: false });
            check_names(self.profiles.len())?;
        }
        let value = value.trim_ascii();
        let kept = &value[..value.floor_char_boundary(MAX_VALUE_BYTES)];
        if !kept.is_empty() {
            (id, kept).put(&mut self.values);
        }
        self.pending.push((position, (!kept.is_empty()).then(|| origins::integer(kept).is_some())));
        Ok(kept.len() < value.len())
    }

    /// Lets the open record shape the columns. One with no IRI, such as a row of totals, does not.
    #[inline]
    pub(super) fn accept(&mut self, file: u32) {
        for (place, (position, is_integer)) in self.pending.drain(..).enumerate() {
            let profile = &mut self.profiles[position];
            profile.first_place = profile.first_place.min((file, place));
            profile.has_integer |= is_integer == Some(true);
            profile.has_text |= is_integer == Some(false);
        }
    }

    pub(super) fn finish(self, all: &mut FieldProfiles) {
        let used = self.profiles.iter().filter(|profile| profile.first_place != Self::UNUSED);
        used.for_each(|profile| all.add(profile.name.clone(), profile));
    }
}

/// The columns that `origins` has for the fields.
pub(super) struct FieldColumns {
    pub(super) schema: SchemaRef,
    /// The names of the fields beyond [`MAX_COLUMNS`].
    pub(super) left_out: Vec<String>,
    positions: HashMap<FieldId, usize>,
}

impl FieldColumns {
    /// Fields whose names differ only in case share a column.
    pub(super) fn new(fields: &FieldProfiles) -> Self {
        let plain = |name: &str| match name.split_whitespace().join(" ").to_lowercase() {
            name if name.is_empty() => "unnamed".to_owned(),
            name => name,
        };
        let mut merged = FieldProfiles::default();
        fields.0.values().for_each(|profile| merged.add(plain(&profile.name), profile));
        let mut columns = merged.0.iter().sorted_by_key(|(_, profile)| profile.first_place).collect_vec();
        let left_out = columns.drain(columns.len().min(MAX_COLUMNS)..).map(|(name, _)| name.clone()).collect();

        let mut taken: BTreeSet<String> = merged.0.keys().cloned().collect();
        let mut free_name = |own: &String| {
            let mut name = own.clone();
            while origins::is_taken(&name) || name != *own && !taken.insert(name.clone()) {
                name.insert_str(0, "origin_");
            }
            name
        };
        let names = columns.iter().map(|(name, _)| free_name(name)).collect_vec();
        let are_integers = columns.iter().map(|(_, profile)| profile.has_integer && !profile.has_text);
        let position = |name: &String| {
            let plain = plain(name);
            Some((spill::hash(name.as_bytes()), columns.iter().position(|(column, _)| **column == plain)?))
        };
        Self {
            schema: origins::schema_with(names.iter().map(String::as_str).zip(are_integers)),
            left_out,
            positions: fields.0.keys().filter_map(position).collect(),
        }
    }

    /// The column and value of each field in [`FieldCollector::values`].
    pub(super) fn place<'a>(&self, mut values: &'a [u8]) -> impl Iterator<Item = (usize, &'a str)> {
        let fields = std::iter::from_fn(move || <(FieldId, &'a str)>::take(&mut values));
        fields.filter_map(|(id, value)| Some((*self.positions.get(&id)?, value)))
    }
}
