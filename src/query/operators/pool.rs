//! Divides a query's memory among DataFusion's operators.

use std::fmt;

use datafusion::error::Result;
use datafusion::execution::memory_pool::{FairSpillPool, MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation};

/// These only pass rows on sooner when they lack memory, where a final group would have to sort and spill.
const BUFFERS: [&str; 2] = ["PartialHashAggregateStream", "RepartitionExec"];
const LEAST_BUFFER_BYTES: usize = 16_000_000;

#[derive(Debug)]
pub struct QueryPool {
    buffers: FairSpillPool,
    others: FairSpillPool,
}

impl QueryPool {
    /// Gives `bytes` to the operators that hold rows, and a tenth as much again to buffers.
    pub fn new(bytes: usize) -> Self {
        Self { buffers: FairSpillPool::new((bytes / 10).max(LEAST_BUFFER_BYTES)), others: FairSpillPool::new(bytes) }
    }

    fn of(&self, consumer: &MemoryConsumer) -> &FairSpillPool {
        let is_buffer = consumer.can_spill() && BUFFERS.iter().any(|name| consumer.name().starts_with(name));
        if is_buffer { &self.buffers } else { &self.others }
    }
}

impl fmt::Display for QueryPool {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&self.others, out)
    }
}

impl MemoryPool for QueryPool {
    fn name(&self) -> &str {
        "query"
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.of(consumer).register(consumer);
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.of(consumer).unregister(consumer);
    }

    fn grow(&self, reservation: &MemoryReservation, additional: usize) {
        self.of(reservation.consumer()).grow(reservation, additional);
    }

    fn shrink(&self, reservation: &MemoryReservation, bytes: usize) {
        self.of(reservation.consumer()).shrink(reservation, bytes);
    }

    fn try_grow(&self, reservation: &MemoryReservation, additional: usize) -> Result<()> {
        self.of(reservation.consumer()).try_grow(reservation, additional)
    }

    fn reserved(&self) -> usize {
        self.buffers.reserved() + self.others.reserved()
    }

    fn memory_limit(&self) -> MemoryLimit {
        self.others.memory_limit()
    }
}
