//! Window functions that need all rows of a `PARTITION BY` value, such as `count(*) OVER (PARTITION BY host)`.
//! DataFusion would hold its whole input for them. Here only the rows of the value in hand are held.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::{concat, concat_batches};
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_expr::window::WindowExpr;
use datafusion::physical_plan::spill::get_record_batch_memory_size;
use datafusion::physical_plan::windows::WindowAggExec;
use futures_util::{TryStreamExt, stream};
use itertools::Itertools;

use super::runs::KeyChanges;
use super::streams::{PlanStep, StepPartition, stream_of};

const BATCH_ROWS: usize = 8192;

pub fn replaces(step: &PlanStep) -> bool {
    step.downcast_ref::<WindowAggExec>().is_some()
}

pub fn run(work: StepPartition) -> Result<SendableRecordBatchStream> {
    let step = work.step.downcast_ref::<WindowAggExec>().expect("only a window is replaced by this");
    let functions = step.window_expr().to_vec();
    let changes = KeyChanges::new(functions[0].partition_by().into());
    let schema = work.step.schema();
    let input = work.input(0)?;
    let windows = WholeWindows { work, input, functions, changes, held: Vec::new(), has_ended: false };
    let computed = stream::try_unfold(windows, |mut windows| async move {
        Ok::<_, DataFusionError>(windows.next().await?.map(|batch| (stream::iter(slices(batch).map(Ok)), windows)))
    });
    Ok(stream_of(schema, computed.try_flatten()))
}

fn slices(batch: RecordBatch) -> impl Iterator<Item = RecordBatch> {
    let rows = batch.num_rows();
    (0..rows).step_by(BATCH_ROWS).map(move |start| batch.slice(start, BATCH_ROWS.min(rows - start)))
}

struct WholeWindows {
    work: StepPartition,
    input: SendableRecordBatchStream,
    functions: Vec<Arc<dyn WindowExpr>>,
    changes: KeyChanges,
    /// The rows so far of the last `PARTITION BY` value.
    held: Vec<RecordBatch>,
    has_ended: bool,
}

impl WholeWindows {
    /// The results for the next values whose rows have all come.
    async fn next(&mut self) -> Result<Option<RecordBatch>> {
        self.work.reservation.free();
        while !self.has_ended
            && let Some(batch) = self.input.try_next().await?
        {
            let starts = self.changes.find(&batch)?;
            if let Some(&last) = starts.last().filter(|last| **last > 0 || !self.held.is_empty()) {
                let held_rows: usize = self.held.iter().map(RecordBatch::num_rows).sum();
                let mut complete = std::mem::replace(&mut self.held, vec![batch.slice(last, batch.num_rows() - last)]);
                complete.push(batch.slice(0, last));
                return self.compute(complete, starts.iter().map(|start| held_rows + start).collect()).map(Some);
            }
            // The rows are copied into one batch, and each function adds a column.
            let bytes = 2 * get_record_batch_memory_size(&batch) + 16 * self.functions.len() * batch.num_rows();
            self.work.reservation.grow(bytes);
            if self.work.reservation.size() > self.work.budget {
                return Err(DataFusionError::ResourcesExhausted("a window has too many rows".into()));
            }
            self.held.extend((batch.num_rows() > 0).then_some(batch));
        }
        self.has_ended = true;
        let rest = std::mem::take(&mut self.held);
        let rows = rest.iter().map(RecordBatch::num_rows).sum();
        (rows > 0).then(|| self.compute(rest, vec![rows])).transpose()
    }

    /// Adds the functions' columns to rows in which a `PARTITION BY` value ends before each of `ends`.
    fn compute(&self, batches: Vec<RecordBatch>, ends: Vec<usize>) -> Result<RecordBatch> {
        let rows = concat_batches(&self.input.schema(), &batches)?;
        drop(batches);
        let bounds = std::iter::once(0).chain(ends).dedup().tuple_windows();
        let windows = bounds.map(|(start, end)| rows.slice(start, end - start)).collect_vec();
        let mut columns = rows.columns().to_vec();
        for function in &self.functions {
            let values = windows.iter().map(|window| function.evaluate(window)).collect::<Result<Vec<_>>>()?;
            columns.push(concat(&values.iter().map(AsRef::as_ref).collect_vec())?);
        }
        Ok(RecordBatch::try_new(self.work.step.schema(), columns)?)
    }
}
