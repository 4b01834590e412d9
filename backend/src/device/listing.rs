//! A task graph as text.

use std::ops::Range;

use lanekeeper_base::bytes;
use lanekeeper_base::spelling::shorten;
use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::program::{Length, LoopId, Operation, Program, ValueId};
use lanekeeper_plan::view::PlanView;

use super::Options;
use super::graph::{Batch, BufferKind, DeviceBuffer, DeviceWork, HostStep, TaskGraph, TaskKind};

/// A larger graph has a line for each run of like tasks.
const MAX_SINGLE_TASKS: u64 = 120;
const MAX_LINES_IN_A_SECTION: usize = 300;
const MAX_ITEMS_IN_A_LINE: usize = 8;

/// Joins the first few items, and says how many others there are.
fn abridged_list(items: impl ExactSizeIterator<Item = String>, separator: &str) -> String {
    let others = items.len().saturating_sub(MAX_ITEMS_IN_A_LINE);
    let shown = items.take(MAX_ITEMS_IN_A_LINE).collect::<Vec<_>>().join(separator);
    if others == 0 { shown } else { format!("{shown} and {others} more") }
}

/// Lists the values' names, with their kernels where the task runs those.
pub(super) fn label(view: &PlanView, kind: TaskKind, values: &[ValueId]) -> String {
    let runs_kernels = matches!(kind, TaskKind::Array | TaskKind::Chunk | TaskKind::Merge | TaskKind::Bases);
    let name = |&value: &ValueId| {
        let name = shorten(view.name(value));
        let operation = view.plan.program[value].operation;
        if runs_kernels && let Operation::Reduce(kernel) = operation {
            format!("{name} ({})", kernel.name())
        } else if runs_kernels
            && let Operation::Array(kind, _) = operation
            && let Some(kernel) = kind.kernel()
        {
            format!("{name} ({})", kernel.name())
        } else {
            name.to_string()
        }
    };
    abridged_list(values.iter().map(name), ", ")
}

/// Lines up to a bound. Those beyond it are counted and never made.
#[derive(Default)]
struct BoundedLines {
    text: String,
    lines: usize,
}

impl BoundedLines {
    fn add(&mut self, line: impl FnOnce() -> String) {
        self.lines += 1;
        if self.lines <= MAX_LINES_IN_A_SECTION {
            self.text += &line();
            self.text.push('\n');
        }
    }

    fn finish(self) -> String {
        match self.lines.saturating_sub(MAX_LINES_IN_A_SECTION) {
            0 => self.text,
            others => format!("{}… and {others} more lines\n", self.text),
        }
    }
}

pub(super) fn text(entry: &Entry, graph: &TaskGraph, options: &Options, assumptions: &[String]) -> String {
    let submitted = graph.submitted_counts();
    let recorded = graph.recorded_counts();
    let is_summarised = submitted.tasks + recorded.tasks > MAX_SINGLE_TASKS;
    let unit = if has_matrices(&graph.plan.program) { "elements" } else { "rows" };
    let listing = Listing { view: PlanView::new(entry, &graph.plan), graph, is_summarised, unit };
    let mut heading = format!(
        "`{}` on a simulated device: cores {}, memory {}\n",
        entry.name(),
        options.cores,
        bytes::show(options.memory)
    );
    if !assumptions.is_empty() {
        heading +=
            &format!("assumed, as no input is open: {}\n", abridged_list(assumptions.iter().cloned(), "; "));
    }
    let mut window = "no fan-in reduction".to_owned();
    let mut closure = "no fan-in reduction";
    if options.reduce_fan_in {
        window = format!("window of {}", options.window);
        closure = "exact closure";
    }
    heading += &format!("submitted, {window}: {submitted}\n");
    if recorded.tasks > 0 {
        heading += &format!("recorded, {closure}: {recorded}\n");
    }
    let mut kernels = BoundedLines::default();
    for listed in entry.kernels() {
        kernels.add(|| listed.to_string());
    }
    let sections = [heading, kernels.finish(), listing.tasks(), listing.buffers()];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}

/// Whether some task's share of a value may be no number of whole rows.
fn has_matrices(program: &Program) -> bool {
    !program.reindexings.is_empty()
        || !program.array_shapes.is_empty()
        || program.outputs.iter().any(|output| output.width != Length::SCALAR)
}

struct Listing<'a> {
    view: PlanView<'a>,
    graph: &'a TaskGraph,
    is_summarised: bool,
    /// The word for what a task's range counts.
    unit: &'static str,
}

