//! The methods that Python calls without their being named, and the ways round an attribute's name.

use std::sync::Arc;

use super::Flow;
use super::calls::Call;
use crate::catalogue;
use crate::ir::{Comparison, Name, Site, UnitKind};
use crate::values::{Aspect, Closure, Kind, Mark, Marks, Source, Value};

pub(super) const TEXT_METHODS: &[&str] = &["__str__", "__repr__", "__format__"];

/// The literal of what `object()` gives.
pub(super) const BARE_OBJECT: &str = "object()";
const ADDRESS: &str = "python:address";
/// Through how many containers an object is looked for that shows its address. A list may hold itself.
const MAX_TEXT_DEPTH: u8 = 4;

pub(super) fn comparison_methods(comparison: Comparison) -> &'static [&'static str] {
    match comparison {
        Comparison::Equality => &["__eq__", "__ne__"],
        Comparison::Ordering => &["__lt__", "__le__", "__gt__", "__ge__"],
        Comparison::Membership => &["__contains__", "__eq__"],
        Comparison::Is | Comparison::IsNot => &[],
    }
}

/// The methods through which a library's function reads an object of the project.
pub(super) fn conversion_methods(function: &str) -> &'static [&'static str] {
    match function.strip_prefix("builtins.") {
        Some("repr" | "ascii") => &["__repr__"],
        Some("str" | "format" | "print" | "str.format") => TEXT_METHODS,
        Some("bool") => &["__bool__", "__len__"],
        Some("abs") => &["__abs__"],
        Some("round") => &["__round__"],
        Some("int" | "float" | "complex") => &["__int__", "__float__", "__complex__", "__index__"],
        Some(_) => &[],
        None => &["__array__", "__float__", "__index__", "__call__"],
    }
}

