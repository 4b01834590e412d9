//! Expressions, other than operators.

use super::Flow;
use super::calls::{Actual, Call};
use super::implicit::{TEXT_METHODS, comparison_methods};
use crate::catalogue;
use crate::ir::{Argument, Collection, Expr, ExprKind, Literal, Name, Passing, Site};
use crate::syntax::with_stack;
use crate::values::{Aspect, Dtype, Kind, Marks, Turn, Value};

/// The members of a longer display are not kept apart.
const MAX_POSITIONS: usize = 16;

fn literal(kind: Literal, text: Option<&Name>) -> Value {
    let value = match kind {
        Literal::None => Value::none(),
        Literal::Int => Value::int(),
        Literal::Float => Value::new(Kind::Number, Dtype::Float),
        Literal::Complex => Value::new(Kind::Number, Dtype::Complex),
        Literal::Text => Value {
            is_on_gpu: text.is_some_and(|it| it == "cuda" || it.starts_with("cuda:")),
            ..Value::text()
        },
    };
    Value { literal: text.cloned(), ..value }
}

fn empty(collection: Collection, site: Site) -> Value {
    Value::of(match collection {
        Collection::List => Kind::List,
        Collection::Tuple => Kind::Tuple,
        Collection::Set => Kind::Set(Some(site)),
        Collection::Dict => Kind::Dict,
    })
}

/// Whether a function, or the method of a receiver, runs coroutines side by side.
fn is_scheduler(head: &Value, method: Option<&Name>) -> bool {
    let word = match (method, &head.kind) {
        (Some(name), _) => name.as_str(),
        (None, Kind::Path(path)) => path.strip_prefix("asyncio.").unwrap_or_default(),
        _ => "",
    };
    matches!(word, "create_task" | "ensure_future")
        || word == "gather" && matches!(&head.kind, Kind::Path(path) if path.starts_with("asyncio"))
}

impl<'db> Flow<'db> {
    pub(super) fn evaluate(&mut self, expression: &'db Expr) -> Value {
        self.heap.spend(1);
        let value = match &expression.kind {
            ExprKind::Literal(kind, text) => return literal(*kind, text.as_ref()),
            _ => with_stack(|| self.compute(expression)),
        };
        self.observe(expression.node, &value);
        value
    }

