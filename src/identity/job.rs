//! What the steps of a release share: its inputs, and the shuffles between them.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::ids::{Folder, Id, Namespace};
use crate::io::input;
use crate::io::jobs::Shuffle;
use crate::io::progress::Monitor;
use crate::study::Study;

/// Every occurrence of an IRI, by the hash of its key. The next two shuffles reuse its memory, so the three weights
/// may sum to more than 1.
pub const MENTIONS: Shuffle = Shuffle { name: "mentions", weight: 0.7, lasting: false };
/// The rows of `ids` without their clusters, in batches by hash.
pub const ENTITIES: Shuffle = Shuffle { name: "entities", weight: 0.2, lasting: false };
/// The two ends of every link, by the link's number.
pub const ENDS: Shuffle = Shuffle { name: "ends", weight: 0.2, lasting: false };

/// What a release is made from.
#[derive(Debug, Clone)]
pub struct Options {
    /// RDF files and studies.
    pub inputs: Vec<PathBuf>,
    /// The identity folder to write.
    pub output: PathBuf,
    /// The folder whose IDs are kept. It may be `output`.
    pub previous: Option<PathBuf>,
    /// If none, that of `previous`, or else the default.
    pub namespace: Option<Namespace>,
}

/// The work of one release.
#[derive(Debug, Serialize, Deserialize)]
pub struct Clustering {
    pub files: Vec<PathBuf>,
    pub studies: Vec<PathBuf>,
    pub previous: Option<Folder>,
    pub namespace: Namespace,
}

impl Clustering {
    pub fn new(options: &Options, monitor: &Monitor) -> Result<Self> {
        let previous = options.previous.as_deref().map(Folder::open).transpose()?;
        let inherited = previous.as_ref().map(|previous| previous.manifest.namespace.clone());
        let namespace = options.namespace.clone().or_else(|| inherited.clone()).unwrap_or_default();
        if let Some(old) = inherited.filter(|old| *old != namespace) {
            monitor.warn(format_args!("the previous namespace was {}, so every global IRI changes", old.as_str()));
        }
        let (studies, files): (Vec<_>, Vec<_>) = options.inputs.iter().cloned().partition(|path| Study::exists(path));
        input::check(&files)?;
        Ok(Self { files, studies, previous, namespace })
    }

    /// The number of IRIs that have an ID already.
    pub fn known_iris(&self) -> Id {
        self.previous.as_ref().map_or(0, |previous| previous.manifest.iris)
    }
}
