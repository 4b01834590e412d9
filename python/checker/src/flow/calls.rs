//! Finds what a call calls, and what comes of one that cannot be seen.

use super::Flow;
use crate::catalogue::{self, Row, Rule};
use crate::ir::{Name, Site};
use crate::syntax::with_stack;
use crate::values::{Aspect, Kind, Marks, Value};

/// How many bound methods, partial functions and callbacks may be in progress.
const MAX_WRAPPERS: usize = 200;
/// An argument that may be of more kinds is seldom a library's method, and trying each on each receiver is slow.
const MAX_CALLBACK_KINDS: usize = 3;

#[derive(Clone)]
pub(super) struct Actual {
    pub(super) value: Value,
    pub(super) site: Site,
}

#[derive(Clone)]
pub(super) struct Call {
    pub(super) site: Site,
    pub(super) positional: Vec<Actual>,
    pub(super) keywords: Vec<(Name, Actual)>,
    /// Any of the arguments that come from a `*` or a `**` of unknown length.
    pub(super) spread: Option<Value>,
    /// Whether the call is a whole statement, and so is made for its effects.
    pub(super) is_discarded: bool,
}

impl Call {
    pub(super) fn new(site: Site, values: impl IntoIterator<Item = Value>) -> Self {
        let positional = values.into_iter().map(|value| Actual { value, site }).collect();
        Self { site, positional, keywords: Vec::new(), spread: None, is_discarded: false }
    }

    pub(super) fn keyword(&self, name: &str) -> Option<&Actual> {
        self.keywords.iter().find(|(keyword, _)| keyword == name).map(|(_, actual)| actual)
    }

    /// The argument that a row knows by this name.
    pub(super) fn named(&self, row: &Row, name: &str) -> Option<&Actual> {
        self.keyword(name).or_else(|| self.positional.get(row.parameters.iter().position(|it| it == name)?))
    }

    /// The argument at this position, or else a value that is not known.
    pub(super) fn at(&self, position: usize) -> Actual {
        let missing = || Actual { value: self.spread.clone().unwrap_or_default(), site: self.site };
        self.positional.get(position).cloned().unwrap_or_else(missing)
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &Value> {
        let actuals = self.positional.iter().chain(self.keywords.iter().map(|(_, actual)| actual));
        actuals.map(|actual| &actual.value).chain(&self.spread)
    }

    pub(super) fn with_receiver(&self, receiver: Actual) -> Self {
        let mut call = self.clone();
        call.positional.insert(0, receiver);
        call
    }

    /// The call that the first `count` arguments make of a function with the others.
    pub(super) fn after(&self, count: usize) -> Self {
        Self {
            positional: self.positional.iter().skip(count).cloned().collect(),
            is_discarded: false,
            ..self.clone()
        }
    }
}

/// Whether this library function never calls a function that it is given. Decorators use many of these.
pub(super) fn only_inspects(name: &str) -> bool {
    const BUILTINS: [&str; 12] = [
        "hasattr",
        "getattr",
        "setattr",
        "callable",
        "isinstance",
        "issubclass",
        "type",
        "id",
        "repr",
        "str",
        "dir",
        "vars",
    ];
    name.starts_with("inspect.") || BUILTINS.contains(&name.trim_start_matches("builtins."))
}

impl Flow<'_> {
    pub(super) fn partial(
        &mut self,
        callable: Value,
        positions: Vec<Value>,
        fields: Vec<(Name, Value)>,
    ) -> Value {
        let mut partial = Value::of(Kind::Partial);
        let parts = partial.parts_mut();
        parts.key = self.heap.share(callable);
        parts.positions = positions.into_iter().map(|value| self.heap.share(value)).collect();
        parts.fields = fields.into_iter().map(|(name, value)| (name, self.heap.share(value))).collect();
        partial
    }

