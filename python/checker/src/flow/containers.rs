//! Python's lists, sets and dictionaries.

use super::Flow;
use super::calls::Call;
use super::stores::without_members;
use crate::ir::Site;
use crate::values::{Aspect, Dtype, Kind, Marks, StepKind, Turn, Value};

/// The literal of a `Counter`, whose `update` counts.
const COUNTER: &str = "Counter";

impl Flow<'_> {
    pub(super) fn container(&mut self, kind: Kind, item: Value, marks: &Marks) -> Value {
        let mut container = Value::of(kind).marked(marks);
        container.parts_mut().item = Value { owner: None, ..self.heap.share(item) };
        container
    }

    pub(super) fn tuple(&mut self, parts: Vec<Value>) -> Value {
        let mut tuple = Value::of(Kind::Tuple);
        tuple.parts_mut().positions = parts.into_iter().map(|part| self.heap.share(part)).collect();
        tuple
    }

    pub(super) fn note_growth(&mut self, container: &Value) {
        self.walks.iter_mut().for_each(|walk| walk.grown.extend(&container.cells));
    }

    pub(super) fn append(&mut self, container: &Value, item: Value) {
        self.add_members(container, item, &Marks::default());
    }

    /// Adds members that come with marks for the container, such as those of their order.
    fn add_members(&mut self, container: &Value, mut item: Value, marks: &Marks) {
        self.stored_number(&mut item);
        self.note_growth(container);
        let walks = self.walks_sharing(container);
        let kept = if container.turn == Turn::Shared { walks.clone() } else { self.walks_over(0) };
        // Members that are all alike have no order.
        let varying = self.heap.all_marks(&item).and(marks);
        let is_constant = item.literal.is_some()
            && varying.is_empty()
            && self.now().comprehensions.last() == Some(container);
        let item = self.share_without_members(self.stepped(item, StepKind::Stored), &kept);
        let order = if is_constant { walks.without(&[Aspect::Order]) } else { walks.clone() };
        let control = self.lasting_control().filter_map(|mark| {
            (mark.aspect != Aspect::Piece || !walks.has_from(Aspect::Split, mark.origin()))
                .then(|| mark.clone())
        });
        let marks = self.vouch_marks(&without_members(marks, &kept).and(&order).and(&control));
        let marks = marks.stepped(StepKind::Stored, self.now().statement);
        self.mutate(container, |object| {
            object.add_item(&item);
            object.marks.extend(&if object.kind.may_be_set() {
                marks.without(&[Aspect::Order, Aspect::Split])
            } else {
                marks.clone()
            });
        });
    }

    /// Adds an entry to a dictionary that is being made.
    pub(super) fn put(&mut self, dict: &Value, key: Value, value: Value) {
        let name = key.known_text().cloned();
        let key = self.heap.share(Value { literal: None, ..key });
        self.mutate(dict, |object| {
            object.parts_mut().key.join(&key);
            match name.as_ref().filter(|_| object.fields().len() < 48) {
                Some(name) => object.set_field(name, value.clone()),
                None => object.add_item(&value),
            }
        });
    }

    pub(super) fn extend(&mut self, container: &Value, source: &Value, site: Site) {
        let members = self.members(source, site);
        let (target, contents) = (self.heap.read(container), self.heap.read(source));
        if target.kind != Kind::Dict {
            let marks = members.container_marks();
            return self.add_members(container, members.item, &marks);
        }
        let pair = self.heap.read(&members.item);
        let (key, value) = match (&contents.kind, pair.positions()) {
            (Kind::Dict, _) => {
                (contents.key(), contents.parts.as_ref().map(|parts| parts.item.clone()).unwrap_or_default())
            }
            _ if target.literal.as_deref() == Some(COUNTER) => {
                (members.item.clone(), Value::int().marked(&self.heap.all_marks(&members.item)))
            }
            (_, [key, value]) => (key.clone().marked(&pair.marks), value.clone().marked(&pair.marks)),
            _ => (
                Value::unknown(),
                Value::unknown().marked(&self.heap.all_marks(source).without(&[Aspect::Order])),
            ),
        };
        let key = self.share_without_members(key, &self.walks_over(0));
        self.add_members(container, value, &members.container_marks());
        self.mutate(container, |object| {
            object.parts_mut().key.join(&key);
            if contents.kind == Kind::Dict {
                contents.fields().iter().for_each(|(name, value)| object.set_field(name, value.clone()));
            }
        });
    }

    /// Takes out members, which ones depending on these marks.
    pub(super) fn remove(&mut self, container: &Value, marks: &Marks) {
        let marks = marks.without(&[Aspect::Member, Aspect::Order]).and(&self.lasting_control());
        self.mutate(container, |object| {
            object.add_item(&Value::default());
            object.marks.extend(&marks);
        });
    }

    /// The value under a key.
    pub(super) fn entry(&self, dict: &Value, key: &Value) -> Value {
        let value = match (key.known_text(), &dict.parts) {
            (Some(name), Some(parts)) => {
                let mut value = parts.item.clone();
                dict.field(name).iter().for_each(|field| value.join(field));
                value
            }
            _ => dict.item(),
        };
        value.marked(&dict.marks.without(&[Aspect::Order]).turned(&[Aspect::Split], Aspect::Piece))
    }

    /// The values of a dictionary, or of something that may be one.
    pub(super) fn values_of(&self, dict: &Value) -> Value {
        let mut item = dict.item();
        if dict.kind != Kind::Dict {
            item.join(&Value::unknown().marked(&self.heap.inner_marks(dict)));
        }
        item
    }

    pub(super) fn get(&mut self, call: &Call) -> Value {
        let (dict, key) = (self.heap.read(&call.at(0).value), self.heap.read(&call.at(1).value));
        let mut value = self.entry(&dict, &key);
        if dict.kind != Kind::Dict {
            value.join(&self.values_of(&dict));
        }
        let default = call.positional.get(2).map_or_else(Value::none, |default| default.value.clone());
        if dict.kind != Kind::Dict || key.known_text().is_none_or(|name| dict.field(name).is_none()) {
            value.join(&default);
        }
        value.marked(&self.heap.all_marks(&key).shaping())
    }

    pub(super) fn pop(&mut self, name: &str, call: &Call) -> Value {
        let container = call.at(0);
        let contents = self.heap.read(&container.value);
        let is_by_key = call.positional.len() > 1 && !contents.kind.may_be(|kind| *kind == Kind::List);
        let value = if is_by_key && !name.ends_with("popitem") {
            self.get(call)
        } else {
            let members = self.members(&container.value, container.site);
            let item = if name.ends_with("popitem") {
                self.tuple(vec![members.item.clone(), self.values_of(&contents)])
            } else {
                members.item.clone()
            };
            item.marked(&members.container_marks().positioned(call.site))
        };
        // Which members are left depends on the order too.
        let left = if is_by_key { Marks::default() } else { value.marks.only(&[Aspect::Bits]) };
        let marks = left.and(&self.argument_marks(&call.after(1)));
        self.remove(&container.value, &marks);
        value
    }

    /// A union, an intersection or a difference. If `is_subset`, its members are among the first operand's.
    pub(super) fn set_algebra(&mut self, call: &Call, is_subset: bool) -> Value {
        let (mut item, mut marks) = (Value::default(), Marks::default());
        for (index, operand) in call.values().enumerate() {
            let members = self.members(operand, call.site);
            marks.extend(&members.others);
            if index == 0 || !is_subset {
                item.join(&members.item);
            } else {
                marks.extend(&self.heap.all_marks(&members.item));
            }
        }
        // A set that is only added to was still made where it was.
        let made = match self.heap.read(&call.at(0).value).kind {
            Kind::Set(made) if call.site == self.now().statement => made,
            _ => Some(call.site),
        };
        self.container(Kind::Set(made), item, &marks)
    }

    /// `dict(…)`, and a `Counter` if `counts`.
    pub(super) fn dict(&mut self, call: &Call, counts: bool) -> Value {
        let dict =
            self.heap.share(Value { literal: counts.then(|| COUNTER.into()), ..Value::of(Kind::Dict) });
        if counts && self.heap.read(&call.at(0).value).kind != Kind::Dict {
            let members = self.members(&call.at(0).value, call.at(0).site);
            let count = Value::new(Kind::Number, Dtype::Int).marked(&self.heap.all_marks(&members.item));
            self.put(&dict, members.item.clone(), count);
            return self.heap.read(&dict).marked(&members.container_marks());
        }
        self.update(&dict, call);
        self.heap.read(&dict)
    }

    pub(super) fn update(&mut self, container: &Value, call: &Call) {
        call.positional.iter().for_each(|source| self.extend(container, &source.value, source.site));
        call.spread.iter().for_each(|spread| self.extend(container, spread, call.site));
        for (name, actual) in &call.keywords {
            let value = self.heap.share(actual.value.clone());
            self.put(container, Value { literal: Some(name.clone()), ..Value::text() }, value);
        }
    }
}
