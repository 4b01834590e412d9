//! One pass over the rows below a header, on several threads, with the result that one thread would give.
//!
//! A thread scans a block on two assumptions: that the block starts a row, and that what has been [`Learned`] so
//! far is all that the rows above it have to teach. The blocks are then joined in order. One whose assumptions
//! were wrong, or that holds a fault, is scanned again in its turn, so only a scan in order ever refuses a file.

use std::io;
use std::sync::{Arc, Mutex};

use lanekeeper_base::source::FileSource;

use super::blocks::{Block, Blocks};
use super::header::Header;
use super::learned::Learned;
use super::problem::{Refusal, TableProblem};
use super::scan::{Scanned, TableScan};
use super::text;
use crate::context::ReadContext;
use crate::parallel;

/// Each block has a fixed cost for each column that is read, so with more columns than this, blocks are larger.
const COLUMNS_PER_BLOCK: usize = 4096;

/// How the work of a pass is divided and counted.
#[derive(Clone, Copy)]
pub(super) struct Pace<'a> {
    pub(super) context: ReadContext<'a>,
    pub(super) block_bytes: usize,
    /// The number of passes over the file, which share its part of the progress.
    pub(super) passes: u64,
}

/// The scan of one block out of its turn.
struct Guess<'a> {
    assumed: Arc<Learned>,
    scan: TableScan<'a>,
    /// The start of a row that the block ends within.
    open_row: Option<Block>,
}

/// The scan of all the blocks so far.
struct Joined<'a> {
    scan: TableScan<'a>,
    open_row: Option<Block>,
}

/// The sources must be those for which `header` was found.
pub(super) fn read(sources: &[&FileSource], header: &Header, pace: Pace) -> Result<Scanned, Refusal> {
    let path = &sources[0].path;
    let block_bytes = pace.block_bytes * sources.len().div_ceil(COLUMNS_PER_BLOCK);
    let mut blocks = Blocks::new(text::open_at(path, header.end)?, header.end, block_bytes);
    let advance = |block: &Block| {
        let bytes = block.text.len() as u64 / pace.passes;
        pace.context.control.advance(bytes).map_err(|_| TableProblem::Stopped)
    };
    let scan = TableScan::new(sources, header, Learned::new(sources));
    let mut joined = Joined { scan, open_row: None };

    // Most of what there is to learn is in the first block, and a small file has no other.
    let first = blocks.next().expect("even an empty text has a block")?;
    let first_bytes = first.text.len() as u64;
    advance(&first)?;
    joined.add(first, None)?;
    if !blocks.has_ended() {
        joined.scan.expect_growth(path.metadata()?.len() as f64 / first_bytes as f64);
        let latest = Mutex::new(Arc::new(joined.scan.learned.clone()));
        let lock_latest = || latest.lock().expect("nothing panics while it holds the lock");
        let scan_ahead = |block: io::Result<Block>| {
            let block = block?;
            let assumed = lock_latest().clone();
            let mut scan = TableScan::new(sources, header, Learned::clone(&assumed));
            let guess = scan.add_block(&block).ok().map(|open_row| Guess { assumed, scan, open_row });
            io::Result::Ok((block, guess))
        };
        parallel::in_order(pace.context.threads, blocks, scan_ahead, |scanned| {
            let (block, guess) = scanned?;
            advance(&block)?;
            joined.add(block, guess)?;
            let mut latest = lock_latest();
            if **latest != joined.scan.learned {
                *latest = Arc::new(joined.scan.learned.clone());
            }
            Ok::<(), Refusal>(())
        })?;
    }
    if let Some(row) = joined.open_row {
        return Err(Refusal::in_row(row.offset, TableProblem::UnclosedQuote));
    }
    joined.scan.finish()
}

impl<'a> Joined<'a> {
    fn add(&mut self, block: Block, guess: Option<Guess<'a>>) -> Result<(), Refusal> {
        self.open_row = match (self.open_row.take(), guess) {
            (Some(mut row), _) => {
                row.text.extend_from_slice(&block.text);
                self.scan.add_block(&row)?
            }
            (None, Some(guess)) if *guess.assumed == self.scan.learned => {
                self.scan.append(guess.scan)?;
                guess.open_row
            }
            (None, _) => self.scan.add_block(&block)?,
        };
        Ok(())
    }
}
