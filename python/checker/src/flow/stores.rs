//! Assignments to variables, fields and elements, and accumulation into them.

use super::Flow;
use super::calls::Call;
use super::threads::is_of_tasks;
use crate::catalogue;
use crate::contracts::ContractKind;
use crate::ir::{Accumulation, Expr, ExprKind, Name, Operator, Site};
use crate::syntax::with_stack;
use crate::values::{Aspect, Dtype, Kind, Marks, StepKind, Turn, Value};

/// A dictionary with more literal keys than this no longer keeps them apart.
const MAX_FIELDS: usize = 48;

/// Drops the marks of the current members of these walks.
pub(super) fn without_members(marks: &Marks, walks: &Marks) -> Marks {
    if walks.is_empty() {
        return marks.clone();
    }
    marks.filter_map(|mark| {
        (mark.aspect != Aspect::Member || !walks.has_from(Aspect::Order, mark.origin())).then(|| mark.clone())
    })
}

impl<'db> Flow<'db> {
    /// Changes the object that `target` is an alias of. If it may be one of several, each may be left as it was.
    pub(super) fn mutate(&mut self, target: &Value, change: impl Fn(&mut Value)) {
        for cell in &target.cells {
            self.heap.update(*cell, |object| {
                let old = (target.cells.len() > 1).then(|| object.clone());
                change(object);
                old.iter().for_each(|old| object.join(old));
            });
        }
        if let Some(owner) = target.owner {
            let mut changed = self.heap.read(target);
            if target.cells.is_empty() {
                change(&mut changed);
            }
            changed.marks = changed.marks.without(&[Aspect::Member]);
            let marks =
                changed.marks.clone().and(&self.heap.inner_marks(&changed).without(&[Aspect::Member]));
            let changed = self.heap.share(changed);
            self.heap.update(owner, |object| {
                if object.kind.is_container() {
                    object.add_item(&changed)
                } else {
                    object.marks.extend(&marks.without(&[Aspect::Order]))
                }
            });
        }
    }

    pub(super) fn assign(&mut self, target: &'db Expr, mut value: Value) {
        let site = self.site(target.node);
        self.observe(target.node, &value);
        match &target.kind {
            ExprKind::Variable(slot) => {
                let cell = self.variable_cell(*slot, site);
                if self.frame().unit.variables[*slot as usize].scope != crate::ir::Scope::Local {
                    value.marks.extend(&self.now().inherited);
                }
                let value = self.heap.share(value);
                self.heap.set(cell, value);
                self.heap.rebind(cell);
            }
            ExprKind::Attribute(base, name) => {
                let base = self.evaluate(base);
                self.store_field(&base, name, value, site);
            }
            ExprKind::Subscript(base, index) => {
                let (base, index) = (self.evaluate(base), self.evaluate(index));
                self.store_element(&base, &index, value, site);
            }
            ExprKind::Display(_, targets) => with_stack(|| self.unpack(targets, &value, site)),
            _ => {}
        }
    }

    fn unpack(&mut self, targets: &'db [Expr], value: &Value, site: Site) {
        let contents = self.heap.read(value);
        let is_starred = |target: &Expr| matches!(target.kind, ExprKind::Starred(_));
        let positions = contents.positions();
        let star = targets.iter().position(is_starred);
        let is_matched = !contents.kind.may_be_set()
            && !contents.kind.may_be(|kind| matches!(kind, Kind::Unknown | Kind::Library(_)))
            && contents.parts.as_ref().is_some_and(|parts| parts.item.is_never())
            && if star.is_some() {
                positions.len() + 1 >= targets.len()
            } else {
                positions.len() == targets.len()
            };
        let members = self.members(value, site);
        // The only member of something has no position to depend on.
        let own = if targets.len() == 1 && star.is_none() {
            members.others.clone()
        } else {
            members.container_marks().positioned(site)
        };
        for (index, target) in targets.iter().enumerate() {
            match &target.kind {
                ExprKind::Starred(rest) => {
                    let list = self.container(Kind::List, members.item.clone(), &own);
                    self.assign(rest, list);
                }
                _ if is_matched => {
                    let is_after = star.is_some_and(|star| index > star);
                    let part =
                        &positions[if is_after { positions.len() + index - targets.len() } else { index }];
                    self.assign(target, part.clone().marked(&own));
                }
                _ => self.assign(target, Value { turn: Turn::Shared, ..members.item.clone() }.marked(&own)),
            }
        }
    }

