import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { Trace } from '../../src/answers';
import { timelineOf } from '../../src/timelines';
import { axisMarks, duration } from '../../webview/axis';

/** One task a microsecond, of which the first `recorded` are in the trace. A loop has tasks 2 to 101. */
function traceOf(recorded: number): Trace {
  const args = { file: 'a.lane', line: 1, path: 1 };
  const tick_starts = Array.from({ length: 50 }, (_, tick) => 2 + 2 * tick);
  return {
    otherData: {
      cores: 1,
      omitted_spans: 103 - recorded,
      duration: 103,
      paths: ['/one/a.lane', '/two/a.lane'],
      loops: [
        { name: 'iterate 0', first_tick: 1, ticks: 50, tick_starts, end: 102, path: '/one/a.lane', line: 3 },
      ],
    },
    traceEvents: Array.from({ length: recorded }, (_, ts) => ({
      ph: 'X',
      tid: 1,
      ts,
      dur: 1,
      name: '',
      cat: 'chunk',
      args,
    })),
  };
}

test("a loop's ticks are folded, and the parts cover the run", () => {
  const { parts, tasks } = timelineOf(traceOf(103));
  const [before, loop, after] = parts;
  assert.deepEqual(
    [tasks, ...parts.flatMap(({ start, end }) => [start, end])],
    [103, 0, 2, 2, 102, 102, 103],
  );
  assert.ok(before && 'spans' in before && loop && 'ticks' in loop && after && 'spans' in after);
  assert.deepEqual(
    [before.spans.length, loop.tickCount, loop.ticks.length, after.spans.length],
    [2, 50, 20, 1],
  );
  assert.deepEqual(
    loop.ticks[3]?.spans.map((span) => span.start),
    [8, 9],
  );
  assert.equal(after.spans[0]?.file, '/two/a.lane');
});

test('a trace that is cut keeps the length of the run, and says which periods it lacks', () => {
  const { parts, tasks, duration } = timelineOf(traceOf(10));
  assert.deepEqual([tasks, duration], [103, 103]);
  assert.deepEqual(parts.at(-1), { start: 102, end: 103, spans: [], knownUntil: 102 });
});

test('the marks of an axis are even, in one unit, and all different', () => {
  assert.deepEqual(
    axisMarks(1800, 4).map((mark) => mark.text),
    ['0 ms', '0.5 ms', '1 ms', '1.5 ms'],
  );
  const zoomed = axisMarks(12_345, 5000);
  assert.equal(new Set(zoomed.map((mark) => mark.text)).size, zoomed.length);
  assert.deepEqual(axisMarks(0, 4), []);
  assert.deepEqual([0.25, 25, 2500, 2.5e6].map(duration), ['250 ns', '25 µs', '2.5 ms', '2.5 s']);
});
