//! Watches this machine, so that its faults are never logged as a host's.
//!
//! Time in which the event loop did not run is taken off every exchange's clock. A fault pauses all
//! new exchanges, and a failure that overlaps a pause is asked again.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use tokio::time::sleep;

use crate::io::progress::Monitor;
use crate::web::fetch::dns::Resolver;

/// How often the event loop is expected to call [`Watch::tick`].
pub const TICK: Duration = Duration::from_millis(25);
/// Lateness up to this is ordinary, and stays on the clock.
const SLACK: Duration = Duration::from_millis(50);
/// After a stall this long, servers may have hung up on us.
const STALL: Duration = Duration::from_secs(1);
const RECHECK: Duration = Duration::from_secs(1);
const PROBE_SPACING: Duration = Duration::from_millis(100);
const HEARTBEAT: Duration = Duration::from_secs(2);
/// Probes before a resolver that has never worked is an error.
const FIRST_PROBES: u32 = 2;

/// A fault of this machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    Resolver,
    Route,
    Resources,
    Stall,
}

/// A time in which no exchange began.
#[derive(Debug, Clone, Copy)]
pub struct Pause {
    pub cause: Cause,
    pub start: Instant,
    pub end: Instant,
}

/// A moment on the clock that stands still while the event loop does.
#[derive(Debug, Clone, Copy)]
pub struct Mark {
    at: Instant,
    lost: Duration,
}

struct State {
    last_tick: (Instant, SystemTime),
    lost: Duration,
    lag: Duration,
    max_lag: Duration,
    paused_until: Instant,
    pauses: Vec<Pause>,
    last_told: Option<Instant>,
    resolver_works: bool,
    /// The pause lasts until a probe succeeds.
    resolver_down: bool,
    heartbeat_started: bool,
}

/// The crawler's knowledge of its own condition.
pub struct Watch {
    state: Mutex<State>,
    /// When the last probe that succeeded was sent. Whoever holds this probes for all.
    probe: tokio::sync::Mutex<Option<Instant>>,
}

impl Watch {
    pub fn new() -> Self {
        let now = Instant::now();
        let state = State {
            last_tick: (now, SystemTime::now()),
            lost: Duration::ZERO,
            lag: Duration::ZERO,
            max_lag: Duration::ZERO,
            paused_until: now,
            pauses: Vec::new(),
            last_told: None,
            resolver_works: false,
            resolver_down: false,
            heartbeat_started: false,
        };
        Self { state: Mutex::new(state), probe: tokio::sync::Mutex::new(None) }
    }

    /// Tells that a new event loop begins. The time without one was no stall.
    pub fn restart(&self) {
        let mut state = self.state.lock();
        state.last_tick = (Instant::now(), SystemTime::now());
        state.heartbeat_started = false;
    }

    /// Tells that the event loop is running.
    pub fn tick(&self) {
        self.state.lock().tick(Instant::now(), SystemTime::now());
    }

    /// The present moment.
    pub fn mark(&self) -> Mark {
        let mut state = self.state.lock();
        let at = Instant::now();
        // After a stall, timeouts may fire before the next tick.
        if at > state.last_tick.0 + TICK + SLACK {
            state.tick(at, SystemTime::now());
        }
        Mark { at, lost: state.lost }
    }

    /// The time since a mark in which the event loop ran.
    pub fn since(&self, mark: Mark) -> Duration {
        let now = self.mark();
        (now.at - mark.at).saturating_sub(now.lost - mark.lost)
    }

    /// Runs work until `limit` has passed since the mark.
    pub async fn within<T>(&self, mark: Mark, limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        let expiry = async {
            while let Some(left) = limit.checked_sub(self.since(mark)).filter(|left| !left.is_zero()) {
                sleep(left).await;
            }
        };
        tokio::select! {
            biased;
            value = work => Some(value),
            () = expiry => None,
        }
    }

    /// Whether the event loop is behind, and should get no new hosts.
    pub fn is_lagging(&self) -> bool {
        self.state.lock().lag > SLACK
    }

    /// Waits for the end of a pause.
    pub async fn ready(&self) {
        while self.state.lock().is_paused_after(Instant::now()) {
            sleep(RECHECK / 4).await;
        }
    }

    /// Pauses for a moment. If the fault lasts, the next exchange reports it again.
    pub fn fault(&self, cause: Cause, detail: &str) {
        let now = Instant::now();
        self.state.lock().pause(cause, now, now + RECHECK, detail);
    }

    /// Whether a pause has been in force since the mark.
    pub fn paused_since(&self, mark: Mark) -> bool {
        self.mark();
        self.state.lock().is_paused_after(mark.at)
    }

    /// Whether this machine was sound from the mark until now, so that a failure in that time is the host's.
    pub async fn vouch(&self, mark: Mark, resolver: &Resolver, for_dns: bool) -> Result<bool> {
        // A resolver that has never passed the probe tells nothing about the uplink.
        if for_dns || self.state.lock().resolver_works {
            self.await_resolver(resolver).await?;
        }
        Ok(!self.paused_since(mark))
    }

