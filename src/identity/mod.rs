//! Stable IDs for entities, their `owl:sameAs` clusters, and a global IRI for each cluster.
//!
//! ```
//! use ldhealth::identity::{self, Folder, Options};
//!
//! let scratch = tempfile::tempdir()?;
//! let (links, output) = (scratch.path().join("links.nt"), scratch.path().join("ids"));
//! std::fs::write(&links, "<http://a.test/> <http://www.w3.org/2002/07/owl#sameAs> <http://b.test/> .\n")?;
//!
//! let options = Options { inputs: vec![links], output: output.clone(), previous: None, namespace: None };
//! assert_eq!(identity::run(&options, 100_000_000)?.iris, 2);
//! assert_eq!(Folder::open(&output)?.lookup(&["http://b.test/".into()])?[0].len(), 2);
//! # Ok::<(), anyhow::Error>(())
//! ```

mod changes;
mod components;
mod entity;
mod forest;
mod mention;
mod number;
mod scan;
mod summary;
mod target;
mod vocabulary;
mod write;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::formats::rdf_files;
pub use crate::ids::{Assignment, Folder, Id, IdRow, Member, Namespace};
use crate::ids::{FORMAT_VERSION, IDS, IdentityManifest};
use crate::io::jobs::{self, Job, Shuffle, Step};
use crate::io::output::{self, Scratch, Staged};
use crate::io::progress::Monitor;
use crate::study::Study;
pub use changes::Changes;
pub use summary::{GIANT, Large, Summary};
use target::Target;
use write::{WRITTEN, Written};

/// Every occurrence of an IRI, by the hash of its key.
const MENTIONS: Shuffle = Shuffle { name: "mentions", weight: 0.6, lasting: false };
/// The rows of `ids` without their clusters, in batches by hash.
const ENTITIES: Shuffle = Shuffle { name: "entities", weight: 0.2, lasting: false };
/// The two ends of every link, by the link's number.
const ENDS: Shuffle = Shuffle { name: "ends", weight: 0.2, lasting: false };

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

/// Makes a release on this machine, in about `memory` bytes.
pub fn run(options: &Options, memory: u64) -> Result<Summary> {
    let release = Release::begin(options)?;
    jobs::run_here(release.job(), release.scratch(), memory, &Monitor::stderr())?;
    release.publish()
}

/// The work of one release.
#[derive(Debug, Serialize, Deserialize)]
pub struct Clustering {
    files: Vec<PathBuf>,
    studies: Vec<PathBuf>,
    previous: Option<Folder>,
    namespace: Namespace,
}

impl Job for Clustering {
    const STEPS: &'static [Step<Self>] = &[
        Step { name: "scan", spread: true, run: scan::run },
        Step { name: "number", spread: true, run: number::run },
        Step { name: "components", spread: false, run: components::run },
        Step { name: "write", spread: true, run: write::run },
    ];
}

impl Clustering {
    fn known_iris(&self) -> Id {
        self.previous.as_ref().map_or(0, |previous| previous.manifest.iris)
    }
}

/// A release in the making: begin it, run its job's steps, and publish it. Dropped, it leaves nothing.
pub struct Release {
    job: Clustering,
    scratch: Scratch,
    staged: Staged,
    target: Target,
    /// Keeps the tables of the studies from being replaced.
    _readers: Vec<crate::study::Lock>,
}

impl Release {
    /// Checks the inputs and the output's place.
    pub fn begin(options: &Options) -> Result<Self> {
        let target = Target::claim(&options.output, options.previous.as_deref())?;
        let previous = options.previous.as_deref().map(Folder::open).transpose()?;
        let inherited = previous.as_ref().map(|previous| previous.manifest.namespace.clone());
        let namespace = options.namespace.clone().or_else(|| inherited.clone()).unwrap_or_default();
        if let Some(old) = inherited.filter(|old| *old != namespace) {
            Monitor::stderr().note(format_args!(
                "warning: the previous namespace was {}, so every global IRI changes",
                old.as_str()
            ));
        }
        let (studies, files): (Vec<_>, Vec<_>) = options.inputs.iter().cloned().partition(|path| Study::exists(path));
        let mut readers = Vec::new();
        for path in &studies {
            let shown = path.display();
            ensure!(!Folder::exists(path), "{shown} is an identity folder; give it as --previous, or add --lookup IRI");
            let study = Study::open(path)?;
            readers.push(study.read_lock()?);
            study.ensure_crawled()?;
            if !study.has_payloads()? {
                Monitor::stderr().note(format_args!("warning: {shown} has no payloads, so only its CDIRIs are used"));
            }
        }
        crate::io::input::check(&files)?;
        let staged = Staged::new(&options.output)?;
        let scratch = Scratch::beside(&std::path::absolute(staged.path())?)?;
        Ok(Self { job: Clustering { files, studies, previous, namespace }, scratch, staged, target, _readers: readers })
    }

    /// The job whose steps make the release.
    pub fn job(&self) -> &Clustering {
        &self.job
    }

    /// The folder in which the steps run.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// Puts the folder in place, once all steps have run.
    pub fn publish(self) -> Result<Summary> {
        let (job, scratch, draft) = (&self.job, self.scratch.path(), self.staged.path());
        rdf_files::warn_of_bad_lines(&job.files, scratch)?;
        let written: Vec<Written> = jobs::notes(scratch, WRITTEN)?;
        jobs::gather_parts(written.iter().map(|task| task.folder.as_path()), &draft.join(IDS))?;
        output::rename(&scratch.join(changes::FILE), &draft.join(changes::FILE))?;
        let summary = Summary::new(job, jobs::note(scratch, components::JOINED)?, &written);
        summary.write(draft)?;
        let manifest = IdentityManifest {
            format_version: FORMAT_VERSION,
            release: job.previous.as_ref().map_or(1, |previous| previous.manifest.release + 1),
            namespace: job.namespace.clone(),
            iris: summary.iris,
        };
        crate::study::manifest::write(draft, &manifest)?;
        // Opening counts the rows, so a release with a lost part never replaces a whole one.
        Folder::open(draft)?;
        output::sync_folder(draft)?;
        self.target.fill(self.staged)?;
        Ok(summary)
    }
}
