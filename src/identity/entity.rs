//! The records that pass from numbering to the later steps.

use super::prefixes::ShortIri;
use crate::ids::Id;
use crate::io::spill::record;

record! {
    /// An entity's ID, before the tasks know how many new IDs the others need.
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub struct PendingId {
        /// 0 if the entity has an ID already, otherwise 1 more than the index of its bucket.
        base: u16,
        /// Its ID, or its rank among the bucket's new entities.
        number: u32,
    }
}

impl PendingId {
    pub fn known(id: Id) -> Self {
        Self { base: 0, number: id }
    }

    pub fn new(bucket: usize, rank: u32) -> Self {
        Self { base: bucket as u16 + 1, number: rank }
    }

    /// `first_ids` holds 0, and then each bucket's first new ID.
    #[inline]
    pub fn resolve(self, first_ids: &[Id]) -> Id {
        first_ids[usize::from(self.base)] + self.number
    }
}

record! {
    /// A row of `ids` that waits for its cluster. Many are spilled as one record, which keeps their order.
    pub struct Entity<'a> {
        pub id: PendingId,
        pub links: u32,
        pub vanished: bool,
        pub iri: ShortIri<'a>,
    }
}
