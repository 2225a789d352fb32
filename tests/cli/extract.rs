use std::io::Read;

use crate::support::Scratch;

const DUMP: &str = include_str!("../../fixtures/wiki.xml");

fn expected() -> String {
    let page = "<http://de.dbpedia.org/resource/Björk_&_%22Co%22%3F>";
    let other = "<http://de.dbpedia.org/resource/Bjork>";
    let label = "<http://www.w3.org/2000/01/rdf-schema#label>";
    let link = "<http://dbpedia.org/ontology/wikiPageExternalLink>";
    format!(
        r#"{page} {label} "Björk & \"Co\"?"@de .
{page} {link} <http://a.test/1> .
{page} {link} <http://a.test/2> .
{page} {link} <https://b.test/x?y=1> .
{other} {label} "Bjork"@de .
{other} <http://dbpedia.org/ontology/wikiPageRedirects> {page} .
"#
    )
}

#[test]
fn articles_become_triples_in_the_format_that_the_name_asks_for() {
    let scratch = Scratch::new();
    scratch.write("wiki.xml", DUMP);
    let printed = scratch.run(&["extract", "wiki.xml"]);
    assert_eq!(printed.stdout, expected());
    assert_eq!(printed.stderr, "labels: 2, redirects: 1, external links: 3\n");
    for name in ["out.nt.gz", "out.nt.zst", "out.nt.bz2"] {
        scratch.run(&["extract", "wiki.xml", "wiki.xml", "-o", name]);
        assert!(!ldhealth::io::input::is_seekable(&scratch.path(name)).unwrap());
        let mut text = String::new();
        ldhealth::io::input::open(&scratch.path(name)).unwrap().read_to_string(&mut text).unwrap();
        assert_eq!(text, expected().repeat(2));
    }
}

#[test]
fn a_dump_of_many_blocks_and_no_ns_elements_loses_no_page() {
    let scratch = Scratch::new();
    let (header, _) = DUMP.split_once("<page>").unwrap();
    let page = |n: usize| {
        let prefix = ["", "Diskussion:"][n % 2];
        format!("<page><title>{prefix}{n}</title><text>{:2000} http://a.test/{n}</text></page>", "")
    };
    scratch.write("wiki.xml", format!("{header}{}</mediawiki>", (0..1000).map(page).collect::<String>()));
    let printed = scratch.run(&["extract", "wiki.xml", "--namespace", "urn:page:"]);
    let links: Vec<_> = printed.stdout.lines().filter_map(|line| line.split_once("a.test/")).collect();
    assert_eq!(links.len(), 500);
    for ((start, end), n) in links.into_iter().zip((0..).step_by(2)) {
        assert!(start.starts_with(&format!("<urn:page:{n}>")) && end == format!("{n}> ."));
    }
}

#[test]
fn a_bad_dump_is_named_and_leaves_no_file() {
    let scratch = Scratch::new();
    let cuts = [DUMP.find("and again").unwrap(), DUMP.find("</mediawiki>").unwrap()];
    for (content, cause) in
        [(&DUMP[..cuts[0]], "cut short"), (&DUMP[..cuts[1]], "cut short"), ("<a/>", "not a MediaWiki")]
    {
        scratch.write("bad.xml", content);
        let message = scratch.exits(1, &["extract", "bad.xml", "-o", "out.nt"]).stderr;
        assert!(message.contains("bad.xml") && message.contains(cause), "{message}");
        assert!(!scratch.path("out.nt").exists());
    }
}
