//! The classes, properties and vocabularies that a dataset uses, by documents and pay-level domains.

use std::cmp::Reverse;
use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use foldhash::HashMap;
use itertools::Itertools;

use crate::io::output;
use crate::io::spill::{Key, Record, Sorter, Tail, record};
use crate::rdf::vocabulary::TYPE;

/// A pay-level domain's counts are spilled early when they hold this many terms.
const TERMS_IN_MEMORY: usize = 100_000;
/// The VoID description names this many terms of each kind. The CSV files have all.
const TERMS_IN_VOID: u64 = 1000;

/// The role in which a document uses an IRI.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum TermRole {
    Class,
    Property,
    Vocabulary,
}

/// Each role with its file and the name of that file's first column, in the order of the roles' numbers.
const FILES: [(TermRole, &str, &str); 3] = [
    (TermRole::Class, "classes.csv", "class"),
    (TermRole::Property, "properties.csv", "property"),
    (TermRole::Vocabulary, "vocabularies.csv", "vocabulary"),
];

/// How many of one document's statements use each term.
pub struct DocumentTerms(Vec<(TermRole, Box<str>, u64)>);

impl DocumentTerms {
    /// Counts distinct statements, given as lines of N-Quads with one space between their terms.
    pub fn of(nquads: &str) -> Self {
        let mut counts: HashMap<(TermRole, &str), u64> = HashMap::default();
        for (_, predicate, object) in nquads.lines().filter_map(|line| line.split(' ').next_tuple()) {
            let Some(property) = unbracketed(predicate) else { continue };
            let class = unbracketed(object).filter(|_| property == TYPE);
            let vocabularies = [property].into_iter().chain(class).map(namespace).dedup();
            let terms = [(TermRole::Property, property)].into_iter().chain(class.map(|class| (TermRole::Class, class)));
            for term in terms.chain(vocabularies.map(|vocabulary| (TermRole::Vocabulary, vocabulary))) {
                *counts.entry(term).or_default() += 1;
            }
        }
        Self(counts.into_iter().map(|((role, iri), quads)| (role, iri.into(), quads)).collect())
    }
}

fn unbracketed(term: &str) -> Option<&str> {
    term.strip_prefix('<')?.strip_suffix('>')
}

/// An IRI up to its `#`, or else its last `/` or `:`. A bare host is its own namespace.
fn namespace(iri: &str) -> &str {
    let end = iri.find('#').or_else(|| iri.rfind('/')).or_else(|| iri.rfind(':'));
    end.map(|end| &iri[..=end]).filter(|namespace| !namespace.ends_with("//")).unwrap_or(iri)
}

record! {
    /// The use of a term on one pay-level domain, or on a part of it.
    struct DomainUse<'a> {
        role: u8,
        iri: Key<'a>,
        pld_number: u64,
        documents: u64,
        quads: u64,
    }
}

record! {
    /// The use of a term in the whole dataset. The most widely used sort first.
    struct TotalUse<'a> {
        role: u8,
        plds: Reverse<u64>,
        documents: Reverse<u64>,
        quads: Reverse<u64>,
        iri: Tail<'a>,
    }
}

#[derive(Default)]
struct UseCounts {
    plds: u64,
    documents: u64,
    quads: u64,
}

/// Adds up the terms of documents that come in the order of their pay-level domains.
pub struct TermCounter {
    by_domain: Sorter,
    ranked: Sorter,
    pld_number: u64,
    unspilled: HashMap<(TermRole, Box<str>), UseCounts>,
}

impl TermCounter {
    /// Uses about `memory` bytes, and nameless files in `folder` beyond that.
    pub fn new(folder: &Path, memory: u64) -> Self {
        let sorter = || Sorter::new(folder, memory / 2);
        Self { by_domain: sorter(), ranked: sorter(), pld_number: 0, unspilled: HashMap::default() }
    }

    /// `pld_number` is the same for the documents of one pay-level domain.
    pub fn add(&mut self, pld_number: u64, terms: DocumentTerms) -> Result<()> {
        if pld_number != self.pld_number || self.unspilled.len() >= TERMS_IN_MEMORY {
            self.spill()?;
            self.pld_number = pld_number;
        }
        for (role, iri, quads) in terms.0 {
            let counts = self.unspilled.entry((role, iri)).or_default();
            counts.documents += 1;
            counts.quads += quads;
        }
        Ok(())
    }

