use super::*;

#[track_caller]
fn check(content_type: &str, body: impl AsRef<[u8]>, statements: &str, errors: u64) {
    let found = document(content_type, &body);
    let context = format!("{}\n{:?}", String::from_utf8_lossy(body.as_ref()), found.problems);
    assert_eq!((brief(&found).as_str(), found.errors), (statements, errors), "{context}");
}

#[test]
fn a_bad_line_costs_only_itself() {
    let body = b"<urn:s> <urn:p> \"a\" .\r\n<urn:s> <urn:p> \"open .\r<urn:s> <urn:p> \"\xff\" .\n<urn:s> <urn:p> <urn:a b> .\n<urn:s> <urn:p> \"\\uD83D\\uDE00\" .";
    check("application/n-triples", body, "urn:s urn:p 'a'; urn:s urn:p '😀'", 3);
    let lines: Vec<_> = document("", body).problems.iter().map(|it| it.position.unwrap().line).collect();
    assert_eq!(lines, [2, 3, 4]);
}

#[test]
fn turtle_keeps_sound_clauses_and_invents_nothing() {
    let cases = [
        (":s :p :a ; no:p :x ; :p :b .", "s p a; s p b", 1),
        (":s :p :a, no:x, :b .", "s p a; s p b", 1),
        (":s :p :a ; :p no:x ; . :t :p :b .", "s p a; t p b", 1),
        (":s :p <a b>, 'x'@abcdefghij, :b .", "s p b", 2),
        (":s :p :Canada–Germany ; :p :b .", "s p b", 1),
        (":s :p :a ; :p :x :q :y :r :z ; :p :y . :t :p :b .", "s p a; t p b", 1),
        (":s :p :a\n:t :p :x ; :p :y . :u :p :b .", "u p b", 1),
        (":s :p 'open ;\n :p :b .", "s p b", 1),
        (":s :p '\\u' ; :p :b .", "s p b", 1),
        (":s :p '''bad \\q :x :y :z . ''' ; :p :b .", "s p b", 1),
        (":s :p [ :p :x . :t :p :b .", "t p b", 1),
        (":s :says { :x :y :z . :x :y :w } . :t :p :b .", "t p b", 2),
        (":g { :s no:p :x . :s :p :a } :s :p :b .", "s p a g; s p b", 1),
        ("no:g { :s :p :x . :s :p :y } :s :p :b .", "s p b", 1),
        (":s :p :a . :s :p :Ber", "s p a", 1),
        (":s :p :a ;", "s p a", 1),
        (":s :p 1.5, :a.b, 'x'@en.:t :p 1.", "s p '1.5'^^decimal; s p a.b; s p 'x'@en; t p '1'^^integer", 0),
    ];
    for (turtle, statements, errors) in cases {
        check("text/turtle", format!("PREFIX : <http://v.test/>\n{turtle}"), statements, errors);
    }
    let problem = &document("", "@prefix : <urn:v:> .\n:é :p :o ;\n  :é no:x .").problems[0];
    assert_eq!(problem.to_string(), "line 3, column 6: The prefix no: has not been declared");
}

#[test]
fn rdf_xml_skips_broken_elements() {
    let cases = [
        ("<v:p>a<!-- -->&amp;<![CDATA[<b]]>\r\n</v:p>", "s p 'a&b\\n'; s p 'z'", 0),
        ("<v:p resource='o'/><v:p xml:lang=''>a</v:p>", "s p o; s p 'a'; s p 'z'", 0),
        ("<no:p>x</no:p>", "s p 'z'", 1),
        ("<v:p>x&nbsp;y</v:p>", "s p 'z'", 1),
        ("<v:p>x<br>y</v:p>", "s p 'z'", 1),
        ("<v:p>x<v:b>y</v:b></v:p>", "s p 'z'", 1),
        ("<v:p><no:T/></v:p>", "s p 'z'", 1),
        ("<v:p>a</w:p>", "s p 'a'; s p 'z'", 1),
        ("<v:p>x</v:q>y</v:p>", "s p 'z'", 1),
        ("stray <v:p rdf:resource='a b'/>", "s p 'z'", 2),
    ];
    let two_nodes = |properties: &str| {
        rdf_xml(
            "",
            &format!("<rdf:Description rdf:about='s'>{properties}<v:p>z</v:p></rdf:Description>\n<v:T rdf:about='t'/>"),
        )
    };
    for (properties, statements, errors) in cases {
        check("", two_nodes(properties), &format!("{statements}; t type T"), errors);
    }
    check("", two_nodes("<v:p rdf:nodeID='1 2'><v:q/></v:p>"), "t type T", 1);
    let whole = two_nodes("<v:p>a</v:p>");
    check("", &whole[..whole.find("z<").unwrap() + 1], "s p 'a'", 1);
    let prolog = "<!DOCTYPE rdf:RDF [<!ENTITY a 'x'><!ENTITY b \"&a;'\"><!ENTITY f SYSTEM 'other.xml'>]>";
    check(
        "",
        rdf_xml(prolog, "<rdf:Description rdf:about='&a;'><v:p>&b;</v:p><v:p>&f;</v:p></rdf:Description>"),
        "x p 'x''",
        1,
    );
}

