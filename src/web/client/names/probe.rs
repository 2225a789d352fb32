//! Tests the resolver with a random name under a top-level domain, which no cache can hold and which must not exist.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use parking_lot::Mutex;
use rand::seq::IndexedRandom;
use tokio::sync::{OnceCell, watch};
use tokio::time::sleep;

use crate::web::client::watchdog::{PauseCause, Watchdog};
use crate::web::fetch::dns::{DnsAnswer, DnsQuery, Family, Resolver};

const TIMEOUT: Duration = Duration::from_secs(2);
/// The pause between probes grows by this with each one, so a short job waits little and a long one probes rarely.
const SPACING_STEP: Duration = Duration::from_millis(250);
const LONGEST_SPACING: Duration = Duration::from_secs(5);
const SPACING_AFTER_FAILURE: Duration = Duration::from_secs(1);
/// This many probes in a row must fail, with no other answer among them, before the resolver counts as down.
const FAILURES_FOR_OUTAGE: u32 = 3;
/// A forwarder that is full at the start has room again after this.
const REFUSALS_LAST: Duration = Duration::from_secs(12);

#[derive(Default)]
struct ProbeTimes {
    /// A probe that is sent at this time or later has to pass.
    wanted: Option<Instant>,
    /// When the last probe that passed was sent.
    passed: Option<Instant>,
}

/// Sends probes, only while a failure waits for one.
pub struct Prober {
    pub resolver: Resolver,
    watchdog: Arc<Watchdog>,
    times: watch::Sender<ProbeTimes>,
    last_definite_answer: Mutex<Option<Instant>>,
    first_probe: OnceCell<()>,
}

impl Prober {
    pub fn new(resolver: Resolver, watchdog: Arc<Watchdog>) -> Self {
        let times = watch::Sender::default();
        Self { resolver, watchdog, times, last_definite_answer: Mutex::default(), first_probe: OnceCell::new() }
    }

    /// Refuses a resolver that invents addresses. One that knows only a few names will do until a look-up fails.
    pub async fn check_once(&self) -> Result<()> {
        let check = || async {
            for skip in 0..FAILURES_FOR_OUTAGE as usize {
                if self.probe(skip).await? != DnsAnswer::Silence {
                    break;
                }
            }
            anyhow::Ok(())
        };
        self.first_probe.get_or_try_init(|| Box::pin(check())).await.map(drop)
    }

    /// Sends one probe.
    pub async fn probe(&self, skip: usize) -> Result<DnsAnswer> {
        let tld = ["com", "net", "org"].choose(&mut rand::rng()).copied().unwrap_or_default();
        let name = format!("ldhealth-probe-{:016x}.{tld}", rand::random::<u64>());
        let query = DnsQuery::new(&name, Family::V4).expect("the name is well formed");
        let sent = self.watchdog.mark();
        let answer = self.watchdog.within(sent, TIMEOUT, self.resolver.ask(&query, skip)).await;
        let answer = answer.unwrap_or(DnsAnswer::Silence);
        tracing::debug!(name, ?answer, "probe");
        match &answer {
            DnsAnswer::Addresses(addresses) => bail!(
                "the name server gives the address {} for {name}, which does not exist, so dead domains would \
                 look alive. Name another server with --dns",
                addresses[0]
            ),
            DnsAnswer::NxDomain => {
                self.watchdog.end_outage(PauseCause::Resolver);
                self.times.send_modify(|times| times.passed = times.passed.max(Some(sent.at)));
            }
            _ => {}
        }
        Ok(answer)
    }

    /// Notes that the resolver has settled a real name.
    pub fn note_definite_answer(&self) {
        *self.last_definite_answer.lock() = Some(Instant::now());
    }

    pub fn has_passed(&self) -> bool {
        self.times.borrow().passed.is_some()
    }

    /// Asks for a probe that is sent at `since` or later.
    pub fn request(&self, since: Instant) {
        self.times.send_if_modified(|times| {
            let was_idle = times.wanted <= times.passed;
            times.wanted = times.wanted.max(Some(since));
            was_idle && times.wanted > times.passed
        });
    }

    /// Returns once a probe that was sent at `since` or later has passed.
    pub async fn passed_since(&self, since: Instant) {
        self.request(since);
        let _ = self.times.subscribe().wait_for(|times| times.passed >= Some(since)).await.map(drop);
    }

    /// Serves the requests for probes. It ends only with the error of a resolver that cannot be used.
    pub async fn run(&self) -> Result<std::convert::Infallible> {
        let mut spacing = Duration::ZERO;
        loop {
            let _ = self.times.subscribe().wait_for(|times| times.wanted > times.passed).await.map(drop);
            self.probe_until_passed().await?;
            spacing = (spacing + SPACING_STEP).min(LONGEST_SPACING);
            sleep(spacing).await;
        }
    }

    async fn probe_until_passed(&self) -> Result<()> {
        let start = Instant::now();
        let mut silent_since = start;
        let mut failures = 0;
        for skip in 0.. {
            let answer = self.probe(skip).await?;
            if answer == DnsAnswer::NxDomain {
                break;
            }
            failures += 1;
            let may_be_full = answer == DnsAnswer::Refused && start.elapsed() < REFUSALS_LAST;
            ensure!(
                self.has_passed() || may_be_full || skip < FAILURES_FOR_OUTAGE as usize,
                "the name server does not work: it gave no NXDOMAIN for a name that does not exist. \
                 Check this machine's network, or name another server with --dns"
            );
            if *self.last_definite_answer.lock() > Some(silent_since) {
                silent_since = Instant::now();
                failures = 0;
            }
            if failures >= FAILURES_FOR_OUTAGE && !may_be_full && self.has_passed() {
                self.watchdog.begin_outage(PauseCause::Resolver, silent_since, "the name server or the uplink is down");
            }
            sleep(if start.elapsed() < REFUSALS_LAST { SPACING_AFTER_FAILURE } else { LONGEST_SPACING }).await;
        }
        Ok(())
    }
}
