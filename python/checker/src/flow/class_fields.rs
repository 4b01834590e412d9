//! What a class itself holds: what its body binds, and what other code assigns to it.

use super::summaries::stored_global;
use super::{Flow, Reach};
use crate::ir::{Expr, ExprKind, Name, Scope, Slot, Stmt, StmtKind, UnitId, UnitKey, attribute_key};
use crate::source;
use crate::values::{FrameId, Kind, Marks, Value};

/// How the body of a class binds one variable.
#[derive(Default)]
struct Bindings<'a> {
    values: Vec<&'a Expr>,
    /// What it depends on besides: tests, what is added to it, and what it is unpacked from.
    inputs: Vec<&'a Expr>,
}

fn binds(target: &Expr, slot: Slot) -> bool {
    match &target.kind {
        ExprKind::Display(_, parts) => parts.iter().any(|part| binds(part, slot)),
        ExprKind::Subscript(inner, _) | ExprKind::Starred(inner) => binds(inner, slot),
        kind => *kind == ExprKind::Variable(slot),
    }
}

impl<'a> Bindings<'a> {
    fn collect(&mut self, block: &'a [Stmt], slot: Slot) {
        for statement in block {
            let found = self.values.len() + self.inputs.len();
            statement.kind.blocks().into_iter().for_each(|block| self.collect(block, slot));
            let is_inside = self.values.len() + self.inputs.len() > found;
            match &statement.kind {
                StmtKind::Assign { targets, value, .. } => {
                    if targets.iter().any(|target| target.kind == ExprKind::Variable(slot)) {
                        self.values.push(value);
                    } else if targets.iter().any(|target| binds(target, slot)) {
                        self.inputs.push(value);
                    }
                }
                StmtKind::Accumulate(sum) if binds(&sum.target, slot) => self.inputs.push(&sum.operand),
                StmtKind::If(arms) if is_inside => self.inputs.extend(arms.iter().flat_map(|arm| &arm.test)),
                StmtKind::For { iterable: header, .. } | StmtKind::While { test: header, .. }
                    if is_inside =>
                {
                    self.inputs.push(header);
                }
                _ => {}
            }
        }
    }
}

/// The name of a class's field among the globals of a summary.
fn summary_key(class: UnitKey, name: &str) -> Name {
    format!("{}.{name}", class.id.0).into()
}

impl Flow<'_> {
    /// What this very class may have under the name.
    pub(super) fn own_member(&mut self, class: UnitKey, frame: Option<FrameId>, name: &str) -> Option<Value> {
        let mut member = self.declared_member(class, frame, name);
        // A container in the body of a class is one object, which all who change it share.
        if let Some(container) = member
            .take_if(|it| self.reach.is_thorough && matches!(it.kind, Kind::List | Kind::Set(_) | Kind::Dict))
        {
            self.lasting_container(class, name, &container);
        }
        let assigned = self.class_fields.get(&(class, Name::new(name))).map(|cell| self.heap.get(*cell));
        let elsewhere = self.assigned_elsewhere(class, name);
        for assigned in assigned.into_iter().chain([&elsewhere]).filter(|assigned| !assigned.is_never()) {
            member.get_or_insert_default().join(assigned);
        }
        member
    }

    /// What the body of a class binds the name to.
    fn declared_member(&mut self, class: UnitKey, frame: Option<FrameId>, name: &str) -> Option<Value> {
        let unit = self.unit(class)?;
        let slot = unit.variables.iter().position(|it| it.scope == Scope::Local && it.name == name)?;
        let mut bindings = Bindings::default();
        bindings.collect(&unit.body, slot as Slot);
        let Bindings { values, inputs } = bindings;
        if values.is_empty() && inputs.is_empty()
            || self.stack.iter().filter(|it| self.frames[it.frame].key == class).count() > 3
        {
            return None;
        }
        self.nested_lookup(|flow| {
            let mut member = Value::default();
            flow.within(class, unit, frame, |flow| {
                values.iter().for_each(|value| member.join(&flow.evaluate(value)));
                if values.is_empty() {
                    member = Value::unknown();
                }
                for input in &inputs {
                    let input = flow.evaluate(input);
                    member.marks.extend(&flow.heap.all_marks(&input));
                    member.literal = None;
                }
            });
            Some(member)
        })
    }

    /// Assigns to a field of a class or of a function.
    pub(super) fn store_class_field(&mut self, owner: UnitKey, name: &Name, value: Value) {
        let cell = self.class_fields.entry((owner, name.clone()));
        let cell = *cell.or_insert_with(|| self.heap.preexisting(Value::default()));
        let value = self.heap.share(value);
        self.heap.set(cell, value);
    }

    /// A container that is made once, as one in the body of a class or a parameter's default is.
    pub(super) fn lasting_container(&mut self, owner: UnitKey, name: &str, container: &Value) -> Value {
        let cell = *self.class_fields.entry((owner, Name::new(name))).or_insert_with(|| {
            let contents = self.heap.copy(container, &Marks::clone);
            let object = self.heap.preexisting(contents);
            self.heap.preexisting(Value::alias(object))
        });
        self.heap.get(cell).clone()
    }

    /// What this run leaves in the fields of its own file's classes.
    pub(super) fn exported_class_fields(&self) -> impl Iterator<Item = (Name, Value)> {
        let own = self.class_fields.iter();
        own.filter(|((class, _), _)| self.reach.is_thorough && class.file == self.root.file)
            .map(|((class, name), cell)| (summary_key(*class, name), self.export(self.heap.get(*cell))))
    }

    /// What code of the class's file that has run before may have assigned to a field.
    fn assigned_elsewhere(&self, class: UnitKey, name: &str) -> Value {
        let mut value = Value::default();
        let methods = self.reach.methods.checked_sub(1);
        let Some(methods) = methods.filter(|_| self.reach.is_thorough) else { return value };
        for id in source::global_writers(self.db, class.file, attribute_key(name)) {
            // A top level calls for itself the functions that run.
            if self.root.id != UnitId::MODULE || *id == UnitId::MODULE && class.file != self.root.file {
                self.heap.spend(1);
                let reach = Reach { methods, ..self.reach };
                let left = stored_global(self.db, class.file, *id, reach, summary_key(class, name));
                left.iter().for_each(|left| value.join(left));
            }
        }
        value
    }
}
