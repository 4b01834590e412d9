//! Where an arbitrary order or a split by workers arises, is forgotten, or starts to move bits.

use super::{Fault, Flow};
use crate::catalogue::{self, Row};
use crate::causes::Causes;
use crate::ir::{Name, Site};
use crate::values::{Aspect, Dtype, Kind, Mark, Marks, Source, StepKind, Value};

/// What iterating over a value gives.
#[derive(Clone, Default)]
pub(super) struct Members {
    pub(super) item: Value,
    /// The marks of their order, and of a split.
    pub(super) order: Marks,
    /// The container's other marks, on which their number depends too.
    pub(super) others: Marks,
}

impl Members {
    pub(super) fn container_marks(&self) -> Marks {
        self.order.clone().and(&self.others)
    }
}

/// Drops the splits all of whose pieces are here.
pub(super) fn rejoined(marks: &Marks) -> Marks {
    marks.filter_map(|mark| {
        let is_whole =
            marks.has_from(Aspect::Split, mark.origin()) && marks.has_from(Aspect::Piece, mark.origin());
        match mark.aspect {
            Aspect::Split | Aspect::Piece if is_whole => None,
            Aspect::Split => Some(mark.turned(Aspect::Count)),
            _ => Some(mark.clone()),
        }
    })
}

