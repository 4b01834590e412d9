//! Checks a colouring. It shares no code with the colourer, so that one mistake cannot be in both.

use std::collections::BTreeMap;

use petgraph::visit::EdgeRef;

use super::colouring::{Conflicts, Use, Vertex};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Invalid<Reason> {
    /// Two items, by their places, conflict and have one colour.
    Clash { items: [usize; 2], reason: Reason },
    /// The items of this colour do not meet the joint condition.
    Joint { colour: u32 },
}

/// `holds` is the joint condition, asked of all the items of one colour in their order.
pub fn validate<Item, Reason: Copy>(
    conflicts: &Conflicts<Item, Reason>,
    colours: &[u32],
    holds: impl Fn(&[&Item]) -> bool,
) -> Result<(), Invalid<Reason>> {
    let graph = &conflicts.graph;
    let mut groups = BTreeMap::<u32, Vec<&Item>>::new();
    let mut users = Vec::new();
    for vertex in graph.node_indices() {
        let reason = match &graph[vertex] {
            Vertex::Reason(reason) => *reason,
            Vertex::Item(index, item) => {
                groups.entry(colours[*index]).or_default().push(item);
                continue;
            }
        };
        users.clear();
        for edge in graph.edges(vertex) {
            if let Vertex::Item(index, _) = graph[edge.target()] {
                users.push((colours[index], index, *edge.weight()));
            }
        }
        users.sort_unstable();
        for alike in users.chunk_by(|left, right| left.0 == right.0) {
            let items = [alike[0].1, alike[alike.len() - 1].1];
            if items[0] != items[1] && alike.iter().any(|user| user.2 == Use::Exclusive) {
                return Err(Invalid::Clash { items, reason });
            }
        }
    }
    groups
        .into_iter()
        .find(|(_, items)| !holds(items))
        .map_or(Ok(()), |(colour, _)| Err(Invalid::Joint { colour }))
}
