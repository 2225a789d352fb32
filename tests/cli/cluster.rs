//! `ldhealth cluster`. The ignored tests need Spark, and `make test-cluster` runs them.

use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use ldhealth::analysis::Snapshot;
use ldhealth::analysis::queries::QUERIES;
use ldhealth::analysis::sql::Question;
use ldhealth::cluster::Spark;
use ldhealth::query::{self, Format, Options, Rows};
use ldhealth::sim::{Audit, SimDate, SimServer, World};
use ldhealth::study::{Study, table};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::Scratch;
use crate::web::{Running, eventually};

/// Two executors, each a process of its own with one core.
const MASTER: &str = "local-cluster[2,1,2048]";
const QUICK: [&str; 4] = ["--conf", "spark.ui.enabled=false", "--conf", "spark.sql.shuffle.partitions=2"];

fn on_spark<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    [&["cluster"], arguments, &["--master", MASTER], &QUICK].concat()
}

/// Rows as JSON. Fractions are rounded, since engines add in different orders.
fn rows(scratch: &Scratch, result: Rows) -> Vec<String> {
    query::print(result, Format::Json, Some(&scratch.path("rows.json"))).unwrap();
    let cell = |(name, value): (&String, &Value)| match value.as_f64() {
        Some(number) => format!("{name}={number:.6}"),
        None => format!("{name}={value}"),
    };
    let row = |line| serde_json::from_str::<Value>(line).unwrap().as_object().unwrap().iter().map(cell).join(" ");
    scratch.read("rows.json").lines().map(row).collect()
}

#[track_caller]
fn assert_same_table(scratch: &Scratch, [here, there]: [&str; 2], name: &str) {
    let [here, there] = [here, there].map(|folder| {
        let files = table::files(&scratch.path(folder).join(name)).unwrap();
        rows(scratch, Rows::of_parquet(&files).unwrap()).into_iter().sorted().collect_vec()
    });
    assert!(!here.is_empty() && here == there, "{name} differs");
}

/// The processes below `root` whose command line holds `text`.
fn descendants(root: u32, text: &str) -> Vec<u32> {
    let read = |process: u32, file: &str| fs::read_to_string(format!("/proc/{process}/{file}")).ok();
    let parent = |&process: &u32| read(process, "stat")?.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok();
    let processes = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    processes
        .filter(|process| std::iter::successors(parent(process), parent).contains(&root))
        .filter(|&process| read(process, "cmdline").is_some_and(|line| line.contains(text)))
        .collect()
}

/// Kills an executor of this job that is running a task, once the job is `halfway`.
fn kill_an_executor(job: &mut Running, halfway: impl Fn() -> bool) {
    let mut busy = None;
    eventually(|| {
        if let Some(status) = job.0.try_wait().unwrap() {
            panic!("the job ended early, {status}: {}", std::io::read_to_string(job.0.stderr.take().unwrap()).unwrap());
        }
        if halfway() {
            let executors = descendants(job.0.id(), "CoarseGrainedExecutorBackend");
            busy = executors.into_iter().find(|&executor| !descendants(executor, "--task=").is_empty());
        }
        busy.is_some()
    });
    kill_process(Pid::from_raw(busy.unwrap() as i32).unwrap(), Signal::KILL).unwrap();
}

