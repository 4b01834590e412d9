//! Works out the length of each node, and its size if it is one, by the rules in the table of operations.

use lanekeeper_base::number::{LARGEST_WHOLE, is_whole};
use lanekeeper_lattice::body::Instruction;
use lanekeeper_lattice::graph::{Graph, Node, Site};
use lanekeeper_lattice::operation::{Access, Description, Generator, LabelOp, Op, Operand, Role, ShapeRule};
use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_lattice::signature::ValueType;
use lanekeeper_lattice::{NodeId, Operands};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::size::{Broadcast, push_formula};
use super::{
    Formula, Input, Length, LengthCondition, LengthFault, LengthFaultKind, Opened, Operation, Size, SizeId,
};

/// An index into [`LengthSolver::faults`].
pub(super) type FaultId = u32;

/// What is known of a value before any kernel runs.
#[derive(Clone, Copy)]
pub(super) struct Fact {
    pub(super) operation: Operation,
    pub(super) length: Length,
    /// The value itself, if it may be used as a size.
    pub(super) size: Option<Size>,
}

impl Fact {
    /// The fact of a value that is not a size.
    pub(super) fn new(operation: Operation, length: Length) -> Self {
        Self { operation, length, size: None }
    }

    pub(super) fn of_size(size: Size) -> Self {
        let operation = match size {
            Size::Known(bits) => Operation::Constant(bits),
            Size::Unknown(id) => Operation::Size(id),
        };
        Self { operation, length: Length::SCALAR, size: Some(size) }
    }

    /// The value's length, or the fault that keeps it from having one.
    pub(super) fn length(self) -> Result<Length, FaultId> {
        if let Operation::Fault(fault) = self.operation { Err(fault) } else { Ok(self.length) }
    }
}

/// One use of an operation, with what is known of its operands.
struct Application<'a> {
    site: Site,
    description: Description,
    facts: &'a [Fact],
}

impl Application<'_> {
    fn operands(&self) -> impl Iterator<Item = (&Operand, &Fact)> {
        self.description.operands.iter().zip(self.facts)
    }

    fn operand(&self, role: Role) -> Fact {
        let found = self.operands().find(|(operand, _)| operand.role == role);
        *found.expect("the operation requires this operand").1
    }
}

/// The label by which a message names an operand.
pub(super) fn label(role: Role) -> &'static str {
    match role {
        Role::Count => "count",
        Role::Groups => "groups",
        Role::Offset => "by",
        Role::Fill => "fill",
        Role::Stream => "stream",
        Role::Times => "times",
        Role::Width => "width",
        Role::Fraction | Role::Index => "at",
        Role::Key => "key",
        Role::Data | Role::Mask | Role::Seed | Role::Left | Role::Right | Role::Labelled | Role::Sought => {
            unreachable!("no fault names this operand")
        }
    }
}

/// Gathers the formulas and the faults of one graph.
pub(super) struct LengthSolver<'a> {
    graph: &'a Graph,
    /// This is `None` while only the text is known.
    opened: Option<&'a FxHashMap<Input, Opened>>,
    /// The written type of each parameter and field of the root.
    parameter_types: Vec<ValueType>,
    /// Whether a `.npy` file that is not open may hold a matrix. In a program that has no use for one, it is
    /// taken for a column, which keeps its signature in C.
    arrays_may_be_matrices: bool,
    /// What the shapes of each node take on trust, while the inputs are not open.
    pub(super) assumptions: Vec<(NodeId, LengthCondition)>,
    pub(super) formulas: Vec<Formula>,
    interned: FxHashMap<Formula, SizeId>,
    pub(super) faults: Vec<LengthFault>,
}

impl<'a> LengthSolver<'a> {
    pub(super) fn new(graph: &'a Graph, opened: Option<&'a FxHashMap<Input, Opened>>) -> Self {
        let parameters = graph.signature().parameters.iter();
        Self {
            graph,
            opened,
            parameter_types: parameters.flat_map(|parameter| parameter.types.iter().copied()).collect(),
            arrays_may_be_matrices: opened.is_none() && !graph.files.is_empty() && works_with_matrices(graph),
            assumptions: Vec::new(),
            formulas: Vec::new(),
            interned: FxHashMap::default(),
            faults: Vec::new(),
        }
    }

