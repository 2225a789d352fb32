//! `ldhealth cluster`

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::{crawl, fuse, identity, misuse, print, query, recrawl, reparse, run, seeds};
use crate::analysis::Snapshot;
use crate::analysis::sql::Question;
use crate::cluster::{self, JobKind, Spark};
use crate::io::input::Share;
use crate::io::progress::Monitor;
use crate::io::spill::BUCKETS;
use crate::io::units;
use crate::seeds::Seeded;

/// Run a stage on Apache Spark, over a file system that all nodes share
#[derive(clap::Args)]
pub struct Args {
    /// Makes this process one task of the job that the other arguments describe
    #[arg(long, hide = true)]
    task: Option<Share>,
    #[command(subcommand)]
    command: ClusterCommand,
}

#[derive(clap::Subcommand)]
enum ClusterCommand {
    /// Make a study from files of IRIs; each task reads a part, and has --memory to itself
    Seeds(OnSpark<seeds::Args>),
    /// Fetch a study's seeds, one shard of pay-level domains a task
    Crawl(OnSpark<crawl::Args>),
    /// Measure a study's seeds again, in a new study that is crawled on Spark
    Recrawl(OnSpark<recrawl::Args>),
    /// Parse a study's stored responses again, some parts a task
    Reparse(OnSpark<reparse::Args>),
    /// Make seeds and crawl on Spark, then write the report into STUDY/report
    Run(OnSpark<run::Args>),
    /// Run SQL, a file of SQL or a named query in Spark SQL
    Query(OnSpark<QueryArgs>),
    /// Give every entity a stable ID, and every owl:sameAs cluster a global IRI
    Identity(OnSpark<IdentityArgs>),
    /// Fuse sources into one graph over global IRIs, and enrich each from the others
    Fuse(OnSpark<fuse::Args>),
    #[command(hide = true)]
    Step { kind: JobKind, step: String, folder: PathBuf, memory: u64 },
}