impl Listing<'_> {
    fn tasks(&self) -> String {
        let mut section = BoundedLines::default();
        section.add(|| "submitted tasks".to_owned());
        self.steps(&self.graph.submitted, &mut section);
        for (id, body) in (0..).map(LoopId).zip(&self.graph.bodies) {
            let of_loop = &self.graph.plan.program[id];
            let times = if of_loop.until.is_some() { "at most " } else { "" };
            let name = self.view.name(of_loop.value);
            section.add(|| format!("\ntasks recorded for {name} (ticks: {times}{})", of_loop.ticks.len()));
            self.steps(&body.steps, &mut section);
            for carry in self.graph.plan.carry_values(id) {
                let Some(history) = carry.history else { continue };
                let row = shorten(self.view.name(carry.next));
                section.add(|| format!("  append {row} to {}", shorten(self.view.name(history))));
            }
        }
        section.finish()
    }

    fn steps(&self, steps: &[HostStep], section: &mut BoundedLines) {
        for (index, step) in steps.iter().filter(|step| !matches!(step, HostStep::Allocate(_))).enumerate() {
            if index > 0 {
                section.add(|| "  barrier".to_owned());
            }
            match step {
                HostStep::Allocate(_) => {}
                HostStep::Loop(id) => {
                    let value = self.graph.plan.program[*id].value;
                    section
                        .add(|| format!("  replay {}, {}", self.view.name(value), self.view.lines(&[value])));
                }
                HostStep::Batch(batch) => {
                    let mut start = 0;
                    for run in batch.tasks.chunk_by(|left, right| self.share_a_line(&left.work, &right.work))
                    {
                        section.add(|| self.line(batch, start..start + run.len()));
                        start += run.len();
                    }
                }
            }
        }
    }

    fn share_a_line(&self, left: &DeviceWork, right: &DeviceWork) -> bool {
        let (left_kind, left_values) = self.graph.subject(left);
        let (right_kind, right_values) = self.graph.subject(right);
        self.is_summarised && left_kind == right_kind && left_values[0] == right_values[0]
    }

    /// Describes one task with its edges, or a run of like tasks with their counts.
    fn line(&self, batch: &Batch, tasks: Range<usize>) -> String {
        let (kind, values) = self.graph.subject(&batch.tasks[tasks.start].work);
        let id = |index: usize| format!("t{}", batch.first_id as usize + index);
        let ids = if tasks.len() == 1 {
            id(tasks.start)
        } else {
            format!("{}-{}", id(tasks.start), id(tasks.end - 1))
        };
        let first_rows = self.rows(batch.tasks[tasks.start].work);
        let last_rows = self.rows(batch.tasks[tasks.end - 1].work);
        let rows = match first_rows.zip(last_rows) {
            Some((first, last)) => format!(", {} {}..{}", self.unit, first.start, last.end),
            None => String::new(),
        };
        let name = label(&self.view, kind, values);
        let lines = self.view.lines(values);
        let mut line = format!("  {ids:<11} {:<8} {name}{rows}, {lines}", kind.name());
        if tasks.len() > 1 {
            return format!("{line}; {}", batch.counts(tasks));
        }
        for (word, lists) in [("after", &batch.producers), ("dropped", &batch.dropped)] {
            let others = lists.of(tasks.start);
            if !others.is_empty() {
                line += &format!(
                    "; {word} {}",
                    abridged_list(others.iter().map(|&index| id(index as usize)), " ")
                );
            }
        }
        line
    }

    fn rows(&self, work: DeviceWork) -> Option<Range<u64>> {
        match work {
            DeviceWork::Chunk(task, chunk) | DeviceWork::Bases(task, chunk) => {
                Some(self.graph.pass(task).rows(chunk))
            }
            DeviceWork::CopyIn(value, granule) | DeviceWork::CopyOut(value, granule) => {
                Some(self.graph[self.graph.home(value)].rows(granule))
            }
            DeviceWork::Scalars(_) | DeviceWork::Array(_) | DeviceWork::Merge(_) | DeviceWork::Fence(_) => {
                None
            }
        }
    }

    fn buffers(&self) -> String {
        let mut section = BoundedLines::default();
        for (index, buffer) in self.graph.buffers.iter().enumerate() {
            if buffer.kind != BufferKind::Scalar && buffer.consumers > 0 {
                section.add(|| self.buffer(index, buffer));
            }
        }
        if section.lines == 0 { String::new() } else { format!("buffers\n{}", section.finish()) }
    }

    fn buffer(&self, index: usize, buffer: &DeviceBuffer) -> String {
        // The first buffers are the plan's slots, which hold several values in turn.
        let values = match self.graph.plan.slots.get(index) {
            Some(slot) => &slot.values[..],
            None => std::slice::from_ref(&buffer.value),
        };
        let names =
            abridged_list(values.iter().map(|&value| shorten(self.view.name(value)).to_string()), ", then ");
        let of = if buffer.kind == BufferKind::Partials { "partials of " } else { "" };
        format!(
            "  b{index:<5} {:>10}  {of}{names}; consumers {}",
            bytes::show(buffer.bytes),
            buffer.consumers
        )
    }
}
