//! Each stage gives on Spark what it gives on one machine.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::time::Duration;

use itertools::Itertools;
use ldhealth::analysis::Snapshot;
use ldhealth::analysis::queries::QUERIES;
use ldhealth::analysis::sql::Question;
use ldhealth::cluster::Spark;
use ldhealth::io::progress::Monitor;
use ldhealth::query::{self, Options, OutputFormat, Rows};
use ldhealth::sim::demo::Demo;
use ldhealth::sim::{Audit, SimDate, World};
use ldhealth::study::{Study, table};
use rustix::process::{Signal, kill_process};
use serde_json::Value;

use super::deployment::{Deployment, EXECUTOR};
use crate::support::{Running, Scratch, eventually, stdout};

/// Rows as JSON. Fractions are rounded, since engines add in different orders.
fn rows(scratch: &Scratch, result: Rows) -> Vec<String> {
    query::print(result, OutputFormat::Json, Some(&scratch.path("rows.json"))).unwrap();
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

/// Kills an executor that is running a task of this job, once the job is `halfway`.
fn kill_an_executor(spark: &Deployment, job: &mut Running, halfway: impl Fn() -> bool) {
    let mut busy = None;
    eventually(|| {
        if let Some(status) = job.0.try_wait().unwrap() {
            panic!("the job ended early, {status}: {}", std::io::read_to_string(job.0.stderr.take().unwrap()).unwrap());
        }
        busy = halfway().then(|| spark.busy_executor()).flatten();
        busy.is_some()
    });
    kill_process(busy.unwrap(), Signal::KILL).unwrap();
}

#[test]
#[ignore = "needs Spark"]
fn a_run_that_loses_executors_and_its_recrawl_give_what_one_machine_gives() {
    let spark = Deployment::start();
    let scratch = &spark.scratch;
    let world = World::new(200, SimDate::First);
    let server = Demo::start(world).unwrap().server;
    fs::set_permissions(server.folder(), Permissions::from_mode(0o755)).unwrap();
    let network = server.flags();
    let network = network.each_ref().map(String::as_str);
    let lists = world.write_seeds(&scratch.path("")).unwrap();
    let files = lists.iter().map(|(name, path)| format!("{name}={}", path.display()));
    let flags = files.chain(["--cap".into(), world.cap().to_string()]).collect_vec();
    let flags = flags.iter().map(String::as_str).chain(network).collect_vec();
    stdout(spark.command(&[&["run", "-o", "here"], &flags[..]].concat()));

    let mut job = Running::start(&mut spark.job(&[&["run", "-o", "there", "--tasks", "3"], &flags[..]].concat()));
    kill_an_executor(&spark, &mut job, || true);
    let logged = || Study::open(&scratch.path("there")).and_then(|study| study.count("requests"));
    kill_an_executor(&spark, &mut job, || logged().is_ok_and(|rows| rows > 0));
    job.exits(0);

    let study = Study::open(&scratch.path("there")).unwrap();
    assert!(study.manifest.simulated);
    Audit::outcomes(&study, &world).unwrap().ensure_clean().unwrap();
    Audit::bookkeeping(&study).unwrap().ensure_clean().unwrap();
    let payload = fs::read_dir(scratch.path("there/warc")).unwrap().next().unwrap().unwrap().metadata().unwrap();
    assert_eq!(payload.uid() == EXECUTOR, spark.has_two_users);
    assert_eq!(fs::metadata(scratch.path("there")).unwrap().mode() & 0o002, 0, "anyone may write to the study");
    let ask = |study, sql| stdout(spark.command(&["query", study, sql, "--format", "csv"]));
    let assert_same_study = |here, there| {
        for name in ["domains", "seeds", "origins"] {
            assert_same_table(scratch, [here, there], name);
        }
        let verdicts = "SELECT seed_set, iri, verdict, verdict_reason, replacement, cdiri FROM requests ORDER BY ALL";
        for sql in ["status", "exceptions", "linked_data", verdicts] {
            let [here, there] = [here, there].map(|study| ask(study, sql));
            assert_eq!(here.lines().zip_longest(there.lines()).find(|pair| !is_equal(pair)), None, "{sql}");
        }
        stdout(spark.command(&["verify", there]));
    };
    assert_same_study("here", "there");

    // The job starts with no executor, and may get four.
    let dynamic = ["enabled=true", "shuffleTracking.enabled=true", "maxExecutors=4"];
    let mut recrawl = spark.job(&[&["recrawl", "here", "-o", "there-again"], &network[..]].concat());
    recrawl.args(dynamic.map(|setting| format!("--conf=spark.dynamicAllocation.{setting}")));
    let notes = Running::start(&mut recrawl).exits(0);
    assert!(notes.contains("crawl: 4 tasks"), "{notes}");
    assert_same_study("here", "there-again");

    let before = ask("here", "linked_data");
    let reparse = |study| ["reparse", study, "--extract", "rdfa"];
    assert_eq!(stdout(spark.job(&reparse("there"))), stdout(spark.command(&reparse("here"))));
    assert_ne!(ask("here", "linked_data"), before);
    assert_same_study("here", "there");

    let sql = "SELECT seed_set, count(*) AS n, count(DISTINCT file) AS files FROM origins JOIN requests \
               USING (seed_set, iri) GROUP BY ROLLUP (seed_set) ORDER BY n, 1 NULLS LAST";
    assert_eq!(stdout(spark.job(&["query", "here", sql, "--format", "csv"])), ask("here", sql));
    let names = ["", "here", "there"].map(|folder| fs::read_dir(scratch.path(folder)).unwrap());
    let mut names = names.into_iter().flatten().map(|entry| entry.unwrap().file_name().display().to_string());
    assert_eq!(
        names.find(|name| name.starts_with(".ldhealth") || ["artifacts", "spark-warehouse"].contains(&&**name)),
        None
    );
}

fn is_equal<T: PartialEq>(pair: &itertools::EitherOrBoth<T>) -> bool {
    pair.as_ref().both().is_some_and(|(one, other)| one == other)
}

#[test]
#[ignore = "needs Spark"]
fn every_named_query_gives_the_same_rows() {
    let scratch = Scratch::new();
    scratch.run(&["demo", "-o", "odd [name]", "--hosts", "300", "--depth", "1"]);
    let study = [Snapshot::open(&scratch.path("odd [name]")).unwrap()];
    let spark = Spark {
        master: "local[2]".into(),
        tasks: None,
        wait: Duration::from_secs(600),
        binary: env!("CARGO_BIN_EXE_ldhealth").into(),
        verbose: false,
        options: ["--conf=spark.ui.enabled=false", "--conf=spark.sql.shuffle.partitions=2"].map(String::from).into(),
        monitor: Monitor::silent(),
    };
    let questions = QUERIES.iter().map(Question::Named).collect_vec();
    let answers = spark.query(&study[0], &questions, &scratch.path("")).unwrap();
    let mut differences = Vec::new();
    for ((query, question), there) in QUERIES.iter().zip(&questions).zip(answers) {
        let here = rows(&scratch, question.run(&study, &Options::default()).unwrap());
        let there = rows(&scratch, there);
        let first = here.iter().zip_longest(&there).find(|pair| !is_equal(pair));
        differences.extend(first.map(|pair| format!("{}: {pair:?}", query.name)));
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
#[ignore = "needs Spark"]
fn identity_and_fuse_give_the_same_ids_and_statements() {
    let spark = Deployment::start();
    let scratch = &spark.scratch;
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
    assert_eq!(stdout(spark.command(&identity("ids-here"))), stdout(spark.job(&identity("ids-there"))));
    assert_same_table(scratch, ["ids-here", "ids-there"], "ids");

    let fuse = |output| vec!["fuse", "en.nt", "de.nt", "--identity", "ids-there", "-o", output];
    assert_eq!(stdout(spark.command(&fuse("here"))), stdout(spark.job(&fuse("there"))));
    assert_same_table(scratch, ["here", "there"], "provenance");
    for name in ["fused.nt.gz", "enriched/en.nt.gz", "enriched/de.nt.gz"] {
        let [here, there] = ["here", "there"].map(|folder| {
            let text = scratch.read_unpacked(&format!("{folder}/{name}"));
            text.lines().map(String::from).sorted().collect_vec()
        });
        assert!(here.len() > 2000 && here == there, "{name} differs");
    }
}

#[test]
#[ignore = "needs Spark"]
fn a_file_that_executors_cannot_see_or_read_is_named() {
    let spark = Deployment::start();
    let scratch = &spark.scratch;
    scratch.write("cut.txt", &zstd::encode_all(&b"http://a.test/\n"[..], 1).unwrap()[..12]);
    let private = scratch.write("private.txt", "http://a.test/\n");
    let owner = fs::metadata(scratch.path("")).unwrap().uid();
    std::os::unix::fs::chown(&private, Some(owner), None).unwrap();
    fs::set_permissions(private, Permissions::from_mode(0o600)).unwrap();
    // Every process has its own /proc/self, and only ldhealth works in the scratch folder.
    let mut cases =
        vec![("/proc/self/cwd/cut.txt", "cannot see /proc/self/cwd/cut.txt"), ("cut.txt", "cut.txt is cut short")];
    cases.extend(spark.has_two_users.then_some(("private.txt", "runs as the user nobody, who cannot read")));
    for (file, cause) in cases {
        let message = Running::start(&mut spark.job(&["seeds", file, "-o", "study", "--tasks", "2"])).exits(1);
        assert!(message.lines().last().unwrap().contains(cause), "{message}");
        assert_eq!(scratch.path("").read_dir().unwrap().count(), 2);
    }
}
