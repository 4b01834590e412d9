//! The flow analysis: an abstract interpreter that follows each call with its own arguments.

mod calls;
mod class_fields;
mod classes;
mod containers;
mod exceptions;
mod expressions;
mod functions;
mod heap;
mod implicit;
mod library;
mod loops;
mod modes;
mod names;
mod numba;
mod operators;
mod order;
mod outcomes;
mod parameters;
mod rules;
mod shapes;
mod snapshot;
mod statements;
mod stores;
mod summaries;
mod tables;
mod threads;
mod top_level;

use std::cell::Cell as Counter;
use std::rc::Rc;

use lanekeeper_analysis::File;
use rustc_hash::FxHashMap;

use self::classes::Lineage;
use self::heap::{Changes, Checkpoint, Heap};
use self::loops::{LoopExits, Walk};
use self::numba::ParallelLoop;
use self::summaries::Summary;
pub(crate) use self::summaries::{Fault, Finding, Reach, marks_at, summary};
use self::threads::Sharing;
use self::top_level::Definitions;
use crate::causes::Causes;
use crate::contracts::ContractKind;
use crate::ir::{ANY_FIELD, Name, Node, Site, Unit, UnitKey, UnitKind};
use crate::lower::Binding;
use crate::source::{self, Db};
use crate::values::{Aspect, Cell, FrameId, Jit, Kind, Mark, Marks, Source, Value};

/// The variables of one call. They outlive it, for its closures.
#[derive(Clone, Copy)]
struct Frame<'db> {
    key: UnitKey,
    unit: &'db Unit,
    /// The cell of its first variable.
    base: Cell,
    parent: Option<FrameId>,
    jit: Option<Jit>,
}

/// A call that is in progress.
struct Activation {
    frame: FrameId,
    call: Option<Site>,
    statement: Site,
    /// The marks of the tests that decide whether the current statement runs.
    control: Marks,
    /// The same for the callers. It reaches only what outlives this call.
    inherited: Marks,
    /// The marks of the tests under which it may have returned already.
    returned_under: Marks,
    start: Checkpoint,
    returns: Vec<Changes>,
    result: Value,
    loops: Vec<LoopExits>,
    /// What the open comprehensions are building.
    comprehensions: Vec<Value>,
    /// The list of what it yields.
    yielded: Value,
    /// How many walks its callers have open.
    outer_walks: usize,
    /// The contract of the current statement, if that is a bare call.
    call_contract: Option<ContractKind>,
    /// Whether a library call that it has made is calling one of its arguments.
    is_calling_back: bool,
}

struct Flow<'db> {
    db: &'db Db,
    root: UnitKey,
    reach: Reach,
    /// The work after which calls and loops are no longer followed, and count as unseen.
    budget: usize,
    /// The part of the budget that does not depend on the root's size.
    allowance: usize,
    /// Whether even calls into other files are followed in this run, and not as queries.
    is_in_place: bool,
    /// How many things it has met that cannot be seen.
    unseen_count: Counter<usize>,
    /// The marks of the code that was not followed and may have written to any variable. Every later demand has them.
    unfollowed: Marks,
    /// The marks of the calls, such as `exec`, on which all that follows depends.
    upset_by: Marks,
    definitions: Definitions,
    heap: Heap,
    frames: Vec<Frame<'db>>,
    /// The calls in progress, innermost last.
    stack: Vec<Activation>,
    /// The answers of the queries that are asked most often, since asking the database again costs more.
    units: FxHashMap<UnitKey, Option<&'db Unit>>,
    bindings: FxHashMap<(File, Name), Option<&'db Binding>>,
    globals: FxHashMap<(File, Name), Cell>,
    /// The fields of classes that hold a container, or have been assigned outside the class's body.
    class_fields: FxHashMap<(UnitKey, Name), Cell>,
    lineages: FxHashMap<UnitKey, Rc<Lineage>>,
    /// How many imports, bases and class members are being resolved, one for another.
    lookups: u32,
    /// How many bound methods and callbacks are being called, one by another.
    wrappers: usize,
    walks: Vec<Walk>,
    parallel: Option<ParallelLoop>,
    sharing: Sharing,
    /// Within a `try` that has handlers, the marks of all that decides whether it raises.
    raised_under: Option<Marks>,
    /// The modes that have been turned on or off, each with the marks of its setting, such as a seed's.
    modes: FxHashMap<&'static str, Option<Marks>>,
    /// How many statements with `approx` or `assume` are in progress.
    muted: u32,
    /// The call of `enumerate` in the latest loop that makes nothing of its index.
    idle_index: Option<Site>,
    /// How many operations that may round have been followed.
    roundings: usize,
    findings: Vec<Finding>,
    finding_index: FxHashMap<(Fault, Site), usize>,
    probe: Option<Site>,
    probed: Marks,
}

