//! Divides a stream into temporary files, so that rows with equal keys are in the same one.

use std::sync::Arc;

use arrow::array::UInt32Array;
use arrow::buffer::NullBuffer;
use arrow::compute::BatchCoalescer;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, SpillFile, TaskContext};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, SpillMetrics};
use datafusion::physical_plan::{EmptyRecordBatchStream, SpillManager};
use futures_util::TryStreamExt;

const PIECES: usize = 16;
const BATCH_ROWS: usize = 4096;

/// The rows of one file.
pub struct JoinPiece {
    spills: SpillManager,
    /// None if there are no rows.
    file: Option<Arc<dyn SpillFile>>,
}

impl JoinPiece {
    pub fn read(self) -> Result<SendableRecordBatchStream> {
        match self.file {
            Some(file) => self.spills.read_spill_as_stream(file, None),
            None => Ok(Box::pin(EmptyRecordBatchStream::new(self.spills.schema().clone()))),
        }
    }
}

/// Each `round` divides by another hash. Unless `nulls_match`, rows with a null key are spread over all pieces.
pub async fn divide(
    mut input: SendableRecordBatchStream,
    keys: &[PhysicalExprRef],
    nulls_match: bool,
    round: u64,
    context: &TaskContext,
) -> Result<Vec<JoinPiece>> {
    let metrics = SpillMetrics::new(&ExecutionPlanMetricsSet::new(), 0);
    let spills = SpillManager::new(context.runtime_env(), metrics, input.schema());
    let mut writers = Vec::new();
    for _ in 0..PIECES {
        writers.push((BatchCoalescer::new(input.schema(), BATCH_ROWS), spills.create_in_progress_file("a join")?));
    }
    let hasher = RandomState::with_seed(xxhash_rust::xxh3::xxh3_64(&round.to_le_bytes()));
    while let Some(batch) = input.try_next().await? {
        let values = keys.iter().map(|key| key.evaluate(&batch)?.into_array(batch.num_rows()));
        let values = values.collect::<Result<Vec<_>>>()?;
        let mut hashes = vec![0; batch.num_rows()];
        create_hashes(&values, &hasher, &mut hashes)?;
        let nulls = values.iter().fold(None, |all, key| NullBuffer::union(all.as_ref(), key.logical_nulls().as_ref()));
        let unmatched = nulls.filter(|_| !nulls_match);
        let mut rows_of_piece = vec![Vec::new(); PIECES];
        for (row, hash) in hashes.into_iter().enumerate() {
            let is_unmatched = unmatched.as_ref().is_some_and(|nulls| nulls.is_null(row));
            rows_of_piece[if is_unmatched { row } else { (hash >> 32) as usize } % PIECES].push(row as u32);
        }
        for (rows, (buffer, file)) in rows_of_piece.into_iter().zip(&mut writers) {
            buffer.push_batch_with_indices(batch.clone(), &UInt32Array::from(rows))?;
            while let Some(full) = buffer.next_completed_batch() {
                file.append_batch(&full)?;
            }
        }
    }
    let mut pieces = Vec::new();
    for (mut buffer, mut file) in writers {
        buffer.finish_buffered_batch()?;
        buffer.next_completed_batch().map(|rest| file.append_batch(&rest)).transpose()?;
        pieces.push(JoinPiece { spills: spills.clone(), file: file.finish()? });
    }
    Ok(pieces)
}
