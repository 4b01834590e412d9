// The plan: groups in turn from the top, and each group's tasks side by side.

import { CLASSES, type Plan, type PlanTask, type PlanValue } from '../src/answers';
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
      element.append(...groups(task.iterate));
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
      return 'scalars';
    case 'loop':
      return [
        `loop ${task.id}`,
        ...(task.rows === null ? [] : [counted(task.rows, 'row')]),
        task.serial ? 'serial' : 'parallel',
      ].join(' · ');
    case 'iterate':
      return `iterate ${task.iterate} · ${task.until === null ? '' : 'at most '}${counted(task.ticks[1] - task.ticks[0], 'tick')}`;
  }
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
