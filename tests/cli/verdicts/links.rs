//! The ways from a page to its RDF, and the digest of what is found.

use ldhealth::sim::{Reply, Site, http};

use super::{crawl, only, page};
use crate::support::rows;
use crate::web::Trial;

const FEED: &str = r#"<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/">
    <channel r:about="/r"><title>Blog</title></channel></r:RDF>"#;

#[test]
fn links_and_refreshes_lead_to_rdf_and_feeds_do_not() {
    let found = "describes_itself direct";
    let linking = |reply| {
        let feed = Reply::ok("application/rdf+xml", FEED);
        only([("/r", reply), ("/data", Reply::about("/r")), ("/feed", feed), ("/v/data", Reply::about("/r"))])
    };
    let link = |rel: &str, href: &str| format!("<link rel='{rel}' type=application/rdf+xml href={href}>");
    let with_header = |name, value, body| Reply::new(200, &[(name, value)], body);
    let context = Reply::ok("application/ld+json", r#"{"@context": {"name": "urn:v:name"}}"#);
    let context_link = r#"</context>; rel="http://www.w3.org/ns/json-ld#context""#;
    let json = |body| only([("/r", with_header("Link", context_link, body)), ("/context", context.clone())]);
    let cases = vec![
        ("described", "/r", linking(page("A page", &link("DescribedBy", "/data"))), found),
        ("document", "/r", linking(with_header("Link", "</data>; rel=describedby", "%PDF-1.7")), found),
        ("base", "/r", linking(page("A page", &format!("<base href=/v/>{}", link("meta", "data")))), found),
        ("second", "/r", linking(page("A page", &(link("alternate", "/lost") + &link("meta", "/data")))), found),
        ("feed", "/r", linking(page("A page", &link("alternate", "/feed"))), "unlike_control"),
        ("header", "/r", linking(with_header("Refresh", "0; url=/data", "Moved")), found),
        ("slow", "/r", linking(page("A page", "<meta http-equiv=refresh content='5;url=/lost'>")), "unlike_control"),
        ("object", "/r", json(r#"{"@id": "", "name": "x"}"#), found),
        ("array", "/r", json(r#"[{"@id": "", "name": "x"}]"#), found),
    ];
    crawl(&[], cases);
}

#[test]
fn equal_content_has_an_equal_digest() {
    let turtle = |text| Reply::ok("text/turtle", text);
    let json = r#"{"@id": "urn:s", "urn:q": 1, "urn:p": {"urn:p": "x"}}"#;
    let groups = [
        vec![
            turtle("<urn:s> <urn:p> [ <urn:p> \"x\" ] ; <urn:q> 1 ."),
            turtle(
                "<urn:s> <urn:q> 1, 1 . _:b <urn:p> 'x'^^<http://www.w3.org/2001/XMLSchema#string> . <urn:s> <urn:p> _:b .",
            ),
            Reply::ok("application/ld+json", json),
        ],
        vec![turtle("<urn:s> <urn:p> [] ; <urn:q> 1 . [] <urn:p> \"x\" .")],
        vec![page("A", "<p>One <b>two</b></p><script>1</script>"), page("A", "<div>One\n two</div><!-- 2 -->")],
        vec![page("A", "<p>One three</p>")],
    ];
    let mut site = Site::always(Reply::status(404));
    let mut seeds = Vec::new();
    for (group, replies) in groups.iter().enumerate() {
        for (number, reply) in replies.iter().enumerate() {
            site = site.route(&format!("/{group}/{number}"), reply.clone());
            seeds.push(http("a.test", &format!("/{group}/{number}")));
        }
    }
    let trial = Trial::new([("a.test", site)], seeds);
    trial.crawl(&["--delay", "0s"]);
    let digests = rows::<ldhealth::study::rows::Request>(&trial.scratch, "study", |row| {
        format!("{} {}", row.digest.as_ref().unwrap(), row.iri.rsplit_once('/').unwrap().0)
    });
    let distinct =
        |length: usize| digests.iter().map(|text| &text[..length]).collect::<std::collections::HashSet<_>>().len();
    assert_eq!([distinct(32), distinct(digests[0].len())], [groups.len(); 2], "{digests:#?}");
}
