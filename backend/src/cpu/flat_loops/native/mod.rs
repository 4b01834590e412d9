//! Compiles a flat loop to machine code with Cranelift, and calls that code.
//!
//! An interpreter passes each carry through memory, which takes longer than a tick's arithmetic. Cranelift keeps the
//! carries in registers, and neither fuses nor regroups, so the bits stay the same.
//!
//! The code checks no bounds. [`NativeLoop::run`] does that for all its ticks at once.

mod operations;
mod translate;

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, ModuleError, default_libcall_names};
use smallvec::SmallVec;

use self::translate::{Exit, TickFunction};
use super::{FlatLoop, GatheredColumn, Recording, RegisterFile};
use crate::kernels::Lanes;

/// Compiling takes about as long as interpreting this many ticks, however long a tick is.
const HOT_TICKS: usize = 1 << 16;

/// A loop's machine code, which no short run waits for.
#[derive(Default)]
pub(super) struct LazyNativeLoop {
    /// This counts the ticks of all runs, until there are enough.
    ticks: AtomicUsize,
    /// It is `None` if the loop cannot be compiled.
    code: OnceLock<Option<NativeLoop>>,
}

impl LazyNativeLoop {
    #[inline]
    pub(super) fn count_ticks(&self, count: usize) {
        // A count that another thread overwrites only delays compiling, and is cheaper than an atomic sum.
        let before = self.ticks.load(Relaxed);
        if before < HOT_TICKS {
            self.ticks.store(before + count, Relaxed);
        }
    }

    #[inline]
    pub(super) fn get_if_hot(&self, flat: &FlatLoop, lanes: Lanes) -> Option<&NativeLoop> {
        if self.ticks.load(Relaxed) < HOT_TICKS {
            return None;
        }
        self.code.get_or_init(|| NativeLoop::new(flat, lanes)).as_ref()
    }
}

pub(super) struct NativeLoop {
    function: TickFunction,
    /// The elements that the code reads from each table.
    reads: Vec<TableRead>,
    history_count: usize,
    /// This owns the function's memory. It is taken only to be freed.
    module: Mutex<Option<JITModule>>,
}

struct TableRead {
    table: usize,
    row_stride: usize,
    offset: usize,
    /// The number of rows that may be read, or `None` for the rows of the ticks.
    rows: Option<usize>,
}

impl NativeLoop {
    fn new(flat: &FlatLoop, lanes: Lanes) -> Option<Self> {
        // With these instruction sets, rounding and `fma` are instructions and need no library.
        let is_supported = if cfg!(target_arch = "aarch64") { lanes.count() > 1 } else { lanes.count() >= 4 };
        if !is_supported {
            return None;
        }
        let mut reads = Vec::new();
        for read in &flat.tick_reads {
            reads.push(TableRead {
                table: read.table,
                row_stride: read.row_stride,
                offset: read.offset,
                rows: None,
            });
        }
        for gather in &flat.gathers {
            let GatheredColumn::Table { table, row_stride, offset } = gather.column else { return None };
            reads.push(TableRead { table, row_stride, offset, rows: Some(gather.rows) });
        }
        let _span = tracing::debug_span!("compile_loop", instructions = flat.instructions.len()).entered();
        // A system may refuse to make memory executable.
        let (function, module) =
            compile(flat).inspect_err(|error| tracing::warn!(%error, "a loop stays interpreted")).ok()?;
        Some(Self { function, reads, history_count: flat.recorded.len(), module: Mutex::new(Some(module)) })
    }

    /// Runs some ticks, and returns whether `until:` has ended the loop.
    ///
    /// It returns `None` if the ticks must be interpreted, because they meet a fault or this rank holds only a part of
    /// a history. The registers are then as they were.
    pub(super) fn run(
        &self,
        ticks: Range<u32>,
        tables: &[&[f64]],
        recordings: &mut [Recording],
        registers: &mut RegisterFile,
    ) -> Option<bool> {
        let end = ticks.end as usize;
        let is_in_bounds = |read: &TableRead| {
            (read.rows.unwrap_or(end) - 1) * read.row_stride + read.offset < tables[read.table].len()
        };
        let is_whole =
            |recording: &Recording| recording.first == 0 && recording.own.len() >= end * recording.row.len();
        if ticks.is_empty() || !self.reads.iter().all(is_in_bounds) || !recordings.iter().all(is_whole) {
            return None;
        }
        let tables: SmallVec<[*const f64; 4]> = tables.iter().map(|table| table.as_ptr()).collect();
        let histories: SmallVec<[*mut f64; 4]> =
            recordings.iter_mut().map(|recording| recording.own.as_mut_ptr()).collect();
        assert_eq!(histories.len(), self.history_count);
        // SAFETY: the module keeps the code alive. It touches only registers within the file, the elements of the
        // tables that were checked above, and the rows of these ticks in the histories.
        #[allow(unsafe_code)]
        let exit = unsafe {
            let (first, end) = (ticks.start.into(), ticks.end.into());
            (self.function)(registers.0.as_mut_ptr(), tables.as_ptr(), histories.as_ptr(), first, end)
        };
        (exit != Exit::Fault as u64).then_some(exit == Exit::Until as u64)
    }
}

fn compile(flat: &FlatLoop) -> Result<(TickFunction, JITModule), Box<ModuleError>> {
    let verifies = if cfg!(debug_assertions) { "true" } else { "false" };
    let mut module =
        JITModule::new(JITBuilder::with_flags(&[("enable_verifier", verifies)], default_libcall_names())?);
    let mut context = module.make_context();
    translate::translate(flat, &mut context.func);
    let id = module.declare_anonymous_function(&context.func.signature)?;
    module.define_function(id, &mut context)?;
    module.finalize_definitions()?;
    // SAFETY: `translate` gave the function this signature, in the calling convention of the host's C.
    #[allow(unsafe_code)]
    let function =
        unsafe { std::mem::transmute::<*const u8, TickFunction>(module.get_finalized_function(id)) };
    Ok((function, module))
}

impl Drop for NativeLoop {
    fn drop(&mut self) {
        if let Ok(Some(module)) = self.module.get_mut().map(Option::take) {
            // SAFETY: the only pointer to the code is being dropped, so no call is running or will follow.
            #[allow(unsafe_code)]
            unsafe {
                module.free_memory();
            }
        }
    }
}
