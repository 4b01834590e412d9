//! The tokens and the call around a cursor, in text that may be half typed.

use std::cmp::Ordering;

use lanekeeper_analysis::catalogue::{Builtin, KEY_LABEL, Parameter};
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{Parse, SyntaxKind, SyntaxNode, SyntaxToken, TextSize};

/// The token that holds the byte before `offset`. Rowan's own `prev_token` loses its way at empty nodes.
pub(crate) fn token_before(parse: &Parse, offset: TextSize) -> Option<SyntaxToken> {
    parse.token_at(offset.checked_sub(1.into())?)
}

/// The last token before `offset` that is neither a blank nor a comment.
pub(crate) fn code_before(parse: &Parse, offset: TextSize) -> Option<SyntaxToken> {
    let earlier = |token: &SyntaxToken| token_before(parse, token.text_range().start());
    std::iter::successors(token_before(parse, offset), earlier).find(|token| !token.kind().is_trivia())
}

/// Whether an argument list has its closing bracket.
pub(crate) fn is_closed(arguments: &SyntaxNode) -> bool {
    arguments.last_child_or_token().is_some_and(|last| last.kind() == SyntaxKind::RParen)
}

/// A call whose brackets hold the cursor.
pub(crate) struct OpenCall {
    pub(crate) call: ast::Call,
    pub(crate) list: SyntaxNode,
    pub(crate) arguments: Vec<ast::Arg>,
    /// The index of the argument that the cursor is in. That argument may not be written yet.
    pub(crate) position: usize,
}

impl OpenCall {
    /// The innermost call that is open after `token`. A step's body is not part of the call around it.
    pub(crate) fn after(token: &SyntaxToken) -> Option<Self> {
        let is_open = |node: &SyntaxNode| {
            let is_closer = matches!(token.kind(), SyntaxKind::RParen | SyntaxKind::RBrace);
            !(is_closer && token.parent().as_ref() == Some(node))
        };
        let is_bracket = |node: &SyntaxNode| matches!(node.kind(), SyntaxKind::ArgList | SyntaxKind::Body);
        let list = token.parent_ancestors().filter(is_bracket).find(is_open)?;
        let call = ast::Call::cast(list.parent()?)?;
        let commas = list.children_with_tokens().filter(|child| child.kind() == SyntaxKind::Comma);
        let position = commas.filter(|comma| comma.text_range().end() <= token.text_range().end()).count();
        Some(Self { arguments: call.args().collect(), call, list, position })
    }

    /// The label of the argument that the cursor is in.
    pub(crate) fn label(&self) -> Option<SyntaxToken> {
        self.arguments.get(self.position)?.label()
    }

    /// Whether the call has a `key:`, which rules out some orders.
    pub(crate) fn is_keyed(&self) -> bool {
        self.call.labelled_arg(KEY_LABEL).is_some()
    }

    /// The parameters of `form` that the other arguments leave, or `None` if those do not fit it.
    pub(crate) fn unfilled(&self, form: &Builtin) -> Option<Vec<&'static Parameter>> {
        let mut unfilled: Vec<_> = form.parameters.iter().collect();
        for (index, label) in self.arguments.iter().map(ast::Arg::label).enumerate() {
            let is_filled = |parameter: &&Parameter| is_filled_by(parameter, label.as_ref());
            let filled = match index.cmp(&self.position) {
                Ordering::Less => unfilled.iter().position(is_filled),
                Ordering::Equal => continue,
                Ordering::Greater => unfilled.iter().rposition(is_filled),
            };
            if !unfilled[filled?].repeats {
                unfilled.remove(filled?);
            }
        }
        Some(unfilled)
    }
}

/// Whether an argument with this label, or with none, can stand for `parameter`.
pub(crate) fn is_filled_by(parameter: &Parameter, label: Option<&SyntaxToken>) -> bool {
    label.map(SyntaxToken::text) == parameter.labelled.then_some(parameter.name)
}
