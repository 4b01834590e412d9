//! Whether a loop makes anything of its `enumerate` index.

use ruff_python_ast as ast;
use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};

use crate::syntax::with_stack;

/// Calls that only tell the user how far a loop has come.
const REPORTS: [&str; 5] = ["print", "debug", "info", "warning", "set_description"];

/// Whether the first of a loop's targets is at most tested or printed, and so numbers nothing.
pub(super) fn is_index_idle(written: &ast::StmtFor) -> bool {
    let index = written.target.as_tuple_expr().and_then(|tuple| tuple.elts.first()?.as_name_expr());
    let callee = written.iter.as_call_expr().and_then(|call| call.func.as_name_expr());
    let Some(index) = index.filter(|_| callee.is_some_and(|callee| callee.id == "enumerate")) else {
        return false;
    };
    let mut search = Search { name: &index.id, is_used: false };
    search.visit_body(&written.body);
    !search.is_used
}

struct Search<'a> {
    name: &'a str,
    is_used: bool,
}

fn is_report(expression: &ast::Expr) -> bool {
    expression.as_call_expr().is_some_and(|call| match &*call.func {
        ast::Expr::Name(function) => REPORTS.contains(&function.id.as_str()),
        ast::Expr::Attribute(method) => REPORTS.contains(&method.attr.as_str()),
        _ => false,
    })
}

impl<'a> Visitor<'a> for Search<'_> {
    fn visit_stmt(&mut self, statement: &'a ast::Stmt) {
        with_stack(|| match statement {
            _ if self.is_used => {}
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
        with_stack(|| walk_expr(self, expression));
    }
}
