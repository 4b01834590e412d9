//! Expands a root into its value graph, sharing equal nodes.

mod calls;
mod loops;

use std::ops::Range;

use lanekeeper_base::source::FileSource;
use rustc_hash::FxHashMap;

use self::loops::Phase;
use super::blessings::{bless, bless_table};
use super::expansions;
use super::labels::{self, KnownLabels};
use super::sharing::Interner;
use crate::body::{Body, ColumnLiteral, Instruction, Slots};
use crate::graph::{Blessing, Context, Frame, Graph, Node, Reached, Site, Table, WrittenReduction};
use crate::operation::{Arrangement, Op};
use crate::{Class, Family, Kernel, NodeId, Operands, Poll};

/// Hears of each instruction that has run, with the stack that it left.
pub(super) type Listener<'a> = &'a mut dyn FnMut(Site, &[NodeId]);

/// Runs the code of the root, which is the first of `functions`, and of each call in it.
pub(super) fn build(functions: Vec<Reached>, poll: Poll, mut listener: Option<Listener>) -> Graph {
    let mut report = |site: Site, stack: &[NodeId]| {
        if let Some(listener) = &mut listener {
            listener(site, stack);
        }
    };
    let mut builder = Builder::default();
    let written: usize = functions.iter().map(|function| function.body.size as usize).sum();
    builder.graph.nodes.reserve(written / 2);
    builder.interner.reserve(written / 2);
    builder.fresh(Op::Unknown, &[]);
    builder.enter(0, &functions[0].body, None);
    let mut function = &functions[0];
    for step in 0.. {
        poll.at(step);
        let site = builder.site;
        let instruction = function.body.code[site.instruction as usize];
        if let Instruction::Call { callee, taken, given } = instruction {
            if let Some(callee) = function.callees[callee as usize] {
                function = &functions[callee as usize];
                builder.call(callee, &function.body, taken);
                report(site, &builder.stack);
                continue;
            }
            // A recursive call is not expanded.
            builder.discard(taken);
            builder.push_unknowns(given);
        } else if !matches!(instruction, Instruction::Return) {
            builder.execute(instruction, &function.body);
        } else if builder.site.frame != 0 {
            builder.leave(&function.body);
            function = &functions[builder.frame().function as usize];
        } else {
            builder.finish(&function.body);
            report(site, &builder.graph.result);
            break;
        }
        report(site, &builder.stack);
        builder.site.instruction += 1;
    }
    Graph { functions, ..builder.graph }
}

/// A binding whose right-hand side is being built.
struct OpenBinding {
    class: Option<Class>,
    outer_ambient: Option<Class>,
}

/// A stack machine whose values are nodes.
#[derive(Default)]
pub(super) struct Builder {
    pub(super) graph: Graph,
    interner: Interner,
    pub(super) known_labels: KnownLabels,
    /// For a frame and a table of its body, the index in [`Graph::tables`].
    tables: FxHashMap<(u32, u32), usize>,
    /// The index of each literal in [`Graph::columns`].
    columns: FxHashMap<ColumnLiteral, u32>,
    stack: Vec<NodeId>,
    /// The instruction that is being run.
    site: Site,
    ambient: Option<Class>,
    open_bindings: Vec<OpenBinding>,
    /// Each promise scope is numbered by the frame that opened it.
    promise_scope: u32,
    /// For each call that has not returned, the promise scope of its caller.
    outer_scopes: Vec<u32>,
    open_loops: Vec<u32>,
    /// The phase of each of [`Graph::loops`].
    phases: Vec<Phase>,
}

impl Builder {
    fn frame(&self) -> Frame {
        self.graph.frames[self.site.frame as usize]
    }

    fn next_id(&self) -> NodeId {
        NodeId(self.graph.nodes.len() as u32)
    }

    // A node that is returned through memory is read back in other pieces than it was written in, which stalls.
    #[inline(always)]
    fn node(&self, op: Op, operands: &[NodeId]) -> Node {
        let mut phases = 0;
        for &operand in operands {
            phases <<= 2;
            if let Op::Recurrence(index) = self.graph[operand].op {
                phases |= self.phases[index as usize] as u16;
            }
        }
        let context = Context { ambient: self.ambient, promise_scope: self.promise_scope, phases };
        Node { op, operands: operands.iter().copied().collect(), site: self.site, context }
    }

