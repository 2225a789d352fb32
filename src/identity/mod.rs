//! Stable IDs for entities, their `owl:sameAs` clusters, and a global IRI for each cluster.
//!
//! ```
//! use ldhealth::identity::{self, Folder, Options};
//! use ldhealth::Monitor;
//!
//! let scratch = tempfile::tempdir()?;
//! let (links, output) = (scratch.path().join("links.nt"), scratch.path().join("ids"));
//! std::fs::write(&links, "<http://a.test/> <http://www.w3.org/2002/07/owl#sameAs> <http://b.test/> .\n")?;
//!
//! let options = Options { inputs: vec![links], output: output.clone(), previous: None, namespace: None };
//! assert_eq!(identity::run(&options, 100_000_000, &Monitor::silent())?.iris, 2);
//! assert_eq!(Folder::open(&output)?.lookup(&["http://b.test/".into()])?[0].len(), 2);
//! # Ok::<(), anyhow::Error>(())
//! ```

mod changes;
mod components;
mod entity;
mod job;
mod key_facts;
mod mention;
mod number;
mod prefixes;
mod scan;
mod summary;
mod target;
mod union_find;
mod vocabulary;
mod write;

use std::path::Path;

use anyhow::{Result, ensure};

use crate::formats::rdf_files;
pub use crate::ids::{Assignment, ClusterIri, Folder, Id, IdRow, Namespace};
use crate::ids::{FORMAT_VERSION, IDS, IdentityManifest};
use crate::io::jobs::{self, Job, Local, Runner, Step};
use crate::io::output::{self, Staged};
use crate::io::progress::Monitor;
use crate::study::{Lock, Study};
pub use changes::ClusterChanges;
pub(crate) use job::Clustering;
pub use job::Options;
pub use summary::{GIANT, LargeCluster, Summary};
use target::Target;
use write::{WRITTEN, WrittenIds};

impl Job for Clustering {
    const STEPS: &'static [Step<Self>] = &[
        Step { name: "scan", spread: true, run: scan::run },
        Step { name: "number", spread: true, run: number::run },
        Step { name: "components", spread: false, run: components::run },
        Step { name: "write", spread: true, run: write::run },
    ];
}

/// Makes a release on this machine, in about `memory` bytes.
pub fn run(options: &Options, memory: u64, monitor: &Monitor) -> Result<Summary> {
    run_on(options, &Local { memory }, monitor)
}

/// As [`run`], with the steps run by `runner`.
pub fn run_on(options: &Options, runner: &impl Runner, monitor: &Monitor) -> Result<Summary> {
    let target = Target::claim(&options.output, options.previous.as_deref())?;
    let job = Clustering::new(options, monitor)?;
    let _reading: Vec<_> = job.studies.iter().map(|study| lock_study(study, monitor)).collect::<Result<_>>()?;
    let staged = Staged::new(&options.output)?;
    let scratch = runner.run(&job, staged.path(), monitor)?;
    rdf_files::warn_of_bad_lines(&job.files, scratch.path(), monitor)?;
    let summary = gather(&job, scratch.path(), staged.path())?;
    target.fill(staged)?;
    Ok(summary)
}

/// Checks a study that is an input, and keeps its tables from being replaced.
fn lock_study(path: &Path, monitor: &Monitor) -> Result<Lock> {
    let shown = path.display();
    ensure!(!Folder::exists(path), "{shown} is an identity folder; give it as --previous, or add --lookup IRI");
    let study = Study::open(path)?;
    let lock = study.read_lock()?;
    study.ensure_crawled()?;
    if !study.has_payloads()? {
        monitor.warn(format_args!("{shown} has no payloads, so only its CDIRIs are used"));
    }
    Ok(lock)
}

/// Makes an identity folder in `draft` from what the steps left in `scratch`.
fn gather(job: &Clustering, scratch: &Path, draft: &Path) -> Result<Summary> {
    let written: Vec<WrittenIds> = jobs::notes(scratch, WRITTEN)?;
    jobs::gather_parts(written.iter().map(|task| task.folder.as_path()), &draft.join(IDS))?;
    output::rename(&scratch.join(changes::FILE), &draft.join(changes::FILE))?;
    let summary = Summary::new(job, jobs::note(scratch, components::COMPONENTS)?, &written);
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
    Ok(summary)
}
