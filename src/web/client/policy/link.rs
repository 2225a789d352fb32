//! Finds how many exchanges at once this machine's link bears.
//!
//! A full link shows in two ways: most bytes go to transfers that have already been running for long, or many
//! connections need a second SYN. Hosts that stall receive no bytes, so they are no such sign. One large body among many
//! small ones can starve with neither sign, so each body that is slow is also judged by itself.
//!
//! Where pages are small, most transfers stay quick on a full link, while a few lose packet after packet and time
//! out. The load is therefore also eased at an earlier sign, a standing queue.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use super::queue::ConnectTimes;

/// Below this many bytes a second, the link is not what holds exchanges up.
const LEAST_RATE: f64 = 16_000.0;
/// Slow servers can look like a full link, so the limit is not cut while the rate is below this part of its peak.
const LEAST_OF_PEAK: f64 = 0.4;
/// Below this part of the rate at which it was last full, the link has room.
const HAS_ROOM: f64 = 0.8;
/// Within this part of that rate, it is at its capacity. A link with a short queue then loses packets without delay.
const NEAR_CAPACITY: f64 = 0.1;

/// A smaller body says more about the distance to its server than about the link.
const LARGE_BODY: u64 = 64 << 10;
const RECENT_BODIES: usize = 32;
/// If most large bodies arrive this many times as fast as one, that one's server is slow.
const MUCH_FASTER: f64 = 4.0;

/// How loaded the link is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Congestion {
    Free,
    /// Packets wait for the link, or it carries as much as when it was last full. A few may be lost.
    Busy,
    /// Many packets are lost, or transfers take a large part of the timeout.
    Full,
}

/// How one body arrived.
#[derive(Debug, Clone, Copy)]
pub struct BodyTransfer {
    pub start: Instant,
    pub last_received: Instant,
    pub bytes: u64,
    /// What all other exchanges received meanwhile.
    pub bytes_of_others: u64,
}

impl BodyTransfer {
    fn per_second(&self, bytes: u64) -> f64 {
        bytes as f64 / (self.last_received - self.start).as_secs_f64().max(1e-6)
    }
}

/// What the link did in a short time.
#[derive(Debug, Clone, Copy, Default)]
pub struct LinkSample {
    pub bytes: u64,
    /// The bytes of transfers that have used over a quarter of the timeout, the server's own thinking aside.
    pub slow_bytes: u64,
    pub slow_transfers: u32,
    pub connects: u32,
    /// Connections that took so long that a packet must have been lost.
    pub slow_connects: u32,
    pub finished: u32,
    pub body_timeouts: u32,
}

impl LinkSample {
    fn looks_full(&self, rate: f64) -> bool {
        let by_transfers =
            self.slow_transfers >= 2 && self.slow_bytes * 2 > self.bytes && self.slow_transfers * 20 >= self.finished;
        let by_connects = self.slow_connects >= 5 && self.slow_connects * 10 >= self.connects;
        rate >= LEAST_RATE && (by_transfers || by_connects)
    }
}

/// The limit on exchanges at once: halved while the link is full, cut by a quarter while it has a queue, and
/// otherwise grown.
#[derive(Debug)]
pub struct LinkControl {
    pub limit: usize,
    most: usize,
    /// How long a change takes to show.
    settling: Duration,
    last_change: Option<Instant>,
    last_room: Option<Instant>,
    /// Bytes a second, smoothed.
    rate: f64,
    peak_rate: f64,
    rate_when_full: f64,
    /// The latest large bodies that arrived whole.
    recent: VecDeque<BodyTransfer>,
    connect_times: ConnectTimes,
    /// How many more batches of connections met a queue than did not, since the last sample.
    queue_votes: i32,
}

impl LinkControl {
    pub fn new(most: usize, timeout: Duration) -> Self {
        let settling = timeout / 4;
        Self {
            limit: most,
            most,
            settling,
            last_change: None,
            last_room: None,
            rate: 0.0,
            peak_rate: 0.0,
            rate_when_full: 0.0,
            recent: VecDeque::new(),
            connect_times: ConnectTimes::default(),
            queue_votes: 0,
        }
    }

    /// Notes how long a connection took.
    pub fn connected(&mut self, ip: IpAddr, took: Duration) {
        self.queue_votes += self.connect_times.add(ip, took).map_or(0, |met_queue| if met_queue { 1 } else { -1 });
    }

