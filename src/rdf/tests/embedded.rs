use super::*;

fn page(body: &str) -> String {
    brief(&document("text/html", format!("<!doctype html><html prefix='v: http://v.test/'><body>{body}")))
}

#[test]
fn a_page_gives_its_title_base_and_alternate() {
    let html = r#"<!doctype html><TITLE> Not
        found &amp; gone </TITLE><!-- <link rel=alternate type=text/turtle href=no> -->
        <link rel=alternate type=application/rss+xml href=feed><base href="/x/">
        <link href="d.ttl?a&amp;b" REL="meta Alternate" type="text/turtle"><p>Text</p>
        <script>"<script type='application/ld+json'>"</script>
        <script type="application/ld&#x2B;json">{"@id": "s", "urn:p": "a"}</script><p property="urn:p">RDFa</p>"#;
    let found = read(html.as_bytes(), None, BASE, &Options::default(), &NoContexts).unwrap();
    assert_eq!(found.title.as_deref(), Some("Not found & gone"));
    let webpage = found.webpage.as_ref().unwrap();
    assert_eq!(webpage.rdf_links, [(0, "d.ttl?a&b".to_owned())]);
    assert_eq!((webpage.base.as_deref(), webpage.text.as_str()), (Some("http://a.test/x/"), "Text\nRDFa"));
    assert_eq!((brief(&found).as_str(), found.result), ("x/s urn:p 'a'", ParseResult::Clean));
}

#[test]
fn rdfa() {
    let cases = [
        ("<p property=v:p lang=de>a<b>b</b></p><a rel=nofollow href=x></a>", "d p 'ab'@de"),
        ("<meta property=og:title content=a>", "d http://ogp.me/ns#title 'a'"),
        ("<div about=s typeof=v:T><a property=v:p href=o></a></div>", "s type T; s p o"),
        ("<div about=s rel=v:p rev=v:q><div><i about=o></i></div></div>", "s p o; o q s"),
        (
            "<div property=v:p typeof=v:T><time property=v:q>2020-01</time></div>",
            "_:b0 type T; d p _:b0; _:b0 q '2020-01'^^gYearMonth",
        ),
        ("<p about=s><i property=v:p inlist>a</i></p>", "_:b0 first 'a'; _:b0 rest nil; s p _:b0"),
        ("<p prefix='v: urn:inner:'></p><p property=v:p>a</p>", "d p 'a'"),
        ("<p about=s property=rdfa:copy resource=#x></p><p about=#x typeof=rdfa:Pattern property=v:p>a</p>", "s p 'a'"),
    ];
    for (body, statements) in cases {
        assert_eq!(page(body), statements, "{body}");
    }
}

#[test]
fn microdata_values() {
    let cases = [
        ("<span itemprop=p lang=de>a<b>b</b></span>", "'ab'@de"),
        ("<meta itemprop=p content=a>", "'a'"),
        ("<span itemprop=p content=a>x</span>", "'a'"),
        ("<a itemprop=p href=o>x</a>", "o"),
        ("<img itemprop=p src=/o>", "o"),
        ("<object itemprop=p data=o></object>", "o"),
        ("<a itemprop=p>x</a>", "''"),
        ("<data itemprop=p value=-3>x</data>", "'-3'^^integer"),
        ("<meter itemprop=p value=0.5></meter>", "'0.5'^^double"),
        ("<time itemprop=p datetime=2020-01-02T03:04:05Z>x</time>", "'2020-01-02T03:04:05Z'^^dateTime"),
        ("<time itemprop=p>PT5M</time>", "'PT5M'^^duration"),
        ("<time itemprop=p>soon</time>", "'soon'"),
    ];
    for (property, object) in cases {
        let body = format!("<div itemscope itemid=s itemtype=http://v.test/T>{property}</div>");
        assert_eq!(page(&body), format!("s type T; s p {object}"), "{property}");
    }
}

#[test]
fn microdata_items() {
    let cases = [
        ("<p itemprop=p>outside any item</p>", ""),
        ("<p itemscope><i itemprop='p urn:q'>a</i>", "_:b0 d#p 'a'; _:b0 urn:q 'a'"),
        ("<p itemscope itemid=s itemtype='http://v.test/ns#T relative'><i itemprop=p>a</i>", "s type ns#T; s ns#p 'a'"),
        (
            "<p itemscope itemid=s itemtype=http://v.test/T><i itemprop=p itemscope><b itemprop=q>a</b></i>",
            "s type T; s p _:b0; _:b0 q 'a'",
        ),
        ("<p itemscope itemid=s><a itemprop-reverse=urn:p href=o></a>", "o urn:p s"),
        ("<p itemscope itemid=s itemref='x x none'><p id=x><i itemprop=urn:p>a</i>", "s urn:p 'a'"),
        (
            "<p itemscope itemid=s itemref=x><p id=x itemprop=urn:p itemscope itemref=y><p id=y itemprop=urn:q itemscope itemref=x>",
            "s urn:p _:b0; _:b0 urn:q _:b1; _:b1 urn:p _:b0",
        ),
    ];
    for (body, statements) in cases {
        assert_eq!(page(body), statements, "{body}");
    }
}

#[test]
fn kinds_are_read_and_written_as_a_list() {
    assert_eq!("RDFa, jsonld".parse::<Extract>().unwrap().to_string(), "jsonld,rdfa");
    assert!("rdfa,".parse::<Extract>().is_err());
}
