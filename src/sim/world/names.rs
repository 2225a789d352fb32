//! Host names. Each ends in `.example` or `.test`, and a site's names hold its number.

use super::dice::{Choice, Dice};
use super::odds::SharedTarget;

/// The host of the vocabulary and the JSON-LD context that all sites share.
pub(super) const SCHEMA_HOST: &str = "schema.example";

pub(super) const TARGETS: [(SharedTarget, &str); 6] = [
    (SharedTarget::Repository, "repository.example"),
    (SharedTarget::Slow, "slow.example"),
    (SharedTarget::Seller, "market.example"),
    (SharedTarget::Unregistered, "lapsed.example"),
    (SharedTarget::Refusing, "refusing.example"),
    (SharedTarget::Silent, "silent.example"),
];

/// Every tenth site lies under this one pay-level domain.
const SHARED_DOMAIN: &str = "pages.example";

const SUBJECTS: &[&str] = &[
    "atlas", "botany", "census", "cinema", "gazette", "genome", "heritage", "law", "library", "museum", "music",
    "ocean", "opendata", "sports", "transit", "weather",
];

/// Labels that browsers take, and that a strict reader of host names or certificates refuses.
const ODD_LABELS: &[&str] = &[
    "name-.",
    "-name.",
    "my_site.",
    "xn--bcher-kva.",
    "0.",
    "hello!.",
    "~user.",
    "a-label-of-sixty-three-letters-which-is-the-most-that-dns-takes.",
];
const ONE_ODD_NAME_IN: u32 = 25;

/// Which of a site's host names is meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum HostRole {
    /// The one in the seed lists.
    Listed,
    /// Where it goes if it moves.
    New,
    /// Where it goes if it is archived.
    Archive,
}

/// What a site is about.
pub(super) fn subject(dice: Dice) -> &'static str {
    dice.pick(SUBJECTS, Choice::Name, 0)
}

fn suffix(dice: Dice) -> &'static str {
    dice.draw(&[(6, "example"), (3, "test"), (1, SHARED_DOMAIN)], Choice::Name, 2)
}

/// Whether no other site has the same pay-level domain.
pub(super) fn has_own_domain(dice: Dice) -> bool {
    suffix(dice) != SHARED_DOMAIN
}

/// The name under which a site's hosts lie.
pub(super) fn domain(dice: Dice) -> String {
    format!("{}-{}.{}", subject(dice), dice.site, suffix(dice))
}

pub(super) fn host(dice: Dice, role: HostRole) -> String {
    let label = match role {
        HostRole::Listed if (dice.site + 1).is_multiple_of(ONE_ODD_NAME_IN) => {
            ODD_LABELS[(dice.site / ONE_ODD_NAME_IN) as usize % ODD_LABELS.len()]
        }
        HostRole::Listed => dice.draw(&[(3, "www."), (1, "data."), (3, "")], Choice::Name, 1),
        HostRole::New => "new.",
        HostRole::Archive => "archive.",
    };
    label.to_owned() + &domain(dice)
}

/// The number of the site that has this name, and which of its hosts that is.
pub(super) fn parse(name: &str) -> Option<(u32, HostRole)> {
    let (_, rest) = name.rsplit_once('-')?;
    let site = rest.split_once('.')?.0.parse().ok()?;
    let mut roles = [HostRole::Listed, HostRole::New, HostRole::Archive].into_iter();
    Some((site, roles.find(|role| host(Dice { site }, *role) == name)?))
}

impl SharedTarget {
    pub(super) fn host(self) -> &'static str {
        TARGETS.iter().find(|(target, _)| *target == self).expect("every target has a name").1
    }

    pub(super) fn named(host: &str) -> Option<Self> {
        TARGETS.iter().find(|(_, name)| *name == host).map(|(target, _)| *target)
    }
}
