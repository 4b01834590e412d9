//! The value graph as something to draw. A value is drawn at each place that writes it, so every edge is one that
//! the text has.

use std::collections::BTreeMap;
use std::path::PathBuf;

use lanekeeper_base::TextRange;
use lanekeeper_base::number::show;
use lanekeeper_base::spelling::shorten;
use lanekeeper_lattice::graph::Site;
use lanekeeper_lattice::operation::{Arrangement, LabelOp, Op, Statistic};
use lanekeeper_lattice::{Class, NodeId};
use lanekeeper_plan::entry::{Entry, Local, LocalKind, Location};
use rustc_hash::FxHashSet;

use super::blame_marks::BlameMarks;
use crate::root::occurrences::{Occurrence, Occurrences};

const MAX_STATEMENT_LENGTH: usize = 120;

#[derive(Clone, Debug)]
pub struct Drawing {
    pub name: String,
    /// The file that holds the entry.
    pub path: PathBuf,
    /// These are in build order, so operands come before their readers.
    pub nodes: Vec<DrawnNode>,
    pub edges: Vec<DrawnEdge>,
    /// The calls that hold nodes, each under the index of its frame.
    pub calls: BTreeMap<u32, DrawnCall>,
}

/// At a value's first place, this is the number of its node. Other places are numbered after all the nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DrawnId(pub u32);

#[derive(Clone, Debug)]
pub struct DrawnNode {
    pub id: DrawnId,
    pub value: NodeId,
    pub name: Option<String>,
    /// The operation, with its kernel if it has one.
    pub label: String,
    /// The start of the binding whose value this is, or else the field of the result that it gives.
    pub statement: Option<String>,
    /// The innermost call that holds it, as a key of [`Drawing::calls`].
    pub call: Option<u32>,
    pub class: Option<Class>,
    pub is_demand: bool,
    pub is_result: bool,
    pub is_blamed: bool,
    pub is_origin: bool,
    /// Whether a blame path ends here.
    pub is_blamed_origin: bool,
    pub location: Location,
}

#[derive(Clone, Copy, Debug)]
pub struct DrawnEdge {
    pub from: DrawnId,
    pub reader: DrawnId,
    pub is_carried: bool,
    pub is_blamed: bool,
}

#[derive(Clone, Debug)]
pub struct DrawnCall {
    pub function: String,
    /// The start of the binding whose value the call gives.
    pub statement: Option<String>,
    /// The call that holds this one.
    pub parent: Option<u32>,
    pub location: Location,
}

impl Drawing {
    pub fn new(entry: &Entry) -> Self {
        let checked = &*entry.checked;
        let occurrences = Occurrences::new(checked);
        let all = &occurrences.all;
        let marks = BlameMarks::new(checked, &occurrences);
        let results: FxHashSet<_> = occurrences.result.iter().collect();
        // A literal size shows in its reader's label, and every graph has an unknown node, used or not.
        let is_drawn = |&index: &usize| {
            let op = checked[all[index].node].op;
            !matches!(op, Op::LiteralSize(_)) && (op != Op::Unknown || checked.graph.is_partial)
        };
        let id = |index: usize| {
            let node = all[index].node;
            let is_first = occurrences.first_of(node) == Some(index);
            DrawnId(if is_first { node.0 } else { (checked.graph.nodes.len() + index) as u32 })
        };

        let mut calls = calls(entry, all);
        let mut namings = namings(entry, &occurrences, &mut calls);
        let mut nodes = Vec::new();
        let mut edges = Vec::new();
        for index in (0..all.len()).filter(is_drawn) {
            let occurrence = &all[index];
            let Naming { name, statement } = std::mem::take(&mut namings[index]);
            nodes.push(DrawnNode {
                id: id(index),
                value: occurrence.node,
                name,
                label: Self::label(entry, occurrence),
                statement,
                call: call_of(occurrence.site),
                class: checked.class(occurrence.node),
                is_demand: checked[occurrence.node].op.demand().is_some(),
                is_result: results.contains(&index),
                is_blamed: marks.on_paths.contains(&index),
                is_origin: marks.origins.contains(&index),
                is_blamed_origin: marks.blamed_origins.contains(&index),
                location: entry.location(occurrence.site),
            });
            for (position, from) in occurrence.inputs().enumerate().filter(|(_, from)| is_drawn(from)) {
                let is_carried = position >= occurrence.operands.len();
                let is_blamed = marks.edges.contains(&(from, index));
                edges.push(DrawnEdge { from: id(from), reader: id(index), is_carried, is_blamed });
            }
        }
        Self { name: entry.name().to_owned(), path: entry.file().path.clone(), nodes, edges, calls }
    }

