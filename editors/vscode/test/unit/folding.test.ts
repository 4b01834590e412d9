import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { Graph, GraphNode } from '../../src/answers';
import { EVERY_BINDING, EVERYTHING, fold, type Box, type Folded } from '../../webview/fold';

type Written = Partial<GraphNode> & { label: string; reads?: string[] };

/** A label that starts with a letter is a binding. The last node is the result, and `f` and `g` can hold nodes. */
function graphOf(...written: Written[]): Graph {
  // Values that nothing reads make it too large to be shown whole.
  const all = [...Array.from({ length: 12 }, (_, index): Written => ({ label: String(index) })), ...written];
  const nodes = all.map((node, index) => ({
    ...{ name: null, class: 'exact' as const, location: null, demand: false, blamed: false },
    // Ids need not rise.
    id: 1000 - index,
    statement: /^[a-z]/.test(node.label) ? node.label : null,
    result: index === all.length - 1,
    ...node,
  }));
  const edges = nodes.flatMap((to) =>
    nodes
      .filter((from) => to.reads?.includes(from.label))
      .map((from) => ({ from: from.id, to: to.id, carried: false, blamed: from.blamed && to.blamed })),
  );
  const calls = ['f', 'g'].map((name, id) => ({
    id,
    parent: null,
    function: name,
    statement: null,
    location: null,
  }));
  return { nodes, edges, calls, omitted: 0 };
}

const labels = ({ nodes }: Folded): string => nodes.map((box) => box.label).join(' ');
const box = ({ nodes }: Folded, label: string): Box =>
  nodes.find((it) => it.label === label) ?? assert.fail(label);
function arrows({ nodes, edges }: Folded): string[] {
  const label = (id: number): string | undefined => nodes.find((it) => it.id === id)?.label;
  return edges.map((edge) => `${label(edge.from)} ${edge.indirect ? '..' : '->'} ${label(edge.to)}`);
}

const BLAMED = graphOf(
  { label: 'x' },
  { label: '-', reads: ['x'], call: 0 },
  { label: '@', reads: ['-'], call: 0, blamed: true, origin: 'blamed' },
  { label: '+', reads: ['x'], call: 1, origin: 'other', class: 'approx' },
  { label: '/', reads: ['+'], call: 1, class: 'replay' },
  { label: '*', reads: ['/'] },
  { label: 'y', reads: ['*'] },
  { label: 'd', reads: ['@', 'y'], blamed: true, demand: true },
  { label: 'r', reads: ['d', 'x'] },
);

test('blame opens on its path and every origin, with only the call around the blamed origin open', () => {
  const folded = fold(BLAMED, new Set());
  assert.equal(labels(folded), '@ g(…) d');
  assert.deepEqual(arrows(folded), ['@ -> d', 'g(…) .. d']);
  const { origin, class: returned, inside } = box(folded, 'g(…)');
  assert.deepEqual([origin, returned, inside?.length], ['other', 'replay', 2]);
});

test('a box unfolds as far as the bindings that it reads', () => {
  const { readsKey, hidden } = box(fold(BLAMED, new Set()), 'd');
  const folded = fold(BLAMED, new Set([readsKey]));
  assert.deepEqual([hidden, labels(folded)], [1, '@ g(…) y d']);
  assert.deepEqual(arrows(folded), ['g(…) -> y', '@ -> d', 'y -> d']);
});

test('a call unfolds and folds by one key, which an edit keeps', () => {
  const first = fold(BLAMED, new Set());
  const keys = new Set([box(first, 'g(…)').key, box(first, '@').within?.key ?? '']);
  assert.equal(labels(fold(BLAMED, keys)), 'f(…) + / d');
  assert.equal(labels(fold({ ...BLAMED, nodes: BLAMED.nodes.slice(1) }, keys)), 'f(…) + / d');
});

test('every binding, or everything, can be asked for', () => {
  assert.equal(labels(fold(BLAMED, new Set([EVERY_BINDING]))), 'x @ g(…) y d r');
  const whole = fold(BLAMED, new Set([EVERYTHING]));
  assert.deepEqual([whole.nodes.length, whole.edges.length], [BLAMED.nodes.length, BLAMED.edges.length]);
});

test('a long chain opens on its end, or with blame on both ends', () => {
  const chain = Array.from({ length: 40 }, (_, index) => ({ label: `v${index}`, reads: [`v${index - 1}`] }));
  const plain = fold(graphOf(...chain), new Set());
  assert.deepEqual([plain.nodes.length, plain.nodes[0]?.label, plain.nodes[0]?.hidden], [12, 'v28', 1]);
  const blamed = fold(graphOf(...chain.map((node) => ({ ...node, blamed: true }))), new Set());
  assert.equal(labels(blamed), 'v0 v1 v2 v3 v4 v35 v36 v37 v38 v39');
  assert.ok(arrows(blamed).includes('v4 .. v35'));
});
