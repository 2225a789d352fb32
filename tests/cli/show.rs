use ldhealth::sim::{Reply, Site, http};

use crate::web::Trial;

const TURTLE: &str = "<> <urn:v:name> \"Bj\u{f6}rk\" .\n# \u{1b}[2J\u{202e}\nno statement\n";

fn crawled(flags: &[&str]) -> Trial {
    let site = Site::always(Reply::new(404, &[], "Nothing here"))
        .route("/Bj%C3%B6rk", Reply::redirect(301, "/new"))
        .route("/new", Reply::ok("text/turtle", TURTLE))
        .route(
            "/page",
            Reply::new(200, &[("Content-Type", "text/html; charset=latin1")], b"<title>Caf\xe9\x1b]0;x\x07</title>"),
        );
    let seeds = ["/Björk", "/page", "/gone"].map(|path| http("a.test", path));
    let trial = Trial::new([("a.test", site)], seeds.into_iter().chain([http("lapsed.test", "/")]));
    trial.crawl(flags);
    trial
}

#[test]
fn an_iri_is_found_by_any_spelling_and_control_characters_are_escaped() {
    let trial = crawled(&[]);
    let asked = trial.web.journal().len();
    let show = |iri: &str, flags: &[&str]| trial.scratch.run(&[&["show", "study", iri], flags].concat()).stdout;

    let shown = show(&format!("<{}>", http("A.TEST", "/x/../Bjo\u{308}rk#me").replace("http", "HTTP")), &["--body"]);
    let moved = format!("301  {}  -> {}", http("a.test", "/Bj%C3%B6rk"), http("a.test", "/new"));
    for part in [moved.as_str(), "/robots.txt", "first error", "CDIRI", "\"Björk\"", "\\u{1b}[2J\\u{202e}"] {
        assert!(shown.contains(part), "{part} is not in\n{shown}");
    }
    let page = show(&http("a.test", "/page"), &["--body"]);
    assert!(page.contains("<title>Café"), "{page}");
    assert!(!(shown + &page).contains(['\u{1b}', '\u{7}', '\u{202e}']));

    assert_eq!(show(&http("a.test", "/Björk"), &["--raw"]), TURTLE);
    assert!(show(&http("a.test", "/gone"), &["--body"]).ends_with("\nBody\nNothing here\n"));
    assert!(show(&http("lapsed.test", ""), &["--body"]).contains("dns_nxdomain (dns)"));
    assert_eq!(trial.web.journal().len(), asked);
}

#[test]
fn what_the_study_lacks_is_named() {
    let trial = crawled(&["--no-payloads"]);
    let refusal = |path, flag: &[&str]| {
        trial.scratch.exits(1, &[&["show", "study", &http("a.test", path)], flag].concat()).stderr
    };
    assert!(refusal("/other", &[]).contains("has no request for"));
    assert!(refusal("/new", &[]).contains(&format!("try {}", http("a.test", "/Bj%C3%B6rk"))));
    assert!(refusal("/page", &["--raw"]).contains("no body"));
    trial.scratch.exits(2, &["show", "study", "mailto:a@a.test"]);
}
