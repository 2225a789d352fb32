//! Watches this machine, so that its faults are never logged as a host's.
//!
//! Time in which the event loop did not run is taken off every exchange's clock. A fault pauses all
//! new exchanges, and a failure that overlaps a pause is asked again.

use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use tokio::time::sleep;

use crate::io::progress::Monitor;

/// How often the event loop is expected to call [`Watchdog::tick`].
pub const TICK: Duration = Duration::from_millis(25);
/// How often a failure that overlaps a pause is asked again.
pub const MAX_LOST_TO_PAUSES: u32 = 5;
/// Lateness up to this is ordinary, and stays on the clock.
const SLACK: Duration = Duration::from_millis(50);
/// After a stall this long, servers may have hung up on us.
const STALL: Duration = Duration::from_secs(1);
const RECHECK: Duration = Duration::from_secs(1);
const TELL_EVERY: Duration = Duration::from_secs(60);

/// A fault of this machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum PauseCause {
    Resolver,
    Uplink,
    Route,
    Resources,
    Stall,
}

/// A time in which no exchange began.
#[derive(Debug, Clone, Copy)]
pub struct Pause {
    pub cause: PauseCause,
    pub start: Instant,
    pub end: Instant,
}

/// A moment on the clock that stands still while the event loop does.
#[derive(Debug, Clone, Copy)]
pub struct ClockMark {
    pub at: Instant,
    lost: Duration,
}

struct WatchdogState {
    monitor: Monitor,
    last_tick: (Instant, SystemTime),
    lost: Duration,
    lag: Duration,
    max_lag: Duration,
    paused_until: Instant,
    pauses: Vec<Pause>,
    /// The faults that last until they are seen to have ended, with their starts.
    outages: Vec<(PauseCause, Instant)>,
    last_told: Option<Instant>,
}

/// The crawler's knowledge of its own condition.
pub struct Watchdog(Mutex<WatchdogState>);

impl Watchdog {
    pub fn new(monitor: &Monitor) -> Self {
        let now = Instant::now();
        Self(Mutex::new(WatchdogState {
            monitor: monitor.clone(),
            last_tick: (now, SystemTime::now()),
            lost: Duration::ZERO,
            lag: Duration::ZERO,
            max_lag: Duration::ZERO,
            paused_until: now,
            pauses: Vec::new(),
            outages: Vec::new(),
            last_told: None,
        }))
    }

    /// Tells that a new event loop begins. The time without one was no stall.
    pub fn restart(&self) {
        self.0.lock().last_tick = (Instant::now(), SystemTime::now());
    }

    /// Tells that the event loop is running.
    pub fn tick(&self) {
        self.0.lock().tick(Instant::now(), SystemTime::now());
    }

    /// The present moment.
    pub fn mark(&self) -> ClockMark {
        let mut state = self.0.lock();
        let at = Instant::now();
        // After a stall, timeouts may fire before the next tick.
        if at > state.last_tick.0 + TICK + SLACK {
            state.tick(at, SystemTime::now());
        }
        ClockMark { at, lost: state.lost }
    }

    /// The time since a mark in which the event loop ran.
    pub fn since(&self, mark: ClockMark) -> Duration {
        let now = self.mark();
        (now.at - mark.at).saturating_sub(now.lost - mark.lost)
    }

    /// Runs work until `limit` has passed since the mark.
    pub async fn within<T>(&self, mark: ClockMark, limit: Duration, work: impl Future<Output = T>) -> Option<T> {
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
        self.lag() > SLACK
    }

    /// How late the last tick came.
    pub fn lag(&self) -> Duration {
        self.0.lock().lag
    }

    /// The cause of the pause that is in force, if one is.
    pub fn pause_in_force(&self) -> Option<PauseCause> {
        let state = self.0.lock();
        let brief = state.pauses.last().filter(|pause| pause.end > Instant::now());
        state.outages.first().map(|(cause, _)| *cause).or(brief.map(|pause| pause.cause))
    }

    /// Waits for the end of a pause.
    pub async fn resumed(&self) {
        while self.0.lock().is_paused_after(Instant::now()) {
            sleep(RECHECK / 4).await;
        }
    }

    /// Pauses for a moment. If the fault lasts, the next exchange reports it again.
    pub fn pause_briefly(&self, cause: PauseCause, detail: &str) {
        let now = Instant::now();
        let mut state = self.0.lock();
        state.record(Pause { cause, start: now, end: now + RECHECK });
        state.tell(detail);
    }

    /// Pauses until [`Self::end_outage`], for a fault that began at `start`.
    pub fn begin_outage(&self, cause: PauseCause, start: Instant, detail: &str) {
        let mut state = self.0.lock();
        if !state.outages.iter().any(|(known, _)| *known == cause) {
            state.outages.push((cause, start));
        }
        state.tell(detail);
    }

