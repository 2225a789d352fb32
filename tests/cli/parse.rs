use std::io::Read;
use std::process::Stdio;

use crate::support::{Scratch, gzip};

const LINE: &str = "<urn:s> <urn:p> \"a\" .\n";

#[test]
fn prints_n_quads_and_says_what_was_wrong() {
    let scratch = Scratch::new();
    scratch.write("d.ttl", "@prefix v: <urn:v:> .\n<#s> v:p 'a' ;\n  no:p 'b' .\n<g> { <#s> v:p 'c' }");
    let printed = scratch.run(&["parse", "d.ttl", "--base", "http://a.test/d"]);
    assert_eq!(
        printed.stdout,
        "<http://a.test/d#s> <urn:v:p> \"a\" .\n<http://a.test/d#s> <urn:v:p> \"c\" <http://a.test/g> .\n"
    );
    assert_eq!(
        printed.stderr,
        "d.ttl: line 3, column 3: The prefix no: has not been declared\nd.ttl: partial (format: trig, statements: 2, errors: 1)\n"
    );
    assert!(scratch.run(&["parse", "d.ttl"]).stdout.starts_with("<file:///"));
}

#[test]
fn a_large_file_keeps_its_order_and_its_line_numbers() {
    let scratch = Scratch::new();
    let lines: String = (0..20_000).map(|n| format!("<urn:s:{n:0100}> <urn:p> <urn:o> .\n")).collect();
    let packed = gzip(format!("{lines}oops\n{LINE}"));
    scratch.write("d.gz", &packed);
    let printed = scratch.run(&["parse", "d.gz"]);
    assert!(printed.stdout == lines + LINE && printed.stderr.contains("line 20001,"), "{}", printed.stderr);

    scratch.write("cut.gz", &packed[..packed.len() / 2]);
    assert!(scratch.exits(1, &["parse", "cut.gz"]).stderr.contains("cut.gz is cut short"));

    let mut child = scratch.command(&["parse", "d.gz"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    let closed = child.wait_with_output().unwrap();
    assert_eq!((closed.status.code(), closed.stderr), (Some(0), Vec::new()));
}

#[test]
fn exits_1_without_rdf() {
    let scratch = Scratch::new();
    scratch.write("page", "<html><p property='urn:p'>a</p>");
    assert!(scratch.exits(1, &["parse", "page"]).stderr.contains("page: no_rdf"));
    assert!(scratch.run(&["parse", "page", "--extract", "rdfa"]).stdout.ends_with("<urn:p> \"a\" .\n"));
    assert!(scratch.exits(1, &["parse", "absent"]).stderr.contains("cannot open absent"));
    scratch.exits(2, &["parse", "page", "--extract", "grddl"]);
}

#[test]
fn strict_reads_only_the_given_type() {
    let scratch = Scratch::new();
    scratch.write("empty", "");
    scratch.write("d", format!("{LINE}<urn:s> a <urn:T> .\n{LINE}"));
    let strict = |code, file, media_type| scratch.exits(code, &["parse", file, "--strict", "--media-type", media_type]);
    assert_eq!(strict(0, "empty", "text/turtle").stdout, "");
    assert_eq!(strict(0, "d", "text/turtle").stdout.lines().count(), 3);
    assert_eq!(strict(1, "d", "application/n-triples").stdout, LINE);
    assert!(strict(2, "d", "text/plain").stderr.contains("--media-type of an RDF format"));
    scratch.exits(2, &["parse", "d", "--strict"]);
}

#[test]
fn contexts_come_from_files() {
    let scratch = Scratch::new();
    scratch.write("d", r#"{"@context": "https://c.test?v=1", "@id": "urn:s", "name": "a"}"#);
    scratch.write("c", r#"{"@context": {"name": "urn:p"}}"#);
    scratch.write("other", "{}");
    assert_eq!(scratch.run(&["parse", "d", "--context", "https://c.test/?v=1=c"]).stdout, LINE);
    let stderr = scratch.exits(1, &["parse", "d"]).stderr;
    assert!(stderr.contains("context_unavailable") && stderr.contains("https://c.test?v=1"), "{stderr}");
    assert!(
        scratch.exits(1, &["parse", "d", "--context", "https://c.test=other"]).stderr.contains("other: the context")
    );
}