    /// Takes a sample of the time `elapsed`, with `in_use` exchanges under way.
    pub fn update(&mut self, now: Instant, elapsed: Duration, sample: LinkSample, in_use: usize) -> Congestion {
        let rate = sample.bytes as f64 / elapsed.as_secs_f64();
        self.rate = (self.rate + rate) / 2.0;
        self.peak_rate = self.peak_rate.max(self.rate);
        let looks_full = sample.looks_full(rate);
        // Many bodies that time out while they arrive show that the link has become thinner than it was.
        if looks_full && sample.body_timeouts >= 3 && sample.body_timeouts * 4 >= sample.finished {
            self.peak_rate = self.rate;
        }
        let has_room = self.rate < self.rate_when_full * HAS_ROOM;
        let is_delayed = std::mem::take(&mut self.queue_votes) > 0;
        // A delay that stays when we receive less is the distance to the servers.
        if is_delayed && has_room && !looks_full {
            self.connect_times.forget_usual();
        }
        let has_queue = is_delayed && !has_room && rate >= LEAST_RATE;
        let is_reached = in_use >= self.limit;
        if (looks_full || has_queue) && self.rate >= self.peak_rate * LEAST_OF_PEAK {
            if self.is_unchanged_for(self.settling, now) {
                self.rate_when_full = if looks_full { self.rate } else { self.rate.max(self.rate_when_full) };
                self.set(now, self.limit.min(in_use) * if looks_full { 2 } else { 3 } / 4);
            }
        } else if is_reached && has_room {
            self.limit = (self.limit + self.limit / 4 + 1).min(self.most);
        } else if is_reached {
            // While slow bodies are arriving, they get the time to finish before the load grows.
            let has_slow_bodies = sample.slow_bytes * 50 > sample.bytes;
            if self.is_unchanged_for(self.settling * if has_slow_bodies { 4 } else { 1 }, now) {
                self.set(now, self.limit + self.limit / 10 + 1);
            }
        }
        if looks_full {
            Congestion::Full
        } else if has_queue || (self.rate - self.rate_when_full).abs() < self.rate_when_full * NEAR_CAPACITY {
            Congestion::Busy
        } else {
            Congestion::Free
        }
    }

    /// Notes a body that has arrived whole.
    pub fn completed(&mut self, body: BodyTransfer) {
        if body.bytes >= LARGE_BODY {
            self.recent.truncate(RECENT_BODIES - 1);
            self.recent.push_front(body);
        }
    }

    /// Whether our other exchanges may have slowed a body that ended at `now`: it kept arriving, they kept the
    /// link busy, and their bodies were not much faster.
    pub fn may_have_starved(&self, now: Instant, body: BodyTransfer) -> bool {
        let was_busy = body.bytes_of_others * 4 > body.bytes
            && body.per_second(body.bytes + body.bytes_of_others) >= self.peak_rate * LEAST_OF_PEAK;
        let beside = || self.recent.iter().filter(|other| other.last_received > body.start);
        let is_faster =
            |other: &&BodyTransfer| other.per_second(other.bytes) > MUCH_FASTER * body.per_second(body.bytes);
        self.kept_arriving(now, body) && was_busy && beside().filter(is_faster).count() * 4 <= beside().count() * 3
    }

    /// Whether busy processors may have slowed a body that ended at `now`. `lost` is the time for which the event
    /// loop was behind meanwhile.
    pub fn may_have_lagged(&self, now: Instant, body: BodyTransfer, lost: Duration) -> bool {
        lost * 5 >= self.settling && self.kept_arriving(now, body)
    }

    fn kept_arriving(&self, now: Instant, body: BodyTransfer) -> bool {
        body.bytes >= LARGE_BODY && now >= body.start + self.settling && now < body.last_received + self.settling
    }

    /// Makes room for a starved body's next try. If that leaves the link idle, the limit grows again within seconds.
    /// A body that began before room was last made says nothing about the present limit.
    pub fn make_room(&mut self, now: Instant, began: Instant, in_use: usize) {
        if self.last_room < Some(began) {
            self.last_room = Some(now);
            self.rate_when_full = self.rate_when_full.max(self.rate);
            self.set(now, self.limit.min(in_use) / 4);
        }
    }

    /// Whether a starved body may still be using the room that was made for it.
    pub fn is_keeping_room(&self, now: Instant) -> bool {
        self.last_room.is_some_and(|made| now < made + self.settling * 8)
    }

    fn is_unchanged_for(&self, time: Duration, now: Instant) -> bool {
        self.last_change.is_none_or(|changed| now >= changed + time)
    }

    fn set(&mut self, now: Instant, limit: usize) {
        self.limit = limit.clamp(1, self.most);
        self.last_change = Some(now);
    }
}
