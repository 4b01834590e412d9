//! The length rule of each operation, and sizes.

use lanekeeper_base::number::{LARGEST_WHOLE, is_whole, show};
use lanekeeper_lattice::graph::{Graph, Site};
use lanekeeper_lattice::operation::{Generator, Op};
use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_lattice::{Family, NodeId, Operands, Poll};
use rustc_hash::FxHashMap;

use super::unfold::Unfolded;
use super::{Formula, Input, Length, LengthFault, Opened, Operation, Size, SizeId, ValueId};

/// The lengths that the text gives, for hovers and warnings.
#[derive(Debug, Default)]
pub struct Lengths {
    /// For each node; 0 where the text does not give it. In a loop, that of the later ticks.
    known: Vec<u64>,
    pub faults: Vec<LengthFault>,
}

impl Lengths {
    pub fn from_text(graph: &Graph, poll: Poll) -> Self {
        let unfolded = Unfolded::new(graph, None, poll);
        let known = graph
            .ids()
            .map(|node| unfolded.length_of(node).ok().and_then(Length::known).unwrap_or(0))
            .collect();
        Self {
            known,
            faults: unfolded
                .sizes
                .faults
                .into_iter()
                .filter_map(|(fault, is_certain)| is_certain.then_some(fault))
                .collect(),
        }
    }

    pub fn of(&self, node: NodeId) -> Option<u64> {
        Some(self.known[node.index()]).filter(|&length| length > 0)
    }
}

/// An index into [`Sizes::faults`].
pub(super) type FaultId = u32;

/// What is known of a value before any kernel runs.
#[derive(Clone, Copy)]
pub(super) struct Fact {
    pub(super) operation: Operation,
    pub(super) length: Length,
    pub(super) size: Option<Size>,
}

impl Fact {
    pub(super) fn column(operation: Operation, length: Length) -> Self {
        Self { operation, length, size: None }
    }

    fn of_size(size: Size) -> Self {
        let operation = match size {
            Size::Known(bits) => Operation::Constant(bits),
            Size::Unknown(id) => Operation::Size(id),
        };
        Self { operation, length: Length::SCALAR, size: Some(size) }
    }

    pub(super) fn length(self) -> Result<Length, FaultId> {
        if let Operation::Fault(fault) = self.operation { Err(fault) } else { Ok(self.length) }
    }
}

pub(super) struct Sizes<'a> {
    graph: &'a Graph,
    /// `None` while only the text is known.
    opened: Option<&'a FxHashMap<Input, Opened>>,
    /// For each parameter and field of the root, whether `Float` is written.
    scalar_parameters: Vec<bool>,
    pub(super) formulas: Vec<Formula>,
    interned: FxHashMap<Formula, SizeId>,
    /// Each fault, and whether the text is sure to have it.
    pub(super) faults: Vec<(LengthFault, bool)>,
    site: Site,
}

impl<'a> Sizes<'a> {
    pub(super) fn new(graph: &'a Graph, opened: Option<&'a FxHashMap<Input, Opened>>) -> Self {
        let scalar_parameters = graph
            .signature()
            .parameters
            .iter()
            .flat_map(|parameter| parameter.scalars.iter().copied())
            .collect();
        let (formulas, interned, faults, site) = Default::default();
        Self { graph, opened, scalar_parameters, formulas, interned, faults, site }
    }

    pub(super) fn fault_at(&mut self, site: Site, message: String, is_certain: bool) -> FaultId {
        self.faults.push((LengthFault { site, message }, is_certain));
        self.faults.len() as FaultId - 1
    }

    fn fault(&mut self, message: String) -> FaultId {
        self.fault_at(self.site, message, true)
    }

    fn push(&mut self, formula: Formula) -> SizeId {
        self.formulas.push(formula);
        SizeId(self.formulas.len() as u32 - 1)
    }

    fn intern(&mut self, formula: Formula) -> SizeId {
        self.interned.get(&formula).copied().unwrap_or_else(|| {
            let id = self.push(formula);
            self.interned.insert(formula, id);
            id
        })
    }

