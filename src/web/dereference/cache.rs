//! A cache that is limited by the bytes of its values.

use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};

/// What an entry takes beside its key and the bytes that are stated for it.
const ENTRY_BYTES: usize = 512;

#[derive(Clone)]
struct StatedBytes;

impl<V> Weighter<String, (V, usize)> for StatedBytes {
    fn weight(&self, key: &String, (_, bytes): &(V, usize)) -> u64 {
        (ENTRY_BYTES + key.len() + bytes) as u64
    }
}

/// Values by name, of which the least used are dropped when they pass a size.
pub(crate) struct SizedCache<V>(Cache<String, (V, usize), StatedBytes>);

impl<V: Clone> SizedCache<V> {
    pub fn new(bytes: u64) -> Self {
        // One shard admits the largest values. Half of the room is for entries that have not been used again yet.
        let mut options = OptionsBuilder::new();
        options.shards(1).estimated_items_capacity(1 << 10).weight_capacity(bytes).hot_allocation(0.5);
        let options = options.build().expect("all required options are set");
        Self(Cache::with_options(options, StatedBytes, DefaultHashBuilder::default(), DefaultLifecycle::default()))
    }

    pub fn get(&self, key: &str) -> Option<V> {
        self.0.get(key).map(|(value, _)| value)
    }

    pub fn get_or_default(&self, key: &str) -> V
    where
        V: Default,
    {
        let Ok((value, _)) = self.0.get_or_insert_with(key, || Ok::<_, std::convert::Infallible>((V::default(), 0)));
        value
    }

    pub fn insert(&self, key: &str, value: V, bytes: usize) {
        self.0.insert(key.to_owned(), (value, bytes));
    }
}
