//! Makes a [`Program`] of the values that some outputs need.

use lanekeeper_lattice::check::Checked;
use lanekeeper_lattice::graph::Graph;
use lanekeeper_lattice::{Class, NodeId, Poll};
use rustc_hash::FxHashMap;
use tracing::debug_span;

use super::unfold::Unfolded;
use super::{
    Blessed, Input, Length, LengthFault, Opened, Output, PerGroup, Program, Source, conditions, faults, live,
    scopes,
};

pub(super) fn build(
    checked: &Checked,
    outputs: &[(String, NodeId)],
    opened: Option<&FxHashMap<Input, Opened>>,
    poll: Poll,
) -> Result<Program, LengthFault> {
    let _span = debug_span!("program").entered();
    let mut unfolded = Unfolded::new(&checked.graph, opened, poll);
    let blessed = blessed_sources(&checked.graph, &unfolded)?;
    let keys =
        PerGroup::new(&checked.graph, &mut unfolded, opened, poll).keys_for_a_run(&checked.graph, outputs);
    let output = |(name, node): &(String, NodeId)| Output {
        width: unfolded.width_of(*node).unwrap_or(Length::SCALAR),
        name: name.clone(),
        class: checked.class(*node).unwrap_or(Class::Approx),
        value: unfolded.row_major_value(*node),
        node: *node,
    };
    let outputs: Vec<_> = outputs.iter().map(output).collect();
    let mut program = Program {
        reindexings: unfolded.reindexings.items,
        array_shapes: unfolded.array_shapes.items,
        values: unfolded.values,
        loops: unfolded.loops,
        outputs,
        columns: checked.graph.columns.clone(),
        formulas: unfolded.solver.formulas,
        length_conditions: Vec::new(),
        blessed,
        keys,
    };

    faults::raise_or_defer(&mut program, &unfolded.solver.faults, &unfolded.first_faults, poll)?;
    if opened.is_none() {
        let assumed = conditions::needed_assumptions(&checked.graph, &program, &unfolded.solver.assumptions);
        program.length_conditions =
            conditions::length_conditions(&program, &unfolded.size_reads, assumed, poll);
    }
    let mut program = live::without_dead(program, poll);
    scopes::widen(&mut program);
    Ok(program)
}

/// A checksum is compared even if nothing reads its source, so that source must have a length.
fn blessed_sources(graph: &Graph, unfolded: &Unfolded) -> Result<Vec<Blessed>, LengthFault> {
    let mut blessed = Vec::new();
    for (node, checksum) in graph.checksummed() {
        let length = unfolded.rows_of(node).map_err(|id| unfolded.solver.faults[id as usize].clone())?;
        let source = match Input::read_by(graph, node) {
            Some(input) => Source::Input(input),
            None => Source::Counted(length),
        };
        blessed.push(Blessed { node, source, checksum });
    }
    Ok(blessed)
}