    fn compute(&mut self, expression: &'db Expr) -> Value {
        let site = self.site(expression.node);
        match &expression.kind {
            ExprKind::Broken => {
                Value::unknown().marked(&self.unseen(site, || "code that does not parse".to_owned()))
            }
            ExprKind::Literal(kind, text) => literal(*kind, text.as_ref()),
            ExprKind::Variable(slot) => self.load(*slot, site),
            ExprKind::Definition(definition) => {
                self.define(site.unit.file, Some(self.now().frame), definition, site)
            }
            ExprKind::Attribute(base, name) => {
                let base = self.evaluate(base);
                let mut value = self.attribute(&base, name, site);
                self.assigned_attribute(&base, name).iter().for_each(|assigned| value.join(assigned));
                value
            }
            ExprKind::Subscript(base, index) => {
                let (base, index) = (self.evaluate(base), self.evaluate(index));
                self.subscript(&base, &index, site)
            }
            ExprKind::Slice(bounds) => {
                // Bounds that come from a worker count cut out one worker's share.
                let marks = self.marks_of_all(bounds, &["__index__"]).turned(&[Aspect::Count], Aspect::Piece);
                Value {
                    literal: bounds.is_empty().then(|| Name::new_static(":")),
                    ..Value::of(Kind::Slice).marked(&marks)
                }
            }
            ExprKind::Call(callee, arguments) => self.call_expression(callee, arguments, site, false),
            ExprKind::Binary(operator, left, right) => {
                let (left, right) = (self.evaluate(left), self.evaluate(right));
                self.binary(*operator, &left, &right, site)
            }
            ExprKind::Not(operand) => {
                let operand = self.evaluate(operand);
                let contents = self.heap.read(&operand);
                let marks = self.implicit_marks(&operand, &["__bool__", "__len__"], site);
                let marks = marks.and(&contents.marks).without(&[Aspect::Order, Aspect::Split]);
                contents.truth().map_or_else(Value::int, |truth| Value::boolean(!truth)).marked(&marks)
            }
            ExprKind::Sign(operand) => {
                let operand = self.evaluate(operand);
                let marks = self.implicit_marks(&operand, &["__neg__", "__pos__", "__invert__"], site);
                Value { literal: None, turn: Turn::Shared, ..self.heap.read(&operand) }.marked(&marks)
            }
            ExprKind::Compare(comparison, operands) => {
                let operands: Vec<_> = operands.iter().map(|operand| self.evaluate(operand)).collect();
                let mut result = self.compare(*comparison, &operands);
                for operand in &operands {
                    result.marks.extend(&self.implicit_marks(operand, comparison_methods(*comparison), site));
                }
                result
            }
            ExprKind::Logical { is_and, operands } => self.logical(*is_and, operands),
            ExprKind::Conditional(parts) => {
                let outer = self.now().control.clone();
                let truth = self.test(&parts[0], None);
                let mut value = Value::default();
                for (part, when) in [(&parts[1], true), (&parts[2], false)] {
                    if truth != Some(!when) {
                        value.join(&self.evaluate(part));
                    }
                }
                value.marked(&std::mem::replace(&mut self.now_mut().control, outer))
            }
            ExprKind::Display(collection, members) => self.display(empty(*collection, site), members),
            ExprKind::Dict(entries) => {
                let dict = self.heap.share(Value::of(Kind::Dict));
                for (key, written) in entries {
                    let key = key.as_ref().map(|key| self.evaluate(key));
                    let value = self.member_of_display(written, entries.len() > 3 * MAX_POSITIONS);
                    match key {
                        Some(key) => self.put(&dict, key, value),
                        None => self.extend(&dict, &value, self.site(written.node)),
                    }
                }
                self.heap.read(&dict)
            }
            ExprKind::Starred(inner) => self.evaluate(inner),
            ExprKind::Comprehension(collection, body) => {
                let result = self.heap.share(empty(*collection, site));
                self.now_mut().comprehensions.push(result.clone());
                self.block(body);
                self.now_mut().comprehensions.pop();
                self.heap.read(&result)
            }
            ExprKind::Format(parts) => {
                Value::text().marked(&self.marks_of_all(parts, TEXT_METHODS).positioned(site))
            }
            // Only the variable of a handler comes from nothing.
            ExprKind::Derived(sources) if sources.is_empty() => {
                Value::unknown().marked(&self.unseen(site, || "what an exception carries".to_owned()))
            }
            ExprKind::Derived(sources) => {
                Value::unknown().marked(&self.marks_of_all(sources, &[]).positioned(site))
            }
            ExprKind::Named(target, value) => {
                let value = self.evaluate(value).marked(&self.control());
                let value = self.heap.share(value);
                self.assign(target, value.clone());
                value
            }
            ExprKind::Yield { value, is_from } => {
                self.yield_value(value, *is_from, None);
                Value::unknown()
                    .marked(&self.unseen(site, || "what is sent or returned to a generator".to_owned()))
            }
        }
    }

    /// The marks of these values, where an object of the project is read through `methods`.
    fn marks_of_all(&mut self, expressions: &'db [Expr], methods: &[&str]) -> Marks {
        expressions.iter().fold(Marks::default(), |all, expression| {
            let value = self.evaluate(expression);
            let site = self.site(expression.node);
            all.and(&self.implicit_marks(&value, methods, site))
                .and(&self.operand_marks(&self.heap.read(&value), site))
        })
    }

    fn logical(&mut self, is_and: bool, operands: &'db [Expr]) -> Value {
        let mut result = Value::default();
        let outer = self.now().control.clone();
        for (index, operand) in operands.iter().enumerate() {
            let value = self.evaluate(operand);
            let contents = self.heap.read(&value);
            let tested = self.truth_marks(&contents);
            result.marks.extend(&tested);
            self.now_mut().control.extend(&tested);
            let truth = contents.truth();
            if truth == Some(is_and) && index + 1 < operands.len() {
                continue;
            }
            result.join(&value);
            if truth == Some(!is_and) {
                break;
            }
        }
        self.now_mut().control = outer;
        result
    }

    /// In a long display, members share one description in place of a cell each.
    fn member_of_display(&mut self, written: &'db Expr, is_long: bool) -> Value {
        let value = self.evaluate(written);
        if is_long { self.heap.copy(&value, &Marks::clone) } else { self.heap.share(value) }
    }