    pub(super) fn has_open_inputs(&self) -> bool {
        self.opened.is_some()
    }

    /// Records a fault.
    pub(super) fn fault(&mut self, site: Site, mut kind: LengthFaultKind) -> FaultId {
        if let Instruction::Columnwise(call) = self.graph.instruction(site) {
            kind = kind.as_written(call);
        }
        let id = self.faults.len() as FaultId;
        self.faults.push(LengthFault { site, kind });
        id
    }

    /// Notes a condition that a node's shape rests on.
    pub(super) fn assume(&mut self, node: NodeId, condition: LengthCondition) {
        if self.opened.is_none() {
            self.assumptions.push((node, condition));
        }
    }

    /// The width of an input whose rows are known.
    pub(super) fn width_of(&mut self, input: Input) -> Length {
        if let Some(opened) = self.opened {
            return Length::Known(opened[&input].width);
        }
        let may_be_matrix = match input {
            Input::Parameter(slot) => self.parameter_types[slot as usize] == ValueType::Matrix,
            Input::File(index) => {
                let source = &self.graph.files[index as usize];
                let is_array = source.column.is_none() && !source.is_key();
                source.matrix_columns().is_some() || (is_array && self.arrays_may_be_matrices)
            }
            Input::Labelled(_) => false,
        };
        if may_be_matrix { Length::Unknown(self.intern(Formula::WidthOf(input))) } else { Length::SCALAR }
    }

    /// The fact of a node, given those of its operands. Unfolding itself handles inputs, matrices, the nodes of a
    /// loop, and those that pass their operand through.
    pub(super) fn fact_of(&mut self, node: &Node, facts: &[Fact]) -> Result<Fact, FaultId> {
        let site = node.site;
        let application = Application { site, description: node.op.description(), facts };
        let operation = match node.op {
            Op::Constant(bits) | Op::LiteralSize(bits) => return Ok(Fact::of_size(Size::Known(bits))),
            Op::Column(index) => return Ok(self.column_literal(index)),
            Op::Len => return Ok(Fact::of_size(application.operand(Role::Data).length()?.as_size())),
            Op::Groups => return self.groups(node, application.operand(Role::Data)).map(Fact::of_size),
            Op::Unknown | Op::Demand(_) | Op::Opaque | Op::Recurrence(_) | Op::Tick(_) => {
                return Err(self.fault(site, LengthFaultKind::BrokenCode));
            }
            Op::CountedSource => Operation::Generate(Generator::World),
            Op::Generate(generator) => Operation::Generate(generator),
            Op::Map(op) => Operation::Map(op),
            Op::Reduce { kernel, .. } => Operation::Reduce(kernel),
            Op::Extreme(extreme) => Operation::Extreme(extreme),
            Op::Gather => Operation::Gather,
            Op::Shift => {
                Operation::Shift(self.size(site, application.operand(Role::Offset), Role::Offset)?)
            }
            Op::Parameter(_) | Op::FileSource(_) | Op::Labels(_) => unreachable!("these are inputs"),
            Op::CommonLen
            | Op::Width
            | Op::Arrange(_)
            | Op::Product { .. }
            | Op::Statistic(..)
            | Op::Sort
            | Op::ArgSort
            | Op::Solve
            | Op::History(_) => unreachable!("these have shapes even where their operands are columns"),
        };
        let length = self.result_length(&application)?;
        let size = if let Op::Map(op) = node.op { self.mapped_size(op, facts) } else { None };
        Ok(Fact { operation, length, size })
    }

    /// Applies the operation's shape rule, and checks each operand against the way that it is read. Only the
    /// first fault is recorded, so the order of the checks decides which one is reported.
    fn result_length(&mut self, application: &Application) -> Result<Length, FaultId> {
        match application.description.shape {
            // This holds even if the operand has no length, so later faults are still found.
            ShapeRule::Scalar => Ok(Length::SCALAR),
            ShapeRule::Broadcast => {
                self.check_scalars(application)?;
                self.common_rows(application)
            }
            ShapeRule::SameAs(role) => {
                self.check_scalars(application)?;
                application.operand(role).length()
            }
            ShapeRule::Size(role) => {
                self.common_rows(application)?;
                let length = self.count(application.site, application.operand(role), role)?;
                self.check_scalars(application)?;
                Ok(length)
            }
            ShapeRule::Given => unreachable!("a literal, an input or a loop brings its own length"),
            ShapeRule::Transposed
            | ShapeRule::Reshaped
            | ShapeRule::Windows
            | ShapeRule::Beside
            | ShapeRule::Product
            | ShapeRule::Solution => unreachable!("these rules are for shapes"),
        }
    }

