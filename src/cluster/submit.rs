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
use crate::io::spill::BUCKETS;

const DRIVER: &str = include_str!("driver.py");
const NOTE: &str = "ldhealth-note:";
const FAILURE: &str = "ldhealth-failure:";
/// How many of Spark's last lines explain a failure that the driver could not.
const TAIL_LINES: usize = 15;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// These follow the user's options, and so win. A speculative copy of a task would crawl a shard twice.
const FIXED_OPTIONS: [&str; 4] = [
    "spark.speculation=false",
    "spark.submit.deployMode=client",
    "spark.sql.session.timeZone=UTC",
    "spark.sql.parquet.outputTimestampType=TIMESTAMP_MICROS",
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
}

/// One Spark stage, in which every task runs `ldhealth cluster --task=I/N` with `arguments`.
#[derive(Serialize)]
pub(super) struct Stage {
    pub(super) name: &'static str,
    pub(super) arguments: Vec<String>,
    pub(super) tasks: Option<usize>,
}

/// What one submission does.
pub(super) struct Plan<'a> {
    pub(super) name: &'a str,
    /// A scratch folder that all nodes share.
    pub(super) folder: &'a Path,
    /// What else every executor must see.
    pub(super) shared: &'a [&'a Path],
    pub(super) stages: Vec<Stage>,
    pub(super) query: Option<Value>,
}

impl Spark {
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

    pub(super) fn submit(&self, plan: &Plan<'_>) -> Result<()> {
        let folder = std::path::absolute(plan.folder)?;
        let [driver, file] = ["ldhealth_driver.py", "plan.json"].map(|name| folder.join(name));
        let shared = plan.shared.iter().copied().chain([&*file]).map(std::path::absolute);
        let text = serde_json::to_vec(&json!({
            "file": path_text(&file)?,
            "shared": shared.map(|path| path_text(&path?)).collect::<Result<Vec<_>>>()?,
            "binary": path_text(&std::path::absolute(&self.binary)?)?,
            "directory": path_text(&env::current_dir()?)?,
            "submitter": std::process::id(),
            "wait": self.wait.as_secs_f64(),
            "most_tasks": BUCKETS,
            "steps": plan.stages,
            "query": plan.query,
        }))?;
        let written = fs::write(&driver, DRIVER).and_then(|()| fs::write(&file, text));
        written.with_context(|| format!("cannot write to {}", folder.display()))?;

        let (log, writer) = std::io::pipe()?;
        let mut spark = Command::new(spark_submit()?)
            .args(["--name", &format!("ldhealth {}", plan.name), "--master", &self.master])
            .args(&self.options)
            .args(FIXED_OPTIONS.iter().flat_map(|option| ["--conf", option]))
            .args([driver, file])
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
        let (mut failure, mut tail) = (None, VecDeque::new());
        for line in log.split(b'\n').map_while(Result::ok) {
            let line = String::from_utf8_lossy(&line);
            let marked = |mark| serde_json::from_str::<String>(line.strip_prefix(mark)?).ok();
            if let Some(text) = marked(NOTE) {
                Monitor::stderr().note(text);
            } else if let Some(text) = marked(FAILURE) {
                failure.get_or_insert(text);
            } else if self.verbose {
                Monitor::stderr().note(line);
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

/// Plans are JSON, which holds only Unicode.
pub(super) fn path_text(path: &Path) -> Result<String> {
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
