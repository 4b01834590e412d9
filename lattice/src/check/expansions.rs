//! Builds the calls that stand for several nodes. All of them sit at the call, and are shared like any others.

use super::build::Builder;
use super::labels;
use crate::columnwise::{Columnwise, ColumnwiseCall, Grouping};
use crate::operation::{Arrangement, Op, Selection, Statistic};
use crate::scalar::Elementwise;
use crate::{Family, Kernel, NodeId, Operands};

/// Pops the operands of the call, and returns its result.
pub(super) fn columnwise(builder: &mut Builder, call: ColumnwiseCall) -> NodeId {
    let keys = match call.grouping {
        Grouping::None => None,
        Grouping::Key => {
            let written = builder.pop_one();
            let key = labels::implicit_key(builder, written);
            Some(Keys { key, groups: builder.shared(Op::Groups, &[key]) })
        }
        Grouping::KeyAndGroups => {
            let groups = builder.pop_one();
            let written = builder.pop_one();
            Some(Keys { key: labels::key_beside_groups(builder, written, groups), groups })
        }
    };
    let mut mask = call.masked.then(|| builder.pop_one());
    let settings = builder.pop(call.settings.into());
    let mut data = builder.pop(call.data.into());

    if call.along_rows {
        for operand in data.iter_mut().chain(&mut mask) {
            *operand = transpose(builder, *operand);
        }
    }
    let mut expansion = Expansion { builder, written: call.written, mask, keys };
    let result = expansion.of(call.function, &data, &settings);
    if call.along_rows { transpose(builder, result) } else { result }
}

fn transpose(builder: &mut Builder, x: NodeId) -> NodeId {
    builder.shared(Op::Arrange(Arrangement::Transpose), &[x])
}

/// Places the values side by side. Joining halves copies each element log n times at most, and not n times.
pub(super) fn beside(builder: &mut Builder, values: &[NodeId]) -> NodeId {
    if let &[only] = values {
        return only;
    }
    let (left, right) = values.split_at(values.len().div_ceil(2));
    let left = beside(builder, left);
    let right = beside(builder, right);
    builder.shared(Op::Arrange(Arrangement::Beside), &[left, right])
}

/// The number of rows of an `accumulate` over these fields. It is a size only if they all agree on it.
pub(super) fn common_rows(builder: &mut Builder, fields: &[NodeId]) -> NodeId {
    let (&first, others) = fields.split_first().expect("a value has at least one part");
    if others.is_empty() {
        return builder.shared(Op::Len, &[first]);
    }
    let mut rows = first;
    for &other in others {
        rows = builder.shared(Op::CommonLen, &[rows, other]);
    }
    rows
}

#[derive(Clone, Copy)]
struct Keys {
    key: NodeId,
    groups: NodeId,
}

/// What all the reductions of one call have in common.
struct Expansion<'a> {
    builder: &'a mut Builder,
    written: Option<Kernel>,
    mask: Option<NodeId>,
    keys: Option<Keys>,
}

