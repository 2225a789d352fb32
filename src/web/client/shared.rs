//! All that the exchanges of one process share.

use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use anyhow::Result;
use http::HeaderMap;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::contexts::LiveContexts;
use super::documents::{DocumentCache, IssuerCache};
use super::exclude::Exclusions;
use super::files::FileLimits;
use super::hosts::{ActiveHost, Host, ServerAddress};
use super::limit::{Limit, Permit};
use super::link::LinkMeter;
use super::memory::MemoryUse;
use super::names::Names;
use super::overflow::OverflowFile;
use super::policy::{HostBudget, HostRateLimit, Lane};
use super::registry::Registry;
use super::settings::{CrawlOptions, FetchSettings};
use super::uplink::Uplink;
use super::watchdog::Watchdog;
use super::workers::Workers;
use crate::io::input::Share;
use crate::io::progress::Monitor;
use crate::iri;
use crate::study::table::Timestamp;
use crate::web::dereference::Judge;
use crate::web::fetch::dns::Resolver;
use crate::web::fetch::tcp::Dialer;
use crate::web::fetch::tls::Connector;
use crate::web::fetch::trust::TrustStore;

/// Each piece of offloaded work counts as this many bytes beside its own, so that small ones cannot pile up either.
const JOB_BYTES: usize = 32 << 10;

/// A guarded, polite HTTP client. Its futures run under [`Client::block_on`].
pub struct Client {
    pub(crate) settings: FetchSettings,
    pub(crate) concurrency: usize,
    pub(crate) watchdog: Arc<Watchdog>,
    pub(crate) memory: MemoryUse,
    pub(crate) overflow: OverflowFile,
    pub(crate) judge: Arc<Judge>,
    /// Set if the crawl is so large that it may dial no public address without `--contact`.
    pub(crate) needs_contact: AtomicBool,
    pub(super) headers: HeaderMap,
    pub(super) exclusions: Exclusions,
    pub(super) names: Names,
    pub(super) dialer: Dialer,
    pub(super) tls: Connector,
    pub(super) registry: Registry,
    pub(super) link: LinkMeter,
    pub(super) uplink: Mutex<Uplink>,
    /// Permits for exchanges under way.
    pub(super) sockets: Limit,
    /// Permits for connections that are kept alive.
    pub(super) idle_sockets: Limit,
    pub(super) contexts: LiveContexts,
    pub(super) documents: DocumentCache,
    pub(super) issuers: IssuerCache,
    workers: Workers,
    shard: Share,
    clock_shift_ms: i64,
}

impl Client {
    /// A client with these settings.
    pub fn new(settings: &FetchSettings, monitor: &Monitor) -> Result<Self> {
        Self::for_crawl(settings, &CrawlOptions::default(), &std::env::temp_dir(), monitor)
    }

    /// A client for one shard of a crawl, which keeps its temporary files in `folder`.
    pub(crate) fn for_crawl(
        settings: &FetchSettings,
        options: &CrawlOptions,
        folder: &Path,
        monitor: &Monitor,
    ) -> Result<Self> {
        let FileLimits { concurrency, queries } = FileLimits::new(settings.concurrency, monitor)?;
        let exclusions = Exclusions::load(settings.exclude.as_deref(), &settings.excluded)?;
        let watchdog = Arc::new(Watchdog::new(monitor));
        Ok(Self {
            settings: FetchSettings { excluded: exclusions.entries.clone(), ..settings.clone() },
            concurrency,
            memory: MemoryUse::new(folder),
            overflow: OverflowFile::new(folder),
            judge: Arc::new(Judge::for_crawl(settings.marks.as_deref(), settings.no_controls)?),
            needs_contact: AtomicBool::new(false),
            headers: settings.headers()?,
            exclusions,
            names: Names::new(Resolver::new(settings.dns)?, queries, watchdog.clone()),
            watchdog,
            dialer: Dialer::default(),
            tls: Connector::new(TrustStore::read(settings.ca_file.as_deref())?),
            registry: Registry::default(),
            link: LinkMeter::new(concurrency, settings.timeout),
            uplink: Mutex::default(),
            sockets: Limit::new(concurrency),
            idle_sockets: Limit::new(concurrency),
            contexts: LiveContexts::new(&settings.context)?,
            documents: DocumentCache::default(),
            issuers: IssuerCache::default(),
            workers: Workers::default(),
            shard: options.shard,
            clock_shift_ms: options.clock_shift_ms,
        })
    }

    /// The versions, name servers and roots that this client works with.
    pub(crate) fn environment(&self) -> Value {
        json!({
            "versions": crate::study::manifest::versions(),
            "resolver": self.names.prober().resolver.servers(),
            "trust_store": self.tls.trust.describe(),
        })
    }

    pub(super) fn host(&self, name: &str) -> Arc<Host> {
        self.registry.host(name, || {
            // Every shard may be sent to another's host, so each takes only its part of that host's pace.
            let shards = if is_in_shard(name, self.shard) { 1 } else { self.shard.count() as u32 };
            HostRateLimit::new(self.settings.delay, shards)
        })
    }

    pub(super) fn address(&self, ip: IpAddr) -> Arc<ServerAddress> {
        self.registry.address(ip, (self.settings.per_ip / self.shard.count()).max(1))
    }

    /// Begins to crawl a host's own seeds.
    pub(crate) fn activate(&self, host: &str, budget: HostBudget, slot: Option<Permit>) -> ActiveHost {
        ActiveHost {
            host: self.host(host),
            budget: Mutex::new(budget),
            iris_left: AtomicUsize::new(0),
            slot: Mutex::new(slot),
        }
    }

    /// Whether any host has answered this client.
    pub(crate) fn has_answered(&self) -> bool {
        self.uplink.lock().has_answered
    }

    /// The limit of this machine that exchanges are waiting for, in words.
    pub(crate) fn local_bottleneck(&self) -> Option<String> {
        let paused = self.watchdog.pause_in_force().map(|cause| format!("a pause ({})", <&str>::from(cause)));
        paused
            .or_else(|| self.link.limit_reached().map(|limit| format!("the link ({limit} exchanges at once)")))
            .or_else(|| self.names.limit_reached().map(|limit| format!("the name server ({limit} queries at once)")))
            .or_else(|| self.watchdog.is_lagging().then(|| "the processor".into()))
    }

    /// Does work on some bytes away from the event loop.
    pub(crate) async fn offload<T: Send + 'static>(
        &self,
        lane: Lane,
        bytes: usize,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let _working = self.memory.working.reserve(bytes + JOB_BYTES);
        self.workers.run(lane, work).await
    }

    pub(crate) fn now(&self) -> Timestamp {
        Timestamp(Timestamp::now().0 + self.clock_shift_ms)
    }
}

/// Whether a host's seeds belong to a shard.
pub fn is_in_shard(host: &str, shard: Share) -> bool {
    shard.count() == 1
        || xxhash_rust::xxh3::xxh3_64(iri::pld(host).as_bytes()) % shard.count() as u64 == shard.index() as u64
}
