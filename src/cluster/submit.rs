//! Hands a plan to `spark-submit`, and turns what comes back into notes and one error.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader};
use std::net::{TcpStream, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use crate::io::progress::Monitor;

const DRIVER_FILE: &str = "ldhealth_driver.py";
const PROGRAMS: [(&str, &str); 2] =
    [(DRIVER_FILE, include_str!("driver.py")), ("access.py", include_str!("access.py"))];
const NOTE: &str = "ldhealth-note:";
const FAILURE: &str = "ldhealth-failure:";
/// How many of Spark's last lines explain a failure that the driver could not.
const TAIL_LINES: usize = 15;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// These follow the user's options, and so win. A speculative copy of a task would crawl a shard twice.
const FIXED_OPTIONS: [[&str; 2]; 5] = [
    ["--conf", "spark.speculation=false"],
    ["--conf", "spark.sql.session.timeZone=UTC"],
    ["--conf", "spark.sql.parquet.outputTimestampType=TIMESTAMP_MICROS"],
    // The driver and the executors, who may be different users, write in each other's folders. Those of a query
    // lie in a scratch folder that nobody else can enter.
    ["--conf", "spark.hadoop.fs.permissions.umask-mode=000"],
    ["--deploy-mode", "client"],
];

/// Where and how jobs run.
#[derive(Clone, Debug)]
pub struct Spark {
    /// As `spark-submit --master` takes it.
    pub master: String,
    /// Tasks for each step; if none, as many as can run at once.
    pub tasks: Option<usize>,
    /// How long to wait for the first executor.
    pub wait: Duration,
    /// The binary that executors run.
    pub binary: PathBuf,
    /// Whether to show Spark's own log.
    pub verbose: bool,
    /// Further arguments of `spark-submit`.
    pub options: Vec<String>,
    /// Where notes on a job's progress go.
    pub monitor: Monitor,
}

/// One Spark stage, in which every task runs `ldhealth cluster --task=I/N` with `arguments`.
#[derive(Serialize)]
pub(super) struct Stage {
    pub(super) name: &'static str,
    pub(super) arguments: Vec<String>,
    /// If none, as many as can run at once, up to `most_tasks`.
    pub(super) tasks: Option<usize>,
    pub(super) most_tasks: usize,
}

/// What one submission does.
pub(super) struct Submission<'a> {
    pub(super) name: &'a str,
    /// A scratch folder that all nodes share.
    pub(super) folder: &'a Path,
    /// What every executor must be able to read.
    pub(super) read: &'a [&'a Path],
    /// What else executors write to. If they run as another user, that user is given access.
    pub(super) written: &'a [&'a Path],
    pub(super) stages: Vec<Stage>,
    pub(super) query: Option<Value>,
}

impl Spark {
    /// Whether the options ask for the driver to run inside the cluster. It cannot: it starts from this process's
    /// files, reports to this process, and must end with it.
    pub(crate) fn asks_for_cluster_mode(&self) -> bool {
        let words = self.options.iter().flat_map(|option| option.split('=')).map(str::trim);
        words.tuple_windows().any(|(name, value)| {
            ["--deploy-mode", "spark.submit.deployMode"].contains(&name) && value.eq_ignore_ascii_case("cluster")
        })
    }

    /// Fails if Spark or Java is missing, or if a standalone master does not answer.
    pub fn check(&self) -> Result<()> {
        spark_submit()?;
        ensure!(self.binary.is_file(), "cannot open {}: there is no such file", self.binary.display());
        find("JAVA_HOME", "java")
            .context("Spark needs Java 17 or later; install it, and put it on PATH or in JAVA_HOME")?;
        if let Some(masters) = self.master.strip_prefix("spark://") {
            let addresses = masters.split(',').filter_map(|master| master.to_socket_addrs().ok());
            ensure!(
                addresses.flatten().any(|address| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT).is_ok()),
                "cannot reach the Spark master {}; check that it is running, and its host and port",
                self.master
            );
        }
        Ok(())
    }

    pub(super) fn submit(&self, plan: &Submission<'_>) -> Result<()> {
        let folder = std::path::absolute(plan.folder)?;
        let file = folder.join("plan.json");
        let texts = |paths: &[&Path]| paths.iter().map(|path| path_text(path)).collect::<Result<Vec<_>>>();
        let text = serde_json::to_vec(&json!({
            "file": path_text(&file)?,
            "read": texts(plan.read)?,
            "written": texts(&[plan.written, &[plan.folder]].concat())?,
            "binary": path_text(&self.binary)?,
            "directory": path_text(&env::current_dir()?)?,
            "submitter": std::process::id(),
            "wait": self.wait.as_secs_f64(),
            "steps": plan.stages,
            "query": plan.query,
        }))?;
        let written = PROGRAMS.iter().try_for_each(|(name, program)| fs::write(folder.join(name), program));
        written.and(fs::write(&file, text)).with_context(|| format!("cannot write to {}", folder.display()))?;

        let (log, writer) = std::io::pipe()?;
        let mut spark = Command::new(spark_submit()?)
            .args(["--name", &format!("ldhealth {}", plan.name), "--master", &self.master])
            .args(&self.options)
            .args(FIXED_OPTIONS.as_flattened())
            .args([folder.join(DRIVER_FILE), file])
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()
            .context("cannot start spark-submit")?;
        let failure = self.follow(BufReader::new(log));
        if spark.wait()?.success() { Ok(()) } else { bail!(failure) }
    }

    /// Passes notes on until the log ends, and returns what to say if the job has failed.
    fn follow(&self, log: impl BufRead) -> String {
        let mut failure = None;
        let mut tail = VecDeque::new();
        for line in log.split(b'\n').map_while(Result::ok) {
            let line = String::from_utf8_lossy(&line);
            let marked = |mark| serde_json::from_str::<String>(line.strip_prefix(mark)?).ok();
            if let Some(text) = marked(NOTE) {
                self.monitor.note(text);
            } else if let Some(text) = marked(FAILURE) {
                failure.get_or_insert(text);
            } else if self.verbose {
                self.monitor.note(line);
            } else if line.starts_with(|first: char| !first.is_whitespace()) && !line.contains(" INFO ") {
                tail.push_back(line.into_owned());
                tail.drain(..tail.len().saturating_sub(TAIL_LINES));
            }
        }
        failure.unwrap_or_else(|| {
            format!(
                "the job on {} failed; --spark-log shows all that Spark said\n{}",
                self.master,
                tail.iter().join("\n")
            )
        })
    }
}

/// A path as a plan holds it: absolute, since tasks work in other folders, and in Unicode, since plans are JSON.
pub(super) fn path_text(path: &Path) -> Result<String> {
    let path = std::path::absolute(path)?;
    let text =
        path.to_str().with_context(|| format!("{} is not UTF-8, which Spark needs; rename it", path.display()))?;
    Ok(text.to_owned())
}

fn spark_submit() -> Result<PathBuf> {
    find("SPARK_HOME", "spark-submit")
        .context("cannot find spark-submit; run `pip install pyspark`, or put Spark on PATH or in SPARK_HOME")
}

/// A program in the installation that the variable `home` names, or else on PATH.
fn find(home: &str, program: &str) -> Option<PathBuf> {
    let folders = match env::var_os(home).filter(|home| !home.is_empty()) {
        Some(home) => vec![Path::new(&home).join("bin")],
        None => env::split_paths(&env::var_os("PATH")?).collect(),
    };
    folders.into_iter().map(|folder| folder.join(program)).find(|path| path.is_file())
}
