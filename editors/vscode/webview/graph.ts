// The values, coloured by class, with the blame path in bold.

import type { Point } from '@dagrejs/dagre';
import { CLASSES, type Graph, type GraphNode } from '../src/answers';
import { counted, legendKey, linked, svg, type Drawing, type Reveal } from './dom';
import { layOut, type Layout, type Size } from './layout';
import { trim } from './trim';

const LONGEST_NAME = 32;
/** Below this the text cannot be read, so a large graph scrolls instead. */
const SMALLEST_FIT = 0.7;
const ruler = document.createElement('canvas').getContext('2d');

export function drawGraph(whole: Graph, reveal: Reveal): Drawing {
  const graph = trim(whole);
  const { width, height, nodes, edges } = layOut(graph, sizeOf);
  const element = svg(
    'svg',
    { class: 'graph', viewBox: `0 0 ${width} ${height}` },
    svg('defs', {}, arrowhead('plain', 8), arrowhead('blamed', 11)),
    ...edges.map(({ edge, points }) =>
      svg('path', {
        class: `edge ${flags({ blamed: edge.blamed, carried: edge.carried })}`,
        d: curve(points),
        'marker-end': `url(#${edge.blamed ? 'blamed' : 'plain'})`,
      }),
    ),
    ...nodes.map((placed) => drawNode(placed, reveal)),
  );
  return {
    element,
    legend: [
      ...CLASSES.map((name) => legendKey(name)),
      ...(edges.some(({ edge }) => edge.blamed) ? [legendKey('blamed', 'blame path')] : []),
      ...(edges.some(({ edge }) => edge.carried) ? [legendKey('carried', 'to the next tick')] : []),
    ],
    warning:
      graph.omitted === 0
        ? undefined
        : `This graph is too large to draw whole. It shows ${nodes.length} of ${counted(nodes.length + graph.omitted, 'value')}: blame, results and demands, and what is nearest to them. \`lane dot\` draws them all.`,
    scale(zoom, room) {
      const fit = Math.max(SMALLEST_FIT, Math.min(1, room.width / width, room.height / height));
      element.setAttribute('width', String(width * fit * zoom));
      element.setAttribute('height', String(height * fit * zoom));
    },
  };
}

function heading({ name, label }: GraphNode): string {
  if (name === null) return label;
  return `${name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME)}…` : name} := ${label}`;
}

/** The class is written out too, for readers who cannot tell the colours apart. */
function caption(node: GraphNode): string {
  const line = node.location ? [`line ${node.location.range.start.line + 1}`] : [];
  return [node.class ?? 'unknown', ...line, ...(node.result ? ['result'] : [])].join(' · ');
}

/** The sizes of the fonts are those in panel.css. */
function sizeOf(node: GraphNode): Size {
  const measure = (text: string, font: string): number => {
    if (!ruler) return text.length * 8;
    ruler.font = `${font} ${getComputedStyle(document.body).fontFamily}`;
    return ruler.measureText(text).width;
  };
  return {
    width: Math.max(measure(heading(node), 'bold 13px'), measure(caption(node), '11px')) + 24,
    height: 40,
  };
}

function drawNode({ node, centre, width, height }: Layout['nodes'][number], reveal: Reveal): SVGElement {
  const element = svg(
    'g',
    {
      class: `node ${node.class ?? 'unknown'} ${flags({ blamed: node.blamed, result: node.result })}`,
      transform: `translate(${centre.x} ${centre.y})`,
    },
    svg('rect', { x: -width / 2, y: -height / 2, width, height, rx: node.demand ? height / 2 : 4 }),
    svg('text', { class: 'heading', y: -2 }, heading(node)),
    svg('text', { class: 'caption', y: 13 }, caption(node)),
  );
  const { location } = node;
  if (!location) return element;
  const file = location.uri.slice(location.uri.lastIndexOf('/') + 1);
  element.append(svg('title', {}, `Go to line ${location.range.start.line + 1} of ${decoded(file)}`));
  return linked(element, () => reveal(location));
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
