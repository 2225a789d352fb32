//! What a correct crawler records for a page. The names are spelled out here, and not taken from
//! the crawler's types, so that a wrong name there cannot be right here.

use std::ops::RangeInclusive;

use super::design::{Design, final_number};
use super::document::SiteDocument;
use super::names::{self, HostRole};
use super::odds::{Home, Hosting, Missing, PageState, SharedTarget, SiteFormat, SiteState, Style, Wall};
use super::parameters::World;
use crate::sim::web::Certificate;

/// With the default `--max-failures` of 50, this many failures in a row make a crawler give up.
const FAILURES_TO_GIVE_UP: usize = 51;

/// The columns of a `requests` row that the simulation knows beforehand.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Truth {
    /// `answered`, `failed` or `skipped`.
    pub outcome: &'static str,
    /// The final HTTP status.
    pub status: Option<i32>,
    /// The name of what went wrong.
    pub failure: Option<&'static str>,
    /// The format in which RDF is found.
    pub rdf_format: Option<&'static str>,
    /// The number of distinct statements in the body.
    pub triples: Option<i64>,
    /// The IRI under which the document describes the thing.
    pub cdiri: Option<String>,
    /// The rule that finds it.
    pub cdiri_rule: Option<&'static str>,
    /// Whether the link still works.
    pub verdict: &'static str,
    /// Where a link that has moved is now.
    pub replacement: Option<String>,
    /// The limit under which the crawler may skip the IRI instead.
    pub cut_off: Option<CutOff>,
}

/// A host or address that is given up part of the way through. The crawler chooses which IRIs come before that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CutOff {
    /// The name of the host or address.
    pub subject: String,
    /// How many IRIs are asked before the others are skipped.
    pub asked: RangeInclusive<usize>,
    /// The failures that a skipped IRI may have.
    pub skips: &'static [&'static str],
}

impl World {
    /// What a crawl with the default limits must record for a seed; `None` for any other IRI.
    pub fn truth(&self, iri: &str) -> Option<Truth> {
        let (_, rest) = iri.split_once("://")?;
        let (host, path) = rest.split_once(':')?;
        let (site, _) = Design::find(*self, host)?;
        Some(Truth::of_site(&site, final_number(path)?))
    }
}

impl Truth {
    fn of_site(site: &Design, page: u32) -> Self {
        let host = || names::host(site.dice, HostRole::Listed);
        let failing = |failure| {
            Self::broken(failure).cut_off(host(), FAILURES_TO_GIVE_UP..=FAILURES_TO_GIVE_UP, &["too_many_failures"])
        };
        match site.health {
            SiteState::Alive | SiteState::OldTls | SiteState::Emptied => Self::of_page(site, page),
            SiteState::Vocabulary => Self::of_term(site, page),
            SiteState::Forwards(target) => Self::of_forward(site, target),
            SiteState::Unregistered => Self::failed("dns_nxdomain", "gone"),
            SiteState::NoAddress => Self::failed("dns_no_address", "gone"),
            SiteState::BrokenDns | SiteState::Unanswered => Self::broken("dns_failure"),
            SiteState::Refuses => failing("connect_refused"),
            SiteState::Hangs if site.hosting == Hosting::SilentPlatform => {
                let address = format!("{:?}", site.address());
                Self::broken("timeout").cut_off(address, at_least(FAILURES_TO_GIVE_UP), &["too_many_failures"])
            }
            SiteState::Hangs => Self::broken("timeout"),
            SiteState::Resets => failing("connection_closed"),
            SiteState::NotHttp => Self::broken("http_malformed"),
            SiteState::BadTls(Certificate::Missing) => failing("tls_handshake"),
            SiteState::BadTls(_) => failing("tls_certificate"),
            SiteState::Intranet => Self::skipped("private_address"),
            SiteState::BansRobots => Self::skipped("robots_denied"),
            SiteState::BrokenRobots => Self::broken("robots_server_error"),
            SiteState::Maintenance => Self { failure: Some("retry_after_too_long"), ..Self::answered(503, "broken") }
                .cut_off(host(), at_least(1), &["domain_too_slow"]),
            SiteState::Archived => Self::answered(410, "gone").cut_off(host(), at_least(1), &["crawl_delay"]),
            SiteState::Throttles => Self::answered(429, "blocked"),
            SiteState::Parked => Self::page("parked"),
            SiteState::Shell => Self::page("unknown"),
            SiteState::Walled(Wall::SignIn | Wall::Consent | Wall::Challenge(200)) => Self::page("blocked"),
            SiteState::Walled(Wall::Challenge(status)) => Self::answered(status, "blocked"),
        }
    }

    fn of_forward(site: &Design, target: SharedTarget) -> Self {
        let host = target.host().to_owned();
        match target {
            SharedTarget::Repository | SharedTarget::Slow => {
                Self { replacement: Some(site.forwarded_url(target)), ..Self::page("moved") }
            }
            SharedTarget::Seller => Self::page("parked"),
            SharedTarget::Unregistered => Self::failed("dns_nxdomain", "gone"),
            SharedTarget::Refusing => {
                Self::broken("connect_refused").cut_off(host, at_least(FAILURES_TO_GIVE_UP), &["too_many_failures"])
            }
            // The smallest budget lasts until the second timeout.
            SharedTarget::Silent => {
                Self::broken("timeout").cut_off(host, at_least(2), &["too_many_failures", "domain_too_slow"])
            }
        }
    }

