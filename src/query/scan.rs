//! Offers a [`QueryTable`] to DataFusion, with its row groups divided among the partitions.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::source::{DataSource, DataSourceExec};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayFormatType, ExecutionPlan, Partitioning};
use itertools::Itertools;

use super::operators::execution_error;
use super::table::{QueryTable, TableFile};

/// What one thread reads at a time.
#[derive(Clone, Debug)]
struct ScanPiece {
    file: Arc<TableFile>,
    /// None for the whole file.
    group: Option<usize>,
    rows: usize,
}

#[derive(Debug)]
struct TableScan {
    columns: SchemaRef,
    partitions: Vec<Vec<ScanPiece>>,
}

#[async_trait::async_trait]
impl TableProvider for QueryTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&[usize]>,
        _filters: &[Expr],
        _limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let columns = match projection {
            Some(positions) => Arc::new(self.schema.project(positions)?),
            None => self.schema.clone(),
        };
        let mut pieces = Vec::new();
        for file in &self.files {
            let sizes = file.footer.metadata().row_groups().iter().map(|group| group.num_rows() as usize);
            let piece = |group, rows| ScanPiece { file: file.clone(), group, rows };
            if file.must_derive(&columns) {
                pieces.push(piece(None, sizes.sum()));
            } else {
                pieces.extend(sizes.enumerate().map(|(group, rows)| piece(Some(group), rows)));
            }
        }
        let count = session.config().target_partitions().min(pieces.len()).max(1);
        let mut partitions = vec![Vec::new(); count];
        let mut loads = vec![0; count];
        for piece in pieces {
            let lightest = loads.iter().position_min().unwrap_or_default();
            loads[lightest] += piece.rows;
            partitions[lightest].push(piece);
        }
        Ok(DataSourceExec::from_data_source(TableScan { columns, partitions }))
    }
}

impl DataSource for TableScan {
    fn open(&self, partition: usize, _context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let columns = self.columns.clone();
        let read = move |piece: ScanPiece| piece.file.read(piece.group, columns.clone());
        let batches = self.partitions[partition].clone().into_iter().map(read).flatten_ok();
        let batches = batches.map(|batch| batch.flatten().map_err(execution_error));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.columns.clone(), futures_util::stream::iter(batches))))
    }

    fn fmt_as(&self, _format: DisplayFormatType, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "columns=[{}]", self.columns.fields().iter().map(|field| field.name()).join(", "))
    }

    fn output_partitioning(&self) -> Partitioning {
        Partitioning::UnknownPartitioning(self.partitions.len())
    }

    fn eq_properties(&self) -> EquivalenceProperties {
        EquivalenceProperties::new(self.columns.clone())
    }

    /// The number of rows answers `count(*)`, and decides which side of a join is held in memory.
    fn partition_statistics(&self, partition: Option<usize>) -> Result<Arc<Statistics>> {
        let partitions = partition.map_or(&self.partitions[..], |index| &self.partitions[index..=index]);
        let rows = partitions.iter().flatten().map(|piece| piece.rows).sum();
        Ok(Statistics::new_unknown(&self.columns).with_num_rows(Precision::Exact(rows)).into())
    }

    fn with_fetch(&self, _limit: Option<usize>) -> Option<Arc<dyn DataSource>> {
        None
    }

    fn fetch(&self) -> Option<usize> {
        None
    }

    fn try_swapping_with_projection(&self, _projection: &ProjectionExprs) -> Result<Option<Arc<dyn DataSource>>> {
        Ok(None)
    }

    fn apply_expressions(
        &self,
        _visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }
}
