//! The value graph as something to draw, and as text for Graphviz.

use std::fmt::Write;

use lanekeeper_base::number::show;
use lanekeeper_base::spelling::shorten;
use lanekeeper_lattice::check::Checked;
use lanekeeper_lattice::check::blame::Fault;
use lanekeeper_lattice::operation::{Arrangement, LabelOp, Op, Statistic};
use lanekeeper_lattice::{Class, NodeId};
use lanekeeper_plan::entry::{Entry, Location};
use rustc_hash::FxHashSet;

/// Each walk can cross the whole graph, and a drawing with more bold paths says nothing more.
const MAX_BLAME_PATHS: usize = 200;

#[derive(Clone, Debug)]
pub struct Drawing {
    pub name: String,
    pub nodes: Vec<DrawnNode>,
    pub edges: Vec<DrawnEdge>,
}

#[derive(Clone, Debug)]
pub struct DrawnNode {
    pub id: NodeId,
    pub name: Option<String>,
    /// The operation, with its kernel if it has one.
    pub label: String,
    pub class: Option<Class>,
    pub is_demand: bool,
    pub is_result: bool,
    pub is_blamed: bool,
    pub location: Location,
}

#[derive(Clone, Copy, Debug)]
pub struct DrawnEdge {
    pub from: NodeId,
    pub reader: NodeId,
    pub is_carried: bool,
    pub is_blamed: bool,
}

impl Drawing {
    pub fn new(entry: &Entry) -> Self {
        let checked = &*entry.checked;
        let paths = blame_paths(checked);
        let blamed_nodes: FxHashSet<_> = paths.iter().flatten().collect();
        let blamed_edges: FxHashSet<_> =
            paths.iter().flat_map(|path| path.windows(2)).map(|pair| (pair[0], pair[1])).collect();
        let results: FxHashSet<_> = checked.graph.result.iter().collect();
        // A literal size shows in its reader's label, and every graph has an unknown node, used or not.
        let is_drawn = |node: &NodeId| {
            let op = checked[*node].op;
            !matches!(op, Op::LiteralSize(_)) && (op != Op::Unknown || checked.graph.is_partial)
        };

        let mut names = entry.names();
        let mut drawing = Drawing { name: entry.name().to_owned(), nodes: Vec::new(), edges: Vec::new() };
        for id in checked.graph.ids().filter(is_drawn) {
            drawing.nodes.push(DrawnNode {
                id,
                name: names[id.index()].take(),
                label: Self::label(entry, id),
                class: checked.class(id),
                is_demand: checked[id].op.demand().is_some(),
                is_result: results.contains(&id),
                is_blamed: blamed_nodes.contains(&id),
                location: entry.location_of(id),
            });
            for (index, &from) in
                checked.graph.inputs(id).iter().enumerate().filter(|(_, from)| is_drawn(from))
            {
                let is_carried = index >= checked[id].operands.len();
                let is_blamed = blamed_edges.contains(&(id, from));
                drawing.edges.push(DrawnEdge { from, reader: id, is_carried, is_blamed });
            }
        }
        drawing
    }

    fn label(entry: &Entry, node: NodeId) -> String {
        let checked = &*entry.checked;
        let written = || shorten(entry.location_of(node).text()).into_owned();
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

    pub fn to_dot(&self) -> String {
        let mut dot = format!("digraph {} {{\n", quoted(&self.name));
        dot += "    node [shape=box, style=\"filled,rounded\", fontname=\"Helvetica\", color=\"#5f6368\"];\n    edge [color=\"#5f6368\"];\n";
        const BOLD: &str = ", penwidth=3, color=\"#b3261e\"";
        for node in &self.nodes {
            let fill = match node.class {
                Some(Class::Exact) => "#cdebd3",
                Some(Class::Replay) => "#cfe2fb",
                Some(Class::Approx) => "#fde2b8",
                None => "#e8e8e8",
            };
            let name = node.name.as_ref().map_or_else(String::new, |name| format!("{} := ", shorten(name)));
            let label = format!(
                "{name}{}\n{}, line {}",
                node.label,
                node.class.map_or("unknown", Class::name),
                node.location.start().line
            );
            let _ = writeln!(
                dot,
                "    n{} [label={}, tooltip={}, fillcolor=\"{fill}\"{}{}{}];",
                node.id.0,
                quoted(&label),
                quoted(&node.location.to_string()),
                if node.is_demand { ", shape=hexagon" } else { "" },
                if node.is_result { ", peripheries=2" } else { "" },
                if node.is_blamed { BOLD } else { "" },
            );
        }
        for edge in &self.edges {
            let style = match (edge.is_carried, edge.is_blamed) {
                (false, false) => String::new(),
                (true, false) => " [style=dashed]".to_owned(),
                (false, true) => format!(" [style=bold{BOLD}]"),
                (true, true) => format!(" [style=\"dashed,bold\"{BOLD}]"),
            };
            let _ = writeln!(dot, "    n{} -> n{}{style};", edge.from.0, edge.reader.0);
        }
        dot + "}\n"
    }
}

/// The path to the origin of each reported failure, and then of each unstable decision.
fn blame_paths(checked: &Checked) -> Vec<Vec<NodeId>> {
    let reported = checked.failures.iter().filter(|failure| !failure.hidden);
    let failures = reported.map(|&failure| (failure.demand, checked.fault_of(failure)));
    let decisions = checked.unstable.decisions.iter().map(|decision| (decision.input, Fault::Unstable));
    failures
        .chain(decisions)
        .take(MAX_BLAME_PATHS)
        .map(|(start, fault)| checked.blame(start, fault))
        .collect()
}

/// A DOT string that shows `text` as it is. Graphviz reads both backslash escapes and HTML entities in one.
fn quoted(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\n");
    format!("\"{}\"", escaped.replace(char::is_control, "\u{fffd}"))
}
