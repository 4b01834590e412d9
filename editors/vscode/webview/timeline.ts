// What each core of the simulated device did, with time running to the right.

import type { TraceSpan } from '../src/answers';
import type { Content } from '../src/messages';
import { counted, html, legendKey, linked, type Drawing, type Reveal } from './dom';

const TICKS_IN_SIGHT = 5;

export function drawTimeline(
  { cores, spans, omitted }: Content & { view: 'timeline' },
  reveal: Reveal,
): Drawing {
  const end = spans.reduce((latest, span) => Math.max(latest, span.ts + span.dur), 0) || 1;
  const share = (time: number): string => `${(100 * time) / end}%`;
  const tracks = Array.from({ length: cores }, () => html('div', { class: 'track' }));
  for (const span of spans) {
    const { file, line } = span.args;
    const title = `${span.name}\n${duration(span.dur)}, from ${duration(span.ts)}\nline ${line} of ${file}`;
    const bar = html('div', { class: `span ${work(span)}`, title }, html('span', {}, span.name));
    Object.assign(bar.style, { left: share(span.ts), width: share(span.dur) });
    tracks[span.tid - 1]?.append(linked(bar, () => reveal({ file, line })));
  }
  const axis = html('div', { class: 'track axis' });
  const row = (label: string, track: HTMLElement): HTMLElement =>
    html('div', { class: 'core' }, html('h2', {}, label), track);
  const element = html(
    'div',
    { class: 'timeline' },
    row('', axis),
    ...tracks.map((track, core) => row(`core ${core}`, track)),
  );
  return {
    element,
    legend: [
      ...[...new Set(spans.map(work))].map((name) => legendKey(name)),
      html('span', {}, `${counted(spans.length, 'task')} in ${duration(end)} of simulated time`),
    ],
    warning:
      omitted === 0
        ? undefined
        : `This run is too long to draw whole. It shows the first ${counted(spans.length, 'task')} of ${(spans.length + omitted).toLocaleString('en')}. \`lane run --target device --trace\` writes more.`,
    scale(zoom, room) {
      element.style.width = `${room.width * zoom}px`;
      const step = roundStep(end / (TICKS_IN_SIGHT * zoom));
      const ticks = Array.from({ length: Math.ceil(end / step) }, (_, index) => {
        const tick = html('span', {}, duration(index * step));
        tick.style.left = share(index * step);
        return tick;
      });
      axis.replaceChildren(...ticks);
    },
  };
}

function work({ cat }: TraceSpan): string {
  if (cat === 'chunk' || cat === 'scalars') return 'compute';
  if (cat === 'merge' || cat === 'bases') return 'merge';
  return cat === 'fence' ? 'fence' : 'copy';
}

/** The least of 1, 2 or 5 times a power of ten that is not below `least`. */
function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

function duration(microseconds: number): string {
  const [amount, unit] = microseconds >= 1000 ? [microseconds / 1000, 'ms'] : [microseconds, 'µs'];
  return `${Number(amount.toPrecision(4))} ${unit}`;
}
