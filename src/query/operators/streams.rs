//! What the replaced operators have in common.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use futures_util::Stream;
use parking_lot::Mutex;

pub type PlanStep = Arc<dyn ExecutionPlan>;

/// One partition of one step of a plan.
pub struct StepPartition {
    pub step: PlanStep,
    pub partition: usize,
    /// The most bytes that it may hold.
    pub budget: usize,
    /// Tells the query's groups how much memory this has taken from them.
    pub reservation: MemoryReservation,
    /// A folder for temporary files.
    pub scratch: PathBuf,
    pub context: Arc<TaskContext>,
}

impl StepPartition {
    /// Starts this partition of one of the step's inputs.
    pub fn input(&self, position: usize) -> Result<SendableRecordBatchStream> {
        self.step.children()[position].execute(self.partition, self.context.clone())
    }
}

pub fn stream_of(
    schema: SchemaRef,
    batches: impl Stream<Item = Result<RecordBatch>> + Send + 'static,
) -> SendableRecordBatchStream {
    Box::pin(RecordBatchStreamAdapter::new(schema, batches))
}

/// One of our own errors, as DataFusion passes it on.
pub fn execution_error(error: anyhow::Error) -> DataFusionError {
    DataFusionError::Execution(format!("{error:#}"))
}

/// A plan that can run once, and then gives this stream.
pub fn plan_of(stream: SendableRecordBatchStream) -> Result<PlanStep> {
    let schema = stream.schema();
    let source = Arc::new(StartedStream { schema: schema.clone(), stream: Mutex::new(Some(stream)) });
    Ok(Arc::new(StreamingTableExec::try_new(schema, vec![source], None, [], false, None)?))
}

struct StartedStream {
    schema: SchemaRef,
    stream: Mutex<Option<SendableRecordBatchStream>>,
}

impl fmt::Debug for StartedStream {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("StartedStream")
    }
}

impl PartitionStream for StartedStream {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        self.stream.lock().take().expect("the plan runs once")
    }
}
