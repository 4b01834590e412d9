// A small plot of one output: a line for a column, and a heat map for a matrix.

import type { Plot } from '../src/answers';
import { counted, html, svg } from './dom';

type Band = [least: number, greatest: number] | null;

/** The range of a plot's finite values. */
class Scale {
  readonly least: number;
  readonly greatest: number;

  constructor(values: (number | null)[]) {
    const finite = values.filter((value) => value !== null);
    this.least = Math.min(...finite);
    this.greatest = Math.max(...finite);
  }

  /** From 0 at the least to 1 at the greatest. Halves are subtracted, since the whole range may overflow. */
  fraction(value: number): number {
    const range = this.greatest / 2 - this.least / 2;
    return range > 0 ? (value / 2 - this.least / 2) / range : 0.5;
  }

  /** The two ends as text, with enough digits to tell them apart. */
  ends(): string[] {
    if (this.least > this.greatest) return [];
    const rounded = (value: number, digits: number): number => Number(value.toPrecision(digits));
    const digits = [4, 8].find((it) => rounded(this.least, it) !== rounded(this.greatest, it)) ?? 17;
    return [this.greatest, this.least].map((value) => {
      const shown = rounded(value, digits);
      return Math.abs(shown) >= 1e7 ? shown.toExponential() : String(shown);
    });
  }
}

export function drawPlot(plot: Plot): Element {
  const isColumn = 'bands' in plot;
  const scale = new Scale(isColumn ? plot.bands.flat() : plot.cells.flat());
  const spans = (texts: string[]): Element[] => texts.map((text) => html('span', {}, text));
  const axis = html('div', { class: 'range' }, ...spans(scale.ends()));
  const picture = isColumn ? line(plot.bands, scale) : heatMap(plot.cells, scale);
  picture.setAttribute('aria-label', `A plot of ${plot.name}`);
  const notes = [
    isColumn ? counted(plot.rows, 'row') : `${counted(plot.rows, 'row')} × ${plot.width} columns`,
  ];
  if (!isColumn && plot.cells.flat().length < plot.rows * plot.width) notes.push('means of blocks');
  if (plot.notFinite > 0) notes.push(`${plot.notFinite.toLocaleString('en')} not finite and not drawn`);
  return html(
    'figure',
    { class: `plot ${plot.class} ${isColumn ? 'column' : 'matrix'}` },
    html('figcaption', {}, html('b', {}, plot.name), ' ', html('em', {}, plot.class), ` ${notes.join(', ')}`),
    axis,
    picture,
    html('div', { class: 'ends' }, ...spans(isColumn ? plot.ends : ['column 0', `column ${plot.width - 1}`])),
  );
}

function canvas(width: number, height: number, marks: Element[]): Element {
  return svg(
    'svg',
    { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: 'none', role: 'img' },
    ...marks,
  );
}

/** The outline runs out along the greatest values and back along the least. It breaks where nothing is finite. */
function line(bands: Band[], scale: Scale): Element {
  const point = (index: number, value: number): string => `${index},${100 * (1 - scale.fraction(value))}`;
  const outlines: string[][] = [[]];
  for (const [index, band] of bands.entries()) {
    if (band === null) {
      outlines.push([]);
    } else {
      outlines.at(-1)?.unshift(point(index, band[0]));
      outlines.at(-1)?.push(point(index, band[1]));
    }
  }
  const path = outlines.map((points) => (points.length ? `M${points.join(' ')}Z` : '')).join('');
  return canvas(bands.length - 1, 100, [svg('path', { d: path })]);
}

function heatMap(cells: (number | null)[][], scale: Scale): Element {
  const marks = cells.flatMap((row, y) =>
    row.flatMap((value, x) => {
      if (value === null) return [];
      // The least value keeps some colour, so that it differs from a cell that is not drawn.
      const opacity = 0.1 + 0.9 * scale.fraction(value);
      return [svg('rect', { x, y, width: 1, height: 1, opacity })];
    }),
  );
  return canvas(cells[0]?.length ?? 1, cells.length, marks);
}
