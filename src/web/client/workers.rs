//! Work that takes too long for the event loop, such as parsing or compressing a large body.

use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::policy::{Lane, Lanes};

type Work = Box<dyn FnOnce() + Send>;

/// The work that waits for a thread.
#[derive(Default)]
pub struct Workers(Arc<Mutex<Lanes<Work>>>);

impl Workers {
    /// Does work on one of the runtime's blocking threads.
    pub async fn run<T: Send + 'static>(&self, lane: Lane, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
        let (sender, result) = oneshot::channel();
        self.submit(lane, Box::new(move || drop(sender.send(work()))));
        result.await.context("a worker thread panicked")
    }

    /// The runtime's own queue has no lanes, so each task there does whichever work is next in ours.
    fn submit(&self, lane: Lane, work: Work) {
        self.0.lock().push(lane, work);
        let waiting = self.0.clone();
        tokio::task::spawn_blocking(move || {
            let next = waiting.lock().pop();
            if let Some(work) = next {
                work();
            }
        });
    }
}
