//! Takes a query from its text to a stream of rows, within a memory limit.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use arrow::array::RecordBatch;
use datafusion::common::TableReference;
use datafusion::error::DataFusionError;
use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::memory_pool::MemoryLimit;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SendableRecordBatchStream, SessionState, SessionStateBuilder, SessionStateDefaults};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::execute_stream;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion::sql::parser::Statement as Planned;
use datafusion::sql::resolve::resolve_table_references;
use datafusion::sql::sqlparser::ast::Statement;
use futures_util::StreamExt;
use itertools::Itertools;
use tokio::runtime::Runtime;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::errors::{explain, suggestion};
use super::planner::{NamedTables, plan_query, plan_statement};
use super::rows::Rows;
use super::table::QueryTable;
use super::{files, functions, operators, syntax, typed};
use crate::io::output::Scratch;

const LEAST_MEMORY: u64 = 50_000_000;
/// The program itself, decoded pages, and batches on their way.
const BASE_MEMORY: u64 = 150_000_000;
/// Each partition needs buffers that DataFusion does not count, and room to merge what it has spilled.
const MEMORY_PER_PARTITION: u64 = 200_000_000;
/// Up to this many rows are read by one thread, which keeps them in the order of their files.
const FEW_ROWS: usize = 100_000;
/// Planning recurses once for each level of a query.
const STACK_BYTES: usize = 256 << 20;
const TABLE_FUNCTIONS: [&str; 3] = ["generate_series", "range", "unnest"];

/// The tables that a query may read.
pub trait Catalog {
    /// Their names, in lower case.
    fn names(&self) -> Vec<&str>;

    /// One of them. It is asked for only if the query reads it.
    fn table(&self, name: &str) -> Result<QueryTable>;
}

/// How a query is run.
#[derive(Clone, Debug)]
pub struct Options {
    /// About the most memory to use, in bytes. Sorts, joins and groups that need more go to temporary files.
    pub memory: u64,
    /// CSV and Parquet files to add as tables, by name.
    pub tables: Vec<(String, PathBuf)>,
}

impl Default for Options {
    fn default() -> Self {
        Self { memory: 2_000_000_000, tables: Vec::new() }
    }
}

/// Runs one query. It returns once the first rows are known, and the rest are computed as they are taken.
pub fn run(sql: &str, catalog: &dyn Catalog, options: &Options) -> Result<Rows<'static>> {
    ensure!(options.memory >= LEAST_MEMORY, "a query needs at least 50MB; raise --memory");
    let mut statement = syntax::parse(sql).context("the query cannot run")?;
    let headings = syntax::name_columns(&mut statement)?;
    let scratch = Scratch::inside(&std::env::temp_dir())?;
    let (statement, references) = table_references(statement)?;
    let tables = open_tables(&references, catalog, options, &scratch)?;

    let most = rayon::current_num_threads().min((options.memory / MEMORY_PER_PARTITION).max(1) as usize);
    let partitions = if tables.0.values().all(|table| table.rows() <= FEW_ROWS) { 1 } else { most };
    let state = session(tables, partitions, options.memory, &scratch)?;
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(partitions)
        .thread_stack_size(STACK_BYTES)
        .build()?;
    let (sender, batches) = mpsc::channel(2);
    let task = Some(runtime.spawn(Box::pin(produce(state, statement, scratch.path().into(), sender))));
    let mut running = Running { batches, task, runtime, _scratch: scratch };
    let first = running.next().context("the query ended with no result")??;
    let rows = Rows::new(&first.schema(), Box::new(std::iter::once(Ok(first)).chain(running)));
    Ok(rows.renamed(&|name| headings.get(name).cloned()))
}

/// The statement, and the tables that it reads. It is handed back, since DataFusion needs it inside a type of its own.
fn table_references(statement: Statement) -> Result<(Statement, Vec<TableReference>)> {
    let wrapped = Planned::Statement(statement.into());
    let (references, _) = resolve_table_references(&wrapped, true)?;
    let Planned::Statement(statement) = wrapped else { unreachable!("it was wrapped as a statement") };
    Ok((*statement, references))
}

fn open_tables(
    references: &[TableReference],
    catalog: &dyn Catalog,
    options: &Options,
    scratch: &Scratch,
) -> Result<NamedTables> {
    let added = options.tables.iter().map(|(name, _)| name.to_lowercase()).collect_vec();
    let names = || catalog.names().into_iter().chain(added.iter().map(String::as_str));
    if let Some(name) = names().duplicates().next() {
        bail!("there is already a table \"{name}\"; give the file another name, as in --table mine=FILE");
    }
    let mut tables = HashMap::new();
    for name in references.iter().map(TableReference::table).unique() {
        if let Some(position) = added.iter().position(|added| added == name) {
            tables.insert(name.to_owned(), files::open(&options.tables[position].1, scratch)?.into());
        } else if names().contains(&name) {
            tables.insert(name.to_owned(), catalog.table(name)?.into());
        } else if !TABLE_FUNCTIONS.contains(&name) {
            let hint = suggestion(name, &mut names());
            bail!("there is no table \"{name}\"{hint}. The tables are {}; --table adds a file", names().join(", "));
        }
    }
    Ok(NamedTables(tables))
}

