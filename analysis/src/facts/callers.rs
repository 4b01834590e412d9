//! How a function's callers change it. Ambient classes, healing and arguments all reach inside a call.

use std::sync::Arc;

use lanekeeper_lattice::body::Slots;
use lanekeeper_lattice::check::Checked;
use lanekeeper_lattice::graph::{Site, WrittenReduction};
use lanekeeper_lattice::signature::Name;
use lanekeeper_lattice::{Class, Kernel};
use lanekeeper_plan::entry::SourceMap;
use lanekeeper_syntax::{TextRange, TextSize};
use rustc_hash::FxHashMap;

use crate::body::source_map;
use crate::db::{Database, File, Span};
use crate::facts::describe::{KernelFacts, kernel_facts};
use crate::facts::named_value::NamedValue;
use crate::names::items::{Function, FunctionKey, function_at, functions};
use crate::root::limits::expansion;
use crate::root::positions::Positioned;
use crate::root::{RootGraph, graph, is_expandable, reached};

/// Each root costs a whole graph, which a hover has little time for.
const MAX_ROOTS: usize = 4;
const MAX_VIEWS: usize = 4;

/// A value or a reduction as one call has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallerView {
    pub root: Name,
    /// The call in the root that leads to it.
    pub call: Span,
    pub class: Option<Class>,
    pub kernels: Vec<KernelFacts>,
}

/// The part of a function that is asked about.
struct SubjectOfQuery {
    /// The slots of a named value. A reduction has none.
    slots: Option<Slots>,
    /// The range counts from the start of the function.
    range: TextRange,
    map: Arc<SourceMap>,
}

/// The subject in one expansion of its function.
struct InFrame {
    frame: u32,
    class: Option<Class>,
    reductions: Vec<WrittenReduction>,
}

/// What tells two views apart: the class, and the kernel of each reduction.
type Outline = (Option<Class>, Vec<Option<Kernel>>);

impl InFrame {
    fn outline(&self, checked: &Checked) -> Outline {
        (self.class, self.reductions.iter().map(|written| checked[written.node].op.kernel()).collect())
    }
}

impl SubjectOfQuery {
    /// The named value at `offset`, or else the instruction there.
    fn at<'db>(db: &'db Database, function: Function<'db>, offset: TextSize) -> Option<Self> {
        let map = source_map(db, function).clone();
        let start = function.range(db).start();
        if let Some(value) = NamedValue::at(db, function, offset) {
            return Some(Self { slots: Some(value.slots), range: value.declaration - start, map });
        }
        let range = *map.ranges.iter().find(|range| range.contains(offset - start))?;
        Some(Self { slots: None, range, map })
    }

    /// The subject in each of `frames`, which must be expansions of its function.
    fn in_frames(&self, checked: &Checked, frames: &[u32]) -> Vec<InFrame> {
        let mut by_frame: FxHashMap<u32, Vec<_>> = frames.iter().map(|&frame| (frame, Vec::new())).collect();
        for &written in &checked.graph.reductions {
            if let Some(reductions) = by_frame.get_mut(&written.site.frame)
                && self.range.contains_range(self.map.ranges[written.site.instruction as usize])
            {
                reductions.push(written);
            }
        }
        let mut found = Vec::new();
        for &frame in frames {
            let reductions = by_frame.remove(&frame).unwrap_or_default();
            let class = match self.slots {
                Some(slots) => checked.joined_class(checked.graph.slots(frame, slots)),
                None => Class::join(reductions.iter().map(|written| checked[written.node].op.own_class())),
            };
            found.push(InFrame { frame, class, reductions });
        }
        found
    }
}

/// The distinct ways in which the file's uncalled functions see the value or reduction at `offset`, where
/// they differ from how its own function does.
pub fn caller_views(db: &Database, file: File, offset: TextSize) -> Vec<CallerView> {
    let called = &expansion(db, file).called;
    let Some(function) = function_at(db, file, offset) else { return Vec::new() };
    let key = function.key(db);
    if key.is_constant || !called.contains(key) || !is_expandable(db, function) {
        return Vec::new();
    }
    let Some(subject) = SubjectOfQuery::at(db, function, offset) else { return Vec::new() };
    let own = graph(db, function);
    let as_root = subject.in_frames(&own.checked, &[0]).remove(0);
    let mut seen = vec![as_root.outline(&own.checked)];

    let leads_here = |root: Function| {
        !called.contains(root.key(db)) && is_expandable(db, root) && reached(db, root).keys.contains(key)
    };
    let mut views = Vec::new();
    for &root in functions(db, file).iter().filter(|&&root| leads_here(root)).take(MAX_ROOTS) {
        let root = graph(db, root);
        for in_frame in subject.in_frames(&root.checked, &frames_of(&root, key)) {
            let outline = in_frame.outline(&root.checked);
            if views.len() < MAX_VIEWS && in_frame.class.is_some() && !seen.contains(&outline) {
                seen.push(outline);
                views.push(caller_view(&Positioned::new(db, root.clone()), &in_frame));
            }
        }
    }
    views
}

/// The frames of a root that are expansions of `function`.
fn frames_of(root: &RootGraph, function: &FunctionKey) -> Vec<u32> {
    let frames = 0..root.checked.graph.frames.len() as u32;
    frames.filter(|&frame| root.function_of(Site { frame, instruction: 0 }) == function).collect()
}

fn caller_view(root: &Positioned, in_frame: &InFrame) -> CallerView {
    let start = Site { frame: in_frame.frame, instruction: 0 };
    let outermost_call = root.checked().graph.call_path(start).last().expect("a path has its own site");
    CallerView {
        root: root.graph.root().name.clone(),
        call: root.span(outermost_call),
        class: in_frame.class,
        kernels: in_frame
            .reductions
            .iter()
            .filter_map(|written| kernel_facts(root, written.node, written.site))
            .collect(),
    }
}
