//! Chooses the hover for what is under the cursor.

mod declarations;
#[cfg(test)]
mod tests;
mod values;

use lanekeeper_analysis::{
    Database, File, Span, called_builtin, called_function, function_at, placement_at, value_at,
};
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{SyntaxKind, SyntaxToken, TextSize};

pub use self::declarations::header_and_comment;
use self::declarations::{constant_page, function_page};
use self::values::{HoverWriter, plan_paragraph};
use crate::names::{Definition, resolve};
use crate::tables::Table;
use crate::{python_hover, table_hover};

pub struct Hover {
    pub span: Span,
    pub markdown: String,
}

pub fn hover(db: &Database, file: File, offset: TextSize) -> Option<Hover> {
    let _span = tracing::debug_span!("hover").entered();
    if file.is_python(db) {
        let value = lanekeeper_python_checker::value_at(db, file, offset)?;
        return Some(Hover { span: value.span, markdown: python_hover::describe(db, file, &value) });
    }
    let writer = HoverWriter { db, file };
    if let Some(value) = value_at(db, file, offset) {
        if let Some(table) = Table::named_at(db, value.span) {
            return Some(Hover {
                span: value.span,
                markdown: table_hover::of_table(db, table, &value.name)?,
            });
        }
        if let Some(table) = Table::of_field(db, value.span) {
            return Some(Hover {
                span: value.span,
                markdown: table_hover::of_field(db, table, &value.name)?,
            });
        }
        let plan = placement_at(db, file, offset).and_then(|placement| plan_paragraph(&placement));
        let markdown = writer.value(&value) + &writer.callers(offset) + &plan.unwrap_or_default();
        return Some(Hover { span: value.span, markdown });
    }
    let token = file.parse(db).token_at(offset)?;
    let parent = token.parent()?;
    let markdown = match (token.kind(), parent.kind()) {
        (SyntaxKind::MatMul, _) => writer.reduction(token.text_range())?,
        (SyntaxKind::Name, SyntaxKind::Function) => function_page(db, function_at(db, file, offset)?),
        (SyntaxKind::Name, SyntaxKind::Call) => writer.callee(&ast::Call::cast(parent)?, &token)?,
        (SyntaxKind::Name, _) => match resolve(db, file, &token)? {
            Definition::Constant(constant) => constant_page(db, constant),
            Definition::Predefined(constant) => {
                format!("```lane\nconst {}\n```\n\n{}", constant.name, constant.documentation)
            }
            _ => return None,
        },
        _ => return None,
    };
    Some(Hover { span: Span { file, range: token.text_range() }, markdown })
}

impl HoverWriter<'_> {
    /// The hover for the name in a call. A reduction's kernel comes before its page, since the page is the same
    /// everywhere.
    fn callee(&self, call: &ast::Call, name: &SyntaxToken) -> Option<String> {
        let (package, _) = call.callee().filter(|(_, callee)| callee == name)?;
        if let Some(function) = called_function(self.db, self.file, call) {
            return Some(function_page(self.db, function));
        }
        let arguments: Vec<ast::Arg> = call.args().collect();
        let builtin = called_builtin(name.text(), &arguments).filter(|_| package.is_none())?;
        let page = builtin.page();
        // Finding the kernel builds a graph, which is wasted on anything but a reduction.
        if builtin.kernels(false).is_empty() && builtin.kernels(true).is_empty() {
            return Some(page);
        }
        Some(match self.reduction(name.text_range()) {
            Some(reduction) => format!("{reduction}\n\n---\n\n{page}"),
            None => page,
        })
    }
}
