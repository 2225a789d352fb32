//! Random choices that depend only on what is chosen, and for which site and page.

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Kinds, each with its weight.
pub(super) type Odds<T> = &'static [(u32, T)];

/// One independent random choice.
#[derive(Clone, Copy)]
pub(super) enum Choice {
    Name,
    Style,
    Format,
    Home,
    Health,
    Page,
    LaterHome,
    LaterHealth,
    LaterPage,
    SiteDeath,
    PageDeath,
    SiteListing,
    PageListing,
    Latency,
    Habit,
    Title,
    Link,
    Length,
    Hosting,
    Missing,
    Revival,
    Flapping,
    Wall,
    Edit,
    Wording,
    Year,
}

/// The random numbers of one site.
#[derive(Clone, Copy)]
pub(super) struct Dice {
    pub(super) site: u32,
}

impl Dice {
    /// `index` tells apart the uses of one choice. It is usually the number of a page.
    pub(super) fn roll(self, choice: Choice, index: u32) -> u64 {
        let key = u64::from(self.site) << 32 | u64::from(index);
        xxh3_64_with_seed(&key.to_le_bytes(), choice as u64)
    }

    pub(super) fn one_in(self, n: u64, choice: Choice, index: u32) -> bool {
        self.roll(choice, index).is_multiple_of(n)
    }

    /// A number above 0 and below 1.
    pub(super) fn fraction(self, choice: Choice, index: u32) -> f64 {
        (f64::from(self.roll(choice, index) as u32) + 0.5) / 2f64.powi(32)
    }

    /// One of several things that are equally likely.
    pub(super) fn pick<T: Copy>(self, things: &[T], choice: Choice, index: u32) -> T {
        things[(self.roll(choice, index) % things.len() as u64) as usize]
    }

    /// One of several kinds, by their weights.
    pub(super) fn draw<T: Copy>(self, odds: &[(u32, T)], choice: Choice, index: u32) -> T {
        let total: u32 = odds.iter().map(|(weight, _)| weight).sum();
        let mut left = (self.roll(choice, index) % u64::from(total)) as u32;
        for &(weight, kind) in odds {
            if left < weight {
                return kind;
            }
            left -= weight;
        }
        unreachable!("the weights add up to more than the number")
    }
}
