//! Makes a [`Program`] of the values that some outputs need.

use lanekeeper_lattice::check::Checked;
use lanekeeper_lattice::operation::Op;
use lanekeeper_lattice::{Class, NodeId, Poll};
use rustc_hash::FxHashMap;

use super::unfold::Unfolded;
use super::{
    Blessed, Carry, Input, LengthFault, Loop, LoopId, Opened, Operation, Output, Program, Source, Value,
    ValueId, faults,
};

impl Program {
    /// Without `opened`, lengths that the text does not give are unknown, and a parameter written
    /// `Float` is taken for a scalar.
    pub fn new(
        checked: &Checked,
        outputs: &[(String, NodeId)],
        opened: Option<&FxHashMap<Input, Opened>>,
        poll: Poll,
    ) -> Result<Self, LengthFault> {
        let unfolded = Unfolded::new(&checked.graph, opened, poll);
        let fault = |id: u32| unfolded.sizes.faults[id as usize].0.clone();
        let mut blessed = Vec::new();
        for (node, checksum) in checked.graph.checksummed() {
            let length = unfolded.length_of(node).map_err(fault)?;
            let source = match checked[node].op {
                Op::FileSource(index) => Source::Input(Input::File(index)),
                _ => Source::Counted(length),
            };
            blessed.push(Blessed { node, source, checksum });
        }
        let output = |(name, node): &(String, NodeId)| Output {
            name: name.clone(),
            class: checked.class(*node).unwrap_or(Class::Approx),
            value: unfolded.value_of(*node),
            node: *node,
        };
        let outputs = outputs.iter().map(output).collect();
        let Unfolded { values, loops, sizes, first_faults, .. } = unfolded;
        let mut whole = Self {
            values,
            loops,
            outputs,
            columns: checked.graph.columns.clone(),
            formulas: sizes.formulas,
            blessed,
        };
        faults::raise_or_defer(&mut whole, &sizes.faults, &first_faults, poll)?;
        let mut program = whole.without_dead(poll);
        program.widen_scopes();
        Ok(program)
    }

    /// Which values the outputs need, and for each loop which of its carries.
    pub(crate) fn liveness(&self, poll: Poll) -> (Vec<bool>, Vec<Vec<bool>>) {
        let mut live = vec![false; self.values.len()];
        let mut live_carries: Vec<_> =
            self.loops.iter().map(|of_loop| vec![false; of_loop.carries.len()]).collect();
        let mut pending: Vec<_> = self.outputs.iter().map(|output| output.value).collect();
        for step in 0.. {
            poll.at(step);
            let Some(value) = pending.pop() else { break };
            if std::mem::replace(&mut live[value.index()], true) {
                continue;
            }
            pending.extend(self[value].operands.iter());
            match self[value].operation {
                Operation::Carry(id, field) | Operation::Last(id, field) => {
                    live_carries[id.index()][field as usize] = true;
                    let carry = self[id].carries[field as usize];
                    pending.extend([carry.seed, carry.next]);
                }
                Operation::Loop(id) => pending.extend(self[id].until.into_iter().chain(self[id].stopped)),
                _ => {}
            }
        }
        (live, live_carries)
    }

    /// The same program with its dead values, carries and loops gone, and the rest numbered afresh.
    pub(crate) fn without_dead(self, poll: Poll) -> Self {
        let (live, live_carries) = self.liveness(poll);
        let live_loops: Vec<_> = self.loops.iter().map(|of_loop| live[of_loop.value.index()]).collect();
        let (new_values, new_loops) = (renumbered(&live), renumbered(&live_loops));
        let new_fields: Vec<_> = live_carries.iter().map(|live| renumbered(live)).collect();
        let value_id = |value: ValueId| ValueId(new_values[value.index()]);
        let loop_id = |id: LoopId| LoopId(new_loops[id.index()]);
        // A dead loop may hold a value that is shared with live code. It moves to the loop around it.
        let mut scopes: Vec<Option<LoopId>> = Vec::with_capacity(self.loops.len());
        for (id, of_loop) in (0..).map(LoopId).zip(&self.loops) {
            let around = self[of_loop.value].scope.and_then(|outer| scopes[outer.index()]);
            scopes.push(if live_loops[id.index()] { Some(loop_id(id)) } else { around });
        }
        let value = |value: &Value| Value {
            operation: match value.operation {
                Operation::Carry(id, field) => {
                    Operation::Carry(loop_id(id), new_fields[id.index()][field as usize])
                }
                Operation::Last(id, field) => {
                    Operation::Last(loop_id(id), new_fields[id.index()][field as usize])
                }
                Operation::Tick(id) => Operation::Tick(loop_id(id)),
                Operation::Loop(id) => Operation::Loop(loop_id(id)),
                other => other,
            },
            operands: value.operands.iter().copied().map(value_id).collect(),
            scope: value.scope.and_then(|id| scopes[id.index()]),
            ..*value
        };
        let of_loop = |(of_loop, live): (&Loop, &Vec<bool>)| Loop {
            ticks: of_loop.ticks.clone(),
            carries: kept(&of_loop.carries, live)
                .map(|carry| Carry { seed: value_id(carry.seed), next: value_id(carry.next) })
                .collect(),
            until: of_loop.until.map(value_id),
            stopped: of_loop.stopped.map(value_id),
            value: value_id(of_loop.value),
            fault: of_loop.fault.clone(),
        };
        Self {
            values: kept(&self.values, &live).map(value).collect(),
            loops: kept(self.loops.iter().zip(&live_carries), &live_loops).map(of_loop).collect(),
            outputs: self
                .outputs
                .iter()
                .map(|output| Output { value: value_id(output.value), ..output.clone() })
                .collect(),
            ..self
        }
    }
}

fn kept<T>(items: impl IntoIterator<Item = T>, live: &[bool]) -> impl Iterator<Item = T> {
    items.into_iter().zip(live).filter_map(|(item, &live)| live.then_some(item))
}

/// For each live item, how many live ones come before it.
fn renumbered(live: &[bool]) -> Vec<u32> {
    live.iter().scan(0, |count, &live| Some(std::mem::replace(count, *count + u32::from(live)))).collect()
}

/// The inputs that must be open to compute `outputs`, each with its node.
pub fn needed_inputs(checked: &Checked, outputs: impl IntoIterator<Item = NodeId>) -> Vec<(Input, NodeId)> {
    let input = |node: NodeId| match checked[node].op {
        Op::Parameter(slot) => Some((Input::Parameter(slot), node)),
        Op::FileSource(index) => Some((Input::File(index), node)),
        _ => None,
    };
    checked.graph.upstream(outputs).into_iter().filter_map(input).collect()
}