#[test]
fn json_ld_counts_what_it_drops() {
    let label = "application/ld+json";
    check(label, r#"[{"@id": "a b", "urn:p": "x"}, {"@id": "s", "urn:p": "a"}]"#, "s urn:p 'a'", 1);
    check(label, r#"{"@id": "s", "undefined": {"@id": "t", "urn:p": "x"}, "urn:p": "a"}"#, "s urn:p 'a'", 0);
    check(label, r#"{"@id": "s", "urn:p": ["a", {"@value": "x", "@lang"#, "s urn:p 'a'", 1);
    check(label, r#"{"@id": "s", "urn:p": ["a", 12"#, "s urn:p 'a'", 1);
}

#[test]
fn script_blocks_are_mended_or_skipped() {
    let node = r#"{"@id": "s", "urn:p": "a"}"#;
    for block in [
        format!("{node};"),
        format!("//<![CDATA[\n{node}\n//]]>"),
        format!("/* <![CDATA[ */{node};/* ]]> */"),
        node.replace('a', "\n"),
    ] {
        let found = document("text/html", scripts(&[&block]));
        assert_eq!((found.result, found.triples), (ParseResult::Repaired, 1), "{block}");
    }
    let found = document("text/html", scripts(&[node, "\n  {\"@id\": \"t\", \"urn:p\": 1, oops}", " "]));
    assert_eq!((found.result, found.triples, found.errors), (ParseResult::Partial, 1, 1));
    assert_eq!(found.problems[0].position, Some(Position { line: 3, column: 28 }));
}

#[test]
fn an_alias_beside_id_renames_nothing() {
    for node in
        [r#""@id": "s", "id": "sku", "urn:p": "a""#, r#""id": {"id": "x", "@id": "y"}, "urn:p": "a", "@id": "s""#]
    {
        let json = format!(r#"{{"@context": "c", "@graph": [{{{node}}}, {{"id": "t", "urn:p": "b"}}]}}"#);
        let contexts = Known::new(&[("http://a.test/c", r#"{"id": "@id"}"#)]);
        let found = read(json.as_bytes(), None, BASE, &everything(), &contexts).unwrap();
        assert_eq!((brief(&found).as_str(), found.result), ("s urn:p 'a'; t urn:p 'b'", ParseResult::Repaired));
    }
}

#[test]
fn a_search_template_is_no_error() {
    let result = |target: &str| {
        let json = format!(r#"{{"@id": "s", "urn:p": "a", "urn:target": {{"@id": "{target}"}}}}"#);
        let item = format!("<p itemscope itemid=s><link itemprop=urn:target href='{target}'>");
        let found = document("text/html", scripts(&[&json]) + &item);
        assert_eq!(brief(&found), "s urn:p 'a'");
        found.result
    };
    assert_eq!(result("http://a.test/?q={search_term_string}"), ParseResult::Clean);
    assert_eq!(result("/find{?q,page}"), ParseResult::Clean);
    assert_eq!(result("http://a.test/{{url}}"), ParseResult::Partial);
}

#[test]
fn xml_base_is_resolved_against_the_outer_base() {
    let nodes = "<v:T xml:base='' rdf:ID='a'/><v:T xml:base='x/y/' rdf:about='b'><v:p xml:base='../z/' rdf:resource='c'/></v:T>";
    let found = document("application/rdf+xml", rdf_xml("", nodes));
    assert_eq!(brief(&found), "d#a type T; x/y/b type T; x/y/b p x/z/c");
}

#[test]
fn a_panic_is_one_error() {
    let mut sink = sink::Sink::new(&Options::default());
    assert!(guard::guarded(&mut sink, |_| panic!("on purpose")).is_ok());
    assert_eq!(sink.findings.summary(None).problems[0].message, "the parser failed: on purpose");
}
