//! The shape rules of the table of operations, for nodes that make or read a matrix.
//!
//! Where an extent is unknown, a rule takes it to fit, and notes the condition that emitted C must check.

use lanekeeper_base::number::LARGEST_WHOLE;
use lanekeeper_lattice::graph::{Node, Site};
use lanekeeper_lattice::operation::{Access, Description, Operand, Role, ShapeRule};
use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_lattice::{NodeId, Operands};

use super::error::KnownShape;
use super::lengths::{Fact, FaultId, LengthSolver, label};
use super::size::Broadcast;
use super::{Formula, Length, LengthCondition, LengthFaultKind, Shape, Size};

/// What is known of one operand of a node.
#[derive(Clone, Copy)]
pub(super) struct ShapedOperand {
    pub(super) described: Operand,
    pub(super) fact: Fact,
    pub(super) shape: Shape,
}

/// The shapes that one use of an operation works with.
pub(super) struct Shapes {
    /// What the operands that are read by row are broadcast to.
    pub(super) domain: Shape,
    pub(super) result: Shape,
    pub(super) groups: Option<Length>,
}

pub(super) struct ShapeSolver<'s, 'a> {
    lengths: &'s mut LengthSolver<'a>,
    node: NodeId,
    site: Site,
}

impl<'s, 'a> ShapeSolver<'s, 'a> {
    pub(super) fn new(lengths: &'s mut LengthSolver<'a>, id: NodeId, node: &Node) -> Self {
        Self { lengths, node: id, site: node.site }
    }

    fn fault(&mut self, kind: LengthFaultKind) -> FaultId {
        self.lengths.fault(self.site, kind)
    }

    fn assume(&mut self, condition: LengthCondition) {
        self.lengths.assume(self.node, condition);
    }

    /// Applies an operation's shape rule. No operand may be a fault.
    pub(super) fn apply(
        &mut self,
        description: Description,
        operands: &[ShapedOperand],
    ) -> Result<Shapes, FaultId> {
        let find = |role: Role| operands.iter().find(|operand| operand.described.role == role);
        let operand = |role: Role| find(role).expect("the operation requires this operand");
        for &ShapedOperand { described, fact, shape } in operands {
            if described.access == Access::Scalar {
                self.lengths.check_scalar(self.site, fact, label(described.role))?;
            } else if matches!(described.role, Role::Key | Role::Index) {
                self.require_column(shape, label(described.role))?;
            }
        }
        let mut domain = self.domain(operands)?;
        let groups = find(Role::Groups).map(|&groups| self.count(groups)).transpose()?;
        let result = match description.shape {
            ShapeRule::Scalar => Shape { rows: Length::SCALAR, width: domain.width },
            ShapeRule::Size(role) => Shape { rows: self.count(*operand(role))?, width: domain.width },
            // A `gather` has a row for each index, and the width of the data that it reads whole.
            ShapeRule::Broadcast => match find(Role::Data) {
                Some(data) if data.described.access == Access::Whole => {
                    Shape { width: data.shape.width, ..domain }
                }
                _ => domain,
            },
            ShapeRule::SameAs(role) => operand(role).shape,
            ShapeRule::Transposed => operand(Role::Data).shape.transposed(),
            ShapeRule::Reshaped => self.reshaped(operand(Role::Data).shape, *operand(Role::Width))?,
            ShapeRule::Windows => {
                let data = operand(Role::Data).shape;
                let fault = LengthFaultKind::WindowsOfMatrix { shape: data.into() };
                self.require_equal(data.width, Length::SCALAR, fault)?;
                Shape { rows: data.rows, width: self.count(*operand(Role::Width))? }
            }
            ShapeRule::Beside => self.beside(operand(Role::Left).shape, operand(Role::Right).shape)?,
            ShapeRule::Product => self.product(operand(Role::Left).shape, operand(Role::Right).shape)?,
            ShapeRule::Solution => self.solution(operand(Role::Left).shape, operand(Role::Right).shape)?,
            ShapeRule::Given => unreachable!("a literal, an input or a loop brings its own shape"),
        };
        let reads_by_row = |operand: &ShapedOperand| operand.described.access == Access::ByRow;
        if !operands.iter().any(reads_by_row) || find(Role::Index).is_some() {
            domain = result;
        }
        for extent in [domain.rows, domain.width, result.rows, result.width] {
            if let Length::Unknown(formula) = extent {
                self.assume(LengthCondition::Valid(formula));
            }
        }
        Ok(Shapes { domain, result, groups })
    }

    /// The shape that the operands which are read by row are broadcast to. One that is only measured gives its
    /// rows, since a count is of the rows after broadcasting.
    fn domain(&mut self, operands: &[ShapedOperand]) -> Result<Shape, FaultId> {
        let mut domain = Shape::SCALAR;
        for operand in operands {
            let shape = match operand.described.access {
                Access::ByRow => operand.shape,
                Access::Measured | Access::Labels => Shape::column(operand.shape.rows),
                Access::Whole | Access::Scalar | Access::Size => continue,
            };
            let rows = self.broadcast(domain.rows, shape.rows);
            let width = self.broadcast(domain.width, shape.width);
            let (Some(rows), Some(width)) = (rows, width) else {
                return Err(self.fault(LengthFaultKind::mismatch(domain, shape)));
            };
            domain = Shape { rows, width };
        }
        Ok(domain)
    }

