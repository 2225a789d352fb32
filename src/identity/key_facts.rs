//! Collects all that one bucket's mentions say about each key.

use std::ops::Range;

use anyhow::{Result, bail};

use super::mention::{Mention, MentionRole};
use super::prefixes::{Prefixes, ShortIri};
use crate::ids::{Id, Keys};
use crate::io::spill::{self, Bucket, Record};

/// How many keys ahead a large bucket is brought into the cache.
const PREFETCH_KEYS: usize = 8;

/// All that the mentions say about one key.
#[derive(Default)]
pub struct KeyFacts {
    /// Its ID in the previous release.
    pub known: Option<Id>,
    /// It is a subject, or an end of a link.
    pub is_named: bool,
    pub is_vocabulary: bool,
    pub links: u32,
    /// The best spelling so far in [`BucketKeys::spellings`]; empty if that is the key itself.
    spelling: Range<usize>,
}

/// The distinct keys of a bucket, each under a number that is called its slot. It keeps its memory between buckets.
pub struct BucketKeys<'a> {
    prefixes: &'a Prefixes,
    /// Each key is the bytes of its canonical [`ShortIri`].
    keys: Keys,
    pub facts: Vec<KeyFacts>,
    spellings: String,
    /// Each link's number and its end's slot, unless the bucket is too large to hold them.
    ends: Vec<(u64, usize)>,
    short_key: Vec<u8>,
    whole_key: String,
}

impl<'a> BucketKeys<'a> {
    pub fn new(prefixes: &'a Prefixes) -> Self {
        Self {
            prefixes,
            keys: Keys::default(),
            facts: Vec::new(),
            spellings: String::new(),
            ends: Vec::new(),
            short_key: Vec::new(),
            whole_key: String::new(),
        }
    }

    /// Forgets the last bucket, and reads this one.
    pub fn fill(&mut self, bucket: &Bucket) -> Result<()> {
        self.keys.clear();
        self.facts.clear();
        self.spellings.clear();
        self.ends.clear();
        let keeps_ends = !bucket.is_oversized();
        bucket.scan(|hash, record| {
            let mention = Mention::read(record)?;
            let slot = self.slot(hash, mention.key);
            if let (MentionRole::End(link), true) = (mention.role, keeps_ends) {
                self.ends.push((link, slot));
            }
            self.learn(slot, &mention)
        })
    }

    /// Calls `each` with the link's number and the slot of every end in the bucket that was read last.
    pub fn for_each_end(&mut self, bucket: &Bucket, mut each: impl FnMut(u64, usize) -> Result<()>) -> Result<()> {
        if !bucket.is_oversized() {
            return self.ends.iter().try_for_each(|&(link, slot)| each(link, slot));
        }
        bucket.scan(|hash, record| match Mention::read(record)? {
            Mention { role: MentionRole::End(link), key, .. } => each(link, self.slot(hash, key)),
            _ => Ok(()),
        })
    }

    /// Every hash and slot, by hash and then by the whole key. Neither arrival nor prefixes affect that order.
    pub fn in_order(&self) -> Vec<(u64, usize)> {
        let mut order = self.keys.sorted();
        for tied in order.chunk_by_mut(|a, b| a.0 == b.0).filter(|tied| tied.len() > 1) {
            let whole = |slot| self.prefixes.expand(self.key(slot)?, &mut String::new()).map(String::from);
            tied.sort_by_cached_key(|&(_, slot)| whole(slot).ok());
        }
        order
    }

    /// Starts to bring into the cache what will soon be read of `coming`, which is the rest of [`Self::in_order`].
    #[inline]
    pub fn prefetch(&self, coming: &[(u64, usize)]) {
        if let Some(&(_, later)) = coming.get(2 * PREFETCH_KEYS) {
            self.keys.prefetch(coming[PREFETCH_KEYS].1, later);
            spill::prefetch(&raw const self.facts[later]);
        }
    }

    /// The spelling that a slot's row gets: the previous release's, or else the bytewise smallest.
    #[inline]
    pub fn spelling(&self, slot: usize) -> Result<ShortIri<'_>> {
        let range = self.facts[slot].spelling.clone();
        if range.is_empty() { self.key(slot) } else { Ok(self.prefixes.shorten(self.spellings[range].as_bytes())) }
    }

    #[inline]
    fn key(&self, slot: usize) -> Result<ShortIri<'_>> {
        ShortIri::read(self.keys.key(slot))
    }

    #[inline]
    fn slot(&mut self, hash: u64, key: ShortIri) -> usize {
        self.short_key.clear();
        self.prefixes.canonical(key).put(&mut self.short_key);
        let slot = self.keys.insert(hash, &self.short_key);
        if slot == self.facts.len() {
            self.facts.push(KeyFacts::default());
        }
        slot
    }

    #[inline]
    fn learn(&mut self, slot: usize, mention: &Mention) -> Result<()> {
        if mention.spelling.is_some() || !self.facts[slot].spelling.is_empty() {
            self.choose_spelling(slot, mention)?;
        }
        let facts = &mut self.facts[slot];
        match mention.role {
            MentionRole::Subject => facts.is_named = true,
            MentionRole::End(_) => {
                facts.is_named = true;
                facts.links = facts.links.saturating_add(1);
            }
            MentionRole::Vocabulary => facts.is_vocabulary = true,
            MentionRole::Known(_) if facts.known.is_some() => {
                let iri = self.prefixes.expand(mention.key, &mut self.whole_key)?;
                bail!("the previous folder holds two IDs for {iri}; restore it from a copy");
            }
            MentionRole::Known(id) => facts.known = Some(id),
        }
        Ok(())
    }

    fn choose_spelling(&mut self, slot: usize, mention: &Mention) -> Result<()> {
        let facts = &mut self.facts[slot];
        let is_best = match mention.role {
            MentionRole::Vocabulary => false,
            MentionRole::Known(_) => true,
            _ if facts.known.is_some() => false,
            _ if !facts.is_named => true,
            _ => {
                let key = self.prefixes.expand(mention.key, &mut self.whole_key)?;
                let best = if facts.spelling.is_empty() { key } else { &self.spellings[facts.spelling.clone()] };
                mention.spelling.unwrap_or(key) < best
            }
        };
        if is_best {
            let start = self.spellings.len();
            self.spellings.push_str(mention.spelling.unwrap_or_default());
            facts.spelling = start..self.spellings.len();
        }
        Ok(())
    }
}