    fn spill(&mut self) -> Result<()> {
        let mut writer = self.by_domain.writer();
        for ((role, iri), UseCounts { documents, quads, .. }) in std::mem::take(&mut self.unspilled) {
            let iri = Key(iri.as_bytes());
            writer.add(&DomainUse { role: role as u8, iri, pld_number: self.pld_number, documents, quads })?;
        }
        Ok(())
    }

    /// Writes the three CSV files, and returns the same as statements of VoID about `<#dataset>`.
    pub fn finish(mut self, folder: &Path) -> Result<String> {
        self.spill()?;
        rank(self.by_domain, &self.ranked)?;
        let mut ranked = self.ranked.finish()?;
        let mut next = ranked.next_record()?.map(<[u8]>::to_vec);
        let mut void = String::from("\n");
        for (role, file, column) in FILES {
            output::write_with(&folder.join(file), |file| {
                let mut csv = csv::Writer::from_writer(file);
                csv.write_record([column, "quads", "documents", "plds"])?;
                let mut count = 0;
                while let Some(record) = &next {
                    let term = TotalUse::read(record)?;
                    if term.role != role as u8 {
                        break;
                    }
                    csv.serialize((term.iri.text()?, term.quads.0, term.documents.0, term.plds.0))?;
                    count += 1;
                    if count <= TERMS_IN_VOID {
                        void += &describe(role, &term)?;
                    }
                    next = ranked.next_record()?.map(<[u8]>::to_vec);
                }
                match role {
                    TermRole::Class => writeln!(void, "<#dataset> void:classes {count} .")?,
                    TermRole::Property => writeln!(void, "<#dataset> void:properties {count} .")?,
                    TermRole::Vocabulary => {}
                }
                Ok(csv.flush()?)
            })?;
        }
        Ok(void)
    }
}

/// Sums each term's use over the domains.
fn rank(by_domain: Sorter, ranked: &Sorter) -> Result<()> {
    let mut writer = ranked.writer();
    let mut write = |role: u8, iri: &[u8], UseCounts { plds, documents, quads }: UseCounts| {
        let [plds, documents, quads] = [plds, documents, quads].map(Reverse);
        if plds.0 == 0 { Ok(()) } else { writer.add(&TotalUse { role, plds, documents, quads, iri: Tail(iri) }) }
    };
    let mut by_domain = by_domain.finish()?;
    let mut term = (0, Vec::new());
    let mut latest_pld = None;
    let mut counts = UseCounts::default();
    while let Some(record) = by_domain.next_record()? {
        let used = DomainUse::read(record)?;
        if (used.role, used.iri.0) != (term.0, term.1.as_slice()) {
            write(term.0, &term.1, std::mem::take(&mut counts))?;
            term = (used.role, used.iri.0.to_vec());
            latest_pld = None;
        }
        counts.plds += u64::from(latest_pld.replace(used.pld_number) != Some(used.pld_number));
        counts.documents += used.documents;
        counts.quads += used.quads;
    }
    write(term.0, &term.1, counts)
}

/// VoID has no property for a number of domains, so that stands in a comment.
fn describe(role: TermRole, term: &TotalUse) -> Result<String> {
    let iri = term.iri.text()?;
    let spread =
        format!("void:documents {} ; rdfs:comment \"Pay-level domains: {}\"@en", term.documents.0, term.plds.0);
    let statement = match role {
        TermRole::Class => format!("void:classPartition [ void:class <{iri}> ; {spread} ]"),
        TermRole::Property => {
            format!("void:propertyPartition [ void:property <{iri}> ; void:triples {} ; {spread} ]", term.quads.0)
        }
        // VoID names a vocabulary without the `#` of its namespace.
        TermRole::Vocabulary => format!("void:vocabulary <{}>", iri.trim_end_matches('#')),
    };
    Ok(format!("<#dataset> {statement} .\n"))
}
