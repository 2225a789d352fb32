//! Fuses sources into one graph over the global IRIs of an identity folder, and enriches each source.
//!
//! ```
//! use ldhealth::{fusion, identity};
//!
//! let scratch = tempfile::tempdir()?;
//! let [en, de, ids, output] = ["en.nt", "de.nt", "ids", "fused"].map(|name| scratch.path().join(name));
//! std::fs::write(&en, "<http://a.test/> <http://v.test/height> \"1\" .\n")?;
//! std::fs::write(&de, "<http://a.test/> <http://v.test/height> \"2\" .\n")?;
//! let inputs = vec![en.clone(), de.clone()];
//! identity::run(&identity::Options { inputs, output: ids.clone(), previous: None, namespace: None }, 100_000_000)?;
//!
//! let sources = vec![("en".into(), en), ("de".into(), de)];
//! let options = fusion::Options { sources, identity: ids, output, functional: vec![], not_functional: vec![] };
//! let summary = fusion::run(&options, 100_000_000)?;
//! assert_eq!((summary.statements, summary.disagreements[0].chosen_source.as_str()), (1, "en"));
//! # Ok::<(), anyhow::Error>(())
//! ```

mod claim;
mod count;
mod graphs;
mod order;
mod predicates;
mod rewrite;
mod scan;
mod select;
mod summary;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::formats::rdf_files;
use crate::ids::Folder;
pub use crate::ids::Provenance;
use crate::ids::{FusedManifest, members};
use crate::io::jobs::{self, Job, Shuffle, Step};
use crate::io::output::{self, Scratch, Staged};
use crate::io::progress::Monitor;
use claim::SourceIndex;
use graphs::Graph;
use predicates::NEVER_FUNCTIONAL;
pub use predicates::{PREDICATE_LIMIT, Predicate, Reason};
use select::{SELECTED, Selected};
pub use summary::{Contribution, Disagreement, Summary};

/// IDs, and the claims whose object is an IRI, by the hash of that IRI's key.
const BY_OBJECT: Shuffle = Shuffle { name: "by-object", weight: 1.0, lasting: true };
/// IDs and the other claims, by the hash of the subject's key.
const BY_SUBJECT: Shuffle = Shuffle { name: "by-subject", weight: 0.5, lasting: true };
/// The claims of [`BY_OBJECT`] once their objects are rewritten, to go with [`BY_SUBJECT`].
const LINKS_BY_SUBJECT: Shuffle = Shuffle { name: "links-by-subject", weight: 0.5, lasting: true };
/// All claims, rewritten, by the hash of the subject.
const BY_ENTITY: Shuffle = Shuffle { name: "by-entity", weight: 0.5, lasting: true };
/// The sources that have each subject, to go with [`BY_ENTITY`].
const HOLDERS: Shuffle = Shuffle { name: "holders", weight: 0.5, lasting: true };

/// A source's name becomes a file's name.
const LONGEST_NAME: usize = 200;

/// What is fused, and how.
#[derive(Debug, Clone)]
pub struct Options {
    /// Names and RDF files, most trusted first. A name that repeats keeps its first place.
    pub sources: Vec<(String, PathBuf)>,
    /// The identity folder.
    pub identity: PathBuf,
    /// The folder to write.
    pub output: PathBuf,
    /// Predicates that are functional whatever their median.
    pub functional: Vec<String>,
    /// Predicates that keep all values whatever their median.
    pub not_functional: Vec<String>,
}

/// Fuses on this machine, in about `memory` bytes.
pub fn run(options: &Options, memory: u64) -> Result<Summary> {
    let fusion = Fusion::begin(options)?;
    jobs::run_here(fusion.job(), fusion.scratch(), memory, &Monitor::stderr())?;
    fusion.publish()
}

/// The work of one fusion.
#[derive(Debug, Serialize, Deserialize)]
pub struct Fusing {
    sources: Vec<String>,
    files: Vec<PathBuf>,
    source_of_file: Vec<SourceIndex>,
    identity: Folder,
    /// Whether each of these predicates is functional.
    overrides: BTreeMap<String, bool>,
}