fn session(tables: NamedTables, partitions: usize, memory: u64, scratch: &Scratch) -> Result<SessionState> {
    let mut config = SessionConfig::new().with_target_partitions(partitions);
    config.options_mut().sql_parser.enable_subquery_sort_elimination = false;
    // A join that spills sees only some of its keys at a time, so it cannot tell the scans which keys there are.
    config.options_mut().optimizer.enable_join_dynamic_filter_pushdown = false;
    let disk = DiskManagerBuilder::default()
        .with_mode(DiskManagerMode::Directories(vec![scratch.path().into()]))
        .with_max_temp_directory_size(u64::MAX);
    // The rest is for what is not counted: hash tables while they grow, and the allocator's slack.
    let counted = memory.saturating_sub(BASE_MEMORY).max(LEAST_MEMORY) / 10 * 6;
    let pool = operators::QueryPool::new(counted.try_into()?);
    let runtime = RuntimeEnvBuilder::new().with_memory_pool(Arc::new(pool)).with_disk_manager_builder(disk);
    let mut planners = SessionStateDefaults::default_expr_planners();
    planners.insert(0, Arc::new(typed::TypedRules));
    // DataFusion's file formats are left out: the tables are read by our own scan, and a query writes nothing.
    let builder = SessionStateBuilder::new()
        .with_config(config)
        .with_runtime_env(runtime.build_arc()?)
        .with_relation_planners(vec![Arc::new(tables)])
        .with_expr_planners(planners)
        .with_scalar_functions(SessionStateDefaults::default_scalar_functions())
        .with_higher_order_functions(SessionStateDefaults::default_higher_order_functions())
        .with_aggregate_functions(SessionStateDefaults::default_aggregate_functions())
        .with_window_functions(SessionStateDefaults::default_window_functions())
        .with_table_function_list(SessionStateDefaults::default_table_functions());
    let context = SessionContext::new_with_state(builder.build());
    functions::all().for_each(|function| context.register_udf(function));
    Ok(context.state())
}

/// Sends the result's batches. There is always a first one, which tells the columns.
async fn produce(
    mut state: SessionState,
    mut statement: Statement,
    scratch: PathBuf,
    sender: mpsc::Sender<RecordBatch>,
) -> Result<()> {
    syntax::rewrite(&mut statement, &|query| plan_query(&state, query).map_err(explain))?;
    let plan = plan_statement(&state, statement).and_then(super::plan::correct).map_err(explain)?;

    let mut started = start(&state, &plan, &scratch).await;
    if started.as_ref().is_err_and(|error| matches!(error.find_root(), DataFusionError::ResourcesExhausted(_))) {
        // A side of a join may have been taken for small, and shared by all partitions. Only a divided one can spill.
        let options = state.config_mut().options_mut();
        options.optimizer.hash_join_single_partition_threshold = 0;
        options.optimizer.hash_join_single_partition_threshold_rows = 0;
        options.execution.target_partitions = options.execution.target_partitions.max(2);
        started = start(&state, &plan, &scratch).await;
    }
    let (mut batch, mut stream) = started.map_err(explain)?;
    while sender.send(batch).await.is_ok() {
        let Some(next) = stream.next().await else { break };
        batch = next.map_err(explain)?;
    }
    Ok(())
}

async fn start(
    state: &SessionState,
    plan: &LogicalPlan,
    scratch: &Path,
) -> Result<(RecordBatch, SendableRecordBatchStream), DataFusionError> {
    let mut steps = state.create_physical_plan(plan).await?;
    if let MemoryLimit::Finite(memory) = state.runtime_env().memory_pool.memory_limit() {
        steps = operators::replace(steps, memory, scratch)?;
    }
    let mut stream = execute_stream(steps, state.task_ctx())?;
    match stream.next().await {
        Some(first) => Ok((first?, stream)),
        None => {
            let empty = datafusion::physical_plan::EmptyRecordBatchStream::new(stream.schema());
            Ok((RecordBatch::new_empty(stream.schema()), Box::pin(empty)))
        }
    }
}

/// A query in progress. Its fields are dropped in order, so its threads end before its files are removed.
struct Running {
    batches: mpsc::Receiver<RecordBatch>,
    task: Option<JoinHandle<Result<()>>>,
    runtime: Runtime,
    _scratch: Scratch,
}

impl Iterator for Running {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(batch) = self.batches.blocking_recv() {
            return Some(Ok(batch));
        }
        let ended = self.runtime.block_on(self.task.take()?);
        ended.unwrap_or_else(|_| Err(anyhow!("the query cannot run: DataFusion failed on it"))).err().map(Err)
    }
}
