//! The manifest of a deposit.

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::tables::file_name;
use crate::study::Manifest;
use crate::study::stage_settings::{DepositSection, StageSettings};

/// The settings whose text shapes the result and says nothing about a person or a machine.
const PUBLIC: &[&str] = &[
    "accept",
    "budget_base",
    "budget_per_iri",
    "column",
    "delay",
    "extract",
    "max_retry_after",
    "only",
    "predicates",
    "previous_seeds_digest",
    "seed_set",
    "set",
    "timeout",
    "version",
    "versions",
];

/// The settings that name input files. Their folders are withheld.
const FILES: &[&str] = &["file", "inputs", "redirects"];

pub(super) fn publishable(manifest: &Manifest, kept_fields: &[String]) -> Result<Manifest> {
    let mut settings = StageSettings::deserialize(&redact("", &serde_json::to_value(&manifest.settings)?))?;
    settings.deposit = Some(DepositSection { keep: kept_fields.to_vec() });
    Ok(Manifest { settings, ..manifest.clone() })
}

/// Keeps numbers and truth values. Text that no list names becomes null, or leaves its array.
fn redact(name: &str, value: &Value) -> Value {
    match value {
        _ if PUBLIC.contains(&name) => value.clone(),
        Value::String(path) if FILES.contains(&name) => file_name(path).into(),
        Value::String(_) => Value::Null,
        Value::Array(items) => items.iter().map(|item| redact(name, item)).filter(|item| !item.is_null()).collect(),
        Value::Object(fields) => {
            // A key with one of these marks is a path, a host or an address, and not the name of a setting.
            let settings = fields.iter().filter(|(key, _)| !key.contains(['/', '\\', '.', '@', ':']));
            Value::Object(settings.map(|(key, value)| (key.clone(), redact(key, value))).collect())
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn text_is_withheld_unless_it_is_known_to_be_public() {
        let settings = json!({
            "timeout": "10s", "depth": 2, "contact": "me@uni.test", "exclude": ["a.test"], "new": {"/home/me": 1, "by": "me"},
            "files": [{"file": "/home/me/a.txt", "kept": 3}],
        });
        let public = json!({
            "timeout": "10s", "depth": 2, "contact": null, "exclude": [], "new": {"by": null},
            "files": [{"file": "a.txt", "kept": 3}],
        });
        assert_eq!(redact("", &settings), public);
    }
}
