//! Acts out a site whose server works, page by page.

use std::io::Write;
use std::sync::LazyLock;

use flate2::Compression;
use flate2::write::GzEncoder;
use xxhash_rust::xxh3::xxh3_64;

use super::design::{Design, SiteOrigin, final_number};
use super::dice::Choice;
use super::document::SiteDocument;
use super::html::{self, LivingPage};
use super::names;
use super::odds::{Home, Missing, PageState, SiteFormat, Style};
use crate::sim::reply::Reply;

pub(super) const ROBOTS: &str = "/robots.txt";
const ERROR_PAGE: &str = "/404.html";

/// More than the default `--max-body`, once it is decoded.
static HUGE: LazyLock<Reply> = LazyLock::new(|| gzipped("text/turtle", &" ".repeat(12_000_000)));

/// A robots.txt of 300 kB, none of whose rules applies to a page.
static LONG_ROBOTS: LazyLock<Reply> =
    LazyLock::new(|| robots(&(0..10_000).map(|n| format!("Disallow: /private/{n:010}\n")).collect::<String>()));

pub(super) fn robots(rules: &str) -> Reply {
    Reply::ok("text/plain", format!("User-agent: *\n{rules}\n"))
}

pub(super) fn answer(site: &Design, origin: SiteOrigin, target: &str) -> Reply {
    let mut segments = target.split('/').skip(1);
    let folder = segments.next().unwrap_or_default();
    let page = match (site.style, folder) {
        (Style::AnySlug, "news") => segments.next().and_then(|number| number.parse().ok()),
        _ => final_number(target),
    };
    let reply = match target {
        ROBOTS => match site.dice.roll(Choice::Habit, 0) % 200 {
            0 => LONG_ROBOTS.clone(),
            1..10 => robots("Disallow: /admin/\n\nUser-agent: OtherBot\nCrawl-delay: 600"),
            10..100 => robots("Disallow: /admin/"),
            _ => Reply::status(404),
        },
        _ if origin != site.served() && site.home != Home::BothSchemes => {
            Reply::redirect(301, &site.url(site.served(), target))
        }
        "/" | "/en/" | "/index.html" => {
            html::welcome(site.dice, &SiteDocument::label(site.url(origin, target), "Home").script(), "")
        }
        ERROR_PAGE => html::welcome(site.dice, "", ""),
        _ => match page.filter(|page| *page < 2 * site.pages) {
            Some(page) => at_page(site, target, folder, page),
            None => missing(site, site.missing, target),
        },
    };
    if origin == site.listed() && (target == ROBOTS || folder == site.folder()) {
        return reply.after(site.latency());
    }
    reply
}

fn missing(site: &Design, kind: Missing, target: &str) -> Reply {
    match kind {
        Missing::NotFound => html::error(404),
        Missing::Apology => html::apology(site.dice),
        Missing::Welcome => html::welcome(site.dice, "", ""),
        Missing::Echo => {
            let path = html_escape::encode_text(target);
            let reference = xxh3_64(target.as_bytes());
            html::welcome(site.dice, "", &format!("<p>You are at {path}</p><small>Reference {reference:x}</small>"))
        }
        Missing::SentHome(home) => Reply::redirect(302, home),
        Missing::SentToErrorPage => Reply::redirect(302, ERROR_PAGE),
    }
}

fn article(site: &Design, page: u32) -> LivingPage<'static> {
    LivingPage { dice: site.dice, number: page, title: site.title(page), revision: site.revision(page) }
}

fn at_page(site: &Design, target: &str, folder: &str, page: u32) -> Reply {
    let found = |location: &str| Reply::redirect(302, location);
    match site.page(page) {
        PageState::Fine => publish(site, folder, page).unwrap_or_else(|| missing(site, site.missing, target)),
        PageState::Large => html::reply(200, article(site, page).large()),
        PageState::Lookalike => html::reply(200, article(site, page).lookalike()),
        PageState::Missing => missing(site, site.missing, target),
        PageState::Withdrawn(kind) => missing(site, kind, target),
        PageState::Status(status) => html::error(status),
        PageState::Empty => Reply::ok("text/html", ""),
        PageState::CutShort => Reply::raw("HTTP/1.1 200 OK\r\nContent-Length: 5000\r\n\r\n<html>").then_close(),
        PageState::Huge => HUGE.clone(),
        PageState::FalseGzip => {
            let damaged = b"\x1f\x8b\x08\0\0\0\0\0\0\x03\xff\xff\xff\xff\xff\xff\xff\xff";
            Reply::new(200, &[("Content-Encoding", "gzip")], damaged)
        }
        PageState::Loop if folder == "there" => found(&format!("/back/_{page}")),
        PageState::Loop => found(&format!("/there/_{page}")),
        PageState::EndlessRedirects => found(&format!("/{folder}x/_{page}")),
        PageState::NoLocation => Reply::status(302),
        PageState::ToFtp => found(&format!("ftp://ftp.{}/pub/{page}", names::domain(site.dice))),
        // The name does not exist, so even a careless client finds nothing to dial.
        PageState::ToMailPort => found(&format!("http://mail.{}:25/", names::domain(site.dice))),
    }
}

/// The reply of a sound page, if the site has it in this folder.
fn publish(site: &Design, folder: &str, page: u32) -> Option<Reply> {
    let data = site.path("data", page);
    let with_head = |head: &str| html::reply(200, article(site, page).plain(head));
    Some(match (site.style, folder) {
        (Style::SeeOther | Style::Alternate, "id") => Reply::redirect(303, &data),
        (Style::SeeOther | Style::Alternate | Style::Signposted | Style::Refresh, "data") => rdf(site, page),
        _ if folder != site.folder() => return None,
        (Style::Alternate, _) => with_head(&format!("<link rel=\"alternate\" type=\"text/turtle\" href=\"{data}\">")),
        (Style::Signposted, _) => {
            let link = format!("</data/_{page}>; rel=\"describedby\"; type=\"text/turtle\"");
            Reply::new(200, &[("Content-Type", "text/html"), ("Link", &link)], article(site, page).plain(""))
        }
        (Style::Refresh, _) => html::refresh(&data),
        (Style::Embedded | Style::Mention, _) => with_head(&SiteDocument::new(site, page).script()),
        (Style::Html | Style::AnySlug, _) => with_head(""),
        (Style::Slash | Style::Hash | Style::Urn | Style::SeeOther, _) => rdf(site, page),
    })
}

/// Some sites mislabel their RDF, some compress it, and some end it with a warning from PHP.
fn rdf(site: &Design, page: u32) -> Reply {
    let (mut media_type, mut text) = SiteDocument::new(site, page).write(site.format);
    if site.dice.one_in(8, Choice::Habit, 1) {
        media_type = "text/plain";
    }
    if site.format == SiteFormat::NTriples && site.dice.one_in(8, Choice::Habit, 2) {
        text += "Warning: undefined variable in export.php on line 12\n";
    }
    match site.dice.one_in(16, Choice::Habit, 3) {
        true => gzipped(media_type, &text),
        false => Reply::ok(media_type, text),
    }
}

fn gzipped(media_type: &str, text: &str) -> Reply {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    let body = encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish());
    let headers = [("Content-Type", media_type), ("Content-Encoding", "gzip")];
    Reply::new(200, &headers, body.expect("writing to memory cannot fail"))
}
