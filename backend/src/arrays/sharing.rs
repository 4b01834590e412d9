//! Shares the parts of an array operation among threads.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::Resources;
use crate::failure::Fault;
use crate::kernels::Lanes;

/// A part of about this many elements takes much longer to do than to hand out.
pub(super) const PART_ELEMENTS: usize = 1 << 15;
/// Waking a thread for fewer elements than this takes longer than it saves.
const MIN_ELEMENTS_PER_THREAD: usize = 1 << 16;

const NOT_POISONED: &str = "no thread panics while it holds the lock";

/// The resources of one piece of work, with the number of threads that it is worth.
#[derive(Clone, Copy)]
pub(super) struct Sharing<'a> {
    resources: Resources<'a>,
    pub(super) threads: usize,
}

/// Two nested loops, of which only one runs in parallel.
pub(super) struct Nested<'a> {
    pub(super) outer: Sharing<'a>,
    pub(super) inner: Sharing<'a>,
}

impl<'a> Sharing<'a> {
    pub(super) fn new(resources: Resources<'a>, elements: usize) -> Self {
        let threads = (elements / MIN_ELEMENTS_PER_THREAD).clamp(1, resources.threads.count());
        Self { resources, threads }
    }

    pub(super) fn nested(self, outer_is_parallel: bool) -> Nested<'a> {
        let serial = Self { threads: 1, ..self };
        if outer_is_parallel {
            Nested { outer: self, inner: serial }
        } else {
            Nested { outer: serial, inner: self }
        }
    }

    pub(super) fn lanes(self) -> Lanes {
        self.resources.lanes
    }

    pub(super) fn is_stopped(self) -> bool {
        self.resources.control.is_stopped()
    }

    /// Calls `work` on each part, until a part fails or the run is stopped.
    ///
    /// Parts start in order, and each that starts also ends. So if they are in row order, the fault that comes
    /// back is the one in the lowest row.
    pub(super) fn for_each<Part>(
        self,
        parts: &mut (dyn Iterator<Item = Part> + Send),
        work: &(dyn Fn(Part) -> Result<(), Fault> + Sync),
    ) -> Result<(), Fault> {
        if self.threads == 1 {
            for part in parts {
                if self.is_stopped() {
                    break;
                }
                work(part)?;
            }
            return Ok(());
        }
        let parts = Mutex::new(parts);
        let lowest_fault = Mutex::new(None::<Fault>);
        self.resources.threads.together(self.threads, &|| {
            while !self.is_stopped() && lowest_fault.lock().expect(NOT_POISONED).is_none() {
                let Some(part) = parts.lock().expect(NOT_POISONED).next() else { return };
                if let Err(fault) = work(part) {
                    let mut lowest = lowest_fault.lock().expect(NOT_POISONED);
                    if lowest.is_none_or(|other| fault.row() < other.row()) {
                        *lowest = Some(fault);
                    }
                }
            }
        });
        lowest_fault.into_inner().expect(NOT_POISONED).map_or(Ok(()), Err)
    }

    /// Calls `work` on each chunk of `out`, with the index of the chunk's first element.
    pub(super) fn for_each_chunk<Element: Send>(
        self,
        out: &mut [Element],
        chunk_length: usize,
        work: impl Fn(usize, &mut [Element]) -> Result<(), Fault> + Sync,
    ) -> Result<(), Fault> {
        let mut chunks = out.chunks_mut(chunk_length).enumerate();
        self.for_each(&mut chunks, &|(index, chunk)| work(index * chunk_length, chunk))
    }
}

/// A row-major result whose columns several threads write. Columns interleave, so slices cannot divide them.
#[derive(Clone, Copy)]
pub(super) struct SharedResult<'a> {
    cells: &'a [AtomicU64],
    width: usize,
}

impl<'a> SharedResult<'a> {
    pub(super) fn new(out: &'a mut [f64], width: usize) -> Self {
        const { assert!(align_of::<AtomicU64>() == align_of::<f64>()) };
        // SAFETY: the two types have one size and one alignment, and any bits are valid in both. The borrow is
        // exclusive, so for its lifetime every access goes through the atomics.
        #[allow(unsafe_code)]
        let cells = unsafe { std::slice::from_raw_parts(out.as_mut_ptr().cast::<AtomicU64>(), out.len()) };
        Self { cells, width }
    }

    #[inline(always)]
    pub(super) fn set(self, row: usize, column: usize, value: f64) {
        self.cells[row * self.width + column].store(value.to_bits(), Relaxed);
    }
}
