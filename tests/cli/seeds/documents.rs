//! Bibliographies, pages, sitemaps, JSON and SQL dumps.

use itertools::Itertools;

use super::{refusal, seeds, seeds_and_warnings};

const BOTH: [&str; 2] = ["http://a.test/~x_y--z", "https://b.test/y?p=1&q=2"];

/// Asserts that each text gives [`BOTH`], with this file extension and with none.
#[track_caller]
fn all_give_both(ending: &str, texts: &[&str]) {
    for text in texts {
        let text = text.replace("$A", BOTH[0]).replace("$B", BOTH[1]).replace("$E", &BOTH[1].replace('&', "&amp;"));
        assert_eq!(seeds(&format!("file.{ending}"), &text, &[]), BOTH, "{text}");
        assert_eq!(seeds("unnamed", text.replace('\n', "\r\n"), &[]), BOTH, "{text}");
    }
}

#[test]
fn bibtex_gives_url_else_a_url_command_else_doi() {
    all_give_both(
        "bib",
        &[
            "% by me@a.test\n@misc{a, url = {$A}, note = {\\url{http://no.test/}}, doi = {10.1/no}}\n@ONLINE(b, URL = \"$B\")",
            "@string{Host = {http://a.test}}\n@misc{a, url = host # {/{\\textasciitilde}x{\\_}y--z}}\n\
             %@misc{old, url = {http://no.test/}}\n@comment{{nested} url = {http://no.test/}}\n\
             @misc{a, title = {$5}, month = foo, howpublished = {At \\url{https://b.test/y?p=1\\&q=2}, 2019}}",
            "@misc{bad, title = {Open, url = {http://no.test/}\n@misc{a, url = {$A $B}}",
        ],
    );
    let dois =
        "@a{a, doi = {10.1000/a\\_b#c}}\n@a{b, doi = {http://dx.doi.org/10.1000/d%3C}}\n@a{c, DOI = {doi:10.1000/e}}";
    let expected = ["a_b%23c", "d%3C", "e"].map(|name| format!("https://doi.org/10.1000/{name}"));
    assert_eq!(seeds("dois.bib", dois, &[]), expected);
}

#[test]
fn pages_give_their_absolute_links() {
    all_give_both(
        "html",
        &["<!doctype html><link href='http://no.test/'><script>'<a href=\"http://no.test/\">'</script>\n\
           <!-- <a href='http://no.test/'> --><a href=#top></a><a href=/own></a><A class=x HREF=' $A\n'>http://no.test/</A>\n\
           <map><area href=\"$E\"></map><img src='http://no.test/'>"],
    );
    all_give_both(
        "md",
        &[
            "# Links\n\n* [http://no.test/]($A \"Title\") and [own](docs/a.md)\n* **$B**, ![logo](http://no.test/a.png)\n",
            "[one][1] `http://no.test/`\n\n```\nhttp://no.test/\n```\n\n| a |\n|---|\n|<$B>|\n\n[1]: $A\n",
            "Intro <a href=\"$E\">x</a> (see $A), [again]($A).\n",
        ],
    );
    assert_eq!(
        seeds("a.md", "See http://a.test/__init__.py and _http://b.test/_", &[]),
        ["http://a.test/__init__.py", "http://b.test/"]
    );
}

#[test]
fn long_markdown_is_cut_only_between_blocks() {
    let section = |n| format!("- [x](http://a.test/{n})\n\n```\n{}\n\nhttp://no.test/\n```\n\n", "code ".repeat(200));
    let found = seeds("long.md", (0..1200).map(section).join(""), &[]);
    assert!(found.len() == 1200 && found.iter().all(|iri| iri.starts_with("http://a.test/")));
}

#[test]
fn sitemaps_give_their_pages() {
    all_give_both(
        "xml",
        &[
            "<?xml version='1.0'?>\n<?xml-stylesheet href='http://no.test/'?><urlset xmlns='http://no.test/'><url><loc>\n$A\n</loc>\
             <image:image><image:loc>http://no.test/</image:loc></image:image></url><url><loc>$E</loc></url></urlset>",
            "<s:urlset><s:url><s:loc><![CDATA[$A]]></s:loc></s:url><s:url><s:loc>$B</s:loc></s:url></s:urlset>",
            "<sparql><results><result><binding><uri>$A</uri></binding><binding><uri>$E</uri></binding></result></results></sparql>",
        ],
    );
    let index = "<sitemapindex><sitemap><loc>http://a.test/1.xml</loc></sitemap></sitemapindex>";
    assert!(seeds_and_warnings("index.xml", index, &[]).1.contains("pages are not read"));
    assert!(
        refusal("cut.xml", b"<urlset><url><loc>http://a.test/</loc></url><url><loc>http://b", &[])
            .contains("cut short")
    );
}

