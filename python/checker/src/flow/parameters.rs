//! Binds arguments to parameters, and reads kinds from annotations.

use super::Flow;
use super::calls::{Actual, Call};
use crate::catalogue;
use crate::ir::{Expr, ExprKind, Literal, Operator, Parameter, ParameterKind};
use crate::syntax::with_stack;
use crate::values::{Dtype, Kind, Marks, NUMPY_ARRAY, StepKind, Value};

fn is_single(parameter: &Parameter) -> bool {
    matches!(parameter.kind, ParameterKind::Positional | ParameterKind::KeywordOnly)
}

impl<'db> Flow<'db> {
    pub(super) fn bind_arguments(&mut self, call: &Call) {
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
                        if !unit.parameters.iter().any(|it| is_single(it) && name_of(it) == name) {
                            rest.set_field(name, self.heap.share(actual.value.clone()));
                        }
                    }
                    call.spread.iter().for_each(|spread| rest.add_item(spread));
                    rest
                }
                (_, None) => {
                    let default = parameter.default.as_ref().map(|it| self.default(it, name_of(parameter)));
                    match (call.spread.clone(), default) {
                        (Some(spread), Some(default)) => spread.marked(&self.heap.all_marks(&default)),
                        (spread, default) => spread.or(default).unwrap_or_else(Value::unknown),
                    }
                }
            };
            self.bind_parameter(parameter, value);
        }
    }

    /// A default that is a container is made once, so each call sees what the earlier ones left in it.
    fn default(&mut self, written: &'db Expr, name: &str) -> Value {
        let value = self.evaluate(written);
        if self.reach.is_thorough && matches!(value.kind, Kind::List | Kind::Set(_) | Kind::Dict) {
            return self.lasting_container(self.frame().key, name, &value);
        }
        value
    }

    pub(super) fn bind_parameter(&mut self, parameter: &'db Parameter, mut value: Value) {
        if let Some(annotation) = parameter.annotation.as_ref().filter(|_| is_single(parameter)) {
            let contents = self.heap.read(&value);
            // An alias keeps its cells, so that writes to it reach the caller.
            if contents.kind == Kind::Unknown && value.cells.is_empty() {
                value = self.annotated(annotation).marked(&self.heap.all_marks(&contents));
                if parameter
                    .default
                    .as_ref()
                    .is_some_and(|it| matches!(it.kind, ExprKind::Literal(Literal::None, _)))
                {
                    value.join(&Value::of(Kind::Optional));
                }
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
            Kind::None => return Value::of(Kind::Optional),
            Kind::Class(class, frame) => return Value::of(Kind::Instance { class, frame, is_open: true }),
            Kind::Path(path) => path,
            _ => return Value::unknown(),
        };
        let mut argument =
            |index: usize| arguments.get(index).map_or_else(Value::unknown, |it| self.annotated(it));
        let (kind, key, item) = match path.rsplit('.').next().unwrap_or_default().to_lowercase().as_str() {
            "optional" => {
                let mut either = argument(0);
                either.join(&Value::of(Kind::Optional));
                return either;
            }
            "str" => return Value::text(),
            "set" | "frozenset" | "abstractset" => (Kind::Set(None), Value::default(), argument(0)),
            "list" | "sequence" => (Kind::List, Value::default(), argument(0)),
            "dict" | "mapping" => (Kind::Dict, argument(0), argument(1)),
            "ndarray" if path.starts_with("numpy.") => {
                return Value::new(Kind::Library(NUMPY_ARRAY), argument(0).dtype);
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
}
