//! A list of at most three operands, held inline.

use std::fmt;
use std::ops::{Deref, DerefMut};

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Operands<T> {
    /// The items past `count` hold the default, so that the derived traits see only the list.
    items: [T; 3],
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
        let items = [items.next(), items.next(), items.next(), items.next()];
        assert!(items[3].is_none(), "nothing has more than three operands");
        let [first, second, third, _] = items;
        let count = u8::from(first.is_some()) + u8::from(second.is_some()) + u8::from(third.is_some());
        Self {
            items: [first.unwrap_or_default(), second.unwrap_or_default(), third.unwrap_or_default()],
            count,
        }
    }
}

impl<T: fmt::Debug> fmt::Debug for Operands<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(formatter)
    }
}
