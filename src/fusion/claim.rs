//! The record of a statement that a source makes.

use anyhow::Result;
use itertools::Either;

use crate::ids::{Id, KeyedIri};
use crate::io::spill::{self, Key, Tail, record};

/// A source's position in the order of trust.
pub type SourceIndex = u16;

/// The hash of a predicate's IRI. Two predicates with one hash are refused, never confused.
pub type PredicateHash = u64;

record! {
    /// Terms are in N-Triples form. As bytes, claims sort by subject, source, predicate and object.
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub struct Claim<'a> {
        pub subject: Key<'a>,
        pub source: SourceIndex,
        pub predicate: PredicateHash,
        /// Empty in a record that only says that the source has the subject.
        pub object: Tail<'a>,
    }
}

record! {
    /// The cluster of the IRI with this key.
    pub struct KeyCluster<'a> {
        pub cluster: Id,
        pub key: Tail<'a>,
    }
}

/// What the two steps that rewrite terms receive.
pub type JoinInput<'a> = Either<KeyCluster<'a>, Claim<'a>>;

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