#[test]
#[ignore = "needs Spark"]
fn a_run_that_loses_executors_gives_what_one_machine_gives() {
    let (scratch, world) = (Scratch::new(), World::new(300, SimDate::First));
    let server = SimServer::start(Arc::new(world)).unwrap();
    let lists = world.write_seeds(&scratch.path("")).unwrap();
    let files = lists.iter().map(|(name, path)| format!("{name}={}", path.display()));
    let flags = files.chain(["--cap".into(), world.cap().to_string()]).chain(server.flags()).collect_vec();
    let flags = flags.iter().map(String::as_str).collect_vec();
    scratch.run(&[&["run", "-o", "here"], &flags[..]].concat());

    let mut job = Running::start(
        &mut scratch.command(&on_spark(&[&["run", "-o", "there", "--tasks", "4"], &flags[..]].concat())),
    );
    let has_scattered =
        || fs::read_dir(scratch.path("")).unwrap().any(|entry| entry.unwrap().path().join("tallies").exists());
    kill_an_executor(&mut job, has_scattered);
    let logged = || Study::open(&scratch.path("there")).and_then(|study| study.count("requests"));
    kill_an_executor(&mut job, || logged().is_ok_and(|rows| rows > 0));
    job.exits(0);

    let study = Study::open(&scratch.path("there")).unwrap();
    Audit::outcomes(&study, &world).unwrap().ensure_clean().unwrap();
    Audit::bookkeeping(&study).unwrap().ensure_clean().unwrap();
    for name in ["domains", "seeds"] {
        assert_same_table(&scratch, ["here", "there"], name);
    }
    for name in ["seeds", "status", "exceptions", "linked_data"] {
        let [here, there] = ["here", "there"].map(|study| scratch.read(&format!("{study}/report/tables/{name}.csv")));
        assert_eq!(here, there);
    }

    let linked_data = |study| scratch.run(&["query", study, "linked_data"]).stdout;
    let before = linked_data("here");
    let done_here = scratch.run(&["reparse", "here", "--extract", "rdfa"]).stdout;
    assert_eq!(scratch.run(&on_spark(&["reparse", "there", "--extract", "rdfa"])).stdout, done_here);
    assert!(linked_data("there") == linked_data("here") && linked_data("here") != before);
}

#[test]
#[ignore = "needs Spark"]
fn every_named_query_gives_the_same_rows() {
    let scratch = Scratch::new();
    scratch.run(&["demo", "-o", "odd [name]", "--hosts", "300", "--depth", "1"]);
    let study = [Snapshot::open(&scratch.path("odd [name]")).unwrap()];
    let spark = Spark {
        master: MASTER.into(),
        tasks: None,
        wait: Duration::from_secs(600),
        binary: env!("CARGO_BIN_EXE_ldhealth").into(),
        verbose: false,
        options: QUICK.map(String::from).into(),
    };
    let questions = QUERIES.iter().map(Question::Named).collect_vec();
    let answers = spark.query(&study[0], &questions, &scratch.path("")).unwrap();
    let mut differences = Vec::new();
    for ((query, question), there) in QUERIES.iter().zip(&questions).zip(answers) {
        let (here, there) = (rows(&scratch, question.run(&study, &Options::default()).unwrap()), rows(&scratch, there));
        let first = here.iter().zip_longest(&there).find(|pair| pair.as_ref().both().is_none_or(|(a, b)| a != b));
        differences.extend(first.map(|pair| format!("{}: {pair:?}", query.name)));
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));

    let sql = "SELECT count(*) AS n FROM hosts GROUP BY ROLLUP (seed_set) ORDER BY n DESC LIMIT 1";
    let total = scratch.run(&["query", "odd [name]", "SELECT count(*) AS n FROM hosts", "--format", "csv"]).stdout;
    assert_eq!(scratch.run(&on_spark(&["query", "odd [name]", sql, "--format", "csv"])).stdout, total);
}

