//! The value graph, cut to a size that can be laid out.

use std::cmp::Reverse;

use lanekeeper_analysis::Drawing;
use lanekeeper_plan::entry::Entry;
use rustc_hash::FxHashSet;

use super::{CommandOutput, ShownGraph};

const MAX_NODES: usize = 2000;

pub(super) fn draw(entry: &Entry) -> CommandOutput {
    let mut drawing = Drawing::new(entry);
    let omitted = drawing.nodes.len().saturating_sub(MAX_NODES);
    let mut text = String::new();
    if omitted > 0 {
        // After what the reader came for, the latest nodes stay: they are the nearest to the result.
        drawing
            .nodes
            .sort_by_key(|node| Reverse((node.is_result, node.is_blamed, node.is_demand, node.id.0)));
        drawing.nodes.truncate(MAX_NODES);
        drawing.nodes.sort_by_key(|node| node.id.0);
        let kept: FxHashSet<_> = drawing.nodes.iter().map(|node| node.id).collect();
        drawing.edges.retain(|edge| kept.contains(&edge.from) && kept.contains(&edge.reader));
        text = format!("// Nodes left out: {omitted}. `lane dot` draws them all.\n");
    }
    text += &drawing.to_dot();
    CommandOutput { graph: Some(ShownGraph { drawing, omitted }), ..CommandOutput::new(text, "dot") }
}
