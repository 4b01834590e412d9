//! Statements, branches and contracts.

use super::heap::{Changes, Checkpoint};
use super::{Fault, Flow};
use crate::contracts::ContractKind;
use crate::ir::{Arm, Expr, ExprKind, Node, Stmt, StmtKind};
use crate::syntax::with_stack;
use crate::values::{Aspect, Kind, Marks, StepKind, Value};

/// How many times its budget a run may spend on code without calls, before it stops.
const OVERDRAFT: usize = 3;

fn vouched(contract: Option<ContractKind>, marks: &Marks) -> Marks {
    match contract {
        Some(ContractKind::Assume) => Marks::default(),
        Some(ContractKind::Approx) => marks.filter_map(|mark| Some(mark.quiet())),
        _ => marks.clone(),
    }
}

impl<'db> Flow<'db> {
    /// Runs statements, and says whether their end can be reached.
    pub(super) fn block(&mut self, block: &'db [Stmt]) -> bool {
        with_stack(|| block.iter().all(|statement| self.statement(statement)))
    }

    /// Makes `node` the statement that findings stand on, unless it is part of a comprehension.
    pub(super) fn arrive(&mut self, node: Node) {
        if self.now().comprehensions.is_empty() {
            self.now_mut().statement = self.site(node);
        }
    }

    pub(super) fn is_overdrawn(&self) -> bool {
        self.heap.work() > OVERDRAFT * self.budget
    }

    fn statement(&mut self, statement: &'db Stmt) -> bool {
        self.arrive(statement.node);
        self.heap.spend(1);
        if self.is_overdrawn() {
            self.abandon(statement);
            return true;
        }
        let (contract, site) = (statement.contract, self.site(statement.node));
        match &statement.kind {
            StmtKind::Evaluate(expression) => self.evaluate_for_effect(expression, contract),
            StmtKind::Assign { targets, value, is_extreme } => {
                let mut value = self.under(contract, |flow| flow.evaluate(value).marked(&flow.control()));
                if *is_extreme {
                    value = self.heap.copy(&value, &|marks| marks.without(&[Aspect::Member]));
                }
                let value = self.stepped(value, StepKind::Assigned);
                let value = if targets.len() > 1 { self.heap.share(value) } else { value };
                targets.iter().for_each(|target| self.assign(target, value.clone()));
            }
            StmtKind::Accumulate(accumulation) => self.accumulate(accumulation, contract),
            StmtKind::Delete(element) => {
                if let ExprKind::Subscript(base, index) = &element.kind {
                    let (base, index) = (self.evaluate(base), self.evaluate(index));
                    self.remove(&base, &self.heap.all_marks(&index));
                }
            }
            StmtKind::Return(value) => {
                let value = self.returned(value.as_ref(), contract);
                let (changes, control) = (self.heap.changes(self.now().start), self.control());
                let now = self.now_mut();
                now.result.join(&value);
                now.returns.push(changes);
                now.returned_under = control;
                return false;
            }
            StmtKind::Emit(key, value) => {
                let (key, value) = (key.as_ref().map(|key| self.evaluate(key)), self.evaluate(value));
                let collection = self.now().comprehensions.last().cloned().unwrap_or_default();
                match key {
                    Some(key) => self.store_element(&collection, &key, value, site),
                    None => self.append(&collection, value),
                }
            }
            StmtKind::If(arms) => return self.branch(arms),
            StmtKind::For { target, iterable, body, otherwise, is_comprehension, is_index_idle } => {
                self.idle_index = is_index_idle.then(|| self.site(iterable.node));
                let left_under = self.for_loop(statement, target, iterable, body, *is_comprehension);
                self.after_loop(otherwise, &left_under);
            }
            StmtKind::While { test, body, otherwise } => {
                let outer = self.now().control.clone();
                let left_under = self.repeat(site, &mut |flow| {
                    flow.arrive(statement.node);
                    flow.test(test, contract) == Some(false) || flow.block(body)
                });
                self.now_mut().control = outer;
                self.after_loop(otherwise, &left_under);
            }
            StmtKind::With(items, body) => return self.with(items, body, contract),
            StmtKind::Try { body, handlers, otherwise, finally } => {
                let is_live = self.attempt(body, handlers, otherwise);
                return self.block(finally) && is_live;
            }
            StmtKind::Raise => {
                self.may_raise(&self.lasting_control());
                return false;
            }
            StmtKind::Break | StmtKind::Continue => {
                self.leave_pass();
                return false;
            }
        }
        true
    }