    pub fn end_outage(&self, cause: PauseCause) {
        let mut state = self.0.lock();
        if let Some(index) = state.outages.iter().position(|(known, _)| *known == cause) {
            let (_, start) = state.outages.remove(index);
            state.record(Pause { cause, start, end: Instant::now() });
            tracing::info!(?cause, "the outage has ended");
        }
    }

    pub fn has_outage(&self, cause: PauseCause) -> bool {
        self.0.lock().outages.iter().any(|(known, _)| *known == cause)
    }

    /// Whether a pause has been in force since the mark.
    pub fn was_paused_since(&self, mark: ClockMark) -> bool {
        self.mark();
        self.0.lock().is_paused_after(mark.at)
    }

    /// The pauses, and the event loop's worst lateness, since the last call. A pause in force is kept until `is_last`.
    pub fn take(&self, is_last: bool) -> (Vec<Pause>, Duration) {
        let mut state = self.0.lock();
        let now = Instant::now();
        let mut pauses: Vec<_> =
            state.pauses.extract_if(.., |pause| is_last || pause.end + 2 * RECHECK < now).collect();
        if is_last {
            pauses.extend(state.outages.drain(..).map(|(cause, start)| Pause { cause, start, end: now }));
        }
        (pauses, std::mem::take(&mut state.max_lag))
    }
}

impl WatchdogState {
    fn is_paused_after(&self, moment: Instant) -> bool {
        !self.outages.is_empty() || self.paused_until > moment
    }

    fn tick(&mut self, now: Instant, wall: SystemTime) {
        let (before, wall_before) = std::mem::replace(&mut self.last_tick, (now, wall));
        let gap = now.saturating_duration_since(before);
        self.lag = gap.saturating_sub(TICK);
        self.max_lag = self.max_lag.max(self.lag);
        self.lost += self.lag.saturating_sub(SLACK);
        // While the whole machine sleeps, only the wall clock goes on.
        let gap = gap.max(wall.duration_since(wall_before).unwrap_or_default());
        if gap >= STALL {
            self.record(Pause { cause: PauseCause::Stall, start: now.checked_sub(gap).unwrap_or(before), end: now });
            self.tell("the process was suspended or starved");
        }
    }

    fn record(&mut self, pause: Pause) {
        self.paused_until = self.paused_until.max(pause.end);
        match self.pauses.last_mut() {
            Some(last) if last.cause == pause.cause && pause.start <= last.end + 2 * RECHECK => {
                last.end = last.end.max(pause.end)
            }
            _ => self.pauses.push(pause),
        }
    }

    fn tell(&mut self, detail: &str) {
        tracing::warn!(detail, "paused");
        if self.last_told.is_none_or(|told| told.elapsed() > TELL_EVERY) {
            self.last_told = Some(Instant::now());
            self.monitor.note(format_args!("paused: {detail}. What failed meanwhile is asked again."));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stall_is_taken_off_the_clock_and_counts_as_a_pause() {
        let watchdog = Watchdog::new(&Monitor::silent());
        let mark = watchdog.mark();
        let (start, wall) = watchdog.0.lock().last_tick;
        watchdog.0.lock().tick(start + Duration::from_secs(30), wall);
        assert!(watchdog.0.lock().lost > Duration::from_secs(29));
        assert!(watchdog.was_paused_since(mark));
        assert_eq!(watchdog.take(true).0.last().unwrap().cause, PauseCause::Stall);
    }

    #[test]
    fn a_pause_lasts_until_every_outage_has_ended() {
        let watchdog = Watchdog::new(&Monitor::silent());
        watchdog.begin_outage(PauseCause::Resolver, Instant::now(), "");
        watchdog.begin_outage(PauseCause::Uplink, Instant::now(), "");
        let during = watchdog.mark();
        watchdog.end_outage(PauseCause::Resolver);
        assert_eq!(watchdog.pause_in_force(), Some(PauseCause::Uplink));
        watchdog.end_outage(PauseCause::Uplink);
        assert!(watchdog.was_paused_since(during));
        assert_eq!(watchdog.pause_in_force(), None);
    }

    #[test]
    fn a_sleeping_machine_is_seen_by_the_wall_clock() {
        let watchdog = Watchdog::new(&Monitor::silent());
        let mut state = watchdog.0.lock();
        let (start, wall) = state.last_tick;
        state.tick(start + TICK, wall + TICK);
        assert!(state.pauses.is_empty());
        state.tick(start + 2 * TICK, wall + Duration::from_secs(5));
        assert_eq!((state.pauses.len(), state.lost), (1, Duration::ZERO));
    }
}
