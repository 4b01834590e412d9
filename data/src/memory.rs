//! Columns that are refused with a message when memory cannot hold them.

use std::ops::{Deref, DerefMut};

use crate::machine;

/// Below this many bytes, asking the system what is free costs more than it can save.
const MIN_BYTES_TO_CHECK: u64 = 64 << 20;
const CACHE_LINE: usize = 64;

/// A column was refused, because it needs more memory than is free.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfMemory {
    pub elements: u64,
}

/// A column of zeros. Its pages cost nothing until they are written.
pub fn zeros(elements: u64) -> Result<Vec<f64>, OutOfMemory> {
    let refusal = OutOfMemory { elements };
    // The system hands out more than it has, and kills the process that then uses it.
    if !fits(elements.saturating_mul(8)) {
        return Err(refusal);
    }
    let length = usize::try_from(elements).map_err(|_| refusal)?;
    let mut column = bytemuck::try_zeroed_vec(length).map_err(|()| refusal)?;
    ask_for_huge_pages(&mut column);
    Ok(column)
}

/// Faulting small pages in takes longer than most passes take to fill them.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(column: &mut [f64]) {
    const HUGE_PAGE: usize = 2 << 20;
    let bytes: &mut [u8] = bytemuck::cast_slice_mut(column);
    let before_first_page = bytes.as_ptr().align_offset(HUGE_PAGE);
    let Some(pages) = bytes.get_mut(before_first_page..) else { return };
    let length = pages.len() / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        // SAFETY: the range is ours, and this advice changes no contents. If it is refused, nothing is lost.
        #[allow(unsafe_code)]
        unsafe {
            libc::madvise(pages.as_mut_ptr().cast(), length, libc::MADV_HUGEPAGE);
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages(_column: &mut [f64]) {}

/// Pads a table with zeros to at least this length.
pub fn grow<T: Clone + Default>(table: &mut Vec<T>, length: usize) -> Result<(), OutOfMemory> {
    if length > table.len() {
        let more = length - table.len();
        let bytes = more.saturating_mul(size_of::<T>()) as u64;
        if !fits(bytes) || table.try_reserve(more).is_err() {
            return Err(OutOfMemory { elements: bytes / 8 });
        }
        table.resize(length, T::default());
    }
    Ok(())
}

/// How many elements come before the first that starts a cache line. There are fewer than 8.
pub fn before_cache_line(elements: &[f64]) -> usize {
    elements.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<f64>()
}

/// Writable memory for one column, which may start a few elements into its allocation.
#[derive(Debug, Default)]
pub struct Buffer {
    elements: Vec<f64>,
    /// How many of `elements` are padding before the first real one.
    skipped: usize,
}

impl Buffer {
    /// A buffer of zeros whose first element starts a cache line.
    pub fn aligned(length: u64) -> Result<Self, OutOfMemory> {
        let spare = (CACHE_LINE / size_of::<f64>()) as u64;
        let mut elements =
            zeros(length.saturating_add(spare)).map_err(|_| OutOfMemory { elements: length })?;
        let skipped = before_cache_line(&elements);
        elements.truncate(skipped + length as usize);
        Ok(Self { elements, skipped })
    }

    /// A buffer of zeros that [`Buffer::into_vec`] does not have to move.
    pub fn unaligned(length: u64) -> Result<Self, OutOfMemory> {
        Ok(Self { elements: zeros(length)?, skipped: 0 })
    }

    pub fn into_vec(mut self) -> Vec<f64> {
        self.elements.drain(..self.skipped);
        self.elements
    }
}

impl Deref for Buffer {
    type Target = [f64];

    #[inline]
    fn deref(&self) -> &[f64] {
        &self.elements[self.skipped..]
    }
}

impl DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.elements[self.skipped..]
    }
}

/// Whether this process can use that many more bytes, as far as the system says.
pub fn fits(bytes: u64) -> bool {
    bytes < MIN_BYTES_TO_CHECK || machine::available_memory().is_none_or(|free| bytes <= free)
}
