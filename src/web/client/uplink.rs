//! Decides when this machine's connection to the web is in doubt, and which hosts can settle that.
//!
//! A witness is a host that has answered. No fixed outside address is ever dialled.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use crate::iri::Iri;

/// So many hosts on different addresses do not fall silent together by chance.
pub const ENOUGH_WITNESSES: usize = 5;
const MOST_WITNESSES: usize = 16;
/// A failure waits this long for any other host to send something, before a witness is asked.
const GRACE: Duration = Duration::from_millis(300);
/// A silence of this length is checked at once, since an outage may end before the exchanges in it time out.
const FIRST_PATIENCE: Duration = Duration::from_secs(2);
const LONGEST_PATIENCE: Duration = Duration::from_secs(60);

/// A host that has answered.
#[derive(Clone)]
pub struct Witness {
    /// Its robots.txt.
    pub url: Iri,
    pub ip: IpAddr,
    /// How long it took.
    pub took: Duration,
}

/// The witnesses, and the reasons to ask them. Pure: the caller brings the clock.
#[derive(Default)]
pub struct Uplink {
    /// Whether any host has answered this process.
    pub has_answered: bool,
    /// Whether a `--known-good` URL is among the witnesses, which is enough by itself.
    pub has_known_good: bool,
    witnesses: VecDeque<Witness>,
    /// The earliest and the latest failure that wait for a sign of life.
    doubts: Option<(Instant, Instant)>,
    /// When a check last began that found no outage.
    last_cleared: Option<Instant>,
    /// Exchanges under way with hosts that are not known to be failing.
    expected: usize,
    expected_since: Option<Instant>,
    checks_since_answer: u32,
}

impl Uplink {
    /// Notes an answer to an IRI's exchange.
    pub fn answered(&mut self, url: &Iri, ip: IpAddr, took: Duration) {
        self.has_answered = true;
        self.checks_since_answer = 0;
        self.add_witness(url, ip, took);
    }

    /// Takes a host as the newest witness, unless its address has one.
    pub fn add_witness(&mut self, url: &Iri, ip: IpAddr, took: Duration) {
        if self.witnesses.iter().any(|witness| witness.ip == ip) {
            return;
        }
        if let Ok(url) = url.robots_txt() {
            self.witnesses.truncate(MOST_WITNESSES - 1);
            self.witnesses.push_front(Witness { url, ip, took });
        }
    }

    pub fn has_all_witnesses(&self) -> bool {
        self.witnesses.len() == MOST_WITNESSES
    }

    pub fn has_witnesses(&self) -> bool {
        !self.witnesses.is_empty()
    }

    /// The witnesses in the order to ask them. Each call starts with another, so that none is asked often.
    pub fn next_witnesses(&mut self) -> Vec<Witness> {
        self.witnesses.rotate_left(usize::from(self.has_witnesses()));
        self.witnesses.iter().cloned().collect()
    }

    /// Whether the silence of all witnesses would show an outage.
    pub fn can_be_checked(&self) -> bool {
        self.has_answered && (self.has_known_good || self.witnesses.len() >= ENOUGH_WITNESSES)
    }

    pub fn expect_answer(&mut self, now: Instant) {
        if self.expected == 0 {
            self.expected_since = Some(now);
        }
        self.expected += 1;
    }

    pub fn stop_expecting(&mut self) {
        self.expected -= 1;
    }

    /// Whether the uplink has been seen to work since a failure. If not, the failure becomes a reason to check.
    pub fn settle(&mut self, failed_at: Instant, last_received: Option<Instant>) -> bool {
        let seen = last_received.max(self.last_cleared);
        if seen >= Some(failed_at) {
            return true;
        }
        let (earliest, latest) = self.open_doubts(seen).unwrap_or((failed_at, failed_at));
        self.doubts = Some((earliest.min(failed_at), latest.max(failed_at)));
        false
    }

    fn open_doubts(&self, seen: Option<Instant>) -> Option<(Instant, Instant)> {
        let (earliest, latest) = self.doubts.filter(|(_, latest)| Some(*latest) > seen)?;
        Some((seen.map_or(earliest, |seen| earliest.max(seen)), latest))
    }

    /// Whether the witnesses should be asked now.
    pub fn needs_check(&self, now: Instant, last_received: Option<Instant>) -> bool {
        let seen = last_received.max(self.last_cleared);
        let has_doubt = self.open_doubts(seen).is_some_and(|(earliest, _)| now >= earliest + GRACE);
        let patience = FIRST_PATIENCE.saturating_mul(2u32.saturating_pow(self.checks_since_answer));
        let silent_since = seen.max(self.expected_since).filter(|_| self.expected > 0);
        let is_silent = silent_since.is_some_and(|since| now >= since + patience.min(LONGEST_PATIENCE));
        self.can_be_checked() && (has_doubt || is_silent)
    }

    /// Notes that a check which began at `start` found no outage.
    pub fn cleared(&mut self, start: Instant) {
        self.last_cleared = Some(start);
        self.checks_since_answer += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_witnesses(count: u8) -> Uplink {
        let mut uplink = Uplink::default();
        let url = Iri::parse("http://a.test/").unwrap();
        (1..=count).for_each(|last| uplink.answered(&url, [127, 0, 0, last].into(), Duration::ZERO));
        uplink
    }

    #[test]
    fn a_failure_is_checked_only_if_nothing_arrives_after_it() {
        let start = Instant::now();
        let at = |millis| start + Duration::from_millis(millis);
        let mut uplink = with_witnesses(5);
        assert!(!uplink.settle(at(100), Some(at(50))));
        assert!(!uplink.needs_check(at(200), Some(at(50))));
        assert!(uplink.needs_check(at(500), Some(at(50))));
        assert!(!uplink.needs_check(at(500), Some(at(150))));
        uplink.cleared(at(500));
        assert!(uplink.settle(at(100), Some(at(50))));
    }

    #[test]
    fn a_silence_is_checked_less_and_less_often_and_only_with_enough_witnesses() {
        let start = Instant::now();
        for (witnesses, expected) in [(4, vec![]), (5, vec![2, 6, 14, 30])] {
            let mut uplink = with_witnesses(witnesses);
            uplink.expect_answer(start);
            let checks = (0..60).filter(|second| {
                let now = start + Duration::from_secs(*second);
                uplink.needs_check(now, None).then(|| uplink.cleared(now)).is_some()
            });
            assert_eq!(checks.collect::<Vec<_>>(), expected);
        }
    }
}
