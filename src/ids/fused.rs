//! What a fused folder holds for other stages: its manifest and its `provenance` table.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::folder::{IdentityManifest, MANIFEST};
use crate::study::manifest;
use crate::study::table::Text;
use crate::table;

const FORMAT_VERSION: u64 = 1;

table! {
    name = "provenance", unique = [subject, object];
    /// One row per distinct statement and source that makes it, in the order of the subject's hash.
    pub struct Provenance<'a> {
        /// An IRI without angle brackets, or a blank node.
        subject: Text<'a>,
        /// An IRI without angle brackets.
        predicate: Text<'a>,
        /// An IRI without angle brackets, or a blank node or literal as N-Triples writes it.
        object: Text<'a>,
        /// The source's name.
        source: Text<'a>,
        /// Whether the statement is in the fused graph.
        selected: bool,
    }
}

/// What a fused folder says about itself.
#[derive(Serialize, Deserialize)]
pub struct FusedManifest {
    format_version: u64,
    /// The release whose global IRIs it uses.
    pub identity: IdentityManifest,
}

impl FusedManifest {
    pub fn new(identity: IdentityManifest) -> Self {
        Self { format_version: FORMAT_VERSION, identity }
    }

    /// None for a folder that ldhealth 0.1 wrote, which has neither a manifest nor the table `members`.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        folder.join(MANIFEST).exists().then(|| manifest::read(folder, "a fused folder", FORMAT_VERSION)).transpose()
    }
}
