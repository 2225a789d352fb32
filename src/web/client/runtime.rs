//! The event loop that a client's futures run on, and the chores that run beside them.

use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::LocalBoxFuture;
use tokio::time::sleep;

use super::shared::Client;
use super::watchdog::TICK;
use crate::io::signals::{Interrupted, Listener};

const CHORE_TICK: Duration = Duration::from_millis(100);
const TICKS_PER_LINK_SAMPLE: u64 = 5;
const TICKS_PER_SWEEP: u64 = 10;

impl Client {
    /// Runs work on a new event loop. Ctrl-C ends it as [`Interrupted`], with the advice on how to go on.
    pub fn block_on<T>(&self, advice: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut value = None;
        self.run_event_loop(advice, Box::pin(async { work.await.map(|done| value = Some(done)) }))?;
        Ok(value.expect("the event loop ends well only when the work has"))
    }

    /// This is not generic, so that it is compiled once.
    fn run_event_loop(&self, advice: &str, work: LocalBoxFuture<'_, Result<()>>) -> Result<()> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(cores.min(8))
            .max_blocking_threads(cores)
            .enable_all()
            .build()
            .context("cannot start the event loop")?;
        self.watchdog.restart();
        let watchdog = self.watchdog.clone();
        runtime.spawn(async move {
            loop {
                sleep(TICK).await;
                watchdog.tick();
            }
        });
        let result = runtime.block_on(async {
            tokio::select! {
                result = work => result,
                Err(error) = self.names.prober().run() => Err(error),
                never = self.watch_uplink() => match never {},
                () = self.do_chores_until_interrupted() => Err(Interrupted(advice.into()).into()),
            }
        });
        runtime.shutdown_timeout(Duration::from_secs(1));
        result
    }

    async fn do_chores_until_interrupted(&self) {
        let listener = Listener::start();
        for tick in (1u64..).take_while(|_| !listener.requested()) {
            sleep(CHORE_TICK).await;
            if tick.is_multiple_of(TICKS_PER_LINK_SAMPLE) {
                self.link.adjust();
            }
            if tick.is_multiple_of(TICKS_PER_SWEEP) {
                self.registry.sweep();
            }
        }
    }
}
