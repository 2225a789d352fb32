//! The jobs that wait on disk, by the host, address or domain that they wait for. Each takes 16 bytes of memory.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use crate::web::client::{Extent, WaitQueue};

/// A queue is known by its place in memory, which is fixed while its backlog is being served.
fn key(queue: &Arc<WaitQueue>) -> usize {
    Arc::as_ptr(queue).addr()
}

/// A first-in, first-out list of jobs for each queue that was full.
#[derive(Default)]
pub struct Backlog {
    jobs: Mutex<HashMap<usize, VecDeque<Extent>>>,
    /// The queues whose lists nobody is serving yet.
    unserved: Mutex<Vec<Arc<WaitQueue>>>,
}

impl Backlog {
    pub fn push(&self, queue: Arc<WaitQueue>, job: Extent) {
        let mut jobs = self.jobs.lock();
        let list = jobs.entry(key(&queue)).or_insert_with(|| {
            tracing::info!(queue = &*queue.name, "the queue is full, so further chains wait on disk");
            self.unserved.lock().push(queue);
            VecDeque::new()
        });
        list.push_back(job);
    }

    /// The queues that have got a list since the last call. The caller serves each until [`Self::close`] succeeds.
    pub fn take_unserved(&self) -> Vec<Arc<WaitQueue>> {
        std::mem::take(&mut self.unserved.lock())
    }

    /// Takes the job that has waited longest.
    pub fn pop(&self, queue: &Arc<WaitQueue>) -> Option<Extent> {
        self.jobs.lock().get_mut(&key(queue))?.pop_front()
    }

    pub fn length(&self, queue: &Arc<WaitQueue>) -> usize {
        self.jobs.lock().get(&key(queue)).map_or(0, VecDeque::len)
    }

    /// Ends a list if it is empty, and tells whether it was.
    pub fn close(&self, queue: &Arc<WaitQueue>) -> bool {
        let mut jobs = self.jobs.lock();
        let is_empty = jobs.get(&key(queue)).is_none_or(VecDeque::is_empty);
        if is_empty {
            jobs.remove(&key(queue));
        }
        is_empty
    }
}
