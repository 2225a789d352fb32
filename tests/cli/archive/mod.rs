//! `archive`: on index files, against a mock of the Wayback Machine, and against pywb.

mod common_crawl;
mod index;
mod listings;
mod mock;
mod pywb;
mod remote;
mod rescue;
mod wayback;

use ldhealth::sim;
use serde_json::Value;

use crate::support::Scratch;

/// The URL of a path on the simulated host `a.test`.
fn url(path: &str) -> String {
    sim::http("a.test", path)
}

/// The objects that a command printed, one a line.
fn objects(printed: &str) -> Vec<Value> {
    printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Some columns of a row between spaces, with `-` for null and numbers rounded to four places.
fn cells(row: &Value, columns: &str) -> String {
    let cell = |column| match &row[column] {
        Value::Null => "-".into(),
        Value::String(text) => text.clone(),
        number => ((number.as_f64().unwrap() * 1e4).round() / 1e4).to_string(),
    };
    columns.split(' ').map(cell).collect::<Vec<_>>().join(" ")
}

/// The events of a resolution, each with its policy and any status.
fn events(resolution: &Value) -> String {
    let steps = resolution["steps"].as_array().unwrap().iter();
    steps.map(|step| cells(step, "policy event status").replace(" -", "")).collect::<Vec<_>>().join(", ")
}

fn query(scratch: &Scratch, study: &str, sql: &str) -> Vec<Value> {
    objects(&scratch.run(&["query", study, sql, "--format", "json"]).stdout)
}

/// Arguments, followed by the flags that reach a web on loopback without pauses.
fn without_delay<'a>(args: &[&'a str], network: &'a [String]) -> Vec<&'a str> {
    args.iter().copied().chain(["--delay", "0s"]).chain(network.iter().map(String::as_str)).collect()
}

/// Crawls these IRIs into a new study.
fn crawl(scratch: &Scratch, study: &str, iris: &[String], network: &[String]) {
    scratch.write("seeds.txt", iris.join("\n"));
    scratch.run(&["seeds", "seeds.txt", "-o", study]);
    scratch.run(&without_delay(&["crawl", study], network));
}
