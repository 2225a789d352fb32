//! An aggregate that counts how often each whole number occurs. Durations, sizes and statuses repeat so much that
//! their quantiles need far less memory from these counts than from a list of all values.
//!
//! Its result is one list for each group: a value, its count, the next larger value, its count, and so on.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int64Array, ListArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field, Int64Type};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility,
};

/// New entries are sorted in once they are this many more than the sorted ones.
const LEAST_UNSORTED: usize = 1 << 12;

pub fn value_counts() -> Arc<AggregateUDF> {
    let signature = Signature::exact(vec![DataType::Int64], Volatility::Immutable);
    Arc::new(AggregateUDF::new_from_impl(ValueCounts(signature)))
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct ValueCounts(Signature);

impl AggregateUDFImpl for ValueCounts {
    fn name(&self) -> &str {
        "value_counts"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::new_list(DataType::Int64, true))
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(OneGroup(GroupCounts::default())))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(GroupCounts::default()))
    }
}

#[derive(Clone, Copy, Debug)]
struct CountedValue {
    group: u32,
    count: u32,
    value: i64,
}

#[derive(Debug, Default)]
struct GroupCounts {
    entries: Vec<CountedValue>,
    /// How many entries there were after the last sort.
    sorted: usize,
    groups: usize,
}

impl GroupCounts {
    fn add(&mut self, group: usize, value: i64, count: u32) {
        self.entries.push(CountedValue { group: group as u32, count, value });
        if self.entries.len() >= 2 * self.sorted + LEAST_UNSORTED {
            self.sort();
        }
    }

    /// Sorts the entries and adds up those of one value, as far as a count can hold the sum.
    fn sort(&mut self) {
        self.entries.sort_unstable_by_key(|entry| (entry.group, entry.value));
        self.entries.dedup_by(|next, kept| {
            let is_same = (next.group, next.value) == (kept.group, kept.value);
            let sum = kept.count.checked_add(next.count).filter(|_| is_same);
            kept.count = sum.unwrap_or(kept.count);
            sum.is_some()
        });
        self.sorted = self.entries.len();
    }
}

impl GroupsAccumulator for GroupCounts {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        self.groups = total;
        for (row, value) in values[0].as_primitive::<Int64Type>().iter().enumerate() {
            if let Some(value) = value
                && filter.is_none_or(|filter| filter.is_valid(row) && filter.value(row))
            {
                self.add(groups[row], value, 1);
            }
        }
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], total: usize) -> Result<()> {
        self.groups = total;
        for (row, &group) in groups.iter().enumerate() {
            counts_of(states[0].as_list(), row).for_each(|(value, count)| self.add(group, value, count as u32));
        }
        Ok(())
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        self.sort();
        let groups = if let EmitTo::First(groups) = emit_to { groups } else { self.groups };
        let end = self.entries.partition_point(|entry| (entry.group as usize) < groups);
        let rest = self.entries.split_off(end);
        let mut lengths = vec![0; groups];
        let mut items = Vec::with_capacity(2 * end);
        for entry in std::mem::replace(&mut self.entries, rest) {
            lengths[entry.group as usize] += 2;
            items.extend([entry.value, i64::from(entry.count)]);
        }
        self.entries.iter_mut().for_each(|entry| entry.group -= groups as u32);
        self.sorted = self.entries.len();
        self.groups = self.groups.saturating_sub(groups);
        let item = Arc::new(Field::new_list_field(DataType::Int64, true));
        Ok(Arc::new(ListArray::try_new(
            item,
            OffsetBuffer::from_lengths(lengths),
            Arc::new(Int64Array::from(items)),
            None,
        )?))
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.evaluate(emit_to)?])
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let rows: Vec<usize> = (0..values[0].len()).collect();
        let mut each_row = Self::default();
        each_row.update_batch(values, &rows, filter, rows.len())?;
        each_row.state(EmitTo::All)
    }

    /// The result is a second copy of the entries.
    fn size(&self) -> usize {
        (self.entries.capacity() + self.entries.len()) * size_of::<CountedValue>()
    }
}

/// The counts of a query that has no GROUP BY.
#[derive(Debug)]
struct OneGroup(GroupCounts);

impl Accumulator for OneGroup {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.0.update_batch(values, &vec![0; values[0].len()], None, 1)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.0.merge_batch(states, &vec![0; states[0].len()], 1)
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        ScalarValue::try_from_array(&self.0.evaluate(EmitTo::First(1))?, 0)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.evaluate()?])
    }

    fn size(&self) -> usize {
        self.0.size()
    }
}

/// The values of one group in rising order, each with its count.
pub fn counts_of(lists: &ListArray, row: usize) -> impl Iterator<Item = (i64, usize)> + Clone {
    let start = lists.value_offsets()[row] as usize;
    let length = if lists.is_valid(row) { lists.value_length(row) as usize } else { 0 };
    let items = &lists.values().as_primitive::<Int64Type>().values()[start..start + length];
    items.chunks_exact(2).map(|pair| (pair[0], pair[1] as usize))
}
