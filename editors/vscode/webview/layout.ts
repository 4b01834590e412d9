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
import type { Graph, GraphEdge, GraphNode } from '../src/answers';

export interface Size {
  width: number;
  height: number;
}

export interface Layout extends Size {
  nodes: (Size & { node: GraphNode; centre: Point })[];
  edges: { edge: GraphEdge; points: Point[] }[];
}

/** Heavy edges come out short and straight. */
const BLAME_WEIGHT = 8;

export function layOut(graph: Graph, sizeOf: (node: GraphNode) => Size): Layout {
  const layered = new Layered<GraphLabel, NodeLabel, EdgeLabel>({ multigraph: true });
  layered.setGraph({ nodesep: 22, ranksep: 28, marginx: 16, marginy: 16 });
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
