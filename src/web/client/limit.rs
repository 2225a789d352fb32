//! A limit on what is under way at once.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::policy::{Lane, Lanes};

/// A semaphore whose size can change while permits are out, and whose waiters queue in [`Lanes`].
pub struct Limit(Arc<Mutex<LimitState>>);

/// Nobody waits while `in_use` is below `size`.
struct LimitState {
    size: usize,
    in_use: usize,
    waiting: Lanes<oneshot::Sender<()>>,
}

/// A place under a [`Limit`], which is freed when this is dropped.
pub struct Permit(Arc<Mutex<LimitState>>);

/// Frees a place that was granted to a future which is dropped before it sees that.
struct PermitRequest<'a> {
    limit: &'a Limit,
    granted: oneshot::Receiver<()>,
}

impl Limit {
    pub fn new(size: usize) -> Self {
        Self(Arc::new(Mutex::new(LimitState { size, in_use: 0, waiting: Lanes::default() })))
    }

    pub async fn acquire(&self, lane: Lane) -> Permit {
        let granted = {
            let mut state = self.0.lock();
            if state.try_take() {
                return Permit(self.0.clone());
            }
            let (grant, granted) = oneshot::channel();
            state.waiting.push(lane, grant);
            granted
        };
        let mut request = PermitRequest { limit: self, granted };
        (&mut request.granted).await.expect("a sender leaves the queue only to be sent on");
        Permit(self.0.clone())
    }

    pub fn try_acquire(&self) -> Option<Permit> {
        let has_room = self.0.lock().try_take();
        has_room.then(|| Permit(self.0.clone()))
    }

    /// Changes the size. A cut takes effect as permits come back.
    pub fn set(&self, size: usize) {
        let mut state = self.0.lock();
        state.size = size;
        state.grant();
    }

    pub fn in_use(&self) -> usize {
        self.0.lock().in_use
    }

    /// The size, if all of it is in use.
    pub fn reached(&self) -> Option<usize> {
        let state = self.0.lock();
        (state.in_use >= state.size).then_some(state.size)
    }
}

impl LimitState {
    fn try_take(&mut self) -> bool {
        let has_room = self.in_use < self.size;
        self.in_use += usize::from(has_room);
        has_room
    }

    fn release(&mut self) {
        self.in_use -= 1;
        self.grant();
    }

    fn grant(&mut self) {
        while self.in_use < self.size
            && let Some(waiter) = self.waiting.pop()
        {
            self.in_use += usize::from(waiter.send(()).is_ok());
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.0.lock().release();
    }
}

impl Drop for PermitRequest<'_> {
    fn drop(&mut self) {
        self.granted.close();
        if self.granted.try_recv().is_ok() {
            self.limit.0.lock().release();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_cut_takes_effect_as_permits_come_back() {
        let limit = Limit::new(4);
        let take_all = || std::iter::from_fn(|| limit.acquire(Lane::default()).now_or_never()).collect::<Vec<_>>();
        let mut out = take_all();
        limit.set(2);
        out.truncate(2);
        assert_eq!((take_all().len(), limit.in_use()), (0, 2));
        limit.set(5);
        assert_eq!(take_all().len(), 3);
    }

    #[test]
    fn a_large_host_passes_small_ones_without_starving_them() {
        let limit = Limit::new(1);
        let join = |iris| {
            let mut waiter = Box::pin(limit.acquire(Lane::of(iris)));
            assert!(waiter.as_mut().now_or_never().is_none());
            waiter
        };
        let first = limit.try_acquire();
        let mut small: Vec<_> = (0..1000).map(|_| join(1)).collect();
        let large = join(2000);
        let next_large = join(2000);
        drop(first);
        assert!(large.now_or_never().is_some());
        assert!(small.remove(0).now_or_never().is_some());
        assert!(next_large.now_or_never().is_some());
        // One of these has been granted the permit, and never takes it.
        drop(small);
        assert_eq!(limit.in_use(), 0);
    }
}
