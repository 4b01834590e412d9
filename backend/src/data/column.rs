//! A column's elements, in memory of its own or mapped from a file.

use std::fmt;
use std::fs::File;
use std::ops::{Deref, Range};
use std::sync::Arc;

use memmap2::{Mmap, MmapOptions};

/// Clones share the elements.
#[derive(Clone)]
pub struct Column {
    storage: Arc<Storage>,
    key_texts: Option<Arc<[String]>>,
}

enum Storage {
    Owned(Vec<f64>),
    /// Aligned for `f64`, and a whole number of them.
    Mapped(Mmap),
}

impl Column {
    /// For a column read `as: key`, the text of each key.
    pub fn key_texts(&self) -> Option<&Arc<[String]>> {
        self.key_texts.as_ref()
    }

    pub(super) fn of_keys(keys: Vec<f64>, texts: Vec<String>) -> Self {
        Self { key_texts: Some(texts.into()), ..keys.into() }
    }

    pub(super) fn part(self, rows: Range<u64>) -> Self {
        match &self[rows.start as usize..rows.end as usize] {
            part if part.len() == self.len() => self,
            part => Self { key_texts: self.key_texts.clone(), ..part.to_vec().into() },
        }
    }

    /// The file must hold `bytes` bytes from `offset` on. `None` if they are misaligned or cannot be mapped.
    pub(super) fn mapped(file: &File, offset: u64, bytes: usize) -> Option<Self> {
        // SAFETY: the map is read-only, lies within the file, and is only ever viewed as `f64`, for which any
        // bits are valid. What no program can rule out is that another one rewrites or shortens the file in
        // place meanwhile; docs/data.md forbids that. Our own writes rename a new file over the old one, which
        // leaves the mapped one whole.
        #[allow(unsafe_code)]
        let map = unsafe { MmapOptions::new().offset(offset).len(bytes).map(file) }.ok()?;
        bytemuck::try_cast_slice::<u8, f64>(&map).ok()?;
        Some(Self { storage: Arc::new(Storage::Mapped(map)), key_texts: None })
    }

    pub fn is_mapped(&self) -> bool {
        matches!(*self.storage, Storage::Mapped(_))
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
            Storage::Mapped(map) => bytemuck::cast_slice(map),
        }
    }
}

impl fmt::Debug for Column {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.iter()).finish()
    }
}
