//! Lowers expressions other than calls and records.

use std::sync::Arc;

use lanekeeper_lattice::body::{ColumnLiteral, Instruction, Slots};
use lanekeeper_lattice::operation::Op;
use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_lattice::signature::Layout;
use lanekeeper_plan::entry::Reference;
use lanekeeper_syntax::TextRange;
use lanekeeper_syntax::ast::{self, AstNode, Expr};

use super::lower::Lowering;
use super::records::Converted;
use super::{Problem, Unresolved};
use crate::catalogue::binary_operator;
use crate::code::Code;

impl Lowering<'_> {
    /// Pushes the expression's value. `around` places the unknown value that stands for a missing one.
    pub(super) fn expression(&mut self, expr: Option<Expr>, around: TextRange) -> Layout {
        let Some(expr) = expr else { return self.unknown(around) };
        let range = expr.range();
        match expr {
            Expr::Literal(literal) => match literal.value() {
                Some(value) => self.apply(Op::Constant(value.to_bits()), 0, range),
                None => self.unknown(range),
            },
            Expr::NameRef(name) => match self.read(&name) {
                Some((layout, slots)) => {
                    self.emit(Instruction::Load(slots), range);
                    layout
                }
                None => self.unknown(range),
            },
            Expr::Paren(paren) => self.expression(paren.value(), range),
            Expr::Negation(negation) => {
                self.value(negation.value(), range);
                self.apply(Op::Map(Elementwise::Negate), 1, TextRange::at(range.start(), 1.into()))
            }
            Expr::Chain(chain) => self.chain(&chain),
            Expr::Column(column) => self.column(&column),
            Expr::Record(record) => self.record(&record),
            Expr::FieldAccess(access) => self.field_access(&access),
            Expr::Call(call) => self.call(&call),
            Expr::Text(_) => {
                self.problem(
                    Code::BadCall,
                    range,
                    "A number is needed here. Only `file:` and `column:` of `source` take a string.",
                );
                self.unknown(range)
            }
            Expr::Step(_) => {
                self.problem(
                    Code::BadCall,
                    range,
                    "A value is needed here. Only `with:` and `until:` of `iterate` take a step.",
                );
                self.unknown(range)
            }
        }
    }

    /// Pushes exactly one value: the expression must not be a record.
    pub(super) fn value(&mut self, expr: Option<Expr>, around: TextRange) {
        let range = expr.as_ref().map_or(around, AstNode::range);
        let layout = self.expression(expr, around);
        self.convert(&layout, &Layout::Value, range, Converted::Operand);
    }

    pub(super) fn apply(&mut self, op: Op, arity: u8, range: TextRange) -> Layout {
        self.emit(Instruction::Apply(op, arity), range);
        Layout::Value
    }

    /// Resolves a name, and notes that it is read.
    pub(super) fn read(&mut self, name: &ast::NameRef) -> Option<(Layout, Slots)> {
        let name = name.name()?;
        let Some(index) = self.look_up(name.text()) else {
            self.report(Problem::unresolved(Unresolved::Value, name.text_range()));
            return None;
        };
        self.map.references.push(Reference { range: name.text_range(), local: index });
        let local = &mut self.map.locals[index as usize];
        local.is_read = true;
        Some((local.layout.clone(), local.slots))
    }

    fn chain(&mut self, chain: &ast::Chain) -> Layout {
        // This counts the values on the stack. More than one is left only where an operator is missing.
        let mut operands = 0;
        for (operator, operand) in chain.links() {
            self.value(Some(operand), chain.range());
            operands += 1;
            if operands == 2
                && let Some(operator) = operator
            {
                let op = binary_operator(operator.kind()).expect("every operator is in the catalogue");
                self.apply(Op::Map(op), 2, operator.text_range());
                operands = 1;
            }
        }
        if operands == 1 { Layout::Value } else { self.spoil(operands, chain.range()) }
    }

    fn column(&mut self, column: &ast::Column) -> Layout {
        let elements: Arc<[f64]> = column.elements().collect();
        if elements.is_empty() {
            return self.unknown(column.range());
        }
        self.emit(
            Instruction::Column(self.body.columns.len() as u32),
            TextRange::at(column.range().start(), 1.into()),
        );
        self.body.columns.push(ColumnLiteral::new(elements));
        Layout::Value
    }
}
