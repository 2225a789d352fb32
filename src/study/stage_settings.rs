//! The `settings` of a manifest: a section for each stage that has run.

use std::collections::BTreeMap;
use std::ops::Deref;

use anyhow::{Context, Result};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

/// The settings of each stage that has run. The fields are in the order in which they are written.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StageSettings {
    /// Of `crawl`, with the changes that `reparse` has made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub crawl: Option<Recorded<CrawlSection>>,
    /// Of `demo`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub demo: Option<DemoSection>,
    /// Of `export deposit`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deposit: Option<DepositSection>,
    /// Of `import`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub import: Option<Recorded<ImportSection>>,
    /// A digest of the table `origins`, if that has rows. A deposit withholds it, and has `Some(None)`.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub origins_digest: Option<Option<String>>,
    /// Of `recrawl`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recrawl: Option<Recorded<RecrawlSection>>,
    /// Of `reparse`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reparse: Option<ReparseSection>,
    /// The files that `seeds` read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed_files: Option<Vec<SeedFile>>,
    /// Of `seeds`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seeds: Option<Recorded<SeedsSection>>,
    /// Sections that this release does not know. They are only written back.
    #[serde(flatten)]
    pub others: BTreeMap<String, Value>,
}

/// Tells a field that is null from one that is absent.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

impl StageSettings {
    /// How the bodies were last read, by a crawl or else by an import.
    pub fn parsing(&self) -> Option<&Parsing> {
        let of_crawl = self.crawl.as_ref().map(|crawl| &crawl.parsing);
        of_crawl.or(self.import.as_ref().map(|import| &import.parsing))
    }

    /// The most IRIs that a host of the tail has.
    pub fn cap(&self) -> Option<u64> {
        self.seeds.as_ref().map(|seeds| seeds.cap).or(self.import.as_ref().map(|import| import.cap))
    }
}

/// The fields of a stage's settings that other stages rely on. A manifest that lacks one of them is refused.
pub trait StageSection: DeserializeOwned {
    /// The stage's name, for messages.
    const STAGE: &str;
}

/// All the settings of one stage, in that stage's own form. It dereferences to the [`StageSection`] `T`.
#[derive(Debug, Clone, PartialEq)]
pub struct Recorded<T> {
    section: T,
    json: Value,
}

impl<T: StageSection> Recorded<T> {
    /// Records a stage's settings, which must have the fields of `T`.
    pub fn new(settings: &impl Serialize) -> Result<Self> {
        Self::from_json(serde_json::to_value(settings)?)
    }

    fn from_json(json: Value) -> Result<Self> {
        Ok(Self { section: T::deserialize(&json).with_context(Self::unreadable)?, json })
    }

    /// The settings in the type that their stage recorded them from.
    pub(crate) fn parse<S: DeserializeOwned>(&self) -> Result<S> {
        S::deserialize(&self.json).with_context(Self::unreadable)
    }

    /// The settings as they are written.
    pub fn json(&self) -> &Value {
        &self.json
    }

    fn unreadable() -> String {
        format!("manifest.json has unreadable settings for {}", T::STAGE)
    }
}

impl<T> Deref for Recorded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.section
    }
}

impl<T> Serialize for Recorded<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(serializer)
    }
}

impl<'de, T: StageSection> Deserialize<'de> for Recorded<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_json(Value::deserialize(deserializer)?).map_err(|error| D::Error::custom(format!("{error:#}")))
    }
}

/// How a crawl or an import read its bodies.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parsing {
    /// The `--extract` list.
    pub extract: String,
    /// The `--max-body` in bytes.
    pub max_body: u64,
}

/// What other stages read of a crawl's settings.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct CrawlSection {
    /// The `--timeout`, such as `10s`.
    pub timeout: String,
    /// The number of processes that shared the crawl.
    pub shards: usize,
    /// The private networks that it was allowed to dial.
    pub allow_net: Vec<String>,
    /// The entries of its opt-out list.
    pub exclude: Vec<String>,
    /// How it read bodies.
    #[serde(flatten)]
    pub parsing: Parsing,
}

impl StageSection for CrawlSection {
    const STAGE: &str = "crawl";
}

impl Recorded<CrawlSection> {
    /// Replaces the URLs by which the next crawl tells that its network works.
    pub(crate) fn set_known_good(&mut self, urls: Vec<&str>) {
        self.json["known_good"] = urls.into();
    }
}

/// What other stages read of an import's summary. The first three fields count what a crawl would have fetched,
/// and the imported files did not hold.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct ImportSection {
    /// Bodies.
    pub unread: u64,
    /// JSON-LD contexts and alternates.
    pub unfetched: u64,
    /// CDIRI candidates.
    pub unvalidated: u64,
    /// The most IRIs that a host of the tail has.
    pub cap: u64,
    /// How it read bodies.
    #[serde(flatten)]
    pub parsing: Parsing,
}

impl StageSection for ImportSection {
    const STAGE: &str = "import";
}

/// What other stages read of a recrawl's settings.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct RecrawlSection {
    /// The part of the seeds that was taken, or none for all.
    // With `deserialize_with`, serde requires the field.
    #[serde(deserialize_with = "Option::deserialize")]
    pub only: Option<String>,
}

impl StageSection for RecrawlSection {
    const STAGE: &str = "recrawl";
}

/// How the seeds were drawn.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SeedsSection {
    /// The most IRIs that were taken from one host.
    pub cap: u64,
    /// The `--random-seed`.
    pub random_seed: u64,
}

impl StageSection for SeedsSection {
    const STAGE: &str = "seeds";
}

/// What `seeds` took from one file or folder.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SeedFile {
    /// The seed set's name.
    pub seed_set: String,
    /// The path as it was given.
    pub file: String,
    /// The usable IRIs, repeats included.
    pub kept: u64,
    /// What was left out, by the reason.
    pub skipped: BTreeMap<String, u64>,
    /// What was taken in another form, by the reason. Format 1 does not have it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed: Option<BTreeMap<String, u64>>,
}

/// The simulated web that `demo` crawled.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct DemoSection {
    /// Which of its dates was crawled, from 1.
    pub date: u8,
}

/// What a deposit publishes beside the measurements.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DepositSection {
    /// The fields of `origins`.
    pub keep: Vec<String>,
}

/// What judged the payloads again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReparseSection {
    /// The version of ldhealth and of each library that shapes outcomes.
    pub versions: BTreeMap<String, String>,
}
