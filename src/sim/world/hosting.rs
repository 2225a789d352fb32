//! Which sites share an address.
//!
//! Each address needs a listening socket, so the sites that are on no platform are spread evenly over a
//! limited number. The platforms' addresses follow theirs: first the sound, then the silent, then the limited.

use super::dice::{Choice, Dice};
use super::odds::Hosting;
use super::parameters::World;
use crate::sim::web::Address;

/// How many requests a limited platform takes in a second.
const REQUESTS_PER_SECOND: usize = 20;

/// How many addresses of each kind a web has.
#[derive(Clone, Copy)]
pub(super) struct AddressPlan {
    hosts: u32,
    own: u32,
    sound: u32,
    /// There are this many silent platforms, and as many limited ones.
    troubled: u32,
}

impl AddressPlan {
    pub(super) fn of(world: World) -> Self {
        let hosts = world.hosts;
        Self {
            hosts,
            own: (hosts / 32).clamp(128, 2000),
            sound: (4 + hosts / 300).min(1000),
            troubled: (2 + hosts / 25_000).min(50),
        }
    }

    pub(super) fn count(self) -> u32 {
        self.own + self.sound + 2 * self.troubled
    }

    pub(super) fn address(self, hosting: Hosting, dice: Dice) -> Address {
        let troubled = self.own + self.sound + dice.roll(Choice::Hosting, 1) as u32 % self.troubled;
        Address::Shared(match hosting {
            Hosting::Own => dice.site % self.own,
            Hosting::Platform => self.own + self.platform(dice),
            Hosting::SilentPlatform => troubled,
            Hosting::LimitedPlatform => troubled + self.troubled,
        })
    }

    /// The number of a site's sound platform. Those with low numbers are much larger than the others.
    pub(super) fn platform(self, dice: Dice) -> u32 {
        (dice.fraction(Choice::Hosting, 1).powi(2) * f64::from(self.sound)) as u32
    }

    /// Holds for exactly one of the sites whose own address is the same.
    pub(super) fn is_last_at_own_address(self, site: u32) -> bool {
        site + self.own >= self.hosts
    }

    pub(super) fn rate_limit(self, address: Address) -> Option<usize> {
        matches!(address, Address::Shared(number) if number >= self.count() - self.troubled)
            .then_some(REQUESTS_PER_SECOND)
    }
}
