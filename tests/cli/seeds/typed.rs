//! Lines and cells as people type them: no seed is invented, and ambiguous input gets a warning.

use ldhealth::seeds::{seed_iri, split_iris};

use super::{refusal, seeds, seeds_and_warnings};

const A: &str = "http://a.test/x";
const B: &str = "https://b.test/y?p=1";

#[test]
fn an_iri_ends_where_a_note_begins() {
    let notes = [
        " (accessed 2018)",
        " [PDF]",
        "\tdepth=1",
        " - a shop",
        " – a shop",
        " ; old",
        " | Title",
        ", 2020-01-01",
        " 2020-01-01T10:00:00Z",
        " 1.2.2020",
        " 3 May 2018, late",
        " May 3, 2018",
        " accessed 3 May 2018",
        " 20200101000000",
        " 3. Mai 2018",
        " 3 de mayo de 2018",
        " ftp://c.test/x",
        " mailto:me@c.test",
        " www.c.test",
        "  # seen",
        "\u{a0}(old)",
    ];
    for note in notes {
        assert_eq!(split_iris(&format!("{A}{note}")), [A], "{note}");
    }
    for whole in
        ["/annual report.pdf", "/minutes 2020-01-01.pdf", "/A_(b)", "/@51.5,-0.1", "/2020/http://c.test/", "/it's"]
    {
        let iri = format!("{A}{whole}");
        assert_eq!(split_iris(&iri), [&iri]);
        assert_eq!(split_iris(&format!("'{iri}',")), [&iri]);
    }
}

#[test]
fn a_line_may_hold_several_iris() {
    let lines = [
        "@ %",
        "@, %",
        "@; %",
        "@ , %",
        "@ | %",
        "@\t%",
        "@|%",
        "@;%",
        "@ and %",
        "<@> <%>",
        "\"@, %\"",
        "- @ (or %).",
    ];
    for line in lines {
        assert_eq!(split_iris(&line.replace('%', B).replace('@', A)), [A, B], "{line}");
    }
    assert_eq!(seeds("two.txt", format!("{A}, {B}\n"), &[]), [A, B]);
    assert_eq!(seeds("cell.csv", format!("id,url\n1,\"{A}\n{B}\"\n"), &[]), [A, B]);
    assert_eq!(seed_iri(" HTTP://A.test/x#top (old)").as_deref(), Some(A));
    assert_eq!(seed_iri("view-source:http://a.test/x"), None);
}

#[test]
fn every_ambiguous_line_is_counted_in_a_warning() {
    let list =
        format!("{A} (old)\n{B} - new\nhttp://c.test/a b.pdf\nhttp://d.test,2019\nhttp://e.test/?u=1,http://f.test/\n");
    let (found, warnings) = seeds_and_warnings("list.txt", list, &[]);
    assert_eq!(found, [A, "http://c.test/a%20b.pdf", "http://e.test/?u=1,http://f.test/", B]);
    for warning in ["2 times, text beside", "once, a space was kept", "skipped 1: an invalid host", "kept whole"] {
        assert!(warnings.contains(warning), "{warnings}");
    }
    assert!(seeds_and_warnings("comma.txt", format!("{A},\n{B}\n"), &[]).1.contains("a final comma"));
    assert_eq!(seeds_and_warnings("clean.txt", format!("<{A}> # mine\n{B}\n"), &[]).1, "");
}

#[test]
fn a_row_that_is_too_wide_gives_its_iri_only_if_that_is_whole() {
    let rows = [
        ("Map,http://c.test/@51.5,-0.1,0", false),
        ("Hello, world,http://c.test/@51.5,0", true),
        ("Map,\"http://c.test/@51.5\",1,000", true),
        ("Map,http://c.test/@51.5,good, but slow", true),
    ];
    for (row, is_taken) in rows {
        for sound in [1, 6] {
            let table = format!("title,url,visits\n{}{row}\n", format!("Page,{A},0\n").repeat(sound));
            let (found, warnings) = seeds_and_warnings("history.csv", table, &[]);
            assert_eq!(found, [A, "http://c.test/@51.5"][..1 + usize::from(is_taken)], "{row}");
            assert!(warnings.contains("more cells than its header"), "{warnings}");
        }
    }
}

#[test]
fn host_names_stand_for_their_roots_where_there_are_no_iris() {
    let files = [
        ("top.csv", "1,a.test\n2,WWW.b.test\n"),
        ("top", "1,a.test\n2,www.b.test\n"),
        ("hosts.txt", "# from https://list.test/\na.test\nlocalhost\nwww.b.test/ # shop\n"),
        ("ranks.tsv", "Domain\tscore\tlogo\na.test\t1.5\ta.png\nwww.b.test\t2.5\tb.png\n"),
        ("sites.jsonl", "{\"site\":\"a.test\"}\n{\"site\":\"www.b.test\"}\n"),
    ];
    for (name, content) in files {
        assert_eq!(seeds(name, content, &[]), ["http://a.test/", "http://www.b.test/"], "{name}");
    }
    assert_eq!(seeds("mixed.txt", format!("c.test\nd.test\n{A}\n"), &[]), [A]);
    let both = format!("host,url\nc.test,{A}\n");
    assert_eq!(seeds("both.csv", &both, &[]), [A]);
    assert_eq!(seeds("both.csv", &both, &["--column", "host"]), ["http://c.test/"]);
    assert!(refusal("files.txt", b"a.pdf\nb.docx\n", &[]).contains("no usable IRI"));
}

#[test]
fn a_note_is_found_at_any_place_in_a_long_list() {
    let iri = |number: usize| format!("http://a.test/{number:03}{}", "x".repeat(number % 70));
    let line = |number: usize| iri(number) + if number.is_multiple_of(7) { " (old)\r\n" } else { "\n" };
    let found = seeds("long.txt", (0..500).map(line).collect::<String>(), &[]);
    assert_eq!(found, (0..500).map(iri).collect::<Vec<_>>());
}

#[test]
fn json_behind_a_comment_or_a_fence_is_not_read_as_a_list() {
    for before in ["// mine\n", "```json\n", "/* mine */"] {
        let text = format!("{before}[\n {{\n  \"url\": \"{A}\",\n  \"type\": \"{B}\"\n }}\n]\n");
        assert!(refusal("links.json", text.as_bytes(), &[]).contains("a comment or a code fence"), "{before}");
    }
}
