//! A dataset's table of sizes, and its VoID description.

use std::fmt;

use indicatif::HumanCount;
use itertools::Itertools;

use super::quads::Quads;
use crate::study::Manifest;

/// How much a dataset, or one round of it, holds.
#[derive(Debug, Clone, Default)]
pub struct DatasetSize {
    pub(super) gzipped_bytes: u64,
    bytes: u64,
    quads: u64,
    documents: u64,
    pub(super) plds: u64,
    latest_pld: String,
}

impl DatasetSize {
    /// Documents must come in the order of their pay-level domains.
    pub(super) fn add(&mut self, document: &Quads) {
        self.bytes += document.text.len() as u64;
        self.quads += document.count;
        self.documents += 1;
        if document.pld != self.latest_pld {
            self.latest_pld.clone_from(&document.pld);
            self.plds += 1;
        }
    }
}

impl fmt::Display for DatasetSize {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let [quads, documents, plds] = [self.quads, self.documents, self.plds].map(HumanCount);
        write!(formatter, "{quads} quads in {documents} documents from {plds} pay-level domains")
    }
}

/// The data files of one round.
pub struct RoundFiles {
    pub files: Vec<String>,
    pub size: DatasetSize,
}

/// A row for each round, then the total, in which a domain counts once.
pub fn csv(rounds: &[RoundFiles], total: &DatasetSize) -> String {
    let row = |round: &dyn fmt::Display,
               DatasetSize { gzipped_bytes, bytes, quads, documents, plds, .. }: &DatasetSize| {
        format!("{round},{gzipped_bytes},{bytes},{quads},{documents},{plds}\n")
    };
    let rows = rounds.iter().enumerate().map(|(number, round)| row(&number, &round.size)).join("");
    format!("round,gzipped_bytes,bytes,quads,documents,plds\n{rows}{}", row(&"total", total))
}

/// Its IRIs are relative, so that it holds wherever the folder is published.
pub fn void(rounds: &[RoundFiles], total: &DatasetSize, manifest: &Manifest) -> String {
    let describe = |name: &str, title: &str, size: &DatasetSize, files: &mut dyn Iterator<Item = &String>| {
        format!(
            "\n<#{name}> a void:Dataset ;\n    dcterms:title \"{title}\"@en ;\n    void:triples {} ;\n    \
             void:documents {} ;\n    void:feature <http://www.w3.org/ns/formats/N-Quads> ;\n    void:dataDump {} .\n",
            size.quads,
            size.documents,
            files.map(|file| format!("<{file}>")).join(", "),
        )
    };
    let title = if manifest.simulated { "A crawl of a simulated web, not real data" } else { "A Linked Data crawl" };
    let mut text = String::from(
        "@prefix dcterms: <http://purl.org/dc/terms/> .\n@prefix foaf: <http://xmlns.com/foaf/0.1/> .\n\
         @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .\n\
         @prefix void: <http://rdfs.org/ns/void#> .\n\n<> a void:DatasetDescription ;\n    foaf:primaryTopic <#dataset> .\n",
    );
    text += &describe("dataset", title, total, &mut rounds.iter().flat_map(|round| &round.files));
    for (number, round) in rounds.iter().enumerate() {
        text += &describe(&format!("round-{number}"), &format!("Round {number}"), &round.size, &mut round.files.iter());
        text += &format!("<#dataset> void:subset <#round-{number}> .\n");
    }
    text
}
