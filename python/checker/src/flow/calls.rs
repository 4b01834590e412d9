//! Calls: of the project's functions, which are followed, and of everything else.

use std::sync::Arc;

use super::Flow;
use crate::catalogue::{self, Row, Rule};
use crate::ir::{Expr, ExprKind, Name, Operator, Parameter, ParameterKind, Site, UnitKey, UnitKind};
use crate::syntax::with_stack;
use crate::values::{Aspect, Closure, Dtype, FrameId, Jit, Kind, Marks, StepKind, Value};

const MAX_CALL_DEPTH: usize = 100;
/// Where only order matters, calls are followed this deep, and only into functions that may have to do with it.
const MAX_ORDER_DEPTH: usize = 4;
/// A function of no more nodes than this may only hand on what another gives.
const SMALL_FUNCTION: u32 = 16;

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

impl<'db> Flow<'db> {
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
                Kind::None => Some(Value::default()),
                Kind::Function(closure) => Some(self.call_function(closure, call)),
                Kind::Class(class, frame) => Some(self.instantiate(*class, *frame, call)),
                Kind::Jit(jit) => Some(self.compile(*jit, &call.at(0).value)),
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
        if self.wrappers > 2 * MAX_CALL_DEPTH || self.is_over_budget() {
            return None;
        }
        self.wrappers += 1;
        let result = call(self);
        self.wrappers -= 1;
        result
    }

    pub(super) fn call_method(&mut self, receiver: Actual, name: &Name, call: &Call) -> Value {
        let contents = self.heap.read(&receiver.value);
        let whole = call.with_receiver(receiver.clone());
        let mut result = Value::default();
        let mut has_members = false;
        for kind in contents.kind.alternatives() {
            let prefixes = match kind {
                Kind::None => continue,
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
            Some(Rule::SetAlgebra) => false,
            Some(_) => true,
            None => false,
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
        let mut marks = self.argument_marks(call).without(&[Aspect::Order, Aspect::Split]).and(&unseen);
        marks.extend(
            &self
                .argument_marks(call)
                .only(&[Aspect::Order, Aspect::Split])
                .filter_map(|mark| Some(mark.quiet())),
        );
        marks.extend(&self.call_back(call));
        let vouched = self.vouch_marks(&marks).without(&[Aspect::Order, Aspect::Split, Aspect::Member]);
        if call.is_discarded {
            call.values().for_each(|value| self.mutate(value, |object| object.marks.extend(&vouched)));
        } else if let Some(out) = call.keyword("out") {
            self.mutate(&out.value, |object| object.marks.extend(&vouched));
        }
        Value::unknown().marked(&marks)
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
            if self.heap.read(value).kind.may_be(is_callable) {
                let input = Value::unknown()
                    .marked(&self.argument_marks(call).without(&[Aspect::Order, Aspect::Split]));
                let result = self.nested_call(|flow| {
                    Some(flow.call(value, &Call { spread: Some(input), ..Call::new(call.site, []) }))
                });
                marks.extend(
                    &result
                        .map_or_else(|| self.beyond_limits(call.site), |result| self.heap.all_marks(&result)),
                );
            }
        }
        marks
    }

    fn may_carry_order(&self, value: &Value) -> bool {
        let contents = self.heap.read(value);
        contents.kind.may_be_set() || !contents.marks.is_empty()
    }

    fn call_function(&mut self, closure: &Closure, call: &Call) -> Value {
        let unfollowed =
            |flow: &Self| Value::unknown().marked(&flow.argument_marks(call).without(&[Aspect::Order]));
        let Some(unit) = self.unit(closure.unit) else { return self.call_unseen("", call) };
        if !self.reach.is_thorough {
            let matters = unit.mentions_order
                || unit.mentions_prange
                || unit.size <= SMALL_FUNCTION
                || closure.frame.is_some() && !self.walks.is_empty()
                || call.values().any(|value| self.may_carry_order(value));
            if !matters || self.stack.len() > MAX_ORDER_DEPTH {
                return unfollowed(self);
            }
        }
        if self.stack.len() > MAX_CALL_DEPTH || self.is_over_budget() {
            return unfollowed(self).marked(&self.beyond_limits(call.site));
        }
        // Two levels of a recursion have shown its origins, so the third only hands on its arguments.
        let levels = self
            .stack
            .iter()
            .map(|it| self.frames[it.frame])
            .filter(|it| it.key == closure.unit && it.parent == closure.frame);
        if levels.count() >= if self.reach.is_thorough { 2 } else { 1 } {
            return Value { dtype: Dtype::Empty, ..unfollowed(self) };
        }
        self.db.unwind_if_revision_cancelled();
        // A plain function that compiled code calls is compiled with it, but not in parallel.
        let jit = closure.jit.or(self.frame().jit.map(|jit| Jit { is_parallel: false, ..jit }));
        self.enter(closure.unit, unit, closure.frame, Some(call.site));
        self.frames.last_mut().expect("just entered").jit = jit;
        self.bind_arguments(call);
        let mut result = self.run_body();
        self.stack.pop();
        result.marks = result.marks.stepped(StepKind::Returned, call.site);
        result
    }

    fn bind_arguments(&mut self, call: &Call) {
        let unit = self.frame().unit;
        let name_of = |parameter: &Parameter| &unit.variables[parameter.slot as usize].name;
        let mut positional = call.positional.iter();
        for parameter in &unit.parameters {
            let actual = match parameter.kind {
                ParameterKind::Positional => positional.next().or_else(|| call.keyword(name_of(parameter))),
                ParameterKind::KeywordOnly => call.keyword(name_of(parameter)),
                ParameterKind::Rest | ParameterKind::Keywords => None,
            };
            let value = match (parameter.kind, actual) {
                (_, Some(Actual { value, site })) => {
                    Value { marks: value.marks.stepped(StepKind::Passed, *site), ..value.clone() }
                }
                (ParameterKind::Rest, _) => {
                    let mut rest = Value::of(Kind::Tuple);
                    rest.parts_mut().positions =
                        positional.by_ref().map(|it| self.heap.share(it.value.clone())).collect();
                    call.spread.iter().for_each(|spread| rest.add_item(spread));
                    rest
                }
                (ParameterKind::Keywords, _) => {
                    let mut rest = Value::of(Kind::Dict);
                    rest.parts_mut().key = Value::text();
                    for (name, actual) in &call.keywords {
                        if unit.parameters.iter().all(|parameter| name_of(parameter) != name) {
                            rest.set_field(name, self.heap.share(actual.value.clone()));
                        }
                    }
                    call.spread.iter().for_each(|spread| rest.add_item(spread));
                    rest
                }
                (_, None) => {
                    let default = parameter.default.as_ref().filter(|_| call.spread.is_none());
                    default
                        .map(|it| self.evaluate(it))
                        .or_else(|| call.spread.clone())
                        .unwrap_or_else(Value::unknown)
                }
            };
            self.bind_parameter(parameter, value);
        }
    }

    fn bind_parameter(&mut self, parameter: &'db Parameter, mut value: Value) {
        let is_single = matches!(parameter.kind, ParameterKind::Positional | ParameterKind::KeywordOnly);
        if let Some(annotation) = parameter.annotation.as_ref().filter(|_| is_single) {
            let contents = self.heap.read(&value);
            // An alias keeps its cells, so that writes to it reach the caller.
            if contents.kind == Kind::Unknown && value.cells.is_empty() {
                value = self.annotated(annotation).marked(&self.heap.all_marks(&contents));
            }
        }
        self.observe(parameter.node, &value);
        let value = self.heap.share(value);
        self.heap.set(self.frame().base + parameter.slot, value);
    }

    /// A value of the type that an annotation names.
    fn annotated(&mut self, annotation: &'db Expr) -> Value {
        let (outer, arguments) = match &annotation.kind {
            ExprKind::Binary(Operator::BitOr, left, right) => {
                let mut either = with_stack(|| self.annotated(left));
                either.join(&self.annotated(right));
                return Value { literal: None, ..either };
            }
            ExprKind::Subscript(outer, inner) => match &inner.kind {
                ExprKind::Display(_, arguments) => (&**outer, &arguments[..]),
                _ => (&**outer, std::slice::from_ref(&**inner)),
            },
            ExprKind::Variable(_) | ExprKind::Attribute(..) | ExprKind::Literal(..) => (annotation, &[][..]),
            _ => return Value::unknown(),
        };
        let path = match self.evaluate(outer).kind {
            Kind::None => return Value::of(Kind::None),
            Kind::Class(class, frame) => return Value::of(Kind::Instance { class, frame, is_open: true }),
            Kind::Path(path) => path,
            _ => return Value::unknown(),
        };
        let mut argument =
            |index: usize| arguments.get(index).map_or_else(Value::unknown, |it| self.annotated(it));
        let (kind, key, item) = match path.rsplit('.').next().unwrap_or_default().to_lowercase().as_str() {
            "optional" => {
                let mut either = argument(0);
                either.join(&Value::of(Kind::None));
                return either;
            }
            "str" => return Value::text(),
            "set" | "frozenset" | "abstractset" => (Kind::Set(None), Value::default(), argument(0)),
            "list" | "sequence" => (Kind::List, Value::default(), argument(0)),
            "dict" | "mapping" => (Kind::Dict, argument(0), argument(1)),
            "ndarray" if path.starts_with("numpy.") => {
                return Value::new(Kind::Library(crate::values::NUMPY_ARRAY), argument(0).dtype);
            }
            _ => {
                return match (catalogue::kind_named(&path), Dtype::named(&path)) {
                    (Some(kind), _) => Value::new(Kind::Library(kind), Dtype::Unknown),
                    (None, Dtype::Unknown | Dtype::Text) => Value::unknown(),
                    (None, dtype) => Value::new(Kind::Number, dtype),
                };
            }
        };
        let mut container = self.container(kind, item, &Marks::default());
        container.parts_mut().key = key;
        container
    }

    /// Runs the body of the current activation, and leaves the heap as any of its exits does.
    fn run_body(&mut self) -> Value {
        let frame = self.frame();
        if frame.unit.is_generator {
            self.now_mut().yielded = self.heap.share(Value::of(Kind::List));
        }
        self.now_mut().start = self.heap.checkpoint();
        let falls_through = self.block(&frame.unit.body);
        let start = self.now().start;
        let mut paths = std::mem::take(&mut self.now_mut().returns);
        if !paths.is_empty() {
            if falls_through {
                paths.push(self.heap.changes(start));
            }
            self.heap.undo(start);
            if frame.unit.children.is_empty() && self.stack.len() > 1 {
                let variables = frame.base..frame.base + frame.unit.variables.len() as u32;
                paths.iter_mut().for_each(|path| path.retain(|(cell, _)| !variables.contains(cell)));
            }
            self.heap.merge(paths);
        }
        let now = self.now_mut();
        if falls_through {
            now.result.join(&Value::none());
        }
        std::mem::take(if frame.unit.is_generator { &mut now.yielded } else { &mut now.result })
    }

    /// Runs a unit with inputs for its parameters, and then the functions in it. Gives its `self`.
    pub(super) fn run_alone(&mut self, key: UnitKey, parent: Option<FrameId>) -> Value {
        let Some(unit) = self.unit(key) else { return Value::default() };
        self.enter(key, unit, parent, None);
        let id = self.now().frame;
        if !unit.decorators.is_empty() && (self.reach.is_thorough || unit.mentions_prange) {
            let decorated = self.decorate(Closure { unit: key, frame: parent, jit: None });
            self.frames[id].jit = self.jit_of(&decorated, key);
        }
        let mut receiver = Value::default();
        for (index, parameter) in unit.parameters.iter().enumerate() {
            let class = unit.class.filter(|_| index == 0).map(|class| key.sibling(class));
            let value = match (parameter.kind, class, unit.kind) {
                (ParameterKind::Rest, ..) => self.container(Kind::Tuple, Value::unknown(), &Marks::default()),
                (ParameterKind::Keywords, ..) => {
                    self.container(Kind::Dict, Value::unknown(), &Marks::default())
                }
                (_, Some(class), UnitKind::ClassMethod) => Value::of(Kind::Class(class, parent)),
                (_, Some(class), UnitKind::Function | UnitKind::Property) => {
                    let is_open = unit.name != "__init__";
                    receiver = self.heap.share(Value::of(Kind::Instance { class, frame: parent, is_open }));
                    receiver.clone()
                }
                _ => Value::unknown(),
            };
            self.bind_parameter(parameter, value);
        }
        self.run_body();
        self.stack.pop();
        if parent.is_some() || !matches!(unit.kind, UnitKind::Module | UnitKind::Class) {
            let scope = if unit.kind == UnitKind::Class { parent } else { Some(id) };
            for child in unit.children.iter().map(|child| key.sibling(*child)) {
                // A lambda has no contract, and is followed where it is called.
                let Some(inner) = self.unit(child).filter(|inner| inner.name != "lambda") else { continue };
                self.budget += 40 * inner.size as usize;
                let before = self.heap.checkpoint();
                with_stack(|| self.run_alone(child, scope));
                self.heap.undo(before);
            }
        }
        receiver
    }

    /// Applies a function's decorators.
    pub(super) fn decorate(&mut self, closure: Closure) -> Value {
        let (key, parent) = (closure.unit, closure.frame);
        let mut function = Value::of(Kind::Function(Arc::new(closure)));
        let Some(unit) = self.unit(key).filter(|unit| self.reach.is_thorough || unit.mentions_prange) else {
            return function;
        };
        if self.stack.len() > MAX_CALL_DEPTH || self.is_over_budget() {
            return function.marked(&self.beyond_limits(key.site(0)));
        }
        self.within(key, unit, parent, |flow| {
            for written in unit.decorators.iter().rev() {
                let (decorator, site) = (flow.evaluate(written), key.site(written.node));
                let is_known = |kind: &Kind| match kind {
                    Kind::Path(path) => catalogue::call(path).is_some(),
                    _ => *kind != Kind::Unknown,
                };
                let contents = flow.heap.read(&decorator);
                if let Kind::Library(_) = contents.kind {
                    // A context manager, such as `torch.no_grad()`, leaves the function as it is.
                } else if contents.kind.may_be(is_known) {
                    function = flow.call(&decorator, &Call::new(site, [function.clone()]));
                } else {
                    // The function is still followed, and it may be compiled.
                    function =
                        flow.compile(Jit { is_parallel: unit.mentions_prange, fastmath: None }, &function);
                    function.marks.extend(&flow.unseen(site, || "a decorator that is not known".to_owned()));
                }
            }
        });
        function
    }
}
