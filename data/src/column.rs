//! A column's elements: in memory of its own, mapped from a file, or borrowed from the caller.

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

use crate::memory::{self, OutOfMemory};

/// A read-only array of numbers. A matrix is one whose elements come row by row. Clones share the elements.
#[derive(Clone)]
pub struct Column {
    storage: Arc<ColumnStorage>,
    key_texts: Option<Arc<[String]>>,
    width: usize,
}

enum ColumnStorage {
    Owned(Vec<f64>),
    /// A map lasts as long as the process.
    Mapped(&'static [f64]),
    Borrowed(Arc<dyn AsRef<[f64]> + Send + Sync>),
}

impl Column {
    /// A column over someone else's array, which is never copied or written.
    ///
    /// The array must give the same elements for as long as the column lives.
    pub fn borrowed(array: Arc<dyn AsRef<[f64]> + Send + Sync>) -> Self {
        Self::new(ColumnStorage::Borrowed(array))
    }

    /// Makes a key column of elements that are already numbered: key `k` stands for `texts[k]`.
    pub fn with_key_texts(self, texts: Vec<String>) -> Self {
        Self { key_texts: Some(texts.into()), ..self }
    }

    /// The same elements, read in rows of this many.
    pub fn with_width(self, width: usize) -> Self {
        Self { width, ..self }
    }

    /// The matrix that has these columns, which are of one length.
    pub(crate) fn side_by_side(columns: &[Self]) -> Result<Self, OutOfMemory> {
        let width = columns.len();
        let columns: Vec<&[f64]> = columns.iter().map(|column| &column[..]).collect();
        let mut elements = memory::zeros(columns[0].len() as u64 * width as u64)?;
        for (index, row) in elements.chunks_exact_mut(width).enumerate() {
            for (element, column) in row.iter_mut().zip(&columns) {
                *element = column[index];
            }
        }
        Ok(Self::from(elements).with_width(width))
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// For a key column, the text of each key.
    pub fn key_texts(&self) -> Option<&Arc<[String]>> {
        self.key_texts.as_ref()
    }

    pub(crate) fn mapped(elements: &'static [f64]) -> Self {
        Self::new(ColumnStorage::Mapped(elements))
    }

    /// Some of the elements, which need not be whole rows. They are copied unless they are all of them, so that the rest can be freed.
    pub fn part(self, elements: Range<u64>) -> Self {
        let part = &self[elements.start as usize..elements.end as usize];
        if part.len() == self.len() {
            return self;
        }
        Self { storage: Arc::new(ColumnStorage::Owned(part.to_vec())), ..self }
    }

    /// The elements, if no other column shares them and they are neither mapped nor borrowed.
    pub fn into_unshared(mut self) -> Result<Vec<f64>, Self> {
        match Arc::get_mut(&mut self.storage) {
            Some(ColumnStorage::Owned(elements)) => Ok(std::mem::take(elements)),
            _ => Err(self),
        }
    }

    fn new(storage: ColumnStorage) -> Self {
        Self { storage: Arc::new(storage), key_texts: None, width: 1 }
    }
}

impl From<Vec<f64>> for Column {
    fn from(elements: Vec<f64>) -> Self {
        Self::new(ColumnStorage::Owned(elements))
    }
}

impl Deref for Column {
    type Target = [f64];

    #[inline]
    fn deref(&self) -> &[f64] {
        match &*self.storage {
            ColumnStorage::Owned(elements) => elements,
            ColumnStorage::Mapped(elements) => elements,
            ColumnStorage::Borrowed(array) => (**array).as_ref(),
        }
    }
}

impl fmt::Debug for Column {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_borrowed_array_is_not_copied() {
        let array = Arc::new(vec![1.5, -0.0, 3.0]);
        let column = Column::borrowed(array.clone());
        assert!(std::ptr::eq(&column[..], &array[..]));
    }
}
