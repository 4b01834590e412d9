//! The project's classes and their instances.

use std::rc::Rc;

use super::calls::{Actual, Call};
use super::summaries::stored;
use super::{Flow, Reach};
use crate::catalogue;
use crate::ir::{ANY_FIELD, Name, Scope, Site, UnitKey, UnitKind};
use crate::values::{Dtype, FrameId, Kind, Marks, Value};

const MAX_ANCESTORS: usize = 32;
/// The modules whose classes, as bases and metaclasses, add nothing that could move.
const PLAIN_MODULES: [&str; 5] = ["builtins.", "abc.", "typing.", "enum.", "collections."];

fn is_plain(path: &str) -> bool {
    PLAIN_MODULES.iter().any(|module| path.starts_with(module))
}

/// A class and its bases, in the order in which members are looked for.
#[derive(Default)]
pub(super) struct Lineage {
    pub(super) classes: Vec<(UnitKey, Option<FrameId>)>,
    /// The qualified names of its bases outside the project. One that is not known has an empty name.
    foreign: Vec<Name>,
    /// The marks of the decorators and metaclasses that cannot be seen, which may have replaced any member.
    altered: Marks,
}

impl Lineage {
    fn of_foreign(path: Name) -> Rc<Self> {
        Rc::new(Self { foreign: vec![path], ..Self::default() })
    }

    /// A base that may have members which cannot be seen.
    pub(super) fn unseen_base(&self) -> Option<&Name> {
        self.foreign.iter().find(|base| !is_plain(base))
    }
}

