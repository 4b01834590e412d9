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
import { layOut, type Placed, type Size } from './layout';
import { trim } from './trim';

const LONGEST_HEADING = 38;
/** Below this the text cannot be read, so a graph that the reader has unfolded scrolls instead. */
const SMALLEST_FIT = 0.7;
const TOGGLE_WIDTH = 34;
const ruler = document.createElement('canvas').getContext('2d');

/** All that a box says and does. */
interface Face {
  heading: string;
  caption: string;
  toggles: { key: string; sign: string; title: string; isOpen: boolean }[];
}

export function drawGraph(whole: Graph, reveal: Reveal, folds: Folds): Drawing {
  const graph = trim(fold(whole, folds.opened));
  const faceOf = (box: Box): Face => ({
    heading: heading(box),
    caption: caption(box, whole),
    toggles: toggles(box, folds.opened),
  });
  const { width, height, nodes, edges } = layOut(graph, (box) => sizeOf(faceOf(box)));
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
  const share = `${drawn} of ${counted(whole.nodes.length + whole.omitted, 'value')}`;
  return {
    element,
    tools: tools(share, folds),
    legend: [
      ...CLASSES.map((name) => legendKey(name)),
      ...keys.filter(([isUsed]) => isUsed).map(([, style, meaning]) => legendKey(style, meaning)),
    ],
    warning:
      graph.omitted === 0
        ? undefined
        : `This graph is too large to draw whole. It shows ${share}: blame, results and demands, and what is nearest to them. \`lane dot\` draws them all.`,
    scale(zoom, room) {
      const least = folds.opened.size === 0 ? 0 : SMALLEST_FIT;
      const fit = Math.max(least, Math.min(1, room.width / width, room.height / height));
      element.setAttribute('width', String(width * fit * zoom));
      element.setAttribute('height', String(height * fit * zoom));
    },
  };
}

function tools(share: string, folds: Folds): Element[] {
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
    html('span', {}, share),
  ];
}

/** A binding is shown as it is written. An origin keeps its label, which names the kernel that is at fault. */
function heading({ name, label, statement, origin, inside }: Box): string {
  const cut = (text: string): string =>
    text.length > LONGEST_HEADING ? `${text.slice(0, LONGEST_HEADING).trimEnd()}…` : text;
  const hasDetails = (Boolean(origin) && !inside) || /^(source|table) /.test(label);
  if (statement && !hasDetails) return cut(statement);
  return name === null ? label : `${cut(name)} := ${label}`;
}

/** The class and the origins are written out too, for readers who cannot tell the colours apart. */
function caption(box: Box, whole: Graph): string {
  const parts: string[] = [box.class ?? 'unknown'];
  if (box.origin)
    parts.unshift(`${box.origin === 'other' ? 'other ' : ''}origin${box.inside ? ' inside' : ''}`);
  if (box.location) parts.push(lineOf(box.location, whole.uri));
  if (box.within) parts.push(`in ${box.within.function}`);
  if (box.result) parts.push('result');
  // A fix at one of two places that share a value leaves the other as it is.
  const isTwin = (node: GraphNode): boolean =>
    node.value === box.value && JSON.stringify(node.location) !== JSON.stringify(box.location);
  const twin = box.origin && !box.inside ? whole.nodes.find(isTwin)?.location : undefined;
  if (twin) parts.push(`same value as ${lineOf(twin, box.location?.uri)}`);
  return parts.join(' · ');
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
  const text = Math.max(measure(heading, 'bold 13px'), measure(caption, 'bold 11px'));
  return { width: text + 20 + TOGGLE_WIDTH * toggles.length, height: 38 };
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
  const textWidth = width - TOGGLE_WIDTH * face.toggles.length;
  const node = svg(
    'g',
    { class: `node ${box.class ?? 'unknown'} ${marks}`, 'data-key': `box ${box.key}` },
    svg('rect', { width, height, rx: box.demand ? height / 2 : 4 }),
    svg('text', { class: 'heading', x: textWidth / 2, y: 17 }, face.heading),
    svg('text', { class: 'caption', x: textWidth / 2, y: 31 }, face.caption),
  );
  const { location } = box;
  if (location) {
    node.append(svg('title', {}, `${box.label}\nGo to ${lineOf(location)}`));
    linked(node, () => reveal(location));
  }
  const buttons = face.toggles.map(({ key, sign, title, isOpen }, index) => {
    const button = svg(
      'g',
      {
        class: 'toggle',
        transform: `translate(${textWidth + index * TOGGLE_WIDTH - 4} 9)`,
        'data-key': key,
        'aria-label': title,
        'aria-expanded': String(isOpen),
      },
      svg('rect', { width: TOGGLE_WIDTH - 4, height: 20, rx: 10 }),
      svg('text', { x: TOGGLE_WIDTH / 2 - 2, y: 14 }, sign),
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
