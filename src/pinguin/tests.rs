use super::*;
use crate::rdf::{self, NoContexts, Options};

fn iri(text: &str) -> Iri {
    Iri::parse(text).unwrap()
}

/// The chain is written as URLs with `301`, `303` or `alt` between them.
fn facts(chain: &str, turtle: &str) -> Facts {
    let words: Vec<&str> = std::iter::once("seed").chain(chain.split(' ')).collect();
    let via = |word| match word {
        "seed" => Via::Seed,
        "301" => Via::Redirect,
        "303" => Via::SeeOther,
        _ => Via::Alternate,
    };
    let chain: Vec<Member> = words.chunks(2).map(|pair| Member { iri: iri(pair[1]), via: via(pair[0]) }).collect();
    let turtle = format!("PREFIX : <urn:v:> PREFIX foaf: <http://xmlns.com/foaf/0.1/> {turtle}");
    let document =
        rdf::read(turtle.as_bytes(), None, words[words.len() - 1], &Options::default(), &NoContexts).unwrap();
    assert_eq!(document.errors, 0);
    Facts::new(&chain, &document)
}

fn found(cdiri: &str, rule: Rule) -> Decision {
    Decision::Found { cdiri: cdiri.to_owned(), rule }
}

fn answer(asked: &str, final_url: Option<&str>, is_subject: bool) -> [Validation; 1] {
    [Validation { iri: iri(asked), final_url: final_url.map(iri), is_subject }]
}

#[test]
fn rules_that_need_no_validation() {
    let cases = [
        ("http://a.test/r", "<#a> :p 1 .", found("http://a.test/r", Rule::Direct)),
        ("http://a.test/", "<http://A.test> :p 1 .", found("http://A.test", Rule::Direct)),
        ("http://a.test/Bj%c3%b6rk", "<Bjo\u{308}rk> :p 1 .", found("http://a.test/Bjo\u{308}rk", Rule::Direct)),
        ("http://a.test/r 301 http://a.test/s", "<s> :p 1 . <r> :p 1 .", found("http://a.test/r", Rule::Direct)),
        (
            "http://a.test/r 301 http://a.test/s 301 http://a.test/t",
            "<t> :p 1 . <s> :p 1 .",
            found("http://a.test/s", Rule::Redirect),
        ),
        ("http://a.test/r 303 https://a.test/r", "<> :p 1 .", found("https://a.test/r", Rule::Scheme)),
        ("http://a.test/r 303 http://a.test/d", "<#it> :p 1, 2 . <x> :p 1 .", Decision::NotFound),
        ("http://a.test/r alt http://a.test/d", "<#it> :p 1, 2 . <x> :p 1 .", found("http://a.test/d", Rule::Topic)),
        ("http://a.test/ns/Typo 301 https://a.test/ns/", "<> :p 1 .", Decision::NotFound),
        ("http://a.test/news/r 301 http://b.test/pt-BR/index.php", "<> :p 1 .", Decision::NotFound),
        ("http://a.test/ns/index.html 301 http://a.test/ns/", "<> :p 1 .", found("http://a.test/ns/", Rule::Redirect)),
        ("http://a.test/ 301 http://a.test/en/", "<> :p 1 .", found("http://a.test/en/", Rule::Redirect)),
        ("http://a.test/r 301 http://a.test/?p=7", "<> :p 1 .", found("http://a.test/?p=7", Rule::Redirect)),
        ("http://a.test/r", "[] :url <r> .", found("http://a.test/r", Rule::Mention)),
        ("http://a.test/r", "[] :url 'http://a.test/r' . <x> <r> 1 .", Decision::NotFound),
        ("http://a.test/r 303 http://a.test/d", "<d> :p 1 . <x> :p 1 .", Decision::NotFound),
        ("http://a.test/r 303 http://a.test/d 301 http://a.test/e", "[] :p <e> .", Decision::NotFound),
        ("http://a.test/r", "<x> foaf:primaryTopic <y> .", Decision::NotFound),
    ];
    for (chain, turtle, expected) in cases {
        assert_eq!(facts(chain, turtle).decide(&[]), expected, "{chain}: {turtle}");
    }
}

#[test]
fn no_rule_yields_a_root_for_a_deeper_seed() {
    for via in ["301", "303", "alt"] {
        for turtle in ["</> :p 1 .", "<https://a.test> :p 1 .", "[] foaf:primaryTopic </#site> ."] {
            assert_eq!(facts(&format!("http://a.test/r {via} http://a.test/"), turtle).decide(&[]), Decision::NotFound);
        }
    }
}

#[test]
fn a_twin_must_describe_itself() {
    let twin = "http://a.test/r";
    let facts = facts("https://a.test/r", "<http://a.test/r> :p <r> .");
    assert_eq!(facts.decide(&[]), Decision::Validate(ValidationRequest { iri: iri(twin), needs_document: true }));
    assert_eq!(facts.decide(&answer(twin, Some(twin), true)), found(twin, Rule::Scheme));
    assert_eq!(facts.decide(&answer(twin, Some(twin), false)), found("https://a.test/r", Rule::Mention));
    assert_eq!(facts.decide(&answer(twin, None, false)), found("https://a.test/r", Rule::Mention));
}

#[test]
fn a_topic_must_lead_to_the_same_document() {
    let topic = "http://a.test/thing";
    for turtle in [
        "<x> foaf:primaryTopic <y> . <> foaf:primaryTopic <http://a.test/thing#it> .",
        "<wiki> foaf:primaryTopic <http://a.test/thing> . <x> :p 1, 2, 3 .",
        "<http://a.test/thing> :p 1, 2 . <x> :p <http://a.test/thing> . <y> :p 1 . <z> :p 1 .",
    ] {
        let facts = facts("https://a.test/page alt https://a.test/data", turtle);
        assert_eq!(facts.decide(&[]), Decision::Validate(ValidationRequest { iri: iri(topic), needs_document: false }));
        assert_eq!(facts.decide(&answer(topic, Some("http://a.test/data"), false)), found(topic, Rule::Topic));
        assert_eq!(facts.decide(&answer(topic, Some("http://a.test/other"), true)), Decision::NotFound);
    }
}

#[test]
fn subjects_are_listed_by_frequency() {
    let facts = facts("http://a.test/r", "<x> :p 1 . <y#a> :p 1 . <y#b> :p 1 . [] :p 1, 2, 3 .");
    assert_eq!(facts.subjects(), [("http://a.test/y".to_owned(), 2), ("http://a.test/x".to_owned(), 1)]);
}
