//! Users' own SQL: added tables, what is refused, and what spills. `duckdb` compares the answers with DuckDB's.

use std::fmt::Write;

use crate::support::Scratch;
use crate::support::studies::{request, study};

fn small_study() -> Scratch {
    let scratch = Scratch::new();
    let rows = [request("s", "http://a.test/caf%C3%A9", "200"), request("s", "http://a.test/2", "timeout")];
    study(&scratch.path("study"), &rows, rows.len(), &[]);
    scratch
}

/// The rows of a result as CSV, with spaces between them.
#[track_caller]
fn answer(scratch: &Scratch, sql: &str, flags: &[&str]) -> String {
    let printed = scratch.run(&[&["query", "study", sql, "--format", "csv"], flags].concat());
    printed.stdout.lines().skip(1).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_users_table_joins_on_the_seed_of_its_links() {
    let scratch = small_study();
    scratch.write("my links.csv", "\u{feff}Link;Year;Code\r\nHTTP://A.test/caf%C3%A9#it;2001;007\r\nno link;;1\r\n");
    let sql = "SELECT year + 1, code, status FROM mine LEFT JOIN requests ON iri = seed_iri(link) ORDER BY 1";
    assert_eq!(answer(&scratch, sql, &["--table", "Mine=my links.csv"]), "2002,007,200 ,1,");
    scratch.run(&["query", "study", "FROM requests", "-o", "copy.parquet"]);
    assert_eq!(answer(&scratch, "SELECT count(status) FROM copy", &["--table", "copy=copy.parquet"]), "1");

    for (content, cause) in [(&b"a,b\n1,2,3\n"[..], "line 2"), (b"a,b\n1,\"2\n3,4\n", "quote"), (b"a\n\xe9\n", "UTF-8")]
    {
        scratch.write("bad.csv", content);
        let message = scratch.exits(1, &["query", "study", "FROM bad", "--table", "bad=bad.csv"]).stderr;
        assert!(message.contains("bad.csv") && message.contains(cause), "{message}");
    }
}

#[test]
fn constants_have_the_types_that_postgresql_and_duckdb_give_them() {
    let scratch = small_study();
    for (sql, expected) in [
        ("SELECT CASE WHEN status = 200 THEN 10 ELSE '2' END FROM requests ORDER BY 1", "2 10"),
        ("SELECT lag(depth, 1, 0.5) OVER (ORDER BY iri) FROM requests ORDER BY 1", "0.0 0.5"),
        ("SELECT lead(depth, 1, -1) OVER (ORDER BY iri) FROM requests ORDER BY 1", "-1 0"),
        ("SELECT 0.1 + 0.2 = 0.3, sum(0.1) = 0.3 FROM range(3)", "true,true"),
        ("SELECT sum(9000000000000000000 * 99999999999999.9) > 8.9e37 FROM range(100000)", "true"),
        ("SELECT 'all', count(*) FROM requests WHERE depth < 0 GROUP BY ALL", "all,0"),
        ("SELECT 'all', count(*) FROM requests WHERE depth < 0 GROUP BY 1", ""),
        ("SELECT 'all', host FROM requests GROUP BY ALL", "all,a.test"),
        ("SELECT avg(TIMESTAMP '2026-01-01 00:00:00.123457') FROM range(50000)", "2026-01-01T00:00:00.123457Z"),
    ] {
        assert_eq!(answer(&scratch, sql, &[]), expected, "{sql}");
    }
}

#[test]
fn a_with_clause_hides_a_table_and_a_plan_can_be_shown() {
    let scratch = small_study();
    let sql = "WITH requests AS (FROM requests WHERE status = 200) SELECT count(*) FROM requests r, public.seeds";
    assert_eq!(answer(&scratch, sql, &[]), "2");
    assert!(answer(&scratch, "EXPLAIN SELECT host FROM requests", &[]).contains("physical_plan"));
    assert!(answer(&scratch, "DESCRIBE SELECT host FROM requests", &[]).starts_with("host,"));
}

#[test]
fn what_would_give_another_answer_is_refused_with_advice() {
    let scratch = small_study();
    for (sql, advice) in [
        ("SELECT host ~ 'test' FROM requests", "regexp_matches"),
        ("SELECT host SIMILAR TO 'a%' FROM requests", "regexp_full_match"),
        (r"SELECT host LIKE 'a\_' FROM requests", "ESCAPE"),
        ("SELECT * FROM requests TABLESAMPLE SYSTEM (10)", "random()"),
        ("SELECT * FROM requests POSITIONAL JOIN seeds", "row_number()"),
        ("SELECT count(r.*) FROM requests r", "name a column"),
        ("SELECT 9223372036854775807 + status FROM requests", "DOUBLE"),
        ("SELECT started_at - started_at > 5 FROM requests", "epoch"),
        ("SELECT (SELECT iri FROM requests b WHERE b.host = a.host) FROM requests a", "several rows"),
        ("SELECT CASE WHEN status = 200 THEN status ELSE 'none' END FROM requests", "::TEXT"),
        ("SELECT CASE WHEN status = 200 THEN status ELSE host END FROM requests", "::TEXT"),
        ("SELECT lenght(iri) FROM requests", "did you mean \"length\""),
        ("SELECT host COLLATE nocase FROM requests", "cannot run"),
        ("DROP TABLE requests", "only SELECT"),
        ("SELECT 1; SELECT 2", "2 statements"),
    ] {
        let message = scratch.exits(1, &["query", "study", sql]).stderr;
        assert!(message.contains(advice) && !message.contains(" { "), "{sql}: {message}");
    }
}

/// The table takes about 80 MB in memory. Half of its rows have no `parent`, and the others have their half as that.
#[test]
fn sorts_joins_and_groups_spill() {
    const ROWS: u64 = 400_000;
    let scratch = small_study();
    let key = |number: u64| format!("{:0>100}", number * 7919 % ROWS);
    let mut table = String::from("n,key,parent\n");
    for n in 0..ROWS {
        let parent = if n % 2 == 0 { key(n / 2) } else { String::new() };
        writeln!(table, "{n},{},{parent}", key(n)).unwrap();
    }
    scratch.write("big.csv", table);
    scratch.run(&["query", "study", "FROM big", "--table", "big=big.csv", "-o", "big.parquet"]);
    for (sql, expected) in [
        ("SELECT count(*), sum(a.n - 2 * b.n) FROM big a JOIN big b ON a.parent = b.key", format!("{},0", ROWS / 2)),
        ("SELECT median(n % 10), quantile_disc(n % 10, 0.95), mode(n % 7) FROM big", "4.5,9,0".into()),
        (
            "SELECT count(*), max(m - g) FROM (SELECT n // 4 * 4 AS g, median(n) AS m FROM big GROUP BY 1)",
            format!("{},1.5", ROWS / 4),
        ),
        ("SELECT count(*) FROM big a FULL JOIN big b ON a.parent = b.key", (ROWS * 3 / 2).to_string()),
        ("SELECT count(*), max(c) FROM (SELECT key, count(parent) AS c FROM big GROUP BY key)", format!("{ROWS},1")),
        (
            "SELECT count(*) FROM (SELECT key, row_number() OVER (ORDER BY key) AS r FROM big) WHERE key::int = r - 1",
            ROWS.to_string(),
        ),
    ] {
        let flags = ["--table", "big=big.parquet", "--memory", "50MB"];
        assert_eq!(answer(&scratch, sql, &flags), expected, "{sql}");
    }
}
