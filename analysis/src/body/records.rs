//! Lowers records and their fields, and fits a value to the layout that is wanted of it.

use std::fmt;
use std::sync::Arc;

use lanekeeper_base::spelling::{closest, list, shorten};
use lanekeeper_lattice::body::{Instruction, Slots};
use lanekeeper_lattice::signature::{Fields, Layout, Name};
use lanekeeper_syntax::ast::{self, AstNode, Expr};
use lanekeeper_syntax::{SyntaxToken, TextRange};

use super::lower::Lowering;
use super::{Problem, Unresolved};
use crate::code::Code;

/// What is being fitted to a layout. It shows as the subject of the message, if that fails.
#[derive(Clone, Copy)]
pub(super) enum Converted<'a> {
    Operand,
    Result,
    StepResult,
    /// The argument for the parameter with this name.
    Argument(&'a str),
}

impl fmt::Display for Converted<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Operand => write!(formatter, "This"),
            Self::Result => write!(formatter, "The result"),
            Self::StepResult => write!(formatter, "The step's result"),
            Self::Argument(parameter) => write!(formatter, "The argument for `{}`", shorten(parameter)),
        }
    }
}

/// Why a value does not fit a layout. It shows as the rest of the sentence that a [`Converted`] starts.
#[derive(Debug, thiserror::Error)]
enum LayoutMismatch<'a> {
    #[error("is a record, where one value is needed. Pick a field, such as `.{}`.", shorten(first_field))]
    RecordForValue { first_field: &'a str },
    #[error("is one value, where a record with {} is needed.", list(*wanted, "and"))]
    ValueForRecord { wanted: &'a [Name] },
    #[error("is a table, where one value is needed. Pick a column by its name, as in `t.amount`.")]
    TableForValue,
    #[error(
        "is a table, which cannot be returned. Build a record of its fields, as in `{{{0}: t.{0}}}`.",
        shorten(first_field)
    )]
    ReturnedTable { first_field: &'a str },
    #[error("lacks the field `{}`.", shorten(field))]
    MissingField { field: &'a str },
    #[error("has a field `{}`, where only {} belong.", shorten(field), list(*wanted, "and"))]
    ExtraField { field: &'a str, wanted: &'a [Name] },
}

impl Lowering<'_> {
    pub(super) fn record(&mut self, record: &ast::Record) -> Layout {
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
            if layout.is_table() {
                let message = "A field cannot be a table. Pick a column by its name, as in `t.amount`.";
                self.problem(Code::RecordMismatch, range, message);
                self.unknown(range);
            }
            if !fields.add(name.text()) {
                self.repeated_field(&name);
                self.emit(Instruction::Discard(1), range);
            } else if field.shorthand().is_none() {
                self.note_field(name.text_range(), field.range());
            }
        }
        if fields.names().is_empty() {
            self.unknown(record.range())
        } else {
            Layout::Record(Arc::new(fields))
        }
    }

    pub(super) fn field_access(&mut self, access: &ast::FieldAccess) -> Layout {
        let layout = self.push_field(access);
        if let (Layout::Value, Some(name)) = (&layout, access.name()) {
            self.note_field(name.text_range(), name.text_range());
        }
        layout
    }

    fn push_field(&mut self, access: &ast::FieldAccess) -> Layout {
        let range = access.range();
        // Loading only the field of a named record keeps a wide one linear.
        if let Some(Expr::NameRef(name)) = access.value().map(Expr::without_parens) {
            let Some((layout, slots)) = self.read(&name) else { return self.unknown(range) };
            if let (&Layout::Table(table), Some(name)) = (&layout, access.name()) {
                return self.table_field(table, name.text(), range);
            }
            let Some(field) = self.field(&layout, access.name()) else { return self.unknown(range) };
            self.emit(Instruction::Load(Slots { first: slots.first.saturating_add(field), count: 1 }), range);
            return Layout::Value;
        }
        let layout = self.expression(access.value(), range);
        if let (&Layout::Table(table), Some(name)) = (&layout, access.name()) {
            return self.table_field(table, name.text(), name.text_range());
        }
        let Some(field) = self.field(&layout, access.name()) else {
            return self.spoil(layout.part_count(), range);
        };
        self.emit(Instruction::Select { count: layout.part_count() as u32, field }, range);
        Layout::Value
    }

    /// The position of a field in the layout. If it has none, this reports why.
    fn field(&mut self, layout: &Layout, name: Option<SyntaxToken>) -> Option<u32> {
        let name = name?;
        let range = name.text_range();
        let shown = shorten(name.text());
        match layout {
            Layout::Unknown | Layout::Table(_) => {}
            Layout::Value => self.report(Problem::unresolved(Unresolved::Field, range)),
            Layout::Record(fields) => {
                if let Some(position) = fields.position(name.text()) {
                    return Some(position as u32);
                }
                // The search is bounded, since every line of a file might misspell a field of a wide record.
                let names = || fields.names().iter().map(|name| &**name);
                let meant = closest(name.text(), names().take(100));
                let message = format!("This record has no field `{shown}`. It has {}.", list(names(), "and"));
                self.report(Problem::new(Code::RecordMismatch, range, message).meaning(meant));
            }
        }
        None
    }

    /// Turns what is on top of the stack into the layout `wanted`, or else into unknown values in that layout.
    pub(super) fn convert(
        &mut self,
        found: &Layout,
        wanted: &Layout,
        range: TextRange,
        converted: Converted,
    ) {
        let mismatch = match (found, wanted) {
            (Layout::Value | Layout::Unknown, Layout::Value | Layout::Unknown) => return,
            // Broken code has had its own message.
            (Layout::Unknown, Layout::Record(_))
            | (Layout::Record(_) | Layout::Table(_), Layout::Unknown) => None,
            (_, Layout::Table(_)) => unreachable!("neither a type nor a carry is a table"),
            (Layout::Table(_), Layout::Value) => Some(LayoutMismatch::TableForValue),
            (&Layout::Table(table), Layout::Record(wanted)) => {
                if matches!(converted, Converted::Argument(_)) {
                    return self.table_as_record(table, wanted, range);
                }
                Some(LayoutMismatch::ReturnedTable { first_field: &wanted.names()[0] })
            }
            (Layout::Record(found), Layout::Value) => {
                Some(LayoutMismatch::RecordForValue { first_field: &found.names()[0] })
            }
            (Layout::Value, Layout::Record(wanted)) => {
                Some(LayoutMismatch::ValueForRecord { wanted: wanted.names() })
            }
            (Layout::Record(found), Layout::Record(wanted)) => match self.reorder(found, wanted, range) {
                Ok(()) => return,
                Err(mismatch) => Some(mismatch),
            },
        };
        if let Some(mismatch) = mismatch {
            self.problem(Code::RecordMismatch, range, format!("{converted} {mismatch}"));
        }
        self.emit(Instruction::Discard(found.part_count() as u32), range);
        self.emit(Instruction::Unknowns(wanted.part_count() as u32), range);
    }

    /// Puts the fields of the record on top in the order of `wanted`.
    fn reorder<'a>(
        &mut self,
        found: &'a Arc<Fields>,
        wanted: &'a Arc<Fields>,
        range: TextRange,
    ) -> Result<(), LayoutMismatch<'a>> {
        if Arc::ptr_eq(found, wanted) || found.names() == wanted.names() {
            return Ok(());
        }
        let mut order = Vec::new();
        for field in wanted.names() {
            let position = found.position(field).ok_or(LayoutMismatch::MissingField { field })?;
            order.push(position as u32);
        }
        if let Some(field) = found.names().iter().find(|field| wanted.position(field).is_none()) {
            return Err(LayoutMismatch::ExtraField { field, wanted: wanted.names() });
        }
        self.emit(Instruction::Permute(self.body.permutations.len() as u32), range);
        self.body.permutations.push(order);
        Ok(())
    }
}