impl<'db> Flow<'db> {
    fn new(db: &'db Db, root: UnitKey, reach: Reach) -> Self {
        let mut heap = Heap::default();
        heap.time = 1;
        Self {
            db,
            root,
            reach,
            budget: 0,
            allowance: 0,
            is_in_place: false,
            unseen_count: Counter::new(0),
            unfollowed: Marks::default(),
            upset_by: Marks::default(),
            definitions: Definitions::Followed,
            heap,
            frames: Vec::new(),
            stack: Vec::new(),
            units: FxHashMap::default(),
            bindings: FxHashMap::default(),
            globals: FxHashMap::default(),
            class_fields: FxHashMap::default(),
            lineages: FxHashMap::default(),
            lookups: 0,
            wrappers: 0,
            walks: Vec::new(),
            parallel: None,
            sharing: Sharing::default(),
            raised_under: None,
            modes: FxHashMap::default(),
            muted: 0,
            idle_index: None,
            roundings: 0,
            findings: Vec::new(),
            finding_index: FxHashMap::default(),
            probe: None,
            probed: Marks::default(),
        }
    }

    fn summarise(&mut self) -> Summary {
        let Some(unit) = self.unit(self.root) else { return Summary::default() };
        // A summary of a smaller reach is asked only for what it stores, so its demands earn it no more work.
        let is_demanding = unit.has_contract && self.reach == Reach::THOROUGH;
        let (allowance, per_node) = match self.reach.is_thorough {
            true if is_demanding || unit.kind == UnitKind::Module => (300_000, 60),
            true => (10_000, 60),
            false => (2_000, 40),
        };
        (self.allowance, self.budget) = (allowance, allowance + per_node * unit.size as usize);
        let receiver = self.run_alone(self.root, None);
        let mut stores = FxHashMap::default();
        if unit.kind == UnitKind::Module {
            for ((_, name), cell) in self.globals.iter().filter(|((file, _), _)| *file == self.root.file) {
                let value = self.heap.get(*cell);
                if !value.is_never() && !matches!(value.kind, Kind::Class(..) | Kind::Module { .. }) {
                    stores.insert(name.clone(), self.export(value));
                }
            }
        } else {
            let receiver = self.heap.read(&receiver);
            for name in &unit.stored_fields {
                let field = if name == ANY_FIELD { Some(&receiver) } else { receiver.field(name) };
                stores.extend(field.map(|field| (name.clone(), self.export(field))));
            }
        }
        let written = unit.stored_globals.iter().filter(|_| self.reach.is_thorough).filter_map(|name| {
            let cell = self.globals.get(&(self.root.file, name.clone()))?;
            Some((name.clone(), self.export(self.heap.get(*cell))))
        });
        let globals = written.chain(self.exported_class_fields()).collect();
        let modes = self.final_modes();
        Summary { findings: std::mem::take(&mut self.findings), stores, globals, modes }
    }

    /// A copy of a value that means the same in another run.
    fn export(&self, value: &Value) -> Value {
        let mut copy = self.heap.copy(value, &Marks::clone);
        self.detach(&mut copy);
        copy
    }

    fn detach(&self, value: &mut Value) {
        let captures = |frame: &Option<FrameId>| {
            frame.is_some_and(|frame| {
                !matches!(self.frames[frame].unit.kind, UnitKind::Module | UnitKind::Class)
            })
        };
        let detached = |kind: &Kind| match kind {
            Kind::Function(closure) if captures(&closure.frame) => Kind::Unknown,
            Kind::Class(_, frame) | Kind::Instance { frame, .. } if captures(frame) => Kind::Unknown,
            Kind::Function(closure) => {
                Kind::Function(crate::values::Closure { frame: None, ..(**closure).clone() }.into())
            }
            Kind::Class(class, _) => Kind::Class(*class, None),
            Kind::Instance { class, .. } => Kind::Instance { class: *class, frame: None, is_open: true },
            _ => kind.clone(),
        };
        value.kind =
            value.kind.alternatives().iter().fold(Kind::Never, |all, kind| all.join(&detached(kind)));
        value.children_mut().for_each(|child| self.detach(child));
        // Other code may fill it.
        if value.kind.is_container() && value.item().is_never() {
            value.add_item(&Value::unknown());
        }
    }