impl Job for Fusing {
    const STEPS: &'static [Step<Self>] = &[
        Step { name: "scan", spread: true, run: scan::run },
        Step { name: "objects", spread: true, run: rewrite::objects },
        Step { name: "subjects", spread: true, run: rewrite::subjects },
        Step { name: "count", spread: true, run: count::run },
        Step { name: "select", spread: true, run: select::run },
        Step { name: "group-members", spread: true, run: |job, task| members::group(&job.identity, task) },
        Step { name: "write-members", spread: true, run: |_, task| members::write(task) },
    ];
}

impl Fusing {
    fn new(options: &Options) -> Result<Self> {
        let names: Vec<_> = options.sources.iter().map(|(name, _)| name.clone()).unique().collect();
        for name in &names {
            ensure!(
                name.len() <= LONGEST_NAME
                    && name.starts_with(char::is_alphanumeric)
                    && name.chars().all(|letter| letter.is_alphanumeric() || " _-.()".contains(letter)),
                "{name:?} cannot name a source's file; write NAME=FILE with a short name of letters, digits, _ and -"
            );
        }
        if let Some(name) = names.iter().duplicates_by(|name| name.to_lowercase()).next() {
            anyhow::bail!("two sources are called {name} but for letter case; spell them alike, or rename one");
        }
        let highest = SourceIndex::try_from(names.len()).ok();
        let highest =
            highest.with_context(|| format!("more than {} sources; give several files one name", SourceIndex::MAX))?;
        let index: BTreeMap<_, _> = names.iter().zip(0..highest).collect();
        let source_of_file = options.sources.iter().map(|(name, _)| index[name]).collect();

        let mut overrides: BTreeMap<_, _> = options.not_functional.iter().map(|iri| (iri.clone(), false)).collect();
        for iri in &options.functional {
            ensure!(
                !NEVER_FUNCTIONAL.contains(&iri.as_str()),
                "{iri} is never functional; leave it out of --functional"
            );
            let contradicts = overrides.insert(iri.clone(), true) == Some(false);
            ensure!(!contradicts, "{iri} is given to both --functional and --not-functional");
        }
        let files: Vec<_> = options.sources.iter().map(|(_, file)| file.clone()).collect();
        crate::io::input::check(&files)?;
        Ok(Self { sources: names, files, source_of_file, identity: Folder::open(&options.identity)?, overrides })
    }
}

/// A fusion in the making: begin it, run its job's steps, and publish it. Dropped, it leaves nothing.
pub struct Fusion {
    job: Fusing,
    scratch: Scratch,
    staged: Staged,
}

impl Fusion {
    /// Checks the inputs and the output's place.
    pub fn begin(options: &Options) -> Result<Self> {
        let job = Fusing::new(options)?;
        output::ensure_free(&options.output)?;
        let staged = Staged::new(&options.output)?;
        Ok(Self { job, scratch: Scratch::beside(&std::path::absolute(staged.path())?)?, staged })
    }

    /// The job whose steps make the fusion.
    pub fn job(&self) -> &Fusing {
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
        let tasks: Vec<Selected> = jobs::notes(scratch, SELECTED)?;
        let folders: Vec<_> = tasks.iter().map(|task| task.folder.as_path()).collect();
        jobs::gather_parts(folders.iter().copied(), &draft.join("provenance"))?;
        members::gather(scratch, draft)?;
        crate::study::manifest::write(draft, &FusedManifest::new(job.identity.manifest.clone()))?;
        let enriched =
            job.sources.iter().zip(0..).map(|(name, source)| (Graph::Enriched(source), format!("enriched/{name}")));
        let graphs: Vec<_> = enriched.chain([(Graph::Fused, "fused".into())]).collect();
        graphs.par_iter().try_for_each(|(graph, name)| graph.gather(&folders, &draft.join(format!("{name}.nt.gz"))))?;

        let summary = Summary::new(&job.sources, predicates::decide(job, scratch)?, &tasks);
        summary.write(draft)?;
        for iri in job.overrides.keys().filter(|&iri| summary.predicates.iter().all(|used| used.iri != *iri)) {
            Monitor::stderr()
                .note(format_args!("warning: no source uses the predicate {iri}; predicates.csv lists those in use"));
        }
        self.staged.commit()?;
        Ok(summary)
    }
}
