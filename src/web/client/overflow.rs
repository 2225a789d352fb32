//! A nameless temporary file for what would make memory grow with the crawl.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::io::spill::{DAMAGED, Disk};

/// Holds long robots.txt files, the seeds of large hosts, and chains in long queues.
pub struct OverflowFile(Disk);

/// Where a value lies in an [`OverflowFile`].
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Extent {
    offset: u64,
    length: usize,
}

impl OverflowFile {
    /// The file is made in `folder` by the first write.
    pub fn new(folder: &Path) -> Self {
        Self(Disk::new(folder))
    }

    pub fn put_bytes(&self, bytes: &[u8]) -> Result<Extent> {
        let cannot_write = |error: anyhow::Error| {
            anyhow!("cannot write temporary data in {}: {}", self.0.folder().display(), error.root_cause())
        };
        Ok(Extent { offset: self.0.append(bytes).map_err(cannot_write)?, length: bytes.len() })
    }

    pub fn get_bytes(&self, extent: Extent) -> Result<Vec<u8>> {
        let mut bytes = vec![0; extent.length];
        self.0.read(&mut bytes, extent.offset).map(|()| bytes)
    }

    pub fn put(&self, value: &impl Serialize) -> Result<Extent> {
        self.put_bytes(&serde_json::to_vec(value)?)
    }

    pub fn get<T: DeserializeOwned>(&self, extent: Extent) -> Result<T> {
        serde_json::from_slice(&self.get_bytes(extent)?).context(DAMAGED)
    }
}