    /// The extent that two are broadcast to, unless they are sure to disagree.
    fn broadcast(&mut self, left: Length, right: Length) -> Option<Length> {
        match left.broadcast(right) {
            Broadcast::To(extent) => {
                self.assume(LengthCondition::Compatible(left, right));
                Some(extent)
            }
            Broadcast::Undecided(left, right) => Some(Length::Unknown(self.lengths.join(left, right))),
            Broadcast::Mismatch(..) => None,
        }
    }

    /// Fails with `fault` if two extents that must be equal are sure to differ.
    pub(super) fn require_equal(
        &mut self,
        left: Length,
        right: Length,
        fault: LengthFaultKind,
    ) -> Result<(), FaultId> {
        if left.contradicts(right) {
            return Err(self.fault(fault));
        }
        self.assume(LengthCondition::Equal(left, right));
        Ok(())
    }

    fn require_column(&mut self, shape: Shape, label: &'static str) -> Result<(), FaultId> {
        self.require_equal(
            shape.width,
            Length::SCALAR,
            LengthFaultKind::NotAColumn { label, shape: shape.into() },
        )
    }

    fn count(&mut self, operand: ShapedOperand) -> Result<Length, FaultId> {
        self.lengths.count(self.site, operand.fact, operand.described.role)
    }

    fn reshaped(&mut self, data: Shape, width: ShapedOperand) -> Result<Shape, FaultId> {
        let elements = self.elements(data)?;
        let width = self.count(width)?;
        let rows = match (elements, width) {
            (_, Length::SCALAR) => elements,
            (Length::Known(elements), Length::Known(width)) if elements % width == 0 => {
                Length::Known(elements / width)
            }
            (Length::Known(elements), Length::Known(width)) => {
                return Err(self.fault(LengthFaultKind::WidthDoesNotDivide { width, elements }));
            }
            _ => Length::Unknown(self.lengths.intern(Formula::Quotient(elements, width))),
        };
        Ok(Shape { rows, width })
    }

    fn beside(&mut self, left: Shape, right: Shape) -> Result<Shape, FaultId> {
        let Some(rows) = self.broadcast(left.rows, right.rows) else {
            return Err(
                self.fault(LengthFaultKind::BesideMismatch { left: left.into(), right: right.into() })
            );
        };
        let width = self.sum(left.width, right.width.as_size())?;
        Ok(Shape { rows, width })
    }

    fn product(&mut self, left: Shape, right: Shape) -> Result<Shape, FaultId> {
        let fault = LengthFaultKind::ProductMismatch { left: left.into(), right: right.into() };
        self.require_equal(left.width, right.rows, fault)?;
        Ok(Shape { rows: left.rows, width: right.width })
    }

    fn solution(&mut self, left: Shape, right: Shape) -> Result<Shape, FaultId> {
        let fault = LengthFaultKind::SolveMismatch { left: left.into(), right: right.into() };
        self.require_equal(left.rows, left.width, fault)?;
        self.require_equal(left.rows, right.rows, fault)?;
        Ok(right)
    }

    /// An extent that is longer by a size of at least 0.
    pub(super) fn sum(&mut self, extent: Length, more: Size) -> Result<Length, FaultId> {
        let size = self.lengths.mapped(Elementwise::Add, Operands::from_iter([extent.as_size(), more]));
        self.lengths.count(self.site, Fact::of_size(size), Role::Width)
    }

    /// The length of a flat value that holds a matrix of this shape.
    pub(super) fn elements(&mut self, shape: Shape) -> Result<Length, FaultId> {
        let Shape { rows, width } = shape;
        match (rows, width) {
            (Length::SCALAR, only) | (only, Length::SCALAR) => Ok(only),
            (Length::Known(rows), Length::Known(width)) => match rows.checked_mul(width) {
                Some(elements) if elements <= LARGEST_WHOLE as u64 => Ok(Length::Known(elements)),
                _ => Err(self.fault(LengthFaultKind::TooManyElements { shape: KnownShape::from(shape) })),
            },
            _ => Ok(self.unknown_product(rows.min(width), rows.max(width))),
        }
    }

    /// A matrix, its transpose and its reshapings get one formula, so that a pass can see that they are equally long.
    fn unknown_product(&mut self, first: Length, second: Length) -> Length {
        for (factor, other) in [(first, second), (second, first)] {
            if let Length::Unknown(id) = factor
                && let Formula::Quotient(elements, width) = self.lengths.formulas[id.index()]
                && width == other
            {
                return elements;
            }
        }
        Length::Unknown(self.lengths.intern(Formula::Product(first, second)))
    }
}
