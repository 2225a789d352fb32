//! What one site is like, as a function of its number and the date.

use std::time::Duration;

use super::dice::{Choice, Dice, Odds};
use super::history::{self, PLATFORM_OUTAGE};
use super::hosting::AddressPlan;
use super::names::{self, HostRole};
use super::odds::{self, Home, Hosting, Missing, PageState, SharedTarget, SiteFormat, SiteState, Style};
use super::parameters::World;
use crate::sim::web::{Address, http, https};

/// Site `n` of `hosts` lists (hosts / (n + 1))^ZIPF pages: a power law with exponent 1 + 1/ZIPF.
const ZIPF: f64 = 0.88;

/// The largest sites, which stay alive and to which the others' `owl:sameAs` links lead.
pub(super) const HUBS: [(Style, SiteFormat, Home); 3] = [
    (Style::SeeOther, SiteFormat::Turtle, Home::Http),
    (Style::Slash, SiteFormat::NTriples, Home::Https),
    (Style::Hash, SiteFormat::RdfXml, Home::Http),
];

const TITLES: &[&str] = &[
    "Archive", "Basalt", "Café", "Delta", "Estuary", "Fjord", "Glacier", "Harbour", "Iris", "Juniper", "Kestrel",
    "Lichen", "Meridian", "Nebula", "Orchard", "Zürich",
];

/// A scheme and one of a site's hosts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct SiteOrigin {
    pub(super) secure: bool,
    pub(super) host: HostRole,
}

#[derive(Clone, Copy)]
pub(super) struct Design {
    pub(super) world: World,
    pub(super) dice: Dice,
    /// How many pages the seed lists hold. As many again are found only by following links.
    pub(super) pages: u32,
    pub(super) style: Style,
    pub(super) format: SiteFormat,
    pub(super) home: Home,
    pub(super) health: SiteState,
    pub(super) hosting: Hosting,
    pub(super) missing: Missing,
    /// The date to which the site has aged.
    date: u8,
    every_page: Option<PageState>,
}

impl Design {
    pub(super) fn new(world: World, number: u32) -> Self {
        let dice = Dice { site: number };
        let mut site = Self {
            world,
            dice,
            pages: (f64::from(world.hosts) / f64::from(number + 1)).powf(ZIPF) as u32,
            style: dice.draw(odds::STYLES, Choice::Style, 0),
            format: dice.draw(odds::FORMATS, Choice::Format, 0),
            home: dice.draw(odds::HOMES, Choice::Home, 0),
            health: dice.draw(odds::HEALTH, Choice::Health, 0),
            hosting: dice.draw(odds::HOSTING, Choice::Hosting, 0),
            missing: dice.draw(odds::MISSING, Choice::Missing, 0),
            date: world.date as u8,
            every_page: None,
        };
        if let Some(&(style, format, home)) = HUBS.get(number as usize) {
            let health = SiteState::Alive;
            let hosting = Hosting::Own;
            return Self { style, format, home, health, hosting, missing: Missing::NotFound, ..site };
        }
        if let Some(specimen) = site.specimen(world.hosts - 1 - number) {
            return Self { health: specimen.predictable(specimen.health.at(specimen.date, dice)), ..specimen };
        }
        site.health = site.predictable(site.health);
        site.choose_hosting();
        site.age();
        site
    }

    /// The site that has this host name, and which of its hosts that is.
    pub(super) fn find(world: World, host: &str) -> Option<(Self, HostRole)> {
        let (number, role) = names::parse(host).filter(|(number, _)| *number < world.hosts)?;
        Some((Self::new(world, number), role))
    }

