// The plan: groups in turn from the top, and each group's tasks side by side.

import { CLASSES, type Plan, type PlanIterate, type PlanTask, type PlanValue } from '../src/answers';
import { counted, html, legendKey, linked, type Drawing, type Reveal } from './dom';

const MOST_TASKS = 300;
const MOST_STEPS = 40;

export function drawPlan(plan: Plan, reveal: Reveal): Drawing {
  let drawn = 0;

  function groups(inside: number | null): HTMLElement[] {
    const rows = new Map<number, HTMLElement>();
    for (const task of plan.tasks.filter((it) => it.inside === inside).sort((a, b) => a.group - b.group)) {
      if (drawn === MOST_TASKS) break;
      drawn += 1;
      const row = rows.get(task.group) ?? html('div', { class: 'tasks' });
      rows.set(task.group, row);
      row.append(card(task));
    }
    return [...rows].map(([group, row]) =>
      html('section', { class: 'group' }, html('h2', {}, `group ${group}`), row),
    );
  }

  function card(task: PlanTask): HTMLElement {
    const element = html('div', { class: 'task' }, html('h3', {}, title(task)));
    if (task.kind === 'iterate') {
      const { before, after } = loopFacts(task, plan);
      const row = ({ word, text, value }: LoopFact): HTMLElement => {
        const fact = html(
          'div',
          { class: `fact ${value?.class ?? 'unknown'}` },
          html('b', {}, word),
          html('code', {}, text),
        );
        if (!value) return fact;
        fact.title = `Go to line ${value.line}`;
        return linked(fact, () => reveal({ file: value.path, line: value.line }));
      };
      element.classList.add('iterate');
      element.append(...before.map(row), ...groups(task.iterate), ...after.map(row));
      return element;
    }
    const steps = task.steps.slice(0, MOST_STEPS).flatMap((id) => plan.values[id] ?? []);
    element.append(...steps.map((value) => step(value, reveal)));
    if (task.steps.length > MOST_STEPS)
      element.append(html('p', {}, `and ${counted(task.steps.length - MOST_STEPS, 'more step')}`));
    if (task.kind === 'loop') element.append(html('p', {}, task.obligation));
    return element;
  }

  const summary =
    plan.tasks.length === 0
      ? 'Nothing is left to compute: each result is a constant or an input.'
      : `Groups run in turn, and the tasks of a group may run together. Columns are stored in ${counted(plan.slots.length, 'slot')}.`;
  const element = html('div', { class: 'plan' }, html('p', {}, summary), ...groups(null));
  return {
    element,
    legend: CLASSES.map((name) => legendKey(name)),
    warning:
      drawn < plan.tasks.length
        ? `This plan is too large to draw whole. It shows the first ${drawn} of ${counted(plan.tasks.length, 'task')}. "Lane: Lower for CPU" lists them all.`
        : undefined,
  };
}

function title(task: PlanTask): string {
  switch (task.kind) {
    case 'scalars':
    case 'array':
      return task.kind;
    case 'loop':
      return [
        `loop ${task.id}`,
        ...(task.rows === null ? [] : [counted(task.rows, 'row')]),
        task.serial ? 'serial' : 'parallel',
      ].join(' · ');
    case 'iterate':
      return `iterate ${task.iterate} · ${tickCount(task)}`;
  }
}

function tickCount({ ticks: [first, end], times, until, unless }: PlanIterate): string {
  const limit = until === null && (unless ?? null) === null ? '' : 'at most ';
  // Where only the inputs give the count, `end` is merely the language's limit.
  if (!times) return limit + counted(end - first, 'tick');
  return `${limit}${first === 0 ? times : `${times} - ${first}`} ticks`;
}

export interface LoopFact {
  word: string;
  text: string;
  /** Gives the fact its colour and its place. */
  value?: PlanValue;
}

/** What a loop does around the tasks of a tick: its count, its carries and its tests. */
export function loopFacts(task: PlanIterate, { values }: Plan): { before: LoopFact[]; after: LoopFact[] } {
  const name = (id: number): string => values[id]?.name ?? '?';
  const fact = (word: string, text: string, id = -1): LoopFact => ({ word, text, value: values[id] });
  // A test seldom has a name, so it is shown as it is computed.
  const test = (id: number): string => /^%\d+ = (.*)/.exec(values[id]?.code ?? '')?.[1] ?? name(id);
  const {
    ticks: [first, end],
    times,
    until,
    unless = null,
    carries = [],
  } = task;
  const last = times ? `${times} - 1` : (end - 1).toLocaleString('en');
  const before = [
    fact(
      'count',
      `${tickCount(task)}: ${last === String(first) ? `tick ${first}` : `from tick ${first} to ${last}`}`,
      task.value,
    ),
  ];
  const after: LoopFact[] = [];
  if (unless !== null) before.push(fact('unless', test(unless), unless));
  for (const { seed, current, next, last, history } of carries) {
    if (current !== null) {
      const later = end - first > 1 ? `, then ${name(next)}` : '';
      before.push(fact('carry', `${name(current)} = ${name(seed)}${later}`, current));
    }
    if (history !== null) after.push(fact('gives', `${name(history)} = each ${name(next)}`, history));
    if (last !== null) after.push(fact('gives', `${name(last)} = the last ${name(next)}`, last));
  }
  if (until !== null) before.push(fact('until', test(until), until));
  return { before, after };
}

function step(value: PlanValue, reveal: Reveal): HTMLElement {
  const facts = [value.kernel, value.slot === null ? null : `slot ${value.slot}`, value.class].filter(
    (fact) => fact !== null,
  );
  const element = html(
    'div',
    { class: `step ${value.class ?? 'unknown'}`, title: `Go to line ${value.line}` },
    html('code', {}, value.code),
    html('small', {}, facts.join(' · ')),
  );
  return linked(element, () => reveal({ file: value.path, line: value.line }));
}
