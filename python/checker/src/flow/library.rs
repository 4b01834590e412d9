//! Applies a row of the catalogue to a call.

use super::calls::{Actual, Call, only_inspects};
use super::implicit::{BARE_OBJECT, conversion_methods};
use super::order::rejoined;
use super::threads::without_tasks;
use super::{Fault, Flow};
use crate::catalogue::{self, Device, Entry, OrderEffect, ResultDtype, Row};
use crate::causes::Causes;
use crate::ir::Name;
use crate::values::{Aspect, Dtype, Kind, Mark, Marks, NUMPY_ARRAY, Source, Value};

/// Arguments that say how a call works, and have no part in its arithmetic.
const OPTIONS: [&str; 20] = [
    "axis",
    "axes",
    "dim",
    "keepdims",
    "keepdim",
    "shape",
    "size",
    "dtype",
    "device",
    "kind",
    "order",
    "copy",
    "out",
    "ddof",
    "op",
    "root",
    "minlength",
    "seed",
    "index",
    "indices",
];

/// The mode of the generator that compiled code draws from, which a seed outside does not reach.
const COMPILED_SEED: &str = "compiled-seed";

/// The arguments that reach the result, each with its name if it has one.
fn inputs<'a>(row: &'a Row, call: &'a Call) -> impl Iterator<Item = (&'a str, &'a Actual)> {
    let names = row.parameters.iter().map(String::as_str).chain(std::iter::repeat(""));
    let all =
        names.zip(&call.positional).chain(call.keywords.iter().map(|(name, actual)| (name.as_str(), actual)));
    all.filter(|(name, _)| *name != "out" && !row.ignores.iter().any(|ignored| ignored == name))
}

fn kind_named(name: &'static str, call: &Call) -> Kind {
    match name {
        "number" | "bool" => Kind::Number,
        "text" => Kind::Text,
        "none" => Kind::None,
        "list" => Kind::List,
        "tuple" => Kind::Tuple,
        "set" => Kind::Set(Some(call.site)),
        "dict" => Kind::Dict,
        "polars.Expr" => Kind::Column { is_summed: false },
        _ if name.contains('.') => Kind::Library(name),
        _ => Kind::Unknown,
    }
}

