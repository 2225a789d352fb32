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
        assert_eq!(scratch.read_unpacked(name), expected().repeat(2));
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

const INFOBOXES: &str = include_str!("../../fixtures/wiki-infoboxes.xml");
const MAPPED: [&str; 6] = ["--datasets", "mapped", "--mappings", "mappings.xml", "--ontology", "ontology.ttl"];

fn with_mappings(dump: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("wiki.xml", dump);
    scratch.write("mappings.xml", include_str!("../../fixtures/wiki-mappings.xml"));
    scratch.write("ontology.ttl", include_str!("../../fixtures/wiki-ontology.ttl"));
    scratch
}

/// The triples with only the last part of each IRI, and without the article as their subject.
fn abbreviated(triples: &str) -> Vec<String> {
    let namespace = regex::Regex::new(r"<http://[^>]*(?:dbpedia|w3|purl|xmlns|georss)\.[^>]*[/#]([^>]*)>").unwrap();
    let short = |line| namespace.replace_all(line, "$1").replace('"', "'");
    triples.lines().map(|line| short(line).trim_start_matches("Musterbach ").trim_end_matches(" .").into()).collect()
}

#[test]
fn parameters_become_typed_values_with_no_markup() {
    let printed = with_mappings(INFOBOXES).run(&["extract", "wiki.xml", "--datasets", "page-links,Infobox,categories"]);
    let expected = [
        "name 'Musterbach'@de",
        "art 'kleiner Bach'@de",
        "länge '12.5'^^decimal",
        "einzugsGebiet '2'^^squareKilometre",
        "orte Oberdorf",
        "orte Unterdorf",
        "fische '1200'^^integer",
        "erwähnt '1604-03-03'^^date",
        "schifffahrt '1820–95'@de",
        "quelle '-50.5 -8.25'",
        "web <http://bach.test>",
        "brücke 'Alte Brücke'@de",
        "subject Kategorie:Fluss",
        "wikiPageWikiLink Oberdorf",
        "wikiPageWikiLink Unterdorf",
        "wikiPageWikiLink Ortsteil",
        "wikiPageWikiLink Bach",
        "wikiPageWikiLink Ufer",
    ];
    assert_eq!(abbreviated(&printed.stdout), expected);
    assert!(printed.stdout.contains("<http://de.dbpedia.org/property/name>"));
}

#[test]
fn mappings_apply_through_redirects_also_on_stdin() {
    let scratch = with_mappings(INFOBOXES);
    let printed = scratch.run(&[&["extract", "wiki.xml"], &MAPPED[..]].concat());
    let expected = [
        "type Brook",
        "type Stream",
        "name 'Musterbach'@de",
        "length '12500'^^double",
        "length '12.5'^^kilometre",
        "area '2000000'^^double",
        "town Oberdorf",
        "town Unterdorf",
        "fish '1200'^^nonNegativeInteger",
        "mentioned '1604-03-03'^^date",
        "from '1820'^^gYear",
        "until '1895'^^gYear",
        "source Musterbach__source__1",
        "Musterbach__source__1 type SpatialThing",
        "Musterbach__source__1 lat '-50.5'^^float",
        "Musterbach__source__1 long '-8.25'^^float",
        "Musterbach__source__1 point '-50.5 -8.25'",
        "Musterbach__Bridge__2 name 'Alte Brücke'@de",
        "Musterbach__Bridge__2 type Bridge",
        "bridge Musterbach__Bridge__2",
        "town Seestadt",
    ];
    assert_eq!(abbreviated(&printed.stdout), expected);
    assert!(printed.stderr.contains("CalculateMapping: 2"), "{}", printed.stderr);
    let stdin = std::fs::File::open(scratch.path("wiki.xml")).unwrap();
    let piped = scratch.command(&[&["extract", "-"], &MAPPED[..]].concat()).stdin(stdin).output().unwrap();
    assert_eq!(String::from_utf8(piped.stdout).unwrap(), printed.stdout);
    scratch.exits(2, &["extract", "wiki.xml", "--datasets", "mapped"]);
    scratch.write("ontology.ttl", "<urn:a> <urn:b> <urn:c> .");
    assert!(scratch.exits(1, &[&["extract", "wiki.xml"], &MAPPED[..]].concat()).stderr.contains("ontology.ttl"));
}

#[test]
fn hostile_pages_stop_at_a_limit_and_later_pages_are_still_read() {
    let page = |piece: &str| {
        format!("<page><title>H</title><ns>0</ns><revision><text>{}</text></revision></page>", piece.repeat(20_000))
    };
    let pieces =
        ["{{a|", "[[a|", "{{flussbox|Art=Bach}}", "&lt;ref&gt;[http://", "]]]}}[", "{{ubl|{{small|(", "&lt;b "];
    let scratch = with_mappings(&INFOBOXES.replacen("<page>", &(pieces.map(page).concat() + "<page>"), 1));
    let printed =
        scratch.run(&[&["extract", "wiki.xml", "--datasets", "links,infobox,page-links"], &MAPPED[..]].concat());
    assert!(printed.stderr.contains("templates skipped at a limit: 18000"), "{}", printed.stderr);
    assert!(abbreviated(&printed.stdout).contains(&"town Oberdorf".into()));
}

#[test]
fn a_dump_of_wikidata_is_refused() {
    let page =
        "<page><title>Q1</title><ns>0</ns><revision><model>wikibase-item</model><text>{}</text></revision></page>";
    let scratch = with_mappings(&format!("{}{page}</mediawiki>", DUMP.split_once("<page>").unwrap().0));
    assert!(scratch.exits(1, &["extract", "wiki.xml", "-o", "out.nt"]).stderr.contains("no article in wikitext"));
    assert!(!scratch.path("out.nt").exists());
}