    /// Makes a node that is never shared.
    fn fresh(&mut self, op: Op, operands: &[NodeId]) -> NodeId {
        let node = self.node(op, operands);
        self.interner.add(&mut self.graph.nodes, node)
    }

    /// Returns an equal node if there is one, and otherwise makes it.
    #[inline]
    pub(super) fn shared(&mut self, op: Op, operands: &[NodeId]) -> NodeId {
        let node = self.node(op, operands);
        self.interner.intern(&mut self.graph.nodes, node)
    }

    /// Does what [`Builder::shared`] does, across ambient classes and promise scopes.
    pub(super) fn shared_everywhere(&mut self, op: Op, operands: &[NodeId]) -> NodeId {
        let mut node = self.node(op, operands);
        node.context = Context { phases: node.context.phases, ..Context::default() };
        self.interner.intern(&mut self.graph.nodes, node)
    }

    pub(super) fn constant(&mut self, value: f64) -> NodeId {
        self.shared(Op::Constant(value.to_bits()), &[])
    }

    pub(super) fn pop_one(&mut self) -> NodeId {
        self.stack.pop().expect("an operand was pushed")
    }

    pub(super) fn pop(&mut self, count: usize) -> Operands<NodeId> {
        let top = self.top(count);
        let operands = self.stack[top..].iter().copied().collect();
        self.stack.truncate(top);
        operands
    }

    fn discard(&mut self, count: u32) {
        self.stack.truncate(self.stack.len() - count as usize);
    }

    fn push_unknowns(&mut self, count: u32) {
        self.graph.is_partial = true;
        self.stack.resize(self.stack.len() + count as usize, NodeId::UNKNOWN);
    }

    /// Replaces the top `arity` values by a node that reads them, which is shared if an equal one exists.
    fn apply(&mut self, op: Op, arity: usize) {
        let operands = self.pop(arity);
        let node = self.shared(op, &operands);
        self.stack.push(node);
    }

    /// Does what [`Builder::apply`] does, with a node that is never shared.
    fn push_fresh(&mut self, op: Op, arity: usize) {
        let operands = self.pop(arity);
        let node = self.fresh(op, &operands);
        self.stack.push(node);
    }

    /// Where the top `count` values start on the stack.
    fn top(&self, count: usize) -> usize {
        self.stack.len() - count
    }

    fn peek(&self) -> NodeId {
        self.stack[self.top(1)]
    }

    fn slot_range(&self, slots: Slots) -> Range<usize> {
        let first = (self.frame().first_slot + slots.first) as usize;
        first..first + slots.count as usize
    }

    fn load(&mut self, slots: Slots) {
        let range = self.slot_range(slots);
        self.stack.extend_from_slice(&self.graph.slots[range]);
    }

    fn store(&mut self, slots: Slots) {
        let range = self.slot_range(slots);
        let top = self.top(slots.count as usize);
        self.graph.slots[range].copy_from_slice(&self.stack[top..]);
        self.stack.truncate(top);
    }