    /// The length that the operands which are read by row are broadcast to.
    fn common_rows(&mut self, application: &Application) -> Result<Length, FaultId> {
        let mut rows = Length::SCALAR;
        for (operand, fact) in application.operands() {
            if operand.access != Access::ByRow {
                continue;
            }
            rows = match rows.broadcast(fact.length()?) {
                Broadcast::To(length) => length,
                Broadcast::Undecided(left, right) => Length::Unknown(self.join(left, right)),
                Broadcast::Mismatch(left, right) => {
                    return Err(self.fault(application.site, LengthFaultKind::Mismatch { left, right }));
                }
            };
        }
        Ok(rows)
    }

    fn check_scalars(&mut self, application: &Application) -> Result<(), FaultId> {
        for (operand, &fact) in application.operands() {
            if operand.access == Access::Scalar {
                self.check_scalar(application.site, fact, label(operand.role))?;
            }
        }
        Ok(())
    }

    pub(super) fn check_scalar(
        &mut self,
        site: Site,
        fact: Fact,
        label: &'static str,
    ) -> Result<(), FaultId> {
        if let Length::Known(length @ 2..) = fact.length()? {
            return Err(self.fault(site, LengthFaultKind::NotScalar { label, length }));
        }
        Ok(())
    }

    /// The value of an operand that must be a whole number, known before the run.
    pub(super) fn size(&mut self, site: Site, fact: Fact, role: Role) -> Result<Size, FaultId> {
        let label = label(role);
        fact.length()?;
        let Some(size) = fact.size else {
            return Err(self.fault(site, LengthFaultKind::NotASize { label }));
        };
        if let Size::Known(bits) = size
            && !is_whole(f64::from_bits(bits))
        {
            return Err(self.fault(site, LengthFaultKind::NotWhole { label, bits }));
        }
        Ok(size)
    }

    /// The value of a size operand, as the length of the result.
    pub(super) fn count(&mut self, site: Site, fact: Fact, role: Role) -> Result<Length, FaultId> {
        let bits = match self.size(site, fact, role)? {
            Size::Known(bits) => bits,
            Size::Unknown(id) => return Ok(Length::Unknown(self.as_count(id))),
        };
        let label = label(role);
        let count = f64::from_bits(bits);
        if count < 1.0 && role == Role::Width {
            return Err(self.fault(site, LengthFaultKind::WidthTooSmall { bits }));
        }
        if count < 1.0 {
            return Err(self.fault(site, LengthFaultKind::CountTooSmall { label, bits }));
        }
        if count > LARGEST_WHOLE {
            return Err(self.fault(site, LengthFaultKind::CountTooLarge { label, bits }));
        }
        Ok(Length::Known(count as u64))
    }

    /// A formula with the same value that is sure to be a valid length, or else to fail.
    fn as_count(&mut self, id: SizeId) -> SizeId {
        match self.formulas[id.index()] {
            Formula::Argument(_) | Formula::Map(..) => self.intern(Formula::Count(id)),
            Formula::LengthOf(_)
            | Formula::GroupsOf(_)
            | Formula::Count(_)
            | Formula::Join(..)
            | Formula::WidthOf(_)
            | Formula::Product(..)
            | Formula::Quotient(..) => id,
        }
    }

    /// The result of an elementwise operation as a size, if all its operands are sizes.
    fn mapped_size(&mut self, op: Elementwise, facts: &[Fact]) -> Option<Size> {
        let sizes: Operands<Size> = facts.iter().map(|fact| fact.size).collect::<Option<_>>()?;
        Some(self.mapped(op, sizes))
    }

    pub(super) fn mapped(&mut self, op: Elementwise, sizes: Operands<Size>) -> Size {
        let mut values = [0.0; 3];
        for (index, size) in sizes.iter().enumerate() {
            let Some(value) = size.value() else {
                return Size::Unknown(push_formula(&mut self.formulas, Formula::Map(op, sizes)));
            };
            values[index] = value;
        }
        Size::known(op.apply(values))
    }