    /// Passes over a statement when the work has run out. Its demands are then unchecked, and so is the result.
    fn abandon(&mut self, statement: &Stmt) {
        let site = self.site(statement.node);
        let marks = self.beyond_limits(site);
        let on_def = self.frame().unit.contract.filter(|_| matches!(statement.kind, StmtKind::Return(_)));
        if let Some(demand) = statement.contract.or(on_def).filter(|contract| contract.is_demand()) {
            self.now_mut().statement = site;
            self.report(Fault::Demand(demand), marks.clone());
        }
        self.now_mut().result.marks.extend(&marks);
        with_stack(|| statement.kind.blocks().into_iter().flatten().for_each(|inner| self.abandon(inner)));
    }

    /// Adds the current statement to the way of the value's marks.
    pub(super) fn stepped(&self, mut value: Value, kind: StepKind) -> Value {
        let statement = self.now().statement;
        value.marks = value.marks.stepped(kind, statement);
        value
    }

    /// Computes the value of a statement, and applies its contract to that.
    pub(super) fn under(
        &mut self,
        contract: Option<ContractKind>,
        compute: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let Some(kind) = contract else { return compute(self) };
        if kind.is_demand() {
            let value = compute(self);
            self.demand(kind, &self.heap.all_marks(&value));
            return value;
        }
        self.muted += 1;
        let value = compute(self);
        self.muted -= 1;
        let mut copy = self.heap.copy(&value, &|marks| vouched(contract, marks));
        if kind == ContractKind::Approx && copy.kind.may_be_set() {
            let order = self.set_order(&copy, self.now().statement);
            copy.marks.extend(&vouched(contract, &order));
        } else if copy == self.heap.copy(&value, &Marks::clone) {
            // Nothing was to be vouched for, so it stays an alias.
            return value;
        }
        copy
    }

    fn demand(&mut self, demand: ContractKind, marks: &Marks) {
        self.report(Fault::Demand(demand), marks.without(&[Aspect::Member]).and(&self.unfollowed));
    }

    /// The marks that a bare call leaves on what it writes, given its contract.
    pub(super) fn vouch_marks(&self, marks: &Marks) -> Marks {
        vouched(self.now().call_contract, marks)
    }

    /// A contract on a bare call is about what is passed to it, and about what it writes.
    fn evaluate_for_effect(&mut self, expression: &'db Expr, contract: Option<ContractKind>) {
        let ExprKind::Call(callee, arguments) = &expression.kind else {
            match &expression.kind {
                ExprKind::Yield { value, is_from } => self.yield_value(value, *is_from, contract),
                // It may be the test of an `assert`.
                _ => {
                    let value = self.under(contract, |flow| flow.evaluate(expression));
                    self.may_raise(&self.heap.read(&value).marks);
                }
            }
            return;
        };
        let is_vouched = u32::from(contract.is_some_and(|kind| !kind.is_demand()));
        self.muted += is_vouched;
        self.now_mut().call_contract = contract;
        let result = self.call_expression(callee, arguments, self.site(expression.node), true);
        self.now_mut().call_contract = None;
        self.muted -= is_vouched;
        if let Some(demand) = contract.filter(|kind| kind.is_demand()) {
            // The order of each argument has been judged, and that of a set or a dictionary does not count.
            let judged: &[_] =
                if result.kind == Kind::None { &[Aspect::Unseen, Aspect::Order] } else { &[Aspect::Unseen] };
            self.demand(demand, &self.heap.all_marks(&result).without(judged).and(&self.control()));
        }
    }

    fn returned(&mut self, value: Option<&'db Expr>, contract: Option<ContractKind>) -> Value {
        let compute = |flow: &mut Self| {
            let value = value.map_or_else(Value::none, |value| flow.evaluate(value)).marked(&flow.control());
            flow.escape_walks(value)
        };
        let on_def = self.frame().unit.contract.filter(|on_def| Some(*on_def) != contract);
        self.under(on_def, |flow| flow.under(contract, compute))
    }

