// Cuts a graph down to what can be laid out without freezing the panel.

import type { Graph, GraphNode } from '../src/answers';

const MOST_NODES = 300;
/** A layered layout puts a bend in an edge at each layer that it crosses, and its time goes with those. */
const MOST_BENDS = 1500;

export function trim<G extends Graph>(graph: G): G {
  const ranked = byInterest(graph);
  for (let count = Math.min(ranked.length, MOST_NODES); ; count = Math.floor(count * 0.8)) {
    const kept = new Set(ranked.slice(0, count));
    const trimmed = {
      ...graph,
      nodes: graph.nodes.filter((node) => kept.has(node.id)),
      edges: graph.edges.filter((edge) => kept.has(edge.from) && kept.has(edge.to)),
      omitted: graph.omitted + graph.nodes.length - count,
    };
    if (bends(trimmed) <= MOST_BENDS) return trimmed;
  }
}

/** Origins, blame, results and demands, and then what those read, nearest first. */
function byInterest({ nodes, edges }: Graph): number[] {
  const operands = new Map<number, number[]>(nodes.map((node) => [node.id, []]));
  for (const edge of edges) operands.get(edge.to)?.push(edge.from);
  const latestFirst = nodes.toReversed();
  const having = (flag: (node: GraphNode) => boolean): number[] =>
    latestFirst.filter(flag).map((node) => node.id);
  // A blame path that is too long loses its middle, and keeps its origin and its demand.
  const blamed = having((node) => node.blamed);
  const fromBothEnds = blamed.flatMap((id, index) => [id, blamed.at(-1 - index) ?? id]);
  const ranked = new Set([
    ...having((node) => Boolean(node.origin)),
    ...fromBothEnds,
    ...having((node) => node.result),
    ...having((node) => node.demand),
  ]);
  // A set's iterator also visits what is added on the way, which makes this a breadth-first search.
  for (const id of ranked) for (const operand of operands.get(id) ?? []) ranked.add(operand);
  return [...new Set([...ranked, ...having(() => true)])];
}

/** An estimate from above. Operands have lower ids than their readers. */
function bends({ edges }: Graph): number {
  const heights = new Map<number, number>();
  const height = (id: number): number => heights.get(id) ?? 0;
  for (const { from, to } of edges.filter((edge) => !edge.carried).sort((a, b) => b.to - a.to)) {
    heights.set(from, Math.max(height(from), height(to) + 1));
  }
  return edges.reduce((sum, { from, to }) => sum + Math.abs(height(from) - height(to)), 0);
}
