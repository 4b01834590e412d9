//! A column's elements, in memory of its own or mapped from a file.

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

/// Clones share the elements.
#[derive(Clone)]
pub struct Column {
    storage: Arc<Storage>,
    key_texts: Option<Arc<[String]>>,
}

enum Storage {
    Owned(Vec<f64>),
    /// A map lasts as long as the process.
    Mapped(&'static [f64]),
}

impl Column {
    /// For a column read `as: key`, the text of each key.
    pub fn key_texts(&self) -> Option<&Arc<[String]>> {
        self.key_texts.as_ref()
    }

    pub(crate) fn of_keys(keys: Vec<f64>, texts: Vec<String>) -> Self {
        Self { key_texts: Some(texts.into()), ..keys.into() }
    }

    pub(crate) fn part(self, rows: Range<u64>) -> Self {
        match &self[rows.start as usize..rows.end as usize] {
            part if part.len() == self.len() => self,
            part => Self { key_texts: self.key_texts.clone(), ..part.to_vec().into() },
        }
    }

    pub(crate) fn mapped(elements: &'static [f64]) -> Self {
        Self { storage: Arc::new(Storage::Mapped(elements)), key_texts: None }
    }
}

impl From<Vec<f64>> for Column {
    fn from(elements: Vec<f64>) -> Self {
        Self { storage: Arc::new(Storage::Owned(elements)), key_texts: None }
    }
}

impl Deref for Column {
    type Target = [f64];

    #[inline]
    fn deref(&self) -> &[f64] {
        match &*self.storage {
            Storage::Owned(elements) => elements,
            Storage::Mapped(elements) => elements,
        }
    }
}

impl fmt::Debug for Column {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.iter()).finish()
    }
}