    /// Leaves out the other nodes, with their edges and the calls that held only them.
    pub fn keep(&mut self, ids: &FxHashSet<DrawnId>) {
        self.nodes.retain(|node| ids.contains(&node.id));
        self.edges.retain(|edge| ids.contains(&edge.from) && ids.contains(&edge.reader));
        let mut unused = std::mem::take(&mut self.calls);
        for node in &self.nodes {
            let mut next = node.call;
            while let Some((frame, call)) = next.and_then(|frame| unused.remove_entry(&frame)) {
                next = call.parent;
                self.calls.insert(frame, call);
            }
        }
    }

    fn label(entry: &Entry, &Occurrence { node, site, .. }: &Occurrence) -> String {
        let checked = &*entry.checked;
        let written = || shorten(entry.location(site).text()).into_owned();
        let label = match checked[node].op {
            Op::Unknown => "unknown".to_owned(),
            Op::Constant(bits) => show(f64::from_bits(bits)),
            Op::Column(index) => format!("[{} numbers]", checked.graph.columns[index as usize].len()),
            Op::Parameter(_) => "parameter".to_owned(),
            Op::FileSource(index) => {
                let source = &checked.graph.files[index as usize];
                let file = source.path.file_name().unwrap_or_default().to_string_lossy();
                format!(
                    "{} {}{}",
                    written(),
                    shorten(&file),
                    source.column.as_ref().map_or_else(String::new, |column| format!(":{}", shorten(column)))
                )
            }
            Op::Map(op) => op.name().to_owned(),
            Op::Reduce { kernel, .. } | Op::Product { kernel, .. } => {
                format!("{} ({})", written(), kernel.name())
            }
            // Any of these may be part of an expansion, or be written as an operator, so the text does not name it.
            Op::Len => "len".to_owned(),
            Op::CommonLen => "common len".to_owned(),
            Op::Labels(LabelOp::Key) => "key".to_owned(),
            Op::Labels(LabelOp::Equals(text)) => {
                format!("== \"{}\"", shorten(&checked.graph.texts[text as usize]))
            }
            Op::Labels(LabelOp::MatchingRows { .. }) => "matching rows".to_owned(),
            Op::Groups => "groups".to_owned(),
            Op::Gather => "gather".to_owned(),
            Op::Arrange(Arrangement::Transpose) => "transpose".to_owned(),
            Op::Arrange(Arrangement::Reshape) => "reshape".to_owned(),
            Op::Statistic(Statistic::Count, _) => "count".to_owned(),
            Op::Statistic(statistic, selection) => match statistic.kernel(selection) {
                Some(kernel) => format!("{} ({})", written(), kernel.name()),
                None => written(),
            },
            Op::History(_) => "every carry".to_owned(),
            Op::Demand(demand) => format!("demand {}", demand.class),
            Op::Opaque => format!("ungrounded {}", written()),
            Op::Tick(_) => "tick".to_owned(),
            Op::LiteralSize(_)
            | Op::CountedSource
            | Op::Generate(_)
            | Op::Extreme(_)
            | Op::Shift
            | Op::Width
            | Op::Arrange(Arrangement::Windows | Arrangement::Beside)
            | Op::Sort
            | Op::ArgSort
            | Op::Solve
            | Op::Recurrence(_) => written(),
        };
        for &operand in checked[node].operands.iter() {
            if let Op::LiteralSize(bits) = checked[operand].op {
                return format!("{label} {}", show(f64::from_bits(bits)));
            }
        }
        label
    }
}

