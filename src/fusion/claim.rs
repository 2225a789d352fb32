//! The record of a statement that a source makes.

use anyhow::Result;

use crate::ids::KeyedIri;
use crate::io::spill::{self, SpillWriter};

/// A source's position in the order of trust.
pub type SourceIndex = u16;

/// The hash of a predicate's IRI. Two predicates with one hash are refused, never confused.
pub type PredicateHash = u64;

/// Terms are in N-Triples form. As bytes, claims sort by subject, source, predicate and object.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Claim<'a> {
    pub subject: &'a [u8],
    pub source: SourceIndex,
    pub predicate: PredicateHash,
    /// Empty in a record that only says that the source has the subject.
    pub object: &'a [u8],
}

impl<'a> Claim<'a> {
    #[inline]
    pub fn send(&self, hash: u64, writer: &mut SpillWriter) -> Result<()> {
        let mut middle = [b' '; 11];
        middle[1..3].copy_from_slice(&self.source.to_be_bytes());
        middle[3..].copy_from_slice(&self.predicate.to_be_bytes());
        writer.push_parts(hash, &[self.subject, &middle, self.object])
    }

    #[inline]
    pub fn read(record: &'a [u8]) -> Self {
        let (subject, rest) = split_subject(record);
        let (source, rest) = rest.split_first_chunk().expect("a whole claim");
        let (predicate, object) = rest.split_first_chunk().expect("a whole claim");
        Self { subject, source: u16::from_be_bytes(*source), predicate: u64::from_be_bytes(*predicate), object }
    }
}

/// Splits a record at the space after its subject, which cannot hold one.
#[inline]
pub fn split_subject(record: &[u8]) -> (&[u8], &[u8]) {
    let space = memchr::memchr(b' ', record).expect("a space follows the subject");
    (&record[..space], &record[space + 1..])
}

/// A term without the angle brackets that it has if it is an IRI.
#[inline]
pub fn bare(term: &[u8]) -> Result<&str> {
    Ok(simdutf8::basic::from_utf8(if let [b'<', iri @ .., b'>'] = term { iri } else { term })?)
}

/// The hash under which a term meets its ID, if it has one.
#[inline]
pub fn join_hash(term: &[u8]) -> Result<u64> {
    Ok(if term.starts_with(b"<") { KeyedIri::new(bare(term)?).hash() } else { spill::hash(term) })
}