    fn column_literal(&self, index: u32) -> Fact {
        match &*self.graph.columns[index as usize] {
            [only] => Fact::of_size(Size::known(*only)),
            elements => Fact::new(Operation::Column(index), Length::Known(elements.len() as u64)),
        }
    }

    pub(super) fn input(&mut self, site: Site, input: Input) -> Result<Fact, FaultId> {
        let Some(all_opened) = self.opened else {
            return Ok(self.unopened_input(input));
        };
        let Some(opened) = all_opened.get(&input) else {
            return Err(self.fault(site, LengthFaultKind::InputNotOpen));
        };
        Ok(Fact {
            operation: Operation::Input(input),
            length: Length::Known(opened.length),
            size: opened.scalar.map(Size::known),
        })
    }

    fn unopened_input(&mut self, input: Input) -> Fact {
        let mut fact = Fact::new(Operation::Input(input), Length::SCALAR);
        if let Input::Parameter(slot) = input {
            fact.size = Some(Size::Unknown(push_formula(&mut self.formulas, Formula::Argument(input))));
            if self.parameter_types[slot as usize] == ValueType::Float {
                return fact;
            }
        }
        fact.length = Length::Unknown(self.intern(Formula::LengthOf(input)));
        fact
    }

    /// What `groups` gives for a column of keys.
    fn groups(&mut self, node: &Node, keys: Fact) -> Result<Size, FaultId> {
        keys.length()?;
        if let Operation::Input(input) = keys.operation
            && !self.is_rearranged(node.operand(Role::Data))
            && let Some(groups) = self.groups_of_input(input)
        {
            return Ok(groups);
        }
        Err(self.fault(node.site, LengthFaultKind::GroupsWithoutKeys))
    }

    /// Whether a node is a transpose or a reshape, which shares its operand's value but not its labels.
    fn is_rearranged(&self, node: NodeId) -> bool {
        matches!(self.graph[self.graph.passed_through(node)].op, Op::Arrange(_))
    }

    fn groups_of_input(&mut self, input: Input) -> Option<Size> {
        if let Some(opened) = self.opened {
            return opened.get(&input)?.groups.map(|groups| Size::known(groups as f64));
        }
        let may_be_keys = match input {
            Input::Parameter(_) => true,
            Input::File(index) => self.graph.files[index as usize].is_key(),
            Input::Labelled(node) => self.graph[node].op == Op::Labels(LabelOp::Key),
        };
        may_be_keys.then(|| Size::Unknown(self.intern(Formula::GroupsOf(input))))
    }

    /// The formula for the length that two unknown ones are broadcast to.
    pub(super) fn join(&mut self, left: SizeId, right: SizeId) -> SizeId {
        let older = left.min(right);
        let newer = left.max(right);
        if self.includes(newer, older) { newer } else { self.intern(Formula::Join(older, newer)) }
    }

    /// Whether `whole` is a join of `part` and others. The search is cut short, since a miss only costs one
    /// more formula.
    fn includes(&self, whole: SizeId, part: SizeId) -> bool {
        const MAX_STEPS: usize = 16;
        let mut pending = SmallVec::<[SizeId; MAX_STEPS]>::from_elem(whole, 1);
        for _ in 0..MAX_STEPS {
            let Some(id) = pending.pop() else { break };
            if let Formula::Join(older, newer) = self.formulas[id.index()] {
                if older == part || newer == part {
                    return true;
                }
                pending.extend([older, newer]);
            }
        }
        false
    }

    /// Gives equal formulas one id, so that lengths which are sure to be equal compare equal.
    pub(super) fn intern(&mut self, formula: Formula) -> SizeId {
        *self.interned.entry(formula).or_insert_with(|| push_formula(&mut self.formulas, formula))
    }
}

/// Whether the root has a `Matrix` in its header, or an operation that only makes sense with one.
fn works_with_matrices(graph: &Graph) -> bool {
    let signature = graph.signature();
    let mut declared = signature.parameters.iter().chain([&signature.result]);
    declared.any(|declared| declared.types.contains(&ValueType::Matrix))
        || graph
            .nodes
            .iter()
            .any(|node| matches!(node.op, Op::Width | Op::Arrange(_) | Op::Product { .. } | Op::Solve))
}
