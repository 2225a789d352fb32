//! Bounds on the bytes that bodies and waiting chains take. What does not fit goes to a temporary file.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result};

/// A body of this size always stays in memory.
const SMALL_BODY: usize = 64 << 10;
/// The most for bodies that are arriving or wait for a processor.
const BODY_BYTES: usize = 96 << 20;
/// Above this, chains that have to wait are put on disk.
const CROWDED_BYTES: usize = 64 << 20;
/// Above this, no new IRI begins. Only chains with large documents, which cannot be put on disk, get so far.
const CHAIN_BYTES: usize = 320 << 20;

/// Counts an amount that is held for one reason.
#[derive(Clone, Default)]
pub struct Gauge(Arc<AtomicUsize>);

/// An amount that counts until this is dropped.
pub struct Reservation {
    gauge: Gauge,
    amount: usize,
}

impl Gauge {
    pub fn reserve(&self, amount: usize) -> Reservation {
        let mut reservation = Reservation { gauge: self.clone(), amount: 0 };
        reservation.add(amount);
        reservation
    }

    pub fn get(&self) -> usize {
        self.0.load(Relaxed)
    }

    async fn fallen_to(&self, limit: usize) {
        while self.get() > limit {
            // The pause is random, so that those who wait do not all start at once.
            tokio::time::sleep(Duration::from_millis(rand::random_range(5..100))).await;
        }
    }
}

impl Reservation {
    pub fn add(&mut self, amount: usize) {
        self.amount += amount;
        self.gauge.0.fetch_add(amount, Relaxed);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.gauge.0.fetch_sub(self.amount, Relaxed);
    }
}

/// What the client holds in memory.
pub struct MemoryUse {
    folder: PathBuf,
    arriving: Gauge,
    /// Bodies that wait for a processor, or have one. This drains by itself.
    pub working: Gauge,
    /// Chains under way, with their responses and documents.
    pub chains: Gauge,
    /// Bodies come back from their files one at a time.
    loading: tokio::sync::Mutex<()>,
}

impl MemoryUse {
    /// `folder` is for temporary files.
    pub fn new(folder: &Path) -> Self {
        let [arriving, working, chains] = Default::default();
        Self { folder: folder.into(), arriving, working, chains, loading: Default::default() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Waits until the processors have caught up.
    pub async fn room_for_work(&self) {
        self.working.fallen_to(BODY_BYTES).await;
    }

    /// Waits until another IRI may begin.
    pub async fn room_for_chain(&self) {
        self.chains.fallen_to(CHAIN_BYTES).await;
    }

    /// Whether chains that have to wait should do so on disk.
    pub fn is_crowded(&self) -> bool {
        self.chains.get() > CROWDED_BYTES
    }
}

/// A body that is arriving. It never waits for memory, so bodies that stall hold up no others.
pub struct BodyBuffer<'a> {
    memory: &'a MemoryUse,
    bytes: Vec<u8>,
    file: Option<File>,
    length: usize,
    reservation: Reservation,
}

impl<'a> BodyBuffer<'a> {
    pub fn new(memory: &'a MemoryUse) -> Self {
        Self { memory, bytes: Vec::new(), file: None, length: 0, reservation: memory.arriving.reserve(0) }
    }

    pub fn length(&self) -> usize {
        self.length
    }

    pub fn push(&mut self, piece: &[u8]) -> io::Result<()> {
        let memory = self.memory;
        self.length += piece.len();
        if self.file.is_none() && self.length > SMALL_BODY && memory.arriving.get() + memory.working.get() > BODY_BYTES
        {
            self.file.insert(tempfile::tempfile_in(&memory.folder)?).write_all(&std::mem::take(&mut self.bytes))?;
            self.reservation = memory.arriving.reserve(0);
        }
        match &mut self.file {
            Some(file) => file.write_all(piece)?,
            None => {
                let capacity = self.bytes.capacity();
                self.bytes.extend_from_slice(piece);
                self.reservation.add(self.bytes.capacity() - capacity);
            }
        }
        Ok(())
    }

    /// The whole body, once there is room for it. It counts as work until the reservation is dropped.
    pub async fn finish(self) -> Result<(Vec<u8>, Reservation)> {
        let memory = self.memory;
        let Some(file) = self.file else { return Ok((self.bytes, memory.working.reserve(self.length))) };
        let _loading = memory.loading.lock().await;
        // The chains that fill memory may be waiting for this body's host, so waiting for them for ever could deadlock.
        let _ = tokio::time::timeout(Duration::from_secs(1), memory.chains.fallen_to(CHAIN_BYTES / 2)).await;
        memory.working.fallen_to(BODY_BYTES / 2).await;
        let mut bytes = vec![0; self.length];
        file.read_exact_at(&mut bytes, 0)
            .with_context(|| format!("cannot read temporary data in {}", memory.folder.display()))?;
        Ok((bytes, memory.working.reserve(self.length)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_body_that_does_not_fit_comes_back_whole_from_its_file() {
        let memory = MemoryUse::new(&std::env::temp_dir());
        let _others = memory.arriving.reserve(BODY_BYTES);
        let body: Vec<u8> = (0..300_000u32).map(|number| (number % 251) as u8).collect();
        let mut buffer = BodyBuffer::new(&memory);
        body.chunks(10_000).for_each(|piece| buffer.push(piece).unwrap());
        assert_eq!(memory.arriving.get(), BODY_BYTES);
        assert_eq!(buffer.finish().await.unwrap().0, body);
    }
}
