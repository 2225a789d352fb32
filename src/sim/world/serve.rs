//! Acts out each site's design, and the hosts that sites share.

use std::time::Duration;

use super::design::{Design, SiteOrigin, final_number};
use super::dice::Dice;
use super::document::{self, SiteDocument};
use super::hosting::AddressPlan;
use super::html::{self, LivingPage};
use super::living::{self, ROBOTS, robots};
use super::names::{HostRole, SCHEMA_HOST};
use super::odds::{SharedTarget, SiteFormat, SiteState, Wall};
use super::parameters::World;
use crate::sim::reply::Reply;
use crate::sim::web::{Address, Certificate, Dns, SimRequest, SimWeb, http};

const VOCABULARY_FILE: &str = "/terms.ttl";
const SLOW_TARGET_LATENCY: Duration = Duration::from_millis(500);

impl SimWeb for World {
    fn addresses(&self) -> u32 {
        AddressPlan::of(*self).count()
    }

    fn resolve(&self, host: &str) -> Dns {
        let at = |address| Dns::At(vec![address]);
        let Some((site, _)) = Design::find(*self, host) else {
            return match SharedTarget::named(host) {
                None if host == SCHEMA_HOST => at(Address::Shared(0)),
                None | Some(SharedTarget::Unregistered) => Dns::NxDomain,
                Some(SharedTarget::Refusing) => at(Address::Closed),
                Some(target) => at(Address::Shared(1 + target as u32)),
            };
        };
        match site.health {
            SiteState::Unregistered => Dns::NxDomain,
            SiteState::NoAddress => Dns::At(Vec::new()),
            SiteState::BrokenDns => Dns::ServFail,
            SiteState::Unanswered => Dns::Silent,
            SiteState::Refuses => at(Address::Closed),
            SiteState::Intranet => at(Address::Private),
            SiteState::OldTls => at(Address::OldTls),
            _ => at(site.address()),
        }
    }

    fn certificate(&self, host: &str) -> Certificate {
        match Design::find(*self, host).map(|(site, _)| site.health) {
            Some(SiteState::BadTls(certificate)) => certificate,
            _ => Certificate::Good,
        }
    }

    fn answer(&self, request: SimRequest) -> Reply {
        let SimRequest { host, secure, target, .. } = &request;
        match (Design::find(*self, host), SharedTarget::named(host)) {
            (Some((site, role)), _) => at_site(&site, SiteOrigin { secure: *secure, host: role }, target),
            (None, Some(shared)) => at_target(shared, target),
            (None, None) => at_schema_host(target),
        }
    }

    fn rate_limit(&self, address: Address) -> Option<usize> {
        AddressPlan::of(*self).rate_limit(address)
    }
}

fn at_schema_host(target: &str) -> Reply {
    match target {
        "/context.jsonld" => Reply::ok("application/ld+json", format!("{{\"@context\": {}}}", document::context())),
        "/terms" => turtle(&SiteDocument::label(http(SCHEMA_HOST, "/terms#Thing"), "Thing")),
        _ => Reply::status(404),
    }
}

fn at_target(shared: SharedTarget, target: &str) -> Reply {
    let article = |dice| html::reply(200, LivingPage { dice, number: 0, title: "An item", revision: 1 }.plain(""));
    match (shared, final_number(target).map(|site| Dice { site })) {
        (SharedTarget::Silent, _) => Reply::hang(),
        (_, None) => Reply::status(404),
        (SharedTarget::Seller, Some(dice)) => html::parked(dice),
        (SharedTarget::Slow, Some(dice)) => article(dice).after(SLOW_TARGET_LATENCY),
        (_, Some(dice)) => article(dice),
    }
}

fn at_site(site: &Design, origin: SiteOrigin, target: &str) -> Reply {
    let send_to = |origin| Reply::redirect(301, &site.url(origin, target));
    let is_archive = origin.host == HostRole::Archive;
    match (site.health, target) {
        (SiteState::Alive | SiteState::OldTls | SiteState::Emptied, _) => living::answer(site, origin, target),
        (SiteState::Hangs, _) => Reply::hang(),
        (SiteState::Resets, _) => Reply::reset(),
        (SiteState::NotHttp, _) => Reply::raw("220 Service ready\r\n").then_close(),
        (SiteState::BansRobots, ROBOTS) => robots("Disallow: /"),
        (SiteState::BrokenRobots, ROBOTS) => Reply::status(500),
        (SiteState::Archived, ROBOTS) if is_archive => robots("Crawl-delay: 3600"),
        (_, ROBOTS) => Reply::status(404),
        (SiteState::Archived, _) if is_archive => html::error(410),
        (SiteState::Archived, _) => send_to(SiteOrigin { host: HostRole::Archive, secure: false }),
        (SiteState::BadTls(_), _) if !origin.secure => send_to(SiteOrigin { secure: true, ..origin }),
        (SiteState::Maintenance, _) => Reply::new(503, &[("Retry-After", "86400")], ""),
        (SiteState::Throttles, _) => Reply::new(429, &[("Retry-After", "1")], ""),
        (SiteState::Parked, _) => html::parked(site.dice),
        (SiteState::Shell, _) => html::shell(site.dice),
        (SiteState::Vocabulary, VOCABULARY_FILE) => turtle(&SiteDocument::vocabulary(site)),
        (SiteState::Vocabulary, _) => Reply::redirect(303, VOCABULARY_FILE),
        (SiteState::Walled(Wall::Challenge(status)), _) => html::challenge(status),
        (SiteState::Walled(Wall::SignIn), _) if target.starts_with("/login?") => html::sign_in(),
        (SiteState::Walled(Wall::SignIn), _) => Reply::redirect(302, &format!("/login?next={target}")),
        (SiteState::Walled(Wall::Consent), _) if target.starts_with("/consent?") => html::consent(),
        (SiteState::Walled(Wall::Consent), _) => Reply::redirect(302, &format!("/consent?continue={target}")),
        (SiteState::Forwards(SharedTarget::Seller), _) => {
            Reply::redirect(302, &site.forwarded_url(SharedTarget::Seller))
        }
        (SiteState::Forwards(shared), _) if final_number(target) == Some(0) => {
            Reply::redirect(301, &site.forwarded_url(shared))
        }
        _ => html::error(404),
    }
}

fn turtle(document: &SiteDocument) -> Reply {
    let (media_type, text) = document.write(SiteFormat::Turtle);
    Reply::ok(media_type, text)
}
