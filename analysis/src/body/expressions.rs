//! Lowers expressions other than calls and records.

use std::sync::Arc;

use lanekeeper_lattice::body::{ColumnLiteral, Instruction, Slots};
use lanekeeper_lattice::operation::{Arrangement, Op};
use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_lattice::signature::Layout;
use lanekeeper_plan::entry::Reference;
use lanekeeper_syntax::ast::{self, AstNode, Expr};
use lanekeeper_syntax::{SyntaxKind, SyntaxToken, TextRange};

use super::lower::Lowering;
use super::records::Converted;
use super::{Problem, Unresolved, Wording};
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
            Expr::NameRef(name) => self.name(&name),
            Expr::Paren(paren) => self.expression(paren.value(), range),
            Expr::Negation(negation) => {
                self.value(negation.value(), range);
                self.apply(Op::Map(Elementwise::Negate), 1, TextRange::at(range.start(), 1.into()))
            }
            Expr::Chain(chain) => self.text_comparison(&chain).unwrap_or_else(|| self.chain(&chain)),
            Expr::Column(column) => self.column(&column),
            Expr::Matrix(matrix) => self.matrix(&matrix),
            Expr::Index(index) => self.index(&index),
            Expr::Record(record) => self.record(&record),
            Expr::FieldAccess(access) => {
                self.imported_constant(&access).unwrap_or_else(|| self.field_access(&access))
            }
            Expr::Call(call) => self.call(&call),
            Expr::Text(text) => self.stray_text(&text),
            Expr::Step(_) => {
                self.problem(
                    Code::BadCall,
                    range,
                    "A value is needed here. Only `iterate` and `accumulate` take a step.",
                );
                self.unknown(range)
            }
        }
    }

    /// Pushes exactly one value: the expression must not be a record or a table.
    pub(super) fn value(&mut self, expr: Option<Expr>, around: TextRange) {
        let range = expr.as_ref().map_or(around, AstNode::range);
        let layout = self.expression(expr, around);
        self.convert(&layout, &Layout::Value, range, Converted::Operand);
    }

    pub(super) fn apply(&mut self, op: Op, arity: u8, range: TextRange) -> Layout {
        self.emit(Instruction::Apply(op, arity), range);
        Layout::Value
    }

    fn name(&mut self, name: &ast::NameRef) -> Layout {
        if let Some(layout) = name.name().and_then(|token| self.named_constant(&token)) {
            return layout;
        }
        let Some((layout, slots)) = self.read(name) else { return self.unknown(name.range()) };
        self.emit(Instruction::Load(slots), name.range());
        layout
    }

    /// Resolves a local name, and notes that it is read.
    pub(super) fn read(&mut self, name: &ast::NameRef) -> Option<(Layout, Slots)> {
        let name = name.name()?;
        let Some(index) = self.look_up(name.text()) else {
            if !self.skipped_names.contains(name.text()) {
                self.report(Problem::unresolved(Unresolved::Value, name.text_range()));
            }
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
                self.operator(&operator);
                operands = 1;
            }
        }
        if operands == 1 { Layout::Value } else { self.spoil(operands, chain.range()) }
    }

    fn operator(&mut self, operator: &SyntaxToken) {
        let range = operator.text_range();
        if operator.kind() == SyntaxKind::MatMul {
            self.emit(Instruction::Product { written: None }, range);
        } else {
            let op = binary_operator(operator.kind()).expect("every other operator is in the catalogue");
            self.apply(Op::Map(op), 2, range);
        }
    }

    fn index(&mut self, index: &ast::Index) -> Layout {
        let range = index.open_bracket().map_or(index.range(), |bracket| bracket.text_range());
        if let Some(Expr::Text(text)) = index.index() {
            let layout = self.expression(index.value(), range);
            let code = if layout == Layout::Value { Code::BadCall } else { Code::RecordMismatch };
            if layout != Layout::Unknown {
                self.report(Problem {
                    code,
                    range: text.range(),
                    wording: Wording::TextIndex,
                    earlier: None,
                });
            }
            return self.spoil(layout.part_count(), range);
        }
        self.value(index.value(), range);
        self.value(index.index(), range);
        self.apply(Op::Gather, 2, range)
    }

    fn column(&mut self, column: &ast::Column) -> Layout {
        self.elements(column.elements().collect(), TextRange::at(column.range().start(), 1.into()))
    }

    /// A matrix literal is built as a `reshape` of its elements.
    fn matrix(&mut self, matrix: &ast::Matrix) -> Layout {
        let range = TextRange::at(matrix.range().start(), 1.into());
        let width = matrix.rows().next().map_or(0, |row| row.elements().count());
        let size_before = self.body.size;
        self.elements(matrix.rows().flat_map(|row| row.elements()).collect(), range);
        self.apply(Op::LiteralSize((width as f64).to_bits()), 0, range);
        self.apply(Op::Arrange(Arrangement::Reshape), 2, range);
        // The limits count a literal once, however it is built.
        self.body.size = size_before + 1;
        Layout::Value
    }

    fn elements(&mut self, elements: Arc<[f64]>, range: TextRange) -> Layout {
        if elements.is_empty() {
            return self.unknown(range);
        }
        self.emit(Instruction::Column(self.body.columns.len() as u32), range);
        self.body.columns.push(ColumnLiteral::new(elements));
        Layout::Value
    }
}
