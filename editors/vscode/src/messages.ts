// What the extension and its panel say to each other.

import type { Answer, Graph, Location, Plan } from './answers';
import type { Timeline } from './timelines';

export type View = 'graph' | 'plan' | 'timeline' | 'result';

/** How Run or Verify ended. */
export type Outcome =
  | { kind: 'answer'; text: string; plots: Answer['plots'] }
  | { kind: 'failure'; reason: string; locations: Location[]; choices: string[] };

export type Content =
  | { view: 'result'; title: string; outcome: Outcome }
  | { view: 'graph'; graph: Graph }
  | { view: 'plan'; plan: Plan }
  | { view: 'timeline'; timeline: Timeline };

/** A range, or a whole line (from 1) of a file that is given by its path or only its name. */
export type Place = Location | { file: string; line: number };

export type ToPanel =
  /** Empties the panel for another view or function. A Python script has only the view of its result. */
  | { kind: 'open'; view: View; isScript: boolean }
  | { kind: 'draw'; content: Content }
  /** Why there is no drawing, or why the last one is out of date. */
  | { kind: 'notice'; text: string; offersRun?: boolean; offersCancel?: boolean };

export type FromPanel =
  | { kind: 'ready' }
  | { kind: 'select'; view: View }
  | { kind: 'run'; entry?: string }
  | { kind: 'cancel' }
  | { kind: 'openText' }
  | { kind: 'reveal'; place: Place };