    fn store_field(&mut self, base: &Value, name: &Name, mut value: Value, site: Site) {
        if let Kind::Path(path) = &base.kind {
            let path = Name::concat(&[path, ".", name]);
            if let Some(entry) = catalogue::attribute(&path) {
                let mut call = Call::new(site, [value.clone()]);
                call.keywords.push((Name::new_static("value"), call.at(0)));
                self.call_library(&path, entry, &call);
            } else if self.reach.is_thorough {
                self.assign_foreign_attribute(path, value);
            }
            return;
        }
        if let Kind::Module { importer, name: module } = &base.kind {
            if let Some(file) = importer.modules(self.db).get(module.as_str()) {
                let (cell, value) = (self.global_cell(*file, name, site), self.heap.share(value));
                self.heap.set(cell, value);
            }
            return;
        }
        value.marks.extend(&self.now().inherited);
        match &base.kind {
            Kind::Class(class, _) => return self.store_class_field(*class, name, value),
            Kind::Function(closure) => return self.store_class_field(closure.unit, name, value),
            _ if self.call_setter(base, name, &value, site) => return,
            _ => {}
        }
        if !self.walks.is_empty() {
            self.stored_number_in_own(base, &mut value);
            let (all, shared) = (self.walks_over(0), self.walks_sharing(base));
            let members = self.heap.all_marks(&value).only(&[Aspect::Member]);
            let is_last_kept = |mark: &crate::values::Mark| shared.has_from(Aspect::Order, mark.origin());
            if base.turn != Turn::Shared {
                value.marks = without_members(&value.marks, &all);
            }
            value.marks.extend(&members.filter_map(|mark| is_last_kept(mark).then(|| mark.clone())));
        }
        let (marks, value) = (self.heap.all_marks(&value), self.heap.share(value));
        self.mutate(base, |object| match object.kind {
            Kind::Library(_) => object.marks.extend(&marks),
            _ => object.set_field(name, value.clone()),
        });
    }

    /// `member.index = count` numbers the members too.
    fn stored_number_in_own(&mut self, base: &Value, value: &mut Value) {
        if base.turn != Turn::Shared {
            self.stored_number(value);
        }
    }

