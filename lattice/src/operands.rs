//! A list of a few operands, held inline.

use std::fmt;
use std::ops::{Deref, DerefMut};

/// A quantile with a mask and a key has this many, as has a recurrence with its carried edges.
pub const MAX_OPERANDS: usize = 5;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Operands<T> {
    /// The items past `count` hold the default, so that the derived traits see only the list.
    items: [T; MAX_OPERANDS],
    count: u8,
}

impl<T> Operands<T> {
    pub fn push(&mut self, item: T) {
        self.items[usize::from(self.count)] = item;
        self.count += 1;
    }
}

impl<T> Deref for Operands<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items[..usize::from(self.count)]
    }
}

impl<T> DerefMut for Operands<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items[..usize::from(self.count)]
    }
}

impl<T: Copy + Default> FromIterator<T> for Operands<T> {
    #[inline(always)]
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        // The list is built in registers. Pushing goes through memory, and reading the whole back then stalls.
        let mut items = items.into_iter().fuse();
        let first = [items.next(), items.next(), items.next(), items.next(), items.next()];
        assert!(items.next().is_none(), "nothing has more than {MAX_OPERANDS} operands");
        let count = first.iter().flatten().count() as u8;
        Self { items: first.map(Option::unwrap_or_default), count }
    }
}

impl<T: fmt::Debug> fmt::Debug for Operands<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(formatter)
    }
}
