//! The project's classes and their instances.

use std::rc::Rc;

use super::calls::Call;
use super::summaries::stored;
use super::{Flow, Reach};
use crate::catalogue;
use crate::ir::{Expr, ExprKind, Name, Scope, Site, Slot, Stmt, StmtKind, UnitKey, UnitKind};
use crate::values::{Dtype, FrameId, Kind, Marks, Value};

const MAX_ANCESTORS: usize = 32;

/// A class and its bases, in the order in which members are looked for.
#[derive(Default)]
pub(super) struct Lineage {
    classes: Vec<(UnitKey, Option<FrameId>)>,
    /// The qualified names of its bases outside the project.
    foreign: Vec<Name>,
}

/// Collects the values that a block assigns to a variable.
fn assigned<'a>(block: &'a [Stmt], slot: Slot, values: &mut Vec<&'a Expr>) {
    for statement in block {
        match &statement.kind {
            StmtKind::Assign { targets, value, .. } => {
                if targets.iter().any(|target| target.kind == ExprKind::Variable(slot)) {
                    values.push(value);
                }
            }
            other => other.blocks().into_iter().for_each(|block| assigned(block, slot, values)),
        }
    }
}

impl Flow<'_> {
    fn lineage(&mut self, class: UnitKey, frame: Option<FrameId>) -> Rc<Lineage> {
        if let Some(lineage) =
            self.lineages.get(&class).filter(|it| it.classes.first().is_none_or(|own| own.1 == frame))
        {
            return lineage.clone();
        }
        // A class that is among its own bases finds this.
        self.lineages.insert(class, Rc::default());
        let mut lineage = Lineage { classes: vec![(class, frame)], foreign: Vec::new() };
        let bases = self.nested_lookup(|flow| {
            let unit = flow.unit(class)?;
            let bases: Vec<_> = flow
                .within(class, unit, frame, |flow| unit.bases.iter().map(|it| flow.evaluate(it)).collect());
            let kinds: Vec<_> = bases.iter().flat_map(|base| base.kind.alternatives()).cloned().collect();
            let of_kind = |kind| match kind {
                Kind::Class(base, frame) => flow.lineage(base, frame),
                Kind::Path(path) => Rc::new(Lineage { classes: Vec::new(), foreign: vec![path] }),
                _ => Rc::default(),
            };
            Some(kinds.into_iter().map(of_kind).collect::<Vec<_>>())
        });
        for base in bases.into_iter().flatten() {
            // A shared base comes after all that derive from it.
            lineage.classes.retain(|own| own.0 == class || !base.classes.contains(own));
            lineage.classes.extend(&base.classes);
            lineage.foreign.extend(base.foreign.iter().cloned());
        }
        lineage.classes.truncate(MAX_ANCESTORS);
        lineage.foreign.truncate(MAX_ANCESTORS);
        let lineage = Rc::new(lineage);
        self.lineages.insert(class, lineage.clone());
        lineage
    }

    /// What this very class may have under the name.
    pub(super) fn own_member(&mut self, class: UnitKey, frame: Option<FrameId>, name: &str) -> Option<Value> {
        let mut member = self.declared_member(class, frame, name);
        // A container in the body of a class is one object, which all who change it share.
        if let Some(container) = member
            .take_if(|it| self.reach.is_thorough && matches!(it.kind, Kind::List | Kind::Set(_) | Kind::Dict))
        {
            self.class_fields.entry((class, Name::new(name))).or_insert_with(|| {
                let contents = self.heap.copy(&container, &Marks::clone);
                let object = self.heap.preexisting(contents);
                self.heap.preexisting(Value { cells: [object].into_iter().collect(), ..Value::default() })
            });
        }
        let assigned = self.class_fields.get(&(class, Name::new(name))).map(|cell| self.heap.get(*cell));
        if let Some(assigned) = assigned.filter(|assigned| !assigned.is_never()) {
            member.get_or_insert_default().join(assigned);
        }
        member
    }

    /// What the body of a class binds the name to.
    fn declared_member(&mut self, class: UnitKey, frame: Option<FrameId>, name: &str) -> Option<Value> {
        let unit = self.unit(class)?;
        let slot = unit.variables.iter().position(|it| it.scope == Scope::Local && it.name == name)?;
        let mut values = Vec::new();
        assigned(&unit.body, slot as Slot, &mut values);
        if values.is_empty() || self.stack.iter().filter(|it| self.frames[it.frame].key == class).count() > 3
        {
            return None;
        }
        self.nested_lookup(|flow| {
            let mut member = Value::default();
            flow.within(class, unit, frame, |flow| {
                values.iter().for_each(|value| member.join(&flow.evaluate(value)))
            });
            Some(member)
        })
    }

    /// A member of one of these classes, bound to the instance or the class that it is read from.
    fn member(
        &mut self,
        classes: &[(UnitKey, Option<FrameId>)],
        name: &str,
        receiver: &Value,
        site: Option<Site>,
    ) -> Option<Value> {
        let member = classes.iter().find_map(|(class, frame)| self.own_member(*class, *frame, name))?;
        let closure = member.kind.alternatives().iter().find_map(|kind| match kind {
            Kind::Function(closure) => Some(closure.unit),
            _ => None,
        });
        let Some(unit) = closure.and_then(|key| self.unit(key)) else { return Some(member) };
        Some(match (unit.kind, site) {
            (UnitKind::ClassMethod, _) => {
                let class = match self.heap.read(receiver).kind {
                    Kind::Instance { class, frame, .. } => Kind::Class(class, frame),
                    other => other,
                };
                self.partial(member, vec![Value::of(class)], Vec::new())
            }
            (UnitKind::Property, Some(site)) => self.call(&member, &Call::new(site, [receiver.clone()])),
            (UnitKind::Function, Some(_)) => self.partial(member, vec![receiver.clone()], Vec::new()),
            _ => member,
        })
    }

    pub(super) fn class_attribute(&mut self, class: UnitKey, frame: Option<FrameId>, name: &Name) -> Value {
        let lineage = self.lineage(class, frame);
        self.member(&lineage.classes, name, &Value::of(Kind::Class(class, frame)), None)
            .unwrap_or_else(Value::unknown)
    }

    /// A method of an instance, such as `__call__`, if its class defines it in the project.
    pub(super) fn special_method(&mut self, instance: &Value, name: &str, site: Site) -> Option<Value> {
        let contents = self.heap.read(instance);
        let Kind::Instance { class, frame, .. } =
            contents.kind.alternatives().iter().find(|it| matches!(it, Kind::Instance { .. }))?
        else {
            return None;
        };
        let lineage = self.lineage(*class, *frame);
        self.member(&lineage.classes, name, instance, Some(site))
    }

    pub(super) fn call_special(
        &mut self,
        instance: &Value,
        name: &str,
        arguments: &[&Value],
        site: Site,
    ) -> Option<Value> {
        let method = self.special_method(instance, name, site)?;
        Some(self.call(&method, &Call::new(site, arguments.iter().map(|it| (*it).clone()))))
    }

    pub(super) fn instance_attribute(
        &mut self,
        instance: &Value,
        kind: &Kind,
        name: &Name,
        site: Site,
    ) -> Value {
        let Kind::Instance { class, frame, is_open } = *kind else { return Value::unknown() };
        let contents = self.heap.read(instance);
        let lineage = self.lineage(class, frame);
        let mut field = match contents.field(name) {
            Some(field) if !field.kind.is_mutable() => return field.clone(),
            Some(field) => field.clone(),
            None if name == "__class__" => return Value::of(Kind::Class(class, frame)),
            None => match self.member(&lineage.classes, name, instance, Some(site)) {
                Some(member) if member.kind == Kind::Partial => return member,
                Some(member) if self.is_property(&lineage, name) => return member,
                member => {
                    let mut field = member.unwrap_or_default();
                    if is_open {
                        field.join(&self.stored_field(&lineage, name));
                    }
                    field
                }
            },
        };
        if field.is_never() {
            let inherited = lineage.foreign.iter().map(|base| Name::concat(&[base, ".", name]));
            if let Some(path) = inherited.into_iter().find(|path| catalogue::call(path).is_some()) {
                return self.partial(Value::of(Kind::Path(path)), vec![instance.clone()], Vec::new());
            }
            // The dtype tells `stored_field` that nothing was assigned. What a foreign base was given may be here.
            field.join(&Value::of(Kind::Unknown).marked(&self.heap.all_marks(&contents.item())));
        }
        if field.kind == Kind::Unknown && field.dtype == Dtype::Empty && self.reach.methods > 0 {
            field.dtype = Dtype::Unknown;
        }
        // It needs a cell, so that it can be mutated. It is as old as the instance.
        if field.kind.is_mutable() {
            let mut cells = std::mem::take(&mut field.cells);
            cells.push(self.heap.preexisting(field));
            field = Value { cells, ..Value::default() };
        }
        for cell in &instance.cells {
            self.heap.update(*cell, |object| object.set_field(name, field.clone()));
        }
        field
    }

    fn is_property(&mut self, lineage: &Lineage, name: &Name) -> bool {
        lineage.classes.iter().any(|(class, _)| {
            let children = self.unit(*class).map_or(&[][..], |unit| &unit.children);
            children.iter().any(|id| {
                self.unit(class.sibling(*id))
                    .is_some_and(|it| it.name == *name && it.kind == UnitKind::Property)
            })
        })
    }

    /// What the methods of a class may have left in a field.
    fn stored_field(&mut self, lineage: &Lineage, name: &Name) -> Value {
        let mut field = Value::default();
        let Some(methods) = self.reach.methods.checked_sub(1) else { return field };
        let reach = Reach { methods, ..self.reach };
        for (class, _) in &lineage.classes {
            let writers = crate::source::writers(self.db, class.file, class.id);
            for (id, mentions_order) in writers.get(name).into_iter().flatten() {
                if !reach.is_thorough && !mentions_order {
                    continue;
                }
                if let Some(mut value) = stored(self.db, class.file, *id, reach, name.clone()).clone() {
                    if value.kind == Kind::Unknown && value.dtype == Dtype::Empty {
                        value.kind = Kind::Never;
                    }
                    field.marks.extend(&value.marks);
                    field.join_contents(&value);
                }
            }
        }
        // Code outside the class may have assigned it too, so no test on it is decided.
        field.literal = None;
        if matches!(field.kind, Kind::None | Kind::Never) {
            field.kind = Kind::Unknown;
            field.dtype = Dtype::Unknown;
        }
        field
    }

    pub(super) fn super_attribute(
        &mut self,
        instance: &Value,
        after: UnitKey,
        name: &Name,
        site: Site,
    ) -> Value {
        let (class, frame) = match self.heap.read(instance).kind {
            Kind::Instance { class, frame, .. } | Kind::Class(class, frame) => (class, frame),
            _ => (after, None),
        };
        let lineage = self.lineage(class, frame);
        let start =
            lineage.classes.iter().position(|(class, _)| *class == after).map_or(0, |index| index + 1);
        self.member(&lineage.classes[start..], name, instance, Some(site)).unwrap_or_else(|| {
            // A foreign base's constructor is taken to do no more than keep its arguments.
            let path =
                if name == "__init__" { "builtins.list.append".into() } else { format!("super().{name}") };
            self.partial(Value::of(Kind::Path(path.into())), vec![instance.clone()], Vec::new())
        })
    }

    pub(super) fn instantiate(&mut self, class: UnitKey, frame: Option<FrameId>, call: &Call) -> Value {
        // Where only order matters, a constructor may not be followed, and its fields are then looked up.
        let is_open = !self.reach.is_thorough;
        let instance = self.heap.share(Value::of(Kind::Instance { class, frame, is_open }));
        if let Some(constructor) = self.special_method(&instance, "__init__", call.site) {
            let result = self.call(&constructor, call);
            return instance.marked(&result.marks.only(&[crate::values::Aspect::Unseen]));
        }
        let lineage = self.lineage(class, frame);
        let units: Vec<_> = lineage.classes.iter().rev().filter_map(|(class, _)| self.unit(*class)).collect();
        let mut names = units.iter().flat_map(|unit| &unit.annotated);
        let mut object = self.heap.read(&instance);
        for actual in &call.positional {
            let value = self.heap.share(actual.value.clone());
            match names.next() {
                Some(name) => object.set_field(name, value.clone()),
                None => object.parts_mut().item.join(&value),
            }
            if lineage.foreign.iter().any(|base| base.ends_with("NamedTuple")) && call.keywords.is_empty() {
                object.parts_mut().positions.push(value);
            }
        }
        for (name, actual) in &call.keywords {
            object.set_field(name, self.heap.share(actual.value.clone()));
        }
        if let Some(spread) = &call.spread {
            object.parts_mut().item.join(spread);
        }
        self.heap.set(instance.cells[0], object);
        self.call_special(&instance, "__post_init__", &[], call.site);
        instance
    }
}