    fn display(&mut self, mut container: Value, written: &'db [Expr]) -> Value {
        let is_long = written.len() > MAX_POSITIONS;
        let has_star = written.iter().any(|member| matches!(member.kind, ExprKind::Starred(_)));
        let is_set = container.kind.may_be_set();
        for member in written {
            let mut value = self.member_of_display(member, is_long);
            if matches!(member.kind, ExprKind::Starred(_)) {
                let members = self.members(&value, self.site(member.node));
                container.marks.extend(&if is_set { members.others } else { members.container_marks() });
                value = self.heap.share(members.item);
            }
            if is_long || has_star || is_set {
                container.add_item(&value)
            } else {
                container.parts_mut().positions.push(value)
            }
        }
        container
    }

    pub(super) fn call_expression(
        &mut self,
        callee: &'db Expr,
        arguments: &'db [Argument],
        site: Site,
        is_discarded: bool,
    ) -> Value {
        let (head, method) = match &callee.kind {
            ExprKind::Attribute(receiver, name) => (&**receiver, Some(name)),
            _ => (callee, None),
        };
        let head = Actual { value: self.evaluate(head), site: self.site(head.node) };
        let contract = self.now().call_contract.filter(|_| is_discarded);
        let mut call = Call { is_discarded, ..Call::new(site, []) };
        // A coroutine is followed where it is called, so what it writes has to depend on the event loop from there.
        let outer = self.now().inherited.clone();
        if is_scheduler(&head.value, method) && self.muted == 0 {
            let unseen = self.unseen(site, || "the order in which an event loop runs its tasks".to_owned());
            self.now_mut().inherited.extend(&unseen);
        }
        for argument in arguments {
            let is_written = matches!(&argument.passing, Passing::Keyword(name) if name == "out");
            let value = self.under(contract.filter(|_| !is_written), |flow| flow.evaluate(&argument.value));
            self.pass(&mut call, &argument.passing, Actual { value, site: self.site(argument.node) });
        }
        self.now_mut().inherited = outer;
        if self.raised_under.is_some()
            && call.keyword("timeout").is_some_and(|it| it.value.kind != Kind::None)
        {
            self.may_raise(&self.unseen(site, || "whether a call times out".to_owned()));
        }
        match method {
            Some(name) => self.call_method(head, name, &call),
            None => self.call(&head.value, &call),
        }
    }

    pub(super) fn pass(&mut self, call: &mut Call, passing: &Passing, actual: Actual) {
        let site = actual.site;
        match passing {
            Passing::Position if call.spread.is_none() => return call.positional.push(actual),
            Passing::Position => return call.spread.get_or_insert_default().join(&actual.value),
            Passing::Keyword(name) => return call.keywords.push((name.clone(), actual)),
            Passing::Star | Passing::DoubleStar => {}
        }
        let contents = self.heap.read(&actual.value);
        let is_whole = contents.parts.as_ref().is_none_or(|parts| parts.item.is_never());
        let rest = if *passing == Passing::DoubleStar {
            let own = contents.marks.without(&[Aspect::Order]);
            let entry = |(name, value): &(Name, Value)| {
                (name.clone(), Actual { value: value.clone().marked(&own), site })
            };
            call.keywords.extend(contents.fields().iter().map(entry));
            if is_whole && contents.kind == Kind::Dict {
                return;
            }
            Value::unknown().marked(&self.heap.all_marks(&contents))
        } else if is_whole && matches!(contents.kind, Kind::Tuple | Kind::List) {
            let own = contents.marks.positioned(site);
            return call.positional.extend(
                contents.positions().iter().map(|it| Actual { value: it.clone().marked(&own), site }),
            );
        } else {
            let members = self.members(&actual.value, site);
            members.item.clone().marked(&members.container_marks().positioned(site))
        };
        call.spread.get_or_insert_default().join(&rest);
    }