    fn of_term(site: &Design, page: u32) -> Self {
        let triples = SiteDocument::vocabulary(site).triples();
        match page.is_multiple_of(2) {
            true => Self {
                cdiri: Some(site.listed_url(page)),
                cdiri_rule: Some("direct"),
                ..Self::page("alive").with_rdf("turtle", triples)
            },
            false => Self::page("soft_404").with_rdf("turtle", triples),
        }
    }

    fn of_page(site: &Design, page: u32) -> Self {
        let broken_redirect = |failure| Self { failure: Some(failure), ..Self::answered(302, "broken") };
        let working = match site.page(page) {
            PageState::Fine => Self::published(site, page),
            PageState::Large | PageState::Lookalike => Self::page("alive"),
            PageState::Empty => Self::answered(200, "alive"),
            PageState::Missing => return Self::of_missing(site.missing),
            PageState::Withdrawn(kind) => return Self::of_missing(kind),
            PageState::Status(403) => return Self::answered(403, "blocked"),
            PageState::Status(410) => return Self::answered(410, "gone"),
            PageState::Status(status) => return Self::answered(status, "broken"),
            PageState::CutShort => return Self::broken("connection_closed"),
            PageState::Huge => return Self::skipped("too_large"),
            PageState::FalseGzip => return Self::broken("bad_encoding"),
            PageState::Loop => return broken_redirect("redirect_loop"),
            PageState::EndlessRedirects => return broken_redirect("too_many_redirects"),
            PageState::NoLocation => return broken_redirect("redirect_without_location"),
            PageState::ToFtp => return Self::broken("invalid_redirect"),
            PageState::ToMailPort => return Self::skipped("blocked_port"),
        };
        if site.served() == site.listed() {
            return working;
        }
        let replacement = site.url(site.served(), &site.path(site.folder(), page));
        Self { verdict: "moved", replacement: Some(replacement), ..working }
    }

    fn of_missing(kind: Missing) -> Self {
        match kind {
            Missing::NotFound => Self::answered(404, "gone"),
            Missing::SentHome(_) => Self::page("soft_404").with_rdf("html", 1),
            Missing::Apology | Missing::Welcome | Missing::Echo | Missing::SentToErrorPage => Self::page("soft_404"),
        }
    }

    fn published(site: &Design, page: u32) -> Self {
        let format = match (site.style, site.format) {
            (Style::Html | Style::AnySlug, _) => return Self::page("alive"),
            (Style::Embedded | Style::Mention, _) => "html",
            (_, SiteFormat::NTriples) => "ntriples",
            (_, SiteFormat::NQuads) => "nquads",
            (_, SiteFormat::Turtle) => "turtle",
            (_, SiteFormat::TriG) => "trig",
            (_, SiteFormat::RdfXml) => "rdfxml",
            (_, SiteFormat::JsonLd) => "jsonld",
        };
        let cdiri_rule = match (site.style, site.home) {
            // A twin counts only as a subject.
            (Style::Urn, _) | (Style::Mention, Home::BothSchemes) => None,
            (Style::Mention, _) => Some("mention"),
            (Style::Alternate, _) => Some("topic"),
            (_, Home::Http | Home::Https | Home::UpgradedKeepingNames) => Some("direct"),
            (_, Home::Upgraded | Home::Moved) => Some("redirect"),
            (_, Home::BothSchemes) => Some("scheme"),
        };
        Self {
            cdiri: cdiri_rule.map(|_| site.own_iri(page)),
            cdiri_rule,
            ..Self::page("alive").with_rdf(format, SiteDocument::new(site, page).triples())
        }
    }

    fn with_rdf(self, format: &'static str, triples: usize) -> Self {
        Self { rdf_format: Some(format), triples: Some(triples as i64), ..self }
    }

    fn cut_off(self, subject: String, asked: RangeInclusive<usize>, skips: &'static [&'static str]) -> Self {
        Self { cut_off: Some(CutOff { subject, asked, skips }), ..self }
    }

    /// A 200 whose body holds no RDF.
    fn page(verdict: &'static str) -> Self {
        Self { triples: Some(0), ..Self::answered(200, verdict) }
    }

    fn answered(status: u16, verdict: &'static str) -> Self {
        Self { outcome: "answered", status: Some(status.into()), verdict, ..Self::default() }
    }

    fn failed(failure: &'static str, verdict: &'static str) -> Self {
        Self { outcome: "failed", failure: Some(failure), verdict, ..Self::default() }
    }

    fn broken(failure: &'static str) -> Self {
        Self::failed(failure, "broken")
    }

    pub(in crate::sim) fn skipped(failure: &'static str) -> Self {
        Self { outcome: "skipped", ..Self::failed(failure, "unknown") }
    }
}

/// More may be asked by requests that are under way, by other shards, or after a resume.
fn at_least(count: usize) -> RangeInclusive<usize> {
    count..=usize::MAX
}
