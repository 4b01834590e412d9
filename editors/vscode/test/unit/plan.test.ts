import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { PlanIterate } from '../../src/answers';
import { loopFacts } from '../../webview/plan';

const values = ['start', 'now', 'better', '%1 = now < 3', 'end'].map((code) => ({
  ...{ class: null, kernel: null, slot: null, path: '', line: 1 },
  name: code.split(' ')[0] ?? '',
  code,
}));

function facts(task: Partial<PlanIterate>): string[] {
  const whole: PlanIterate = { kind: 'iterate', iterate: 0, ticks: [0, 50], until: null, ...task };
  const { before, after } = loopFacts(whole, { values, tasks: [], slots: [] });
  return [...before, ...after].map(({ word, text }) => `${word} ${text}`);
}

test('a loop has its count, its carries and its test', () => {
  assert.deepEqual(facts({ until: 3, carries: [{ seed: 0, current: 1, next: 2, last: 4, history: null }] }), [
    'count at most 50 ticks: from tick 0 to 49',
    'carry now = start, then better',
    'until now < 3',
    'gives end = the last better',
  ]);
});

test('a count that only the inputs give is a formula, and not the limit', () => {
  assert.deepEqual(facts({ ticks: [1, 1e6], times: 'len(x)' }), [
    'count len(x) - 1 ticks: from tick 1 to len(x) - 1',
  ]);
});