    fn unit(&mut self, key: UnitKey) -> Option<&'db Unit> {
        let db = self.db;
        *self.units.entry(key).or_insert_with(|| source::unit(db, key.file, key.id).as_deref())
    }

    fn now(&self) -> &Activation {
        self.stack.last().expect("code runs in an activation")
    }

    fn now_mut(&mut self) -> &mut Activation {
        self.stack.last_mut().expect("code runs in an activation")
    }

    fn frame(&self) -> Frame<'db> {
        self.frames[self.now().frame]
    }

    fn site(&self, node: Node) -> Site {
        self.frame().key.site(node)
    }

    /// Starts a call of `unit`, which the caller ends by popping the stack.
    fn enter(&mut self, key: UnitKey, unit: &'db Unit, parent: Option<FrameId>, call: Option<Site>) {
        if !self.stack.is_empty() {
            self.need_definitions();
        }
        let base = self.heap.reserve(unit.variables.len());
        self.frames.push(Frame { key, unit, base, parent, jit: None });
        let inherited = if self.stack.is_empty() { Marks::default() } else { self.lasting_control() };
        self.stack.push(Activation {
            frame: self.frames.len() - 1,
            call,
            statement: key.site(0),
            control: Marks::default(),
            inherited,
            returned_under: Marks::default(),
            start: self.heap.checkpoint(),
            returns: Vec::new(),
            result: Value::default(),
            loops: Vec::new(),
            comprehensions: Vec::new(),
            yielded: Value::default(),
            outer_walks: self.walks.len(),
            call_contract: None,
            is_calling_back: false,
        });
    }

    /// Evaluates something that belongs to a unit's header, such as a decorator or a base.
    fn within<T>(
        &mut self,
        key: UnitKey,
        unit: &'db Unit,
        parent: Option<FrameId>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.enter(key, unit, parent, None);
        let result = work(self);
        self.stack.pop();
        result
    }

    fn is_over_budget(&self) -> bool {
        self.heap.work() > self.budget
    }

    /// The marks of all that decides whether the current statement runs, within its function.
    fn control(&self) -> Marks {
        let now = self.now();
        now.loops
            .iter()
            .fold(now.control.clone().and(&now.returned_under), |all, exits| all.and(&exits.left_under))
    }

    /// The same for a write that outlives the call.
    fn lasting_control(&self) -> Marks {
        self.control().and(&self.now().inherited)
    }

    /// The marks of a value that comes from code which cannot be seen. `why` completes "it depends on …".
    fn unseen(&self, site: Site, why: impl FnOnce() -> String) -> Marks {
        if !self.reach.is_thorough {
            return Marks::default();
        }
        self.unseen_count.set(self.unseen_count.get() + 1);
        Mark::new(Source::new(site, None, why().into()), Aspect::Unseen, Causes::NONE).into()
    }

    fn beyond_limits(&self, site: Site) -> Marks {
        self.unseen(site, || "code that is too deep or too large to follow".to_owned())
    }

    fn report(&mut self, fault: Fault, marks: Marks) {
        if marks.is_empty() || self.muted > 0 && !matches!(fault, Fault::Demand(_)) {
            return;
        }
        let (statement, calls) = (self.now().statement, self.open_calls().collect());
        self.record(Finding { fault, statement, marks, calls });
    }

    /// The calls that have led to the current statement, outermost first.
    fn open_calls(&self) -> impl Iterator<Item = Site> {
        self.stack.iter().filter_map(|activation| activation.call)
    }

    fn record(&mut self, Finding { fault, statement, marks, calls }: Finding) {
        let index = *self.finding_index.entry((fault, statement)).or_insert(self.findings.len());
        match self.findings.get_mut(index) {
            Some(finding) => {
                let fails = |marks: &Marks| match fault {
                    Fault::Demand(demand) => {
                        marks.iter().any(|mark| mark.causes.intersects(demand.forbidden()))
                    }
                    _ => true,
                };
                if !fails(&finding.marks) && fails(&marks) {
                    finding.calls = calls;
                }
                finding.marks.extend(&marks);
            }
            None => self.findings.push(Finding { fault, statement, marks, calls }),
        }
    }

    /// Warns of those marks that are not quiet.
    fn warn(&mut self, fault: Fault, marks: &Marks) {
        self.report(fault, marks.filter_map(|mark| (!mark.is_quiet).then(|| mark.clone())));
    }

    fn observe(&mut self, node: Node, value: &Value) {
        if self.probe.is_some_and(|probe| probe == self.site(node)) {
            let marks = self.heap.all_marks(value);
            self.probed.extend(&marks);
        }
    }
}
