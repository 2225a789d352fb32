//! Files that cannot be imported, and queries that an imported log cannot answer.

use super::{import_chains, log_line, sample_warc};
use crate::support::{Scratch, gzip};

#[test]
fn a_query_that_a_log_cannot_answer_is_refused() {
    let scratch = import_chains("0 a 301, 1 b 200", "a>b");
    scratch.run(&["query", "study", "redirects"]);
    scratch.run(&["import", "access.log", "-o", "bare"]);
    for (study, query) in [("bare", "redirects"), ("study", "cdiri_rules")] {
        assert!(scratch.exits(1, &["query", study, query]).stderr.contains("is unknown for"));
    }
    assert!(scratch.exits(1, &["import", "-", "--redirects", "-", "-o", "twice"]).stderr.contains("only once"));
}

#[test]
fn bad_files_are_named_and_leave_nothing() {
    let scratch = Scratch::new();
    let good = log_line(0, "http://a.test/", 200);
    let warc = sample_warc();
    let zipped = gzip(good.repeat(50).as_bytes());
    scratch.write("in/good.log", &good);
    let cases: [(&str, &[u8], &str); 3] = [
        ("in/list.txt", b"http://a.test/\n", "is not a Squid"),
        ("in/cut.log.gz", &zipped[..zipped.len() - 9], "cut short"),
        ("in/cut.warc", &warc.as_bytes()[..warc.len() - 9], "cut short"),
    ];
    for (file, content, cause) in cases {
        scratch.write(file, content);
        let stderr = scratch.exits(1, &["import", "in/good.log", file, "-o", "study"]).stderr;
        assert!(stderr.contains(file) && stderr.contains(cause), "{stderr}");
        assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 1);
    }
    assert!(
        scratch
            .exits(1, &["import", "in/good.log", "--redirects", "in/list.txt", "-o", "s"])
            .stderr
            .contains("list.txt")
    );
    assert!(scratch.exits(1, &["import", "in/good.log", "-o", "in"]).stderr.contains("already holds files"));
    scratch.write("torn.log", good + "\n14000");
    let stderr = scratch.run(&["import", "torn.log", "-o", "study"]).stderr;
    assert!(stderr.contains("torn.log: skipped 1 unreadable line; the first is line 3"), "{stderr}");
}