impl Flow<'_> {
    pub(super) fn matching_row(&self, entry: Entry, call: &Call) -> Option<&'static Row> {
        entry.rows.iter().copied().find(|row| self.holds(row, call))
    }

    fn holds(&self, row: &'static Row, call: &Call) -> bool {
        let when = &row.when;
        let given = |name: &str| call.named(row, name).map(|actual| self.heap.read(&actual.value));
        let is_absent = |name: &String| {
            given(name).map_or(call.spread.is_none(), |it| it.kind.may_be(|kind| *kind == Kind::None))
        };
        let is_among = |(name, literals): (&String, &Vec<String>)| {
            given(name).is_some_and(|value| {
                if value.positions().len() > 1 {
                    return literals.iter().any(|it| it == "[several]");
                }
                let text =
                    if let Kind::Path(path) = &value.kind { Some(path) } else { value.literal.as_ref() };
                text.is_some_and(|text| {
                    literals.iter().any(|it| it == text.as_str() || text.strip_suffix(".0") == Some(it))
                })
            })
        };
        when.absent.iter().all(is_absent)
            && !when.present.iter().any(is_absent)
            && when.equals.iter().all(is_among)
            && !when.differs.iter().any(is_among)
            && when.float.is_none_or(|float| float == self.operand_dtype(row, call).may_be_float())
            && when.complex.is_none_or(|complex| complex == (self.operand_dtype(row, call) == Dtype::Complex))
            && when.vectors.is_none_or(|all| all == call.values().all(|it| self.heap.read(it).is_vector))
            && when.sums_floats.is_none_or(|sums| sums == self.sums_floats(call))
            && when.device.is_none_or(|device| (device == Device::Gpu) == self.is_on_gpu(row, call))
            && (when.mode.is_empty() || self.mode(self.mode_name(&when.mode)).is_some())
            && (when.not_mode.is_empty() || self.mode(self.mode_name(&when.not_mode)).is_none())
    }

    fn mode_name(&self, name: &'static str) -> &'static str {
        if name.starts_with("seed:") && self.frame().jit.is_some() { COMPILED_SEED } else { name }
    }

    fn operand_dtype(&self, row: &Row, call: &Call) -> Dtype {
        // The probabilities of a draw are no part of what is drawn.
        let is_operand = |name: &str| !(OPTIONS.contains(&name) || row.draws && name == "p");
        let operands =
            inputs(row, call).filter(|(name, _)| is_operand(name)).map(|(_, actual)| &actual.value);
        let dtypes = operands.chain(&call.spread).map(|value| match self.heap.read(value).kind {
            // A library's constant, such as `pi`.
            Kind::Path(path) if Dtype::named(&path) == Dtype::Unknown => Dtype::Unknown,
            _ => self.heap.dtype(value),
        });
        dtypes.filter(|dtype| *dtype != Dtype::Text).max().unwrap_or_default()
    }

    fn is_on_gpu(&self, row: &Row, call: &Call) -> bool {
        let device = call.named(row, "device").map(|actual| self.heap.read(&actual.value));
        match device.filter(|device| !matches!(device.kind, Kind::None | Kind::Path(_))) {
            Some(device) => device.is_on_gpu,
            None => call.values().any(|value| self.heap.read(value).is_on_gpu),
        }
    }

    pub(super) fn call_library(&mut self, name: &str, entry: Entry, call: &Call) -> Value {
        self.heap.spend(2);
        let matched = self.matching_row(entry, call);
        let row = matched.unwrap_or(entry.rows[0]);
        for setter in entry.rows.iter().filter(|row| !row.sets.is_empty()) {
            let setting = self.holds(setter, call).then(|| self.argument_marks(call));
            if setting.is_some() || matched.is_none_or(|row| row.sets != setter.sets) {
                self.set_mode(self.mode_name(&setter.sets), setting);
            }
        }
        let mut result = match row.rule.and_then(|rule| self.apply_rule(rule, row, name, call)) {
            Some(result) => result,
            None => self.describe(row, name, call),
        };
        if row.decision {
            result.marks = self.decided(&result.marks);
        }
        if row.draws {
            // Which member gets which draw follows the order of the calls.
            let generator = call.positional.first().filter(|first| {
                self.heap.read(&first.value).kind.library().is_some_and(|kind| name.starts_with(kind))
            });
            let walks = generator.map_or_else(
                || without_tasks(&self.walks_over(0)),
                |generator| self.walks_sharing(&generator.value),
            );
            result.marks.extend(&walks.positioned(call.site).turned(&[Aspect::Piece], Aspect::Bits));
            result.marks.extend(&self.parallel_draw(call.site));
            self.advance(row, generator, call);
        }
        if row.when.not_mode.starts_with("seed:") {
            result.marks.extend(&self.mode(self.mode_name(&row.when.not_mode)).unwrap_or_default());
        }
        if matched.is_some() {
            self.add_origin(row, name, call, &mut result);
        }
        self.write_result(row, entry, call, result)
    }

    /// Later draws depend on whether this one was made, and on how many numbers it took.
    fn advance(&mut self, row: &'static Row, generator: Option<&Actual>, call: &Call) {
        let arguments = call.values().skip(usize::from(generator.is_some()));
        let sizes = arguments.filter(|argument| {
            self.heap.dtype(argument) == Dtype::Int && self.heap.read(argument).kind.library().is_none()
        });
        let marks = sizes.fold(self.lasting_control(), |all, size| all.and(&self.heap.all_marks(size)));
        let marks = marks.only(&[Aspect::Bits, Aspect::Count, Aspect::Unseen]);
        if marks.is_empty() || self.muted > 0 {
            return;
        }
        let mode = self.mode_name(&row.when.not_mode);
        if let Some(generator) = generator {
            self.mutate(&generator.value, |state| state.marks.extend(&marks));
        } else if let Some(seed) = Some(mode).filter(|mode| !mode.is_empty()).and_then(|mode| self.mode(mode))
        {
            self.modes.insert(mode, Some(seed.and(&marks)));
        }
    }

    fn add_origin(&mut self, row: &'static Row, name: &str, call: &Call, result: &mut Value) {
        if row.order == OrderEffect::Arbitrary {
            return result.marks.extend(&self.arbitrary_order(row, name, call.site));
        }
        let is_limited = !row.limited_by.is_empty() && self.mode(&row.limited_by).is_some();
        let causes = if is_limited { row.causes.without(Causes::WORKERS) } else { row.causes };
        if causes.is_empty() || !self.reach.is_thorough {
            return;
        }
        let is_numpy = call.values().all(|value| self.is_numpy(value));
        let source = Source {
            is_numpy,
            in_numba: self.frame().jit.is_some(),
            ..Source::new(call.site, Some(row), name.into())
        };
        result.marks =
            result.marks.filter_map(|mark| Some(Mark { distance: mark.distance + 1, ..mark.clone() }));
        let aspect = if row.counts_workers { Aspect::Count } else { Aspect::Bits };
        let spares_shape = !row.counts_workers && row.rule.is_none() && result.kind != Kind::Unknown;
        result.marks.add(Mark { spares_shape, ..Mark::new(source, aspect, causes) });
    }

    /// Whether a value is known to be one that NumPy treats as its own.
    fn is_numpy(&self, value: &Value) -> bool {
        self.heap.dtype(value) != Dtype::Complex
            && self.heap.read(value).kind.alternatives().iter().all(|kind| match kind {
                Kind::Library(name) => *name == NUMPY_ARRAY,
                Kind::Unknown => self.imported_arrays() == [NUMPY_ARRAY],
                _ => matches!(
                    kind,
                    Kind::Number
                        | Kind::List
                        | Kind::Tuple
                        | Kind::None
                        | Kind::Optional
                        | Kind::Text
                        | Kind::Path(_)
                ),
            })
    }

    /// Puts the result into the argument that the call writes, if there is one.
    fn write_result(&mut self, row: &Row, entry: Entry, call: &Call, mut result: Value) -> Value {
        let is_inplace = call.keyword("inplace").is_some_and(|flag| flag.value.truth() == Some(true));
        let out = call.named(row, "out").filter(|out| out.value.kind != Kind::None);
        let first = call.positional.first().filter(|_| entry.is_in_place || is_inplace);
        let Some(target) = out.or_else(|| call.named(row, &row.mutates)).or(first) else { return result };
        let statement = self.now().statement;
        let mut marks = self.heap.all_marks(&result).and(&self.lasting_control());
        let walks = without_tasks(&self.walks_sharing(&target.value));
        if !walks.is_empty() && row.order == OrderEffect::Sum {
            let varying = walks.filter_map(|walk| {
                let aspect = if walk.aspect == Aspect::Order { Aspect::Member } else { Aspect::Piece };
                self.argument_marks(call).has_from(aspect, walk.origin()).then(|| walk.clone())
            });
            marks = self.summed(
                &super::stores::without_members(&marks, &walks).and(&varying),
                result.dtype,
                call.site,
            );
        }
        let marks = self.vouch_marks(&marks).stepped(crate::values::StepKind::Stored, statement);
        // Only a write to the whole of an object replaces what it held.
        let is_whole = target.value.owner.is_none() && call.keyword("where").is_none();
        // A setting may change the kind of an estimator.
        let new_kind =
            result.kind.library().filter(|kind| row.mutates == "self" && !catalogue::is_array(kind));
        self.mutate(&target.value, |object| {
            new_kind.into_iter().for_each(|kind| object.kind = Kind::Library(kind));
            if is_whole { object.marks = marks.clone() } else { object.marks.extend(&marks) }
        });
        if (out.is_some() || first.is_some()) && !target.value.cells.is_empty() {
            return target.value.clone();
        }
        result.marks = marks;
        result
    }

    /// The result of a call, from its row's data alone.
    pub(super) fn describe(&mut self, row: &'static Row, name: &str, call: &Call) -> Value {
        let first = self.heap.read(&call.at(0).value);
        let dtype = self.result_dtype(row, call, &first);
        let kind = match row.result.as_str() {
            "same" => match &first.kind {
                kind if kind.prefix().is_some() && !kind.is_container() => kind.clone(),
                Kind::Either(_) => first.kind.clone(),
                Kind::List | Kind::Tuple if name.starts_with("numpy.") => Kind::Library(NUMPY_ARRAY),
                _ => Kind::Unknown,
            },
            "polars.Expr" if matches!(first.kind, Kind::Column { .. }) => first.kind.clone(),
            // NumPy's elementwise functions give a pandas object back as one.
            NUMPY_ARRAY
                if row.order == OrderEffect::Keeps
                    && name.matches('.').count() == 1
                    && first.kind.library().is_some_and(|kind| kind.starts_with("pandas.")) =>
            {
                first.kind.clone()
            }
            other => kind_named(other, call),
        };
        let mut marks = self.result_marks(row, name, call, &first, dtype);
        if !only_inspects(name) {
            marks.extend(&self.call_back(call).positioned(call.site));
        }
        for argument in call.values() {
            marks.extend(&self.implicit_marks(argument, conversion_methods(name), call.site));
        }
        let is_on_gpu = row.device.map_or_else(|| self.is_on_gpu(row, call), |device| device == Device::Gpu);
        let dtype = match kind {
            Kind::Text => Dtype::Text,
            Kind::None => Dtype::Empty,
            Kind::Library(kind) if !catalogue::is_array(kind) => dtype,
            _ if dtype == Dtype::Empty => Dtype::Unknown,
            _ => dtype,
        };
        let is_vector = kind.library().is_some() && self.gives_vector(row, name, call, &first);
        let mut result = Value { is_on_gpu, is_vector, ..Value::new(kind, dtype) };
        if result.kind.is_container() || !row.item.is_empty() {
            let kind = if row.item == "same" { first.kind.clone() } else { kind_named(&row.item, call) };
            let dtype = if kind == Kind::Text { Dtype::Text } else { dtype };
            let pieces = marks.only(&[Aspect::Piece]);
            let item = self.heap.share(Value { is_on_gpu, ..Value::new(kind, dtype) }.marked(&pieces));
            if marks.has(Aspect::Split) {
                marks = marks.without(&[Aspect::Piece]);
            }
            result.add_item(&item);
            if result.kind.is_container() {
                result.dtype = Dtype::Empty;
            }
        }
        result.marks = marks;
        if name == "builtins.object" {
            result.literal = Some(Name::new_static(BARE_OBJECT));
        }
        self.inherit_columns(row, &last_word(name), call, &first, &mut result);
        if row.view {
            let base = call.at(0).value;
            result.owner = base.cells.first().copied().or(base.owner);
            result.turn = if base.turn == crate::values::Turn::Own { base.turn } else { result.turn };
        }
        result
    }

    fn result_dtype(&self, row: &Row, call: &Call, first: &Value) -> Dtype {
        let named = |name| {
            let given = self.heap.read(&call.named(row, name)?.value);
            match &given.kind {
                Kind::None => None,
                Kind::Path(path) => Some(Dtype::named(path)),
                Kind::Text => Some(given.literal.as_ref().map_or(Dtype::Unknown, |text| Dtype::named(text))),
                _ => Some(Dtype::Unknown),
            }
        };
        // The argument of `Tensor.to` is a device or a dtype.
        let given = named("dtype").or_else(|| named("device").filter(|dtype| *dtype != Dtype::Unknown));
        given.unwrap_or_else(|| match row.dtype {
            ResultDtype::Same if self.heap.dtype(first) == Dtype::Text && first.kind != Kind::Text => {
                Dtype::Text
            }
            ResultDtype::Same => self.operand_dtype(row, call),
            ResultDtype::First => self.heap.dtype(first),
            ResultDtype::Int => Dtype::Int,
            ResultDtype::Float
                if self.operand_dtype(row, call) == Dtype::Complex && row.order != OrderEffect::Keeps =>
            {
                Dtype::Complex
            }
            ResultDtype::Float => Dtype::Float,
            ResultDtype::Complex => Dtype::Complex,
            ResultDtype::Text => Dtype::Text,
            ResultDtype::Exact => Dtype::Exact,
            ResultDtype::Unknown => Dtype::Unknown,
        })
    }

    fn result_marks(
        &mut self,
        row: &'static Row,
        callee: &str,
        call: &Call,
        first: &Value,
        dtype: Dtype,
    ) -> Marks {
        let site = call.site;
        let mut marks =
            call.spread.as_ref().map(|spread| self.heap.all_marks(spread).shaping()).unwrap_or_default();
        for (index, (name, actual)) in inputs(row, call).enumerate() {
            let contents = self.heap.read(&actual.value);
            let mut own = self.operand_marks(&contents, actual.site);
            if row.shape_only && index == 0 && !contents.kind.is_container() {
                own = own.of_shape();
            } else if !self.spares_shape(row, callee, &contents) {
                own = own.shaping();
            }
            if !name.is_empty() && name == row.splits {
                let counts = own.only(&[Aspect::Count]);
                own = own
                    .turned(&[Aspect::Count], Aspect::Split)
                    .and(&counts.turned(&[Aspect::Count], Aspect::Piece));
                marks.extend(&own);
                continue;
            }
            if contents.kind == Kind::Dict && row.order == OrderEffect::Rows {
                // The keys of a dictionary label a table's columns or rows, which are then found by name.
                own = own.filter_map(|it| {
                    Some(
                        if it.aspect == Aspect::Order && contents.marks.has_from(Aspect::Order, it.origin()) {
                            it.quiet()
                        } else {
                            it.clone()
                        },
                    )
                });
            }
            marks.extend(&own);
        }
        if !row.splits.is_empty() {
            return marks.turned(&[Aspect::Order], Aspect::Bits);
        }
        // A communicator brings the other ranks' pieces.
        let is_collective = first.kind.library().is_some_and(|kind| kind.ends_with(".Comm"));
        if is_collective && row.result == "list" {
            return marks.clone().and(&marks.only(&[Aspect::Piece]).turned(&[Aspect::Piece], Aspect::Split));
        }
        if is_collective && row.joins && (row.order != OrderEffect::Sum || !self.holds(row, call)) {
            return rejoined(&marks).without(&[Aspect::Piece]);
        }
        let pieces_move = |marks: &Marks| marks.turned(&[Aspect::Split, Aspect::Piece], Aspect::Bits);
        let marks = match row.order {
            OrderEffect::Position if row.joins => marks.turned(&[Aspect::Order], Aspect::Bits),
            OrderEffect::Position => pieces_move(&marks.positioned(site)),
            OrderEffect::Keeps | OrderEffect::Arbitrary => marks,
            OrderEffect::Forgets => {
                // Along one axis, the order of the others remains.
                let has_axis = ["axis", "dim"]
                    .iter()
                    .filter_map(|name| call.named(row, name))
                    .any(|it| !matches!(it.value.literal.as_deref(), Some("0" | "None")));
                if !has_axis && row.result != "none" {
                    self.withdraw_rows_warning(&marks, false);
                }
                let marks = rejoined(&if has_axis { marks } else { marks.without(&[Aspect::Order]) });
                if row.dtype == ResultDtype::Float { pieces_move(&marks) } else { marks }
            }
            OrderEffect::Sorts => {
                self.withdraw_rows_warning(&marks, !row.mutates.is_empty());
                pieces_move(&marks.without(&[Aspect::Order]))
            }
            OrderEffect::SortsByKeys if self.names_all_keys(first, call) => {
                pieces_move(&marks.without(&[Aspect::Order]))
            }
            OrderEffect::SortsByKeys => pieces_move(&marks),
            OrderEffect::Sum => self.summed(&marks, dtype, site).and(&self.array_reduction(dtype, site)),
            OrderEffect::Scan if dtype.may_be_float() => self.summed(&marks, dtype, site),
            OrderEffect::Scan => pieces_move(&marks.positioned(site)),
            OrderEffect::Rows => {
                // A set that is read as integers is taken to hold integers.
                if !(first.kind.may_be_set() && dtype == Dtype::Int) {
                    self.warn(Fault::OrderInRows, &marks.only(&[Aspect::Order]));
                }
                marks.with_quiet_order()
            }
        };
        if row.joins { rejoined(&marks) } else { marks }
    }
}

/// The last part of a qualified name.
pub(super) fn last_word(name: &str) -> Name {
    Name::new(name.rsplit('.').next().unwrap_or_default())
}
