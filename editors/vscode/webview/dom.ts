// Makes elements. A child that is a string becomes a text node, so users' text is never read as markup.

import type { Place } from '../src/messages';

type Attributes = Record<string, string | number>;
type Child = Node | string;

/** Goes to a place in the source. */
export type Reveal = (place: Place) => void;

/** What the reader has unfolded in a view. It lasts through edits, and each change draws the view again. */
export class Folds {
  opened = new Set<string>();

  constructor(private readonly redraw: () => void) {}

  toggle(key: string): void {
    if (!this.opened.delete(key)) this.opened.add(key);
    this.redraw();
  }

  openOnly(keys: string[]): void {
    this.opened = new Set(keys);
    this.redraw();
  }
}

/** What a view gives the panel. */
export interface Drawing {
  element: Element;
  legend: Element[];
  /** These stand in a row above the drawing. */
  tools?: Element[];
  /** Says what was left out. */
  warning?: string;
  /** Draws at `zoom` times the size that fits the given room. */
  scale?: (zoom: number, room: { width: number; height: number }) => void;
}

function filled<E extends Element>(element: E, attributes: Attributes, children: Child[]): E {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

export function html(
  tag: keyof HTMLElementTagNameMap,
  attributes: Attributes,
  ...children: Child[]
): HTMLElement {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(
  tag: keyof SVGElementTagNameMap,
  attributes: Attributes,
  ...children: Child[]
): SVGElement {
  return filled(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

export function button(text: string, attributes: Attributes, act: () => void): HTMLElement {
  const element = html('button', attributes, text);
  element.onclick = act;
  return element;
}

/** The parts of a message, in which code stands between backticks. */
export function withCode(message: string): Child[] {
  return message.split('`').map((part, index) => (index % 2 ? html('code', {}, part) : part));
}

/** Makes the element act on a click, or on Enter. */
export function linked<E extends GlobalEventHandlers & Element>(element: E, act: () => void): E {
  element.onclick = act;
  element.onkeydown = (event) => {
    if (event.key === 'Enter') act();
  };
  return filled(element, { role: 'link', tabindex: 0 }, []);
}

/** Makes a button of an element that cannot be one, as in SVG. */
export function pressable<E extends GlobalEventHandlers & Element>(element: E, act: () => void): E {
  element.onclick = act;
  element.onkeydown = (event) => {
    if (event.key !== 'Enter' && event.key !== ' ') return;
    event.preventDefault();
    act();
  };
  return filled(element, { role: 'button', tabindex: 0 }, []);
}

export function legendKey(style: string, meaning = style): HTMLElement {
  return html('span', { class: 'key' }, html('span', { class: `swatch ${style}` }), meaning);
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}
