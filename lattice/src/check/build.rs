//! Expands a root into its value graph, sharing equal nodes.

use std::hash::BuildHasher;

use hashbrown::hash_table::{Entry, HashTable};
use lanekeeper_base::checksum::Checksum;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::body::{Body, Column, Instruction, Slots};
use crate::graph::{Blessing, Context, Frame, Graph, Loop, LoopEvent, Moment, Node, Reached, ScalarClaim, Site};
use crate::operation::{Demand, Op};
use crate::scalar::Elementwise;
use crate::signature::{Declared, Layout};
use crate::{Class, Family, Kernel, NodeId, Operands, Poll};

pub(super) fn build(functions: Vec<Reached>, poll: Poll) -> Graph {
    let mut builder = Builder::default();
    let written: usize = functions.iter().map(|function| function.body.size as usize).sum();
    builder.graph.nodes.reserve(written / 2);
    builder.fresh(Op::Unknown, &[]);
    builder.enter(0, &functions[0].body, None);
    for step in 0.. {
        poll.at(step);
        let function = &functions[builder.frame().function as usize];
        match function.body.code[builder.site.instruction as usize] {
            Instruction::Call { callee, taken, given } => match function.callees[callee as usize] {
                Some(callee) => {
                    builder.call(callee, &functions[callee as usize].body, taken);
                    continue;
                }
                None => {
                    builder.discard(taken);
                    builder.unknowns(given);
                }
            },
            Instruction::Return if builder.site.frame == 0 => {
                builder.finish(&function.body);
                break;
            }
            Instruction::Return => builder.leave(&function.body),
            instruction => builder.execute(instruction, &function.body),
        }
        builder.site.instruction += 1;
    }
    Graph { functions, ..builder.graph }
}

/// Who is reading a loop's recurrences now. Nodes built in different phases are not shared.
#[derive(Clone, Copy)]
enum Phase {
    Step = 1,
    Test = 2,
    After = 3,
}

#[derive(Default)]
struct Builder {
    graph: Graph,
    /// Nodes that may be shared, each with the hash that saves reading it again when the table grows.
    shared: HashTable<(NodeId, u32)>,
    /// For each node, the first shareable node that has it as its newest operand.
    first_reader: Vec<Option<NodeId>>,
    columns: FxHashMap<Column, u32>,
    stack: Vec<NodeId>,
    site: Site,
    ambient: Option<Class>,
    /// For each open binding: its class, and the ambient class outside it.
    bindings: Vec<(Option<Class>, Option<Class>)>,
    /// Each promise scope is numbered by the frame that opened it.
    promise_scope: u32,
    outer_scopes: Vec<u32>,
    open_loops: Vec<u32>,
    phases: Vec<Phase>,
}

impl Builder {
    fn frame(&self) -> Frame {
        self.graph.frames[self.site.frame as usize]
    }

    fn next_id(&self) -> NodeId {
        NodeId(self.graph.nodes.len() as u32)
    }

    fn node(&self, op: Op, operands: &[NodeId]) -> Node {
        let phase = |&operand: &NodeId| match self.graph[operand].op {
            Op::Recurrence(index) => self.phases[index as usize] as u8,
            _ => 0,
        };
        let phases = operands.iter().map(phase).fold(0, |phases, phase| phases << 2 | phase);
        let context = Context { ambient: self.ambient, promise_scope: self.promise_scope, phases };
        Node { op, operands: operands.iter().copied().collect(), site: self.site, context }
    }

    fn add(&mut self, node: Node) -> NodeId {
        let id = self.next_id();
        self.graph.nodes.push(node);
        self.first_reader.push(None);
        id
    }

    fn fresh(&mut self, op: Op, operands: &[NodeId]) -> NodeId {
        self.add(self.node(op, operands))
    }

    fn share(&mut self, op: Op, operands: &[NodeId]) -> NodeId {
        let (node, id) = (self.node(op, operands), self.next_id());
        let identity = |node: &Node| (node.op, node.operands, node.context);
        // Most nodes are the first to read their newest operand, and so can be found from it. That
        // keeps them out of the table, whose cache misses would make a large graph slower than linear.
        if let Some(newest) = operands.iter().max() {
            match *self.first_reader[newest.index()].get_or_insert(id) {
                first if first == id => return self.add(node),
                first if identity(&self.graph[first]) == identity(&node) => return first,
                _ => {}
            }
        }
        let hash = FxBuildHasher.hash_one(identity(&node)) as u32;
        let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let is_twin = |&(other, other_hash): &(NodeId, u32)| {
            other_hash == hash && identity(&self.graph[other]) == identity(&node)
        };
        match self.shared.entry(spread(hash), is_twin, |&(_, hash)| spread(hash)) {
            Entry::Occupied(twin) => twin.get().0,
            Entry::Vacant(place) => {
                place.insert((id, hash));
                self.add(node)
            }
        }
    }