impl Flow<'_> {
    /// The mark of a set's order, if it is walked through the expression at `site`.
    pub(super) fn set_order(&self, contents: &Value, site: Site) -> Marks {
        let made = contents.kind.alternatives().iter().find_map(|kind| match kind {
            Kind::Set(made) => Some(made.unwrap_or(site)),
            _ => None,
        });
        // A set has a mark of its own only after an `approx`.
        let Some(made) =
            made.filter(|_| !contents.marks.iter().any(|it| it.aspect == Aspect::Order && it.is_quiet))
        else {
            return Marks::default();
        };
        let item = self.heap.read(&contents.item());
        let is_numeric =
            matches!(item.kind, Kind::Number | Kind::Tuple | Kind::Library(_) | Kind::Unknown | Kind::Never);
        if is_numeric && self.heap.dtype(&item) <= Dtype::Int {
            return Marks::default();
        }
        let source = Source {
            members_are_texts: item.kind == Kind::Text,
            walked: Some(site),
            ..Source::new(made, Some(catalogue::construct("python:set")), Name::new_static("builtins.set"))
        };
        Mark::new(source, Aspect::Order, Causes::RUN).into()
    }

    pub(super) fn arbitrary_order(&self, row: &'static Row, callee: &str, site: Site) -> Marks {
        Mark::new(Source::new(site, Some(row), callee.into()), Aspect::Order, Causes::RUN | row.causes).into()
    }

    pub(super) fn members(&mut self, value: &Value, site: Site) -> Members {
        let contents = self.heap.read(value);
        if matches!(contents.kind, Kind::Instance { .. })
            && let Some(members) = self.nested_lookup(|flow| {
                let Some(iterator) = ["__iter__", "__aiter__"]
                    .iter()
                    .find_map(|name| flow.call_special(value, name, &[], site))
                else {
                    let item = flow.call_special(value, "__getitem__", &[&Value::int()], site)?;
                    return Some(Members {
                        item,
                        others: flow.implicit_marks(value, &["__len__"], site),
                        ..Members::default()
                    });
                };
                let is_itself = matches!(flow.heap.read(&iterator).kind, Kind::Instance { .. });
                if !is_itself {
                    return Some(flow.members(&iterator, site));
                }
                Some(Members {
                    item: ["__next__", "__anext__"]
                        .iter()
                        .find_map(|name| flow.call_special(&iterator, name, &[], site))?,
                    ..Members::default()
                })
            })
        {
            return members;
        }
        let mut item = Value::default();
        for kind in contents.kind.alternatives() {
            item.join(&match kind {
                Kind::None | Kind::Optional => continue,
                Kind::Dict => contents.key(),
                Kind::List | Kind::Tuple | Kind::Set(_) | Kind::Keys | Kind::Prange(_) => contents.item(),
                Kind::Text => Value::text(),
                Kind::Library(name) if catalogue::is_array(name) && !catalogue::is_table(name) => {
                    Value { is_on_gpu: contents.is_on_gpu, ..Value::new(kind.clone(), contents.dtype) }
                }
                Kind::Library(_) if !contents.item().is_never() => contents.item(),
                _ => {
                    let dtype = if contents.dtype == Dtype::Int { Dtype::Int } else { Dtype::Unknown };
                    Value::new(Kind::Unknown, dtype).marked(&self.heap.inner_marks(&contents))
                }
            });
        }
        if item.is_never() {
            item.join(&if contents.kind == Kind::Dict { Value::unknown() } else { Value::of(Kind::Unknown) });
        }
        item.literal = None;
        if item.cells.is_empty() {
            item.owner = value.cells.first().copied().or(value.owner);
        }
        let order =
            contents.marks.only(&[Aspect::Order, Aspect::Split]).and(&self.set_order(&contents, site));
        let inherited = self.missing_method_marks(&contents, "__iter__", site);
        Members {
            item,
            order,
            others: contents.marks.without(&[Aspect::Order, Aspect::Split]).and(&inherited),
        }
    }

    /// The marks of a value that is used whole, with the order of a set or a dictionary.
    pub(super) fn operand_marks(&self, contents: &Value, site: Site) -> Marks {
        contents.marks.clone().and(&self.set_order(contents, site)).and(&self.heap.inner_marks(contents))
    }

    /// The marks of the sum of members that have these marks.
    pub(super) fn summed(&mut self, marks: &Marks, dtype: Dtype, site: Site) -> Marks {
        if !dtype.may_be_float() && dtype != Dtype::Text {
            return rejoined(&marks.without(&[Aspect::Order]));
        }
        if dtype != Dtype::Text {
            self.warn(Fault::OrderInSum, &marks.only(&[Aspect::Order]));
        }
        marks.filter_map(|mark| {
            Some(match mark.aspect {
                Aspect::Order => mark.turned(Aspect::Bits).quiet().stepped(StepKind::Summed, site),
                Aspect::Split | Aspect::Piece => mark.turned(Aspect::Bits).stepped(StepKind::Summed, site),
                _ => mark.clone(),
            })
        })
    }

    /// The marks of the numbers that are given to members in this order.
    pub(super) fn numbered(&mut self, order: &Marks, site: Site) -> Marks {
        self.warn(Fault::OrderInNumbering, &order.only(&[Aspect::Order]));
        order.only(&[Aspect::Order]).filter_map(|mark| Some(mark.quiet())).positioned(site)
    }

    /// Warns if a count of a walk's iterations is being stored, which numbers the members.
    pub(super) fn stored_number(&mut self, value: &mut Value) {
        if self.walks.is_empty() {
            return;
        }
        let contents = self.heap.read(value);
        // An object that was merely made with the count is no number.
        let is_number =
            matches!(contents.dtype, Dtype::Int | Dtype::Text | Dtype::Float) || contents.kind.is_container();
        let own = if is_number { contents.marks.clone() } else { Marks::default() };
        let positions = contents.positions().iter().fold(own, |all, part| all.and(&part.marks));
        let positions = positions.only(&[Aspect::Position]);
        if !positions.is_empty() {
            self.warn(Fault::OrderInNumbering, &positions);
            *value = self.heap.copy(value, &|marks| {
                marks.filter_map(|it| {
                    Some(if it.aspect == Aspect::Position {
                        it.turned(Aspect::Bits).quiet()
                    } else {
                        it.clone()
                    })
                })
            });
        }
    }

    /// Takes back the warning about an array whose order is forgotten before anything can read it: in the statement
    /// that makes it or, if `is_in_place`, straight from its variable.
    pub(super) fn withdraw_rows_warning(&mut self, marks: &Marks, is_in_place: bool) {
        for mark in marks.iter().filter(|mark| mark.aspect == Aspect::Order && mark.is_quiet) {
            let assigned = mark.trail.as_ref().filter(|_| is_in_place).map(|step| step.site);
            for statement in assigned.into_iter().chain([self.now().statement]) {
                if let Some(&index) = self.finding_index.get(&(Fault::OrderInRows, statement)) {
                    let warned = &mut self.findings[index].marks;
                    *warned = warned.filter_map(|it| (it.origin() != mark.origin()).then(|| it.clone()));
                }
            }
        }
    }

    /// Warns if a parallel reduction moves what is decided on, and gives the marks of the outcome.
    pub(super) fn decided(&mut self, marks: &Marks) -> Marks {
        let is_parallel = |mark: &Mark| {
            let by_row = |row: &Row| row.parallel.unwrap_or(row.causes.intersects(Causes::WORKERS));
            mark.aspect == Aspect::Bits
                && mark.causes.intersects(Causes::RUN | Causes::WORKERS)
                && mark.source.row.is_some_and(by_row)
        };
        self.warn(Fault::Decision, &marks.filter_map(|mark| is_parallel(mark).then(|| mark.clone())));
        marks.filter_map(|mark| Some(if is_parallel(mark) { mark.quiet() } else { mark.clone() }))
    }
}
