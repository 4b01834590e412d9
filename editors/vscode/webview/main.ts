// The panel's frame: tabs, notices, zoom and the legend, around the drawing of one view.

import { messageOf } from '../src/errors';
import type { Content, FromPanel, Place, ToPanel, View } from '../src/messages';
import { button, Folds, html, withCode, type Drawing } from './dom';
import { drawGraph } from './graph';
import { drawPlan } from './plan';
import { drawResult } from './result';
import { drawTimeline } from './timeline';

declare function acquireVsCodeApi(): { postMessage(message: FromPanel): void };

const TABS: [View, string][] = [
  ['graph', 'Values'],
  ['plan', 'Plan'],
  ['timeline', 'Device timeline'],
  ['result', 'Result'],
];
const ZOOM = { step: 1.4, least: 0.1, most: 200 };

const extension = acquireVsCodeApi();
const tabs = TABS.map(([view, name]) =>
  button(name, { role: 'tab', 'data-view': view }, () => extension.postMessage({ kind: 'select', view })),
);
const zoomButtons = html(
  'div',
  { class: 'zoom', hidden: '' },
  button('−', { title: 'Zoom out (-)', 'aria-label': 'Zoom out' }, () => zoomTo(zoom / ZOOM.step)),
  button('+', { title: 'Zoom in (+)', 'aria-label': 'Zoom in' }, () => zoomTo(zoom * ZOOM.step)),
  button('Reset', { title: 'Fit the drawing to the panel (0)' }, () => zoomTo(1)),
);
// The buttons outlive each notice, or a report of progress could take Cancel from under a click.
const noticeText = html('span', {});
const runButton = button('Run', { class: 'primary' }, () => extension.postMessage({ kind: 'run' }));
const cancelButton = button('Cancel', { class: 'primary' }, () => extension.postMessage({ kind: 'cancel' }));
const notice = html(
  'div',
  { class: 'notice', role: 'status', hidden: '' },
  noticeText,
  runButton,
  cancelButton,
);
const tools = html('nav', { 'aria-label': 'Folding' });
const canvas = html('main', { role: 'tabpanel', tabindex: 0 });
const legend = html('footer', {});

let drawing: Drawing | undefined;
/** What `drawing` shows. Most edits change nothing in it, and then it stays as it is. */
let drawnContent = '';
let zoom = 1;
const folds = new Folds(() => show(render(JSON.parse(drawnContent) as Content)));

function rescale(): void {
  // One pixel less, or rounding would bring scroll bars.
  drawing?.scale?.(zoom, { width: canvas.clientWidth - 1, height: canvas.clientHeight - 1 });
}

/** Keeps the middle of the view where it is. */
function zoomTo(wanted: number): void {
  const across = (canvas.scrollLeft + canvas.clientWidth / 2) / canvas.scrollWidth;
  const down = (canvas.scrollTop + canvas.clientHeight / 2) / canvas.scrollHeight;
  zoom = Math.min(ZOOM.most, Math.max(ZOOM.least, wanted));
  rescale();
  canvas.scrollTo(
    across * canvas.scrollWidth - canvas.clientWidth / 2,
    down * canvas.scrollHeight - canvas.clientHeight / 2,
  );
}

function say(text: string | undefined, { offersRun = false, offersCancel = false } = {}): void {
  notice.hidden = text === undefined;
  noticeText.replaceChildren(...withCode(text ?? ''));
  runButton.hidden = !offersRun;
  cancelButton.hidden = !offersCancel;
}

function render(content: Content): Drawing {
  const reveal = (place: Place): void => extension.postMessage({ kind: 'reveal', place });
  switch (content.view) {
    case 'graph':
      return drawGraph(content.graph, reveal, folds);
    case 'result':
      return drawResult(content.title, content.outcome, (message) => extension.postMessage(message));
    case 'plan':
      return drawPlan(content.plan, reveal);
    case 'timeline':
      return drawTimeline(content.timeline, reveal);
  }
}

function show(next: Drawing | undefined): void {
  const { scrollLeft, scrollTop } = canvas;
  const focused = document.hasFocus() ? document.activeElement?.getAttribute('data-key') : undefined;
  drawing = next;
  canvas.replaceChildren(...(next ? [next.element] : []));
  tools.replaceChildren(...(next?.tools ?? []));
  legend.replaceChildren(...(next?.legend ?? []));
  zoomButtons.hidden = next?.scale === undefined;
  // Folding a stale drawing keeps the notice that says why it is stale.
  if (!canvas.classList.contains('stale')) say(next?.warning);
  rescale();
  canvas.scrollTo(scrollLeft, scrollTop);
  if (focused) refocus(focused);
}

/** Gives the keyboard back to what the reader had just pressed, and shows the part of the drawing that it is about. */
function refocus(key: string): void {
  const pressed = document.querySelector<HTMLElement | SVGElement>(`[data-key="${CSS.escape(key)}"]`);
  (pressed ?? canvas).focus({ preventScroll: true });
  const interest = canvas.querySelector('.node.origin') ?? canvas.querySelector('.node.result');
  const target = (canvas.contains(pressed) ? pressed : interest)?.getBoundingClientRect();
  if (!target) return;
  // `scrollIntoView` would also shift the frames that the editor puts around the panel.
  const room = canvas.getBoundingClientRect();
  canvas.scrollBy(
    target.x + (target.width - room.width) / 2 - room.x,
    target.y + (target.height - room.height) / 2 - room.y,
  );
}

function hear(message: ToPanel): void {
  canvas.classList.toggle('stale', message.kind === 'notice');
  switch (message.kind) {
    case 'open':
      for (const tab of tabs) {
        const isSelected = tab.dataset.view === message.view;
        tab.setAttribute('aria-selected', String(isSelected));
        tab.hidden = message.isScript && !isSelected;
      }
      [zoom, drawnContent] = [1, ''];
      folds.opened.clear();
      show(undefined);
      break;
    case 'notice':
      say(message.text, message);
      break;
    case 'draw': {
      const content = JSON.stringify(message.content);
      if (content === drawnContent) say(drawing?.warning);
      else show(render(message.content));
      drawnContent = content;
    }
  }
}

document.body.append(
  html('header', {}, html('div', { role: 'tablist' }, ...tabs), zoomButtons),
  notice,
  tools,
  canvas,
  legend,
);
new ResizeObserver(rescale).observe(canvas, { box: 'border-box' });
canvas.addEventListener(
  'wheel',
  (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoomTo(zoom * ZOOM.step ** (-event.deltaY / 100));
  },
  { passive: false },
);
window.addEventListener('keydown', ({ key, ctrlKey, metaKey, altKey }) => {
  if (ctrlKey || metaKey || altKey) return;
  if (key === '+' || key === '=') zoomTo(zoom * ZOOM.step);
  else if (key === '-') zoomTo(zoom / ZOOM.step);
  else if (key === '0') zoomTo(1);
});
window.addEventListener('message', ({ data }: MessageEvent<ToPanel>) => {
  try {
    hear(data);
  } catch (error) {
    hear({ kind: 'notice', text: `This could not be drawn: ${messageOf(error)}` });
  }
});
extension.postMessage({ kind: 'ready' });
