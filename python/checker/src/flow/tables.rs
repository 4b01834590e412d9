//! Tables: the dtypes of their columns, the keys of their groups, and expressions over them.

use super::Flow;
use super::calls::Call;
use crate::catalogue::{self, OrderEffect, Row};
use crate::ir::Name;
use crate::values::{Dtype, Kind, Value};

impl Flow<'_> {
    pub(super) fn column(&self, table: &Value, name: &str) -> Value {
        let kind =
            table.kind.library().filter(|kind| catalogue::is_table(kind)).and_then(catalogue::column_of);
        let dtype = table.field(name).map_or(table.dtype.max(Dtype::Int), |column| column.dtype);
        let dtype = if table.dtype == Dtype::Empty || dtype == Dtype::Text && table.field(name).is_none() {
            Dtype::Unknown
        } else {
            dtype
        };
        Value::new(kind.map_or_else(|| table.kind.clone(), Kind::Library), dtype).marked(&table.marks)
    }

    /// The arguments after the receiver, with lists of them written out.
    fn listed(&self, call: &Call) -> Vec<Value> {
        let options =
            call.keywords.iter().filter(|(name, _)| !["keep", "how", "kind"].contains(&name.as_str()));
        let actuals = call.positional.iter().skip(1).chain(options.map(|(_, actual)| actual));
        let arguments =
            actuals.map(|actual| &actual.value).chain(&call.spread).map(|value| self.heap.read(value));
        let flatten = |argument: Value| match argument.kind {
            Kind::List | Kind::Tuple if argument.positions().is_empty() => {
                vec![self.heap.read(&argument.item())]
            }
            Kind::List | Kind::Tuple => {
                argument.positions().iter().map(|part| self.heap.read(part)).collect()
            }
            _ => vec![argument],
        };
        arguments.flat_map(flatten).collect()
    }

    fn column_names(&self, call: &Call) -> Vec<Option<Name>> {
        let is_name = |it: &Value| matches!(it.kind, Kind::Text | Kind::Column { .. } | Kind::Unknown);
        self.listed(call).into_iter().filter(is_name).map(|argument| argument.literal).collect()
    }

    pub(super) fn sums_floats(&self, call: &Call) -> bool {
        let table = self.heap.read(&call.at(0).value);
        self.listed(call).iter().any(|expression| {
            expression.kind.may_be(|kind| *kind == Kind::Column { is_summed: true })
                && match expression.dtype {
                    Dtype::Unknown => self
                        .column(&table, expression.literal.as_deref().unwrap_or_default())
                        .dtype
                        .may_be_float(),
                    dtype => dtype.may_be_float(),
                }
        })
    }

    /// Whether a sort by these arguments leaves no ties among the rows of a table.
    pub(super) fn names_all_keys(&self, table: &Value, call: &Call) -> bool {
        let names = self.column_names(call);
        let mut keys: Vec<_> = table.positions().iter().map(|key| key.literal.clone()).collect();
        if keys.is_empty() {
            keys.extend(table.fields().iter().map(|(name, _)| Some(name.clone())));
        }
        // A key that is not a literal is taken to be matched by another that is not.
        !keys.is_empty() && keys.iter().all(|key| names.contains(key))
    }

    pub(super) fn group(&mut self, row: &'static Row, name: &str, call: &Call) -> Value {
        let mut groups = self.describe(row, name, call);
        let keys =
            self.column_names(call).into_iter().map(|literal| Value { literal, ..Value::of(Kind::Text) });
        groups.parts_mut().positions = keys.collect();
        groups
    }

    pub(super) fn table(&mut self, row: &'static Row, name: &str, call: &Call) -> Value {
        let mut table = self.describe(row, name, call);
        let data = self.heap.read(&call.keyword("data").cloned().unwrap_or_else(|| call.at(0)).value);
        if data.kind == Kind::Dict && call.keyword("dtype").is_none() && call.keyword("schema").is_none() {
            for (name, column) in data.fields() {
                table.set_field(name, Value::new(Kind::Unknown, self.heap.dtype(column)));
            }
        }
        table
    }

    pub(super) fn column_expression(&mut self, row: &'static Row, name: &str, call: &Call) -> Value {
        let marks = self.describe(row, name, call).marks;
        let literal = self.heap.read(&call.at(0).value).literal.filter(|_| call.positional.len() == 1);
        let dtype = if row.dtype == catalogue::ResultDtype::Float { Dtype::Float } else { Dtype::Unknown };
        Value {
            literal,
            marks,
            ..Value::new(Kind::Column { is_summed: row.order == OrderEffect::Sum }, dtype)
        }
    }

    /// Hands on to the result of a method what is known of its receiver's columns.
    pub(super) fn inherit_columns(
        &self,
        row: &Row,
        method: &str,
        call: &Call,
        receiver: &Value,
        result: &mut Value,
    ) {
        if let Kind::Column { is_summed } = &mut result.kind {
            *is_summed = row.order == OrderEffect::Sum || *is_summed && row.order != OrderEffect::Forgets;
            result.literal =
                receiver.literal.clone().filter(|_| matches!(receiver.kind, Kind::Column { .. }));
            return;
        }
        let is_tabular =
            |value: &Value| value.kind.library().is_some_and(|kind| kind != crate::values::NUMPY_ARRAY);
        if !is_tabular(result)
            || !is_tabular(receiver)
            || !catalogue::is_table(receiver.kind.library().unwrap_or_default()) && receiver.parts.is_none()
        {
            return;
        }
        let keeps_dtypes = matches!(row.dtype, catalogue::ResultDtype::Same | catalogue::ResultDtype::First)
            && call.named(row, "dtype").is_none();
        let computed: Vec<_> = self
            .listed(call)
            .into_iter()
            .filter(|it| matches!(it.kind, Kind::Column { .. }) && it.dtype > Dtype::Unknown)
            .collect();
        let is_kept = |name: &Name| {
            keeps_dtypes
                && call.keyword(name).is_none()
                && computed.iter().all(|it| it.literal.as_ref().is_some_and(|other| other != name))
        };
        let parts = result.parts_mut();
        parts.fields = receiver.fields().iter().filter(|(name, _)| is_kept(name)).cloned().collect();
        let named = self.column_names(call);
        if method == "select"
            && !named.is_empty()
            && named.iter().all(Option::is_some)
            && computed.is_empty()
            && call.keywords.is_empty()
        {
            let dtype_of =
                |name: Name| (name.clone(), Value::new(Kind::Unknown, self.column(receiver, &name).dtype));
            parts.fields = named.iter().flatten().cloned().map(dtype_of).collect();
        }
        // Rows are distinct in the columns that `unique` names. After a join, no key is known to be.
        if method == "unique" {
            parts.positions =
                named.into_iter().map(|literal| Value { literal, ..Value::of(Kind::Text) }).collect();
        } else if row.order != OrderEffect::Arbitrary {
            parts.positions = receiver.positions().to_vec();
        }
    }
}