    pub(super) fn call(&mut self, callee: &Value, call: &Call) -> Value {
        let contents = self.heap.read(callee);
        let mut result = Value::default();
        for kind in contents.kind.alternatives() {
            let followed = with_stack(|| match kind {
                Kind::None | Kind::Optional => Some(Value::default()),
                Kind::Function(closure) => Some(self.call_function(closure, call)),
                Kind::Class(class, frame) => Some(self.instantiate(*class, *frame, call)),
                Kind::Jit(jit) => Some(self.compile_and_check(*jit, &call.at(0).value)),
                Kind::Path(path) => Some(match catalogue::call(path) {
                    Some(entry) => self.call_library(path, entry, call),
                    None => self.call_unseen(path.trim_start_matches("builtins."), call),
                }),
                Kind::Partial => self.nested_call(|flow| {
                    let actual = |value: &Value| Actual { value: value.clone(), site: call.site };
                    let mut whole = call.clone();
                    whole.positional.splice(0..0, contents.positions().iter().map(actual));
                    whole
                        .keywords
                        .extend(contents.fields().iter().map(|(name, value)| (name.clone(), actual(value))));
                    if let Some(parts) = contents.parts.as_ref().filter(|parts| !parts.item.is_never()) {
                        whole.spread.get_or_insert_default().join(&parts.item);
                    }
                    Some(flow.call(&contents.key(), &whole))
                }),
                Kind::Method(name) => self.nested_call(|flow| {
                    Some(flow.call_method(Actual { value: contents.key(), site: call.site }, name, call))
                }),
                Kind::Instance { .. } => self.nested_call(|flow| {
                    let method = ["__call__", "forward"]
                        .iter()
                        .find_map(|name| flow.special_method(callee, name, call.site))?;
                    Some(flow.call(&method, call))
                }),
                Kind::Library(prefix) => {
                    let path = format!("{prefix}.__call__");
                    let whole = call.with_receiver(Actual { value: callee.clone(), site: call.site });
                    catalogue::call(&path).map(|entry| self.call_library(&path, entry, &whole))
                }
                _ => None,
            });
            let value =
                followed.unwrap_or_else(|| self.call_unseen("", call).marked(&self.heap.all_marks(callee)));
            result.join(&value);
        }
        if result.is_never() {
            result.join(&Value::of(Kind::Unknown));
        }
        result.marked(&contents.marks.without(&[Aspect::Order]))
    }

    /// Calls what a callable wraps, which may be itself.
    fn nested_call(&mut self, call: impl FnOnce(&mut Self) -> Option<Value>) -> Option<Value> {
        self.heap.spend(4);
        if self.wrappers > MAX_WRAPPERS || self.is_over_budget() {
            return None;
        }
        self.wrappers += 1;
        let result = call(self);
        self.wrappers -= 1;
        result
    }

    pub(super) fn call_method(&mut self, receiver: Actual, name: &Name, call: &Call) -> Value {
        let contents = self.heap.read(&receiver.value);
        if name == "start"
            && let Some(started) = self.start_thread(&receiver.value, call.site)
        {
            return started;
        }
        if let Some(assigned) = self.assigned_attribute(&receiver.value, name).cloned() {
            return self.call(&assigned, call);
        }
        let whole = call.with_receiver(receiver.clone());
        let mut result = Value::default();
        let mut has_members = false;
        for kind in contents.kind.alternatives() {
            let prefixes = match kind {
                Kind::None | Kind::Optional => continue,
                Kind::Unknown if contents.field(name).is_none() => self.guess_receiver(name, call),
                _ if kind.prefix().is_some() => kind.prefix().into_iter().collect(),
                _ => {
                    has_members = true;
                    continue;
                }
            };
            let mut is_known = false;
            for prefix in prefixes {
                let path = Name::concat(&[prefix, ".", name]);
                if let Some(entry) = catalogue::call(&path) {
                    result.join(&self.call_library(&path, entry, &whole));
                    is_known = true;
                }
            }
            if !is_known {
                result.join(&self.call_unseen(&Name::concat(&[".", name]), &whole));
            }
        }
        if has_members {
            let method = self.attribute(&receiver.value, name, call.site);
            if call.is_discarded && self.reach.is_thorough {
                self.note_inherited_call(&receiver.value, &method, call.site);
            }
            result.join(&self.call(&method, call));
        }
        if result.is_never() {
            result.join(&Value::of(Kind::Unknown).marked(&contents.marks));
        }
        result
    }