#[derive(clap::Args)]
#[group(skip)]
struct OnSpark<A: clap::Args> {
    #[command(flatten)]
    args: A,
    #[command(flatten)]
    spark: SparkFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Spark")]
struct SparkFlags {
    /// Spark's master, such as spark://HOST:7077, yarn or local[4]
    #[arg(long, value_name = "URL")]
    master: String,
    /// Tasks for each step, and shards of a crawl [default: as many as can run at once; for a crawl at most --per-ip]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=BUCKETS as i64))]
    tasks: Option<u16>,
    /// How long to wait for the first executor
    #[arg(long, value_name = "TIME", default_value = "5min", value_parser = units::duration)]
    wait: Duration,
    /// The ldhealth that executors run, of this version [default: this one]
    #[arg(long, value_name = "FILE")]
    executor_binary: Option<PathBuf>,
    /// Show Spark's own log
    #[arg(long)]
    spark_log: bool,
    /// A Spark setting; repeatable
    #[arg(long, value_name = "KEY=VALUE")]
    conf: Vec<String>,
    /// Further options of spark-submit, such as --executor-memory 2g
    #[arg(last = true, value_name = "SPARK_OPTION")]
    options: Vec<String>,
}

#[derive(clap::Args)]
struct QueryArgs {
    /// The study
    study: PathBuf,
    /// The SQL, its file (- for stdin) or a query's name
    #[arg(value_name = "SQL|FILE.sql|NAME")]
    question: String,
    #[command(flatten)]
    destination: query::Output,
    /// A shared folder for the result to pass through [default: the study's]
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,
}

#[derive(clap::Args)]
struct IdentityArgs {
    /// RDF files, and studies whose documents and CDIRIs are used
    #[arg(required = true, value_name = "FILE|STUDY")]
    inputs: Vec<PathBuf>,
    /// The identity folder to write
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    flags: identity::Flags,
}

impl SparkFlags {
    fn checked(self) -> Result<Spark> {
        let settings = self.conf.into_iter().flat_map(|setting| ["--conf".to_owned(), setting]);
        let spark = Spark {
            master: self.master,
            tasks: self.tasks.map(usize::from),
            wait: self.wait,
            binary: self.executor_binary.map_or_else(std::env::current_exe, Ok)?,
            verbose: self.spark_log,
            options: settings.chain(self.options).collect(),
            monitor: Monitor::stderr(),
        };
        if spark.asks_for_cluster_mode() {
            misuse(
                "--deploy-mode cluster is not supported, since the driver must run beside ldhealth; leave it out, \
                 and start ldhealth on a node that sees the shared file system",
            );
        }
        spark.check().map(|()| spark)
    }
}

pub fn run(args: Args) -> Result<()> {
    if let Some(share) = args.task {
        cluster::end_with_executor();
        return run_task(args.command, share);
    }
    match args.command {
        ClusterCommand::Seeds(OnSpark { args, spark }) => print(make_seeds(&spark.checked()?, &args)?),
        ClusterCommand::Crawl(OnSpark { mut args, spark }) => {
            args.flags.resume(&args.study)?;
            check_crawl(&args.flags)?;
            crawl_on(&spark.checked()?, &args.study, &args.flags)
        }
        ClusterCommand::Recrawl(OnSpark { args, spark }) => {
            check_crawl(&args.crawl)?;
            let spark = spark.checked()?;
            let study = args.output.clone();
            let flags = recrawl::prepare(args)?;
            // The earlier study may have passed on a `--depth`.
            check_crawl(&flags)?;
            crawl_on(&spark, &study, &flags)
        }
        ClusterCommand::Run(OnSpark { args, spark }) => {
            check_crawl(&args.crawl)?;
            let spark = spark.checked()?;
            let study = &args.seeds.output;
            print(make_seeds(&spark, &args.seeds)?)?;
            crawl_on(&spark, study, &args.crawl)?;
            run::write_report(study)
        }
        ClusterCommand::Reparse(OnSpark { args, spark }) => {
            let spark = spark.checked()?;
            let inputs = [args.study.as_path()];
            let runner = spark.runner(JobKind::Reparse, &inputs, 0);
            let done = crate::reparse::run_on(&args.study, &args.settings, &runner, &Monitor::stderr())?;
            print(format_args!("{done}\n"))
        }
        ClusterCommand::Query(OnSpark { args, spark }) => {
            let spark = spark.checked()?;
            let study = Snapshot::open(&args.study)?;
            let answers =
                spark.query(&study, &[Question::read(&args.question)?], &args.scratch.unwrap_or(args.study))?;
            answers.into_iter().try_for_each(|rows| args.destination.print(rows))
        }
        ClusterCommand::Identity(OnSpark { args, spark }) => {
            let spark = spark.checked()?;
            let options = args.flags.options(args.inputs, args.output);
            let inputs: Vec<_> = options.inputs.iter().chain(&options.previous).map(PathBuf::as_path).collect();
            let runner = spark.runner(JobKind::Identity, &inputs, args.flags.memory.bytes);
            identity::print(&crate::identity::run_on(&options, &runner, &Monitor::stderr())?)
        }
        ClusterCommand::Fuse(OnSpark { args, spark }) => {
            let spark = spark.checked()?;
            let memory = args.memory.bytes;
            let options = args.options();
            let mut inputs = paths(&options.sources);
            inputs.push(&options.identity);
            print(crate::fusion::run_on(&options, &spark.runner(JobKind::Fuse, &inputs, memory), &Monitor::stderr())?)
        }
        ClusterCommand::Step { .. } => misuse("only Spark runs a step"),
    }
}

fn run_task(command: ClusterCommand, shard: Share) -> Result<()> {
    let (study, mut flags) = match command {
        ClusterCommand::Step { kind, step, folder, memory } => {
            return cluster::run_step(kind, &step, shard, &folder, memory, &Monitor::stderr());
        }
        ClusterCommand::Crawl(OnSpark { args, .. }) => (args.study, args.flags),
        ClusterCommand::Run(OnSpark { args, .. }) => (args.seeds.output, args.crawl),
        ClusterCommand::Recrawl(OnSpark { args, .. }) => (args.output, args.crawl),
        _ => misuse("only Spark gives --task"),
    };
    flags.resume(&study)?;
    flags.start_log()?;
    cluster::crawl_shard(&study, &flags.settings, &crate::crawl::Options { shard, ..flags.options }, &Monitor::stderr())
}

fn make_seeds(spark: &Spark, args: &seeds::Args) -> Result<Seeded> {
    let inputs = paths(&args.files);
    let runner = spark.runner(JobKind::Seeds, &inputs, args.flags.memory.bytes);
    crate::seeds::run_on(&args.files, &args.output, &args.flags.settings(), &runner, &Monitor::stderr())
}

fn crawl_on(spark: &Spark, study: &Path, flags: &crawl::Flags) -> Result<()> {
    crate::sim::demo::mark_if_simulated(study, &flags.settings)?;
    spark.crawl(study, &flags.settings, own_arguments()?)
}

fn paths(files: &[(String, PathBuf)]) -> Vec<&Path> {
    files.iter().map(|(_, path)| path.as_path()).collect()
}

/// What followed `ldhealth cluster`. A crawl's tasks read their flags from it, as this process did.
fn own_arguments() -> Result<Vec<String>> {
    let text = |argument: std::ffi::OsString| argument.into_string().ok().context("Spark needs arguments in UTF-8");
    std::env::args_os().skip(2).map(text).collect()
}

fn check_crawl(flags: &crawl::Flags) -> Result<()> {
    if flags.options.depth > 0 {
        misuse("links are followed on one machine; use `ldhealth crawl --depth`");
    } else if flags.options.shard != Share::ALL {
        misuse("on Spark each task is a shard; set their number with --tasks");
    }
    flags.check()
}
