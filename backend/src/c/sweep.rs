//! Calls of the runtime's `lk_sweep`, which takes a loop's tiles to its functions and shares them among threads.

use lanekeeper_plan::program::Length;

use super::emitter::Emitter;
use super::expressions::length;
use super::routine::Routine;

/// Threads share a loop from this many rows on.
pub(super) const MIN_SHARED_ROWS: u64 = 32768;

pub(super) fn may_share(rows: Length) -> bool {
    rows.known().is_none_or(|rows| rows >= MIN_SHARED_ROWS)
}

/// The functions of a loop. The runtime's `lk_steps` says when each is called.
pub(super) struct SweepSteps {
    pub(super) compute: Routine,
    pub(super) finish: Option<Routine>,
    pub(super) merge: Option<Routine>,
    pub(super) kept: usize,
}

impl SweepSteps {
    pub(super) fn new(compute: Routine) -> Self {
        Self { compute, finish: None, merge: None, kept: 0 }
    }
}

/// How a loop goes through its rows.
pub(super) struct RowSweep {
    pub(super) rows: Length,
    /// A block is what one thread takes, a tile at a time.
    pub(super) block_rows: String,
    pub(super) tile_rows: usize,
    pub(super) is_serial: bool,
}

impl RowSweep {
    pub(super) fn by_tiles(rows: Length, tile_rows: usize) -> Self {
        Self { rows, block_rows: tile_rows.to_string(), tile_rows, is_serial: false }
    }

    /// Defines the functions, and calls them for every tile.
    pub(super) fn write(&self, emitter: &mut Emitter, steps: SweepSteps) {
        let mut fields = Vec::new();
        for (field, routine) in
            [("compute", Some(steps.compute)), ("finish", steps.finish), ("merge", steps.merge)]
        {
            if let Some(routine) = routine {
                fields.push(format!(".{field} = {}", routine.name()));
                emitter.tile_functions += &routine.finish();
            }
        }
        if steps.kept > 0 {
            fields.push(format!(".kept = {}", steps.kept));
        }
        self.write_call(emitter, &fields.join(", "));
    }

    fn write_call(&self, emitter: &mut Emitter, steps: &str) {
        let rows = length(self.rows);
        let may_share = !self.is_serial && may_share(self.rows);
        emitter.uses_threads |= may_share;
        let is_shared = if may_share { format!("{rows} >= {MIN_SHARED_ROWS}") } else { "0".to_owned() };
        let layout = format!("{rows}, {}, {}", self.block_rows, self.tile_rows);
        emitter.run.try_call(&format!(
            "lk_sweep(s, &s->call, (lk_steps){{{steps}}}, (lk_layout){{{layout}}}, {is_shared})"
        ));
    }
}
