//! A list of at most three operands, held inline.

use std::fmt;
use std::ops::{Deref, DerefMut};

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Operands<T> {
    /// Those past `count` are the default, so that the derived traits see only the list.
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
    #[inline]
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut operands = Self::default();
        items.into_iter().for_each(|item| operands.push(item));
        operands
    }
}

impl<T: fmt::Debug> fmt::Debug for Operands<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(formatter)
    }
}