    /// The last sites show each kind once. They start to age a year late, so that the smallest web has every
    /// kind on the first two dates.
    fn specimen(self, from_last: u32) -> Option<Self> {
        fn take<T: Copy>(odds: Odds<T>, place: &mut usize) -> Option<T> {
            let kind = odds.get(*place).map(|(_, kind)| *kind);
            *place = place.saturating_sub(odds.len());
            kind
        }
        let mut place = from_last as usize;
        let plain = Self {
            style: Style::Slash,
            home: Home::Http,
            health: SiteState::Alive,
            hosting: Hosting::Own,
            missing: Missing::NotFound,
            date: (self.date - 1).max(1),
            every_page: Some(PageState::Fine),
            ..self
        };
        if let Some(health) = take(odds::HEALTH, &mut place) {
            let second_page_differs =
                matches!(health, SiteState::Maintenance | SiteState::Archived | SiteState::Vocabulary);
            Some(Self { health, home: Home::Upgraded, pages: if second_page_differs { 2 } else { 1 }, ..plain })
        } else if let Some(page) = take(odds::PAGES, &mut place) {
            Some(Self { every_page: Some(page), ..plain })
        } else if let Some(missing) = take(odds::MISSING, &mut place) {
            Some(Self { missing, every_page: Some(PageState::Missing), ..plain })
        } else if let Some(style) = take(odds::STYLES, &mut place) {
            Some(Self { style, ..plain })
        } else if let Some(format) = take(odds::FORMATS, &mut place) {
            Some(Self { format, ..plain })
        } else {
            take(odds::HOMES, &mut place).map(|home| Self { home, ..plain })
        }
    }

    /// Replaces a state whose outcomes, on this site, would depend on the clock or take very long.
    fn predictable(&self, health: SiteState) -> SiteState {
        let has_one_page = self.pages == 1;
        // Several hosts that always answer 429 would have their address or domain given up, with its other hosts.
        let throttles_alone =
            || names::has_own_domain(self.dice) && AddressPlan::of(self.world).is_last_at_own_address(self.dice.site);
        match health {
            SiteState::Hangs if !has_one_page => SiteState::Refuses,
            SiteState::Forwards(SharedTarget::Seller) if !has_one_page => SiteState::Parked,
            SiteState::Forwards(_) if !has_one_page => SiteState::Alive,
            SiteState::Throttles if !(has_one_page && throttles_alone()) => SiteState::Alive,
            SiteState::Vocabulary if self.pages > 20 => SiteState::Alive,
            _ => health,
        }
    }

    fn choose_hosting(&mut self) {
        let is_alive = self.health == SiteState::Alive;
        match self.hosting {
            _ if self.health == SiteState::Throttles => self.hosting = Hosting::Own,
            Hosting::Own => {}
            Hosting::SilentPlatform if is_alive && self.pages == 1 => self.health = SiteState::Hangs,
            // Under the shared domain, its 429s would rightly slow down a tenth of the web.
            Hosting::LimitedPlatform if is_alive && self.pages <= 3 && names::has_own_domain(self.dice) => {}
            _ => self.hosting = Hosting::Platform,
        }
    }

    fn age(&mut self) {
        if self.date > 1 && self.home == Home::Http {
            self.home = self.dice.draw(odds::LATER_HOMES, Choice::LaterHome, 0);
        }
        let was_living = self.health.is_living();
        self.health = match self.predictable(self.health.at(self.date, self.dice)) {
            // A large host would be given up, which hides the death of most of its pages.
            SiteState::Refuses | SiteState::BadTls(_) if was_living && self.pages > 50 => SiteState::Unregistered,
            health => health,
        };
        let platform = AddressPlan::of(self.world).platform(self.dice);
        let platform_is_down = self.hosting == Hosting::Platform && (platform, self.date) == PLATFORM_OUTAGE;
        if self.health == SiteState::Alive && (platform_is_down || history::is_flapping_down(self.date, self.dice)) {
            self.health = SiteState::Refuses;
        }
    }

    pub(super) fn is_hub(&self) -> bool {
        (self.dice.site as usize) < HUBS.len()
    }

    pub(super) fn address(&self) -> Address {
        AddressPlan::of(self.world).address(self.hosting, self.dice)
    }

