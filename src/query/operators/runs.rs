//! Finds where keys change in a sorted stream.

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::{concat, partition};
use datafusion::error::Result;
use datafusion::physical_expr::PhysicalExprRef;

pub struct KeyChanges {
    keys: Vec<PhysicalExprRef>,
    /// The keys of the last row so far.
    last: Option<Vec<ArrayRef>>,
}

impl KeyChanges {
    pub fn new(keys: Vec<PhysicalExprRef>) -> Self {
        Self { keys, last: None }
    }

    /// The rows of the next batch whose keys are not those of the row before. The stream's first row is one.
    pub fn find(&mut self, batch: &RecordBatch) -> Result<Vec<usize>> {
        let Some(last_row) = batch.num_rows().checked_sub(1) else { return Ok(Vec::new()) };
        let values = self.keys.iter().map(|key| key.evaluate(batch)?.into_array(batch.num_rows()));
        let values = values.collect::<Result<Vec<_>>>()?;
        if values.is_empty() {
            return Ok(self.last.replace(values).is_none().then_some(0).into_iter().collect());
        }
        let mut starts_anew = true;
        if let Some(last) = self.last.replace(values.iter().map(|key| key.slice(last_row, 1)).collect()) {
            let pairs = last.iter().zip(&values).map(|(last, next)| concat(&[last, &next.slice(0, 1)]));
            starts_anew = partition(&pairs.collect::<Result<Vec<_>, _>>()?)?.len() > 1;
        }
        let later = partition(&values)?.ranges().into_iter().skip(1).map(|run| run.start);
        Ok(starts_anew.then_some(0).into_iter().chain(later).collect())
    }
}
