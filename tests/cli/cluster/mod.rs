//! `ldhealth cluster`. The tests here need no Spark; `make test-cluster` runs those that do.

mod deployment;
mod on_spark;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::support::{Running, Scratch};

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
    assert!(message.contains(expected) && message.contains("--deploy-mode client"), "{message}");
}

#[test]
fn links_are_not_followed_on_spark() {
    let message = Scratch::new().exits(2, &["cluster", "crawl", "study", "--depth", "1", "--master", "local"]).stderr;
    assert!(message.contains("one machine"), "{message}");
}

#[test]
fn a_driver_inside_the_cluster_is_refused() {
    for options in [
        &["--", "--deploy-mode", "cluster"][..],
        &["--", "--deploy-mode=cluster"],
        &["--conf", "spark.submit.deployMode=cluster"],
        &["--", "--conf=spark.submit.deployMode=cluster"],
    ] {
        let arguments = [&["cluster", "seeds", "s.txt", "-o", "study", "--master", "yarn"], options].concat();
        let message = Scratch::new().exits(2, &arguments).stderr;
        assert!(message.contains("--deploy-mode cluster is not supported"), "{message}");
    }
}