    /// The kinds that a receiver of unknown kind may be, given the method that is called on it.
    fn guess_receiver(&self, name: &str, call: &Call) -> Vec<&'static str> {
        let entry = |prefix: &str| catalogue::call(&Name::concat(&[prefix, ".", name]));
        let arrays: Vec<_> =
            self.imported_arrays().iter().copied().filter(|prefix| entry(prefix).is_some()).collect();
        let own =
            ["builtins.dict", "builtins.list", "builtins.str", "builtins.set", "builtins.float", "io.File"];
        let Some((prefix, own)) = own.into_iter().find_map(|prefix| Some((prefix, entry(prefix)?))) else {
            return arrays;
        };
        let is_preferred = match own.rows[0].rule {
            Some(Rule::Append | Rule::Extend | Rule::Remove | Rule::Sort) => call.is_discarded,
            Some(Rule::SetAlgebra) => call.values().any(|value| self.heap.read(value).kind.may_be_set()),
            Some(_) => true,
            // `key.partition("_")` is not NumPy's.
            None => prefix == "builtins.str" && call.at(0).value.kind == Kind::Text,
        };
        if arrays.is_empty() || is_preferred { vec![prefix] } else { arrays }
    }

    /// The marks of all the arguments, for a result that may depend on them in any way.
    pub(super) fn argument_marks(&self, call: &Call) -> Marks {
        call.values().fold(Marks::default(), |all, value| all.and(&self.heap.all_marks(value)))
    }

    pub(super) fn call_unseen(&mut self, name: &str, call: &Call) -> Value {
        if !self.reach.is_thorough {
            return Value::unknown().marked(&self.argument_marks(call).only(&[Aspect::Member]));
        }
        let unseen = self.unseen(call.site, || match name {
            "" => "a call of something that is not known".to_owned(),
            _ => format!("`{name}`, which is neither in the catalogue nor in the project"),
        });
        // Whether the call would keep an order or a split, or forget it, is as unknown as the rest.
        let given = self.argument_marks(call);
        let mut marks = given.without(&[Aspect::Order, Aspect::Split]).and(&unseen);
        marks.extend(&given.only(&[Aspect::Order, Aspect::Split]).filter_map(|mark| Some(mark.quiet())));
        self.may_raise(&unseen);
        // It decides whether its callbacks run, and how often.
        let (outer, deciding) =
            (self.now().inherited.clone(), if self.muted > 0 { Marks::default() } else { unseen });
        self.now_mut().inherited.extend(&deciding);
        if !only_inspects(name) {
            marks.extend(&self.call_back(call));
        }
        let marks = marks.shaping();
        self.now_mut().inherited = outer;
        let vouched = self.vouch_marks(&marks).without(&[Aspect::Order, Aspect::Split, Aspect::Member]);
        let is_namespace =
            |kind: &Kind| matches!(kind, Kind::Class(..) | Kind::Module { .. } | Kind::Path(_));
        if matches!(name, "exec" | "globals")
            || name == "setattr" && call.at(0).value.kind.may_be(is_namespace)
        {
            self.upset(&vouched);
        }
        if name == "vars" {
            return self.namespace(&call.at(0).value).marked(&marks);
        }
        if call.is_discarded {
            // An argument may be a list or a dictionary that is written out round the objects.
            for value in call.values().flat_map(|value| value.children().chain([value])) {
                self.mutate(value, |object| object.marks.extend(&vouched));
            }
        } else if let Some(out) = call.keyword("out") {
            self.mutate(&out.value, |object| object.marks.extend(&vouched));
        }
        Value::unknown().marked(&marks)
    }

    /// Notes a call that may assign to any variable, so that all that follows depends on it.
    pub(super) fn upset(&mut self, marks: &Marks) {
        self.stack.iter_mut().for_each(|activation| activation.returned_under.extend(marks));
        self.upset_by.extend(marks);
    }

    /// Calls the functions among the arguments, as a library may, and gives the marks of their results.
    pub(super) fn call_back(&mut self, call: &Call) -> Marks {
        let mut marks = Marks::default();
        let is_thorough = self.reach.is_thorough;
        for value in call.values().filter(|_| is_thorough) {
            let is_callable = |kind: &Kind| match kind {
                Kind::Path(path) => {
                    catalogue::call(path).is_some_and(|it| it.rows.iter().any(|row| !row.causes.is_empty()))
                }
                _ => matches!(kind, Kind::Function(_) | Kind::Partial | Kind::Method(_)),
            };
            let kind = self.heap.read(value).kind;
            if kind.may_be(is_callable) {
                let is_own = kind.may_be(|kind| matches!(kind, Kind::Function(_) | Kind::Partial));
                if !is_own && kind.alternatives().len() > MAX_CALLBACK_KINDS {
                    marks.extend(&self.beyond_limits(call.site));
                    continue;
                }
                let input = Value::unknown()
                    .marked(&self.argument_marks(call).without(&[Aspect::Order, Aspect::Split]));
                let result = self.nested_call(|flow| {
                    // The receiver of a method may be that method, which would then be called back without end.
                    if std::mem::replace(&mut flow.now_mut().is_calling_back, true) {
                        return None;
                    }
                    let result = flow.call(value, &Call { spread: Some(input), ..Call::new(call.site, []) });
                    flow.now_mut().is_calling_back = false;
                    Some(result)
                });
                marks.extend(
                    &result
                        .map_or_else(|| self.beyond_limits(call.site), |result| self.heap.all_marks(&result)),
                );
            }
        }
        marks
    }
}