fn call_of(site: Site) -> Option<u32> {
    Some(site.frame).filter(|&frame| frame != 0)
}

fn calls(entry: &Entry, occurrences: &[Occurrence]) -> BTreeMap<u32, DrawnCall> {
    let graph = &entry.checked.graph;
    let mut calls = BTreeMap::new();
    for occurrence in occurrences {
        let mut site = occurrence.site;
        while let Some(called_at) = graph.frames[site.frame as usize].called_at
            && !calls.contains_key(&site.frame)
        {
            let function = graph.function_name(site).to_owned();
            let location = entry.location(called_at);
            calls.insert(
                site.frame,
                DrawnCall { function, statement: None, parent: call_of(called_at), location },
            );
            site = called_at;
        }
    }
    calls
}

#[derive(Clone, Default)]
struct Naming {
    name: Option<String>,
    statement: Option<String>,
}

/// Names each occurrence as [`Entry::names`] does a node, and gives each binding to the occurrence or call that it binds.
fn namings(entry: &Entry, occurrences: &Occurrences, calls: &mut BTreeMap<u32, DrawnCall>) -> Vec<Naming> {
    let graph = &entry.checked.graph;
    let all = &occurrences.all;
    let mut namings = vec![Naming::default(); all.len()];
    let frames: Vec<_> = [0].into_iter().chain(calls.keys().copied()).collect();
    for frame in frames {
        for local in entry.locals(frame) {
            for (part, &index) in occurrences.slots(frame, local.slots).iter().enumerate() {
                let name = local.layout.part_name(&local.name, part);
                let mut under_demands = index;
                while graph[all[under_demands].node].op.demand().is_some() {
                    under_demands = all[under_demands].operands[0];
                }
                for index in [index, under_demands] {
                    namings[index].name.get_or_insert_with(|| name.clone());
                }

                if !matches!(local.kind, LocalKind::Binding | LocalKind::StepBinding) {
                    continue;
                }
                let is_in_binding = |site: Site| {
                    site.frame == frame
                        && entry.binding_around(site).is_some_and(|around| around.range == local.range)
                };
                let is_called_in_binding =
                    |site: &Site| graph.frames[site.frame as usize].called_at.is_some_and(is_in_binding);
                let site = all[index].site;
                if is_in_binding(site) {
                    namings[index].statement.get_or_insert_with(|| match local.layout.fields() {
                        [] => statement(entry, frame, local),
                        _ => format!("{name} := {}", Drawing::label(entry, &all[index])),
                    });
                } else if let Some(inside) = graph.call_path(site).find(is_called_in_binding)
                    && let Some(call) = calls.get_mut(&inside.frame)
                {
                    call.statement.get_or_insert_with(|| statement(entry, frame, local));
                }
            }
        }
    }
    for (field, &index) in graph.signature().result.layout.fields().iter().zip(&occurrences.result) {
        let label = || format!("{field}: {}", Drawing::label(entry, &all[index]));
        namings[index].statement.get_or_insert_with(label);
    }
    namings
}

/// The first line of a binding, from its name on.
fn statement(entry: &Entry, frame: u32, binding: &Local) -> String {
    let range = TextRange::new(binding.range.start(), binding.declaration.end());
    let location = entry.location_in(frame, range);
    let text = location.text();
    let start: String =
        text.chars().take_while(|c| !matches!(c, '\n' | '\r')).take(MAX_STATEMENT_LENGTH).collect();
    let class = binding.written_class.map_or_else(String::new, |class| format!("{class} "));
    format!("{class}{start}{}", if start.len() < text.len() { "…" } else { "" })
}
