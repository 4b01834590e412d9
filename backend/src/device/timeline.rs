//! What each core did and when, and the same as a Chrome trace.

use std::collections::BTreeSet;
use std::io::{self, Write};

use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::planner::Plan;
use lanekeeper_plan::program::ValueId;
use lanekeeper_plan::view::PlanView;
use serde::Serialize;
use serde_json::json;

use super::graph::Kind;
use super::listing::label;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Timeline {
    pub cores: usize,
    /// The first ones, in order of start.
    pub spans: Vec<Span>,
    /// How many came after those.
    pub omitted: u64,
}

/// One run of one task. Times are simulated nanoseconds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Span {
    pub core: u32,
    pub start: u64,
    pub duration: u64,
    /// What it computes, with the kernels.
    pub name: String,
    pub kind: Kind,
    /// Without its folder.
    pub file: String,
    /// From 1.
    pub line: u32,
}

impl Timeline {
    /// A bound for a trace file, which is then about 15 MB.
    pub const TRACE_SPANS: usize = 100_000;

    /// In Chrome's trace event format, with a track for each core that did anything.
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
        tracks.chain(spans).try_for_each(|event| write!(out, ",\n{event}"))?;
        writeln!(out, "\n]}}")
    }
}

pub(super) struct Tracer<'a> {
    view: PlanView<'a>,
    most_spans: usize,
    timeline: Timeline,
}

impl<'a> Tracer<'a> {
    pub(super) fn new(entry: &'a Entry, plan: &'a Plan, cores: usize, most_spans: usize) -> Self {
        Self {
            view: PlanView::new(entry, plan),
            most_spans,
            timeline: Timeline { cores, ..Timeline::default() },
        }
    }

    pub(super) fn add(&mut self, core: u32, start: u64, duration: u64, kind: Kind, values: &[ValueId]) {
        if self.timeline.spans.len() == self.most_spans {
            self.timeline.omitted += 1;
            return;
        }
        let (name, location) = (label(&self.view, kind, values), self.view.location(values[0]));
        let (file, line) = (location.file_name(), location.start().line);
        self.timeline.spans.push(Span { core, start, duration, name, kind, file, line });
    }

    pub(super) fn finish(self) -> Timeline {
        self.timeline
    }
}