    pub(super) fn page(&self, page: u32) -> PageState {
        if self.health == SiteState::Emptied {
            return PageState::Missing;
        }
        history::page_death(self.date, self.dice, page, !self.is_hub())
            .or(self.every_page)
            .unwrap_or_else(|| self.dice.draw(odds::PAGES, Choice::Page, page))
    }

    /// Counts from 1, and grows with each edit.
    pub(super) fn revision(&self, page: u32) -> usize {
        1 + history::edits(self.date, self.dice, page)
    }

    /// The origin in the seed lists.
    pub(super) fn listed(&self) -> SiteOrigin {
        SiteOrigin { secure: matches!(self.home, Home::Https | Home::BothSchemes), host: HostRole::Listed }
    }

    /// The origin that its redirects lead to.
    pub(super) fn served(&self) -> SiteOrigin {
        SiteOrigin {
            secure: !matches!(self.home, Home::Http | Home::Moved),
            host: if self.home == Home::Moved { HostRole::New } else { HostRole::Listed },
        }
    }

    /// The origin of the IRIs in its documents.
    pub(super) fn named(&self) -> SiteOrigin {
        SiteOrigin { secure: matches!(self.home, Home::Https | Home::Upgraded), ..self.served() }
    }

    pub(super) fn url(&self, origin: SiteOrigin, path: &str) -> String {
        let scheme = if origin.secure { https } else { http };
        scheme(&names::host(self.dice, origin.host), path)
    }

    pub(super) fn title(&self, page: u32) -> &'static str {
        self.dice.pick(TITLES, Choice::Title, page)
    }

    pub(super) fn path(&self, folder: &str, page: u32) -> String {
        match self.style {
            Style::AnySlug => format!("/{folder}/{page}/{}_{page}", self.title(page)),
            _ => format!("/{folder}/{}_{page}", self.title(page)),
        }
    }

    /// The folder of the listed pages.
    pub(super) fn folder(&self) -> &'static str {
        match self.style {
            Style::Slash | Style::Urn => "resource",
            Style::Hash => "doc",
            Style::SeeOther => "id",
            Style::Alternate | Style::Signposted | Style::Refresh => "page",
            Style::Embedded | Style::Mention | Style::Html => "article",
            Style::AnySlug => "news",
        }
    }

    /// A page's IRI, as the seed lists and other sites' links give it.
    pub(super) fn listed_iri(&self, page: u32) -> String {
        self.listed_url(page) + if self.style == Style::Hash { "#it" } else { "" }
    }

    /// The same without its fragment.
    pub(super) fn listed_url(&self, page: u32) -> String {
        self.url(self.listed(), &self.path(self.folder(), page))
    }

    /// The IRI, fragment aside, by which its own documents know a page's thing.
    pub(super) fn own_iri(&self, page: u32) -> String {
        let folder = if self.style == Style::Alternate { "id" } else { self.folder() };
        self.url(self.named(), &self.path(folder, page))
    }

    /// Where a site that forwards its one page sends it.
    pub(super) fn forwarded_url(&self, target: SharedTarget) -> String {
        http(target.host(), &format!("/item/{}_{}", names::subject(self.dice), self.dice.site))
    }

    /// How long a living site takes over its robots.txt and over each listed IRI. In all that is
    /// far below a host's budget, so no outcome depends on the speed of the machine.
    pub(super) fn latency(&self) -> Duration {
        // On an address with thousands of hosts, `--per-ip` would make slow ones take hours.
        let is_crowded = self.health == SiteState::OldTls || self.hosting != Hosting::Own;
        let drag = match self.dice.one_in(8, Choice::Latency, 0) {
            _ if is_crowded => Duration::ZERO,
            true => self.world.drag.max(Duration::from_secs(1)),
            false => self.world.drag,
        };
        Duration::from_millis(2 + self.dice.roll(Choice::Latency, 1) % 40) + drag / (self.pages + 1)
    }
}

/// The number after a path's last underscore, which names a page.
pub(super) fn final_number(path: &str) -> Option<u32> {
    path.rsplit_once('_')?.1.parse().ok()
}
