//! Fuses sources into one graph over the global IRIs of an identity folder, and enriches each source.
//!
//! ```
//! use ldhealth::Monitor;
//! use ldhealth::{fusion, identity};
//!
//! let monitor = Monitor::silent();
//! let scratch = tempfile::tempdir()?;
//! let [en, de, ids, output] = ["en.nt", "de.nt", "ids", "fused"].map(|name| scratch.path().join(name));
//! std::fs::write(&en, "<http://a.test/> <http://v.test/height> \"1\" .\n")?;
//! std::fs::write(&de, "<http://a.test/> <http://v.test/height> \"2\" .\n")?;
//! let inputs = vec![en.clone(), de.clone()];
//! let options = identity::Options { inputs, output: ids.clone(), previous: None, namespace: None };
//! identity::run(&options, 100_000_000, &monitor)?;
//!
//! let sources = vec![("en".into(), en), ("de".into(), de)];
//! let options = fusion::Options { sources, identity: ids, output, functional: vec![], not_functional: vec![] };
//! let summary = fusion::run(&options, 100_000_000, &monitor)?;
//! assert_eq!((summary.statements, summary.disagreements[0].chosen_source.as_str()), (1, "en"));
//! # Ok::<(), anyhow::Error>(())
//! ```

mod claim;
mod count;
mod graphs;
mod job;
mod order;
mod predicates;
mod rewrite;
mod scan;
mod select;
mod summary;

use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;

use crate::formats::rdf_files;
pub use crate::ids::Provenance;
use crate::ids::{FusedManifest, members};
use crate::io::jobs::{self, Job, Local, Runner, Step};
use crate::io::output::{self, Staged};
use crate::io::progress::Monitor;
use crate::study::table::Row;
use graphs::OutputGraph;
pub(crate) use job::Fusing;
pub use job::Options;
pub use predicates::{DecidedBy, PREDICATE_LIMIT, Predicate};
use select::SELECTED;
use summary::Selected;
pub use summary::{Contribution, Disagreement, Summary};

impl Job for Fusing {
    const STEPS: &'static [Step<Self>] = &[
        Step { name: "scan", spread: true, run: scan::run },
        Step { name: "objects", spread: true, run: rewrite::objects },
        Step { name: "subjects", spread: true, run: rewrite::subjects },
        Step { name: "count", spread: true, run: count::run },
        Step { name: "select", spread: true, run: select::run },
        members::group_step(),
        members::write_step(),
    ];
}

/// Fuses on this machine, in about `memory` bytes.
pub fn run(options: &Options, memory: u64, monitor: &Monitor) -> Result<Summary> {
    run_on(options, &Local { memory }, monitor)
}

/// As [`run`], with the steps run by `runner`.
pub fn run_on(options: &Options, runner: &impl Runner, monitor: &Monitor) -> Result<Summary> {
    let job = Fusing::new(options)?;
    output::ensure_free(&options.output)?;
    let staged = Staged::new(&options.output)?;
    let scratch = runner.run(&job, staged.path(), monitor)?;
    rdf_files::warn_of_bad_lines(&job.files, scratch.path(), monitor)?;
    let summary = gather(&job, scratch.path(), staged.path())?;
    for iri in job.overrides.keys().filter(|&iri| summary.predicates.iter().all(|used| used.iri != *iri)) {
        monitor.warn(format_args!("no source uses the predicate {iri}; predicates.csv lists those in use"));
    }
    staged.commit()?;
    Ok(summary)
}

/// Makes a fused folder in `draft` from what the steps left in `scratch`.
fn gather(job: &Fusing, scratch: &Path, draft: &Path) -> Result<Summary> {
    let tasks: Vec<Selected> = jobs::notes(scratch, SELECTED)?;
    let folders: Vec<_> = tasks.iter().map(|task| task.folder.as_path()).collect();
    jobs::gather_parts(folders.iter().copied(), &draft.join(Provenance::LAYOUT.name))?;
    members::gather(scratch, draft)?;
    crate::study::manifest::write(draft, &FusedManifest::new(job.identity.manifest.clone()))?;
    let enriched =
        job.sources.iter().zip(0..).map(|(name, source)| (OutputGraph::Enriched(source), format!("enriched/{name}")));
    let graphs: Vec<_> = enriched.chain([(OutputGraph::Fused, "fused".into())]).collect();
    graphs.par_iter().try_for_each(|(graph, name)| graph.gather(&folders, &draft.join(format!("{name}.nt.gz"))))?;

    let summary = Summary::new(&job.sources, predicates::decide(job, scratch)?, &tasks);
    summary.write(draft)?;
    Ok(summary)
}
