//! What the years do to sites and pages. Dates count from 1 here.

use super::dice::{Choice, Dice};
use super::odds::{self, PageState, SharedTarget, SiteState, Wall};
use super::parameters::World;

/// The fraction of the living sites that die for good in a year.
const SITE_DEATHS: f64 = 0.10;
/// The fraction of a living site's pages that die for good in a year.
const PAGE_DEATHS: f64 = 0.05;
/// The fraction of the living sites that put up a wall in a year. They keep it for ever.
const NEW_WALLS: f64 = 0.005;
const ONE_FLAPPING_SITE_IN: u64 = 16;
/// A flapping site is down on one date in this many.
const ONE_OUTAGE_IN: u64 = 4;
/// One lapsed domain in this many is back on the second date.
const ONE_REVIVAL_IN: u64 = 10;
/// A page is edited in one year of this many.
const ONE_EDIT_IN: u64 = 5;
/// All sites of this platform are down on this one date.
pub(super) const PLATFORM_OUTAGE: (u32, u8) = (2, 5);

impl World {
    /// The chance that an IRI which works on one date has not died for good by the next.
    pub const YEARLY_SURVIVAL: f64 = (1.0 - SITE_DEATHS) * (1.0 - PAGE_DEATHS);
}

/// The first date after `start` on which something happens that has the same chance every year.
fn first_event(start: u8, yearly_chance: f64, fraction: f64) -> u8 {
    start.saturating_add((fraction.ln() / (1.0 - yearly_chance).ln()).ceil() as u8)
}

impl SiteState {
    /// Whether some of the site's pages can work.
    pub(super) fn is_living(self) -> bool {
        matches!(
            self,
            Self::Alive
                | Self::OldTls
                | Self::Vocabulary
                | Self::Forwards(SharedTarget::Repository | SharedTarget::Slow)
        )
    }

    /// What has become by `date` of a site that began like this.
    pub(super) fn at(self, date: u8, dice: Dice) -> Self {
        let is_revived = self == Self::Unregistered && date > 1 && dice.one_in(ONE_REVIVAL_IN, Choice::Revival, 0);
        let (health, since) = if is_revived { (Self::Alive, 2) } else { (self, 1) };
        if !health.is_living() {
            return health;
        }
        let death = first_event(since, SITE_DEATHS, dice.fraction(Choice::SiteDeath, 0));
        let wall = first_event(since, NEW_WALLS, dice.fraction(Choice::Wall, 0));
        if wall <= date && wall < death {
            Self::Walled(Wall::Challenge(403))
        } else if death <= date {
            dice.draw(odds::DEATHS, Choice::LaterHealth, 0)
        } else {
            health
        }
    }
}

/// Whether a site that is alive before and after happens to be down.
pub(super) fn is_flapping_down(date: u8, dice: Dice) -> bool {
    dice.one_in(ONE_FLAPPING_SITE_IN, Choice::Flapping, 0) && dice.one_in(ONE_OUTAGE_IN, Choice::Flapping, date.into())
}

/// How a page has died by `date`, if it has. The pages of a site that cannot die make up for that by dying sooner.
pub(super) fn page_death(date: u8, dice: Dice, page: u32, site_can_die: bool) -> Option<PageState> {
    let yearly_chance = if site_can_die { PAGE_DEATHS } else { 1.0 - World::YEARLY_SURVIVAL };
    let death = first_event(1, yearly_chance, dice.fraction(Choice::PageDeath, page));
    (death <= date).then(|| dice.draw(odds::PAGE_DEATHS, Choice::LaterPage, page))
}

/// How often a page has been edited by `date`.
pub(super) fn edits(date: u8, dice: Dice, page: u32) -> usize {
    (2..=date).filter(|year| dice.one_in(ONE_EDIT_IN, Choice::Edit, page << 4 | u32::from(*year))).count()
}
