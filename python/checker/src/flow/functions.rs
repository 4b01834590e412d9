//! Follows the project's functions: for a call, alone, and through their decorators.

use std::sync::Arc;

use super::Flow;
use super::calls::Call;
use crate::catalogue;
use crate::ir::{ParameterKind, UnitId, UnitKey, UnitKind};
use crate::syntax::with_stack;
use crate::values::{Aspect, Closure, Dtype, FrameId, Jit, Kind, Marks, StepKind, Value};

const MAX_CALL_DEPTH: usize = 100;
/// Where only order matters, calls are followed this deep, and only into functions that may have to do with it.
const MAX_ORDER_DEPTH: usize = 4;
/// A function of no more nodes than this may only hand on what another gives.
const SMALL_FUNCTION: u32 = 16;

impl Flow<'_> {
    fn may_carry_order(&self, value: &Value) -> bool {
        let contents = self.heap.read(value);
        contents.kind.may_be_set() || !contents.marks.is_empty()
    }

    pub(super) fn call_function(&mut self, closure: &Closure, call: &Call) -> Value {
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
        // A function with a contract is entered even so, or its demands would pass this call in silence.
        if self.stack.len() > MAX_CALL_DEPTH
            || self.is_over_budget() && (!unit.has_contract || self.is_overdrawn())
        {
            let marks = self.pass_over(closure, call);
            return unfollowed(self).marked(&marks);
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
        let mut result = self.run_or_recall(closure.mode);
        self.stack.pop();
        if self.is_overdrawn() {
            // The rest of its body has been abandoned.
            self.pass_over(closure, call);
        }
        result.marks = result.marks.stepped(StepKind::Returned, call.site);
        result
    }

    /// Notes that a function is not followed, and so may have written to anything that it can reach.
    fn pass_over(&mut self, closure: &Closure, call: &Call) -> Marks {
        let marks = self.beyond_limits(call.site);
        if self.reach.is_thorough && self.muted == 0 {
            for value in call.values().flat_map(|value| value.children().chain([value])) {
                self.mutate(value, |object| object.marks.extend(&marks));
            }
            // A function that is checked alone already sees what any other may leave in a global.
            let shares_variables = closure.frame.is_some() && closure.unit.file == self.root.file;
            if shares_variables || self.root.id == UnitId::MODULE {
                self.unfollowed.extend(&marks);
            }
        }
        marks
    }

    pub(super) fn run_body_in(&mut self, mode: Option<&'static str>) -> Value {
        let Some(mode) = mode else { return self.run_body() };
        let outer = self.modes.insert(mode, Some(Marks::default()));
        let result = self.run_body();
        self.modes.remove(mode);
        self.modes.extend(outer.map(|setting| (mode, setting)));
        result
    }

    /// Runs the body of the current activation, and leaves the heap as any of its exits does.
    fn run_body(&mut self) -> Value {
        let frame = self.frame();
        if frame.unit.is_generator {
            self.now_mut().yielded = self.heap.share(Value::of(Kind::List));
        }
        self.now_mut().start = self.heap.checkpoint();
        let falls_through = match frame.unit.kind {
            UnitKind::Module => self.top_level(&frame.unit.body),
            _ => self.block(&frame.unit.body),
        };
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
        let mut mode = None;
        if unit.kind != UnitKind::Class
            && !unit.decorators.is_empty()
            && (self.reach.is_thorough || unit.mentions_prange)
        {
            let decorated = self.decorate(Closure { unit: key, frame: parent, jit: None, mode: None });
            self.frames[id].jit = self.jit_of(&decorated, key);
            if let Kind::Function(closure) = &decorated.kind {
                mode = closure.mode;
            }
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
        self.run_body_in(mode);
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
                let outer = std::mem::take(&mut flow.modes);
                let (decorator, site) = (flow.evaluate(written), key.site(written.node));
                let set = std::mem::replace(&mut flow.modes, outer);
                let mode = set.into_iter().find_map(|(mode, setting)| setting.and(Some(mode)));
                let is_known = |kind: &Kind| match kind {
                    Kind::Path(path) => catalogue::call(path).is_some(),
                    _ => *kind != Kind::Unknown,
                };
                let contents = flow.heap.read(&decorator);
                if let Kind::Library(_) = contents.kind {
                    // A context manager, such as `torch.no_grad()`, is entered for each call.
                    if let Kind::Function(closure) = &mut function.kind {
                        Arc::make_mut(closure).mode = mode.or(closure.mode);
                    }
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
