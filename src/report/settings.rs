//! A manifest as a flat list, to show how a study was made.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::study::Manifest;

/// A longer list, such as that of excluded hosts, is counted and not shown.
const LONGEST_LIST: usize = 8;

/// Every setting and version by its dotted name, such as `crawl.timeout`.
pub fn flatten(manifest: &Manifest) -> BTreeMap<String, String> {
    let mut flat: BTreeMap<_, _> =
        manifest.versions.iter().map(|(name, version)| (format!("version.{name}"), version.clone())).collect();
    let stages = serde_json::json!(manifest.settings);
    stages.as_object().into_iter().flatten().for_each(|(stage, settings)| add(&mut flat, stage, settings));
    // A report is sent to others, so it holds no contact address and no folder of this machine.
    flat.remove("crawl.contact");
    for (_, value) in flat.iter_mut().filter(|(name, _)| is_path(name)) {
        *value = value.split(", ").map(|path| path.rsplit('/').next().unwrap_or(path)).join(", ");
    }
    flat.insert("simulated".into(), manifest.simulated.to_string());
    if !manifest.unknown.is_empty() {
        flat.insert("unknown".into(), manifest.unknown.join(", "));
    }
    flat
}

/// The settings that may explain why two crawls differ. Where files lay, and which study a recrawl came
/// from, are not among them. Nor are the certificates and name server that a simulated web makes anew in each run.
pub fn shaping_results(manifest: &Manifest) -> BTreeMap<String, String> {
    let mut flat = flatten(manifest);
    flat.retain(|name, _| {
        let is_record = ["origins_digest", "recrawl.", "deposit.", "demo.date", "crawl.known_good"]
            .iter()
            .any(|it| name.starts_with(it));
        let is_simulation = ["ca_file", "dns", "resolver", "trust", "allow_net"].iter().any(|it| name.contains(it));
        !(is_record || is_path(name) || manifest.simulated && is_simulation)
    });
    flat
}

fn is_path(name: &str) -> bool {
    let last = name.rsplit('.').next().unwrap_or(name);
    ["file", "inputs", "redirects"].contains(&last) || last.ends_with("_path")
}

fn add(flat: &mut BTreeMap<String, String>, name: &str, value: &Value) {
    match value {
        Value::Object(fields) => fields.iter().for_each(|(field, value)| add(flat, &format!("{name}.{field}"), value)),
        Value::Array(items) if items.iter().any(Value::is_object) => {
            (1..).zip(items).for_each(|(number, item)| add(flat, &format!("{name}.{number}"), item));
        }
        other => drop(flat.insert(name.into(), plain(other))),
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        // The hash shows whether two such lists differ.
        Value::Array(items) if items.len() > LONGEST_LIST => {
            format!("{} entries, with the hash {:08x}", items.len(), xxh3_64(value.to_string().as_bytes()) as u32)
        }
        Value::Array(items) if !items.is_empty() => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        Value::Null | Value::Array(_) => "none".into(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn private_settings_are_not_shown_and_digests_explain_no_trend() {
        let settings = json!({
            "crawl": {
                "contact": "me@uni.test", "timeout": "10s",
                "shards": 1, "allow_net": [], "exclude": [], "extract": "", "max_body": 1,
            },
            "seed_files": [{ "seed_set": "cited", "file": "/home/me/cited.bib", "kept": 1, "skipped": {} }],
            "origins_digest": "52845627",
        });
        let manifest = Manifest { settings: serde_json::from_value(settings).unwrap(), ..Manifest::default() };
        let shown = flatten(&manifest);
        assert_eq!((shown.get("crawl.contact"), shown["seed_files.1.file"].as_str()), (None, "cited.bib"));
        let shaping = shaping_results(&manifest);
        assert!(shaping.contains_key("crawl.timeout") && !shaping.contains_key("origins_digest"));
    }
}