    fn execute(&mut self, instruction: Instruction, body: &Body) {
        match instruction {
            Instruction::Parameter { index, first_slot } => {
                self.parameter(&body.signature.parameters[index as usize], first_slot)
            }
            Instruction::Load(slots) => self.load(slots),
            Instruction::Apply(Op::Unknown, _) => self.push_unknowns(1),
            Instruction::Apply(op, arity) => self.apply(op, arity.into()),
            Instruction::Unknowns(count) => self.push_unknowns(count),
            Instruction::Column(index) => self.column(&body.columns[index as usize]),
            Instruction::Columnwise(call) => {
                let result = expansions::columnwise(self, call);
                self.stack.push(result);
            }
            Instruction::Product { written } => {
                let (kernel, healable) = self.choose_kernel(Family::Fold, written);
                self.apply(Op::Product { kernel, healable }, 2);
                self.list_reduction(self.peek());
            }
            Instruction::Beside(count) => {
                let values = self.stack.split_off(self.top(count as usize));
                let matrix = expansions::beside(self, &values);
                self.stack.push(matrix);
            }
            Instruction::WindowsWithoutFill => {
                let fill = self.constant(f64::NAN);
                self.stack.push(fill);
                self.apply(Op::Arrange(Arrangement::Windows), 3);
            }
            Instruction::CountedSource => self.push_fresh(Op::CountedSource, 1),
            Instruction::FileSource(index) => self.file_source(body.files[index as usize].clone()),
            Instruction::Table(index) => self.table(body, index),
            Instruction::Key(count) => {
                let operands = self.stack.split_off(self.top(count as usize));
                let key = labels::key(self, &operands);
                self.stack.push(key);
            }
            Instruction::Groups => {
                let key = self.pop_one();
                let groups = labels::groups(self, key);
                self.stack.push(groups);
            }
            Instruction::CompareText { text, negated } => {
                let labelled = self.pop_one();
                let mask = labels::compare(self, labelled, &body.texts[text as usize], negated);
                self.stack.push(mask);
            }
            Instruction::Lookup { has_key, has_fill } => {
                let found = labels::lookup(self, has_key, has_fill);
                self.stack.push(found);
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
                self.open_bindings.push(OpenBinding { class, outer_ambient: self.ambient });
                self.ambient = class.or(self.ambient);
            }
            Instruction::Bless { count, checksum } => {
                let checksum = checksum.map(|index| body.checksums[index as usize]);
                for &value in &self.stack[self.top(count as usize)..] {
                    bless(&mut self.graph, value, Blessing { site: self.site, checksum });
                }
            }
            Instruction::BlessTable { table, checksum } => {
                let checksum = checksum.map(|index| body.checksums[index as usize]);
                let table = self.tables[&(self.site.frame, table)];
                bless_table(&mut self.graph, table, Blessing { site: self.site, checksum });
            }
            Instruction::Bind { slots, is_record } => self.bind(slots, is_record),
            Instruction::LoopStart { carry, times } => self.start_iterate(carry, times),
            Instruction::AccumulateStart { carry, row } => self.start_accumulate(carry, row),
            Instruction::StepEnd => self.end_step(),
            Instruction::Until { carry } => {
                let index = self.innermost_loop();
                // `end_loop` fills in the test, once that is built.
                self.graph.loops[index].until = Some((NodeId::UNKNOWN, self.site));
                self.name_carry_and_tick(carry);
            }
            Instruction::LoopEnd => self.end_loop(),
            Instruction::AccumulateEnd => {
                let index = self.innermost_loop();
                self.end_loop();
                self.wrap_each(self.graph.loops[index].recurrences.len(), Op::History(index as u32));
            }
            Instruction::Call { .. } | Instruction::Return => {
                unreachable!("these change the frame, so `build` runs them")
            }
        }
    }

    fn column(&mut self, column: &ColumnLiteral) {
        let index = *self.columns.entry(column.clone()).or_insert_with(|| {
            self.graph.columns.push(column.elements.clone());
            self.graph.columns.len() as u32 - 1
        });
        self.apply(Op::Column(index), 0);
    }

    fn file_source(&mut self, source: FileSource) {
        self.push_fresh(Op::FileSource(self.graph.files.len() as u32), 0);
        self.graph.files.push(source);
    }

    fn table(&mut self, body: &Body, written: u32) {
        let table = &body.tables[written as usize];
        let first = self.next_id().0;
        for field in &table.fields {
            self.file_source(FileSource {
                column: Some(field.name.to_string()),
                has_other_spellings: field.has_other_spellings,
                ..table.source.clone()
            });
            self.store(Slots { first: field.slot, count: 1 });
        }
        self.tables.insert((self.site.frame, written), self.graph.tables.len());
        let fields = first..self.next_id().0;
        let source = table.source.clone();
        self.graph.tables.push(Table { source, site: self.site, blessing: None, fields, written });
    }

    /// The kernel that a reduction is built with here, and whether healing may change it.
    fn choose_kernel(&self, family: Family, written: Option<Kernel>) -> (Kernel, bool) {
        let kernel = written.unwrap_or(family.kernel_under(self.ambient));
        // An `exact` kernel is the same node whether `order: oracle` or the ambient class chose it.
        (kernel, written.is_none() && kernel.class() != Class::Exact)
    }

    pub(super) fn reduce(&mut self, family: Family, written: Option<Kernel>, operands: &[NodeId]) -> NodeId {
        let (kernel, healable) = self.choose_kernel(family, written);
        let node = self.shared(Op::Reduce { kernel, healable }, operands);
        self.list_reduction(node)
    }

    /// Notes that a node with a kernel is written here, and returns it.
    pub(super) fn list_reduction(&mut self, node: NodeId) -> NodeId {
        self.graph.reductions.push(WrittenReduction { node, site: self.site });
        node
    }
}
