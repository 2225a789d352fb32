//! Running sums over the rows of the view `hosts`. Their size does not grow with the number of hosts.

use std::cmp::Reverse;

use hashbrown::HashMap;

use super::population::Population;
use super::row::HostRow;
use super::step_counts::StepCounts;

/// The number of rows in `by_tld`, `by_pld` and `hidden_hosts`.
pub const LARGEST: usize = 20;

/// The hosts of a seed set whose ranks, counted from 0, have the same number of digits.
#[derive(Clone, Copy)]
pub struct RankBand {
    pub first: i64,
    pub last: i64,
    pub counts: StepCounts,
}

/// A row of `hidden_hosts`. Its fields are in the order in which that query sorts.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct HiddenHost {
    pub hidden_iris: Reverse<i64>,
    pub host: String,
    pub set: u16,
    pub iri_count: i64,
    pub total: i64,
    pub robots_hidden: i64,
}

/// The IRIs of some hosts before sampling.
#[derive(Clone, Copy, Default)]
pub struct UnsampledRot {
    pub iris: i64,
    rotten: i64,
    unweighted: i64,
}

impl UnsampledRot {
    fn of(host: &HostRow) -> Self {
        let rotten = host.at_full_size(host.rotten_weight, host.weight);
        Self { iris: host.iri_count, rotten, unweighted: host.unweighted }
    }

    fn add(&mut self, other: Self) {
        self.iris += other.iris;
        self.rotten += other.rotten;
        self.unweighted += other.unweighted;
    }

    /// The estimate of the rotten ones; none if some weights are unknown.
    pub fn rotten(self) -> Option<i64> {
        (self.unweighted == 0).then_some(self.rotten)
    }
}

/// A key's first part is a seed set's position.
#[derive(Default)]
pub struct HostSums {
    /// Hosts, not IRIs, by whether they are in the head.
    pub parts: HashMap<(u16, bool), StepCounts>,
    /// By whether the hosts are in the head.
    pub rot: HashMap<(u16, bool), UnsampledRot>,
    pub bands: HashMap<(u16, u32), RankBand>,
    pub tlds: HashMap<String, StepCounts>,
    /// The hosts that have no top-level domain.
    pub addresses: StepCounts,
    pub populations: HashMap<u16, Population>,
    /// At least the [`LARGEST`] first.
    pub hidden: Vec<HiddenHost>,
}

impl HostSums {
    pub fn add(&mut self, set: u16, host: &HostRow) {
        let counts = StepCounts::of_iris(host);
        let part = (set, host.seed_partition == "head");
        *self.parts.entry(part).or_default() += StepCounts::of_host(host);
        self.rot.entry(part).or_default().add(UnsampledRot::of(host));
        let band = (host.host_rank - 1).checked_ilog10().unwrap_or(0);
        self.add_band((set, band), RankBand { first: host.host_rank, last: host.host_rank, counts });
        match &host.tld {
            Some(tld) => *self.tlds.entry_ref(&**tld).or_default() += counts,
            None => self.addresses += counts,
        }
        self.populations.entry(set).or_default().add(host);
        if host.robots_hidden > 0 {
            self.add_hidden(set, host);
        }
    }

    fn add_band(&mut self, key: (u16, u32), band: RankBand) {
        let sum = self.bands.entry(key).or_insert(RankBand { counts: StepCounts::default(), ..band });
        sum.first = sum.first.min(band.first);
        sum.last = sum.last.max(band.last);
        sum.counts += band.counts;
    }

    fn add_hidden(&mut self, set: u16, host: &HostRow) {
        let &HostRow { iri_count, total, robots_hidden, .. } = host;
        let hidden_iris = Reverse(host.at_full_size(robots_hidden, total));
        self.hidden.push(HiddenHost { hidden_iris, host: host.host.to_string(), set, iri_count, total, robots_hidden });
        if self.hidden.len() > 50 * LARGEST {
            self.hidden.select_nth_unstable(LARGEST);
            self.hidden.truncate(LARGEST);
        }
    }

    pub fn merged(mut self, other: Self) -> Self {
        other.parts.into_iter().for_each(|(key, counts)| *self.parts.entry(key).or_default() += counts);
        other.rot.into_iter().for_each(|(key, rot)| self.rot.entry(key).or_default().add(rot));
        other.bands.into_iter().for_each(|(key, band)| self.add_band(key, band));
        other.tlds.into_iter().for_each(|(tld, counts)| *self.tlds.entry(tld).or_default() += counts);
        self.addresses += other.addresses;
        for (set, population) in other.populations {
            self.populations.entry(set).or_default().add_all(population);
        }
        self.hidden.extend(other.hidden);
        self
    }
}
