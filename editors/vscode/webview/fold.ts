// Chooses which boxes of a graph to show. The rest is folded until the reader asks for it.

import { CLASSES, type Graph, type GraphCall, type GraphEdge, type GraphNode } from '../src/answers';

/** About as many boxes as can be read in half a window. */
const MOST_AT_FIRST = 12;
/** Among the keys of what is opened, these ask for every binding, and for every value and call. */
export const EVERY_BINDING = '*bindings';
export const EVERYTHING = '*everything';

/** A value, or a folded call that stands for all the values in it. */
export interface Box extends GraphNode {
  /** Names the box across edits, which change the ids. */
  key: string;
  /** The key that unfolds what the box reads. A call's own key unfolds what it holds. */
  readsKey: string;
  /** What a folded call holds. */
  inside?: GraphNode[];
  /** The open call that holds the box. */
  within?: KeyedCall;
  /** Whether something outside that call reads the box. */
  isReturned: boolean;
  isCarry: boolean;
  /** How many boxes opening this one would add. */
  hidden: number;
}

export interface Link extends GraphEdge {
  /** Whether it passes bindings that are not shown. */
  indirect: boolean;
}

/** The ids are indices into all boxes, so operands come before their readers. */
export interface Folded {
  nodes: Box[];
  edges: Link[];
  omitted: number;
}

export type KeyedCall = GraphCall & { key: string };

/** `opened` holds the keys of the boxes and calls that the reader has toggled. */
export function fold(graph: Graph, opened: ReadonlySet<string>): Folded {
  const { boxes, links } = foldCalls(graph, opened);
  const inputs = boxes.map((): GraphEdge[] => []);
  for (const link of links) inputs[link.to]?.push(link);
  const shown = new Set(atFirst(boxes, inputs, graph.nodes.length));

  const behind = (box: Box): Box[] => expression(box, boxes, inputs, shown).filter((it) => !shown.has(it));

  for (const box of boxes) {
    const isAsked = opened.has(EVERY_BINDING) && isLandmark(box);
    const isInOpenedCall = box.within && opened.has(box.within.key) && (isLandmark(box) || box.isReturned);
    if (opened.has(EVERYTHING) || isAsked || isInOpenedCall) shown.add(box);
  }
  // A set's iterator also visits what is added on the way.
  for (const box of shown) if (opened.has(box.readsKey)) for (const more of behind(box)) shown.add(more);

  const nodes = boxes.filter((box) => shown.has(box));
  return {
    nodes: nodes.map((box) => ({ ...box, hidden: behind(box).length })),
    edges: nodes.flatMap((box) => linksInto(box, boxes, inputs, shown)),
    omitted: graph.omitted,
  };
}

/** What a reader would look for by name. Any other box is a part of some landmark's expression. */
function isLandmark(box: Box): boolean {
  const isNamed = Boolean(box.statement) || box.label === 'parameter' || box.inside !== undefined;
  return isNamed || box.isCarry || box.result || box.demand || Boolean(box.origin);
}

/** What a box reads, as far as the landmarks and the boxes in `ends`. */
function expression(box: Box, boxes: Box[], inputs: GraphEdge[][], ends = new Set<Box>()): Box[] {
  const found = new Set([box]);
  for (const reader of found) {
    if (reader !== box && (isLandmark(reader) || ends.has(reader))) continue;
    for (const { from } of inputs[reader.id] ?? []) found.add(boxes[from] ?? box);
  }
  return [...found];
}

/** The blame path and the origins, or else the results and the bindings nearest to them. */
function atFirst(boxes: Box[], inputs: GraphEdge[][], values: number): Box[] {
  if (values <= MOST_AT_FIRST) return boxes;
  let path = boxes.filter((box) => box.blamed);
  if (path.length > 0) {
    const last = path.at(-1);
    if (path.length > MOST_AT_FIRST / 2)
      path = path.filter((box) => isLandmark(box) || box.isReturned || box === last);
    const ends = MOST_AT_FIRST / 2 - 1;
    if (path.length > MOST_AT_FIRST)
      path = path.filter((box, index) => box.demand || index < ends || index >= path.length - ends);
    return [...path, ...boxes.filter((box) => box.origin)];
  }
  const results = boxes.filter((box) => box.result);
  const reached = new Set(results);
  for (const box of reached)
    for (const part of expression(box, boxes, inputs)) if (isLandmark(part)) reached.add(part);
  const nearestFirst = [...new Set([...reached, ...boxes.filter(isLandmark)])];
  return nearestFirst.slice(0, Math.max(MOST_AT_FIRST, results.length));
}

