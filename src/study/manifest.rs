//! `manifest.json`: the format, settings and versions that shaped a study.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::stage_settings::StageSettings;
use crate::io::output;

/// The study format that this release writes.
pub const FORMAT_VERSION: u64 = 2;

/// The manifest's name in a study, an identity folder or a fused folder.
pub(crate) const FILE: &str = "manifest.json";
const CHECKSUM_START: &str = "{\n  \"checksum\": \"";

/// The libraries whose behaviour can change an outcome.
const LIBRARIES: [&str; 10] = [
    "hickory-resolver",
    "html5ever",
    "html5gum",
    "hyper",
    "idna",
    "openssl-src",
    "oxjsonld",
    "oxrdfxml",
    "oxttl",
    "psl",
];

/// What a study says about itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub format_version: u64,
    /// The crawl ran against the simulated web, and measures nothing real.
    pub simulated: bool,
    /// A digest of `domains` and `seeds`, by which `seeds` knows its own work.
    pub seeds_digest: Option<String>,
    /// What the study's source cannot tell: `body` (so also RDF and CDIRIs), `redirects`, or an exception class.
    pub unknown: Vec<String>,
    /// The settings of each stage that has run.
    pub settings: StageSettings,
    /// The version of ldhealth and of each library that shapes outcomes.
    pub versions: BTreeMap<String, String>,
}

impl Default for Manifest {
    fn default() -> Self {
        Self {
            format_version: FORMAT_VERSION,
            simulated: false,
            seeds_digest: None,
            unknown: Vec::new(),
            settings: StageSettings::default(),
            versions: versions(),
        }
    }
}

impl Manifest {
    /// Reads a study's manifest, and holds it to its checksum if it has one.
    pub(super) fn read(study: &Path) -> Result<Self> {
        let text = read_text(study, "a study")?;
        let manifest: Self = parse(&text, study, "a study", FORMAT_VERSION)?;
        if let Some((checksum, rest)) = text.strip_prefix(CHECKSUM_START).and_then(|text| text.split_once("\",\n")) {
            ensure!(
                checksum == checksum_of(rest),
                "{} does not match its checksum; restore it from a copy or, if you changed it on purpose, delete its \"checksum\" line",
                study.join(FILE).display()
            );
        }
        Ok(manifest)
    }

    /// Writes the manifest into a folder, whole or not at all. Its first field is a checksum of the lines after it.
    pub(super) fn write(&self, folder: &Path) -> Result<()> {
        let text = serde_json::to_string_pretty(self)? + "\n";
        let rest = text.trim_start_matches("{\n");
        output::write(&folder.join(FILE), format!("{CHECKSUM_START}{}\",\n{rest}", checksum_of(rest)).as_bytes())
    }

    /// The `--random-seed` that the seeds were drawn with.
    pub(crate) fn random_seed(&self) -> Result<u64> {
        let advice = "manifest.json lacks the settings of seeds; make the study with `ldhealth seeds`";
        Ok(self.settings.seeds.as_ref().context(advice)?.random_seed)
    }

    /// Whether the study was made from another crawler's logs.
    pub fn is_imported(&self) -> bool {
        self.settings.import.is_some()
    }

    /// Whether the study is a recrawl of only some of another's IRIs.
    pub fn is_partial(&self) -> bool {
        self.settings.recrawl.as_ref().is_some_and(|recrawl| recrawl.only.is_some())
    }

    /// How many bodies, contexts, alternates and CDIRI candidates the files of an import lacked.
    pub(crate) fn missing_documents(&self) -> u64 {
        self.settings.import.as_ref().map_or(0, |import| import.unread + import.unfetched + import.unvalidated)
    }

    /// Whether the study has requests to report on, from a crawl or an import.
    pub fn is_crawled(&self) -> bool {
        self.settings.crawl.is_some() || self.is_imported()
    }
}

/// Reads a folder's `manifest.json`, and refuses a format newer than `known`. `kind` names the folder in errors.
pub(crate) fn read<T: DeserializeOwned>(folder: &Path, kind: &str, known: u64) -> Result<T> {
    parse(&read_text(folder, kind)?, folder, kind, known)
}

fn read_text(folder: &Path, kind: &str) -> Result<String> {
    std::fs::read_to_string(folder.join(FILE))
        .with_context(|| format!("{} is not {kind}: cannot read its {FILE}", folder.display()))
}

fn checksum_of(text: &str) -> String {
    format!("crc32c:{:08x}", crc32c::crc32c(text.as_bytes()))
}

fn parse<T: DeserializeOwned>(text: &str, folder: &Path, kind: &str, known: u64) -> Result<T> {
    let path = folder.join(FILE);
    let damaged = || format!("{} is not the manifest of {kind}", path.display());
    let value: Value = serde_json::from_slice(text.as_bytes()).with_context(damaged)?;
    let version = value["format_version"].as_u64().with_context(damaged)?;
    ensure!(
        version <= known,
        "{} has format {version}, but this ldhealth reads only up to {known}; install a newer one",
        folder.display()
    );
    T::deserialize(&value).with_context(damaged)
}

/// Writes a folder's `manifest.json`, whole or not at all.
pub(crate) fn write(folder: &Path, manifest: &impl Serialize) -> Result<()> {
    output::write(&folder.join(FILE), (serde_json::to_string_pretty(manifest)? + "\n").as_bytes())
}

/// The versions that this binary was built from.
pub(crate) fn versions() -> BTreeMap<String, String> {
    let lock = include_str!("../../Cargo.lock");
    let version = |name: &str| {
        let (_, rest) = lock.split_once(&format!("name = \"{name}\"\nversion = \""))?;
        Some((name.to_owned(), rest.split_once('"')?.0.to_owned()))
    };
    LIBRARIES.into_iter().chain(["ldhealth"]).filter_map(version).collect()
}
