//! Verdicts that follow from a page or a redirect alone, without a control.

use ldhealth::sim::{Reply, Site, http};
use ldhealth::verdict::{Reason, Verdict};
use strum::IntoEnumIterator;

use super::{Case, PARAGRAPH, article, crawl, only, page, reasons};

fn direct(name: &'static str, reply: Reply, reason: &'static str) -> Case {
    (name, "/r", only([("/r", reply)]), reason)
}

fn redirected(name: &'static str, target: &'static str, reply: Reply, reason: &'static str) -> Case {
    (name, "/news/r", only([("/news/r", Reply::redirect(302, target)), (target, reply)]), reason)
}

#[test]
fn a_page_that_says_it_was_not_found_is_a_soft_404() {
    let said = "says_not_found";
    let heading = |text: &str| page("Garden tools", &format!("<h1>{text}</h1><p>Try a search.</p>"));
    let cases = vec![
        direct("blog", article("Page not found &#8211; A garden blog", 15), said),
        direct("heading", heading("Oops! That page can&rsquo;t be found."), said),
        direct("number", article("404 - Page Not Found | Garden tools", 2), said),
        direct("colon", article("Error 404: Page not found", 5), said),
        direct("text", page("Shop", "<p>Sorry, the page you are looking for does not exist.</p>"), said),
        direct("plain", Reply::ok("text/plain", "404 page not found"), said),
        direct("json", Reply::ok("application/json", r#"{"error": "Not found"}"#), said),
        direct("french", heading("Erreur 404 : la page demandée n’existe pas"), said),
        direct("spanish", article("Error 404 - Página no encontrada", 4), said),
        direct("polish", article("Strona nie została znaleziona", 4), said),
        direct("greek", article("Η σελίδα δεν βρέθηκε", 4), said),
        direct("turkish", article("SAYFA BULUNAMADI", 4), said),
        direct("russian", heading("Ошибка 404. Страница не найдена"), said),
        direct("chinese", heading("抱歉，您访问的页面不存在"), said),
        direct("japanese", article("お探しのページは見つかりませんでした｜庭の道具", 4), said),
        direct("korean", article("페이지를 찾을 수 없습니다", 4), said),
        direct("hindi", article("पृष्ठ नहीं मिला", 4), said),
        direct("latin1", Reply::ok("text/html; charset=latin1", b"<html><title>P\xe1gina no encontrada</title>"), said),
        redirected("language", "/pt-BR/", article("Tools", 4), "sent_home"),
        redirected("index", "/default.aspx?utm_source=404", article("Tools", 4), "sent_home"),
        redirected("file", "/shop/404.html", article("Tools", 4), "sent_to_error_page"),
        redirected("error", "/errors/404.html", article("Tools", 4), "sent_to_error_page"),
    ];
    crawl(&[], cases);
}

#[test]
fn a_living_page_that_looks_dead_is_alive() {
    let alive = "unlike_control";
    let with_login = format!("<form><input type=password></form>{}", PARAGRAPH.repeat(4));
    let cases = vec![
        direct("essay", article("Page not found: how the web forgets", 4), alive),
        direct("road", article("Highway 404", 1), alive),
        direct("film", article("Not Found", 8), alive),
        direct("house", article("House for sale", 1), alive),
        direct("advice", article("What to do when your domain has expired", 2), alive),
        direct("song", article("Just a moment", 4), alive),
        direct("members", page("Minutes", &with_login), alive),
        direct("app", page("Item 7", "<div id=app></div><script src=/app.js></script>"), alive),
        ("topic", "/wiki/Page_not_found", only([("/wiki/Page_not_found", article("Page not found", 4))]), alive),
        redirected("room", "/rooms/404", article("A double room", 2), alive),
        redirected("query", "/?side=7", article("The river", 2), alive),
        redirected("guide", "/guides/login", article("How to sign in", 4), alive),
    ];
    crawl(&[], cases);
}

#[test]
fn parking_challenge_and_sign_in_pages_are_recognised() {
    let every = |name, reply, reason| (name, "/r", Site::always(reply), reason);
    let script = |code: &str| page("", &format!("<script>{code}</script>"));
    let password = "<form><input name=user><input type=password></form>";
    let captcha = "<p>One more step</p><script src=https://js.hcaptcha.com/1/api.js></script>";
    let cases = vec![
        every("sale", page("sale.test", "<h2>The domain sale.test may be for sale.</h2>"), "says_parked"),
        every("www.name.uk", page("name.uk.test is for sale", ""), "says_parked"),
        every("expired", article("This domain has expired", 12), "says_parked"),
        every("dutch", article("Deze domeinnaam is te koop", 1), "says_parked"),
        every("lander", script(r#"window.onload=function(){window.location.href="/lander"}"#), "parking_service"),
        every("seller", Reply::redirect(302, &http("sedo.com", "/details")), "parking_service"),
        every("moment", page("Just a moment...", ""), "challenge"),
        every("human", page("Shop", "<h1>Please verify you are a human</h1>"), "challenge"),
        every(
            "firewall",
            page("Request Rejected", "The requested URL was rejected. Ask your administrator."),
            "challenge",
        ),
        every("captcha", page("Shop", captcha), "challenge"),
        every("options", Reply::new(503, &[], "<html><script>window._cf_chl_opt={}</script></html>"), "challenge"),
        every("intranet", page("Staff", password), "sign_in"),
        every("shell", page("Not found", "<div id=root></div><script src=/main.js></script>"), "script_shell"),
        every("long-wall", article("Just a moment...", 4), "challenge"),
        every(
            "long-offer",
            page("Tools", &format!("<p>This domain is for sale.</p>{}", PARAGRAPH.repeat(4))),
            "says_parked",
        ),
        every(
            "waiting",
            page("App", "<p>This site needs JavaScript to show you anything.</p><script></script>"),
            "script_shell",
        ),
        ("home", "/", only([("/", article("Domain for sale", 4))]), "says_parked"),
        every("sso", Reply::redirect(302, &http("login.sso.test", "/")), "sign_in"),
        ("login.sso", "/", only([("/", page("Welcome", password))]), "success"),
        redirected("form", "/session/new", page("Shop", password), "sign_in"),
        redirected("login", "/users/sign_in", page("Shop", password), "sign_in"),
        redirected("consent", "/consent?continue=1", article("Your choices", 3), "consent"),
    ];
    crawl(&[], cases);
}

#[test]
fn a_user_can_add_marks() {
    let trial = crawl(&[], vec![direct("esperanto", article("Paĝo ne trovita", 1), "unlike_control")]);
    trial.scratch.write("bad.txt", "[not-found]\n(paĝo\n");
    assert!(trial.scratch.exits(2, &["reparse", "study", "--marks", "bad.txt"]).stderr.contains("line 2"));
    trial.scratch.write("marks.txt", "[not-found]\n(la)? paĝo ne (estis)? trovita\n");
    for flags in [&["--marks", "marks.txt"][..], &[]] {
        trial.scratch.run(&[&["reparse", "study"], flags].concat());
        assert_eq!(reasons(&trial)["esperanto.test"], "says_not_found");
    }
}

#[test]
fn the_manual_lists_every_verdict_and_reason() {
    let manual = include_str!("../../../docs/verdicts.md");
    assert!(Verdict::iter().all(|verdict| manual.contains(&format!("\n| `{verdict}` |"))));
    for reason in Reason::iter() {
        let row = format!("| `{}` | `{reason}` | {} |", reason.verdict(), reason.explanation());
        assert!(manual.contains(&row), "{row}");
    }
}
