//! A task graph as text.

use std::ops::Range;

use lanekeeper_base::bytes;
use lanekeeper_base::spelling::shorten;
use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::program::{Operation, ValueId};
use lanekeeper_plan::view::PlanView;

use super::Options;
use super::graph::{Buffer, Graph, Kind, Part, Role, Step, Work};

/// A larger graph has a line for each run of like tasks.
const MAX_SINGLE_TASKS: u64 = 120;
const MAX_LINES_IN_A_SECTION: usize = 300;
const MAX_ITEMS_IN_A_LINE: usize = 8;

/// The first few, and how many others there are.
fn some_of(items: impl ExactSizeIterator<Item = String>, separator: &str) -> String {
    let others = items.len().saturating_sub(MAX_ITEMS_IN_A_LINE);
    let shown = items.take(MAX_ITEMS_IN_A_LINE).collect::<Vec<_>>().join(separator);
    if others == 0 { shown } else { format!("{shown} and {others} more") }
}

/// The values' names, with their kernels where the task runs those.
pub(super) fn label(view: &PlanView, kind: Kind, values: &[ValueId]) -> String {
    let runs_kernels = matches!(kind, Kind::Chunk | Kind::Merge | Kind::Bases);
    let name = |&value: &ValueId| match view.plan.program[value].operation {
        Operation::Reduce(kernel) if runs_kernels => {
            format!("{} ({})", shorten(view.name(value)), kernel.name())
        }
        _ => shorten(view.name(value)).to_string(),
    };
    some_of(values.iter().map(name), ", ")
}

/// Lines up to a bound. Those beyond it are counted and never made.
#[derive(Default)]
struct Section {
    text: String,
    lines: usize,
}

impl Section {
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

pub(super) fn text(entry: &Entry, graph: &Graph, options: &Options, assumed: &[String]) -> String {
    let [submitted, recorded] = graph.counts();
    let is_summarised = submitted.tasks + recorded.tasks > MAX_SINGLE_TASKS;
    let listing = Listing { view: PlanView::new(entry, &graph.plan), graph, is_summarised };
    let mut heading = format!(
        "`{}` on a simulated device: cores {}, memory {}\n",
        entry.name(),
        options.cores,
        bytes::show(options.memory)
    );
    if !assumed.is_empty() {
        heading += &format!("assumed, as no input is open: {}\n", some_of(assumed.iter().cloned(), "; "));
    }
    let [window, closure] = if options.reduce_fan_in {
        [format!("window of {}", options.window), "exact closure".to_owned()]
    } else {
        ["no fan-in reduction"; 2].map(str::to_owned)
    };
    heading += &format!("submitted, {window}: {submitted}\n");
    if recorded.tasks > 0 {
        heading += &format!("recorded, {closure}: {recorded}\n");
    }
    let mut kernels = Section::default();
    for listed in entry.kernels() {
        kernels.add(|| listed.to_string());
    }
    let sections = [heading, kernels.finish(), listing.tasks(), listing.buffers()];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}

struct Listing<'a> {
    view: PlanView<'a>,
    graph: &'a Graph,
    is_summarised: bool,
}

impl Listing<'_> {
    fn tasks(&self) -> String {
        let mut section = Section::default();
        section.add(|| "submitted tasks".to_owned());
        self.steps(&self.graph.submitted, &mut section);
        for (body, written) in self.graph.bodies.iter().zip(&self.graph.plan.program.loops) {
            let times = if written.until.is_some() { "at most " } else { "" };
            let name = self.view.name(written.value);
            section.add(|| format!("\ntasks recorded for {name} (ticks: {times}{})", written.ticks.len()));
            self.steps(&body.steps, &mut section);
        }
        section.finish()
    }

    fn steps(&self, steps: &[Step], section: &mut Section) {
        for (index, step) in steps.iter().filter(|step| !matches!(step, Step::Allocate(_))).enumerate() {
            if index > 0 {
                section.add(|| "  barrier".to_owned());
            }
            match step {
                Step::Allocate(_) => {}
                Step::Loop(id) => {
                    let value = self.graph.plan.program[*id].value;
                    section
                        .add(|| format!("  replay {}, {}", self.view.name(value), self.view.lines(&[value])));
                }
                Step::Part(part) => {
                    let subject = |work| self.graph.subject(work);
                    let runs = part.tasks.chunk_by(|left, right| {
                        let [left, right] = [left, right].map(|task| self.graph.subject(&task.work));
                        self.is_summarised && left.0 == right.0 && left.1[0] == right.1[0]
                    });
                    runs.fold(0, |start, run| {
                        section.add(|| self.line(part, start..start + run.len(), subject(&run[0].work)));
                        start + run.len()
                    });
                }
            }
        }
    }

    fn line(&self, part: &Part, tasks: Range<usize>, (kind, values): (Kind, &[ValueId])) -> String {
        let id = |place: usize| format!("t{}", part.first_id as usize + place);
        let ids = if tasks.len() == 1 {
            id(tasks.start)
        } else {
            format!("{}-{}", id(tasks.start), id(tasks.end - 1))
        };
        let rows = self.rows(part.tasks[tasks.start].work).zip(self.rows(part.tasks[tasks.end - 1].work));
        let rows =
            rows.map_or_else(String::new, |(first, last)| format!(", rows {}..{}", first.start, last.end));
        let (name, lines) = (label(&self.view, kind, values), self.view.lines(values));
        let mut line = format!("  {ids:<11} {:<8} {name}{rows}, {lines}", kind.name());
        if tasks.len() > 1 {
            return format!("{line}; {}", part.counts(tasks));
        }
        for (word, lists) in [("after", &part.producers), ("dropped", &part.dropped)] {
            if let places @ [_, ..] = lists.of(tasks.start) {
                line += &format!("; {word} {}", some_of(places.iter().map(|&place| id(place as usize)), " "));
            }
        }
        line
    }

    fn rows(&self, work: Work) -> Option<Range<u64>> {
        match work {
            Work::Chunk(task, chunk) | Work::Bases(task, chunk) => Some(self.graph.pass(task).rows(chunk)),
            Work::CopyIn(value, granule) | Work::CopyOut(value, granule) => {
                Some(self.graph[self.graph.home(value)].rows(granule))
            }
            Work::Scalars(_) | Work::Merge(_) | Work::Fence(_) => None,
        }
    }

    fn buffers(&self) -> String {
        let mut section = Section::default();
        for (index, buffer) in self.graph.buffers.iter().enumerate() {
            if buffer.role != Role::Scalar && buffer.consumers > 0 {
                section.add(|| self.buffer(index, buffer));
            }
        }
        if section.lines == 0 { String::new() } else { format!("buffers\n{}", section.finish()) }
    }

    fn buffer(&self, index: usize, buffer: &Buffer) -> String {
        let values =
            self.graph.plan.slots.get(index).map_or(std::slice::from_ref(&buffer.value), |slot| &slot.values);
        let names =
            some_of(values.iter().map(|&value| shorten(self.view.name(value)).to_string()), ", then ");
        let of = if buffer.role == Role::Partials { "partials of " } else { "" };
        format!(
            "  b{index:<5} {:>10}  {of}{names}; consumers {}",
            bytes::show(buffer.bytes),
            buffer.consumers
        )
    }
}
