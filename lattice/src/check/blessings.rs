//! Decides what an `@bless` blesses, or why it cannot.

use lanekeeper_base::checksum::Checksum;

use crate::NodeId;
use crate::graph::{BadBlessing, Blessing, Graph};
use crate::operation::{Op, Role};

/// Records the blessing of `value` in the graph, as a good or a bad one.
pub(super) fn bless(graph: &mut Graph, value: NodeId, blessing: Blessing) {
    // Broken code has had its own message.
    if graph.under_demands(value) == NodeId::UNKNOWN {
        return;
    }
    // A blessing sees through the class on a parameter or a result, but not through that on a binding.
    let is_signature_demand = graph[value].op.demand().is_some_and(|demand| !demand.on_binding);
    let node = if is_signature_demand { graph[value].operand(Role::Data) } else { value };
    match check(graph, node, blessing.checksum) {
        Ok(()) => {
            graph.blessings.insert(node, blessing);
        }
        Err(reason) => graph.bad_blessings.push((blessing.site, reason)),
    }
}

/// Records the blessing of the table with this index in [`Graph::tables`], and of each of its fields.
pub(super) fn bless_table(graph: &mut Graph, index: usize, blessing: Blessing) {
    let table = &mut graph.tables[index];
    if table.blessing.is_some() || table.field_nodes().any(|field| graph.blessings.contains_key(&field)) {
        graph.bad_blessings.push((blessing.site, BadBlessing::AlreadyBlessed));
        return;
    }
    table.blessing = Some(blessing);
    graph.blessings.extend(table.field_nodes().map(|field| (field, Blessing { checksum: None, ..blessing })));
}

fn check(graph: &Graph, node: NodeId, checksum: Option<Checksum>) -> Result<(), BadBlessing> {
    if graph.blessings.contains_key(&node) {
        return Err(BadBlessing::AlreadyBlessed);
    }
    let covers_labels = checksum.is_some_and(Checksum::covers_labels);
    match graph[node].op {
        Op::Opaque if checksum.is_some() => Err(BadBlessing::ChecksumOnCall),
        Op::CountedSource if covers_labels => Err(BadBlessing::LabelsWithoutKey),
        Op::FileSource(index) if covers_labels && !graph.files[index as usize].is_key() => {
            Err(BadBlessing::LabelsWithoutKey)
        }
        Op::Opaque | Op::CountedSource | Op::FileSource(_) => Ok(()),
        Op::Demand(_) => Err(BadBlessing::BehindDemand),
        Op::Parameter(_) => Err(BadBlessing::OnParameter),
        Op::Unknown
        | Op::Constant(_)
        | Op::LiteralSize(_)
        | Op::Column(_)
        | Op::Generate(_)
        | Op::Map(_)
        | Op::Reduce { .. }
        | Op::Extreme(_)
        | Op::Gather
        | Op::Shift
        | Op::Len
        | Op::CommonLen
        | Op::Labels(_)
        | Op::Width
        | Op::Groups
        | Op::Arrange(_)
        | Op::Product { .. }
        | Op::Statistic(..)
        | Op::Sort
        | Op::ArgSort
        | Op::Solve
        | Op::History(_)
        | Op::Recurrence(_)
        | Op::Tick(_) => Err(BadBlessing::OnComputedValue),
    }
}
