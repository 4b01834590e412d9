// The values, coloured by class, with the blame path in bold and its origins marked.

import type { Point } from '@dagrejs/dagre';
import { CLASSES, type Graph, type GraphNode, type Location } from '../src/answers';
import {
  counted,
  html,
  legendKey,
  linked,
  pressable,
  svg,
  type Drawing,
  type Folds,
  type Reveal,
} from './dom';
import { EVERY_BINDING, EVERYTHING, fold, type Box } from './fold';
import { fittingScale, layOut, type Placed, type Size } from './layout';
import { trim } from './trim';

/** The panel is taller than it is wide, so a heading takes up to two lines of this many characters. */
const LINE_LENGTH = 24;
const LINE_HEIGHT = 15;
const TOGGLE_HEIGHT = 20;
/** Below this the text cannot be read, so a graph that the reader has unfolded scrolls instead. */
const SMALLEST_FIT = 0.7;
/** About what the tabs, the tools and the legend take from the window. */
const FRAME_HEIGHT = 100;
const TOGGLE_WIDTH = 34;
const ruler = document.createElement('canvas').getContext('2d');

/** All that a box says and does. */
interface Face {
  heading: string[];
  caption: string[];
  toggles: { key: string; sign: string; title: string; isOpen: boolean }[];
}

export function drawGraph(whole: Graph, reveal: Reveal, folds: Folds): Drawing {
  const graph = trim(fold(whole, folds.opened));
  const faceOf = (box: Box): Face => ({
    heading: wrapped(heading(box)),
    caption: caption(box, whole),
    toggles: toggles(box, folds.opened),
  });
  const { width, height, nodes, edges } = layOut(graph, (box) => sizeOf(faceOf(box)), {
    width: innerWidth,
    height: innerHeight - FRAME_HEIGHT,
  });
  const element = svg(
    'svg',
    { class: 'graph', viewBox: `0 0 ${width} ${height}` },
    svg('defs', {}, arrowhead('plain', 8), arrowhead('blamed', 11)),
    ...edges.map(({ edge: { blamed, carried, indirect }, points }) =>
      svg('path', {
        class: `edge ${flags({ blamed, carried, indirect })}`,
        d: curve(points),
        'marker-end': `url(#${blamed ? 'blamed' : 'plain'})`,
      }),
    ),
    ...nodes.map((placed) => drawBox(placed, faceOf(placed.node), reveal, folds)),
  );
  const keys: [isUsed: boolean, style: string, meaning: string][] = [
    [graph.edges.some((edge) => edge.blamed), 'blamed', 'blame path'],
    [graph.nodes.some((box) => box.origin === 'blamed'), 'origin', 'origin'],
    [graph.nodes.some((box) => box.origin === 'other'), 'other-origin', 'other origin'],
    [graph.edges.some((edge) => edge.carried), 'carried', 'to the next tick'],
    [graph.edges.some((edge) => edge.indirect), 'indirect', 'through folded bindings'],
  ];
  const drawn = graph.nodes.filter((box) => !box.inside).length;
  const total = whole.nodes.length + whole.omitted;
  const values = counted(total, 'value');
  return {
    element,
    tools: tools(
      drawn === total ? values : `${values}, ${(total - drawn).toLocaleString('en')} folded`,
      folds,
    ),
    legend: [
      ...CLASSES.map((name) => legendKey(name)),
      ...keys.filter(([isUsed]) => isUsed).map(([, style, meaning]) => legendKey(style, meaning)),
    ],
    warning:
      graph.omitted === 0
        ? undefined
        : `This graph is too large to draw whole. It shows ${drawn} of ${values}: blame, results and demands, and what is nearest to them. \`lane dot\` draws them all.`,
    scale(zoom, room) {
      const least = folds.opened.size === 0 ? 0 : SMALLEST_FIT;
      const fit = Math.max(least, fittingScale({ width, height }, room));
      element.setAttribute('width', String(width * fit * zoom));
      element.setAttribute('height', String(height * fit * zoom));
    },
  };
}

