//! Connected components over IDs, found by all threads at once.

use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use anyhow::{Context, Result};
use memmap2::MmapMut;
use rayon::prelude::*;

use crate::ids::Id;

/// One number for each ID, 0 at first.
pub struct IdArray(MmapMut);

impl IdArray {
    /// Lies in memory if it fits in `budget`, and otherwise in a nameless file in `folder`.
    pub fn new(highest: Id, folder: &Path, budget: u64) -> Result<Self> {
        let bytes = (highest as usize + 1) * size_of::<Id>();
        if bytes as u64 <= budget {
            let map = MmapMut::map_anon(bytes).context("out of memory; lower --memory")?;
            // Only a hint: access is random, and large pages spare most address translations.
            #[cfg(target_os = "linux")]
            let _ = map.advise(memmap2::Advice::HugePage);
            return Ok(Self(map));
        }
        let map = || -> std::io::Result<_> {
            let mut file = tempfile::tempfile_in(folder)?;
            // The zeros are written, since a full disk under a sparse file would kill the process.
            std::io::copy(&mut std::io::Read::take(std::io::repeat(0), bytes as u64), &mut file)?;
            // SAFETY: the file has no name, so nothing else changes it.
            unsafe { MmapMut::map_mut(&file) }
        };
        map().map(Self).with_context(|| format!("cannot write temporary data in {}", folder.display()))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn as_mut_slice(&mut self) -> &mut [u32] {
        // SAFETY: any bytes are valid numbers, and a map starts on a page, so nothing is left over.
        unsafe { self.0.align_to_mut().1 }
    }

    fn as_atomics(&mut self) -> &[AtomicU32] {
        // SAFETY: as above; the exclusive borrow keeps plain accesses out meanwhile.
        unsafe { self.0.align_to_mut().1 }
    }
}

/// A union-find in which a parent is always smaller than its child, and a root has the parent 0.
///
/// So there are no cycles, and each tree's root is its smallest ID in whatever order links come.
/// A parent only ever changes to an ancestor, which makes a stale read harmless.
pub struct UnionFind<'a>(&'a [AtomicU32]);

impl<'a> UnionFind<'a> {
    pub fn new(parents: &'a mut IdArray) -> Self {
        Self(parents.as_atomics())
    }

    /// Joins the ends of every link.
    pub fn join(&self, links: &[[Id; 2]]) {
        for links in links.chunks(64) {
            // These loads do not wait for each other, so their cache misses overlap.
            let parents = links.as_flattened().iter().map(|&id| self.parent(self.parent(id)));
            std::hint::black_box(parents.fold(0, |all, id| all ^ id));
            for &[mut a, mut b] in links {
                loop {
                    (a, b) = (self.root(a), self.root(b));
                    if a == b || self.0[a.max(b) as usize].compare_exchange(0, a.min(b), Relaxed, Relaxed).is_ok() {
                        break;
                    }
                }
            }
        }
    }

    /// Makes every ID's parent its root.
    pub fn flatten(self) {
        self.0.par_iter().with_min_len(1 << 14).for_each(|parent| {
            let mut root = parent.load(Relaxed);
            while let above @ 1.. = self.parent(root) {
                root = above;
            }
            parent.store(root, Relaxed);
        });
    }

    #[inline]
    fn parent(&self, id: Id) -> Id {
        self.0[id as usize].load(Relaxed)
    }

    /// Halves the path on the way.
    #[inline]
    fn root(&self, mut id: Id) -> Id {
        loop {
            let parent = self.parent(id);
            if parent == 0 {
                return id;
            }
            let grandparent = self.parent(parent);
            if grandparent == 0 {
                return parent;
            }
            self.0[id as usize].store(grandparent, Relaxed);
            id = grandparent;
        }
    }
}

/// Turns the parents that [`UnionFind::flatten`] left into cluster IDs, and calls `each` with every cluster and its size.
pub fn label_clusters(parents: &mut [Id], mut each: impl FnMut(Id, u32)) {
    // To need no second array, a root counts its other members upwards from its own ID. That cannot overflow, since they
    // all have higher IDs, and it tells roots from members, which hold an ID below their own.
    for id in 1..parents.len() {
        let (root, step) = if parents[id] == 0 { (id, id as Id) } else { (parents[id] as usize, 1) };
        parents[root] += step;
    }
    for (id, parent) in parents.iter_mut().enumerate().skip(1) {
        if let Some(other_members) = parent.checked_sub(id as Id) {
            *parent = id as Id;
            each(id as Id, other_members + 1);
        }
    }
}
