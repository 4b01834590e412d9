//! A function that is picked to be lowered, drawn or run: its checked graph, with its names and its text.

mod location;
mod phrases;
mod source_map;

use std::fmt;
use std::sync::Arc;

use lanekeeper_base::{TextRange, TextSize};
use lanekeeper_lattice::check::Checked;
use lanekeeper_lattice::graph::Site;
use lanekeeper_lattice::{Kernel, NodeId};

pub use self::location::{Location, SourceFile};
pub use self::source_map::{Local, LocalKind, Reference, SourceMap};

/// An entry is a plain value that holds no snapshot, so an edit never waits for a run.
#[derive(Clone, Debug)]
pub struct Entry {
    pub checked: Arc<Checked>,
    /// Where each of the graph's functions is written.
    functions: Arc<[FunctionSource]>,
}

/// Where one function is written.
#[derive(Debug)]
pub struct FunctionSource {
    pub file: Arc<SourceFile>,
    /// The function's offset in its file, from which the ranges of `map` count.
    pub start: TextSize,
    pub map: Arc<SourceMap>,
}

/// A reduction of the checked graph.
#[derive(Clone, Debug)]
pub struct ListedKernel {
    pub node: NodeId,
    /// The name that it is bound to, or else that of the binding that holds it, or `result`.
    pub name: String,
    pub kernel: Kernel,
    pub location: Location,
}

impl fmt::Display for ListedKernel {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "kernel n{} {} {}", self.node.0, self.name, self.kernel.name())
    }
}

impl Entry {
    pub fn new(checked: Arc<Checked>, functions: Vec<FunctionSource>) -> Self {
        Self { checked, functions: functions.into() }
    }

    pub fn name(&self) -> &str {
        &self.checked.graph.signature().result.name
    }

    /// The file that holds the entry itself.
    pub fn file(&self) -> &SourceFile {
        &self.functions[0].file
    }

    pub fn outputs(&self) -> Vec<(String, NodeId)> {
        self.checked.graph.outputs()
    }

    fn source(&self, site: Site) -> &FunctionSource {
        &self.functions[self.checked.graph.function_index(site)]
    }

    pub fn location(&self, site: Site) -> Location {
        self.location_in(site.frame, self.source(site).map.ranges[site.instruction as usize])
    }

    /// The place of a range that counts from the start of a frame's function.
    pub fn location_in(&self, frame: u32, range: TextRange) -> Location {
        let source = self.source(Site { frame, instruction: 0 });
        Location { file: source.file.clone(), range: range + source.start }
    }

    /// The parameters, bindings, carries and ticks of a frame's function.
    pub fn locals(&self, frame: u32) -> &[Local] {
        &self.source(Site { frame, instruction: 0 }).map.locals
    }

    pub fn location_of(&self, node: NodeId) -> Location {
        self.location(self.checked[node].site)
    }

    /// The site, then the call that led into its function, and so on out to the entry.
    pub fn locations_out_from(&self, site: Site) -> impl Iterator<Item = Location> {
        self.checked.graph.call_path(site).map(|site| self.location(site))
    }

    /// The innermost binding that holds the site.
    pub fn binding_around(&self, site: Site) -> Option<&Local> {
        let map = &self.source(site).map;
        map.bindings[site.instruction as usize].map(|local| &map.locals[local as usize])
    }

    /// A name for each node that has one: the first that it got, from the outermost function.
    pub fn names(&self) -> Vec<Option<String>> {
        let mut names = vec![None; self.checked.graph.nodes.len()];
        for (frame, expansion) in (0..).zip(&self.checked.graph.frames) {
            for local in &self.functions[expansion.function as usize].map.locals {
                for (part, &node) in self.checked.graph.slots(frame, local.slots).iter().enumerate() {
                    for node in [node, self.checked.graph.under_demands(node)] {
                        names[node.index()].get_or_insert_with(|| local.layout.part_name(&local.name, part));
                    }
                }
            }
        }
        names
    }

    /// The bindings of the entry's own body in written order, with a record's fields as `name.field`.
    pub fn bindings(&self) -> Vec<(String, NodeId)> {
        let mut bindings = Vec::new();
        for local in self.functions[0].map.locals.iter().filter(|local| local.kind == LocalKind::Binding) {
            for (part, &node) in self.checked.graph.slots(0, local.slots).iter().enumerate() {
                bindings.push((local.layout.part_name(&local.name, part), node));
            }
        }
        bindings
    }

    /// The name of each [`crate::program::Input::Parameter`], with a record's fields as `name.field`.
    pub fn parameter_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for parameter in &self.checked.graph.signature().parameters {
            for part in 0..parameter.layout.part_count() {
                names.push(parameter.layout.part_name(&parameter.name, part));
            }
        }
        names
    }

    /// Every reduction after healing, dead ones too, in build order.
    pub fn kernels(&self) -> Vec<ListedKernel> {
        let mut names = self.names();
        let mut kernels = Vec::new();
        for node in self.checked.graph.ids() {
            let Some(kernel) = self.checked.graph[node].op.kernel() else { continue };
            let site = self.checked.graph[node].site;
            let name = names[node.index()].take().unwrap_or_else(|| self.nearest_binding_name(site));
            kernels.push(ListedKernel { node, name, kernel, location: self.location(site) });
        }
        kernels
    }

    /// The binding that holds the site, or a call that led to it. If there is none, this is `result`.
    fn nearest_binding_name(&self, site: Site) -> String {
        let binding = self.checked.graph.call_path(site).find_map(|site| self.binding_around(site));
        binding.map_or_else(|| "result".to_owned(), |binding| binding.name.to_string())
    }
}
