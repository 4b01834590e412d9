//! Lowers expressions other than calls, and matches records against the shapes wanted of them.

use std::sync::Arc;

use lanekeeper_base::spelling::{closest, list, shorten};
use lanekeeper_lattice::body::{Column, Instruction, Slots};
use lanekeeper_lattice::operation::Op;
use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_lattice::signature::{Fields, Layout};
use lanekeeper_plan::entry::Reference;
use lanekeeper_syntax::ast::{self, AstNode, Expr};
use lanekeeper_syntax::{SyntaxToken, TextRange};

use super::lower::Lowering;
use crate::diagnostics::{Code, Problem, Unresolved};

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
        self.convert(&layout, &Layout::Value, range, &|| "This".to_owned());
    }

    pub(super) fn apply(&mut self, op: Op, arity: u8, range: TextRange) -> Layout {
        self.emit(Instruction::Apply(op, arity), range);
        Layout::Value
    }

    fn read(&mut self, name: &ast::NameRef) -> Option<(Layout, Slots)> {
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
        let mut operands = 0;
        for (operator, operand) in chain.links() {
            self.value(Some(operand), chain.range());
            operands += 1;
            if let Some(operator) = operator.filter(|_| operands == 2) {
                let is_written = |op: &&Elementwise| op.name() == operator.text();
                let op = *Elementwise::ALL.iter().find(is_written).expect("every operator is in the table");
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
        self.body.columns.push(Column::new(elements));
        Layout::Value
    }

    fn record(&mut self, record: &ast::Record) -> Layout {
        let mut fields = Fields::default();
        for field in record.fields() {
            let Some(name) = field.name() else { continue };
            let range = field.value().map_or(field.range(), |value| value.range());
            let layout = self.expression(field.value(), range);
            if matches!(layout, Layout::Record(_)) {
                self.problem(
                    Code::RecordMismatch,
                    range,
                    "A field cannot be a record. List its fields in the outer record.",
                );
                self.spoil(layout.part_count(), range);
            }
            if !fields.add(name.text()) {
                self.repeated_field(&name);
                self.emit(Instruction::Discard(1), range);
            }
        }
        if fields.names().is_empty() { self.unknown(record.range()) } else { Layout::Record(Arc::new(fields)) }
    }

    fn field_access(&mut self, access: &ast::FieldAccess) -> Layout {
        let range = access.range();
        // Loading only the field of a named record keeps a wide one linear.
        if let Some(Expr::NameRef(name)) = access.value().map(Expr::without_parens) {
            let Some((layout, slots)) = self.read(&name) else { return self.unknown(range) };
            let Some(field) = self.field(&layout, access.name()) else { return self.unknown(range) };
            self.emit(Instruction::Load(Slots { first: slots.first.saturating_add(field), count: 1 }), range);
            return Layout::Value;
        }
        let layout = self.expression(access.value(), range);
        let Some(field) = self.field(&layout, access.name()) else { return self.spoil(layout.part_count(), range) };
        self.emit(Instruction::Select { count: layout.part_count() as u32, field }, range);
        Layout::Value
    }

    fn field(&mut self, layout: &Layout, name: Option<SyntaxToken>) -> Option<u32> {
        let name = name?;
        let (range, shown) = (name.text_range(), shorten(name.text()));
        match layout {
            Layout::Unknown => {}
            Layout::Value => self.problem(
                Code::RecordMismatch,
                range,
                format!("This is not a record, so it has no field `{shown}`."),
            ),
            Layout::Record(fields) => {
                if let Some(position) = fields.position(name.text()) {
                    return Some(position as u32);
                }
                // Bounded, since every line of a file might misspell a field of a wide record.
                let names = || fields.names().iter().map(|name| &**name);
                let meant = closest(name.text(), names().take(100));
                let message = format!("This record has no field `{shown}`. It has {}.", list(names(), "and"));
                self.report(Problem::new(Code::RecordMismatch, range, message).meaning(meant));
            }
        }
        None
    }

    /// Turns what is on top of the stack into the layout `wanted`. `role` starts the message if it cannot.
    pub(super) fn convert(
        &mut self,
        found: &Layout,
        wanted: &Layout,
        range: TextRange,
        role: &dyn Fn() -> String,
    ) {
        let mismatch = match (found, wanted) {
            (Layout::Value | Layout::Unknown, Layout::Value | Layout::Unknown) => return,
            (Layout::Unknown, _) | (_, Layout::Unknown) => None,
            (Layout::Record(found), Layout::Value) => Some(format!(
                "is a record, where one value is needed. Pick a field, such as `.{}`.",
                shorten(&found.names()[0])
            )),
            (Layout::Value, Layout::Record(wanted)) => {
                Some(format!("is one value, where a record with {} is needed.", list(wanted.names(), "and")))
            }
            (Layout::Record(found), Layout::Record(wanted)) => match self.reorder(found, wanted, range) {
                Ok(()) => return,
                Err(mismatch) => Some(mismatch),
            },
        };
        if let Some(mismatch) = mismatch {
            self.problem(Code::RecordMismatch, range, format!("{} {mismatch}", role()));
        }
        self.emit(Instruction::Discard(found.part_count() as u32), range);
        self.emit(Instruction::Unknowns(wanted.part_count() as u32), range);
    }

    fn reorder(&mut self, found: &Arc<Fields>, wanted: &Arc<Fields>, range: TextRange) -> Result<(), String> {
        if Arc::ptr_eq(found, wanted) || found.names() == wanted.names() {
            return Ok(());
        }
        let position = |name: &lanekeeper_lattice::signature::Name| {
            found.position(name).ok_or_else(|| format!("lacks the field `{}`.", shorten(name)))
        };
        let order: Vec<_> =
            wanted.names().iter().map(|name| Ok(position(name)? as u32)).collect::<Result<_, String>>()?;
        if let Some(extra) = found.names().iter().find(|name| wanted.position(name).is_none()) {
            return Err(format!(
                "has a field `{}`, where only {} belong.",
                shorten(extra),
                list(wanted.names(), "and")
            ));
        }
        self.emit(Instruction::Permute(self.body.permutations.len() as u32), range);
        self.body.permutations.push(order);
        Ok(())
    }
}
