// Places the nodes and edges of a graph, with operands above their readers.

import {
  Graph as Layered,
  layout,
  type Edge,
  type EdgeLabel,
  type GraphLabel,
  type NodeLabel,
  type Point,
} from '@dagrejs/dagre';
import type { GraphEdge, GraphNode } from '../src/answers';

export interface Size {
  width: number;
  height: number;
}

export interface Placed<N> extends Size {
  node: N;
  centre: Point;
}

export interface Layout<N, E> extends Size {
  nodes: Placed<N>[];
  edges: { edge: E; points: Point[] }[];
}

/** Heavy edges come out short and straight. */
const BLAME_WEIGHT = 8;

export function layOut<N extends GraphNode, E extends GraphEdge>(
  graph: { nodes: N[]; edges: E[] },
  sizeOf: (node: N) => Size,
): Layout<N, E> {
  const layered = new Layered<GraphLabel, NodeLabel, EdgeLabel>({ multigraph: true });
  layered.setGraph({ nodesep: 16, edgesep: 10, ranksep: 24, marginx: 16, marginy: 16 });
  for (const node of graph.nodes) layered.setNode(String(node.id), { ...sizeOf(node) });
  // `x * x` reads `x` twice, and one arrow says so.
  const edges = [...new Map(graph.edges.map((edge) => [key(edge).name, edge])).values()];
  for (const edge of edges) layered.setEdge(key(edge), { weight: edge.blamed ? BLAME_WEIGHT : 1 });
  layout(layered);

  const { width = 0, height = 0 } = layered.graph();
  return {
    width,
    height,
    nodes: graph.nodes.map((node) => {
      const { x = 0, y = 0, width, height } = layered.node(String(node.id));
      return { node, centre: { x, y }, width, height };
    }),
    edges: edges.map((edge) => {
      const { points = [] } = layered.edge(key(edge));
      return { edge, points: edge.from > edge.to ? points.toReversed() : points };
    }),
  };
}

/** Every edge is laid out from the earlier node, so a carried one closes no cycle and its loop stays in order. */
function key({ from, to }: GraphEdge): Edge {
  return { v: String(Math.min(from, to)), w: String(Math.max(from, to)), name: `${from} ${to}` };
}
