//! Verdicts that rest on a control: a request for a made-up path on the same host.

use ldhealth::sim::{Reply, SimRequest, Site, http};

use super::{Case, PARAGRAPH, article, crawl, only, page};
use crate::web::Trial;

const CONTROL: &str = "ldhealth-control-";

fn by_target(answer: impl Fn(&str) -> Reply + Send + Sync + 'static) -> Site {
    Site::new(move |request: &SimRequest| answer(&request.target))
}

/// A site that has one article for every target under `folder`.
fn any_under(folder: &'static str) -> Site {
    by_target(move |target| if target.starts_with(folder) { article("The river", 4) } else { Reply::status(404) })
}

fn with_note(note: &str) -> Reply {
    page("Garden tools", &format!("{}<p>{note}</p>", PARAGRAPH.repeat(4)))
}

fn catch_all_cases() -> Vec<Case> {
    let same = "same_as_control";
    let advertisement = |target: &str| {
        let word: String = target.bytes().map(|byte| char::from(b'a' + byte % 26)).collect();
        format!("Buy {word} today")
    };
    let made_up = by_target(|target| match target.strip_prefix("/id/") {
        Some(name) => Reply::redirect(303, &format!("/data/{name}")),
        None => Reply::ok("text/turtle", "<> a <urn:v:Document> ; <urn:v:creator> [ a <urn:v:Server> ] ."),
    });
    let to_shop = Site::always(Reply::redirect(301, "/shop/")).route("/shop/", article("Shop", 4));
    vec![
        ("same", "/a/b", Site::always(article("Garden tools", 4)), same),
        ("section", "/blog/old", any_under("/blog/"), same),
        ("echo", "/old-story", by_target(|target| with_note(&format!("You are at {target}"))), same),
        ("clock", "/r", by_target(|target| with_note(&format!("Made in {} ms", target.len()))), same),
        ("advertisement", "/r", by_target(move |target| with_note(&advertisement(target))), same),
        ("empty", "/r", Site::always(Reply::status(200)), same),
        ("made-up", "/id/thing", made_up, same),
        ("to-shop", "/old", to_shop, same),
    ]
}

#[test]
fn a_page_that_every_name_gets_is_a_soft_404() {
    crawl(&[], catch_all_cases());
}

#[test]
fn a_real_page_on_a_site_that_answers_every_name_is_alive() {
    let real = |reply| Site::always(article("Garden tools", 4)).route("/r", reply);
    let photo = |name: &str| page("Gallery", &format!("<img src=/{name}.jpg>"));
    let terms = page("Terms", "<h2 id=Person>Person</h2><p>Someone.</p>");
    let documented = Site::always(Reply::redirect(303, "/spec")).route("/spec", terms);
    let to_shop = Site::always(Reply::redirect(301, "/shop/")).route("/shop/", article("Shop", 4));
    let cases = vec![
        ("root", "/", Site::always(article("Garden tools", 4)), "success"),
        ("shop", "/shop/", to_shop, "success"),
        ("one-line-more", "/r", real(with_note("Closed on Mondays")), "unlike_control"),
        ("photo", "/r", Site::always(photo("none")).route("/r", photo("river")), "unlike_control"),
        ("number", "/news/123/any-words", any_under("/news/123/"), "unlike_control"),
        ("word", "/people/ada/any-words", any_under("/people/ada/"), "unlike_control"),
        ("slug", "/the-river/any-words", any_under("/the-river/"), "unlike_control"),
        ("documented", "/ns/Person", documented, "describes_itself"),
    ];
    crawl(&[], cases);
}

#[test]
fn without_controls_the_other_evidence_decides() {
    let mut cases: Vec<Case> = catch_all_cases().into_iter().take(6).map(|it| (it.0, it.1, it.2, "success")).collect();
    cases.push(("says", "/r", only([("/r", article("Page not found", 1))]), "says_not_found"));
    let trial = crawl(&["--no-controls"], cases);
    assert!(trial.web.journal().iter().all(|exchange| !exchange.request.target.contains(CONTROL)));
}

#[test]
fn a_host_gets_at_most_five_controls_and_none_that_robots_txt_forbids() {
    let rules = Reply::ok("text/plain", "User-agent: *\nAllow: /r\nDisallow: /\n");
    let sites = [
        ("many.test", Site::always(article("Garden tools", 4))),
        ("strict.test", Site::always(article("Garden tools", 4)).route("/robots.txt", rules)),
        ("data.test", Site::always(Reply::about(""))),
    ];
    let folders = ('a'..='t').map(|folder| http("many.test", &format!("/{folder}/page")));
    let trial = Trial::new(sites, folders.chain([http("strict.test", "/r"), http("data.test", "/r")]));
    trial.crawl(&["--delay", "0s"]);
    let controls = |host| trial.web.seen(host).iter().filter(|seen| seen.request.target.contains(CONTROL)).count();
    assert_eq!(["many.test", "strict.test", "data.test"].map(controls), [5, 0, 0]);
    let soft_404s = "select count(*) as n from requests where verdict = 'soft_404'";
    assert_eq!(trial.scratch.run(&["query", "study", soft_404s, "--format", "csv"]).stdout, "n\n20\n");
}
