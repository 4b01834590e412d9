import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { Graph } from '../../src/answers';
import { fittingScale, layOut } from '../../webview/layout';
import { trim } from '../../webview/trim';

const BOX = { width: 150, height: 40 };
const ROOM = { width: 600, height: 700 };

/** The last node is the result. */
function graphOf(count: number, operands: (id: number) => number[], blamed = false): Graph {
  const ids = Array.from({ length: count }, (_, id) => id);
  const common = { name: null, label: '+', class: null, location: null, demand: false, blamed };
  return {
    nodes: ids.map((id) => ({ ...common, id, result: id === count - 1 })),
    edges: ids.slice(1).flatMap((to) => operands(to).map((from) => ({ from, to, carried: false, blamed }))),
    omitted: 0,
  };
}

test('a small graph is kept whole', () => {
  const graph = graphOf(20, (id) => [0, id - 1]);
  assert.deepEqual(trim(graph), graph);
});

test('a long blame path keeps both ends, and what is left out is counted', () => {
  const { nodes, omitted } = trim({ ...graphOf(2000, (id) => [id - 1], true), omitted: 7 });
  assert.deepEqual([nodes[0]?.id, nodes.at(-1)?.id, nodes.length, omitted], [0, 1999, 300, 1707]);
});

test('long edges cut a graph further', () => {
  assert.equal(trim(graphOf(200, (id) => [id - 1])).omitted, 0);
  assert.ok(trim(graphOf(200, (id) => [0, id - 1])).omitted > 100);
});

test('operands lie above their readers, and a carried edge points back up', () => {
  const graph = graphOf(3, (id) => [id - 1, id - 1]);
  graph.edges.push(
    { from: 2, to: 1, carried: true, blamed: false },
    { from: 1, to: 1, carried: true, blamed: false },
  );
  const { edges } = layOut(graph, () => BOX, ROOM);
  const falls = edges.map(({ points }) => Math.sign((points.at(-1)?.y ?? NaN) - (points[0]?.y ?? NaN)));
  assert.deepEqual(falls.slice(0, 3), [1, 1, -1]);
  assert.equal(falls.filter(Number.isFinite).length, 4);
});

test('a graph that is too wide for its room runs to the right', () => {
  const graph = graphOf(11, (id) => (id === 10 ? [0, 1, 2, 3, 4, 5, 6, 7, 8, 9] : []));
  assert.equal(
    fittingScale(
      layOut(graph, () => BOX, ROOM),
      ROOM,
    ),
    1,
  );
});
