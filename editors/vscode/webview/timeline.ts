// What each core of the simulated device did, with time running to the right.
//
// The first chart is the whole run, with each loop as one bar. If there are loops, a chart for each part follows.
// Every chart has a linear axis of its own, and a bar is as wide as its task was long.

import type { FoldedLoop, Period, Span, Stretch, Timeline } from '../src/timelines';
import { axisMarks, duration } from './axis';
import { counted, html, legendKey, linked, pressable, type Drawing, type Reveal } from './dom';

const PIXELS_FOR_A_MARK = 90;
/** The charts of later parts start closed. */
const MOST_OPEN_PARTS = 5;
const MEANINGS = {
  compute: 'compute',
  merge: 'merge partial results',
  copy: 'copy',
  fence: 'fence',
};

export function drawTimeline(timeline: Timeline, reveal: Reveal): Drawing {
  const { cores, parts } = timeline;
  const loops = parts.filter((part) => 'ticks' in part);
  const stretches = parts.filter((part) => 'spans' in part);
  /** Each chart's axis, with the time that it spans. */
  const axes = new WeakMap<Element, Period>();
  let markCount = 5;

  function mark(axis: Element): void {
    const { start, end } = axes.get(axis) ?? { start: 0, end: 0 };
    const length = end - start;
    const marks = axisMarks(length, markCount).map(({ time, text }) => {
      const label = html('span', {}, start > 0 ? `+${text}` : text);
      label.style.left = `${(100 * time) / length}%`;
      return label;
    });
    // A label that the edge would cut could be read as another number.
    axis.replaceChildren(...marks.filter((label) => 100 - parseFloat(label.style.left) > 55 / markCount));
  }

  function chart(period: Period, shown: Stretch[], folded: FoldedLoop[] = []): HTMLElement {
    const place = (element: HTMLElement, { start, end }: Period): HTMLElement => {
      const share = (time: number): string => `${(100 * time) / (period.end - period.start)}%`;
      Object.assign(element.style, { left: share(start - period.start), width: share(end - start) });
      return element;
    };
    const tracks = Array.from({ length: cores }, () => html('div', { class: 'track' }));
    for (const span of shown.flatMap((stretch) => stretch.spans))
      tracks[span.core]?.append(place(bar(span, reveal), span));
    const gaps = shown
      .filter(({ knownUntil, end }) => knownUntil < end)
      .map(({ knownUntil, end }) =>
        place(html('div', { class: 'unknown-tasks' }, 'not drawn'), { start: knownUntil, end }),
      );
    const axis = html('div', { class: 'axis' });
    axes.set(axis, period);
    mark(axis);
    return html(
      'div',
      { class: 'chart' },
      html('div', { class: 'cores' }, ...tracks.map((_, core) => html('h2', {}, `core ${core}`))),
      axis,
      html(
        'div',
        { class: 'tracks' },
        ...tracks,
        ...gaps,
        ...folded.map((loop) => place(loopBar(loop), loop)),
      ),
    );
  }

  function loopBar(loop: FoldedLoop): HTMLElement {
    const element = html(
      'div',
      { class: 'loop', title: describe(loop) },
      html('span', {}, `${loop.name} · ${counted(loop.tickCount, 'tick')}`),
    );
    return pressable(element, () => {
      const section = sections[parts.indexOf(loop)];
      section?.setAttribute('open', '');
      section?.querySelector('summary')?.focus();
      section?.scrollIntoView({ block: 'nearest' });
    });
  }

  /** One tick at a time, with the means to pick another. */
  function ticksOf(loop: FoldedLoop): HTMLElement[] {
    const options = loop.ticks.map(({ start, end }, index) =>
      html('option', {}, `tick ${loop.firstTick + index}: ${duration(end - start)}, from ${duration(start)}`),
    );
    const picker = html('select', { 'aria-label': `Tick of ${loop.name}` }, ...options) as HTMLSelectElement;
    const holder = html('div', {});
    const draw = (): void => {
      const tick = loop.ticks[picker.selectedIndex];
      if (tick) holder.replaceChildren(chart(tick, [tick]));
    };
    picker.onchange = draw;
    draw();
    const limit = loop.ticks.length < loop.tickCount ? [`of the first ${loop.ticks.length}`] : [];
    const source = linked(html('a', {}, `line ${loop.line}`), () =>
      reveal({ file: loop.file, line: loop.line }),
    );
    return [html('p', {}, picker, ...limit, source), holder];
  }

  function section(part: Stretch | FoldedLoop, index: number): HTMLElement {
    const [previous, next] = [parts[index - 1], parts[index + 1]];
    const name = (loop: typeof next): string => (loop && 'ticks' in loop ? loop.name : '');
    const title =
      'ticks' in part
        ? describe(part)
        : `${next ? `Before ${name(next)}` : `After ${name(previous)}`}: ${duration(part.end - part.start)}, from ${duration(part.start)}`;
    const body = 'ticks' in part ? ticksOf(part) : [chart(part, [part])];
    return html('details', index < MOST_OPEN_PARTS ? { open: '' } : {}, html('summary', {}, title), ...body);
  }

  const sections = loops.length > 0 ? parts.map(section) : [];
  const element = html(
    'div',
    { class: 'timeline' },
    html(
      'h3',
      {},
      `The whole run: ${counted(timeline.tasks, 'task')} in ${duration(timeline.duration)} of simulated time`,
    ),
    chart({ start: 0, end: timeline.duration }, stretches, loops),
    ...sections,
  );
  const all = [...stretches, ...loops.flatMap((loop) => loop.ticks)];
  const used = new Set<string>(all.flatMap(({ spans }) => spans.map(work)));
  return {
    element,
    legend: [
      ...Object.entries(MEANINGS).flatMap(([name, meaning]) =>
        used.has(name) ? [legendKey(name, meaning)] : [],
      ),
      ...(loops.length > 0 ? [legendKey('loop', "a loop's ticks, folded")] : []),
      legendKey('idle', 'idle, or waiting at a barrier'),
    ],
    warning: all.some(({ knownUntil, end }) => knownUntil < end)
      ? 'This run has too many tasks to draw them all. The periods that lack theirs say "not drawn".'
      : undefined,
    scale(zoom, room) {
      const width = room.width * Math.max(1, zoom);
      // A share, since a scroll bar may take some of the room.
      element.style.width = `${100 * Math.max(1, zoom)}%`;
      markCount = width / PIXELS_FOR_A_MARK - 1;
      element.querySelectorAll('.axis').forEach(mark);
    },
  };
}

function describe({ name, tickCount, start, end }: FoldedLoop): string {
  return `${name}: ${counted(tickCount, 'tick')} in ${duration(end - start)}, from ${duration(start)}`;
}

function bar(span: Span, reveal: Reveal): HTMLElement {
  const { name, start, end, file, line } = span;
  const title = `${name}\n${duration(end - start)}, from ${duration(start)}\nline ${line} of ${file.replace(/.*[/\\]/, '')}`;
  const element = html('div', { class: `span ${work(span)}`, title }, html('span', {}, name));
  return linked(element, () => reveal({ file, line }));
}

function work({ kind }: Span): keyof typeof MEANINGS {
  if (kind === 'chunk' || kind === 'scalars' || kind === 'array') return 'compute';
  if (kind === 'merge' || kind === 'bases') return 'merge';
  return kind === 'fence' ? 'fence' : 'copy';
}
