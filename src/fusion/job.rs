//! What the steps of a fusion share: its sources, and the shuffles between them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::claim::SourceIndex;
use crate::ids::Folder;
use crate::io::jobs::Shuffle;
use crate::rdf::vocabulary::{SAME_AS, TYPE};

/// An entity has many types and many names, whatever a source shows.
pub const NEVER_FUNCTIONAL: [&str; 2] = [TYPE, SAME_AS];

/// IDs, and the claims whose object is an IRI, by the hash of that IRI's key.
pub const BY_OBJECT: Shuffle = Shuffle { name: "by-object", weight: 1.0, lasting: true };
/// IDs and the other claims, by the hash of the subject's key.
pub const BY_SUBJECT: Shuffle = Shuffle { name: "by-subject", weight: 0.5, lasting: true };
/// The claims of [`BY_OBJECT`] once their objects are rewritten, to go with [`BY_SUBJECT`].
pub const LINKS_BY_SUBJECT: Shuffle = Shuffle { name: "links-by-subject", weight: 0.5, lasting: true };
/// All claims, rewritten, by the hash of the subject.
pub const BY_ENTITY: Shuffle = Shuffle { name: "by-entity", weight: 0.5, lasting: true };
/// The sources that have each subject, to go with [`BY_ENTITY`].
pub const HOLDERS: Shuffle = Shuffle { name: "holders", weight: 0.5, lasting: true };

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

/// The work of one fusion.
#[derive(Debug, Serialize, Deserialize)]
pub struct Fusing {
    pub sources: Vec<String>,
    pub files: Vec<PathBuf>,
    pub source_of_file: Vec<SourceIndex>,
    pub identity: Folder,
    /// Whether each of these predicates is functional.
    pub overrides: BTreeMap<String, bool>,
}

impl AsRef<Folder> for Fusing {
    fn as_ref(&self) -> &Folder {
        &self.identity
    }
}

impl Fusing {
    pub fn new(options: &Options) -> Result<Self> {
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
