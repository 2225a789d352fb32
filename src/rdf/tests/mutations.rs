//! Seeded damage to a document of each syntax. `PROPTEST_CASES=200000` makes it a long run.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;
use crate::rdf::sink::Sink;
use crate::rdf::turtle::Turtle;

const TRIG: &str = r#"@prefix : <http://v.test/> . # a 'note' <x
BASE <http://b.test/>
:s :p "a. b; c"@en-gb, 'é\n', """long . "x"
""" , 12.5e3, -7, true ; a :T.a\.b ; :q "1"^^:t .
GRAPH <g> { _:x :p <o#f>, [ :q ( 1 :o ) ] . :s :p :o }
:last :p :Berlin ."#;

const PIECES: [&str; 32] = [
    "", " ", "\n", "\r", "<", ">", "</", "/>", "\"", "'", "\"\"\"", "\\", "\\u", "#", ".", ";", ",", ":", "@", "[",
    "]", "{", "}", "(", "&", "%", "é", "\0", "_:", "null", "<!--", "//",
];

fn samples() -> Vec<String> {
    let json = r#"{"@context": ["c", {"l": {"@id": "urn:l", "@container": "@list"}, "@base": "b/"}], "@graph": [{"@id": "s", "@type": "T",
        "l": [1, 2.5, [true]], "p": {"@value": "é", "@language": "en"}, "@reverse": {"p": {"@id": "_:b"}}}]}"#;
    let xml =
        "<v:T rdf:about='&e;' xml:base='http://b.test/' v:a='1'><v:p xml:lang='en' rdf:ID='i'>é<![CDATA[x]]></v:p>
        <v:p rdf:parseType='Literal'><b>x</b></v:p><v:p rdf:parseType='Collection'><v:T rdf:nodeID='n'/></v:p>
        <rdf:li rdf:parseType='Resource'><v:p rdf:resource='o'/></rdf:li></v:T><v:T><v:p><v:T/></v:p></v:T>";
    let html = "<base href=b/><title>T</title><link rel=alternate type=text/turtle href=t><div vocab=urn:v: typeof=T prefix='v: urn:w:'>
        <a rel=p rev=v:q inlist><time about=[_:b] property=p>2020</time></a></div><p itemscope itemtype=urn:T itemref=x><a id=x itemprop=p href=o>";
    vec![
        TRIG.to_owned(),
        "<http://a.test/s> <urn:p> \"é\\n\"@en <urn:g> .\n_:b <urn:p> \"1\"^^<urn:t> .\r\n_:b <urn:p> _:c .\n"
            .to_owned(),
        json.to_owned(),
        rdf_xml("<?xml version='1.0'?><!DOCTYPE rdf:RDF [<!ENTITY e 'x'>]>", xml),
        scripts(&[json]) + html,
    ]
}

fn mutated(samples: Vec<String>) -> impl Strategy<Value = Vec<u8>> {
    let edits = prop::collection::vec((any::<Index>(), 0..6usize, select(&PIECES[..]), any::<Index>()), 0..5);
    (select(samples), edits).prop_map(|(sample, edits)| {
        let mut body = sample.into_bytes();
        for (at, cut, piece, from) in edits {
            let at = at.index(body.len());
            // The empty piece stands for a stretch of the document itself.
            let own = body[from.index(body.len())..].iter().take(24).copied();
            let piece: Vec<u8> = if piece.is_empty() { own.collect() } else { piece.into() };
            body.splice(at..body.len().min(at + cut), piece);
        }
        body
    })
}

fn read_mutant(body: &[u8]) -> Document {
    let contexts = Known::new(&[("http://a.test/c", r#"{"@vocab": "urn:v:"}"#), ("http://a.test/b/c", "{}")]);
    read(body, None, BASE, &everything(), &contexts).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_damage_gives_valid_n_quads_and_no_panic(body in mutated(samples())) {
        let found = read_mutant(&body);
        let text = String::from_utf8_lossy(&body);
        prop_assert!(!found.problems.iter().any(|it| it.message.starts_with(guard::PANICKED)), "{:?}\n{text}", found.problems);
        let checked: Result<Vec<_>, _> = oxttl::NQuadsParser::new().for_slice(found.statements.as_nquads()).collect();
        prop_assert_eq!(checked.map(|quads| quads.len() as u64).ok(), Some(found.triples), "{}", text);
    }

    #[test]
    fn turtle_is_read_as_the_library_reads_it_and_alike_in_any_pieces(body in mutated(vec![TRIG.to_owned()]), size in 1..40usize) {
        let (mut whole, mut pieces) = (Sink::new(&Options::default()), Sink::new(&Options::default()));
        prop_assert!(turtle::read(&body, Some(BASE), &mut whole).is_ok());
        let mut reader = Turtle::new(Some(BASE), 1);
        prop_assert!(body.chunks(size).chain([&[][..]]).all(|piece| reader.push(piece, &mut pieces).is_ok()));
        let text = String::from_utf8_lossy(&body);
        let library: Result<Vec<_>, _> = oxttl::TriGParser::new().with_base_iri(BASE).unwrap().for_slice(&body).collect();
        if let Ok(quads) = library {
            prop_assert_eq!((whole.findings.triples, whole.findings.errors), (quads.len() as u64, 0), "{}", text);
        }
        prop_assert_eq!(whole.findings.errors, pieces.findings.errors, "{}", text);
        let [whole, pieces] = [whole, pieces].map(|sink| sink.batch.into_distinct());
        prop_assert_eq!(whole.as_nquads(), pieces.as_nquads(), "{}", text);
    }
}

#[test]
fn a_document_that_is_cut_off_states_nothing_new() {
    let grounded = |document: Document| -> BTreeSet<String> {
        document.statements.as_nquads().lines().filter(|line| !line.contains("_:")).map(str::to_owned).collect()
    };
    for sample in &samples()[..4] {
        let whole = read_mutant(sample.as_bytes());
        assert_eq!(whole.result, ParseResult::Clean, "{:?}", whole.problems);
        let whole = grounded(whole);
        // Turtle that is cut just after the dot in a number or a name is a whole, valid document.
        for len in (0..sample.len()).filter(|&len| !sample.as_bytes()[..len].ends_with(b".")) {
            let part = grounded(read_mutant(&sample.as_bytes()[..len]));
            assert!(part.is_subset(&whole), "{len}: {:?}", part.difference(&whole));
        }
    }
}
