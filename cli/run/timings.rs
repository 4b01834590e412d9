//! What `lane run --timings` prints: each phase, and the slowest tasks.

use std::cmp::Reverse;
use std::fmt;
use std::time::{Duration, Instant};

use lanekeeper_backend::cpu::Timing;
use lanekeeper_base::spelling::counted;
use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::planner::{Plan, TaskId, Work};
use lanekeeper_plan::program::{ArrayKind, Length, Operation, Program, ValueId};

use crate::console::printable;

const MAX_TASKS: usize = 20;

pub(super) struct Timings {
    phase_started: Instant,
    rows: Vec<(Duration, String)>,
    /// Lines to print under the rows.
    pub(super) notes: Option<String>,
}

impl Timings {
    pub(super) fn start() -> Self {
        Self { phase_started: Instant::now(), rows: Vec::new(), notes: None }
    }

    pub(super) fn end_phase(&mut self, name: &str) {
        let started = std::mem::replace(&mut self.phase_started, Instant::now());
        self.rows.push((self.phase_started - started, name.to_owned()));
    }

    /// Lists the tasks under the phase that has just ended.
    pub(super) fn add_tasks(&mut self, entry: &Entry, plan: &Plan, mut tasks: Vec<Timing>) {
        tasks.sort_by_key(|timing| Reverse(timing.time));
        let rest = tasks.split_off(MAX_TASKS.min(tasks.len()));
        for timing in &tasks {
            self.rows.push((timing.time, format!("  {}", describe(entry, plan, timing))));
        }
        if !rest.is_empty() {
            self.rows
                .push((rest.iter().map(|timing| timing.time).sum(), format!("  and {} more", rest.len())));
        }
    }
}

impl fmt::Display for Timings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = Vec::new();
        for (time, what) in &self.rows {
            lines.push(format!("{:>10.3} ms  {}", time.as_secs_f64() * 1e3, printable(what)));
        }
        if let Some(notes) = &self.notes {
            lines.push(notes.clone());
        }
        formatter.write_str(&lines.join("\n"))
    }
}

/// The task's reductions, or those of a loop's own tick, each named once.
fn kernels(plan: &Plan, task: TaskId) -> Vec<String> {
    let tasks = match plan[task].work {
        Work::Loop(id) => plan.block(Some(id)).groups.concat(),
        Work::Scalars(_) | Work::Pass(_) | Work::Array(_) => vec![task],
    };
    let mut names = Vec::new();
    for &value in tasks.iter().flat_map(|&task| &plan[task].writes) {
        if let Operation::Reduce(kernel) = plan.program[value].operation {
            let note = if kernel.is_serial() { " (serial)" } else { "" };
            names.push(format!("{}{note}", kernel.name()));
        } else if let Operation::Array(kind, _) = plan.program[value].operation
            && let Some(kernel) = kind.kernel()
        {
            names.push(kernel.name().to_owned());
        }
    }
    names.sort();
    names.dedup();
    names
}

/// Says what an array operation does, and to how many rows and columns.
fn describe_array(program: &Program, value: ValueId) -> String {
    let Operation::Array(kind, shapes) = program[value].operation else {
        unreachable!("an array task computes an array operation")
    };
    let what = match kind {
        ArrayKind::Product(_) => "a matrix product giving",
        ArrayKind::Reduce(_) => "a reduction of",
        ArrayKind::Statistic(..) => "a statistic of",
        ArrayKind::Sort => "sort of",
        ArrayKind::ArgSort => "argsort of",
        ArrayKind::Solve => "solve giving",
        ArrayKind::Beside => "beside giving",
        ArrayKind::Gather => "gather giving",
    };
    let domain = program.array_shapes[shapes as usize].domain;
    let extent = |length: Length| length.known().unwrap_or(0);
    format!("{what} {} × {}", extent(domain.rows), extent(domain.width))
}

fn describe(entry: &Entry, plan: &Plan, timing: &Timing) -> String {
    let last = |steps: &[ValueId]| *steps.last().expect("no task is empty");
    let (value, mut what) = match &plan[timing.task].work {
        Work::Scalars(steps) => (last(steps), counted(steps.len(), "scalar step")),
        Work::Loop(id) => (plan.program[*id].value, "a loop, with all that is in it".to_owned()),
        Work::Pass(pass) => {
            let steps = counted(pass.steps.len(), "step");
            let rows = counted(pass.rows.known().unwrap_or(0), "row");
            (last(&pass.steps), format!("{steps} over {rows} on {}", counted(timing.threads, "thread")))
        }
        Work::Array(value) => {
            let threads = counted(timing.threads, "thread");
            (*value, format!("{} on up to {threads}", describe_array(&plan.program, *value)))
        }
    };
    if timing.runs > 1 {
        what += &format!(", {} times", timing.runs);
    }
    let kernels = kernels(plan, timing.task);
    if !kernels.is_empty() {
        what += &format!(": {}", kernels.join(", "));
    }
    format!("{}  {what}", entry.location(entry.checked[plan.program[value].node].site))
}
