//! The record that says that an IRI occurred, and in what role.

use anyhow::Result;

use super::prefixes::{ShortIri, Shortener};
use crate::ids::{Id, KeyedIri};
use crate::io::spill::{SpillWriter, record, record_as};

/// One more than the highest number of a link.
pub const LINK_LIMIT: u64 = 1 << (u16::BITS + u32::BITS);

/// Why an IRI is mentioned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MentionRole {
    /// Something is said about it.
    Subject,
    /// It is one end of the link with this number.
    End(u64),
    /// It is a class or a property.
    Vocabulary,
    /// An identity folder holds this ID for it.
    Known(Id),
}

/// A role's variant, and the high and low bits of its number.
type SpilledRole = (u8, u16, u32);

impl MentionRole {
    #[inline]
    fn spilled(&self) -> SpilledRole {
        match *self {
            Self::Subject => (0, 0, 0),
            Self::End(link) => (1, (link >> u32::BITS) as u16, link as u32),
            Self::Vocabulary => (2, 0, 0),
            Self::Known(id) => (3, 0, id),
        }
    }

    #[inline]
    fn from_spilled((variant, high, low): SpilledRole) -> Option<Self> {
        match variant {
            0 => Some(Self::Subject),
            1 => Some(Self::End(u64::from(high) << u32::BITS | u64::from(low))),
            2 => Some(Self::Vocabulary),
            3 => Some(Self::Known(low)),
            _ => None,
        }
    }
}

record_as!('a, MentionRole, SpilledRole, MentionRole::spilled, MentionRole::from_spilled);

record! {
    /// One occurrence of an IRI.
    pub struct Mention<'a> {
        pub role: MentionRole,
        /// The text by which the IRI compares.
        pub key: ShortIri<'a>,
        /// How the input spells it, if that is not the key.
        pub spelling: Option<&'a str>,
    }
}

/// Sends the mentions of one batch to the buckets of their keys.
pub struct MentionWriter<'a> {
    pub spill: SpillWriter<'a>,
    pub shortener: Shortener<'a>,
}

impl MentionWriter<'_> {
    #[inline]
    pub fn send(&mut self, iri: &KeyedIri, role: MentionRole) -> Result<()> {
        let is_key = std::ptr::eq(&*iri.key, iri.spelling) || iri.key == iri.spelling;
        let key = self.shortener.shorten(&iri.key);
        self.spill.add(iri.hash(), &Mention { role, key, spelling: (!is_key).then_some(iri.spelling) })
    }
}
