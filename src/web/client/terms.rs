//! The settings that a study is crawled under, as its manifest records them.
//!
//! Every field of [`FetchSettings`] and [`CrawlOptions`] is recorded. A resume inherits it if its flag is left out, and
//! must keep it unless [`MAY_CHANGE`] names it.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::settings::{CrawlOptions, FetchSettings};
use crate::study::Study;
use crate::study::stage_settings::{CrawlSection, Recorded};

/// These pace, route or sign the requests, and change no outcome.
const MAY_CHANGE: &[&str] =
    &["contact", "delay", "per_ip", "concurrency", "dns", "known_good", "ca_path", "exclude_path", "context"];
/// The simulated web has new addresses and a new certificate authority each time it starts.
const MAY_CHANGE_WHEN_SIMULATED: &[&str] = &["allow_net", "ca_file"];
/// A manifest may come from anyone, so it never opens a private network by itself.
const NOT_INHERITED: &[&str] = &["allow_net"];

/// A crawl's settings, under the names of their flags.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Terms {
    pub max_redirects: u32,
    pub(crate) retries: u32,
    pub extract: String,
    /// The text of the file that `--marks` named.
    pub marks: Option<String>,
    pub shards: usize,
    /// The entries of the opt-out list, which may only grow.
    exclude: BTreeSet<String>,
    /// Each combination of versions, resolver and trust store that has crawled a part of the study.
    #[serde(default)]
    environments: Vec<Value>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

/// All settings as one JSON object.
#[derive(Serialize, Deserialize)]
struct AllSettings {
    #[serde(flatten)]
    settings: FetchSettings,
    #[serde(flatten)]
    options: CrawlOptions,
}

impl Terms {
    /// The terms of a crawl whose `settings.excluded` holds the whole opt-out list.
    pub(crate) fn new(settings: &FetchSettings, options: &CrawlOptions, environment: Value) -> Result<Self> {
        let settings = FetchSettings {
            retries: Some(settings.retries.unwrap_or((options.depth > 0).into())),
            allow_net: settings.allow_net.iter().copied().sorted().dedup().collect(),
            ..settings.clone()
        };
        let ca_digest = settings.ca_file.as_deref().map(file_digest).transpose()?;
        let mut all = serde_json::to_value(AllSettings { settings, options: options.clone() })?;
        all["ca_file"] = ca_digest.into();
        all["shards"] = options.shard.count().into();
        all["environments"] = vec![environment].into();
        Ok(serde_json::from_value(all)?)
    }

    /// Records the terms in the study. Unless it is `untouched`, they must agree with those that it has.
    pub(crate) fn record(&self, study: &mut Study, untouched: bool) -> Result<()> {
        let path = study.path().display().to_string();
        study.update_manifest(|manifest| {
            let mut terms = self.clone();
            if let Some(earlier) = manifest.settings.crawl.as_ref().filter(|_| !untouched) {
                let earlier: Self = earlier.parse()?;
                let changes = self.changes(&earlier, manifest.simulated)?;
                ensure!(
                    changes.is_empty(),
                    "{path} was crawled with {}. Other settings would change its outcomes; give the same, or start a new study",
                    changes.join(", ")
                );
                terms.environments.retain(|environment| !earlier.environments.contains(environment));
                terms.environments.splice(..0, earlier.environments);
            }
            manifest.settings.crawl = Some(Recorded::new(&terms)?);
            Ok(())
        })
    }

    fn changes(&self, earlier: &Self, simulated: bool) -> Result<Vec<String>> {
        let now = serde_json::to_value(self)?;
        let then = serde_json::to_value(earlier)?;
        let may_change = |name: &str| {
            MAY_CHANGE.contains(&name)
                || ["exclude", "environments"].contains(&name)
                || simulated && MAY_CHANGE_WHEN_SIMULATED.contains(&name)
        };
        let changed =
            then.as_object().into_iter().flatten().filter(|(name, value)| !may_change(name) && now[name] != **value);
        let mut changes: Vec<_> = changed.map(|(name, value)| flag(name, value)).collect();
        let dropped = earlier.exclude.difference(&self.exclude).next();
        changes.extend(dropped.map(|entry| format!("an --exclude list that holds {entry}")));
        Ok(changes)
    }
}

/// Takes each setting whose flag was not given from `recorded`, the terms in a manifest.
///
/// `is_given` is asked with the name of a field. The result lists the flags that were taken and make a difference.
pub fn inherit(
    settings: &mut FetchSettings,
    options: &mut CrawlOptions,
    recorded: &Value,
    is_given: impl Fn(&str) -> bool,
) -> Result<Vec<String>> {
    let mut all = serde_json::to_value(AllSettings { settings: settings.clone(), options: options.clone() })?;
    let mut taken = Vec::new();
    for (name, value) in all.as_object_mut().into_iter().flatten() {
        let field = match name.as_str() {
            "ca_path" => "ca_file",
            "exclude_path" => "exclude",
            name => name,
        };
        let Some(earlier) = recorded.get(name).filter(|_| !is_given(field) && !NOT_INHERITED.contains(&field)) else {
            continue;
        };
        // The manifest holds the list itself, so a list that was piped in or has been deleted is not needed.
        if name == "exclude_path" && !earlier.as_str().is_some_and(|path| Path::new(path).is_file()) {
            continue;
        }
        // `recrawl` chooses known-good URLs by itself, and they change no outcome, so they are not named.
        if earlier != value
            && !["exclude", "known_good"].contains(&name.as_str())
            && !(name == "retries" && earlier == 0)
        {
            taken.push(flag(field, earlier));
        }
        value.clone_from(earlier);
    }
    let all: AllSettings = serde_json::from_value(all).context("manifest.json has unreadable settings for crawl")?;
    *settings = all.settings;
    *options = CrawlOptions { shard: options.shard, clock_shift_ms: options.clock_shift_ms, ..all.options };
    Ok(taken)
}

/// What [`inherit`] leaves to do for a recrawl. It keeps every opt-out in `recorded`, whatever list was given, and
/// fails if private addresses were allowed and now are not, which would skip all their IRIs.
pub fn inherit_for_recrawl(settings: &mut FetchSettings, recorded: &CrawlSection, study: &Path) -> Result<()> {
    settings.excluded.extend(recorded.exclude.iter().cloned());
    ensure!(
        recorded.allow_net.is_empty() || !settings.allow_net.is_empty(),
        "{} was crawled with {}, which is never taken over from a file; give it again",
        study.display(),
        flag("allow_net", &recorded.allow_net.as_slice().into())
    );
    Ok(())
}

fn file_digest(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(format!("sha256:{}", data_encoding::HEXLOWER.encode(&openssl::sha::sha256(&bytes))))
}

/// A setting as it would be typed.
fn flag(name: &str, value: &Value) -> String {
    let option = format!("--{}", name.replace('_', "-"));
    match value {
        _ if name == "shards" => format!("--shard I/{value}"),
        Value::Array(values) if !values.is_empty() => values.iter().map(|value| flag(name, value)).join(" "),
        Value::Null | Value::Bool(false) | Value::Array(_) => format!("no {option}"),
        Value::Bool(true) => option,
        _ if name == "marks" => format!("the {option} in manifest.json"),
        Value::String(text) if !text.contains(' ') => format!("{option} {text}"),
        _ => format!("{option} {value}"),
    }
}
