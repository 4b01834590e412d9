//! Lowers constants, and the names that read them.
//!
//! A constant is lowered as a function without parameters, and each read as a call. So its expression is
//! built where it is read, sees none of its reader's names, and counts toward the limit on expanded size.

use lanekeeper_base::spelling::shorten;
use lanekeeper_lattice::operation::Op;
use lanekeeper_lattice::signature::Layout;
use lanekeeper_syntax::ast::{self, AstNode, Expr};
use lanekeeper_syntax::{SyntaxKind, SyntaxToken, TextRange};

use super::lower::Lowering;
use super::{Problem, Unresolved, called_builtin};
use crate::code::Code;
use crate::names::constants::{PredefinedConstant, constant_read_in, predefined_constant};
use crate::names::import_graph::imported_package;
use crate::names::items::{Function, callee_named, constant_for_query};
use crate::names::signatures::signature;

impl<'db> Lowering<'db> {
    /// Lowers the constant that is being declared, and leaves its value on the stack.
    pub(super) fn constant(&mut self, syntax: &ast::Function) {
        self.check_constant_name(syntax);
        let value = syntax.constant_value();
        let mut parts = value.iter().flat_map(|value| value.syntax().descendants()).filter_map(Expr::cast);
        if let Some(problem) = parts.find_map(|part| self.forbidden_in_constant(&part)) {
            self.report(problem);
            self.quiet = true;
        }
        // Even a bad constant is lowered, so that the names in it resolve.
        self.value(value, syntax.range());
        if self.quiet {
            self.spoil(1, syntax.range());
        }
    }

    fn check_constant_name(&mut self, syntax: &ast::Function) {
        let Some(name) = syntax.name() else { return };
        let key = self.function.key(self.db);
        let other = if key.repeat > 0 {
            "already a constant"
        } else if callee_named(self.db, self.file, key.name.clone()).is_some() {
            "also a function"
        } else {
            return;
        };
        let message = format!("There is {other} `{}` in this file.", shorten(&key.name));
        self.problem(Code::DuplicateName, name.text_range(), message);
    }

    /// Says why a constant cannot hold this expression, whatever its operands are.
    fn forbidden_in_constant(&self, expr: &Expr) -> Option<Problem> {
        let (what, range) = match expr {
            Expr::Call(call) => {
                let (_, name) = call.callee()?;
                if !self.calls_more_than_elementwise(call) {
                    return None;
                }
                (format!("a call of `{}`", shorten(name.text())), name.text_range())
            }
            Expr::Chain(chain) => {
                let mut operators = chain.links().filter_map(|(operator, _)| operator);
                let product = operators.find(|operator| operator.kind() == SyntaxKind::MatMul)?;
                ("`@`".to_owned(), product.text_range())
            }
            Expr::Index(index) => ("an index".to_owned(), index.open_bracket()?.text_range()),
            Expr::Record(record) => ("a record".to_owned(), record.range()),
            Expr::Literal(_)
            | Expr::Column(_)
            | Expr::Matrix(_)
            | Expr::NameRef(_)
            | Expr::FieldAccess(_)
            | Expr::Paren(_)
            | Expr::Negation(_)
            | Expr::Text(_)
            | Expr::Step(_) => return None,
        };
        let message = format!(
            "A constant cannot hold {what}. It holds only literals, earlier constants, `date`, and \
             elementwise operators and builtins; for more, write a function."
        );
        Some(Problem::new(Code::BadConstant, range, message))
    }

    /// This is false for a call of nothing, which has its own message.
    fn calls_more_than_elementwise(&self, call: &ast::Call) -> bool {
        if self.user_function(call).is_some() {
            return true;
        }
        let Some((None, name)) = call.callee() else { return false };
        let arguments: Vec<_> = call.args().collect();
        called_builtin(name.text(), &arguments).is_some_and(|builtin| !builtin.fits_in_constant())
    }

    /// Pushes the constant that `name` reads, unless a local name hides it or there is none.
    pub(super) fn named_constant(&mut self, name: &SyntaxToken) -> Option<Layout> {
        if self.look_up(name.text()).is_some() {
            return None;
        }
        if let Some(constant) = constant_read_in(self.db, self.function, name.text()) {
            return Some(self.read_constant(constant, name.text_range()));
        }
        let PredefinedConstant { value, .. } = predefined_constant(name.text())?;
        Some(self.apply(Op::Constant(value.to_bits()), 0, name.text_range()))
    }

    /// Pushes the value of `package.name`. This gives `None` if the text is a field of a record instead.
    pub(super) fn imported_constant(&mut self, access: &ast::FieldAccess) -> Option<Layout> {
        let Some(Expr::NameRef(base)) = access.value() else { return None };
        let base = base.name()?;
        let local = self.look_up(base.text()).map(|index| &self.map.locals[index as usize]);
        if local.is_some_and(|local| local.layout != Layout::Value) {
            return None;
        }
        let Some(imported) = imported_package(self.db, self.file, base.text()) else {
            return if local.is_some() { None } else { self.field_of_no_record(&base, access.range()) };
        };
        let Some(name) = access.name() else { return Some(self.unknown(access.range())) };
        if let Some(constant) = constant_for_query(self.db, imported, name.text().into()) {
            return Some(self.read_constant(constant, name.text_range()));
        }
        self.report(Problem::unresolved(Unresolved::Constant(imported), name.text_range()));
        Some(self.unknown(access.range()))
    }

    /// Handles `base.name` where `base` is neither local nor a package, unless it is plainly unknown.
    fn field_of_no_record(&mut self, base: &SyntaxToken, range: TextRange) -> Option<Layout> {
        if self.named_constant(base).is_some() {
            let message = format!("`{}` is a constant, so it has no fields.", shorten(base.text()));
            self.problem(Code::RecordMismatch, range, message);
            return Some(self.spoil(1, range));
        }
        self.has_failed_import().then(|| self.unknown(range))
    }

    fn read_constant(&mut self, constant: Function<'db>, range: TextRange) -> Layout {
        self.emit_call(constant, range);
        if signature(self.db, constant).broken { Layout::Unknown } else { Layout::Value }
    }
}
