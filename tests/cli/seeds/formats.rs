//! Lists, tables and RDF files as people save them. Bibliographies, pages and JSON are in `documents`.

use super::{hdt, parquet, refusal, seeds, sorted_iris};
use crate::support::Scratch;

const IRIS: [&str; 3] = ["http://a.test/1", "http://a.test/2", "https://b.test/x?y=1"];

/// `top`, then `row` for each IRI, which stands in for its `@`.
fn text(top: &str, row: &str) -> Vec<u8> {
    (top.to_owned() + &IRIS.map(|iri| row.replace('@', iri)).concat()).into_bytes()
}

#[test]
fn every_form_gives_the_same_seeds() {
    let zstd = |bytes: Vec<u8>| zstd::encode_all(&bytes[..], 1).unwrap();
    let utf16 = |bytes| String::from_utf8(bytes).unwrap().encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms = [
        ("typed.txt", text("\u{feff}# links, by hand\n\n", "  <@>  # seen\r\n")),
        ("old-mac.txt", text("", "@\r")),
        ("quoted.csv", text("url\n", "\"@\"\n")),
        ("table.csv", text("name,URL\nnone,\n", "\"Doe,\nJ\",@\n")),
        ("titled.csv", text("sep=;\nLinks, 2024;;\n;;\nurl;price;\n", "@;1,5;\n;;\n")),
        ("headless.csv", text("", "@,7\n")),
        ("notes.csv", text("url,note\n", "@,fine\n@,good\n@,http://other.test/\n")),
        ("unicode.txt", utf16(text("\u{feff}url\tname\r\n", "@\tBjörk\r\n"))),
        ("unnamed", text("", "7|@\n")),
        ("graph.nt", text("", "<@> <http://v.test/p> \"http://no.test/\" .\n")),
        ("graph.nq", text("", "_:a <http://v.test/p> <@> <http://graph.test/> .\n")),
        ("graph.ttl", text("PREFIX v: <http://v.test/>\n", "[] v:p\n<@>\n.\n")),
        ("wiki.xml", include_bytes!("../../../fixtures/wiki.xml").to_vec()),
        ("table.parquet", parquet(&IRIS)),
        ("table.parquet.zst", zstd(parquet(&IRIS))),
        ("graph.hdt", hdt(&IRIS)),
        ("graph.hdt.zst", zstd(hdt(&IRIS))),
    ];
    for (name, content) in forms {
        assert_eq!(seeds(name, &content, &[]), IRIS, "{name}");
    }
}

#[test]
fn separators_inside_iris_do_not_make_a_table() {
    let list = text("url\n", "@,a;b\n");
    assert_eq!(seeds("list.txt", &list, &[]), IRIS.map(|iri| format!("{iri},a;b")));
    assert!(refusal("list.csv", &list, &[]).contains("--column 1"));
    let few = seeds("list.csv", text("url\nhttp://c.test/a,b\n", "@\n"), &[]);
    assert!(few.contains(&"http://c.test/a,b".to_owned()));
}

#[test]
fn several_columns_of_iris_need_a_choice() {
    let table = text("Old,New\n", "http://old.test/,@\n");
    let message = refusal("two.csv", &table, &[]);
    assert!(message.contains(r#"1 ("Old"), 2 ("New")"#) && message.contains("--column"), "{message}");
    assert!(refusal("two.csv", &table, &["--column", "url"]).contains("no column \"url\""));
    for column in ["new", "2"] {
        assert_eq!(seeds("two.csv", &table, &["--column", column]), IRIS);
    }
}

#[test]
fn a_predicate_selects_its_objects() {
    let graph =
        text("<http://s.test/> <http://v.test/q> <http://no.test/> .\n", "<http://s.test/> <http://v.test/p> <@> .\n");
    for name in ["graph.nt", "graph.ttl"] {
        assert_eq!(seeds(name, &graph, &["--predicate", "<http://v.test/p>"]), IRIS);
    }
    assert!(refusal("graph.hdt", &hdt(&IRIS), &["--predicate", "http://v.test/p"]).contains("--predicate"));
}

#[test]
fn bad_files_are_refused_with_the_cause() {
    let dictionary = hdt(&IRIS);
    let table = parquet(&IRIS);
    let mut damaged = dictionary.clone();
    damaged[dictionary.windows(6).position(|bytes| bytes == b"a.test").unwrap()] = b'c';
    let packed = zstd::encode_all(&text("", "@\n")[..], 1).unwrap();
    for (name, content, cause) in [
        ("empty.txt", &b""[..], "no usable IRI"),
        ("prose.txt", b"no links here\n", "no usable IRI"),
        ("quote.tsv", &text("name\turl\n\"Doe\thttp://c.test/\n", "x\t@\n"), "line 2 is not closed"),
        ("book.xlsx", b"PK\x03\x04 and so on", "save that as CSV"),
        ("cut.txt.zst", &packed[..packed.len() - 3], "cut short"),
        ("cut.parquet", &table[..table.len() - 3], "cut short"),
        ("cut.hdt", &dictionary[..dictionary.len() - 70], "cut short"),
        ("damaged.hdt", &damaged, "damaged"),
    ] {
        let message = refusal(name, content, &[]);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn what_is_skipped_is_counted_by_reason() {
    let scratch = Scratch::new();
    let mut command = scratch.command(&["seeds", "-", "-o", "study"]);
    let input = b"http://a.test/a b\nmailto:x@a.test\nftp://a.test/\nhttp://\nhttp://a.test/\xe9\n";
    let output = command.stdin(std::fs::File::open(scratch.write("input", input)).unwrap()).output().unwrap();
    let warnings = String::from_utf8(output.stderr).unwrap();
    for warning in ["2: not an http or https IRI, such as \"ftp://a.test/\"", "1: no host", "1: not UTF-8"] {
        assert!(warnings.contains(&format!("standard input: skipped {warning}")), "{warnings}");
    }
    assert_eq!(sorted_iris(&scratch.path("study")), ["http://a.test/a%20b"]);
}