impl Flow<'_> {
    pub(super) fn lineage(&mut self, class: UnitKey, frame: Option<FrameId>) -> Rc<Lineage> {
        if let Some(lineage) =
            self.lineages.get(&class).filter(|it| it.classes.first().is_none_or(|own| own.1 == frame))
        {
            return lineage.clone();
        }
        // A class that is among its own bases finds this.
        self.lineages.insert(class, Rc::default());
        let mut lineage = Lineage { classes: vec![(class, frame)], ..Lineage::default() };
        let bases = self.nested_lookup(|flow| {
            let unit = flow.unit(class)?;
            let bases: Vec<_> = flow
                .within(class, unit, frame, |flow| unit.bases.iter().map(|it| flow.evaluate(it)).collect());
            let kinds: Vec<_> = bases.iter().flat_map(|base| base.kind.alternatives()).cloned().collect();
            let of_kind = |kind| match kind {
                Kind::Class(base, frame) => flow.lineage(base, frame),
                Kind::Path(path) => Lineage::of_foreign(path),
                _ => Lineage::of_foreign(Name::empty()),
            };
            Some(kinds.into_iter().map(of_kind).collect::<Vec<_>>())
        });
        for base in bases.into_iter().flatten() {
            // A shared base comes after all that derive from it.
            lineage.classes.retain(|own| own.0 == class || !base.classes.contains(own));
            lineage.classes.extend(&base.classes);
            lineage.foreign.extend(base.foreign.iter().cloned());
            lineage.altered.extend(&base.altered);
        }
        lineage
            .altered
            .extend(&self.nested_lookup(|flow| flow.alterations(class, frame)).unwrap_or_default());
        lineage.classes.truncate(MAX_ANCESTORS);
        lineage.foreign.truncate(MAX_ANCESTORS);
        let lineage = Rc::new(lineage);
        self.lineages.insert(class, lineage.clone());
        lineage
    }

    /// The marks of a class's own decorators and metaclass, unless they are seen to hand the class back.
    fn alterations(&mut self, class: UnitKey, frame: Option<FrameId>) -> Option<Marks> {
        let unit = self.unit(class).filter(|unit| self.reach.is_thorough && !unit.decorators.is_empty())?;
        let mut marks = Marks::default();
        self.within(class, unit, frame, |flow| {
            for written in &unit.decorators {
                let (decorator, site) = (flow.evaluate(written), class.site(written.node));
                let itself = Kind::Class(class, frame);
                let is_seen = match &decorator.kind {
                    Kind::Path(path) => is_plain(path) || catalogue::call(path).is_some(),
                    Kind::Function(_) => {
                        flow.call(&decorator, &Call::new(site, [Value::of(itself.clone())])).kind == itself
                    }
                    _ => false,
                };
                if !is_seen {
                    marks.extend(
                        &flow.unseen(site, || "what a decorator or a metaclass does to a class".to_owned()),
                    );
                }
            }
        });
        Some(marks)
    }

    /// The marks of a member that the project does not define, if a base that cannot be seen may.
    pub(super) fn inherited_marks(&self, lineage: &Lineage, name: &str, site: Site) -> Marks {
        let is_known = |base: &Name| {
            let path = Name::concat(&[base, ".", name]);
            catalogue::call(&path).or_else(|| catalogue::attribute(&path)).is_some()
        };
        if lineage.unseen_base().is_none() || lineage.foreign.iter().any(is_known) {
            return Marks::default();
        }
        self.unseen(site, || format!("`.{name}`, which may come from a base class outside the project"))
    }

    /// Whether a class has one of these methods, or may get its text from a decorator or one of Python's own bases.
    pub(super) fn has_own_text(&mut self, lineage: &Lineage, methods: &[&str]) -> bool {
        let is_bare = |base: &Name| matches!(base.as_str(), "builtins.object" | "abc.ABC" | "typing.Generic");
        lineage.foreign.iter().any(|base| is_plain(base) && !is_bare(base))
            || lineage.classes.iter().filter_map(|(class, _)| self.unit(*class)).any(|class| {
                let mut own = class.variables.iter().filter(|variable| variable.scope == Scope::Local);
                !class.decorators.is_empty() || own.any(|variable| methods.contains(&variable.name.as_str()))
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
        let member = self.member(&lineage.classes, name, &Value::of(Kind::Class(class, frame)), None);
        let inherited = || {
            let is_pythons = name.starts_with("__");
            let marks = if is_pythons {
                Marks::default()
            } else {
                self.inherited_marks(&lineage, name, self.now().statement)
            };
            Value::unknown().marked(&marks)
        };
        member.unwrap_or_else(inherited).marked(&lineage.altered)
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
            None if name == "__dict__" => return self.namespace(instance),
            None => match self.member(&lineage.classes, name, instance, Some(site)) {
                Some(member) if member.kind == Kind::Partial => return member,
                Some(member) if self.is_property(&lineage, name) => return member,
                Some(member) if self.special_method(&member, "__get__", site).is_some() => {
                    return self
                        .call_special(&member, "__get__", &[instance, instance], site)
                        .unwrap_or(member);
                }
                member => {
                    let is_missing = member.is_none() && !(is_open && self.is_stored(&lineage, name));
                    let mut field = member.unwrap_or_default();
                    if is_missing && self.reach.is_thorough {
                        if let Some(value) =
                            self.call_special(instance, "__getattr__", &[&Value::text()], site)
                        {
                            return value;
                        }
                        field.marks = self.inherited_marks(&lineage, name, site);
                    }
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

    fn is_stored(&self, lineage: &Lineage, name: &Name) -> bool {
        let stores =
            |class: &UnitKey| crate::source::writers(self.db, class.file, class.id).contains_key(name);
        self.reach.is_thorough && lineage.classes.iter().any(|(class, _)| stores(class))
    }

    pub(super) fn is_property(&mut self, lineage: &Lineage, name: &Name) -> bool {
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
            let any = writers.get(ANY_FIELD).filter(|_| reach.is_thorough);
            for (id, _) in any.into_iter().flatten() {
                if let Some(object) = stored(self.db, class.file, *id, reach, Name::new_static(ANY_FIELD)) {
                    field.marks.extend(&object.marks);
                    object
                        .field(name)
                        .iter()
                        .for_each(|value| field.marks.extend(&self.heap.all_marks(value)));
                }
            }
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
        let lineage = self.lineage(class, frame);
        let mut marks = lineage.altered.clone();
        let itself = Value::of(Kind::Class(class, frame));
        if self.reach.is_thorough
            && let Some(allocator) = self.member(&lineage.classes, "__new__", &itself, None)
        {
            let made = self.call(&allocator, &call.with_receiver(Actual { value: itself, site: call.site }));
            marks.extend(&self.heap.all_marks(&made));
        }
        self.initialise(class, frame, call).marked(&marks)
    }

    fn initialise(&mut self, class: UnitKey, frame: Option<FrameId>, call: &Call) -> Value {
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
        if self.reach.is_thorough {
            for name in names {
                if object.field(name).is_none()
                    && call.spread.is_none()
                    && let Some(default) = self.member(&lineage.classes, name, &instance, None)
                {
                    object.set_field(name, self.heap.share(default));
                }
            }
        }
        self.heap.set(instance.cells[0], object);
        self.call_special(&instance, "__post_init__", &[], call.site);
        instance
    }
}
