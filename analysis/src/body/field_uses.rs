//! Gives each written field a slot, so that an editor can ask for its class as it does for a local's.

use lanekeeper_lattice::body::{Instruction, Slots};
use lanekeeper_lattice::signature::Layout;
use lanekeeper_syntax::{TextRange, ast};

use super::FieldUse;
use super::lower::Lowering;

impl Lowering<'_> {
    /// Notes that the value on top is the field at `name`.
    pub(super) fn note_field(&mut self, name: TextRange, declaration: TextRange) {
        let slot = self.keep(1, name).first;
        self.field_uses.push(FieldUse { name, declaration, slot });
    }

    /// Notes the fields of a `Record[…]` type, whose values are in `slots`.
    pub(super) fn note_field_types(&mut self, ty: Option<ast::Type>, layout: &Layout, slots: Slots) {
        let Layout::Record(fields) = layout else { return };
        for name in ty.iter().flat_map(ast::Type::fields).filter_map(|field| field.name()) {
            if let Some(position) = fields.position(name.text()) {
                let slot = slots.first.saturating_add(position as u32);
                let name = name.text_range();
                self.field_uses.push(FieldUse { name, declaration: name, slot });
            }
        }
    }

    /// Slots that hold the top `count` values, which stay on the stack. This builds no node.
    pub(super) fn keep(&mut self, count: usize, range: TextRange) -> Slots {
        if let Some(&Instruction::Load(slots)) = self.body.code.last()
            && slots.count as usize == count
        {
            return slots;
        }
        let size = self.body.size;
        let slots = self.allocate(count);
        self.emit(Instruction::Enter(None), range);
        self.emit(Instruction::Bind { slots, is_record: count > 1 }, range);
        self.emit(Instruction::Load(slots), range);
        // The limits count only what the user wrote.
        self.body.size = size;
        slots
    }
}
