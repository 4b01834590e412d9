//! Interning, for the parts of an operation that are too large to hold in it.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// A list in which equal items share an index, so that equal operations compare equal.
pub(in crate::program) struct Interned<T> {
    pub(in crate::program) items: Vec<T>,
    indices: FxHashMap<T, u32>,
}

impl<T> Default for Interned<T> {
    fn default() -> Self {
        Self { items: Vec::new(), indices: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Interned<T> {
    pub(super) fn intern(&mut self, item: T) -> u32 {
        *self.indices.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() as u32 - 1
        })
    }
}
