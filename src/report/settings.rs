//! A manifest as a flat list, to show how a study was made.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::study::Manifest;

/// Every setting and version by its dotted name, such as `crawl.timeout`.
pub fn flatten(manifest: &Manifest) -> BTreeMap<String, String> {
    let mut flat: BTreeMap<_, _> =
        manifest.versions.iter().map(|(name, version)| (format!("version.{name}"), version.clone())).collect();
    manifest.settings.iter().for_each(|(stage, settings)| add(&mut flat, stage, settings));
    flat.insert("simulated".into(), manifest.simulated.to_string());
    if !manifest.unknown.is_empty() {
        flat.insert("unknown".into(), manifest.unknown.join(", "));
    }
    flat
}

/// Whether two crawls that differ in a setting may differ in their results for that reason.
pub fn shapes_results(name: &str) -> bool {
    !["recrawl.", "deposit.", "crawl.known_good"].iter().any(|start| name.starts_with(start))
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
        Value::Array(items) if !items.is_empty() => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        Value::Null | Value::Array(_) => "none".into(),
        other => other.to_string(),
    }
}