    fn pop(&mut self, count: usize) -> Operands<NodeId> {
        let top = self.top(count);
        let operands = self.stack[top..].iter().copied().collect();
        self.stack.truncate(top);
        operands
    }

    fn discard(&mut self, count: u32) {
        self.stack.truncate(self.stack.len() - count as usize);
    }

    fn unknowns(&mut self, count: u32) {
        self.graph.is_partial = true;
        self.stack.extend((0..count).map(|_| NodeId::UNKNOWN));
    }

    fn apply(&mut self, op: Op, arity: usize) -> NodeId {
        let operands = self.pop(arity);
        let node = self.share(op, &operands);
        self.stack.push(node);
        node
    }

    fn push_fresh(&mut self, op: Op, arity: usize) {
        let operands = self.pop(arity);
        let node = self.fresh(op, &operands);
        self.stack.push(node);
    }

    /// Where the top `count` values start on the stack.
    fn top(&self, count: usize) -> usize {
        self.stack.len() - count
    }

    fn slot_range(&self, slots: Slots) -> std::ops::Range<usize> {
        let first = (self.frame().first_slot + slots.first) as usize;
        first..first + slots.count as usize
    }

    fn load(&mut self, slots: Slots) {
        let range = self.slot_range(slots);
        self.stack.extend_from_slice(&self.graph.slots[range]);
    }

    fn store(&mut self, slots: Slots) {
        let (range, top) = (self.slot_range(slots), self.top(slots.count as usize));
        self.graph.slots[range].copy_from_slice(&self.stack[top..]);
        self.stack.truncate(top);
    }

    fn execute(&mut self, instruction: Instruction, body: &Body) {
        match instruction {
            Instruction::Parameter { index, first_slot } => {
                self.parameter(&body.signature.parameters[index as usize], first_slot)
            }
            Instruction::Load(slots) => self.load(slots),
            Instruction::Apply(Op::Unknown, _) => self.unknowns(1),
            Instruction::Apply(op, arity) => _ = self.apply(op, arity.into()),
            Instruction::Unknowns(count) => self.unknowns(count),
            Instruction::Column(index) => self.column(&body.columns[index as usize]),
            Instruction::Reduce { family, written } => self.reduce(family, written),
            Instruction::Mean { written } => {
                let column = self.stack[self.top(1)];
                self.reduce(Family::Fold, written);
                self.stack.push(column);
                self.apply(Op::Len, 1);
                self.apply(Op::Map(Elementwise::Divide), 2);
            }
            Instruction::CountedSource => self.push_fresh(Op::CountedSource, 1),
            Instruction::FileSource(index) => {
                self.push_fresh(Op::FileSource(self.graph.files.len() as u32), 0);
                self.graph.files.push(body.files[index as usize].clone());
            }
            Instruction::Select { count, field } => {
                let top = self.top(count as usize);
                self.stack.swap(top, top + field as usize);
                self.stack.truncate(top + 1);
            }
            Instruction::Permute(index) => {
                let order = &body.permutations[index as usize];
                let fields = self.stack.split_off(self.top(order.len()));
                self.stack.extend(order.iter().map(|&field| fields[field as usize]));
            }
            Instruction::Discard(count) => self.discard(count),
            Instruction::Enter(class) => {
                self.bindings.push((class, self.ambient));
                self.ambient = class.or(self.ambient);
            }
            Instruction::Bless { count, checksum } => {
                for at in self.top(count as usize)..self.stack.len() {
                    self.bless(self.stack[at], checksum.map(|index| body.checksums[index as usize]));
                }
            }
            Instruction::Bind { slots, is_record } => self.bind(slots, is_record),
            Instruction::LoopStart { carry, times } => self.start_loop(carry, times),
            Instruction::StepEnd => self.end_step(),
            Instruction::Until { carry } => {
                let index = self.innermost_loop();
                self.graph.loops[index].until = Some((NodeId::UNKNOWN, self.site));
                self.name_carry_and_tick(carry);
            }
            Instruction::LoopEnd => self.end_loop(),
            Instruction::Call { .. } | Instruction::Return => {
                unreachable!("these change the frame, so `build` runs them")
            }
        }
    }