impl Flow<'_> {
    fn may_be_instance(&self, value: &Value) -> bool {
        let mut objects = value.cells.iter().map(|cell| self.heap.get(*cell)).chain([value]);
        objects.any(|object| object.kind.may_be(|kind| matches!(kind, Kind::Instance { .. })))
    }

    /// The marks of what an object's methods of these names give.
    pub(super) fn implicit_marks(&mut self, object: &Value, names: &[&str], site: Site) -> Marks {
        let mut marks = Marks::default();
        if names.contains(&"__repr__") {
            marks = self.address_marks(object, names, site);
        }
        if self.reach.is_thorough && self.may_be_instance(object) {
            for name in names {
                if let Some(method) = self.special_method(object, name, site) {
                    let call = Call { spread: Some(Value::unknown()), ..Call::new(site, []) };
                    let result = self.call(&method, &call);
                    marks.extend(&self.heap.all_marks(&result));
                }
            }
        }
        marks
    }

    /// The marks of the addresses in a value's text, which an object shows if it has none of these methods.
    pub(super) fn address_marks(&mut self, value: &Value, methods: &[&str], site: Site) -> Marks {
        let mut marks = Marks::default();
        if !self.reach.is_thorough {
            return marks;
        }
        let mut pending = vec![(self.heap.read(value), methods, 0)];
        while let Some((contents, methods, depth)) = pending.pop() {
            let mut shows_address =
                contents.kind == Kind::Unknown && contents.literal.as_deref() == Some(BARE_OBJECT);
            for kind in contents.kind.alternatives() {
                shows_address |= matches!(kind, Kind::Function(_));
                let Kind::Instance { class, frame, is_open } = *kind else { continue };
                let lineage = self.lineage(class, frame);
                if self.has_own_text(&lineage, methods) {
                    continue;
                }
                // One that was made elsewhere may be of a subclass.
                if is_open || lineage.unseen_base().is_some() {
                    marks
                        .extend(&self.unseen(site, || "the text of an object with no `__repr__`".to_owned()));
                } else {
                    shows_address = true;
                }
            }
            if shows_address {
                let row = catalogue::construct(ADDRESS);
                marks.add(Mark::new(Source::new(site, Some(row), ADDRESS.into()), Aspect::Bits, row.causes));
            }
            if contents.kind.is_container() && depth < MAX_TEXT_DEPTH {
                let members = [contents.item(), contents.key()];
                pending.extend(members.iter().map(|it| (self.heap.read(it), &["__repr__"][..], depth + 1)));
            }
        }
        marks
    }

    /// The marks of a method that the project does not define for this object, though a base may.
    pub(super) fn missing_method_marks(&mut self, contents: &Value, name: &str, site: Site) -> Marks {
        let Kind::Instance { class, frame, .. } = contents.kind else { return Marks::default() };
        let lineage = self.lineage(class, frame);
        self.inherited_marks(&lineage, name, site)
    }

    /// A method of a base from a library that the catalogue knows nothing of may change any field.
    pub(super) fn note_inherited_call(&mut self, receiver: &Value, method: &Value, site: Site) {
        let Kind::Instance { class, frame, .. } = self.heap.read(receiver).kind else { return };
        let is_catalogued = |base: &Name| {
            catalogue::libraries().iter().any(|library| base.split('.').next() == Some(&library.module))
        };
        if self.lineage(class, frame).unseen_base().is_some_and(|base| !is_catalogued(base)) {
            let unseen = self.heap.read(method).marks.only(&[Aspect::Unseen]);
            let unseen = unseen.filter_map(|mark| (mark.origin() == site).then(|| mark.clone()));
            let marks = self.vouch_marks(&unseen);
            self.mutate(receiver, |object| object.marks.extend(&marks));
        }
    }

    /// Runs the code that an assignment to an attribute stands for, and says whether that was a property's setter.
    pub(super) fn call_setter(&mut self, object: &Value, name: &Name, value: &Value, site: Site) -> bool {
        if !self.reach.is_thorough {
            return false;
        }
        let Kind::Instance { class, frame, .. } = self.heap.read(object).kind else { return false };
        let lineage = self.lineage(class, frame);
        if !self.is_property(&lineage, name) {
            return false;
        }
        let setter = lineage.classes.iter().find_map(|(class, frame)| {
            let mut methods = self.unit(*class)?.children.iter().map(|id| class.sibling(*id));
            let unit = methods.find(|key| {
                self.unit(*key).is_some_and(|it| {
                    it.name == *name && it.kind == UnitKind::Function && it.parameters.len() == 2
                })
            })?;
            Some(Closure { unit, frame: *frame, jit: None, mode: None })
        });
        let Some(setter) = setter else { return false };
        self.call(
            &Value::of(Kind::Function(Arc::new(setter))),
            &Call::new(site, [object.clone(), value.clone()]),
        );
        true
    }

    /// What `__dict__` and `vars` give: all the fields of an object, to read or to write.
    pub(super) fn namespace(&self, object: &Value) -> Value {
        let all = Value::unknown().marked(&self.heap.all_marks(object));
        Value { owner: object.cells.first().copied(), ..all }
    }

    /// What has been assigned to an attribute of a function, or of something outside the project.
    pub(super) fn assigned_attribute(&self, base: &Value, name: &Name) -> Option<&Value> {
        let cell = match &base.kind {
            _ if !self.reach.is_thorough => None,
            Kind::Function(closure) => self.class_fields.get(&(closure.unit, name.clone())),
            Kind::Path(path) => self.globals.get(&(self.root.file, Name::concat(&[path, ".", name]))),
            _ => None,
        };
        Some(self.heap.get(*cell?)).filter(|value| !value.is_never())
    }

    pub(super) fn assign_foreign_attribute(&mut self, path: Name, value: Value) {
        let cell = self.globals.entry((self.root.file, path));
        let cell = *cell.or_insert_with(|| self.heap.preexisting(Value::default()));
        let value = self.heap.share(value);
        self.heap.set(cell, value);
    }
}
