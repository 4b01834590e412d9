//! Binary operators and comparisons.

use super::Flow;
use super::calls::Call;
use super::implicit::TEXT_METHODS;
use crate::catalogue;
use crate::ir::{Comparison, Name, Operator, Site};
use crate::values::{Aspect, Dtype, Kind, Marks, Value};

impl Flow<'_> {
    pub(super) fn binary(&mut self, operator: Operator, left: &Value, right: &Value, site: Site) -> Value {
        let sides = [self.heap.read(left), self.heap.read(right)];
        let either = |test: &dyn Fn(&Kind) -> bool| sides.iter().any(|side| side.kind.may_be(test));
        if either(&|kind| matches!(kind, Kind::Instance { .. })) {
            let result = self.call_special(left, operator.dunder(), &[right], site);
            let result =
                result.or_else(|| self.call_special(right, operator.reflected_dunder(), &[left], site));
            let result =
                result.or_else(|| self.call_special(left, operator.in_place_dunder(), &[right], site));
            return result
                .unwrap_or_else(|| self.call_unseen(operator.as_str(), &Call::new(site, sides.clone())));
        }
        let has_library = either(&|kind| matches!(kind, Kind::Library(_) | Kind::Column { .. }));
        if !has_library {
            let is_algebra =
                matches!(operator, Operator::BitAnd | Operator::BitOr | Operator::BitXor | Operator::Sub);
            if is_algebra && either(&|kind| matches!(kind, Kind::Set(_) | Kind::Keys)) {
                let is_subset = matches!(operator, Operator::BitAnd | Operator::Sub);
                return self.set_algebra(&Call::new(site, sides.clone()), is_subset);
            }
            if sides[0].kind == Kind::Text || operator == Operator::Add && sides[1].kind == Kind::Text {
                let mut marks = self.operand_marks(&sides[0], site).and(&self.operand_marks(&sides[1], site));
                if operator == Operator::Mod {
                    marks.extend(&self.address_marks(&sides[1], TEXT_METHODS, site));
                }
                return Value { is_on_gpu: sides[0].is_on_gpu, ..Value::text() }
                    .marked(&marks.positioned(site));
            }
            let is_joining = match operator {
                Operator::Add | Operator::Mult => either(&|kind| matches!(kind, Kind::List | Kind::Tuple)),
                _ => is_algebra && either(&|kind| *kind == Kind::Dict),
            };
            if is_joining || operator == Operator::Add && either(&|kind| *kind == Kind::Dict) {
                return self.concatenation(operator, &sides, site);
            }
        }
        self.library_operator(operator, &sides, site)
            .unwrap_or_else(|| self.elementwise(operator, &sides, site))
    }

    fn concatenation(&mut self, operator: Operator, sides: &[Value; 2], site: Site) -> Value {
        let mut whole = Value::default();
        for side in sides {
            whole.marks.extend(&side.marks);
            if side.kind.is_container() {
                let mut side = side.clone();
                side.add_item(&Value::default());
                whole.join_contents(&side);
            } else if operator != Operator::Mult {
                let item = self.members(side, site).item;
                whole.add_item(&item);
            }
        }
        whole
    }

    /// An operator that the catalogue has a row for.
    fn library_operator(&mut self, operator: Operator, sides: &[Value; 2], site: Site) -> Option<Value> {
        let is_product = operator == Operator::MatMult;
        if !self.reach.is_thorough && !is_product {
            return None;
        }
        // The left operand's kind decides, so a sparse matrix times an array is the sparse library's product.
        let known = sides
            .iter()
            .map(|side| side.kind.alternatives().iter().filter_map(Kind::library).collect::<Vec<_>>());
        let kinds = match known.into_iter().find(|kinds| !kinds.is_empty()) {
            Some(kinds) => kinds,
            None if sides.iter().any(|side| side.kind.may_be(|kind| *kind == Kind::Unknown)) => {
                self.imported_arrays().to_vec()
            }
            None => Vec::new(),
        };
        let call = Call::new(site, sides.clone());
        let mut result: Option<Value> = None;
        for kind in kinds {
            let path = Name::concat(&[kind, ".", operator.dunder()]);
            if let Some(entry) = catalogue::exact_call(&path)
                .filter(|entry| is_product || self.matching_row(*entry, &call).is_some())
            {
                result.get_or_insert_default().join(&self.call_library(&path, entry, &call));
            }
        }
        result.or_else(|| is_product.then(|| self.call_unseen("@", &call)))
    }

    fn elementwise(&mut self, operator: Operator, sides: &[Value; 2], site: Site) -> Value {
        self.roundings +=
            usize::from(matches!(operator, Operator::Add | Operator::Sub | Operator::Mult | Operator::Div));
        let mut result = self.paired(sides, site);
        let dtype = |side: &Value| {
            if matches!(side.kind, Kind::Path(_)) { Dtype::Unknown } else { self.heap.dtype(side) }
        };
        let (left, right) = (dtype(&sides[0]), dtype(&sides[1]));
        result.dtype = match operator {
            _ if left == Dtype::Exact || right == Dtype::Exact => Dtype::Exact,
            Operator::Div => left.max(right).max(Dtype::Float),
            Operator::LShift | Operator::RShift => Dtype::Int,
            _ => left.max(right),
        };
        result.marks.extend(&self.fastmath(result.dtype));
        result
    }

    /// The kind and the marks of a result that pairs the elements of its operands.
    fn paired(&self, sides: &[Value], site: Site) -> Value {
        let rank = |side: &&Value| match side.kind {
            Kind::Column { is_summed } => 4 + u8::from(is_summed),
            _ if side.kind.library().is_some() => 3,
            Kind::Number => 0,
            _ => 1,
        };
        let Some(widest) = sides.iter().rev().max_by_key(rank) else { return Value::unknown() };
        let mut result = Value::of(if rank(&widest) == 1 { Kind::Unknown } else { widest.kind.clone() });
        result.is_on_gpu = sides.iter().any(|side| side.is_on_gpu);
        result.is_vector = sides.iter().any(|side| side.is_vector)
            && sides.iter().all(|side| side.is_vector || side.kind == Kind::Number);
        if rank(&widest) >= 4 && sides.iter().filter(|side| side.kind != Kind::Number).count() == 1 {
            result.literal = widest.literal.clone();
        }
        let all: Vec<_> = sides.iter().map(|side| self.operand_marks(side, site)).collect();
        // An order survives if all that is paired is in that order. A total of those members counts as being so.
        let is_in_order = |origin| {
            let has = |marks: &Marks| marks.iter().any(|mark| mark.origin() == origin);
            sides.iter().zip(&all).all(|(side, marks)| {
                has(marks)
                    || !matches!(side.kind, Kind::List | Kind::Tuple)
                        && !marks.has(Aspect::Order)
                        && side.kind.library().is_none()
            })
        };
        for mark in all.iter().flat_map(Marks::iter) {
            let is_lost = mark.aspect == Aspect::Order && !is_in_order(mark.origin());
            result.marks.add(if is_lost { mark.turned(Aspect::Bits) } else { mark.clone() });
        }
        result
    }

    pub(super) fn compare(&mut self, comparison: Comparison, operands: &[Value]) -> Value {
        let sides: Vec<_> = operands.iter().map(|operand| self.heap.read(operand)).collect();
        let site = self.now().statement;
        let judged = |flow: &Self| {
            sides.iter().fold(Marks::default(), |all, side| all.and(&flow.heap.all_marks(side)))
        };
        let mut result = match comparison {
            Comparison::Is | Comparison::IsNot if sides[1].kind == Kind::None => {
                let is_none = match &sides[0].kind {
                    Kind::None => Some(true),
                    kind if kind.may_be(|it| {
                        matches!(it, Kind::None | Kind::Optional | Kind::Unknown | Kind::Path(_))
                    }) =>
                    {
                        None
                    }
                    _ => Some(false),
                };
                // Moving bits cannot make a value `None`, but a test that chose between the two can.
                let marks = if matches!(sides[0].kind, Kind::Either(_)) {
                    operands[0].marks.clone()
                } else {
                    Marks::default()
                };
                let marks = marks.without(&[Aspect::Order, Aspect::Split]);
                return is_none
                    .map_or_else(Value::int, |it| Value::boolean(it == (comparison == Comparison::Is)))
                    .marked(&marks);
            }
            Comparison::Membership => {
                let marks = self.heap.all_marks(&sides[0]).positioned(site);
                let held = if sides[1].kind == Kind::Dict {
                    sides[1].marks.clone().and(&self.heap.all_marks(&sides[1].key()))
                } else {
                    self.heap.all_marks(&sides[1])
                };
                Value::int().marked(&marks.and(&super::order::rejoined(&held.without(&[Aspect::Order]))))
            }
            _ if sides
                .iter()
                .any(|side| side.kind.library().is_some() || matches!(side.kind, Kind::Column { .. })) =>
            {
                self.paired(&sides, site)
            }
            _ if sides.iter().any(|side| side.kind.is_keyed()) => {
                Value::int().marked(&judged(self).without(&[Aspect::Order]))
            }
            _ if sides.iter().any(|side| side.kind == Kind::Unknown) => self.paired(&sides, site),
            _ => Value::int().marked(&judged(self).positioned(site)),
        };
        result.dtype = Dtype::Int;
        if comparison == Comparison::Equality {
            result.marks = self.decided(&result.marks);
        }
        result
    }
}
