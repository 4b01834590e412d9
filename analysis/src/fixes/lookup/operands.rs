//! Finds where the values that meet in a `key-mismatch` are written.

use lanekeeper_lattice::NodeId;
use lanekeeper_lattice::body::{Instruction, Slots};
use lanekeeper_lattice::graph::Site;
use lanekeeper_lattice::operation::{Op, Role};
use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_lattice::signature::Layout;
use lanekeeper_plan::program::KeyMismatch;
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{SyntaxNode, TextRange};

use crate::catalogue::{KEY_LABEL, MASK_LABEL};
use crate::db::Database;
use crate::root::positions::{Positioned, enclosing};

/// The operator or call to edit.
pub(super) struct Meeting {
    pub(super) site: Site,
    /// Its operands that are per group, in the order of the text.
    pub(super) operands: Vec<WrittenOperand>,
}

pub(super) struct WrittenOperand {
    pub(super) node: NodeId,
    pub(super) key: NodeId,
    pub(super) range: TextRange,
    /// The expression. The left operand of an operator has none of its own, and has the whole chain here.
    pub(super) syntax: SyntaxNode,
}

impl Meeting {
    /// If both values are arguments of the function in which they meet, this is the call that passes them. The
    /// function may have other callers, whose arguments have no labels.
    pub(super) fn new(db: &Database, root: &Positioned, mismatch: KeyMismatch) -> Option<Self> {
        let finder = Finder { db, root };
        let graph = &root.checked().graph;
        let per_group = &root.graph.lengths(db).per_group;
        let mut site = graph[mismatch.node].site;
        let mut operands = finder.of_operation(mismatch.node)?;
        while let Some(call) = graph.frames[site.frame as usize].called_at {
            let arguments = finder.of_call(call, site.frame)?;
            let is_passed = |key| arguments.iter().any(|argument| per_group.is_same_key(argument.key, key));
            if !(is_passed(mismatch.first) && is_passed(mismatch.second)) {
                break;
            }
            site = call;
            operands = arguments;
            operands.retain(|argument| {
                [mismatch.first, mismatch.second].iter().any(|&key| per_group.is_same_key(argument.key, key))
            });
        }
        operands.sort_by_key(|operand| operand.range.start());
        Some(Self { site, operands })
    }
}

struct Finder<'a> {
    db: &'a Database,
    root: &'a Positioned,
}

impl Finder<'_> {
    /// This is `None` for a value that is not per group.
    fn written(&self, node: NodeId, range: TextRange, syntax: &SyntaxNode) -> Option<WrittenOperand> {
        let key = self.root.graph.lengths(self.db).per_group.numbered_by(node)?;
        Some(WrittenOperand { node, key, range, syntax: syntax.clone() })
    }

    fn argument(&self, node: NodeId, argument: &ast::Arg) -> Option<WrittenOperand> {
        let value = argument.value()?;
        self.written(node, value.range(), value.syntax())
    }

    /// The arguments of the call at `site`, which made `frame`. Those inside records are left out.
    fn of_call(&self, site: Site, frame: u32) -> Option<Vec<WrittenOperand>> {
        let graph = &self.root.checked().graph;
        let call = enclosing::<ast::Call>(self.db, self.root.span(site))?;
        let parameters = &graph.function_of(Site { frame, instruction: 0 }).body.signature.parameters;
        let mut operands = Vec::new();
        let mut first = 0;
        for (parameter, argument) in parameters.iter().zip(call.args()) {
            if parameter.layout == Layout::Value {
                operands.extend(self.argument(graph.slots(frame, Slots { first, count: 1 })[0], &argument));
            }
            first += parameter.layout.part_count() as u32;
        }
        Some(operands)
    }

    fn of_operation(&self, id: NodeId) -> Option<Vec<WrittenOperand>> {
        let graph = &self.root.checked().graph;
        let site = graph[id].site;
        let span = self.root.span(site);
        let parent = span.file.parse(self.db).token_at(span.range.start())?.parent()?;
        if let Some(chain) = ast::Chain::cast(parent.clone()) {
            return self.of_operator(id, &chain, span.range);
        }

        let call = ast::Call::cast(parent)?;
        let is_choose = graph.instruction(site) == Instruction::Apply(Op::Map(Elementwise::Choose), 3);
        let mut positional: Vec<_> = if is_choose {
            vec![call.labelled_arg("then")?, call.labelled_arg("else")?]
        } else {
            call.args().filter(|argument| argument.label().is_none()).collect()
        };
        let mut operands = Vec::new();
        let mut data = Vec::new();
        for (role, node) in self.operands_of_call(id) {
            let argument = match role {
                Role::Data | Role::Left | Role::Right => {
                    data.push(node);
                    continue;
                }
                Role::Mask if is_choose => call.labelled_arg("when"),
                // The mask of `count` has no label.
                Role::Mask => call.labelled_arg(MASK_LABEL).or_else(|| positional.pop()),
                Role::Key => call.labelled_arg(KEY_LABEL),
                _ => None,
            };
            operands.extend(argument.and_then(|argument| self.argument(node, &argument)));
        }
        // An expansion that shares a node with an earlier expression does not show which arguments made that.
        if data.len() < positional.len() {
            return None;
        }
        operands.extend(
            data.into_iter().zip(&positional).filter_map(|(node, argument)| self.argument(node, argument)),
        );
        Some(operands)
    }

    fn of_operator(
        &self,
        id: NodeId,
        chain: &ast::Chain,
        operator: TextRange,
    ) -> Option<Vec<WrittenOperand>> {
        let links: Vec<_> = chain.links().collect();
        let at = links
            .iter()
            .position(|(token, _)| token.as_ref().is_some_and(|token| token.text_range() == operator))?;
        let left = links[0].1.range().cover(links[at.checked_sub(1)?].1.range());
        let right = &links[at].1;
        let nodes = &self.root.checked()[id].operands;
        Some(vec![
            self.written(nodes[0], left, chain.syntax())?,
            self.written(nodes[1], right.range(), right.syntax())?,
        ])
    }

    /// What the call that built a node was given, from left to right, through the other nodes that it expands to.
    fn operands_of_call(&self, mut id: NodeId) -> Vec<(Role, NodeId)> {
        let graph = &self.root.checked().graph;
        let site = graph[id].site;
        // A `beside` of many is a tree, whose top is built last.
        if matches!(graph.instruction(site), Instruction::Beside(_)) {
            while graph.nodes.get(id.index() + 1).is_some_and(|next| next.site == site) {
                id = NodeId(id.0 + 1);
            }
        }
        let mut found = Vec::new();
        let mut pending = vec![(Role::Data, id)];
        while let Some((role, id)) = pending.pop() {
            if graph[id].site == site {
                let operands: Vec<_> =
                    graph[id].described_operands().map(|(read, node)| (read.role, node)).collect();
                pending.extend(operands.into_iter().rev());
            } else {
                found.push((role, id));
            }
        }
        found
    }
}