#[test]
fn json_gives_a_column_of_flat_records_and_every_iri_of_others() {
    all_give_both(
        "json",
        &[
            r#"[{"id": 1, "url": "$A", "note": "fine"}, {"url": "$B", "note": "good"}, {"url": null, "note": "http://no.test/"}]"#,
            "{\"url\": \"$A\"}\n{\"url\": \"http://no.test/\", broken\n\n{\"url\": \"$B\"}\n",
            "{\n \"url\": \"$A\"\n}\n{\n \"url\": \"$B\"\n}\n",
            r#"["$A", "$B", "text"]"#,
            r#"{"a": "$A", "b": "$B"}"#,
            r#"{"one": {"website": "$A ", "about": "http://no.test/ is a dataset.", "example": [{"access_url": "$B"}]}}"#,
            r#"{"head": {"vars": ["s", "n"]}, "results": {"bindings": [{"s": {"type": "uri", "value": "$A"},
                "n": {"type": "literal", "datatype": "http://no.test/int", "value": "1"}}, {"s": {"value": "$B"}}]}}"#,
        ],
    );
    let flat = br#"[{"old": "http://a.test/", "new": "http://b.test/"}]"#;
    assert!(refusal("flat.json", flat, &[]).contains("--column"));
    assert_eq!(seeds("flat.json", flat, &["--column", "NEW"]), ["http://b.test/"]);
    let nested = r#"{"data": [{"home": "http://no.test/", "files": [{"title": "T", "url": "http://a.test/"}], "url": ["http://b.test/"]}]}"#;
    assert_eq!(seeds("nested.json", nested, &["--column", "url"]), ["http://a.test/", "http://b.test/"]);
    assert_eq!(
        seeds_and_warnings("nested.json", nested, &["--column", "files"]),
        (vec!["http://a.test/".into()], String::new())
    );
    assert!(refusal("cut.json", &flat[..40], &[]).contains("cut short"));
    assert!(refusal("deep.json", "[".repeat(100_000).as_bytes(), &[]).contains("128"));
}

#[test]
fn externallinks_are_read_in_either_layout() {
    all_give_both(
        "sql",
        &[
            "-- MySQL dump\nINSERT INTO `externallinks` VALUES (1,7,'$A','http://test.a./x','http://test.a./x'),\
             (2,7,'//b.test/y?p=1&q=2','http://test.b./y','http://test.b./y');\n",
            "INSERT INTO `page` VALUES (1,'http://no.test/');\nINSERT INTO `mw_externallinks` VALUES\n\
             (1,7,'http://test.a.','/~x_y--z'),\n(2,7,_binary 'https://test.b.',0x2F793F703D3126713D32),\n(3,7,'mailto:test.a.@me',NULL);\n",
        ],
    );
    let odd = r"INSERT INTO `externallinks` VALUES (1,1,'http://V4.192.0.2.1.:81','/a\'),(;'),(2,1,'http://V6.2001.DB8.0.0.0.0.0.1.',NULL);";
    assert_eq!(seeds("odd.sql", odd, &[]), ["http://192.0.2.1:81/a'),(;", "http://[2001:db8::1]/"]);
    assert!(refusal("cut.sql", &odd.as_bytes()[..odd.len() - 1], &[]).contains("cut short"));
}

#[test]
fn a_file_of_an_unknown_kind_gets_the_list_of_kinds() {
    let files: [(&str, &[u8]); 5] = [
        ("paper.pdf", b"%PDF-1.4\n/URI (http://a.test/)\n"),
        ("picture.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR http://a.test/"),
        ("feed.xml", b"<feed xmlns='http://www.w3.org/2005/Atom'><id>http://a.test/</id></feed>"),
        ("iwlinks.sql", b"INSERT INTO `iwlinks` VALUES (1,'http://test.a.');\n"),
        ("prose.txt", b"No links here.\n"),
    ];
    for (name, content) in files {
        assert!(refusal(name, content, &[]).contains("BibTeX, a sitemap"), "{name}");
    }
}

#[test]
fn an_index_gives_the_original_urls() {
    all_give_both(
        "cdx",
        &[
            "test,a)/x 20200101000000 $A text/html 302 D http://no.test/ - 1 1 f\ntest,b)/y 20200101000000 $B text/html 200 D - - 1 2 f\n",
            "test,a)/x 20200101000000 {\"url\": \"$A\", \"redirect\": \"http://no.test/\"}\ntest,b)/y 20200101000000 {\"url\": \"$B\"}\n",
            r#"[["urlkey","timestamp","original"],["test,a)/x","20200101000000","$A"],["test,b)/y","20200101000000","$B"]]"#,
        ],
    );
}
