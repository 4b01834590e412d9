//! The value graph, cut to a size that can be laid out.

use std::cmp::Reverse;

use lanekeeper_analysis::Drawing;
use lanekeeper_plan::entry::Entry;

use super::{CommandOutput, ShownGraph};

const MAX_NODES: usize = 2000;

pub(super) fn draw(entry: &Entry) -> CommandOutput {
    let mut drawing = Drawing::new(entry);
    let omitted = drawing.nodes.len().saturating_sub(MAX_NODES);
    let mut text = String::new();
    if omitted > 0 {
        // After what the reader came for, the latest nodes stay: they are the nearest to the result.
        let mut ranked: Vec<_> = drawing.nodes.iter().rev().collect();
        ranked.sort_by_key(|node| Reverse((node.is_result, node.is_origin, node.is_blamed, node.is_demand)));
        let kept = ranked.iter().take(MAX_NODES).map(|node| node.id).collect();
        drawing.keep(&kept);
        text = format!("// Nodes left out: {omitted}. `lane dot` draws them all.\n");
    }
    text += &drawing.to_dot();
    CommandOutput { graph: Some(ShownGraph { drawing, omitted }), ..CommandOutput::new(text, "dot") }
}
