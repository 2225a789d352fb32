//! All that the exchanges of one process share, and the event loop that they run on.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use http::HeaderMap;
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;

use super::contexts::Cache;
use super::exclude::Exclusions;
use super::hosts::Registry;
use super::load::{self, Gauge};
use super::policy::Plea;
use super::watch::{TICK, Watch};
use super::{Settings, Visit};
use crate::io::input::Share;
use crate::io::progress::Monitor;
use crate::io::signals::{Interrupted, Listener};
use crate::iri::{self, Iri};
use crate::study::Study;
use crate::study::rows::Purpose;
use crate::study::table::{Text, Timestamp};
use crate::web::dereference::{Judge, Miss, Reply, Web};
use crate::web::fetch::dns::Resolver;
use crate::web::fetch::tcp::Dialer;
use crate::web::fetch::tls;

const SWEEP_EVERY: Duration = Duration::from_secs(1);
/// What a job counts for beside its bytes, which bounds the queue of small ones.
const JOB_WEIGHT: usize = 32 << 10;

crate::table! {
    name = "hops", unique = [];
    /// The columns of `hops` that tell which hosts asked for a pause.
    pub struct Pleading<'a> {
        /// As in `hops`.
        url: Text<'a>,
        /// As in `hops`.
        started_at: Option<Timestamp>,
        /// As in `hops`.
        duration_ms: Option<i64>,
        /// As in `hops`.
        retry_after_ms: Option<i64>,
    }
}

/// A guarded, polite HTTP client. Its futures run under [`Client::block_on`].
pub struct Client {
    pub(crate) settings: Settings,
    pub(crate) headers: HeaderMap,
    pub(crate) exclusions: Exclusions,
    pub(crate) concurrency: usize,
    pub(crate) resolver: Arc<Resolver>,
    pub(crate) dialer: Dialer,
    pub(crate) tls: tls::Connector,
    pub(crate) watch: Arc<Watch>,
    pub(crate) registry: Registry,
    /// Permits for exchanges under way.
    pub(crate) exchanges: Semaphore,
    /// Permits for connections that are kept alive.
    pub(crate) spare: Arc<Semaphore>,
    /// Bodies that are arriving, or wait for a processor. It drains by itself.
    pub(crate) working: Gauge,
    /// Bodies that wait for a context. Only new IRIs wait for this to drain.
    pub(crate) parked: Gauge,
    pub(crate) contexts: Arc<Cache>,
    pub(crate) judge: Arc<Judge>,
    pub(crate) shard: Share,
    pub(crate) clock_shift_ms: i64,
}

impl Client {
    /// A client with these settings.
    pub fn new(settings: &Settings, monitor: &Monitor) -> Result<Self> {
        let concurrency = load::concurrency(settings.concurrency, monitor)?;
        let mut exclusions = settings.exclude.as_deref().map(Exclusions::read).transpose()?.unwrap_or_default();
        exclusions.0.extend(settings.excluded.iter().cloned());
        Ok(Self {
            settings: Settings { excluded: exclusions.0.clone(), ..settings.clone() },
            headers: settings.headers()?,
            exclusions,
            concurrency,
            resolver: Arc::new(Resolver::new(settings.dns)?),
            dialer: Dialer::default(),
            tls: tls::Connector::new(settings.ca_file.as_deref())?,
            watch: Arc::new(Watch::new()),
            registry: Registry::default(),
            exchanges: Semaphore::new(concurrency),
            spare: Arc::new(Semaphore::new(concurrency)),
            working: Gauge::default(),
            parked: Gauge::default(),
            contexts: Arc::new(Cache::new(&settings.context)?),
            judge: Arc::new(Judge::for_crawl(settings.marks.as_deref(), settings.no_controls)?),
            shard: Share::ALL,
            clock_shift_ms: 0,
        })
    }

    /// Takes in what earlier runs on a study learnt: contexts, and the pauses that hosts asked for.
    pub(crate) fn recall(&self, study: &Study) -> Result<()> {
        let now = self.now();
        study.for_each::<Pleading>(|hop| {
            let (Some(Timestamp(start)), Some(wait)) = (hop.started_at, hop.retry_after_ms) else { return Ok(()) };
            if let Ok(left) = u64::try_from(start + hop.duration_ms.unwrap_or(0) + wait - now.0) {
                let plea = Plea::For(Duration::from_millis(left));
                self.registry.host(iri::host(&hop.url)).pace.lock().ended(Instant::now(), Some(plea), &self.settings);
            }
            Ok(())
        })?;
        self.contexts.load(study)
    }

    /// Runs work on a new event loop. Ctrl-C ends it as [`Interrupted`], with the advice on how to go on.
    pub fn block_on<T>(&self, advice: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads((cores / 2).clamp(1, 8))
            .max_blocking_threads(cores)
            .enable_all()
            .build()
            .context("cannot start the event loop")?;
        self.watch.restart();
        let watch = self.watch.clone();
        runtime.spawn(async move {
            loop {
                tokio::time::sleep(TICK).await;
                watch.tick();
            }
        });
        let result = runtime.block_on(async {
            tokio::select! {
                result = work => result,
                () = self.keep_house() => Err(Interrupted(advice.into()).into()),
            }
        });
        runtime.shutdown_timeout(Duration::from_secs(1));
        result
    }

    /// Returns on Ctrl-C.
    async fn keep_house(&self) {
        let (listener, mut swept) = (Listener::start(), Instant::now());
        while !listener.requested() {
            tokio::time::sleep(4 * TICK).await;
            if swept.elapsed() >= SWEEP_EVERY {
                self.registry.sweep(&self.settings);
                swept = Instant::now();
            }
        }
    }

    /// A [`Web`] for one IRI, whose requests carry these headers in place of the usual ones of their names.
    pub fn visit(&self, headers: HeaderMap) -> Visit<'_> {
        Visit::new(self, headers)
    }

    /// One exchange, after robots.txt and with Retry-After obeyed. It follows no redirect.
    pub async fn get(&self, url: &Iri, headers: HeaderMap) -> Result<Reply, Miss> {
        self.visit(headers).get(url, Purpose::Fetch, None).await
    }

    /// Does work on some bytes away from the event loop.
    pub(crate) fn offload<T: Send + 'static>(
        &self,
        bytes: usize,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> JoinHandle<T> {
        let weight = self.working.hold(bytes + JOB_WEIGHT);
        tokio::task::spawn_blocking(move || {
            let _weight = weight;
            work()
        })
    }

    pub(crate) fn now(&self) -> Timestamp {
        Timestamp(Timestamp::now().0 + self.clock_shift_ms)
    }
}

/// Whether a host's seeds belong to this shard.
pub fn is_ours(host: &str, shard: Share) -> bool {
    shard.count() == 1
        || xxhash_rust::xxh3::xxh3_64(iri::pld(host).as_bytes()) % shard.count() as u64 == shard.index() as u64
}
