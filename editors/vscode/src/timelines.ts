// Cuts a trace down to what the panel draws: the tasks outside loops, and those of each loop's first ticks.

import type { Trace, TraceLoop } from './answers';

const MOST_SPANS = 4000;
const MOST_TICKS = 20;

/** Every time here is in simulated microseconds. */
export interface Period {
  start: number;
  end: number;
}

export interface Span extends Period {
  core: number;
  name: string;
  kind: string;
  file: string;
  line: number;
}

/** A period whose tasks are drawn one by one. */
export interface Stretch extends Period {
  spans: Span[];
  /** Tasks that started from here on are left out. It is `end` if none are. */
  knownUntil: number;
}

export interface FoldedLoop extends Period {
  name: string;
  file: string;
  line: number;
  firstTick: number;
  tickCount: number;
  /** The first ticks. */
  ticks: Stretch[];
}

export interface Timeline {
  cores: number;
  duration: number;
  tasks: number;
  /** These follow one another, and cover the run. */
  parts: (Stretch | FoldedLoop)[];
}

export function timelineOf({ otherData, traceEvents }: Trace): Timeline {
  const spans = traceEvents
    .filter((event) => event.ph === 'X')
    .map(({ tid, ts, dur, name, cat, args }) => ({
      core: tid - 1,
      start: ts,
      end: ts + dur,
      name,
      kind: cat,
      file: otherData.paths?.[args.path ?? -1] ?? args.file,
      line: args.line,
    }));
  const duration = otherData.duration ?? spans.reduce((latest, span) => Math.max(latest, span.end), 0);
  const recordedUntil = otherData.omitted_spans > 0 ? (spans.at(-1)?.start ?? 0) : Infinity;

  // The spans are in the order of their starts, and so are the stretches that are asked for.
  let next = 0;
  function stretch(start: number, end: number): Stretch {
    while ((spans[next]?.start ?? Infinity) < start) next += 1;
    const first = next;
    while ((spans[next]?.start ?? Infinity) < end && next - first < MOST_SPANS) next += 1;
    const known = Math.min(end, recordedUntil, spans[next]?.start ?? Infinity);
    return { start, end, spans: spans.slice(first, next), knownUntil: Math.max(start, known) };
  }

  function folded({ name, path, line, first_tick, ticks, tick_starts, end }: TraceLoop): FoldedLoop {
    const first = tick_starts
      .slice(0, MOST_TICKS)
      .map((start, index) => stretch(start, tick_starts[index + 1] ?? end));
    const start = tick_starts[0] ?? end;
    return { name, file: path, line, start, end, firstTick: first_tick, tickCount: ticks, ticks: first };
  }

  const parts: Timeline['parts'] = [];
  let now = 0;
  for (const loop of (otherData.loops ?? []).filter(({ ticks }) => ticks > 1)) {
    parts.push(stretch(now, loop.tick_starts[0] ?? loop.end), folded(loop));
    now = loop.end;
  }
  parts.push(stretch(now, duration));
  return {
    cores: otherData.cores,
    duration,
    tasks: spans.length + otherData.omitted_spans,
    parts: parts.filter((part) => 'ticks' in part || part.end > part.start),
  };
}