    /// Returns once a probe that was sent after this call has succeeded.
    async fn await_resolver(&self, resolver: &Resolver) -> Result<()> {
        let asked = Instant::now();
        let mut last = self.probe.lock().await;
        match *last {
            Some(sent) if sent >= asked => return Ok(()),
            Some(sent) => sleep(PROBE_SPACING.saturating_sub(sent.elapsed())).await,
            None => {}
        }
        let mut probes = 0;
        loop {
            let sent = Instant::now();
            let works = resolver.probe().await;
            probes += 1;
            ensure!(
                works || last.is_some() || probes < FIRST_PROBES,
                "the name server does not work: it gave no NXDOMAIN for a name that does not exist. \
                 Check this machine's network, or name another server with --dns"
            );
            self.state.lock().probed(sent, works);
            if works {
                *last = Some(sent);
                return Ok(());
            }
            sleep(RECHECK).await;
        }
    }

    /// From the first call on, probes now and then, so that an outage shorter than the timeout is seen too.
    pub fn start_heartbeat(self: &Arc<Self>, resolver: &Arc<Resolver>) {
        if std::mem::replace(&mut self.state.lock().heartbeat_started, true) {
            return;
        }
        let (watch, resolver) = (self.clone(), resolver.clone());
        tokio::spawn(async move {
            while !watch.state.lock().resolver_works {
                let sent = Instant::now();
                if resolver.probe().await {
                    watch.probe.lock().await.get_or_insert(sent);
                    watch.state.lock().resolver_works = true;
                }
                sleep(HEARTBEAT).await;
            }
            while watch.await_resolver(&resolver).await.is_ok() {
                sleep(HEARTBEAT).await;
            }
        });
    }

    /// The pauses, and the event loop's worst lateness, since the last call. A pause in force is kept until `last`.
    pub fn take(&self, last: bool) -> (Vec<Pause>, Duration) {
        let mut state = self.state.lock();
        let (settled, down) = (Instant::now() - 2 * RECHECK, state.resolver_down);
        (
            state.pauses.extract_if(.., |pause| last || pause.end < settled && !down).collect(),
            std::mem::take(&mut state.max_lag),
        )
    }
}

impl State {
    fn is_paused_after(&self, moment: Instant) -> bool {
        self.resolver_down || self.paused_until > moment
    }

    fn tick(&mut self, now: Instant, wall: SystemTime) {
        let (before, wall_before) = std::mem::replace(&mut self.last_tick, (now, wall));
        let gap = now.saturating_duration_since(before);
        self.lag = gap.saturating_sub(TICK);
        self.max_lag = self.max_lag.max(self.lag);
        self.lost += self.lag.saturating_sub(SLACK);
        // While the whole machine sleeps, only the wall clock goes on.
        let wall_gap = wall.duration_since(wall_before).unwrap_or_default();
        if gap.max(wall_gap) >= STALL {
            self.pause(
                Cause::Stall,
                now.checked_sub(gap.max(wall_gap)).unwrap_or(before),
                now,
                "the process was suspended or starved",
            );
        }
    }

    fn probed(&mut self, sent: Instant, works: bool) {
        if std::mem::replace(&mut self.resolver_down, !works) || !works {
            self.pause(Cause::Resolver, sent, Instant::now(), "the name server or the uplink is down");
        }
        self.resolver_works |= works;
    }

    fn pause(&mut self, cause: Cause, start: Instant, end: Instant, detail: &str) {
        self.paused_until = self.paused_until.max(end);
        match self.pauses.last_mut() {
            Some(last) if last.cause == cause && start <= last.end + 2 * RECHECK => last.end = last.end.max(end),
            _ => self.pauses.push(Pause { cause, start, end }),
        }
        if self.last_told.is_none_or(|told| told.elapsed() > Duration::from_secs(60)) {
            self.last_told = Some(Instant::now());
            Monitor::stderr().note(format_args!("paused: {detail}. What failed meanwhile is asked again."));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stall_is_taken_off_the_clock_and_counts_as_a_pause() {
        let watch = Watch::new();
        let mark = watch.mark();
        let (start, wall) = watch.state.lock().last_tick;
        watch.state.lock().tick(start + Duration::from_secs(30), wall);
        assert!(watch.state.lock().lost > Duration::from_secs(29));
        assert!(watch.paused_since(mark));
        assert_eq!(watch.take(true).0.last().unwrap().cause, Cause::Stall);
    }

    #[test]
    fn an_outage_lasts_until_the_probe_that_ends_it() {
        let watch = Watch::new();
        watch.state.lock().probed(Instant::now(), false);
        let during = watch.mark();
        assert!(watch.paused_since(during));
        watch.state.lock().probed(Instant::now(), true);
        assert!(watch.paused_since(during));
        assert!(!watch.state.lock().is_paused_after(Instant::now()));
    }

    #[test]
    fn a_sleeping_machine_is_seen_by_the_wall_clock() {
        let watch = Watch::new();
        let mut state = watch.state.lock();
        let (start, wall) = state.last_tick;
        state.tick(start + TICK, wall + TICK);
        assert!(state.pauses.is_empty());
        state.tick(start + 2 * TICK, wall + Duration::from_secs(5));
        assert_eq!((state.pauses.len(), state.lost), (1, Duration::ZERO));
    }
}