function tools(summary: string, folds: Folds): Element[] {
  const tool = (text: string, keys: string[]): Element => {
    const isPressed = folds.opened.size === keys.length && keys.every((key) => folds.opened.has(key));
    const button = html('button', { 'data-key': text, 'aria-pressed': String(isPressed) }, text);
    button.onclick = () => folds.openOnly(keys);
    return button;
  };
  return [
    tool('Folded', []),
    tool('All bindings', [EVERY_BINDING]),
    tool('Unfold all', [EVERYTHING]),
    html('span', {}, summary),
  ];
}

/** A binding is shown as it is written. An origin keeps its label, which names the kernel that is at fault. */
function heading({ name, label, statement, origin, inside }: Box): string {
  const hasDetails = (Boolean(origin) && !inside) || /^(source|table) /.test(label);
  if (statement && !hasDetails) return statement;
  return name === null ? label : `${name} := ${label}`;
}

function wrapped(text: string): string[] {
  const blank = text.lastIndexOf(' ', LINE_LENGTH);
  const end = blank > 0 ? blank : text.indexOf(' ');
  const lines = text.length <= LINE_LENGTH || end < 0 ? [text] : [text.slice(0, end), text.slice(end + 1)];
  // A little more is allowed than is aimed at, since a cut hides more than a long line costs.
  return lines.map((line) => (line.length > LINE_LENGTH + 6 ? `${line.slice(0, LINE_LENGTH + 5)}…` : line));
}

/** The class and the origins are written out too, for readers who cannot tell the colours apart. */
function caption(box: Box, whole: Graph): string[] {
  const origin = `${box.origin === 'other' ? 'other ' : ''}origin${box.inside ? ' inside' : ''}`;
  // A statement does not say which kernel runs, as a label does.
  const kernel = heading(box) === box.statement && /\(((?:fold|scan|keyed)_\w+)\)/.exec(box.label)?.[1];
  const roles = [box.origin && origin, box.class ?? 'unknown', kernel, box.result && 'result'].filter(
    Boolean,
  );
  const place = [box.within && `in ${box.within.function}`, box.location && lineOf(box.location, whole.uri)];
  const parts = [roles.join(' · '), place.filter(Boolean).join(', ')].filter(Boolean);
  const lines = parts.join(' · ').length > LINE_LENGTH + 6 ? parts : [parts.join(' · ')];
  // A fix at one of two places that share a value leaves the other as it is.
  const isTwin = (node: GraphNode): boolean =>
    node.value === box.value && JSON.stringify(node.location) !== JSON.stringify(box.location);
  const twin = box.origin && !box.inside ? whole.nodes.find(isTwin)?.location : undefined;
  if (twin) lines.push(`same value as ${lineOf(twin, box.location?.uri)}`);
  return lines;
}

/** Names the file, unless it is `home`. */
function lineOf({ uri, range }: Location, home?: string | null): string {
  const file = uri === home ? '' : ` of ${decoded(uri.slice(uri.lastIndexOf('/') + 1))}`;
  return `line ${range.start.line + 1}${file}`;
}

function toggles(box: Box, opened: ReadonlySet<string>): Face['toggles'] {
  const found: Face['toggles'] = [];
  if (box.inside) {
    const title = `Unfold ${box.label}, with ${counted(box.inside.length, 'value')}`;
    found.push({ key: box.key, sign: '▸ ƒ', title, isOpen: false });
  }
  if (opened.has(box.readsKey)) {
    found.push({ key: box.readsKey, sign: '−', title: 'Fold what this reads', isOpen: true });
  } else if (box.hidden > 0) {
    const title = `Unfold what this reads: ${box.hidden} more`;
    found.push({ key: box.readsKey, sign: `+${box.hidden}`, title, isOpen: false });
  }
  if (box.within && box.isReturned) {
    found.push({ key: box.within.key, sign: '▾ ƒ', title: `Fold ${box.within.function}(…)`, isOpen: true });
  }
  return found;
}

