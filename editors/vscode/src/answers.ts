// What the server's commands take and give, as far as the extension reads it. See docs/editors.md and docs/plan.md.

export const CLASSES = ['exact', 'replay', 'approx'] as const;
export type Class = (typeof CLASSES)[number];

export interface Position {
  line: number;
  character: number;
}

export interface Location {
  uri: string;
  range: { start: Position; end: Position };
}

/** A function: the one named, or else the one around the position, or else `main`. */
export interface Subject {
  uri: string;
  entry?: string;
  position?: Position;
}

export interface Options {
  target?: 'cpu' | 'device';
  emit?: 'json' | 'c' | 'timeline';
  /** The interpreter of a Python script, and the script's arguments. */
  pythonPath?: string;
  args?: string[];
}

export interface Answer {
  text: string;
  uri: string;
  entry: string;
  /** The document and its imports. */
  sources?: { uri: string }[];
  graph?: Graph;
  plots?: { shown: Plot[]; omitted: number };
}

/** The `data` of a command's error. */
export interface FailureData {
  entry: string;
  sources: { uri: string }[];
  /** The functions that could run, where `entry` is missing or takes arguments. */
  choices: string[];
  /** Where the run failed, and then the calls that led there. */
  locations: Location[];
  reason: string | null;
}

/** A band or a cell is null where none of its elements is finite. */
export type Plot = {
  name: string;
  class: Class;
  rows: number;
  width: number;
  /** The names of the first and the last row. */
  ends: [string, string];
  notFinite: number;
} & ({ bands: ([least: number, greatest: number] | null)[] } | { cells: (number | null)[][] });

/** The optional fields, here and below, are those that an older `lane` does not give. */
export interface Graph {
  /** The document that holds the entry. */
  uri?: string | null;
  calls?: GraphCall[];
  nodes: GraphNode[];
  edges: GraphEdge[];
  omitted: number;
}

export interface GraphCall {
  id: number;
  parent: number | null;
  function: string;
  statement: string | null;
  location: Location | null;
}

/** One place where a value is written. */
export interface GraphNode {
  id: number;
  /** The places of one value have this in common. */
  value?: number;
  statement?: string | null;
  call?: number | null;
  origin?: 'blamed' | 'other' | null;
  name: string | null;
  label: string;
  class: Class | null;
  location: Location | null;
  blamed: boolean;
  demand: boolean;
  result: boolean;
}

export interface GraphEdge {
  from: number;
  to: number;
  carried: boolean;
  blamed: boolean;
}

export interface Plan {
  values: PlanValue[];
  tasks: PlanTask[];
  slots: unknown[];
}

export interface PlanValue {
  name: string;
  code: string;
  class: Class | null;
  kernel: string | null;
  slot: number | null;
  path: string;
  line: number;
}

export type PlanTask = { id: number; group: number; inside: number | null } & (
  | { kind: 'scalars' | 'array'; steps: number[] }
  | { kind: 'loop'; steps: number[]; rows: number | null; serial: boolean; obligation: string }
  | PlanIterate
);

/** Each number but `iterate` and `ticks` is an index into the plan's values. */
export interface PlanIterate {
  kind: 'iterate';
  iterate: number;
  ticks: [number, number];
  /** The formula for the end of `ticks`, where only the inputs give it. */
  times?: string | null;
  until: number | null;
  unless?: number | null;
  value?: number;
  carries?: {
    seed: number;
    current: number | null;
    next: number;
    last: number | null;
    history: number | null;
  }[];
}

export interface Trace {
  otherData: {
    cores: number;
    omitted_spans: number;
    duration?: number;
    loops?: TraceLoop[];
    paths?: string[];
  };
  traceEvents: (TraceSpan | { ph: 'M' })[];
}

export interface TraceLoop {
  name: string;
  first_tick: number;
  ticks: number;
  tick_starts: number[];
  end: number;
  path: string;
  line: number;
}

export interface TraceSpan {
  ph: 'X';
  /** The core, from 1. */
  tid: number;
  /** In simulated microseconds, as is `dur`. */
  ts: number;
  dur: number;
  name: string;
  cat: string;
  /** `path` is an index into the trace's `paths`. */
  args: { file: string; line: number; path?: number };
}

/** Reads a plan or a trace. `lane` is installed apart from the extension, so it may write another version. */
export function parseVersioned(text: string): unknown {
  const json = JSON.parse(text) as { version?: number; otherData?: { version?: number } };
  const version = json.version ?? json.otherData?.version;
  if (version !== 1) {
    throw new Error(
      `\`lane\` wrote version ${String(version)} of this format, and the extension reads 1. Update both.`,
    );
  }
  return json;
}
