//! The calls whose behaviour is written here and not in their rows: mostly builtins that keep structure.

use super::Flow;
use super::calls::{Actual, Call};
use super::library::last_word;
use super::order::{Members, rejoined};
use super::threads::Handover;
use crate::catalogue::{self, Row, Rule};
use crate::ir::{Name, Operator, Passing, Site};
use crate::values::{Aspect, Dtype, Kind, Marks, Turn, Value};

/// The literal of a `range`, which numbers what it is zipped with.
const RANGE: &str = "range";
/// Library functions that round, so that a `reduce` with one is a sum.
const ARITHMETIC: [&str; 10] =
    ["add", "iadd", "sub", "subtract", "mul", "imul", "multiply", "truediv", "logaddexp", "hypot"];
/// Library functions with which a `reduce` gives one result in any order.
const COMMUTING: [&str; 9] = ["min", "max", "minimum", "maximum", "and_", "or_", "xor", "gcd", "lcm"];

impl Flow<'_> {
    /// Gives `None` if the row's data describes this call well enough.
    pub(super) fn apply_rule(
        &mut self,
        rule: Rule,
        row: &'static Row,
        name: &str,
        call: &Call,
    ) -> Option<Value> {
        // The function or the data comes after the pool, if the row names one.
        let skipped = usize::from(row.parameters.first().is_some_and(|first| first == "self"));
        let (first, site) = (call.at(0), call.site);
        let contents = self.heap.read(&first.value);
        Some(match rule {
            Rule::Decorator => {
                let is_function = contents.kind.may_be(|kind| {
                    matches!(kind, Kind::Function(_) | Kind::Partial | Kind::Class(..) | Kind::Unknown)
                });
                // `wraps(f)` makes a decorator, though it is given a function.
                if is_function && !name.ends_with(".wraps") {
                    first.value
                } else {
                    Value::of(Kind::Path("functools.cache".into()))
                }
            }
            Rule::Apply => {
                let function = call
                    .values()
                    .find(|value| matches!(self.heap.read(value).kind, Kind::Function(_) | Kind::Partial))?;
                let input = Value::unknown().marked(&self.argument_marks(call).without(&[Aspect::Order]));
                let result = self.call(function, &Call { spread: Some(input), ..Call::new(site, []) });
                result.marked(&self.argument_marks(call))
            }
            Rule::Map | Rule::StarMap => self.map(&call.after(skipped), rule == Rule::StarMap, skipped > 0),
            Rule::Submit => {
                let mut inner = call.after(skipped + 1);
                if row.parameters.iter().any(|parameter| parameter == "args") {
                    inner = self.packed_call(row, call, "kwds");
                }
                let handover = if name.contains(".Process") { Handover::Copied } else { Handover::Shared };
                let function = call.named(row, "func").cloned().unwrap_or_else(|| call.at(skipped));
                let result = self.call_as_task(&function.value, &inner, handover);
                if let Some(callback) = call.named(row, "callback").filter(|_| name.ends_with(".apply_async"))
                {
                    self.call_as_task(&callback.value, &Call::new(site, [result.clone()]), Handover::Copied);
                }
                if row.result.is_empty() {
                    result
                } else {
                    self.container(Kind::Library(&row.result), result, &Marks::default())
                }
            }
            Rule::Thread => {
                let inner = self.packed_call(row, call, "kwargs");
                self.call_as_task(&call.named(row, "target")?.value, &inner, Handover::Shared);
                Value::of(Kind::Library(&row.result))
            }
            Rule::Delay => {
                self.partial(Value::of(Kind::Path("python:task".into())), vec![first.value], Vec::new())
            }
            Rule::Member => self.members(&first.value, site).item.marked(&contents.marks),
            Rule::Collect => self.collect(row, name, call),
            Rule::Column => self.column_expression(row, name, call),
            Rule::Group => self.group(row, name, call),
            Rule::Table => self.table(row, name, call),
            Rule::SortedText => Value::text().marked(&self.argument_marks(call).positioned(site)),
            Rule::Jit => self.jit(call),
            Rule::Range | Rule::Prange => {
                let marks = self.argument_marks(call);
                // With a start or a step from a worker count, it is one worker's share of the indices.
                let counts = marks.only(&[Aspect::Count]);
                let item =
                    Value::int().marked(&if call.positional.len() > 1 { Marks::default() } else { counts });
                let kind = if rule == Rule::Prange { Kind::Prange(site) } else { Kind::List };
                let numbers = self.container(kind, item, &marks.turned(&[Aspect::Count], Aspect::Split));
                Value { literal: Some(Name::new_static(RANGE)), ..numbers }
            }
            Rule::Enumerate => {
                let members = self.members(&first.value, first.site);
                let (numbers, order) = if self.idle_index == Some(site) {
                    (members.order.only(&[Aspect::Order]).positioned(site), members.order.clone())
                } else {
                    (self.numbered(&members.order, site), members.order.filter_map(|mark| Some(mark.quiet())))
                };
                let index = Value::int().marked(&numbers.and(&self.argument_marks(&call.after(1))));
                let pair = self.tuple(vec![index, Value { turn: Turn::Distinct, ..members.item.clone() }]);
                self.container(Kind::List, pair, &order.and(&members.others))
            }
            // `zip(*pairs)` gives one sequence for each position of a pair.
            Rule::Zip
                if name == "builtins.zip"
                    && call.positional.is_empty()
                    && !contents.positions().is_empty() =>
            {
                let columns = contents
                    .positions()
                    .iter()
                    .map(|part| self.container(Kind::Tuple, part.clone(), &contents.marks))
                    .collect();
                self.tuple(columns)
            }
            Rule::Zip => {
                let members = self.zip(call, name.ends_with("product"));
                self.container(Kind::List, members.item.clone(), &members.container_marks())
            }
            Rule::Chain => self.chain(name, call),
            Rule::Sorted => {
                let members = self.sorted(&first, call);
                self.container(Kind::List, members.item.clone(), &members.container_marks())
            }
            Rule::Sort => {
                let members = self.sorted(&first, call);
                let marks = self.vouch_marks(&members.container_marks().and(&self.lasting_control()));
                let is_whole = first.value.owner.is_none();
                self.mutate(&first.value, |list| {
                    list.add_item(&Value::default());
                    if is_whole { list.marks = marks.clone() } else { list.marks.extend(&marks) }
                });
                // Of several lists that it may be, each keeps its order for a demand, but gives no more warnings.
                if is_whole && first.value.cells.len() > 1 && !marks.has(Aspect::Order) {
                    for cell in &first.value.cells {
                        self.heap.update(*cell, |list| list.marks = list.marks.with_quiet_order());
                    }
                }
                Value::none()
            }
            Rule::Extreme => self.extreme(call),
            Rule::Len => self.len(&first, site),
            Rule::Next => {
                let members = self.members(&first.value, first.site);
                let mut item = members.item.clone().marked(&members.container_marks().positioned(site));
                call.positional.iter().skip(1).for_each(|default| item.join(&default.value));
                // What is left of an iterator depends on whether this ran.
                let control = self.lasting_control().only(&[Aspect::Bits, Aspect::Count, Aspect::Unseen]);
                if !control.is_empty() {
                    self.mutate(&first.value, |iterator| iterator.marks.extend(&control));
                }
                item
            }
            Rule::Reduce => self.reduce(name, call),
            Rule::Partial => {
                let positions = call.positional.iter().skip(1).map(|actual| actual.value.clone()).collect();
                let fields =
                    call.keywords.iter().map(|(name, actual)| (name.clone(), actual.value.clone())).collect();
                let mut partial = self.partial(first.value, positions, fields);
                partial.parts_mut().item = call.spread.clone().unwrap_or_default();
                partial
            }
            Rule::Super => {
                let frame = self.frame();
                let (class, receiver) = (frame.unit.class?, frame.unit.parameters.first()?);
                let mut parent = Value::of(Kind::Super(frame.key.sibling(class)));
                parent.parts_mut().key = self.heap.get(frame.base + receiver.slot).clone();
                parent
            }
            Rule::Type => match contents.kind {
                Kind::Instance { class, frame, .. } => Value::of(Kind::Class(class, frame)),
                _ => return None,
            },
            Rule::Copy if name.ends_with("deepcopy") => self.heap.copy(&first.value, &Marks::clone),
            Rule::Copy => Value { turn: Turn::Shared, ..contents },
            Rule::Dict => self.dict(call, name.ends_with("Counter")),
            Rule::DefaultDict => {
                let mut dict = self.dict(&call.after(1), false);
                if !matches!(contents.kind, Kind::Never | Kind::None) {
                    let default = self.call(&first.value, &Call::new(site, []));
                    dict.add_item(&self.heap.share(default));
                }
                dict
            }
            Rule::FromKeys => {
                let members = self.members(&first.value, first.site);
                let value = call.positional.get(1).map_or_else(Value::none, |value| value.value.clone());
                let mut dict = self.container(Kind::Dict, value, &members.container_marks());
                dict.parts_mut().key = self.heap.share(members.item);
                dict
            }
            Rule::Get => self.get(call),
            Rule::SetDefault => {
                let default = self.heap.share(call.at(2).value);
                let key = Value { literal: None, ..call.at(1).value };
                self.store_element(&first.value, &key, default, site);
                let mut value = self.subscript(&first.value, &key, site);
                value.owner = first.value.cells.first().copied().or(first.value.owner);
                value
            }
            Rule::Keys | Rule::Values | Rule::Items => {
                let members = self.members(&first.value, first.site);
                let (kind, item) = match rule {
                    Rule::Keys => (Kind::Keys, members.item.clone()),
                    Rule::Values => (Kind::List, self.values_of(&contents)),
                    _ => {
                        let key = Value { turn: Turn::Distinct, ..members.item.clone() };
                        (
                            Kind::Keys,
                            self.tuple(vec![key, Value { turn: Turn::Own, ..self.values_of(&contents) }]),
                        )
                    }
                };
                self.container(kind, item, &members.container_marks())
            }
            Rule::Append => {
                call.values().skip(1).for_each(|item| self.append(&first.value, item.clone()));
                Value::none()
            }
            Rule::Extend => {
                self.update(&first.value, &call.after(1));
                Value::none()
            }
            Rule::Remove => {
                self.remove(&first.value, &self.argument_marks(&call.after(1)));
                Value::none()
            }
            Rule::Pop => self.pop(name, call),
            Rule::Index => {
                let order = self.members(&first.value, first.site).order;
                Value::int().marked(
                    &self.numbered(&order, site).and(&self.argument_marks(call).without(&[Aspect::Order])),
                )
            }
            Rule::SetAlgebra => {
                self.set_algebra(call, matches!(&*last_word(name), "intersection" | "difference"))
            }
        })
    }

    /// The call whose arguments are packed in the parameters `args` and `keywords` of another.
    fn packed_call(&mut self, row: &Row, call: &Call, keywords: &str) -> Call {
        let mut inner = Call::new(call.site, []);
        for (name, passing) in [("args", Passing::Star), (keywords, Passing::DoubleStar)] {
            call.named(row, name).into_iter().for_each(|it| self.pass(&mut inner, &passing, it.clone()));
        }
        inner
    }

    fn collect(&mut self, row: &'static Row, name: &str, call: &Call) -> Value {
        let position = row.parameters.iter().position(|parameter| parameter == "iterable").unwrap_or(0);
        let source = call.at(position);
        let mut members = if source.value.is_never() {
            Members::default()
        } else {
            self.members(&source.value, source.site)
        };
        for (index, other) in call
            .positional
            .iter()
            .enumerate()
            .filter(|(index, _)| *index != position && row.ignores.is_empty())
        {
            let is_predicate = index < position && other.value.kind != Kind::None;
            let value = if is_predicate {
                self.call(&other.value, &Call::new(call.site, [members.item.clone()]))
            } else {
                other.value.clone()
            };
            members.others.extend(&self.heap.all_marks(&value).without(&[Aspect::Order]));
        }
        if name == "builtins.iter" && call.positional.len() > 1 {
            members.others.extend(&self.call_back(call));
        }
        if row.result == "set" {
            return self.container(Kind::Set(Some(call.site)), members.item, &members.others);
        }
        if name.ends_with("islice") {
            members.order = members.order.positioned(call.site);
        }
        let contents = self.heap.read(&source.value);
        if matches!(&*last_word(name), "list" | "tuple") && matches!(contents.kind, Kind::List | Kind::Tuple)
        {
            return Value { kind: Kind::List, turn: Turn::Shared, ..contents };
        }
        self.container(Kind::List, members.item.clone(), &members.container_marks())
    }

    /// The tuples of a `zip`, or of a product, which pairs each member with every other.
    fn zip(&mut self, call: &Call, is_product: bool) -> Members {
        if let Some(spread) = &call.spread {
            let item = self.members(spread, call.site).item;
            let item =
                self.container(Kind::Tuple, item, &self.argument_marks(call).without(&[Aspect::Order]));
            return Members { item, ..Members::default() };
        }
        let all: Vec<_> =
            call.positional.iter().map(|actual| self.members(&actual.value, actual.site)).collect();
        let mut zipped = Members::default();
        let has_numbers = call.values().map(|value| self.heap.read(value)).any(|source| {
            let is_int_array = source.kind.library().is_some() && source.dtype == Dtype::Int;
            source.kind == Kind::List && source.literal.as_deref() == Some(RANGE)
                || is_int_array && source.marks.is_empty()
        });
        let mut mismatched = Marks::default();
        for members in &all {
            zipped.order.extend(&members.order);
            zipped.others.extend(&members.others);
            for mark in members.order.iter().filter(|mark| mark.aspect == Aspect::Order && !is_product) {
                if !all.iter().all(|other| other.order.has_from(Aspect::Order, mark.origin())) {
                    mismatched.add(mark.clone());
                }
            }
        }
        // What a member is paired with depends on its position.
        let paired = if has_numbers {
            self.numbered(&mismatched, call.site)
        } else {
            mismatched.positioned(call.site)
        };
        let parts = all.into_iter().map(|members| {
            if members.order.has(Aspect::Order) && members.order.covers(&mismatched) {
                members.item
            } else {
                members.item.marked(&paired)
            }
        });
        zipped.item = self.tuple(parts.collect());
        zipped
    }

    fn chain(&mut self, name: &str, call: &Call) -> Value {
        let (mut item, mut marks) = (Value::default(), Marks::default());
        for source in call.values() {
            let mut members = self.members(source, call.site);
            if name.ends_with("from_iterable") {
                marks.extend(&members.container_marks());
                members = self.members(&members.item, call.site);
            }
            marks.extend(&members.container_marks());
            item.join(&members.item);
        }
        self.container(Kind::List, item, &rejoined(&marks))
    }

    fn map(&mut self, call: &Call, is_starred: bool, is_pooled: bool) -> Value {
        let (function, site) = (call.at(0).value, call.site);
        let sources = Call { keywords: Vec::new(), ..call.after(1) };
        let is_single = sources.positional.len() == 1;
        let members = if is_single {
            self.members(&sources.at(0).value, sources.at(0).site)
        } else {
            self.zip(&sources, false)
        };
        let results = self.heap.share(Value::of(Kind::List));
        self.walk(members, site, true, &mut |flow, value| {
            let mut inner = Call::new(site, []);
            flow.pass(
                &mut inner,
                if is_starred || !is_single { &Passing::Star } else { &Passing::Position },
                Actual { value, site },
            );
            let result = if is_pooled {
                flow.call_as_task(&function, &inner, Handover::Copied)
            } else {
                flow.call(&function, &inner)
            };
            flow.append(&results, result);
            true
        });
        self.heap.read(&results)
    }

    /// The members in sorted order. With a key they can tie, and then keep the order that they had.
    fn sorted(&mut self, source: &Actual, call: &Call) -> Members {
        let mut members = self.members(&source.value, source.site);
        members.others.extend(&self.heap.all_marks(&members.item).without(&[Aspect::Order, Aspect::Piece]));
        match call.keyword("key").filter(|key| key.value.kind != Kind::None) {
            Some(key) => {
                let rank = self.call(&key.value, &Call::new(call.site, [members.item.clone()]));
                members.others.extend(&self.heap.all_marks(&rank).without(&[Aspect::Order]));
            }
            None => {
                self.withdraw_rows_warning(&members.order, false);
                members.order = members.order.without(&[Aspect::Order]);
            }
        }
        call.keyword("reverse").iter().for_each(|reverse| members.others.extend(&reverse.value.marks));
        members.others = members.others.turned(&[Aspect::Piece], Aspect::Bits).shaping();
        members
    }

    fn extreme(&mut self, call: &Call) -> Value {
        let mut source = call.at(0);
        if call.positional.len() > 1 {
            source.value = self.tuple(call.positional.iter().map(|actual| actual.value.clone()).collect());
        }
        let pieces = self.heap.all_marks(&source.value).only(&[Aspect::Split, Aspect::Piece]);
        let members = self.sorted(&source, call);
        let marks = members.container_marks().positioned(call.site);
        let mut extreme = Value { turn: Turn::Shared, owner: None, ..members.item }.marked(&marks);
        if !pieces.is_empty() {
            let is_other = |mark: &crate::values::Mark| {
                !pieces.iter().any(|piece| piece.origin() == mark.origin()) || mark.aspect == Aspect::Count
            };
            let moved = self.heap.all_marks(&source.value).only(&[Aspect::Bits]);
            extreme = self
                .heap
                .copy(&extreme, &|marks| marks.filter_map(|mark| is_other(mark).then(|| mark.clone())));
            extreme.marks.extend(&rejoined(&pieces).and(&moved));
        }
        call.keyword("default").iter().for_each(|default| extreme.join(&default.value));
        extreme
    }

    fn len(&mut self, source: &Actual, site: Site) -> Value {
        if let Some(length) = self.call_special(&source.value, "__len__", &[], site) {
            return Value::int().marked(&self.heap.all_marks(&length));
        }
        let contents = self.heap.read(&source.value);
        let mut marks = contents.marks.without(&[Aspect::Order]).turned(&[Aspect::Split], Aspect::Count);
        marks.extend(&self.missing_method_marks(&contents, "__len__", site));
        if contents.kind.alternatives().iter().all(|kind| kind.library().is_some_and(catalogue::is_array)) {
            marks = marks.of_shape();
        }
        if contents.kind.may_be_set() {
            marks.extend(&self.heap.inner_marks(&contents));
        }
        // The length of what a walk is filling counts its iterations so far.
        let birth = self.heap.birth_of(&source.value);
        for walk in self.walks.iter().filter(|walk| walk.time > birth && source.value.turn == Turn::Shared) {
            if source.value.cells.iter().any(|cell| walk.grown.contains(cell)) {
                marks.extend(&walk.marks.only(&[Aspect::Order]).turned(&[Aspect::Order], Aspect::Position));
            }
        }
        Value::int().marked(&marks)
    }

    /// `functools.reduce`, and `sum`.
    fn reduce(&mut self, name: &str, call: &Call) -> Value {
        let is_sum = name == "builtins.sum";
        let (source, site) = (call.at(usize::from(!is_sum)), call.site);
        let start = call
            .keyword("start")
            .or(call.positional.get(if is_sum { 1 } else { 2 }))
            .map(|start| start.value.clone());
        let members = self.members(&source.value, source.site);
        let start = start.unwrap_or_else(|| if is_sum { Value::int() } else { members.item.clone() });
        let roundings = self.roundings;
        let total = if is_sum {
            self.binary(Operator::Add, &start, &members.item, site)
        } else {
            let once = self.call(&call.at(0).value, &Call::new(site, [start, members.item.clone()]));
            self.call(&call.at(0).value, &Call::new(site, [once, members.item.clone()]))
        };
        let mut total = self.heap.read(&total);
        if total.kind.is_container() {
            let marks = if total.kind.may_be_set() { members.others } else { members.container_marks() };
            total.marks = rejoined(&total.marks.and(&marks));
            return total;
        }
        let inner_order = total.marks.only(&[Aspect::Order]);
        let marks = total.marks.without(&[Aspect::Order]).and(&members.container_marks());
        let function = match self.heap.read(&call.at(0).value).kind {
            Kind::Path(path) if !is_sum => last_word(&path),
            _ => Name::default(),
        };
        let is_arithmetic = is_sum || self.roundings > roundings || ARITHMETIC.contains(&function.as_str());
        let dtype = if COMMUTING.contains(&function.as_str()) { Dtype::Int } else { total.dtype };
        // Another function may depend on the order too, but it is no sum to warn of.
        self.muted += u32::from(!is_arithmetic);
        total.marks = self.summed(&marks, dtype, site).and(&inner_order);
        self.muted -= u32::from(!is_arithmetic);
        total.literal = None;
        total
    }
}
