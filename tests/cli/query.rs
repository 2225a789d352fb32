//! `ldhealth query`, and the named queries.

use std::io::Read;
use std::process::Stdio;

use ldhealth::analysis::queries::{QUERIES, named};
use ldhealth::analysis::{Snapshot, records};
use ldhealth::study::rows::Request;

use crate::support::Scratch;
use crate::support::studies::{SMALL, request, study};

fn with_study(rows: &[Request]) -> Scratch {
    let scratch = Scratch::new();
    study(&scratch.path("study"), rows, rows.len(), &[]);
    scratch
}

fn two_rows() -> Scratch {
    let titled = Request { title: Some("=a,\"b\"\u{1b}\u{9b}".into()), ..request("s", "http://a.test/1", "200") };
    with_study(&[titled, request("s", "http://a.test/2", "timeout")])
}

fn csv(scratch: &Scratch, arguments: &[&str]) -> String {
    scratch.run(&[&["query", "--format", "csv"], arguments].concat()).stdout
}

#[test]
fn every_named_query_gives_what_its_plain_sql_gives() {
    let scratch = Scratch::new();
    SMALL.write(&scratch.path("study")).unwrap();
    let studies = [Snapshot::open(&scratch.path("study")).unwrap()];
    for query in QUERIES {
        let plain = studies[0].frame(&query.sql()).unwrap();
        let fast = studies[0].run(query).unwrap();
        assert_eq!(format!("{:?}", records(&plain)), format!("{:?}", records(&fast)), "{}", query.name);
        assert!(
            fast.height() > 0 || ["annotated", "archived", "crawler_health"].contains(&query.name),
            "{}",
            query.name
        );
    }
}

#[test]
fn counts_and_sums_do_not_wrap() {
    let sql = "select host, count(status) - count(*) as less, 2000000000 * count(*) * 2 as many, \
               sum(case when depth = 0 then 1 else 0 end) * 2000000000 as more, sum(depth + 0.25) as part, \
               min(length(host) - length(iri)) as shorter \
               from requests group by host having count(*) > 1 order by count(*) desc";
    let rows = csv(&two_rows(), &["study", sql]);
    assert_eq!(rows.lines().nth(1), Some("a.test,-1,8000000000,4000000000,0.5,-9"));
}

#[test]
fn standard_sql_keeps_its_meaning() {
    let rows = [
        ("http://a.test/1", "200"),
        ("http://a.test/2", "404"),
        ("http://a.test/3", "200"),
        ("http://b.test/1", "200"),
    ];
    let scratch = with_study(&rows.map(|(iri, ending)| request("s", iri, ending)));
    let pairs = "select count(*), count(b.iri) from requests a";
    for (sql, expected) in [
        (format!("{pairs} join requests b on a.host = b.host and b.status = 404"), "3,3"),
        (format!("{pairs} left join requests b on b.host = a.host and b.status = 404"), "4,3"),
        (format!("{pairs} join requests b on a.iri < b.iri where a.status = 404 or b.status = 404"), "3,3"),
        (
            "select status, 100 * count(*) / sum(count(*)) over () from requests group by 1 order by status".into(),
            "200,75.0 404,25.0",
        ),
        (
            "select host as h, rank() over (order by count(*)) from requests group by h having count(*) > 0 order by h"
                .into(),
            "a.test,2 b.test,1",
        ),
        ("select host from requests group by host order by count(*) limit 1".into(), "b.test"),
        ("select max(strpos(iri, '.')), max(position('?' in iri)) from requests".into(), "9,0"),
        ("select count(*) from requests where (failure = 'timeout') is not true".into(), "4"),
        ("select host, sum(2) from requests group by host order by host".into(), "a.test,6 b.test,2"),
    ] {
        assert_eq!(csv(&scratch, &["study", &sql]).lines().skip(1).collect::<Vec<_>>().join(" "), expected, "{sql}");
    }
    assert_eq!(csv(&scratch, &["study", "select count(*), count(iri) from requests"]), "count(*),count(iri)\n4,4\n");
}

#[test]
fn long_chains_are_refused_and_long_lists_are_not() {
    let scratch = two_rows();
    for (link, count, code) in
        [(" or status = 1", 90, 0), (" or status = 1", 300, 1), (" + 1", 4900, 1), ("+1", 400_000, 1)]
    {
        scratch.write("long.sql", format!("select count(*) from requests where status = 1{}", link.repeat(count)));
        scratch.exits(code, &["query", "study", "long.sql"]);
    }
    scratch
        .write("long.sql", format!("select count(*) as n from requests where status in (200{})", ", 1".repeat(30_000)));
    assert_eq!(csv(&scratch, &["study", "long.sql"]), "n\n1\n");
}

#[test]
fn times_compare_with_text_in_any_zone() {
    let noon = Request {
        started_at: Some(ldhealth::study::table::Timestamp(43_200_000)),
        ..request("s", "http://a.test/", "200")
    };
    let scratch = with_study(&[noon]);
    for (time, count) in [
        ("'1970-01-01T13:30:00+02:00'", "1"),
        ("'1970-01-01T12:00:00.5Z'", "0"),
        ("timestamp '1970-01-01 11:00:00'", "1"),
    ] {
        let sql = format!("select count(*) as n from requests where started_at > {time}");
        assert_eq!(csv(&scratch, &["study", &sql]), format!("n\n{count}\n"), "{time}");
    }
}

