//! Sorts with the external sort that the other stages use. DataFusion's own runs out of memory as it merges.
//!
//! Each row becomes one record in arrow's row format, with its keys first, so the records sort as bytes.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, SchemaRef};
use arrow::row::{RowConverter, SortField};
use datafusion::common::runtime::SpawnedTask;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SendableRecordBatchStream as Stream;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{PhysicalExprRef, PhysicalSortExpr};
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::coop::make_cooperative;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::{ExecutionPlan, execute_stream_partitioned};
use futures_util::{TryStreamExt, stream};
use itertools::Itertools;

use super::streams::{PlanStep, StepPartition, execution_error, stream_of};
use crate::io::spill::{Sorted, Sorter};

/// Up to this `LIMIT`, DataFusion's heap of the best rows is small, and faster than a sort.
const MOST_HEAP_ROWS: usize = 50_000;
const BATCH_ROWS: usize = 8192;

pub fn replaces(step: &PlanStep) -> bool {
    step.downcast_ref::<SortExec>()
        .is_some_and(|sort| sort.fetch().is_none_or(|rows| rows > MOST_HEAP_ROWS) && RowFormat::new(sort).is_ok())
}

/// Turns a sort of each partition and a merge of the results into one sort, which has its own merge.
pub fn unite_merged_sorts(step: &PlanStep) -> Option<PlanStep> {
    fn united(step: &PlanStep) -> Option<PlanStep> {
        if let Some(projection) = step.downcast_ref::<ProjectionExec>() {
            let input = united(projection.input())?;
            return Some(Arc::new(ProjectionExec::try_new(projection.expr().to_vec(), input).ok()?));
        }
        let sort = step.downcast_ref::<SortExec>().filter(|sort| sort.fetch().is_none() && replaces(step))?;
        Some(Arc::new(SortExec::new(sort.expr().clone(), Arc::new(CoalescePartitionsExec::new(sort.input().clone())))))
    }
    let merge = step.downcast_ref::<SortPreservingMergeExec>().filter(|merge| merge.fetch().is_none())?;
    united(merge.input())
}

pub fn run(work: StepPartition) -> Result<Stream> {
    let sort = work.step.downcast_ref::<SortExec>().expect("only a sort is replaced by this");
    let format = Arc::new(RowFormat::new(sort)?);
    let mut rows_left = sort.fetch().unwrap_or(usize::MAX);
    // Partitions that would be put together first are read side by side.
    let inputs = match sort.input().downcast_ref::<CoalescePartitionsExec>().filter(|all| all.fetch().is_none()) {
        Some(all) => execute_stream_partitioned(all.input().clone(), work.context.clone())?,
        None => vec![work.input(0)?],
    };
    work.reservation.grow(work.budget);
    let schema = work.step.schema();
    let batches = async move {
        let sorter = Arc::new(Sorter::new(&work.scratch, work.budget as u64));
        let tasks = inputs.into_iter().map(|input| SpawnedTask::spawn(write(input, format.clone(), sorter.clone())));
        let written = tasks
            .map(|task| async {
                task.join_unwind().await.map_err(|error| DataFusionError::ExecutionJoin(error.into()))?
            })
            .collect_vec();
        futures_util::future::try_join_all(written).await?;
        let mut sorted = Arc::into_inner(sorter).expect("its writers have ended").finish().map_err(execution_error)?;
        let mut bytes = Vec::new();
        Ok::<_, DataFusionError>(stream::iter(std::iter::from_fn(move || {
            let _kept = &work.reservation;
            let count = rows_left.min(BATCH_ROWS);
            rows_left -= count;
            format.read(&mut sorted, count, &mut bytes).transpose()
        })))
    };
    Ok(make_cooperative(stream_of(schema, stream::once(batches).try_flatten())))
}

async fn write(mut input: Stream, format: Arc<RowFormat>, sorter: Arc<Sorter>) -> Result<()> {
    let mut records = format.converter.empty_rows(0, 0);
    while let Some(batch) = input.try_next().await? {
        let values = format.fields.iter().map(|field| field.evaluate(&batch)?.into_array(batch.num_rows()));
        records.clear();
        format.converter.append(&mut records, &values.collect::<Result<Vec<_>>>()?)?;
        let mut writer = sorter.writer();
        records.iter().try_for_each(|record| writer.push(record.data())).map_err(execution_error)?;
    }
    Ok(())
}

/// How rows become records, and records become rows again.
struct RowFormat {
    schema: SchemaRef,
    /// The keys, and then the columns that are no key.
    fields: Vec<PhysicalExprRef>,
    field_of_column: Vec<usize>,
    converter: RowConverter,
}

impl RowFormat {
    fn new(sort: &SortExec) -> Result<Self> {
        let schema = sort.schema();
        let mut fields = sort.expr().iter().cloned().collect_vec();
        let mut field_of_column = Vec::new();
        for (index, column) in schema.fields().iter().enumerate() {
            let is_it =
                |key: &PhysicalSortExpr| key.expr.downcast_ref::<Column>().is_some_and(|key| key.index() == index);
            field_of_column.push(fields.iter().position(is_it).unwrap_or_else(|| {
                fields.push(PhysicalSortExpr::new_default(Arc::new(Column::new(column.name(), index))));
                fields.len() - 1
            }));
        }
        let described =
            fields.iter().map(|field| Ok(SortField::new_with_options(field.expr.data_type(&schema)?, field.options)));
        let converter = RowConverter::new(described.collect::<Result<_>>()?)?;
        Ok(Self { schema, fields: fields.into_iter().map(|field| field.expr).collect(), field_of_column, converter })
    }

    /// Up to `count` further rows; none after the last. `bytes` is a buffer.
    fn read(&self, sorted: &mut Sorted, count: usize, bytes: &mut Vec<u8>) -> Result<Option<RecordBatch>> {
        bytes.clear();
        let mut bounds = vec![0];
        while bounds.len() <= count
            && let Some(record) = sorted.next_record().map_err(execution_error)?
        {
            bytes.extend_from_slice(record);
            bounds.push(bytes.len());
        }
        if bounds.len() == 1 {
            return Ok(None);
        }
        let parser = self.converter.parser();
        let fields =
            self.converter.convert_rows(bounds.windows(2).map(|ends| parser.parse(&bytes[ends[0]..ends[1]])))?;
        // The row format forgets that a column was a dictionary.
        let column = |(&field, kind): (&usize, &DataType)| -> Result<ArrayRef> {
            Ok(arrow::compute::cast(&fields[field], kind)?)
        };
        let kinds = self.schema.fields().iter().map(|column| column.data_type());
        let columns = self.field_of_column.iter().zip(kinds).map(column).collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(bounds.len() - 1));
        Ok(Some(RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)?))
    }
}
