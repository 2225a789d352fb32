//! A hash join that spills. DataFusion's own holds all of its left side in memory, or fails.
//!
//! Where that side is too large, both sides are divided into files by the hash of their keys, and DataFusion joins one
//! pair of files at a time. This is known as a Grace hash join.

use std::sync::Arc;

use datafusion::common::NullEquality;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::memory_pool::UnboundedMemoryPool;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SendableRecordBatchStream as Stream, TaskContext};
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode};
use datafusion::physical_plan::limit::LocalLimitExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::spill::get_record_batch_memory_size;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::divide::divide;
use super::sort;
use super::streams::{PlanStep, StepPartition, plan_of, stream_of};

/// What the hash table needs for each row, beside the row itself.
const TABLE_BYTES_PER_ROW: usize = 40;
/// A piece that is still too large after this many divisions holds one key many times, and more would not help.
const MOST_DIVISIONS: u64 = 4;

/// Whether a step is a hash join whose partitions share nothing. For `NOT IN`, one null key affects all rows.
pub fn replaces(step: &PlanStep) -> bool {
    step.downcast_ref::<HashJoinExec>().is_some_and(|join| {
        let is_single = join.children().iter().all(|side| side.output_partitioning().partition_count() == 1);
        !join.null_aware && (is_single || join.mode == PartitionMode::Partitioned)
    })
}

pub fn run(work: StepPartition) -> Result<Stream> {
    work.reservation.grow(work.budget);
    let left = work.input(0)?;
    let right = work.input(1)?;
    Ok(Arc::new(PartitionJoin(work)).run(left, right, 0))
}

struct PartitionJoin(StepPartition);

impl PartitionJoin {
    fn original(&self) -> &HashJoinExec {
        self.0.step.downcast_ref().expect("only a hash join is replaced by this")
    }

    /// Joins two streams whose rows have been divided `divisions` times.
    fn run(self: Arc<Self>, left: Stream, right: Stream, divisions: u64) -> Stream {
        let schema = self.0.step.schema();
        // The stream keeps `self`, and so the reservation, until it is dropped.
        let kept = self.clone();
        let batches = stream::once(self.start(left, right, divisions)).try_flatten().inspect(move |_| {
            let _kept = &kept;
        });
        stream_of(schema, batches)
    }

    async fn start(self: Arc<Self>, mut left: Stream, right: Stream, divisions: u64) -> Result<Stream> {
        let StepPartition { budget, context, reservation, .. } = &self.0;
        let mut held = Vec::new();
        let mut bytes = 0;
        while bytes <= *budget
            && let Some(batch) = left.try_next().await?
        {
            bytes += get_record_batch_memory_size(&batch) + batch.num_rows() * TABLE_BYTES_PER_ROW;
            held.push(Ok(batch));
        }
        if bytes <= *budget {
            reservation.resize(if divisions == 0 { bytes } else { *budget });
            return self.in_memory(stream_of(left.schema(), stream::iter(held)), right);
        } else if divisions == MOST_DIVISIONS {
            return Err(DataFusionError::ResourcesExhausted("too many rows of a join have one key".into()));
        }
        let left = stream_of(left.schema(), stream::iter(held).chain(left));
        let (left_keys, right_keys): (Vec<_>, Vec<_>) = self.original().on.iter().cloned().unzip();
        let nulls_match = self.original().null_equality == NullEquality::NullEqualsNull;
        let left = divide(left, &left_keys, nulls_match, divisions, context).await?;
        let right = divide(right, &right_keys, nulls_match, divisions, context).await?;
        let this = self.clone();
        let joined = stream::iter(left.into_iter().zip(right)).map(move |(left, right)| {
            Ok::<_, DataFusionError>(this.clone().run(left.read()?, right.read()?, divisions + 1))
        });
        let pieces = stream_of(self.0.step.schema(), joined.try_flatten());
        if divisions == 0 { self.restore_order_and_limit(pieces) } else { Ok(pieces) }
    }

    fn in_memory(&self, left: Stream, right: Stream) -> Result<Stream> {
        let builder =
            self.original().builder().reset_state().with_new_children(vec![plan_of(left)?, plan_of(right)?])?;
        let join = builder.with_partition_mode(PartitionMode::CollectLeft).recompute_properties().build()?;
        // Its memory is already reserved, so it must not ask the query's pool for it again.
        let runtime = RuntimeEnvBuilder::from_runtime_env(&self.0.context.runtime_env())
            .with_memory_pool(Arc::new(UnboundedMemoryPool::default()));
        let context = TaskContext::default().with_session_config(self.0.context.session_config().clone());
        join.execute(0, context.with_runtime(runtime.build_arc()?).into())
    }

    /// Later steps may rely on a join to keep the order of its right side, and to stop after a number of rows.
    fn restore_order_and_limit(&self, mut pieces: Stream) -> Result<Stream> {
        if let Some(order) = self.0.step.output_ordering() {
            let sorting = StepPartition {
                step: Arc::new(SortExec::new(order.clone(), plan_of(pieces)?)),
                partition: 0,
                budget: self.0.budget / 4,
                reservation: self.0.reservation.new_empty(),
                scratch: self.0.scratch.clone(),
                context: self.0.context.clone(),
            };
            pieces = sort::run(sorting)?;
        }
        match self.0.step.fetch() {
            Some(rows) => LocalLimitExec::new(plan_of(pieces)?, rows).execute(0, self.0.context.clone()),
            None => Ok(pieces),
        }
    }
}
