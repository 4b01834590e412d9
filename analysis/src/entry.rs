//! A function picked to be lowered, drawn or run, as a plain value that holds no snapshot.

use std::ops::Deref;

use lanekeeper_base::spelling::{closest, list};

use crate::body::LocalKind;
use crate::class::Kernel;
use crate::db::{Database, File, Poll};
use crate::graph::{Graph, NodeId, Site};
use crate::items::{Function, function_named, functions};
use crate::plan::{Options, Plan};
use crate::positions::{Location, Positioned};
use crate::program::Program;
use crate::root::{graph, is_expandable};

#[derive(Clone, Debug)]
pub struct Entry(Positioned);

impl Deref for Entry {
    type Target = Positioned;

    fn deref(&self) -> &Positioned {
        &self.0
    }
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

impl std::fmt::Display for ListedKernel {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "kernel n{} {} {}", self.node.0, self.name, self.kernel.name())
    }
}

impl Entry {
    /// Fails with a message if there is no such function, or it passes a limit.
    pub fn new(db: &Database, file: File, name: &str) -> Result<Self, String> {
        let names = || functions(db, file).iter().map(|function| &*function.key(db).name);
        match function_named(db, file, name.into()) {
            Some(function) if is_expandable(db, function) => Ok(Self::of(db, function)),
            Some(_) => Err(format!("`{name}` passes a limit, so it cannot be expanded")),
            None if names().next().is_none() => Err(format!("{} has no functions", file.name(db))),
            None => Err(match closest(name, names()) {
                Some(meant) => format!("{} has no function `{name}`; did you mean `{meant}`?", file.name(db)),
                None => format!(
                    "{} has no function `{name}`; the entry can be {}",
                    file.name(db),
                    list(names(), "or")
                ),
            }),
        }
    }

    pub fn name(&self) -> &str {
        &self.checked.signature().result.name
    }

    /// The function must be within the limits.
    pub(crate) fn of<'db>(db: &'db Database, function: Function<'db>) -> Self {
        Self(Positioned::new(db, graph(db, function)))
    }

    /// `result`, or each field of a record under its own name.
    pub fn outputs(&self) -> Vec<(String, NodeId)> {
        named_outputs(&self.checked)
    }

    /// The plan from the text alone, with no input open. If there is none, the place and the reason.
    pub fn plan(&self, options: Options) -> Result<Plan, (Site, String)> {
        let program = Program::new(&self.checked, &self.outputs(), None, Poll::NEVER)
            .map_err(|fault| (fault.site, fault.message))?;
        Plan::new(&program, options, Poll::NEVER)
            .map_err(|misfit| (self.checked[misfit.node].site, misfit.message()))
    }

    /// The bindings of the entry's own body in written order, with a record's fields as `name.field`.
    pub fn bindings(&self) -> Vec<(String, NodeId)> {
        let bindings = self.locals().iter().filter(|local| local.kind == LocalKind::Binding);
        let parts = bindings.flat_map(|local| {
            self.checked
                .slots(0, local.slots)
                .iter()
                .enumerate()
                .map(|(part, &node)| (local.shape.part_name(&local.name, part), node))
        });
        parts.collect()
    }

    /// The name of each [`crate::program::Input::Parameter`], with a record's fields as `name.field`.
    pub fn parameter_names(&self) -> Vec<String> {
        let parameters = self.checked.signature().parameters.iter();
        parameters
            .flat_map(|parameter| {
                (0..parameter.shape.width()).map(|part| parameter.shape.part_name(&parameter.name, part))
            })
            .collect()
    }

    /// Every reduction after healing, dead ones too, in build order.
    pub fn kernels(&self) -> Vec<ListedKernel> {
        let mut names = self.names();
        let listed = |node: NodeId| {
            let (kernel, site) = (self.checked[node].op.kernel()?, self.checked[node].site);
            let holder = || {
                self.checked
                    .call_path(site)
                    .find_map(|site| Some(self.binding_around(site)?.name.to_string()))
            };
            let name = names[node.index()].take().or_else(holder).unwrap_or_else(|| "result".to_owned());
            Some(ListedKernel { node, name, kernel, location: self.location(site) })
        };
        self.checked.ids().filter_map(listed).collect()
    }
}

pub(crate) fn named_outputs(graph: &Graph) -> Vec<(String, NodeId)> {
    let fields = graph.signature().result.shape.fields();
    let name =
        |index: usize| fields.get(index).map_or_else(|| "result".to_owned(), |field| field.to_string());
    graph.result.iter().enumerate().map(|(index, &node)| (name(index), node)).collect()
}