#[test]
fn every_file_is_built_in_and_documented() {
    let root = env!("CARGO_MANIFEST_DIR");
    let listed = Scratch::new().run(&["query", "--list"]).stdout;
    let files = ldhealth::io::output::files(format!("{root}/queries").as_ref(), ".sql").unwrap();
    let page = std::fs::read_to_string(format!("{root}/docs/queries.md")).unwrap();
    assert_eq!(files.len(), QUERIES.len());
    for query in QUERIES {
        assert!(query.question().ends_with('?') && listed.contains(query.question()) && !query.definition().is_empty());
        assert!(page.contains(&format!("| `{}` | {} |", query.name, query.question())), "{}", query.name);
    }
}

#[test]
fn moves_are_told_apart() {
    let page = |iri, title: &'static str, to: &'static str| Request {
        title: Some(title.into()),
        redirects: Some((iri != to).into()),
        final_url: Some(to.into()),
        final_host: Some(ldhealth::iri::host(to)).filter(|host| *host != "a.test").map(Into::into),
        ..request("s", iri, "200")
    };
    let scratch = with_study(&[
        page("http://a.test/", "Home", "https://a.test/"),
        page("http://a.test/1", "Peugeot 404s for sale", "http://a.test/1/"),
        page("http://a.test/2", "Home", "http://a.test/"),
        page("http://a.test/3", "Page Not Found", "http://a.test/3"),
        page("http://a.test/4", "Offer", "https://www.sedo.com/a"),
        request("s", "http://a.test/5", "429"),
    ]);
    let counts = |name| {
        csv(&scratch, &["study", name])
            .lines()
            .skip(1)
            .map(|line| line[7..].rsplitn(3, ',').last().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        counts("moves"),
        ["\"another host, http to https\",1", "\"same host, http to https\",1", "\"same host, same scheme\",2"]
    );
}

#[test]
fn each_format_keeps_text_as_text() {
    let scratch = two_rows();
    let sql = "select status, title, 1 / 2 as half from requests order by iri";
    assert_eq!(csv(&scratch, &["study", sql]), "status,title,half\n200,\"'=a,\"\"b\"\"\u{1b}\u{9b}\",0.5\n,,0.5\n");
    let json = scratch.run(&["query", "study", sql, "--format", "json"]).stdout;
    assert_eq!(json.lines().next().unwrap(), r#"{"status":200,"title":"=a,\"b\"\u001b\u009b","half":0.5}"#);
    assert!(scratch.run(&["query", "study", sql]).stdout.contains(r#"=a,"b"\u{1b}\u{9b}"#));
    scratch.run(&["query", "study", sql, "-o", "rows.parquet"]);
    assert_eq!(ldhealth::study::table::count(&scratch.path("rows.parquet")).unwrap(), 2);
    assert_eq!(csv(&scratch, &["study", "select iri from requests where status = 1"]), "iri\n");
}

#[test]
fn a_query_is_sql_a_file_or_a_name() {
    let scratch = two_rows();
    scratch.write("my query.sql", format!("\u{feff}{};\r\n", named("status").unwrap().sql().replace('\n', "\r\n")));
    assert_eq!(csv(&scratch, &["study", "my query.sql"]), csv(&scratch, &["study", "status"]));
    assert_eq!(csv(&scratch, &["study", "SELECT total, ok FROM Hosts"]), "total,ok\n2,1\n");
    assert_eq!(csv(&scratch, &["study", "with hosts as (select 7 as total) select total from hosts"]), "total\n7\n");
    assert!(scratch.run(&["query", "--show", "by_tld"]).stdout.contains("WITH hosts AS ("));
    assert!(csv(&scratch, &["--schema"]).contains("requests,status,int32,The final HTTP status"));
}

#[test]
fn several_studies_are_told_apart_by_a_column() {
    let scratch = two_rows();
    study(&scratch.path("other [1]"), &[request("s", "http://a.test/1", "404")], 1, &[]);
    let sql = "select study, count(*) as n from requests group by study order by study";
    assert_eq!(csv(&scratch, &["study/", "other [1]", sql]), "study,n\nother [1],1\nstudy,2\n");
    assert!(
        csv(&scratch, &["study", "other [1]", "status"])
            .ends_with("study,s,tail,200,1,2,50.0\nother [1],s,tail,404,1,1,100.0\n")
    );
}

#[test]
fn a_mistake_gets_a_hint_and_writes_nothing() {
    let scratch = two_rows();
    for (question, hint) in [
        ("select stauts from requests", "did you mean \"status\""),
        ("select * from request", "did you mean \"requests\""),
        ("selec * from requests", "Column: 1"),
        ("select cast(iri as int) from requests", "cannot run"),
        ("by_hots", "did you mean \"by_host\""),
        ("missing.sql", "missing.sql"),
    ] {
        let stderr = scratch.exits(1, &["query", "study", question, "-o", "rows.csv"]).stderr;
        assert!(stderr.contains(hint) && !scratch.path("rows.csv").exists(), "{stderr}");
    }
    scratch.exits(2, &["query", "study"]);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let scratch = Scratch::new();
    SMALL.write(&scratch.path("study")).unwrap();
    for format in ["table", "csv", "json"] {
        let mut command = scratch.command(&["query", "study", "select * from requests", "--format", format]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let ended = child.wait_with_output().unwrap();
        assert!(ended.status.success() && ended.stderr.is_empty(), "{ended:?}");
    }
}

#[test]
fn added_tables_need_no_study() {
    let scratch = Scratch::new();
    scratch.write("t.csv", "n\n1\n2\n");
    let answer = scratch.run(&["query", "--table", "t=t.csv", "select sum(n) as total from t", "--format", "csv"]);
    assert_eq!(answer.stdout, "total\n3\n");
    assert!(scratch.exits(1, &["query", "--table", "t=t.csv", "select * from requests"]).stderr.contains("no table"));
}
