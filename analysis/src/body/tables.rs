//! Lowers tables, their fields, and comparisons with a text.

use std::sync::Arc;

use lanekeeper_base::checksum::Checksum;
use lanekeeper_base::source::FileSource;
use lanekeeper_lattice::body::{Instruction, Slots};
use lanekeeper_lattice::signature::{Fields, Layout};
use lanekeeper_lattice::table::{WrittenField, WrittenTable};
use lanekeeper_syntax::ast::{self, AstNode, Expr};
use lanekeeper_syntax::{SyntaxKind, TextRange};

use super::lower::Lowering;
use crate::code::Code;

/// What all the spellings of a field have in common. A name in a program is ASCII, and holds no blank.
pub fn field_identity(name: &str) -> String {
    name.replace('_', "").to_ascii_lowercase()
}

impl Lowering<'_> {
    pub(super) fn table(&mut self, source: FileSource, range: TextRange) -> Layout {
        let table = self.body.tables.len() as u32;
        let instruction = self.body.code.len() as u32;
        self.body.tables.push(WrittenTable { source, instruction, fields: Vec::new() });
        self.emit(Instruction::Table(table), range);
        Layout::Table(table)
    }

    /// Pushes a field of the table with this index in the body.
    pub(super) fn table_field(&mut self, table: u32, name: &str, range: TextRange) -> Layout {
        let identity = (table, field_identity(name));
        let position = self.field_positions.get(&identity).copied().unwrap_or_else(|| {
            let slot = self.allocate(1).first;
            let field = WrittenField {
                name: name.into(),
                has_other_spellings: false,
                slot,
                first_read: self.body.code.len() as u32,
            };
            let fields = &mut self.body.tables[table as usize].fields;
            fields.push(field);
            self.field_positions.insert(identity, fields.len() - 1);
            fields.len() - 1
        });
        let field = &mut self.body.tables[table as usize].fields[position];
        field.has_other_spellings |= *field.name != *name;
        let slot = field.slot;
        self.emit(Instruction::Load(Slots { first: slot, count: 1 }), range);
        Layout::Value
    }

    /// Pushes the record of these fields of a table.
    pub(super) fn table_as_record(&mut self, table: u32, wanted: &Fields, range: TextRange) {
        for name in wanted.names() {
            self.table_field(table, name, range);
        }
    }

    /// `checksum` is an index into the body's checksums.
    pub(super) fn bless_table(&mut self, table: u32, bless: &ast::Bless, mut checksum: Option<u32>) {
        let is_of_bytes = |index: &u32| matches!(self.body.checksums[*index as usize], Checksum::Blake3(_));
        if checksum.take_if(|index| !is_of_bytes(index)).is_some() {
            let message = "A table's checksum is over the bytes of its file, and starts with `\"blake3:\"`. Remove \
                           this one, and `lane bless` writes the right one.";
            self.problem(Code::BadBless, bless.range(), message);
        }
        self.emit(Instruction::BlessTable { table, checksum }, bless.range());
    }

    /// Pushes `a == "R"` or the like. This gives `None`, and emits nothing, if the chain is something else.
    pub(super) fn text_comparison(&mut self, chain: &ast::Chain) -> Option<Layout> {
        let mut links = chain.links();
        let ((_, left), (operator, right)) = (links.next()?, links.next()?);
        let operator = operator
            .filter(|operator| matches!(operator.kind(), SyntaxKind::EqualEqual | SyntaxKind::NotEqual))?;
        let (labelled, text) = match (left.clone().without_parens(), right.clone().without_parens()) {
            (_, Expr::Text(text)) => (left, text),
            (Expr::Text(text), _) => (right, text),
            _ => return None,
        };
        let range = operator.text_range();
        self.value(Some(labelled), range);
        let Some(text) = text.value() else { return Some(self.spoil(1, range)) };
        let negated = operator.kind() == SyntaxKind::NotEqual;
        self.emit(Instruction::CompareText { text: self.body.texts.len() as u32, negated }, range);
        self.body.texts.push(Arc::from(text));
        Some(Layout::Value)
    }

    /// Refuses a string that stands where a value is needed.
    pub(super) fn stray_text(&mut self, text: &ast::Text) -> Layout {
        let is_date =
            text.value().is_some_and(|text| lanekeeper_base::date::parse(text.as_bytes()).is_some());
        let message = if is_date {
            format!("A number is needed here. For this date, write `date({})`.", text.syntax())
        } else {
            "A number is needed here. A string stands only on one side of `==` or `!=`, as in `t.mode == \"AIR\"`, or \
             as an argument that takes one, such as `file:`."
                .to_owned()
        };
        self.problem(Code::BadCall, text.range(), message);
        self.unknown(text.range())
    }
}