    pub(super) fn store_element(&mut self, base: &Value, index: &Value, mut value: Value, site: Site) {
        let contents = self.heap.read(base);
        if matches!(contents.kind, Kind::Instance { .. })
            && self.call_special(base, "__setitem__", &[index, &value], site).is_some()
        {
            return;
        }
        let mut index = index.clone();
        self.stored_number(&mut value);
        self.stored_number(&mut index);
        let key = self.heap.read(&index);
        let key_marks = self.operand_marks(&key, site);
        // Under a key that comes from the member, the value stays whatever the order. Under another, the last one does.
        let keyed = self.walks_over(0).filter_map(|walk| {
            let is_own = base.turn != Turn::Shared && contents.marks.has_from(Aspect::Member, walk.origin());
            (is_own || key_marks.has_from(Aspect::Member, walk.origin())).then(|| walk.clone())
        });
        if !self.walks.is_empty() {
            value.marks = without_members(
                &value.marks.clone().and(&self.heap.all_marks(&value).only(&[Aspect::Member])),
                &keyed,
            );
        }
        let shared = self.walks_sharing(base);
        let own =
            without_members(&key_marks, &keyed).and(&self.lasting_control()).and(&self.race(base, &index));
        let own = own.stepped(StepKind::Stored, self.now().statement);
        if contents.kind.is_container() || contents.kind == Kind::Unknown && key.kind == Kind::Text {
            let order =
                shared.filter_map(|walk| keyed.has_from(Aspect::Order, walk.origin()).then(|| walk.clone()));
            self.note_growth(base);
            if key.kind == Kind::Slice {
                value =
                    self.members(&value, site).item.marked(&self.heap.read(&value).marks.positioned(site));
            }
            let value = self.share_without_members(value, &keyed);
            let new_key =
                self.share_without_members(Value { literal: None, turn: Turn::Shared, ..index }, &keyed);
            self.mutate(base, |object| {
                object.marks.extend(&own.without(&[Aspect::Order]));
                if object.kind == Kind::Dict {
                    object.marks.extend(&order);
                    object.parts_mut().key.join(&new_key);
                }
                match key
                    .known_text()
                    .filter(|_| object.kind == Kind::Dict && object.fields().len() < MAX_FIELDS)
                {
                    Some(name) => object.set_field(name, value.clone()),
                    None => object.add_item(&value),
                }
            });
            return;
        }
        let stored = self.heap.read(&value);
        let marks = without_members(&self.operand_marks(&stored, site), &keyed).and(&own);
        // A column that was computed from its own table is in that table's order.
        let marks = marks.filter_map(|it| {
            (it.aspect != Aspect::Order || !contents.marks.has_from(Aspect::Order, it.origin()))
                .then(|| it.clone())
        });
        let (marks, dtype) = (marks.positioned(site), self.heap.dtype(&stored));
        // `a[:] = …` replaces every element.
        let is_whole = key.kind == Kind::Slice && key.literal.is_some() && base.owner.is_none();
        self.mutate(base, |object| {
            if is_whole && object.kind.library().is_some() {
                object.marks = object.marks.of_shape();
            }
            object.marks.extend(&marks);
            if object.kind.library().is_some_and(catalogue::is_table) {
                object.dtype = object.dtype.max(dtype);
                match key.known_text() {
                    Some(name) => object.set_field(name, Value::new(Kind::Unknown, dtype)),
                    None => object.parts_mut().fields.clear(),
                }
            }
        });
    }

    /// Prepares a value for a container that keeps it whatever the order of these walks.
    pub(super) fn share_without_members(&mut self, value: Value, walks: &Marks) -> Value {
        let mut shared = self.heap.share(value);
        shared.marks = without_members(&shared.marks, walks);
        shared.turn = Turn::Shared;
        shared.owner = None;
        shared
    }

    pub(super) fn accumulate(&mut self, written: &'db Accumulation, contract: Option<ContractKind>) {
        let site = self.site(written.node);
        let current = self.evaluate(&written.current);
        let is_object = self.heap.read(&current).kind.may_be(|kind| {
            matches!(kind, Kind::List | Kind::Set(_) | Kind::Dict | Kind::Library(_) | Kind::Instance { .. })
        });
        let is_in_place = written.is_in_place && is_object;
        // The walks that the total outlives an iteration of, when it was made, and the cells that hold it.
        let (walks, birth, cells) = match &written.target.kind {
            ExprKind::Variable(slot) => {
                let cell = self.variable_cell(*slot, site);
                let is_alias = is_in_place && current.turn == Turn::Shared;
                let birth =
                    self.heap.birth(cell).min(if is_alias { self.heap.birth_of(&current) } else { u32::MAX });
                (self.walks_over(birth), Some(birth), vec![cell])
            }
            ExprKind::Attribute(base, _) if !self.walks.is_empty() => {
                let base = self.evaluate(base);
                (self.walks_sharing(&base), None, base.cells.to_vec())
            }
            ExprKind::Subscript(base, index) if !self.walks.is_empty() => {
                let (base, index) = (self.evaluate(base), self.evaluate(index));
                let own = if self.has_turn(&index, Turn::Distinct) {
                    self.heap.all_marks(&index)
                } else {
                    // A task's own part of an array is often a slice or a computed index.
                    self.heap.all_marks(&index).filter_map(|mark| is_of_tasks(mark).then(|| mark.clone()))
                };
                let walks = self.walks_sharing(&base);
                (
                    walks.filter_map(|walk| {
                        (!own.has_from(Aspect::Member, walk.origin())).then(|| walk.clone())
                    }),
                    None,
                    Vec::new(),
                )
            }
            _ => (Marks::default(), None, Vec::new()),
        };
        // One warning is enough for a total that several statements add to.
        let has_warned = |mark: &crate::values::Mark| {
            let is_order = mark.source.row.is_some_and(|row| row.order == catalogue::OrderEffect::Arbitrary);
            let mut steps = std::iter::successors(mark.trail.as_deref(), |step| step.earlier.as_deref());
            is_order
                && mark.is_quiet
                && !walks.is_empty()
                && steps
                    .find(|step| step.kind != StepKind::Assigned)
                    .is_some_and(|step| step.kind == StepKind::Summed)
        };
        let is_warned = matches!(written.target.kind, ExprKind::Variable(_))
            && self.heap.read(&current).marks.iter().any(has_warned);
        self.muted += u32::from(is_warned);
        let total = self.under(contract, |flow| {
            let operand = flow.evaluate(&written.operand);
            let mut total =
                flow.binary(written.operator, &current, &operand, site).marked(&flow.lasting_control());
            if !walks.is_empty() {
                total = flow.fold_walks(total, &operand, written.operator, &walks, &cells);
            }
            if let Some(birth) = birth {
                total.marks.extend(&flow.loop_reduction(birth, flow.heap.dtype(&total), site));
            }
            total
        });
        self.muted -= u32::from(is_warned);
        let total = self.stepped(total, StepKind::Assigned);
        let contents = self.heap.read(&total);
        if written.is_in_place && (is_object || contents.kind == Kind::Unknown) {
            self.mutate(&current, |object| *object = contents.clone());
        }
        self.observe(written.target.node, &total);
        match &written.target.kind {
            ExprKind::Variable(_)
                if written.is_in_place
                    && !current.cells.is_empty()
                    && (is_object || contents.kind == Kind::Unknown) =>
            {
                self.heap.update(cells[0], |variable| variable.marks = Marks::default());
            }
            // The variable keeps its birth, as it still carries the total from one iteration to the next.
            ExprKind::Variable(_) => {
                let total = self.heap.share(total);
                self.heap.set(cells[0], total);
            }
            _ => self.assign(&written.target, total),
        }
    }

