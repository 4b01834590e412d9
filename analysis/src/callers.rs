//! How a function's callers change it. Ambient classes, healing and arguments all reach inside a call.

use std::sync::Arc;

use lanekeeper_lattice::body::Slots;
use lanekeeper_lattice::check::Checked;
use lanekeeper_lattice::graph::Site;
use lanekeeper_lattice::signature::Name;
use lanekeeper_lattice::{Class, Kernel, NodeId};
use lanekeeper_plan::entry::SourceMap;
use lanekeeper_syntax::{TextRange, TextSize};
use rustc_hash::FxHashMap;

use crate::body::source_map;
use crate::db::{Database, File, Span};
use crate::describe::KernelFacts;
use crate::items::{Function, function_at, functions};
use crate::limits::expansion;
use crate::positions::Positioned;
use crate::root::{graph, is_expandable, reached};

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
struct Subject {
    /// Those of a named value.
    slots: Option<Slots>,
    /// Counted from the start of the function.
    range: TextRange,
    map: Arc<SourceMap>,
}

/// The subject in one frame: its class there, and its reductions.
type InFrame = (Option<Class>, Vec<(NodeId, Site)>);

impl Subject {
    /// The frames must be of the subject's function.
    fn in_frames(&self, checked: &Checked, frames: &[u32]) -> Vec<InFrame> {
        let mut reductions: FxHashMap<u32, Vec<_>> =
            frames.iter().map(|&frame| (frame, Vec::new())).collect();
        for &(node, site) in &checked.graph.reductions {
            if let Some(found) = reductions.get_mut(&site.frame)
                && self.range.contains_range(self.map.ranges[site.instruction as usize])
            {
                found.push((node, site));
            }
        }
        let view = |&frame: &u32| {
            let reductions = reductions.remove(&frame).unwrap_or_default();
            let class = match self.slots {
                Some(slots) => checked.joined_class(checked.graph.slots(frame, slots)),
                None => Class::join(reductions.iter().map(|&(node, _)| checked[node].op.own_class())),
            };
            (class, reductions)
        };
        frames.iter().map(view).collect()
    }
}

/// The distinct ways in which the file's uncalled functions see the value or reduction at `offset`, where
/// they differ from how its own function does.
pub fn caller_views(db: &Database, file: File, offset: TextSize) -> Vec<CallerView> {
    let called = &expansion(db, file).called;
    let Some(function) = function_at(db, file, offset)
        .filter(|&function| called.contains(function.key(db)) && is_expandable(db, function))
    else {
        return Vec::new();
    };
    let (map, at) = (source_map(db, function), offset - function.range(db).start());
    let local = map.local_at(at).map(|(index, _)| &map.locals[index]);
    let Some(range) = local
        .map(|local| local.declaration)
        .or_else(|| map.ranges.iter().copied().find(|range| range.contains(at)))
    else {
        return Vec::new();
    };
    let subject = Subject { slots: local.map(|local| local.slots), range, map: map.clone() };
    let outline = |checked: &Checked, (class, reductions): &InFrame| -> (_, Vec<Option<Kernel>>) {
        (*class, reductions.iter().map(|&(node, _)| checked[node].op.kernel()).collect())
    };
    let own = graph(db, function).checked.clone();
    let mut seen = vec![outline(&own, &subject.in_frames(&own, &[0])[0])];

    let leads_here = |root: &&Function| {
        !called.contains(root.key(db))
            && is_expandable(db, **root)
            && reached(db, **root).keys.contains(function.key(db))
    };
    let mut views = Vec::new();
    for &root in functions(db, file).iter().filter(leads_here).take(MAX_ROOTS) {
        let graph = graph(db, root);
        let checked = &*graph.checked;
        let is_subject =
            |frame: &u32| graph.keys[checked.graph.frames[*frame as usize].function as usize] == *function.key(db);
        let frames: Vec<_> = (0..checked.graph.frames.len() as u32).filter(is_subject).collect();
        for (&frame, view) in frames.iter().zip(subject.in_frames(checked, &frames)) {
            let outline = outline(checked, &view);
            if views.len() == MAX_VIEWS || view.0.is_none() || seen.contains(&outline) {
                continue;
            }
            seen.push(outline);
            let positioned = Positioned::new(db, graph.clone());
            let call = checked
                .graph.call_path(Site { frame, instruction: 0 })
                .last()
                .map(|site| positioned.span(site))
                .expect("a path has its own site");
            let kernels =
                view.1.iter().filter_map(|&(node, site)| positioned.kernel_facts(node, site)).collect();
            views.push(CallerView { root: root.key(db).name.clone(), call, class: view.0, kernels });
        }
    }
    views
}
