//! The few values from which the whole simulated web follows.

use std::time::Duration;

/// When the web is seen. The dates lie a year apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub enum SimDate {
    First = 1,
    Second,
    Third,
    Fourth,
    Fifth,
    Sixth,
    Seventh,
    Eighth,
    Ninth,
    Tenth,
    Eleventh,
    Twelfth,
}

/// The simulated web at one date. Its IRIs depend on the number of hosts alone.
#[derive(Clone, Copy, Debug)]
pub struct World {
    pub(super) hosts: u32,
    pub(super) date: SimDate,
    pub(super) drag: Duration,
}

impl World {
    /// The fewest hosts that have room for one site of every kind.
    pub const FEWEST_HOSTS: u32 = 100;

    /// A web of `hosts` hosts, or of [`Self::FEWEST_HOSTS`] if that is more.
    pub fn new(hosts: u32, date: SimDate) -> Self {
        Self { hosts: hosts.max(Self::FEWEST_HOSTS), date, drag: Duration::ZERO }
    }

    /// Makes the living hosts that are on no platform slow: `drag` is spread over a host's robots.txt and its IRIs.
    pub fn with_drag(self, drag: Duration) -> Self {
        Self { drag, ..self }
    }

    /// When it is seen.
    pub fn date(&self) -> SimDate {
        self.date
    }

    /// A `--cap` that gives this web a head and a tail. From 50,000 hosts it is the paper's.
    pub fn cap(&self) -> u32 {
        (self.hosts / 25).min(2000)
    }
}
