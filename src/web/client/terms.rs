//! The settings that a study is crawled under. They are in its manifest, and a resume must keep them.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Client, Options};
use crate::study::Study;

/// The key of the terms in the manifest's settings.
pub const STAGE: &str = "crawl";
/// These pace or sign the requests, and change no outcome.
const FREE: [&str; 4] = ["contact", "delay", "per_ip", "exclude"];
/// The simulated web has new addresses and a new certificate authority each time it starts.
const FREE_WHEN_SIMULATED: [&str; 2] = ["allow_net", "ca_file"];

/// A crawl's settings, under the names of their flags.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Terms {
    timeout: String,
    delay: String,
    max_retry_after: String,
    pub max_redirects: u32,
    max_body: u64,
    max_failures: u32,
    budget_per_iri: String,
    budget_base: String,
    per_ip: usize,
    pub(crate) retries: u32,
    pub extract: String,
    accept: String,
    contact: Option<String>,
    allow_net: Vec<String>,
    /// The file's SHA-256.
    ca_file: Option<String>,
    exclude: BTreeSet<String>,
    depth: i32,
    max_per_pld: Option<u64>,
    min_plds: u64,
    no_payloads: bool,
    pub shards: usize,
}

impl Terms {
    pub(crate) fn new(client: &Client, options: &Options) -> Result<Self> {
        let (settings, time) =
            (&client.settings, |time: Duration| humantime::format_duration(time).to_string().replace(' ', ""));
        let ca = settings
            .ca_file
            .as_ref()
            .map(|path| std::fs::read(path).with_context(|| format!("cannot read {}", path.display())));
        Ok(Self {
            timeout: time(settings.timeout),
            delay: time(settings.delay),
            max_retry_after: time(settings.max_retry_after),
            max_redirects: settings.max_redirects,
            max_body: settings.max_body,
            max_failures: settings.max_failures,
            budget_per_iri: time(settings.budget_per_iri),
            budget_base: time(settings.budget_base),
            per_ip: settings.per_ip,
            retries: settings.retries.unwrap_or((options.depth > 0).into()),
            extract: settings.extract.to_string(),
            accept: settings.accept.clone(),
            contact: settings.contact.clone(),
            allow_net: settings.allow_net.iter().sorted().dedup().map(ToString::to_string).collect(),
            ca_file: ca
                .transpose()?
                .map(|pem| format!("sha256:{}", data_encoding::HEXLOWER.encode(&openssl::sha::sha256(&pem)))),
            exclude: client.exclusions.0.clone(),
            depth: options.depth,
            max_per_pld: options.max_per_pld,
            min_plds: options.min_plds,
            no_payloads: options.no_payloads,
            shards: options.shard.count(),
        })
    }

    /// Records the terms in the study. Unless it is `untouched`, they must agree with those that it has.
    pub(crate) fn agree(&self, study: &mut Study, untouched: bool) -> Result<()> {
        let path = study.path().display().to_string();
        study.update_manifest(|manifest| {
            if let Some(earlier) = manifest.get::<Self>(STAGE)?.filter(|_| !untouched) {
                let changes = self.changes(&earlier, manifest.simulated)?;
                ensure!(changes.is_empty(), "{path} was crawled with {}. Other settings would change its outcomes; give the same, or start a new study", changes.join(", "));
            }
            manifest.set(STAGE, self)
        })
    }

    fn changes(&self, earlier: &Self, simulated: bool) -> Result<Vec<String>> {
        let [now, then] = [serde_json::to_value(self)?, serde_json::to_value(earlier)?];
        let binds = |name: &str| !(FREE.contains(&name) || simulated && FREE_WHEN_SIMULATED.contains(&name));
        let changed =
            then.as_object().into_iter().flatten().filter(|(name, value)| binds(name) && now[name] != **value);
        let mut changes: Vec<_> = changed.map(|(name, value)| flag(name, value)).collect();
        changes.extend(
            earlier.exclude.difference(&self.exclude).next().map(|host| format!("an --exclude list that holds {host}")),
        );
        Ok(changes)
    }
}

/// A setting as it would be typed.
fn flag(name: &str, value: &Value) -> String {
    let option = format!("--{}", name.replace('_', "-"));
    match value {
        _ if name == "shards" => format!("--shard I/{value}"),
        Value::Array(values) if !values.is_empty() => values.iter().map(|value| flag(name, value)).join(" "),
        Value::Null | Value::Bool(false) | Value::Array(_) => format!("no {option}"),
        Value::Bool(true) => option,
        Value::String(text) if !text.contains(' ') => format!("{option} {text}"),
        _ => format!("{option} {value}"),
    }
}