    fn column(&mut self, column: &Column) {
        let index = *self.columns.entry(column.clone()).or_insert_with(|| {
            self.graph.columns.push(column.elements.clone());
            self.graph.columns.len() as u32 - 1
        });
        self.apply(Op::Column(index), 0);
    }

    fn reduce(&mut self, family: Family, written: Option<Kernel>) {
        let kernel = written.unwrap_or(family.kernel_under(self.ambient));
        // An `exact` kernel is the same node whether `order: oracle` or the ambient class chose it.
        let healable = written.is_none() && kernel.class() != Class::Exact;
        let node = self.apply(Op::Reduce { kernel, healable }, if family == Family::Keyed { 3 } else { 1 });
        self.graph.reductions.push((node, self.site));
    }

    /// Wraps the top of the stack in a demand, unless `suffices` holds for a demand that is there.
    /// `record_width` is that of a record, whose fields always get fresh demands.
    fn demand(
        &mut self,
        class: Class,
        on_binding: bool,
        record_width: Option<usize>,
        suffices: impl Fn(Demand) -> bool,
    ) {
        let Some(count) = record_width else {
            if !self.graph[self.stack[self.top(1)]].op.demand().is_some_and(suffices) {
                self.apply(Op::Demand(Demand { class, on_binding, record: None }), 1);
            }
            return;
        };
        let demand = Demand { class, on_binding, record: Some(self.next_id()) };
        for at in self.top(count)..self.stack.len() {
            self.stack[at] = self.fresh(Op::Demand(demand), &[self.stack[at]]);
        }
    }

    fn bind(&mut self, slots: Slots, is_record: bool) {
        let (class, outer) = self.bindings.pop().expect("`Enter` came first");
        self.ambient = outer;
        if let Some(class) = class {
            let count = is_record.then_some(slots.count as usize);
            self.demand(class, true, count, |present| present.on_binding && present.class == class);
        }
        self.store(slots);
    }

    fn bless(&mut self, value: NodeId, checksum: Option<Checksum>) {
        let through_signature = self.graph[value].op.demand().is_some_and(|demand| !demand.on_binding);
        let node = if through_signature { self.graph[value].operands[0] } else { value };
        let is_key =
            matches!(self.graph[node].op, Op::FileSource(index) if self.graph.files[index as usize].as_key);
        let refusal = match self.graph[node].op {
            _ if self.graph.under_demands(node) == NodeId::UNKNOWN => return,
            _ if self.graph.blessings.contains_key(&node) => {
                "This value is blessed already, under another name."
            }
            Op::Opaque if checksum.is_some() => {
                "Only a `source` can have a checksum. Bless a call with a plain `@bless`."
            }
            Op::CountedSource | Op::FileSource(_)
                if !is_key && checksum.is_some_and(Checksum::covers_labels) =>
            {
                "Only a source that is read `as: key` has labels. Remove this checksum, and `lane bless` writes the right one."
            }
            Op::Opaque | Op::CountedSource | Op::FileSource(_) => {
                self.graph.blessings.insert(node, Blessing { site: self.site, checksum });
                return;
            }
            Op::Demand(_) => {
                "`@bless` cannot see through the class on an earlier binding. Bless the value where it is first bound."
            }
            Op::Parameter(_) => "A parameter needs no blessing: its caller blesses the source.",
            _ => {
                "`@bless` goes on a `source` or on a call of an `ungrounded` function, but this value is computed."
            }
        };
        self.graph.bad_blessings.push((self.site, refusal));
    }

    fn enter(&mut self, function: u32, body: &Body, called_at: Option<Site>) {
        let (first_slot, depth) =
            (self.graph.slots.len() as u32, called_at.map_or(0, |_| self.frame().depth + 1));
        self.site = Site { frame: self.graph.frames.len() as u32, instruction: 0 };
        self.graph.frames.push(Frame { function, called_at, depth, first_slot });
        self.graph.slots.resize((first_slot + body.slots) as usize, NodeId::UNKNOWN);
    }

