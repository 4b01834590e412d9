//! Whether a loop makes anything of its `enumerate` index.

use ruff_python_ast as ast;
use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};

use crate::syntax::with_stack;

/// Calls that only tell the user how far a loop has come.
const REPORTS: [&str; 5] = ["print", "debug", "info", "warning", "set_description"];

/// Calls whose arguments only say where another walk starts or ends.
const BOUNDS: [&str; 2] = ["range", "islice"];

/// Whether the first of a loop's targets numbers nothing: it is at most tested, printed, or used to find a place in
/// the sequence that is being walked.
pub(super) fn is_index_idle(written: &ast::StmtFor) -> bool {
    let index = written.target.as_tuple_expr().and_then(|tuple| tuple.elts.first()?.as_name_expr());
    let callee = written.iter.as_call_expr().and_then(|call| call.func.as_name_expr());
    let Some(index) = index.filter(|_| callee.is_some_and(|callee| callee.id == "enumerate")) else {
        return false;
    };
    let walked = written.iter.as_call_expr().and_then(|call| call.arguments.args.first()?.as_name_expr());
    let walked = walked.map_or("", |walked| walked.id.as_str());
    let mut search = Search { name: &index.id, walked, is_used: false };
    search.visit_body(&written.body);
    !search.is_used
}

struct Search<'a> {
    name: &'a str,
    walked: &'a str,
    is_used: bool,
}

/// The last part of the name that a call calls.
fn called_word(call: &ast::ExprCall) -> &str {
    match &*call.func {
        ast::Expr::Name(function) => &function.id,
        ast::Expr::Attribute(method) => &method.attr,
        _ => "",
    }
}

fn is_report(expression: &ast::Expr) -> bool {
    let word = expression.as_call_expr().map(called_word);
    word.is_some_and(|word| REPORTS.contains(&word) || word.starts_with("assert"))
}

impl<'a> Visitor<'a> for Search<'_> {
    fn visit_stmt(&mut self, statement: &'a ast::Stmt) {
        with_stack(|| match statement {
            _ if self.is_used => {}
            ast::Stmt::Assert(_) => {}
            ast::Stmt::Expr(call) if is_report(&call.value) => {}
            ast::Stmt::If(branch) => {
                self.visit_body(&branch.body);
                branch.elif_else_clauses.iter().for_each(|clause| self.visit_body(&clause.body));
            }
            _ => walk_stmt(self, statement),
        });
    }

    fn visit_expr(&mut self, expression: &'a ast::Expr) {
        self.is_used |= expression.as_name_expr().is_some_and(|name| name.id == self.name);
        match expression {
            ast::Expr::Subscript(it)
                if it.value.as_name_expr().is_some_and(|base| base.id == self.walked) => {}
            ast::Expr::Call(call) if BOUNDS.contains(&called_word(call)) => {}
            _ => with_stack(|| walk_expr(self, expression)),
        }
    }
}
