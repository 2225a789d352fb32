//! The record that says that an IRI occurred, and in what role.

use anyhow::Result;

use crate::ids::{Id, KeyedIri};
use crate::io::spill::SpillWriter;

/// A role takes six bytes: two bits for its kind, one for [`SPELLED`], and the rest for its number.
const ROLE_BYTES: usize = 6;
const KIND: u64 = 0b11;
/// The spelling differs from the key, and follows it after its length.
const SPELLED: u64 = 0b100;
const NUMBER_SHIFT: u32 = 3;

/// One more than the highest number of a link.
pub const LINK_LIMIT: u64 = 1 << (ROLE_BYTES as u32 * 8 - NUMBER_SHIFT);

/// Why an IRI is mentioned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Something is said about it.
    Subject,
    /// It is one end of the link with this number.
    End(u64),
    /// It is a class or a property.
    Vocabulary,
    /// An identity folder holds this ID for it.
    Known(Id),
}

/// One occurrence of an IRI.
#[derive(Debug, PartialEq, Eq)]
pub struct Mention<'a> {
    pub role: Role,
    pub key: &'a [u8],
    pub spelling: &'a [u8],
}

impl KeyedIri<'_> {
    /// Sends a [`Mention`] to the IRI's bucket.
    #[inline]
    pub fn mention(&self, role: Role, writer: &mut SpillWriter) -> Result<()> {
        let head = match role {
            Role::Subject => 0,
            Role::End(link) => link << NUMBER_SHIFT | 1,
            Role::Vocabulary => 2,
            Role::Known(id) => u64::from(id) << NUMBER_SHIFT | 3,
        };
        let (key, spelling) = (self.key.as_bytes(), self.spelling.as_bytes());
        if std::ptr::eq(key, spelling) || key == spelling {
            return writer.push_parts(self.hash(), &[&head.to_le_bytes()[..ROLE_BYTES], key]);
        }
        let (head, length) = ((head | SPELLED).to_le_bytes(), (key.len() as u32).to_le_bytes());
        writer.push_parts(self.hash(), &[&head[..ROLE_BYTES], &length, key, spelling])
    }
}

impl<'a> Mention<'a> {
    /// Reads what [`KeyedIri::mention`] sent.
    #[inline]
    pub fn read(record: &'a [u8]) -> Self {
        let (mut head, (role, rest)) = ([0; 8], record.split_at(ROLE_BYTES));
        head[..ROLE_BYTES].copy_from_slice(role);
        let head = u64::from_le_bytes(head);
        let role = match head & KIND {
            0 => Role::Subject,
            1 => Role::End(head >> NUMBER_SHIFT),
            2 => Role::Vocabulary,
            _ => Role::Known((head >> NUMBER_SHIFT) as Id),
        };
        let (key, spelling) = match rest.split_first_chunk() {
            Some((length, rest)) if head & SPELLED != 0 => rest.split_at(u32::from_le_bytes(*length) as usize),
            _ => (rest, rest),
        };
        Self { role, key, spelling }
    }
}