    pub(super) fn yield_value(&mut self, value: &'db Expr, is_from: bool, contract: Option<ContractKind>) {
        let (site, on_def) = (self.site(value.node), self.frame().unit.contract);
        let value = self.under(on_def, |flow| flow.under(contract, |flow| flow.evaluate(value)));
        let yielded = self.now().yielded.clone();
        if is_from { self.extend(&yielded, &value, site) } else { self.append(&yielded, value) }
    }

    /// Evaluates a test, adds its marks to the control, and gives its truth if that is known.
    pub(super) fn test(&mut self, test: &'db Expr, contract: Option<ContractKind>) -> Option<bool> {
        let value = self.under(contract, |flow| flow.evaluate(test));
        let contents = self.heap.read(&value);
        let site = self.site(test.node);
        let marks =
            self.implicit_marks(&value, &["__bool__", "__len__"], site).and(&self.truth_marks(&contents));
        let marks = marks.stepped(StepKind::Tested, site);
        self.now_mut().control.extend(&marks);
        contents.truth().filter(|_| marks.is_empty())
    }

    /// What the truth of a value depends on.
    pub(super) fn truth_marks(&self, contents: &Value) -> Marks {
        contents.marks.without(&[Aspect::Order, Aspect::Split, Aspect::Member]).shaping()
    }

    fn branch(&mut self, arms: &'db [Arm]) -> bool {
        let outer = self.now().control.clone();
        let start = self.heap.checkpoint();
        let mut paths = Vec::new();
        let mut is_exhausted = false;
        for arm in arms {
            self.arrive(arm.node);
            let truth = arm.test.as_ref().map_or(Some(true), |test| self.test(test, arm.contract));
            if truth == Some(false) {
                continue;
            }
            let tested = self.heap.checkpoint();
            if self.block(&arm.body) {
                paths.push(self.heap.changes(start));
            }
            self.heap.undo(tested);
            if truth == Some(true) {
                is_exhausted = true;
                break;
            }
        }
        if !is_exhausted {
            paths.push(self.heap.changes(start));
        }
        self.rejoin(start, outer, paths)
    }

    /// Joins the `paths` that parted at `start` under the control marks `outer`, and says whether any goes on.
    pub(super) fn rejoin(&mut self, start: Checkpoint, outer: Marks, paths: Vec<Changes>) -> bool {
        self.heap.undo(start);
        self.now_mut().control = outer;
        let is_live = !paths.is_empty();
        self.heap.merge(paths);
        is_live
    }

    /// Runs a loop's `else`, which a `break` under tests with these marks may have skipped.
    fn after_loop(&mut self, block: &'db [Stmt], left_under: &Marks) {
        if block.is_empty() {
            return;
        }
        let start = self.heap.checkpoint();
        let outer = self.now().control.clone();
        self.now_mut().control.extend(left_under);
        let changes = if self.block(block) { self.heap.changes(start) } else { Vec::new() };
        self.now_mut().control = outer;
        self.heap.undo(start);
        self.heap.merge(vec![changes, Vec::new()]);
    }

    fn with(
        &mut self,
        items: &'db [(Expr, Option<Expr>)],
        body: &'db [Stmt],
        contract: Option<ContractKind>,
    ) -> bool {
        let outer = self.modes.clone();
        let mut managers = Vec::new();
        for (context, target) in items {
            let value = self.under(contract, |flow| flow.evaluate(context));
            let value = self.heap.share(value);
            let site = self.site(context.node);
            let entered = ["__enter__", "__aenter__"]
                .iter()
                .find_map(|name| self.call_special(&value, name, &[], site));
            managers.push((value.clone(), site));
            let contents = self.heap.read(&value);
            // A generator that `contextmanager` wraps gives what it yields.
            let value =
                entered.unwrap_or_else(|| if contents.kind == Kind::List { contents.item() } else { value });
            target.iter().for_each(|target| self.assign(target, value.clone()));
        }
        let is_new = |(mode, setting): &(&&'static str, &Option<Marks>)| outer.get(*mode) != Some(*setting);
        let scoped: Vec<_> = self.modes.iter().filter(is_new).map(|(mode, _)| *mode).collect();
        let is_live = self.block(body);
        for (manager, site) in managers.iter().rev() {
            self.implicit_marks(manager, &["__exit__", "__aexit__"], *site);
        }
        for mode in scoped.into_iter().filter(|mode| !mode.starts_with("seed:")) {
            self.modes.remove(mode);
            self.modes.extend(outer.get(mode).map(|setting| (mode, setting.clone())));
        }
        is_live
    }
}