    /// The fact of a node that is neither a loop's nor passes its operand through, and which of the
    /// operands its value keeps: sizes become part of the operation.
    pub(super) fn rule(
        &mut self,
        node: NodeId,
        operands: &[Fact],
        values: &[ValueId],
    ) -> Result<(Fact, Operands<ValueId>), FaultId> {
        self.site = self.graph[node].site;
        let scalar = |operation| Fact::column(operation, Length::SCALAR);
        let keeping = |fact, kept: &[usize]| {
            Ok((fact, kept.iter().filter_map(|&at| values.get(at).copied()).collect()))
        };
        let fact = match self.graph[node].op {
            Op::Constant(bits) | Op::LiteralSize(bits) => Fact::of_size(Size::Known(bits)),
            Op::Column(index) => match &*self.graph.columns[index as usize] {
                [only] => Fact::of_size(Size::known(*only)),
                elements => Fact::column(Operation::Column(index), Length::Known(elements.len() as u64)),
            },
            Op::Parameter(slot) => self.input(Input::Parameter(slot))?,
            Op::FileSource(index) => self.input(Input::File(index))?,
            Op::CountedSource => {
                return keeping(
                    Fact::column(Operation::Generate(Generator::World), self.count(operands[0], "count")?),
                    &[],
                );
            }
            Op::Generate(generator) => {
                let length = self.count(operands[0], "count")?;
                self.expect_scalar(operands.get(1), "`stream:`")?;
                return keeping(Fact::column(Operation::Generate(generator), length), &[1]);
            }
            Op::Map(op) => self.map(op, operands)?,
            Op::Reduce { kernel, .. } => match kernel.family() {
                Family::Fold => scalar(Operation::Reduce(kernel)),
                Family::Scan => Fact::column(Operation::Reduce(kernel), operands[0].length()?),
                Family::Keyed => {
                    self.join(operands[0].length()?, operands[1].length()?)?;
                    return keeping(
                        Fact::column(Operation::Reduce(kernel), self.count(operands[2], "groups")?),
                        &[0, 1],
                    );
                }
            },
            Op::Extreme(extreme) => scalar(Operation::Extreme(extreme)),
            Op::Gather => {
                self.expect_scalar(operands.get(2), "`fill:`")?;
                Fact::column(Operation::Gather, operands[1].length()?)
            }
            Op::Shift => {
                let by = self.size(operands[1], "by")?;
                self.expect_scalar(operands.get(2), "`fill:`")?;
                return keeping(Fact::column(Operation::Shift(by), operands[0].length()?), &[0, 2]);
            }
            Op::Len => {
                let size = match operands[0].length()? {
                    Length::Known(length) => Size::known(length as f64),
                    Length::Unknown(id) => Size::Unknown(id),
                };
                return keeping(Fact::of_size(size), &[]);
            }
            Op::Groups => return keeping(Fact::of_size(self.groups(operands[0])?), &[]),
            Op::Unknown | Op::Demand(_) | Op::Opaque | Op::Recurrence(_) | Op::Tick(_) => {
                return Err(self.fault_at(self.site, "This code is broken.".to_owned(), false));
            }
        };
        keeping(fact, &[0, 1, 2])
    }

    fn input(&mut self, input: Input) -> Result<Fact, FaultId> {
        let operation = Operation::Input(input);
        let Some(opened) = self.opened else {
            let (is_scalar, size) = match input {
                Input::Parameter(slot) => (
                    self.scalar_parameters[slot as usize],
                    Some(Size::Unknown(self.push(Formula::Argument(input)))),
                ),
                Input::File(_) => (false, None),
            };
            let length = if is_scalar {
                Length::SCALAR
            } else {
                Length::Unknown(self.intern(Formula::LengthOf(input)))
            };
            return Ok(Fact { operation, length, size });
        };
        match opened.get(&input) {
            Some(opened) => Ok(Fact {
                operation,
                length: Length::Known(opened.length),
                size: opened.scalar.map(Size::known),
            }),
            None => Err(self.fault_at(self.site, "This input is not open.".to_owned(), false)),
        }
    }

    fn groups(&mut self, keys: Fact) -> Result<Size, FaultId> {
        keys.length()?;
        let size = match (keys.operation, self.opened) {
            (Operation::Input(input), Some(opened)) => {
                opened[&input].groups.map(|groups| Size::known(groups as f64))
            }
            (Operation::Input(Input::File(index)), None) if !self.graph.files[index as usize].as_key => None,
            (Operation::Input(input), None) => Some(Size::Unknown(self.intern(Formula::GroupsOf(input)))),
            _ => None,
        };
        size.ok_or_else(|| self.fault("`groups` needs a source that is read with `as: key`.".to_owned()))
    }