    pub(super) fn subscript(&mut self, base: &Value, index: &Value, site: Site) -> Value {
        let (contents, key) = (self.heap.read(base), self.heap.read(index));
        // Only a table or an array walks a set that it is indexed by. For anything else the set is one key.
        let is_one_key = key.kind.may_be_set() && contents.kind.library().is_none();
        let key_marks =
            if is_one_key { self.heap.all_marks(&key) } else { self.operand_marks(&key, site) }.shaping();
        let mut value = Value::default();
        for kind in contents.kind.alternatives() {
            value.join(&match kind {
                Kind::None | Kind::Optional => continue,
                Kind::Class(..) | Kind::Path(_) => Value::of(kind.clone()).marked(&contents.marks),
                Kind::Dict => self.entry(&contents, &key),
                Kind::List | Kind::Tuple | Kind::Keys => self.element(&contents, kind, &key, site),
                Kind::Instance { .. } => {
                    self.call_special(base, "__getitem__", &[index], site).unwrap_or_else(|| {
                        let inherited = self.missing_method_marks(&contents, "__getitem__", site);
                        Value::unknown()
                            .marked(&self.heap.all_marks(&contents).positioned(site).and(&inherited))
                    })
                }
                Kind::Library(name)
                    if key.kind == Kind::Text
                        && (catalogue::is_table(name) || !catalogue::is_array(name)) =>
                {
                    self.column(&contents, key.known_text().map_or("", Name::as_str))
                }
                _ => self.selection(base, &contents, kind, &key, site),
            });
        }
        if value.is_never() {
            value.join(&Value::unknown());
        }
        // Picking by a rank from a split gives that rank's share.
        let is_split =
            |mark: &crate::values::Mark| mark.aspect == Aspect::Count && contents.marks.has(Aspect::Split);
        value.marks.extend(
            &key_marks.filter_map(|mark| {
                Some(if is_split(mark) { mark.turned(Aspect::Piece) } else { mark.clone() })
            }),
        );
        let is_own = base.turn != Turn::Shared
            || self.has_turn(index, Turn::Distinct)
            || self.has_turn(index, Turn::Parallel);
        value.turn = if is_own { Turn::Own } else { Turn::Shared };
        if value.cells.is_empty() && key.kind.library().is_none() {
            value.owner = base.cells.first().copied().or(base.owner);
        }
        if key.literal.is_none() && key.kind != Kind::Slice {
            self.note_picked(&value);
        }
        value
    }

    fn element(&self, contents: &Value, kind: &Kind, key: &Value, site: Site) -> Value {
        let is_whole = key.kind == Kind::Slice && key.literal.is_some();
        let own = if is_whole { contents.marks.clone() } else { contents.marks.positioned(site) };
        if key.kind == Kind::Slice {
            let mut slice = Value::of(kind.clone()).marked(&own);
            slice.add_item(&contents.item());
            return slice;
        }
        let positions = contents.positions();
        let index = key.literal.as_ref().and_then(|text| text.parse::<isize>().ok());
        let index = index.and_then(|index| {
            if index < 0 { positions.len().checked_add_signed(index) } else { Some(index as usize) }
        });
        match index.and_then(|index| positions.get(index)).zip(contents.parts.as_ref()) {
            Some((position, parts)) => {
                let mut value = position.clone();
                value.join(&parts.item);
                value.marked(&own)
            }
            None => contents.item().marked(&own),
        }
    }

    /// An element, a slice or a selection of an array, or of something unknown.
    fn selection(&self, base: &Value, contents: &Value, kind: &Kind, key: &Value, site: Site) -> Value {
        let is_array = kind.library().is_some_and(catalogue::is_array);
        let has_order = contents.marks.has(Aspect::Order) || contents.marks.has(Aspect::Split);
        let is_slice = |key: &Value| key.kind == Kind::Slice;
        if is_array
            && !has_order
            && !base.cells.is_empty()
            && (is_slice(key) || key.positions().iter().any(is_slice))
        {
            // A view is an alias, but a write to it replaces only a part.
            return Value {
                cells: base.cells.clone(),
                owner: base.cells.first().copied(),
                ..Value::default()
            }
            .marked(&base.marks);
        }
        let first = key.positions().first().unwrap_or(key);
        let is_mask = contents
            .marks
            .iter()
            .any(|it| it.aspect == Aspect::Order && key.marks.has_from(Aspect::Order, it.origin()));
        let is_by_name =
            first.kind == Kind::Text || key.kind == Kind::List && self.heap.dtype(key) == Dtype::Text;
        let keeps_rows = is_slice(first) && first.literal.is_some() || is_mask || is_by_name;
        let marks = contents.marks.clone().and(&self.heap.inner_marks(contents));
        let value = match kind {
            Kind::Library(_) | Kind::Text | Kind::Column { .. } => Value {
                parts: contents.parts.clone(),
                is_on_gpu: contents.is_on_gpu,
                ..Value::new(kind.clone(), contents.dtype)
            },
            _ => Value::new(
                Kind::Unknown,
                if contents.dtype == Dtype::Int { Dtype::Int } else { Dtype::Unknown },
            ),
        };
        value.marked(&if keeps_rows { marks } else { marks.positioned(site) })
    }
}
