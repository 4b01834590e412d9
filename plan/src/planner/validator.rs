//! Checks a colouring. It shares no code with the colourer, so that one mistake cannot be in both.

use std::collections::BTreeMap;

use petgraph::visit::EdgeRef;

use super::colouring::{Conflicts, Use, Vertex};

/// What is wrong with a colouring.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Invalid<Reason> {
    /// The items with these indices conflict and have one colour.
    Clash { items: [usize; 2], reason: Reason },
    /// The items of this colour do not meet the joint condition.
    Joint { colour: u32 },
}

/// One item's use of some reason.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct User {
    colour: u32,
    item: usize,
    how: Use,
}

/// `holds` is the joint condition, asked of all the items of one colour in their order.
pub fn validate<Item, Reason: Copy>(
    conflicts: &Conflicts<Item, Reason>,
    colours: &[u32],
    holds: impl Fn(&[&Item]) -> bool,
) -> Result<(), Invalid<Reason>> {
    let graph = &conflicts.graph;
    let mut items_by_colour = BTreeMap::<u32, Vec<&Item>>::new();
    let mut users = Vec::new();
    for vertex in graph.node_indices() {
        match &graph[vertex] {
            Vertex::Item(index, item) => items_by_colour.entry(colours[*index]).or_default().push(item),
            Vertex::Reason(reason) => {
                users.clear();
                for edge in graph.edges(vertex) {
                    if let Vertex::Item(item, _) = graph[edge.target()] {
                        users.push(User { colour: colours[item], item, how: *edge.weight() });
                    }
                }
                if let Some(items) = find_clash(&mut users) {
                    return Err(Invalid::Clash { items, reason: *reason });
                }
            }
        }
    }
    for (colour, items) in items_by_colour {
        if !holds(&items) {
            return Err(Invalid::Joint { colour });
        }
    }
    Ok(())
}

/// Two users of one reason that have a colour in which someone needs that reason alone.
fn find_clash(users: &mut [User]) -> Option<[usize; 2]> {
    users.sort_unstable();
    for of_one_colour in users.chunk_by(|left, right| left.colour == right.colour) {
        // One item may use a reason twice, which is no clash.
        if let [first, .., last] = of_one_colour
            && first.item != last.item
            && of_one_colour.iter().any(|user| user.how == Use::Exclusive)
        {
            return Some([first.item, last.item]);
        }
    }
    None
}
