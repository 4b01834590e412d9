// What the extension and its panel say to each other.

import type { Graph, Location, Plan, TraceSpan } from './answers';

export type View = 'graph' | 'plan' | 'timeline';

export type Content =
  | { view: 'graph'; graph: Graph }
  | { view: 'plan'; plan: Plan }
  | { view: 'timeline'; cores: number; spans: TraceSpan[]; omitted: number };

/** A range, or a whole line (from 1) of a file that is given by its path or only its name. */
export type Place = Location | { file: string; line: number };

export type ToPanel =
  /** Empties the panel for another view or function. */
  | { kind: 'open'; view: View }
  | { kind: 'draw'; content: Content }
  /** Why there is no drawing, or why the last one is out of date. */
  | { kind: 'notice'; text: string; offersRun?: boolean };

export type FromPanel =
  { kind: 'ready' } | { kind: 'select'; view: View } | { kind: 'run' } | { kind: 'reveal'; place: Place };