    /// Says what the order of these walks does to a total that each iteration adds to.
    fn fold_walks(
        &mut self,
        total: Value,
        operand: &Value,
        operator: Operator,
        walks: &Marks,
        cells: &[u32],
    ) -> Value {
        let statement = self.now().statement;
        let added = self.heap.all_marks(operand);
        let mut total = self.heap.copy(&total, &|marks| without_members(marks, walks));
        if total.kind.is_container() {
            if !total.kind.may_be_set() {
                total.marks = total.marks.without(&[Aspect::Piece]).and(walks);
            }
            return total;
        }
        let varying = walks.filter_map(|walk| {
            let aspect = if walk.aspect == Aspect::Order { Aspect::Member } else { Aspect::Piece };
            added.has_from(aspect, walk.origin()).then(|| walk.clone())
        });
        let is_bitwise = matches!(operator, Operator::BitOr | Operator::BitAnd | Operator::BitXor);
        // Whatever a total starts from, counting into it is taken to be exact.
        let is_counting = total.dtype == Dtype::Unknown
            && operator != Operator::Div
            && self.heap.dtype(operand) == Dtype::Int;
        let dtype = if is_bitwise || is_counting { Dtype::Int } else { total.dtype };
        let is_commutative =
            is_bitwise || matches!(operator, Operator::Add | Operator::Sub | Operator::Mult | Operator::Div);
        if !is_commutative {
            return total.marked(&varying.positioned(statement));
        }
        let order = self.summed(&varying.only(&[Aspect::Order]), dtype, statement);
        total.marks = if varying.has(Aspect::Split) {
            let own = total.marks.only(&[Aspect::Order]);
            self.summed(
                &total.marks.without(&[Aspect::Order]).and(&varying.only(&[Aspect::Split])),
                dtype,
                statement,
            )
            .and(&own)
        } else {
            total.marks
        }
        .and(&order);
        if dtype == Dtype::Int && total.kind == Kind::Number && !cells.is_empty() {
            total.marks.extend(&walks.only(&[Aspect::Order]).turned(&[Aspect::Order], Aspect::Position));
            self.walks.iter_mut().for_each(|walk| walk.counters.extend(cells));
        }
        total
    }
}