    fn call(&mut self, function: u32, body: &Body, taken: u32) {
        self.enter(function, body, Some(self.site));
        self.store(Slots { first: 0, count: taken });
        self.outer_scopes.push(self.promise_scope);
        if body.signature.result.class.is_some() {
            self.promise_scope = self.site.frame;
        }
    }

    fn parameter(&mut self, parameter: &Declared, first: u32) {
        let slots = Slots { first, count: parameter.layout.part_count() as u32 };
        if self.site.frame == 0 {
            (first..first + slots.count).for_each(|slot| self.push_fresh(Op::Parameter(slot), 0));
        } else {
            self.load(slots);
            self.claim_scalars(parameter);
            if let Some(class) = parameter.class {
                self.demand(class, false, record_width(parameter), |present| present.class == class);
            }
        }
        self.store(slots);
    }

    fn claim_scalars(&mut self, declared: &Declared) {
        let values = (0..).zip(&self.stack[self.top(declared.scalars.len())..]).zip(&declared.scalars);
        let claims = values.filter(|(_, is_scalar)| **is_scalar).map(|((part, &node), _)| ScalarClaim {
            node,
            site: self.site,
            part,
        });
        self.graph.scalar_claims.extend(claims);
    }

    fn promise(&mut self, result: &Declared) {
        self.claim_scalars(result);
        if let Some(class) = result.class {
            self.demand(class, false, record_width(result), |present| present.class.satisfies(class));
        }
    }

    fn leave(&mut self, body: &Body) {
        let (returning, call) = (self.site, self.frame().called_at.expect("only the root has no caller"));
        self.promise_scope = self.outer_scopes.pop().expect("`call` came first");
        if body.signature.ungrounded {
            self.site = call;
            for at in self.top(body.signature.result.layout.part_count())..self.stack.len() {
                self.stack[at] = self.fresh(Op::Opaque, &[self.stack[at]]);
            }
        }
        self.site = returning;
        self.promise(&body.signature.result);
        self.site = call;
    }

    fn finish(&mut self, body: &Body) {
        self.promise(&body.signature.result);
        self.graph.result = std::mem::take(&mut self.stack);
    }

    fn innermost_loop(&self) -> usize {
        *self.open_loops.last().expect("`LoopStart` came first") as usize
    }

    fn mark(&mut self, moment: Moment) {
        self.graph.loop_events.push(LoopEvent {
            nodes: self.next_id().0,
            of_loop: self.innermost_loop() as u32,
            moment,
        });
    }

    fn start_loop(&mut self, carry: Slots, times: u32) {
        let (index, first) = (self.graph.loops.len() as u32, self.next_id().0);
        self.graph.loops.push(Loop {
            times,
            recurrences: first..first + carry.count,
            carried: Vec::new(),
            until: None,
        });
        self.phases.push(Phase::Step);
        self.open_loops.push(index);
        self.mark(Moment::Start);
        for seed in self.stack.split_off(self.top(carry.count as usize)) {
            self.fresh(Op::Recurrence(index), &[seed]);
        }
        self.fresh(Op::Tick(index), &[]);
        self.name_carry_and_tick(carry);
    }

    fn name_carry_and_tick(&mut self, carry: Slots) {
        let recurrences = &self.graph.loops[self.innermost_loop()].recurrences;
        self.stack.extend((recurrences.start..=recurrences.end).map(NodeId));
        self.store(Slots { count: carry.count + 1, ..carry });
    }

    fn end_step(&mut self) {
        let index = self.innermost_loop();
        let top = self.top(self.graph.loops[index].recurrences.len());
        self.graph.loops[index].carried = self.stack.split_off(top);
        self.phases[index] = Phase::Test;
        self.mark(Moment::StepEnd);
    }

    fn end_loop(&mut self) {
        let index = self.innermost_loop();
        if let Some((test, _)) = &mut self.graph.loops[index].until {
            *test = self.stack.pop().expect("the test pushed one value");
        }
        self.phases[index] = Phase::After;
        self.mark(Moment::End);
        self.open_loops.pop();
        self.stack.extend(self.graph.loops[index].recurrences.clone().map(NodeId));
    }
}

fn record_width(declared: &Declared) -> Option<usize> {
    matches!(declared.layout, Layout::Record(_)).then(|| declared.layout.part_count())
}
