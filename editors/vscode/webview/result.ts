// The outcome of Run or Verify: the table or report with its plots, or else why there is none.

import { CLASSES, type Location } from '../src/answers';
import type { FromPanel, Outcome } from '../src/messages';
import { button, html, linked, withCode, type Drawing } from './dom';
import { drawPlot } from './plot';

/** The server shortens each table, but a record may have any number of fields. */
const MAX_CHARACTERS = 100_000;
const CLASS_WORD = new RegExp(`\\b(${CLASSES.join('|')})\\b`);
/** A scalar's line, or an output's in a report: its name, and then its class. */
const NAME_THEN_CLASS = new RegExp(`^\\S+ {2,}(${CLASSES.join('|')}) `);

type Send = (message: FromPanel) => void;

export function drawResult(title: string, outcome: Outcome, send: Send): Drawing {
  const parts = outcome.kind === 'answer' ? answer(outcome) : failure(outcome, send);
  const actions = [button('Run Again', {}, () => send({ kind: 'run' }))];
  if (outcome.kind === 'answer') actions.push(button('Open as Text', {}, () => send({ kind: 'openText' })));
  const heading = html('div', { class: 'actions' }, html('h2', {}, title), ...actions);
  return { element: html('div', { class: 'outcome' }, heading, ...parts), legend: [] };
}

function answer({ text, plots }: Outcome & { kind: 'answer' }): Element[] {
  const parts: Element[] = [];
  if (plots?.shown.length) parts.push(html('div', { class: 'plots' }, ...plots.shown.map(drawPlot)));
  if (plots?.omitted) parts.push(html('p', {}, `The plots of ${plots.omitted} more outputs are left out.`));
  const blocks = text.slice(0, MAX_CHARACTERS).trimEnd().split('\n\n');
  parts.push(...blocks.map(drawBlock));
  if (text.length > MAX_CHARACTERS)
    parts.push(html('p', {}, 'The rest is left out here, but is in the text.'));
  return parts;
}

/** Colours the classes. A label may be the word `exact` too, so a table has them only in the line above its rule. */
function drawBlock(block: string): Element {
  const lines = block.split('\n');
  const rule = lines.findIndex((line) => /^─[─ ]*$/.test(line));
  const hasClasses = (line: string, index: number): boolean =>
    rule >= 0 ? index === rule - 1 : NAME_THEN_CLASS.test(line);
  const coloured = (line: string): (Node | string)[] =>
    line.split(CLASS_WORD).map((part, index) => (index % 2 ? html('span', { class: part }, part) : part));
  const drawn = lines.map((line, index) =>
    html('div', {}, ...(hasClasses(line, index) ? coloured(line) : [line])),
  );
  // Columns must stay in line, and sentences may wrap.
  return html('pre', { class: lines.some(hasClasses) ? 'table' : 'prose' }, ...drawn);
}

function failure({ reason, locations, choices }: Outcome & { kind: 'failure' }, send: Send): Element[] {
  const place = (location: Location, index: number): Element => {
    const file = decodeURIComponent(location.uri.replace(/.*[/:]/, ''));
    const link = linked(html('a', {}, `${file}, line ${location.range.start.line + 1}`), () =>
      send({ kind: 'reveal', place: location }),
    );
    return html('p', {}, index === 0 ? 'The run failed at ' : 'called at ', link);
  };
  const box = html(
    'div',
    { class: 'failure', role: 'alert' },
    html('div', {}, ...withCode(reason)),
    ...locations.map(place),
  );
  if (choices.length === 0) return [box];
  const offers = choices.map((entry) => button(`Use ${entry}`, {}, () => send({ kind: 'run', entry })));
  const question = html('p', {}, 'These functions take no arguments. Which one do you want?');
  return [box, question, html('div', { class: 'actions' }, ...offers)];
}
