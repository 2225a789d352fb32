//! Crawls one round: admits hosts as room allows, and brings back the jobs that wait on disk.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::host::{HostCrawl, RoundState};
use super::job::HostJob;
use crate::web::client::{Lane, Permit, TICK, WaitQueue};

/// When this many hosts have failed and none has answered, the fault is taken to be this machine's.
const HOSTS_TO_TRY: u64 = 200;
/// How many jobs from one backlog run at once, for each request that an address may have under way.
const JOBS_PER_PERMIT: usize = 8;
/// How many run at once while memory is short.
const JOBS_WHEN_CROWDED: usize = 4;
/// While a large host sets the end of the round, the event loop's lag adds to each of its requests, so it is kept lower.
const LAG_BESIDE_LARGE_HOST: Duration = Duration::from_millis(10);
const POLL: Duration = Duration::from_millis(100);
const PROXY_VARIABLES: [&str; 6] = ["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"];

/// The error of a crawl that reaches no host. None of its rows is kept.
#[derive(Debug, thiserror::Error)]
#[error(
    "{hosts} hosts were tried and none answered, so this machine's network is probably closed, and no result was \
     kept.{} If the hosts really are dead, name a URL that works with --known-good",
    proxy_hint()
)]
struct NoNetwork {
    hosts: u64,
}

/// A sentence about the proxy that the environment names, if it names one. Its value may hold a password.
pub fn proxy_hint() -> String {
    let name = PROXY_VARIABLES.into_iter().find(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()));
    name.map(|name| format!(" {name} is set, but ldhealth never uses a proxy.")).unwrap_or_default()
}

/// Crawls the hosts that arrive, until they end.
pub async fn run(round: Arc<RoundState>, mut hosts: mpsc::Receiver<HostJob>) -> Result<()> {
    let client = &round.client;
    let mut running = JoinSet::new();
    let mut has_asked_known_good = false;
    let mut has_more = true;
    loop {
        for queue in round.backlog.take_unserved() {
            running.spawn(serve_backlog(round.clone(), queue));
        }
        let failed_hosts = round.failed_hosts.load(Relaxed);
        if failed_hosts > 0 && !client.has_answered() && !std::mem::replace(&mut has_asked_known_good, true) {
            let client = client.clone();
            running.spawn(async move { client.ask_known_good().await });
        }
        let is_in_doubt = failed_hosts >= HOSTS_TO_TRY && !client.has_answered();
        if running.is_empty() && is_in_doubt {
            anyhow::ensure!(client.reaches_any_host().await?, NoNetwork { hosts: failed_hosts });
            continue;
        } else if running.is_empty() && !has_more {
            return Ok(());
        }
        tokio::select! {
            biased;
            Some(ended) = running.join_next() => ended??,
            admitted = admit(&round, &mut hosts), if has_more && !is_in_doubt => match admitted {
                Some((job, slot)) => {
                    running.spawn(HostCrawl::run(round.clone(), job, Some(slot), None));
                    // Hosts that are under way go first, so that only spare time admits more.
                    tokio::task::yield_now().await;
                }
                None => has_more = false,
            },
            () = sleep(POLL) => {}
        }
    }
}

/// The next host, once there is room for it. Nothing is lost if this is cancelled.
async fn admit(round: &RoundState, hosts: &mut mpsc::Receiver<HostJob>) -> Option<(HostJob, Permit)> {
    let watchdog = &round.client.watchdog;
    while watchdog.is_lagging() || (round.progress.waits_for_large_host() && watchdog.lag() > LAG_BESIDE_LARGE_HOST) {
        sleep(TICK).await;
    }
    let slot = round.slots.acquire(Lane::default()).await;
    hosts.recv().await.map(|job| (job, slot))
}

/// Resumes the jobs that wait on disk for one queue, a few at a time, until none is left.
async fn serve_backlog(round: Arc<RoundState>, queue: Arc<WaitQueue>) -> Result<()> {
    let client = &round.client;
    let followed = round.progress.follow(&queue.name);
    let mut running = JoinSet::new();
    loop {
        let most =
            if client.memory.is_crowded() { JOBS_WHEN_CROWDED } else { JOBS_PER_PERMIT * client.settings.per_ip };
        if running.len() < most
            && let Some(extent) = round.backlog.pop(&queue)
        {
            running.spawn(HostCrawl::run(round.clone(), client.overflow.get(extent)?, None, Some(queue.clone())));
            tokio::task::yield_now().await;
        } else if running.is_empty() && round.backlog.close(&queue) {
            return Ok(());
        } else if let Ok(Some(ended)) = tokio::time::timeout(POLL, running.join_next()).await {
            ended??;
            followed.advance(Instant::now(), round.backlog.length(&queue) + running.len());
        }
    }
}
