//! Finds comments that were probably meant as Python's floor division, as in `7 // 2`.

use crate::ast::{self, AstNode};
use crate::kind::{SyntaxKind, SyntaxNode, SyntaxToken};
use crate::parse::Parse;

/// A comment that follows an operand on its line, and whose whole text is an expression.
pub struct DivisorComment {
    /// The last token of the operand.
    pub operand: SyntaxToken,
    pub comment: SyntaxToken,
    /// The comment's text as an expression. It has a tree of its own, so its ranges mean nothing in the file.
    pub divisor: ast::Expr,
}

pub fn divisor_comments(function: &ast::Function) -> Vec<DivisorComment> {
    let mut found = Vec::new();
    let mut operand_on_this_line = None;
    for token in function.syntax().descendants_with_tokens().filter_map(|element| element.into_token()) {
        match token.kind() {
            SyntaxKind::Whitespace if !token.text().contains(['\n', '\r']) => {}
            SyntaxKind::Comment => {
                if let Some(operand) = operand_on_this_line.take()
                    && let Some(divisor) = as_divisor(token.text())
                {
                    found.push(DivisorComment { operand, comment: token, divisor });
                }
            }
            _ => operand_on_this_line = ends_operand(&token).then_some(token),
        }
    }
    found
}

fn ends_operand(token: &SyntaxToken) -> bool {
    use SyntaxKind::*;
    let parent = token.parent().map(|parent| parent.kind());
    matches!(token.kind(), Number | Name | RParen | RBracket)
        && matches!(parent, Some(Literal | NameRef | FieldAccess | ArgList | Paren | Column | Matrix | Index))
}

fn as_divisor(comment: &str) -> Option<ast::Expr> {
    // The comment may have swallowed a second one, or the comma that ends an argument.
    let text = comment.strip_prefix("//")?.split('#').next()?.split("//").next()?;
    let text = text.trim().trim_end_matches(',');
    let parse = Parse::new(format!("package p func f() Float {{ return {text}\n}}"));
    if parse.errors().next().is_some() {
        return None;
    }
    let divisor = parse.file().functions().next()?.body()?.result()?.value()?;
    (!divisor.syntax().descendants().any(|node| marks_a_remark(&node))).then_some(divisor)
}

/// Whether a part of an expression is far likelier in a remark than in a divisor: a list of results such as
/// `[1, 2]`, a condition such as `n > 0` or `a and b`, or a piece of a date such as `01`.
fn marks_a_remark(node: &SyntaxNode) -> bool {
    let mut tokens = node.children_with_tokens().filter_map(|child| child.into_token());
    matches!(node.kind(), SyntaxKind::Column | SyntaxKind::Record)
        || tokens.any(|token| {
            token.kind().is_comparison()
                || matches!(token.kind(), SyntaxKind::AndKw | SyntaxKind::OrKw)
                || matches!(token.text().as_bytes(), [b'0', b'0'..=b'9', ..])
        })
}
