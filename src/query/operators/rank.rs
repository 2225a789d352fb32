//! `row_number`, `rank` and `dense_rank`, in one pass. DataFusion sets up a state for each `PARTITION BY` value, which
//! takes most of a query's time when those are millions of hosts.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt64Array};
use datafusion::error::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_expr::window::{StandardWindowExpr, WindowExpr};
use datafusion::physical_plan::InputOrderMode;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowUDFExpr};
use futures_util::StreamExt;

use super::runs::KeyChanges;
use super::streams::{PlanStep, StepPartition, stream_of};

#[derive(Clone, Copy, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
enum RankFunction {
    RowNumber,
    Rank,
    DenseRank,
}

pub fn replaces(step: &PlanStep) -> bool {
    counters(step).is_some()
}

pub fn run(work: StepPartition) -> Result<SendableRecordBatchStream> {
    let mut counters = counters(&work.step).expect("only ranks are replaced by this");
    let schema = work.step.schema();
    let batches = work.input(0)?.map(move |batch| {
        let batch = batch?;
        let mut columns = batch.columns().to_vec();
        for counter in &mut counters {
            columns.push(counter.count(&batch)?);
        }
        Ok(RecordBatch::try_new(schema.clone(), columns)?)
    });
    Ok(stream_of(work.step.schema(), batches))
}

/// A counter for each function of a window step; none unless all are ranks of sorted rows.
fn counters(step: &PlanStep) -> Option<Vec<RankCounter>> {
    let step = step.downcast_ref::<BoundedWindowAggExec>()?;
    let is_sorted = step.input_order_mode == InputOrderMode::Sorted;
    step.window_expr().iter().map(|window| RankCounter::new(&**window).filter(|_| is_sorted)).collect()
}

struct RankCounter {
    function: RankFunction,
    partitions: KeyChanges,
    peers: KeyChanges,
    row_number: u64,
    value: u64,
}

impl RankCounter {
    fn new(window: &dyn WindowExpr) -> Option<Self> {
        let call = window.as_any().downcast_ref::<StandardWindowExpr>()?.get_standard_func_expr();
        Some(Self {
            function: call.as_any().downcast_ref::<WindowUDFExpr>()?.fun().name().parse().ok()?,
            partitions: KeyChanges::new(window.partition_by().into()),
            peers: KeyChanges::new(window.order_by().iter().map(|key| key.expr.clone()).collect()),
            row_number: 0,
            value: 0,
        })
    }

    fn count(&mut self, batch: &RecordBatch) -> Result<ArrayRef> {
        let mut partitions = self.partitions.find(batch)?.into_iter().peekable();
        let peers = if let RankFunction::RowNumber = self.function { Vec::new() } else { self.peers.find(batch)? };
        let mut peers = peers.into_iter().peekable();
        let values = (0..batch.num_rows()).map(|row| {
            let is_first = partitions.next_if_eq(&row).is_some();
            let is_tie = peers.next_if_eq(&row).is_none();
            self.row_number = if is_first { 1 } else { self.row_number + 1 };
            self.value = match self.function {
                _ if is_first => 1,
                RankFunction::Rank | RankFunction::DenseRank if is_tie => self.value,
                RankFunction::DenseRank => self.value + 1,
                RankFunction::Rank | RankFunction::RowNumber => self.row_number,
            };
            self.value
        });
        Ok(Arc::new(UInt64Array::from_iter_values(values)))
    }
}
