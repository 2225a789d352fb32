//! `manifest.json`: the format, settings and versions that shaped a study.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::stage_settings::{ImportGaps, RecrawlScope, Sampling};
use crate::io::output;

/// The study format that this release writes.
pub const FORMAT_VERSION: u64 = 2;

const FILE: &str = "manifest.json";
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
    /// The settings of each stage that has run: `seeds`, `crawl`, `import` and so on.
    pub settings: BTreeMap<String, Value>,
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
            settings: BTreeMap::new(),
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
        manifest.check_settings().with_context(|| format!("cannot use {}", study.display()))?;
        Ok(manifest)
    }

    /// Refuses settings that later stages could not read, so that none of them has to assume a value.
    fn check_settings(&self) -> Result<()> {
        self.get::<Sampling>("seeds")?;
        self.get::<ImportGaps>("import")?;
        self.get::<RecrawlScope>("recrawl")?;
        Ok(())
    }

    /// Writes the manifest into a folder, whole or not at all. Its first field is a checksum of the lines after it.
    pub(super) fn write(&self, folder: &Path) -> Result<()> {
        self.check_settings()?;
        let text = serde_json::to_string_pretty(self)? + "\n";
        let rest = text.trim_start_matches("{\n");
        output::write(&folder.join(FILE), format!("{CHECKSUM_START}{}\",\n{rest}", checksum_of(rest)).as_bytes())
    }

    /// The `--random-seed` that the seeds were drawn with.
    pub fn random_seed(&self) -> Result<u64> {
        let sampling: Option<Sampling> = self.get("seeds")?;
        Ok(sampling
            .context("manifest.json lacks the settings of seeds; make the study with `ldhealth seeds`")?
            .random_seed)
    }

    /// Whether the study was made from another crawler's logs.
    pub fn is_imported(&self) -> bool {
        self.settings.contains_key("import")
    }

    /// Records a stage's settings.
    pub fn set(&mut self, stage: &str, settings: &impl Serialize) -> Result<()> {
        self.settings.insert(stage.into(), serde_json::to_value(settings)?);
        Ok(())
    }

    /// A stage's settings, if it has run.
    pub fn get<T: DeserializeOwned>(&self, stage: &str) -> Result<Option<T>> {
        let settings = self.settings.get(stage).map(T::deserialize).transpose();
        settings.with_context(|| format!("manifest.json has unreadable settings for {stage}"))
    }

    /// Whether the study is a recrawl of only some of another's IRIs.
    pub fn is_partial(&self) -> bool {
        self.checked::<RecrawlScope>("recrawl").is_some_and(|recrawl| recrawl.only.is_some())
    }

    /// How many bodies, contexts, alternates and CDIRI candidates the files of an import lacked.
    pub fn missing_documents(&self) -> u64 {
        self.checked::<ImportGaps>("import").map_or(0, |gaps| gaps.unread + gaps.unfetched + gaps.unvalidated)
    }

    fn checked<T: DeserializeOwned>(&self, stage: &str) -> Option<T> {
        self.get(stage).expect("`check_settings` passed when the manifest was read")
    }

    /// Whether the study has requests to report on, from a crawl or an import.
    pub fn is_crawled(&self) -> bool {
        ["crawl", "import"].iter().any(|stage| self.settings.contains_key(*stage))
    }
}

/// Reads a folder's `manifest.json`, and refuses a format newer than `known`. `kind` names the folder in errors.
pub fn read<T: DeserializeOwned>(folder: &Path, kind: &str, known: u64) -> Result<T> {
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
    let value: Value = serde_json::from_str(text).with_context(damaged)?;
    let version = value["format_version"].as_u64().with_context(damaged)?;
    ensure!(
        version <= known,
        "{} has format {version}, but this ldhealth reads only up to {known}; install a newer one",
        folder.display()
    );
    serde_json::from_value(value).with_context(damaged)
}

/// Writes a folder's `manifest.json`, whole or not at all.
pub fn write(folder: &Path, manifest: &impl Serialize) -> Result<()> {
    output::write(&folder.join(FILE), (serde_json::to_string_pretty(manifest)? + "\n").as_bytes())
}

/// The versions that this binary was built from.
pub fn versions() -> BTreeMap<String, String> {
    let lock = include_str!("../../Cargo.lock");
    let version = |name: &str| {
        let (_, rest) = lock.split_once(&format!("name = \"{name}\"\nversion = \""))?;
        Some((name.to_owned(), rest.split_once('"')?.0.to_owned()))
    };
    LIBRARIES.into_iter().chain(["ldhealth"]).filter_map(version).collect()
}
