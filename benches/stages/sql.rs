//! Ten varied queries on a study of 33 million requests, within 2 GB, beside DuckDB with the same limit.
//!
//! Both write each result as Parquet. DuckDB is left out if `python3` cannot import it; `make bench-sql` installs it.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::harness::{Bench, parquet_rows};
use crate::report::large;

const MEMORY_MB: f64 = 2000.0;

#[rustfmt::skip]
const QUERIES: [(&str, &str); 10] = [
    ("filter", "SELECT iri, duration_ms FROM requests WHERE status = 500 AND duration_ms > 7000"),
    ("LIKE", "SELECT seed_set, count(*) AS n FROM requests WHERE iri LIKE '%ab%/resource/1%' GROUP BY 1"),
    ("by hour", "SELECT date_trunc('hour', started_at) AS h, verdict, count(*) AS n FROM requests GROUP BY 1, 2"),
    ("quantiles", "SELECT status, quantile_disc(duration_ms, 0.95) AS p95, count(DISTINCT tld) AS tlds \
                   FROM requests GROUP BY 1"),
    ("top 100", "SELECT iri, duration_ms FROM requests ORDER BY duration_ms DESC, iri LIMIT 100"),
    ("group by host", "SELECT host, count(*) AS n, count(cdiri_rule) AS found, max(duration_ms) AS slowest \
                       FROM requests GROUP BY host"),
    ("join with domains", "SELECT length(d.host_rank::text) AS digits, r.verdict, count(*) AS n \
                           FROM requests r JOIN domains d USING (seed_set, host) GROUP BY 1, 2"),
    ("join with hops", "SELECT r.verdict, h.ip, count(*) AS n FROM requests r JOIN hops h ON h.iri = r.iri GROUP BY 1, 2"),
    ("window", "SELECT host, duration_ms FROM requests \
                QUALIFY row_number() OVER (PARTITION BY host ORDER BY duration_ms DESC) = 1"),
    ("full sort", "SELECT iri, status, duration_ms FROM requests ORDER BY duration_ms, iri"),
];

pub fn run(bench: &Bench) -> Result<()> {
    let study = bench.path("study");
    large(bench).write(&study)?;
    let requests = parquet_rows(&study.join("requests"))?;
    let has_duckdb = Command::new("python3").args(["-c", "import duckdb"]).output().is_ok_and(|it| it.status.success());
    let result = bench.path("result.parquet");
    let memory = format!("{MEMORY_MB}MB");
    let mut ours = 0.0;
    let mut theirs = 0.0;
    for (name, sql) in QUERIES {
        let label = format!("{name}, {requests} requests");
        let usage = bench.measure_usage(&label, &[&"query", &study, &sql, &"--memory", &memory, &"-o", &result])?;
        ensure!(usage.peak_mb <= MEMORY_MB, "{name} took more than --memory");
        ours += usage.wall.as_secs_f64();
        if has_duckdb {
            let [wall, cpu, peak_mb] = run_duckdb(&study, sql, &memory, &result)?;
            println!("{:<16}{name:<40}{wall:>9.2}{cpu:>9.2}{peak_mb:>9.0}", "  DuckDB");
            theirs += wall;
        }
    }
    if has_duckdb {
        println!("  {ours:.1} s in all, which is {:.2} times DuckDB's {theirs:.1} s", ours / theirs);
    } else {
        println!("  {ours:.1} s in all; DuckDB is not installed");
    }
    Ok(())
}

/// DuckDB's wall time, CPU time and peak memory. It fails if DuckDB's rows are not those in `result`.
fn run_duckdb(study: &Path, sql: &str, memory: &str, result: &Path) -> Result<[f64; 3]> {
    let mut python = Command::new("python3");
    let output = python.args(["-c", include_str!("sql.py"), sql, memory]).args([study, result]).output()?;
    ensure!(output.status.success(), "{sql}\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_slice(&output.stdout)?)
}
