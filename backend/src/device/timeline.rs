//! What each core did and when, and the same as a Chrome trace.

use std::collections::BTreeSet;
use std::io::{self, Write};

use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::planner::Plan;
use lanekeeper_plan::program::ValueId;
use lanekeeper_plan::view::PlanView;
use serde::Serialize;
use serde_json::json;

use super::graph::TaskKind;
use super::listing::label;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Timeline {
    pub cores: usize,
    /// The first tasks to run, in the order in which they started.
    pub spans: Vec<TaskSpan>,
    /// How many later tasks were left out, to bound the size of the timeline.
    pub omitted: u64,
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
    /// The line in that file, counted from 1.
    pub line: u32,
}

impl Timeline {
    /// A bound for a trace file, which is then about 15 MB.
    pub const MAX_TRACE_SPANS: usize = 100_000;

    /// Writes the timeline in Chrome's trace event format, with a track for each core that did anything.
    pub fn write_chrome_trace(&self, out: &mut dyn Write) -> io::Result<()> {
        let about = json!({"version": 1, "cores": self.cores, "omitted_spans": self.omitted});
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
                "ts": span.start as f64 / 1e3, "dur": span.duration as f64 / 1e3,
                "name": format!("{} {}", span.kind.name(), span.name), "cat": span.kind,
                "args": {"file": span.file, "line": span.line},
            })
        });
        for event in tracks.chain(spans) {
            write!(out, ",\n{event}")?;
        }
        writeln!(out, "\n]}}")
    }
}

pub(super) struct TimelineBuilder<'a> {
    view: PlanView<'a>,
    max_spans: usize,
    timeline: Timeline,
}

impl<'a> TimelineBuilder<'a> {
    pub(super) fn new(entry: &'a Entry, plan: &'a Plan, cores: usize, max_spans: usize) -> Self {
        Self {
            view: PlanView::new(entry, plan),
            max_spans,
            timeline: Timeline { cores, ..Timeline::default() },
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
        self.timeline.spans.push(TaskSpan { core, start, duration, name, kind, file, line });
    }

    pub(super) fn finish(self) -> Timeline {
        self.timeline
    }
}
