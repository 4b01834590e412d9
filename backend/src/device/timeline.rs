//! What each core did and when, and the same as a Chrome trace.

use std::collections::BTreeSet;
use std::io::{self, Write};

use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::planner::Plan;
use lanekeeper_plan::program::{LoopId, ValueId};
use lanekeeper_plan::view::PlanView;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::graph::TaskKind;
use super::listing::label;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Timeline {
    pub cores: usize,
    /// The first tasks to run, in the order in which they started.
    pub spans: Vec<TaskSpan>,
    /// How many later tasks were left out, to bound the size of the timeline.
    pub omitted: u64,
    /// How long the whole run took, in simulated nanoseconds.
    pub duration: u64,
    /// Each loop that ran outside any other, whether or not its tasks are among `spans`.
    pub loops: Vec<LoopSpan>,
}

/// The ticks of one loop. Times are simulated nanoseconds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LoopSpan {
    pub name: String,
    pub first_tick: u32,
    /// How many ticks ran.
    pub ticks: u32,
    /// When each of the first ticks started. There is always one.
    pub tick_starts: Vec<u64>,
    pub end: u64,
    pub path: String,
    pub line: u32,
}

/// One run of one task. Times are simulated nanoseconds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct TaskSpan {
    pub core: u32,
    pub start: u64,
    pub duration: u64,
    /// The values that the task computes, with their kernels.
    pub name: String,
    pub kind: TaskKind,
    /// The name of the program's file, without its folder.
    pub file: String,
    /// That file with its folder, since two imports may have one name.
    pub path: String,
    /// The line in that file, counted from 1.
    pub line: u32,
}

impl Timeline {
    /// A bound for a trace file, which is then about 15 MB.
    pub const MAX_TRACE_SPANS: usize = 100_000;
    const MAX_TICK_STARTS: usize = 100;

    /// Writes the timeline in Chrome's trace event format, with a track for each core that did anything.
    pub fn write_chrome_trace(&self, out: &mut dyn Write) -> io::Result<()> {
        let paths: BTreeSet<&str> = self.spans.iter().map(|span| span.path.as_str()).collect();
        let about = json!({
            "version": 1, "cores": self.cores, "omitted_spans": self.omitted,
            "duration": microseconds(self.duration),
            "loops": self.loops.iter().map(LoopSpan::json).collect::<Json>(),
            "paths": paths,
        });
        let process =
            json!({"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "simulated device"}});
        write!(out, "{{\"displayTimeUnit\":\"ns\",\"otherData\":{about},\"traceEvents\":[\n{process}")?;
        let cores: BTreeSet<u32> = self.spans.iter().map(|span| span.core).collect();
        // Viewers take thread 0 for the idle thread.
        let tracks = cores.into_iter().map(|core| {
            json!({"ph": "M", "pid": 1, "tid": core + 1, "name": "thread_name", "args": {"name": format!("core {core}")}})
        });
        let spans = self.spans.iter().map(|span| {
            json!({
                "ph": "X", "pid": 1, "tid": span.core + 1,
                "ts": microseconds(span.start), "dur": microseconds(span.duration),
                "name": format!("{} {}", span.kind.name(), span.name), "cat": span.kind,
                "args": {"file": span.file, "line": span.line, "path": paths.iter().position(|&path| path == span.path)},
            })
        });
        for event in tracks.chain(spans) {
            write!(out, ",\n{event}")?;
        }
        writeln!(out, "\n]}}")
    }
}

impl LoopSpan {
    fn json(&self) -> Json {
        json!({
            "name": self.name, "first_tick": self.first_tick, "ticks": self.ticks,
            "tick_starts": self.tick_starts.iter().copied().map(microseconds).collect::<Json>(),
            "end": microseconds(self.end), "path": self.path, "line": self.line,
        })
    }
}

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e3
}

pub(super) struct TimelineBuilder<'a> {
    view: PlanView<'a>,
    max_spans: usize,
    timeline: Timeline,
    /// The outermost loop whose ticks are running. It is the last of the timeline's loops.
    running_loop: Option<LoopId>,
}

impl<'a> TimelineBuilder<'a> {
    pub(super) fn new(entry: &'a Entry, plan: &'a Plan, cores: usize, max_spans: usize) -> Self {
        Self {
            view: PlanView::new(entry, plan),
            max_spans,
            timeline: Timeline { cores, ..Timeline::default() },
            running_loop: None,
        }
    }

    pub(super) fn add(&mut self, core: u32, start: u64, duration: u64, kind: TaskKind, values: &[ValueId]) {
        if self.timeline.spans.len() == self.max_spans {
            self.timeline.omitted += 1;
            return;
        }
        let name = label(&self.view, kind, values);
        let location = self.view.location(values[0]);
        let file = location.file_name();
        let line = location.start().line;
        let path = location.file.path.to_string_lossy().into_owned();
        self.timeline.spans.push(TaskSpan { core, start, duration, name, kind, file, path, line });
    }

    pub(super) fn start_tick(&mut self, id: LoopId, tick: u32, now: u64) {
        if self.running_loop.is_none() {
            self.running_loop = Some(id);
            let value = self.view.plan.program[id].value;
            let location = self.view.location(value);
            self.timeline.loops.push(LoopSpan {
                name: self.view.name(value).to_owned(),
                first_tick: tick,
                ticks: 0,
                tick_starts: Vec::new(),
                end: now,
                path: location.file.path.to_string_lossy().into_owned(),
                line: location.start().line,
            });
        }
        if let Some(span) = self.span_of(id) {
            span.ticks += 1;
            if span.tick_starts.len() < Timeline::MAX_TICK_STARTS {
                span.tick_starts.push(now);
            }
        }
    }

    pub(super) fn end_loop(&mut self, id: LoopId, now: u64) {
        if let Some(span) = self.span_of(id) {
            span.end = now;
            self.running_loop = None;
        }
    }

    /// A loop inside another has no span.
    fn span_of(&mut self, id: LoopId) -> Option<&mut LoopSpan> {
        self.timeline.loops.last_mut().filter(|_| self.running_loop == Some(id))
    }

    pub(super) fn finish(self, duration: u64) -> Timeline {
        Timeline { duration, ..self.timeline }
    }
}