#[test]
#[ignore = "needs Spark"]
fn identity_and_fuse_give_the_same_ids_and_statements() {
    let scratch = Scratch::new();
    for (name, other) in [("en", "de"), ("de", "fr")] {
        let entity = |n: usize| {
            let subject = format!("<http://{name}.test/{n}>");
            format!(
                "{subject} <http://www.w3.org/2002/07/owl#sameAs> <http://{other}.test/{}> .\n\
                 {subject} <http://v.test/name> \"{name} {n}\" .\n{subject} <http://v.test/part> _:b{n} .\n",
                n / 2
            )
        };
        scratch.write(&format!("{name}.nt"), (0..2000).map(entity).join(""));
    }
    let identity = |output| vec!["identity", "en.nt", "de.nt", "-o", output];
    assert_eq!(scratch.run(&identity("ids-here")).stdout, scratch.run(&on_spark(&identity("ids-there"))).stdout);
    assert_same_table(&scratch, ["ids-here", "ids-there"], "ids");

    let fuse = |output| vec!["fuse", "en.nt", "de.nt", "--identity", "ids-there", "-o", output];
    assert_eq!(scratch.run(&fuse("here")).stdout, scratch.run(&on_spark(&fuse("there"))).stdout);
    assert_same_table(&scratch, ["here", "there"], "provenance");
    for name in ["fused.nt.gz", "enriched/en.nt.gz", "enriched/de.nt.gz"] {
        let [here, there] = ["here", "there"].map(|folder| {
            let mut text = String::new();
            ldhealth::io::input::open(&scratch.path(folder).join(name)).unwrap().read_to_string(&mut text).unwrap();
            text.lines().map(String::from).sorted().collect_vec()
        });
        assert!(here.len() > 2000 && here == there, "{name} differs");
    }
}

#[test]
#[ignore = "needs Spark"]
fn a_file_that_executors_cannot_see_or_read_is_named() {
    let scratch = Scratch::new();
    scratch.write("cut.txt", &zstd::encode_all(&b"http://a.test/\n"[..], 1).unwrap()[..12]);
    // Every process has its own /proc/self, and only ldhealth works in the scratch folder.
    for (file, cause) in
        [("/proc/self/cwd/cut.txt", "cannot see /proc/self/cwd/cut.txt"), ("cut.txt", "cut.txt is cut short")]
    {
        let message = scratch.exits(1, &on_spark(&["seeds", file, "-o", "study"])).stderr;
        assert!(message.lines().last().unwrap().contains(cause), "{message}");
        assert_eq!(scratch.path("").read_dir().unwrap().count(), 1);
    }
}

/// The error of `cluster seeds` when the only programs are `programs`, which print their arguments and fail.
fn refusal(programs: &[&str], master: &str, more: &[&str]) -> String {
    let scratch = Scratch::new();
    scratch.write("s.txt", "http://a.test/");
    for program in programs {
        let path = scratch.write(&format!("bin/{program}"), "#!/bin/sh\necho \"$@\"\nexit 1\n");
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let mut command = scratch.command(&["cluster", "seeds", "s.txt", "-o", "study", "--master", master]);
    command.args(more).env_remove("SPARK_HOME").env_remove("JAVA_HOME").env("PATH", scratch.path("bin"));
    let message = Running::start(&mut command).exits(1);
    assert!(!Path::exists(&scratch.path("study")));
    message
}

#[test]
fn what_is_missing_is_named_before_any_work() {
    let both = ["spark-submit", "java"];
    assert!(refusal(&["java"], "local", &[]).contains("pip install pyspark"));
    assert!(refusal(&["spark-submit"], "local", &[]).contains("needs Java"));
    assert!(refusal(&both, "spark://127.0.0.1:1", &[]).contains("cannot reach the Spark master spark://127.0.0.1:1"));
    assert!(refusal(&both, "local", &["-"]).contains("executors cannot read standard input"));
}

#[test]
fn options_reach_spark_but_cannot_turn_speculation_on() {
    let options = ["--conf", "spark.speculation=true", "--", "--executor-memory", "3g"];
    let message = refusal(&["spark-submit", "java"], "local[3]", &options);
    let expected =
        "--master local[3] --conf spark.speculation=true --executor-memory 3g --conf spark.speculation=false";
    assert!(message.contains(expected), "{message}");
}

#[test]
fn links_are_not_followed_on_spark() {
    let message = Scratch::new().exits(2, &["cluster", "crawl", "study", "--depth", "1", "--master", "local"]).stderr;
    assert!(message.contains("one machine"), "{message}");
}