/** Joins a box to the shown boxes that it reads, through those that are hidden. */
function linksInto(box: Box, boxes: Box[], inputs: GraphEdge[][], shown: Set<Box>): Link[] {
  const links = new Map<number, Link>();
  const seen = new Set<string>();
  const pending: Link[] = [{ from: box.id, to: box.id, carried: false, blamed: true, indirect: false }];
  for (const way of pending) {
    for (const edge of inputs[way.from] ?? []) {
      const source = boxes[edge.from] ?? box;
      const link = { ...way, from: edge.from, carried: way.carried || edge.carried };
      link.blamed &&= edge.blamed;
      const state = `${link.from} ${link.blamed} ${link.indirect} ${link.carried}`;
      if (seen.has(state)) continue;
      seen.add(state);
      if (!shown.has(source)) pending.push({ ...link, indirect: link.indirect || isLandmark(source) });
      // A way through other bindings is no edge of the text, so it is drawn only to explain blame.
      else if (!link.indirect || link.blamed || source.origin === 'other') {
        const rival = links.get(link.from);
        if (!rival || rank(link) > rank(rival)) links.set(link.from, link);
      }
    }
  }
  return [...links.values()];
}

/** Two boxes get one arrow, for the way between them that ranks highest. */
function rank({ blamed, indirect, carried }: Link): number {
  return 4 * Number(blamed) + 2 * Number(!indirect) + Number(!carried);
}

/** Makes one box of each call that is not open. The calls around a blamed origin are open until toggled. */
function foldCalls(graph: Graph, opened: ReadonlySet<string>): { boxes: Box[]; links: GraphEdge[] } {
  const uses = new Map<string, number>();
  const unique = (name: string): string => {
    uses.set(name, (uses.get(name) ?? 0) + 1);
    return `${name} ${uses.get(name)}`;
  };
  /** For each call, the calls that lead to it and then itself. Parents are listed first. */
  const paths = new Map<number | null | undefined, KeyedCall[]>();
  for (const call of graph.calls ?? []) {
    const outer = paths.get(call.parent) ?? [];
    paths.set(call.id, [...outer, { ...call, key: unique(`${outer.at(-1)?.key ?? ''}/${call.function}()`) }]);
  }
  const pathOf = (node: GraphNode): KeyedCall[] => paths.get(node.call) ?? [];
  const aroundOrigins = new Set(graph.nodes.filter((node) => node.origin === 'blamed').flatMap(pathOf));
  const isFolded = (call: KeyedCall): boolean =>
    (opened.has(EVERYTHING) || aroundOrigins.has(call)) === opened.has(call.key);

  const boxes: Box[] = [];
  const boxOfCall = new Map<KeyedCall, Box>();
  const boxOfNode = new Map<number, Box>();
  for (const node of graph.nodes) {
    const path = pathOf(node);
    const key = unique(`${path.at(-1)?.key ?? ''}/${node.name ?? node.label}`);
    const call = path.find(isFolded);
    let box = call && boxOfCall.get(call);
    if (!box) {
      const within = path[(call ? path.indexOf(call) : path.length) - 1];
      box = {
        ...node,
        id: boxes.length,
        key,
        readsKey: `${call?.key ?? key} reads`,
        within,
        isReturned: false,
        isCarry: false,
        hidden: 0,
      };
      boxes.push(box);
      if (call) boxOfCall.set(call, Object.assign(box, emptyCall(call)));
    }
    if (call) absorb(box, node);
    boxOfNode.set(node.id, box);
  }

  const links: GraphEdge[] = [];
  const nodes = new Map(graph.nodes.map((node) => [node.id, node]));
  const classes = new Map<Box, GraphNode['class'][]>();
  const noteReturned = (box: Box, node: GraphNode): void =>
    void classes.set(box, [...new Set(classes.get(box)).add(node.class)]);
  for (const edge of graph.edges) {
    const [from, to] = [boxOfNode.get(edge.from), boxOfNode.get(edge.to)];
    const [read, reader] = [nodes.get(edge.from), nodes.get(edge.to)];
    if (!from || !to || !read || !reader || (from === to && from.inside)) continue;
    links.push({ ...edge, from: from.id, to: to.id });
    to.isCarry ||= edge.carried;
    if (from.inside) noteReturned(from, read);
    if (from.within && !pathOf(reader).includes(from.within)) from.isReturned = true;
  }
  for (const box of boxes) {
    if (box.within && box.result) box.isReturned = true;
    for (const node of box.inside?.filter((it) => it.result) ?? []) noteReturned(box, node);
    // A call has the class of what is read from it, whatever else it computes.
    if (box.inside) box.class = weakest(classes.get(box) ?? [box.inside.at(-1)?.class ?? null]);
  }
  return { boxes, links };
}

function emptyCall({ key, function: name, statement, location }: KeyedCall): Partial<Box> {
  return { key, name: null, label: `${name}(…)`, statement, location, inside: [], demand: false };
}

function absorb(box: Box, node: GraphNode): void {
  box.inside?.push(node);
  box.blamed ||= node.blamed;
  box.result ||= node.result;
  if (node.origin && box.origin !== 'blamed') box.origin = node.origin;
}

function weakest(classes: GraphNode['class'][]): GraphNode['class'] {
  return classes.includes(null) ? null : (CLASSES.findLast((name) => classes.includes(name)) ?? null);
}
