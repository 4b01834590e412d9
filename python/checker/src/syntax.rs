//! Ruff's parser, behind limits that keep every later pass on the stack.

use ruff_python_ast::visitor::source_order::{SourceOrderVisitor, TraversalSignal};
use ruff_python_ast::{AnyNodeRef, ModModule, PySourceType};
use ruff_python_parser::Parsed;
use ruff_text_size::{Ranged, TextSize};

pub const MAX_BYTES: usize = 4 << 20;
/// How deep the tree may be. Each operator of a chain such as `a + b + c` is one level.
pub const MAX_NESTING: usize = 1000;

/// Why a text was not parsed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("This file is larger than {} MiB, which is the limit for Python. It was not checked.", MAX_BYTES >> 20)]
    TooLarge,
    #[error(
        "This is nested more than {MAX_NESTING} levels deep, which is the limit. The file was not checked."
    )]
    TooDeep(u32),
}

/// Runs one level of a recursive pass, on a new stack if this one is nearly full.
pub(crate) fn with_stack<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, level)
}

/// Parses a module, and recovers from syntax errors.
pub fn parse(text: &str) -> Result<Parsed<ModModule>, Refusal> {
    if text.len() > MAX_BYTES {
        return Err(Refusal::TooLarge);
    }
    if let Some(offset) = absurd_nesting(text) {
        return Err(Refusal::TooDeep(offset as u32));
    }
    // The parser builds a chain of operators in a loop, but dropping one recurses, also while it recovers.
    let room = (1 << 20) + 128 * text.len();
    stacker::maybe_grow(room, room, || {
        let parsed = ruff_python_parser::parse_unchecked_source(text, PySourceType::Python);
        let mut gauge = Gauge::default();
        gauge.visit_body(&parsed.syntax().body);
        match gauge.too_deep {
            Some(offset) => Err(Refusal::TooDeep(offset.into())),
            None => Ok(parsed),
        }
    })
}

/// Finds nesting that would cost the parser gigabytes of stack. It counts in texts too, hence the wide margin.
fn absurd_nesting(text: &str) -> Option<usize> {
    let (mut brackets, mut signs) = (0usize, 0usize);
    text.bytes().position(|byte| {
        signs = if matches!(byte, b'-' | b'+' | b'~') { signs + 1 } else { 0 };
        match byte {
            b'(' | b'[' | b'{' => brackets += 1,
            b')' | b']' | b'}' => brackets = brackets.saturating_sub(1),
            _ => {}
        }
        brackets.max(signs) > 20 * MAX_NESTING
    })
}

#[derive(Default)]
struct Gauge {
    depth: usize,
    too_deep: Option<TextSize>,
}

/// The clauses of a comprehension are siblings in the tree, and nested loops once they are lowered.
fn levels(node: AnyNodeRef) -> usize {
    1 + match node {
        AnyNodeRef::ExprListComp(node) => node.generators.len(),
        AnyNodeRef::ExprSetComp(node) => node.generators.len(),
        AnyNodeRef::ExprDictComp(node) => node.generators.len(),
        AnyNodeRef::ExprGenerator(node) => node.generators.len(),
        _ => 0,
    }
}

impl<'a> SourceOrderVisitor<'a> for Gauge {
    fn enter_node(&mut self, node: AnyNodeRef<'a>) -> TraversalSignal {
        self.depth += levels(node);
        if self.depth > MAX_NESTING {
            self.too_deep.get_or_insert(node.start());
        }
        if self.too_deep.is_some() { TraversalSignal::Skip } else { TraversalSignal::Traverse }
    }

    fn leave_node(&mut self, node: AnyNodeRef<'a>) {
        self.depth -= levels(node);
    }

    fn visit_expr(&mut self, expression: &'a ruff_python_ast::Expr) {
        with_stack(|| ruff_python_ast::visitor::source_order::walk_expr(self, expression));
    }
}