/** The sizes of the fonts are those in panel.css. */
function sizeOf({ heading, caption, toggles }: Face): Size {
  const measure = (text: string, font: string): number => {
    if (!ruler) return text.length * 8;
    ruler.font = `${font} ${getComputedStyle(document.body).fontFamily}`;
    return ruler.measureText(text).width;
  };
  const widths = [
    ...heading.map((line) => measure(line, 'bold 13px')),
    ...caption.map((line) => measure(line, 'bold 11px')),
  ];
  return {
    width: Math.max(...widths) + 16 + (toggles.length > 0 ? TOGGLE_WIDTH : 0),
    height: Math.max(LINE_HEIGHT * (heading.length + caption.length), TOGGLE_HEIGHT * toggles.length) + 8,
  };
}

function drawBox(
  { node: box, centre, width, height }: Placed<Box>,
  face: Face,
  reveal: Reveal,
  folds: Folds,
): SVGElement {
  const marks = flags({
    blamed: box.blamed,
    result: box.result,
    call: box.inside !== undefined,
    origin: box.origin === 'blamed',
    'other-origin': box.origin === 'other',
  });
  const textWidth = width - (face.toggles.length > 0 ? TOGGLE_WIDTH : 0);
  const top = (height - LINE_HEIGHT * (face.heading.length + face.caption.length)) / 2;
  // The blank after each line keeps the words apart for a screen reader.
  const text = (style: string, lines: string[], above: number): SVGElement =>
    svg(
      'text',
      { class: style },
      ...lines.map((line, index) =>
        svg('tspan', { x: textWidth / 2, y: top + LINE_HEIGHT * (above + index + 0.75) }, `${line} `),
      ),
    );
  const node = svg(
    'g',
    { class: `node ${box.class ?? 'unknown'} ${marks}`, 'data-key': `box ${box.key}` },
    svg('rect', { width, height, rx: box.demand ? 19 : 4 }),
    text('heading', face.heading, 0),
    text('caption', face.caption, face.heading.length),
  );
  const { location } = box;
  if (location) {
    node.append(svg('title', {}, `${box.statement ?? box.label}\nGo to ${lineOf(location)}`));
    linked(node, () => reveal(location));
  }
  const buttons = face.toggles.map(({ key, sign, title, isOpen }, index) => {
    const button = svg(
      'g',
      {
        class: 'toggle',
        transform: `translate(${textWidth - 2} ${height / 2 + (index - face.toggles.length / 2) * TOGGLE_HEIGHT + 1})`,
        'data-key': key,
        'aria-label': title,
        'aria-expanded': String(isOpen),
      },
      svg('rect', { width: TOGGLE_WIDTH - 4, height: TOGGLE_HEIGHT - 2, rx: 9 }),
      svg('text', { x: TOGGLE_WIDTH / 2 - 2, y: 13 }, sign),
      svg('title', {}, title),
    );
    return pressable(button, () => folds.toggle(key));
  });
  return svg(
    'g',
    { transform: `translate(${centre.x - width / 2} ${centre.y - height / 2})` },
    node,
    ...buttons,
  );
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function flags(named: Record<string, boolean>): string {
  return Object.keys(named)
    .filter((name) => named[name])
    .join(' ');
}

function arrowhead(id: string, size: number): SVGElement {
  return svg(
    'marker',
    {
      id,
      viewBox: '0 0 10 10',
      refX: 9,
      refY: 5,
      markerWidth: size,
      markerHeight: size,
      markerUnits: 'userSpaceOnUse',
      orient: 'auto',
    },
    svg('path', { d: 'M0 0L10 5L0 10z' }),
  );
}

/** Goes through the ends, and rounds each bend. */
function curve(points: Point[]): string {
  const parts = points.map(({ x, y }, index) => {
    const next = points[index + 1];
    if (index === 0) return `M${x} ${y}`;
    return next ? `Q${x} ${y} ${(x + next.x) / 2} ${(y + next.y) / 2}` : `L${x} ${y}`;
  });
  return parts.join('');
}
