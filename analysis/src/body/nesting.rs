//! How deep a declaration nests where it reads constants. The parser checks all other nesting.

use lanekeeper_lattice::body::Instruction;
use lanekeeper_syntax::ast::{AstNode, nesting_around};
use lanekeeper_syntax::{SyntaxKind, SyntaxNode};

use super::{callees, lowered};
use crate::names::items::Function;

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Nesting {
    /// The deepest level in a constant's own text. It is 0 for a function, whose callers do not count it.
    pub(crate) own: u32,
    /// For each of the [`callees`] that is a constant, the deepest level at which it is read.
    pub(crate) reads: Vec<u32>,
}

#[salsa::tracked]
pub(crate) fn nesting_of<'db>(db: &'db dyn salsa::Database, function: Function<'db>) -> Nesting {
    let syntax = function.syntax(db);
    let callees = callees(db, function);
    let lowered = lowered(db, function);
    let mut reads = vec![0; callees.len()];
    for (instruction, &range) in lowered.body.code.iter().zip(&lowered.map.ranges) {
        if let Instruction::Call { callee, .. } = *instruction
            && callees[callee as usize].function.key(db).is_constant
            && let Some(read) = syntax.syntax().covering_element(range).parent()
        {
            let deepest = &mut reads[callee as usize];
            *deepest = level_of(&read).max(*deepest);
        }
    }
    let levels = syntax.syntax().descendants().map(|node| level_of(&node));
    let own = if syntax.is_constant() { levels.max().unwrap_or(0) } else { 0 };
    Nesting { own, reads }
}

/// A column literal's brackets and the `.` of `package.name` each add a level that holds no node.
fn level_of(node: &SyntaxNode) -> u32 {
    nesting_around(node) + u32::from(matches!(node.kind(), SyntaxKind::Column | SyntaxKind::FieldAccess))
}
