//! Finds the clusters of a few IRIs in an identity folder.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use anyhow::{Context, Result};
use arrow::array::{Array, AsArray, BooleanArray, RecordBatch};
use arrow::datatypes::Int64Type;
use arrow::error::ArrowError;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowPredicateFn, ParquetRecordBatchReaderBuilder, RowFilter};
use rayon::prelude::*;
use serde::Serialize;

use super::folder::{Assignment, Folder};
use super::global::Id;
use super::keys::KeyedIri;
use super::ordered::OrderedTable;
use crate::study::table::Batch;

/// An IRI of a cluster that was looked up.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ClusterIri {
    /// The IRI, as the folder spells it.
    pub iri: String,
    /// Its own ID.
    pub singleton_id: i64,
    /// Its cluster's ID.
    pub cluster_id: i64,
    /// How many links name it.
    pub links: i64,
    /// Whether only earlier releases had it.
    pub vanished: bool,
}

/// Finds an IRI's cluster in a few pages of the `ids` table.
pub struct IriIndex {
    folder: Folder,
    table: OrderedTable<Assignment<'static>>,
}

impl IriIndex {
    pub fn open(folder: &Folder) -> Result<Self> {
        let hash = |column: &dyn Array, row| Some(KeyedIri::new(column.as_string_opt::<i32>()?.value(row)).hash());
        Ok(Self { table: OrderedTable::open(&folder.parts, "iri", hash)?, folder: folder.clone() })
    }

    /// The cluster of an IRI in any spelling; none if it has no ID.
    pub fn cluster_of(&self, iri: &str) -> Result<Option<Id>> {
        let wanted = KeyedIri::new(iri);
        let batches = self.table.find(wanted.hash())?.read(0, usize::MAX)?;
        let found = batches.iter().flat_map(Batch::rows).find(|row| KeyedIri::new(&row.iri).key == wanted.key);
        found.map(|row| self.folder.id(row.cluster_id)).transpose()
    }
}

/// Tells the wanted rows of a batch with one column; none if that has another type than it should.
type RowTest = Box<dyn FnMut(&RecordBatch) -> Option<BooleanArray> + Send>;

impl Folder {
    /// The cluster of each of `iris`, by singleton ID; empty for one without an ID.
    ///
    /// A global IRI stands for the IRI with that singleton ID, so one of an earlier release leads to
    /// the cluster that its own was merged into.
    pub fn lookup(&self, iris: &[String]) -> Result<Vec<Vec<ClusterIri>>> {
        let ids: Vec<_> = iris.iter().map(|iri| self.manifest.namespace.id(iri).map(i64::from)).collect();
        let numbered = self.with_ids("singleton_id", ids.iter().flatten().copied().collect())?;
        let numbered: HashMap<_, _> = numbered.iter().map(|member| (member.singleton_id, member.cluster_id)).collect();
        let by_iri = IriIndex::open(self)?;
        let cluster = |(iri, id): (&String, &Option<i64>)| match id.and_then(|id| numbered.get(&id)) {
            Some(&cluster) => Ok(Some(cluster)),
            None => Ok(by_iri.cluster_of(iri)?.map(i64::from)),
        };
        let clusters: Vec<_> = iris.par_iter().zip(&ids).map(cluster).collect::<Result<_>>()?;

        let mut members = BTreeMap::<_, Vec<_>>::new();
        let mut found = self.with_ids("cluster_id", clusters.iter().flatten().copied().collect())?;
        found.sort_unstable_by_key(|member| member.singleton_id);
        found.into_iter().for_each(|member| members.entry(Some(member.cluster_id)).or_default().push(member));
        Ok(clusters.iter().map(|cluster| members.get(cluster).cloned().unwrap_or_default()).collect())
    }

    fn with_ids(&self, column: &str, ids: BTreeSet<i64>) -> Result<Vec<ClusterIri>> {
        let parts = if ids.is_empty() { &[] } else { self.parts.as_slice() };
        let members = parts.par_iter().map(|part| {
            let ids = ids.clone();
            let is_one = move |batch: &RecordBatch| {
                Some(BooleanArray::from_unary(batch.column(0).as_primitive_opt::<Int64Type>()?, |id| ids.contains(&id)))
            };
            select(part, column, Box::new(is_one))
        });
        Ok(members.collect::<Result<Vec<_>>>()?.concat())
    }
}

/// The rows of a part that pass a test of one column. Other columns are read only where one does.
fn select(part: &Path, column: &str, mut test: RowTest) -> Result<Vec<ClusterIri>> {
    let read = || -> Result<_> {
        let builder = ParquetRecordBatchReaderBuilder::try_new(std::fs::File::open(part)?)?;
        let mask = ProjectionMask::roots(builder.parquet_schema(), [builder.schema().index_of(column)?]);
        let test = move |batch| test(&batch).ok_or_else(|| ArrowError::SchemaError("a column has another type".into()));
        let mut members = Vec::new();
        for batch in
            builder.with_row_filter(RowFilter::new(vec![Box::new(ArrowPredicateFn::new(mask, test))])).build()?
        {
            members.extend(members_of(&batch?).context("it does not hold the columns of ids")?);
        }
        Ok(members)
    };
    read().with_context(|| format!("cannot read {}", part.display()))
}

fn members_of(batch: &RecordBatch) -> Option<Vec<ClusterIri>> {
    let long = |name| batch.column_by_name(name)?.as_primitive_opt::<Int64Type>();
    let ids = long("singleton_id")?;
    let clusters = long("cluster_id")?;
    let links = long("links")?;
    let iris = batch.column_by_name("iri")?.as_string_opt::<i32>()?;
    let vanished = batch.column_by_name("vanished")?.as_boolean_opt()?;
    let member = |row| ClusterIri {
        iri: iris.value(row).into(),
        singleton_id: ids.value(row),
        cluster_id: clusters.value(row),
        links: links.value(row),
        vanished: vanished.value(row),
    };
    Some((0..batch.num_rows()).map(member).collect())
}