impl Expansion<'_> {
    fn of(&mut self, function: Columnwise, data: &[NodeId], settings: &[NodeId]) -> NodeId {
        let Some(&x) = data.first() else { return self.count_without_data() };
        let operands: Operands<NodeId> = data.iter().chain(settings).copied().collect();
        match function {
            Columnwise::Sum | Columnwise::RoundedSum | Columnwise::IntegerSum => self.sum(x),
            Columnwise::Dot => {
                let products = self.map(Elementwise::Multiply, data);
                self.sum(products)
            }
            Columnwise::Mean => self.mean(x),
            Columnwise::RoundedMean => {
                let mean = self.statistic(Statistic::RoundedMean, data);
                self.builder.list_reduction(mean)
            }
            Columnwise::Variance => self.variance(x, settings[0]),
            Columnwise::Scan => self.scan(x),
            Columnwise::Count => self.rows_taking_part(x),
            Columnwise::Extreme(extreme) if self.takes_all_rows() => {
                self.builder.shared(Op::Extreme(extreme), data)
            }
            Columnwise::Extreme(extreme) => self.statistic(Statistic::Extreme(extreme), data),
            Columnwise::Quantile => self.statistic(Statistic::Quantile, &operands),
            Columnwise::Median => {
                let half = self.builder.constant(0.5);
                self.statistic(Statistic::Quantile, &[x, half])
            }
            Columnwise::Sort => self.builder.shared(Op::Sort, data),
            Columnwise::ArgSort => self.builder.shared(Op::ArgSort, data),
            Columnwise::Gather => self.builder.shared(Op::Gather, &operands),
            Columnwise::Shift => self.builder.shared(Op::Shift, &operands),
        }
    }

    fn takes_all_rows(&self) -> bool {
        self.mask.is_none() && self.keys.is_none()
    }

    fn map(&mut self, op: Elementwise, operands: &[NodeId]) -> NodeId {
        self.builder.shared(Op::Map(op), operands)
    }

    /// Puts 0 in the rows that the mask leaves out, so that the others keep their places in a kernel's blocks.
    fn masked(&mut self, x: NodeId) -> NodeId {
        let Some(mask) = self.mask else { return x };
        let zero = self.builder.constant(0.0);
        self.map(Elementwise::Choose, &[mask, x, zero])
    }

    fn sum(&mut self, x: NodeId) -> NodeId {
        let x = self.masked(x);
        match self.keys {
            Some(Keys { key, groups }) => self.builder.reduce(Family::Keyed, self.written, &[x, key, groups]),
            None => self.builder.reduce(Family::Fold, self.written, &[x]),
        }
    }

    fn scan(&mut self, x: NodeId) -> NodeId {
        let x = self.masked(x);
        let Some(Keys { key, groups }) = self.keys else {
            return self.builder.reduce(Family::Scan, self.written, &[x]);
        };
        let op = Op::Statistic(Statistic::RunningSum, Selection { masked: false, keyed: true });
        let sums = self.builder.shared(op, &[x, key, groups]);
        self.builder.list_reduction(sums)
    }

    /// A statistic of these operands, over the rows that the call's mask and key select.
    fn statistic(&mut self, statistic: Statistic, operands: &[NodeId]) -> NodeId {
        let mut operands: Operands<NodeId> = operands.iter().copied().collect();
        if let Some(mask) = self.mask {
            operands.push(mask);
        }
        if let Some(Keys { key, groups }) = self.keys {
            operands.push(key);
            operands.push(groups);
        }
        let selection = Selection { masked: self.mask.is_some(), keyed: self.keys.is_some() };
        self.builder.shared(Op::Statistic(statistic, selection), &operands)
    }

    fn rows_taking_part(&mut self, x: NodeId) -> NodeId {
        if self.takes_all_rows() {
            self.builder.shared(Op::Len, &[x])
        } else {
            self.statistic(Statistic::Count, &[x])
        }
    }

    /// `count` has no data, so it measures its mask, or else its key.
    fn count_without_data(&mut self) -> NodeId {
        let measured = self.mask.or(self.keys.map(|keys| keys.key));
        self.rows_taking_part(measured.expect("`count` has a mask or a key"))
    }

    fn mean(&mut self, x: NodeId) -> NodeId {
        let total = self.sum(x);
        let rows = self.rows_taking_part(x);
        self.map(Elementwise::Divide, &[total, rows])
    }

    fn variance(&mut self, x: NodeId, ddof: NodeId) -> NodeId {
        let mut mean = self.mean(x);
        if let Some(Keys { key, .. }) = self.keys {
            mean = self.builder.shared(Op::Gather, &[mean, key]);
        }
        let deviations = self.map(Elementwise::Subtract, &[x, mean]);
        let squares = self.map(Elementwise::Multiply, &[deviations, deviations]);
        let total = self.sum(squares);
        let rows = self.rows_taking_part(x);
        let freedom = self.map(Elementwise::Subtract, &[rows, ddof]);
        let divisor = self.positive_or_nan(freedom);
        self.map(Elementwise::Divide, &[total, divisor])
    }

    /// Builds `x + 0 / max(x, 0)`. A comparison would give the same, but would count as a decision on `ddof:`.
    fn positive_or_nan(&mut self, x: NodeId) -> NodeId {
        let zero = self.builder.constant(0.0);
        let positive_or_zero = self.map(Elementwise::Max, &[x, zero]);
        let zero_or_nan = self.map(Elementwise::Divide, &[zero, positive_or_zero]);
        self.map(Elementwise::Add, &[x, zero_or_nan])
    }
}
