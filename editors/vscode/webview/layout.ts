// Places the nodes and edges of a graph, with operands above their readers, or else to their left.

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

/** A graph that must shrink below this is hard to read, so the other direction is tried. */
const COMFORTABLE_SCALE = 0.8;
/** A larger graph fits in neither direction, and takes long to lay out. */
const MOST_NODES_TO_TURN = 60;

/** The scale at which the drawing just fits the room. It is never enlarged. */
export function fittingScale(drawing: Size, room: Size): number {
  return Math.min(1, room.width / drawing.width, room.height / drawing.height);
}

/** Runs downwards, unless the graph is so wide that it fits the room better when it runs to the right. */
export function layOut<N extends GraphNode, E extends GraphEdge>(
  graph: { nodes: N[]; edges: E[] },
  sizeOf: (node: N) => Size,
  room: Size,
): Layout<N, E> {
  const down = inDirection('TB', graph, sizeOf);
  if (fittingScale(down, room) >= COMFORTABLE_SCALE || graph.nodes.length > MOST_NODES_TO_TURN) return down;
  const right = inDirection('LR', graph, sizeOf);
  return fittingScale(right, room) > fittingScale(down, room) ? right : down;
}

function inDirection<N extends GraphNode, E extends GraphEdge>(
  rankdir: 'TB' | 'LR',
  graph: { nodes: N[]; edges: E[] },
  sizeOf: (node: N) => Size,
): Layout<N, E> {
  const layered = new Layered<GraphLabel, NodeLabel, EdgeLabel>({ multigraph: true });
  layered.setGraph({
    rankdir,
    nodesep: 16,
    edgesep: 10,
    ranksep: rankdir === 'TB' ? 26 : 40,
    marginx: 16,
    marginy: 16,
  });
  for (const node of graph.nodes) layered.setNode(String(node.id), { ...sizeOf(node) });
  // `x * x` reads `x` twice, and one arrow says so.
  const edges = [...new Map(graph.edges.map((edge) => [key(edge).name, edge])).values()];
  for (const edge of edges.filter(({ from, to }) => from !== to))
    layered.setEdge(key(edge), { weight: edge.blamed ? BLAME_WEIGHT : 1 });
  layout(layered);

  const { width = 0, height = 0 } = layered.graph();
  const placed = (id: number | string): Omit<Placed<N>, 'node'> => {
    const { x = 0, y = 0, width, height } = layered.node(String(id));
    return { centre: { x, y }, width, height };
  };
  /** An edge meets a box on the side that faces its way, as near to its bend as it can. */
  const port = (id: string, side: 1 | -1, bend: Point): Point => {
    const { centre, width, height } = placed(id);
    const near = (wanted: number, middle: number, size: number): number =>
      middle + Math.max(-size / 3, Math.min(size / 3, (wanted - middle) / 2));
    return rankdir === 'TB'
      ? { x: near(bend.x, centre.x, width), y: centre.y + (side * height) / 2 }
      : { x: centre.x + (side * width) / 2, y: near(bend.y, centre.y, height) };
  };
  const route = (edge: E): Point[] => {
    if (edge.from === edge.to) return aroundCorner(placed(edge.from));
    const { v, w } = key(edge);
    const bends = layered.edge(key(edge)).points?.slice(1, -1) ?? [];
    const points = [
      port(v, 1, bends[0] ?? placed(w).centre),
      ...bends,
      port(w, -1, bends.at(-1) ?? placed(v).centre),
    ];
    return edge.from > edge.to ? points.toReversed() : points;
  };
  return {
    width,
    height,
    nodes: graph.nodes.map((node) => ({ node, ...placed(node.id) })),
    edges: edges.map((edge) => ({ edge, points: route(edge) })),
  };
}

/** The way of a carry whose step is folded, from the right side of its box to the top. */
function aroundCorner({ centre, width, height }: Size & { centre: Point }): Point[] {
  const [x, y] = [centre.x + width / 2, centre.y - height / 2];
  return [
    { x, y: y + 14 },
    { x: x + 14, y: y + 14 },
    { x: x + 14, y: y - 15 },
    { x: x - 16, y: y - 15 },
    { x: x - 16, y },
  ];
}

/** Every edge is laid out from the earlier node, so a carried one closes no cycle and its loop stays in order. */
function key({ from, to }: GraphEdge): Edge {
  return { v: String(Math.min(from, to)), w: String(Math.max(from, to)), name: `${from} ${to}` };
}