    fn map(&mut self, op: Elementwise, operands: &[Fact]) -> Result<Fact, FaultId> {
        let mut length = Length::SCALAR;
        for operand in operands {
            length = self.join(length, operand.length()?)?;
        }
        let size =
            operands.iter().map(|operand| operand.size).collect::<Option<Operands<Size>>>().map(|sizes| {
                match sizes.iter().all(|size| size.value().is_some()) {
                    true => Size::known(op.apply(
                        [0, 1, 2].map(|at| sizes.get(at).and_then(|size| size.value()).unwrap_or(0.0)),
                    )),
                    false => Size::Unknown(self.push(Formula::Map(op, sizes))),
                }
            });
        Ok(Fact { operation: Operation::Map(op), length, size })
    }

    #[inline]
    fn join(&mut self, left: Length, right: Length) -> Result<Length, FaultId> {
        match (left, right) {
            (Length::SCALAR, other) | (other, Length::SCALAR) => Ok(other),
            _ if left == right => Ok(left),
            (Length::Known(left), Length::Known(right)) => Err(self.fault(format!(
                "Columns of {left} and {right} elements meet here. Lengths must be equal, unless one is 1."
            ))),
            (known @ Length::Known(_), _) | (_, known @ Length::Known(_)) => Ok(known),
            (Length::Unknown(left), Length::Unknown(right)) => {
                let (older, newer) = (left.min(right), left.max(right));
                let joined = if self.includes(newer, older) {
                    newer
                } else {
                    self.intern(Formula::Join(older, newer))
                };
                Ok(Length::Unknown(joined))
            }
        }
    }

    /// Whether `whole` is a join of `part` and others. It looks only so far; a miss is safe.
    fn includes(&self, whole: SizeId, part: SizeId) -> bool {
        const MAX_LOOKS: usize = 16;
        let mut pending = smallvec::SmallVec::<[SizeId; MAX_LOOKS]>::from_elem(whole, 1);
        for _ in 0..MAX_LOOKS {
            match pending.pop().map(|id| self.formulas[id.index()]) {
                Some(Formula::Join(older, newer)) if older == part || newer == part => return true,
                Some(Formula::Join(older, newer)) => pending.extend([older, newer]),
                Some(_) => {}
                None => break,
            }
        }
        false
    }

    fn size(&mut self, operand: Fact, label: &str) -> Result<Size, FaultId> {
        operand.length()?;
        let cause = match operand.size.map(|size| (size, size.value())) {
            Some((_, Some(value))) if !is_whole(value) => format!("a whole number, but is {}", show(value)),
            Some((size, _)) => return Ok(size),
            None => {
                "known before the run starts: a scalar made of literals, scalar arguments, `len` and `groups`"
                    .to_owned()
            }
        };
        Err(self.fault(format!("`{label}:` must be {cause}.")))
    }

    fn count(&mut self, operand: Fact, label: &str) -> Result<Length, FaultId> {
        match self.size(operand, label)? {
            Size::Unknown(id) => Ok(Length::Unknown(match self.formulas[id.index()] {
                Formula::Argument(_) | Formula::Map(..) => self.intern(Formula::Count(id)),
                _ => id,
            })),
            Size::Known(bits) => match f64::from_bits(bits) {
                count @ 1.0..=LARGEST_WHOLE => Ok(Length::Known(count as u64)),
                count @ ..1.0 => Err(self
                    .fault(format!("`{label}:` is {}, but a column has at least one element.", show(count)))),
                count => Err(self
                    .fault(format!("`{label}:` is {}, more elements than any memory holds.", show(count)))),
            },
        }
    }

    pub(super) fn expect_scalar_at(&mut self, site: Site, operand: Fact, role: &str) -> Result<(), FaultId> {
        match operand.length()? {
            Length::Known(length @ 2..) => {
                Err(self.fault_at(site, format!("{role} must be a scalar, but has {length} elements."), true))
            }
            _ => Ok(()),
        }
    }

    fn expect_scalar(&mut self, operand: Option<&Fact>, role: &str) -> Result<(), FaultId> {
        operand.map_or(Ok(()), |&operand| self.expect_scalar_at(self.site, operand, role))
    }
}
