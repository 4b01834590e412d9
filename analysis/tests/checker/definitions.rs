//! The language's definitions of healing, classes and failures, written out slowly, against the fast passes.

use std::collections::BTreeSet;

use lanekeeper_analysis::{Verdict, check, entry_named};
use lanekeeper_lattice::check::Checked;
use lanekeeper_lattice::operation::Op;
use lanekeeper_lattice::{Class, Kernel, NodeId};
use lanekeeper_testing::{Style, database, random_program};

fn reach(starts: &[NodeId], next: impl Fn(NodeId) -> Vec<NodeId>) -> BTreeSet<NodeId> {
    let (mut found, mut pending) = (BTreeSet::new(), starts.to_vec());
    while let Some(node) = pending.pop() {
        if found.insert(node) {
            pending.extend(next(node));
        }
    }
    found
}

fn inputs(graph: &Checked, node: NodeId) -> Vec<NodeId> {
    let mut inputs = graph[node].operands.to_vec();
    for of_loop in graph.graph.loops.iter().filter(|of_loop| of_loop.recurrences.contains(&node.0)) {
        inputs.push(of_loop.carried[(node.0 - of_loop.recurrences.start) as usize]);
        inputs.extend(of_loop.until.map(|until| until.0));
    }
    inputs
}

fn reads(graph: &Checked, node: NodeId) -> Vec<NodeId> {
    if matches!(graph[node].op, Op::Len | Op::Groups) { Vec::new() } else { inputs(graph, node) }
}

/// The node, or all the demands of its record.
fn as_one(graph: &Checked, node: NodeId) -> Vec<NodeId> {
    let record = |node: NodeId| graph[node].op.demand()?.record;
    record(node)
        .map_or(vec![node], |first| graph.graph.ids().filter(|&other| record(other) == Some(first)).collect())
}

/// The strongest kernel that any demand gives a healable reduction, by marking what escapes each demand.
fn healed_kernels(graph: &Checked) -> Vec<Option<Kernel>> {
    let mut kernels: Vec<_> = graph.graph.ids().map(|node| graph.graph.kernel_as_built(node)).collect();
    let joint_reads =
        |node| as_one(graph, node).into_iter().flat_map(|member| reads(graph, member)).collect::<Vec<_>>();
    for (node, demand) in graph.graph.ids().filter_map(|node| Some((node, graph[node].op.demand()?))) {
        let members = as_one(graph, node);
        let escaping =
            reach(&graph.graph.result, |node| if members.contains(&node) { Vec::new() } else { joint_reads(node) });
        let stops = |node: NodeId| {
            graph[node].op.demand().is_some_and(|other| other.on_binding && other.class != demand.class)
        };
        for met in reach(&members, |node| if stops(node) { Vec::new() } else { joint_reads(node) })
            .difference(&escaping)
        {
            if let (Op::Reduce { healable: true, .. }, Some(kernel)) =
                (graph[*met].op, &mut kernels[met.index()])
            {
                *kernel = std::cmp::min_by_key(
                    *kernel,
                    kernel.family().kernel_under(Some(demand.class)),
                    |kernel| kernel.class(),
                );
            }
        }
    }
    kernels
}

#[test]
fn the_fast_passes_agree_with_the_definitions() {
    let (mut healed, mut failed, mut hidden) = (0, 0, 0);
    for seed in 0..600 {
        let text = random_program(seed, Style::default());
        let (db, file) = database(&text);
        assert_ne!(check(&db, file).verdict, Verdict::Malformed, "{text}");
        let graph = &*entry_named(&db, file, "main").unwrap().checked.clone();
        assert_eq!(
            graph.graph.ids().map(|node| graph[node].op.kernel()).collect::<Vec<_>>(),
            healed_kernels(graph),
            "{text}"
        );

        let raised = graph.graph.ids().filter(|&node| graph[node].op.kernel() != graph.graph.kernel_as_built(node));
        assert_eq!(graph.healed_by.keys().copied().collect::<BTreeSet<_>>(), raised.collect(), "{text}");

        let mut failures: Vec<(NodeId, bool, bool)> = Vec::new();
        for node in graph.graph.ids().skip(1) {
            let read = reach(&[node], |node| reads(graph, node));
            let class = read
                .iter()
                .filter_map(|&node| graph[node].op.kernel())
                .map(Kernel::class)
                .max()
                .unwrap_or(Class::Exact);
            let is_unblessed = |node: &NodeId| {
                matches!(graph[*node].op, Op::CountedSource | Op::Opaque)
                    && !graph.graph.blessings.contains_key(node)
            };
            let ungrounded = reach(&[node], |node| inputs(graph, node)).iter().any(is_unblessed);
            assert_eq!(
                (graph.class(node), graph.is_ungrounded(node)),
                (Some(class), ungrounded),
                "{node:?} of {text}"
            );
            if let Some(demand) = graph[node].op.demand().filter(|demand| demand.class != Class::Approx)
                && (ungrounded || class > demand.class)
            {
                let upstream = reach(&graph[node].operands, |node| graph[node].operands.to_vec());
                failures.push((
                    node,
                    ungrounded,
                    failures.iter().any(|(earlier, ..)| upstream.contains(earlier)),
                ));
            }
        }
        assert_eq!(
            graph
                .failures
                .iter()
                .map(|failure| (failure.demand, failure.kind == lanekeeper_lattice::check::FailureKind::Ungrounded, failure.hidden))
                .collect::<Vec<_>>(),
            failures
        );
        healed += graph.healed_by.len();
        failed += failures.len();
        hidden += failures.iter().filter(|failure| failure.2).count();
    }
    assert!(healed > 300 && failed > 300 && hidden > 100, "too little was tried: {healed} {failed} {hidden}");
}
