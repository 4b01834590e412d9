// The packed extension and the real `lane` in a real VS Code. The tests share one window, and run in order.

import assert from 'node:assert/strict';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import type { Locator } from 'playwright-core';
import { writeWithFolders } from './code-server';
import { Editor, eventually, LANE } from './driver';
import { pictureSteps } from './pictures';
import { fileSteps } from './files';
import { resultSteps } from './results';

const example = (name: string): string => readFileSync(join('../../examples', name), 'utf8');
const MARKUP = '<img src=x>.csv';
const chain = Array.from({ length: 2500 }, (_, index) => `    v${index + 1} := v${index} + v0\n`).join('');
const RISK = `import numpy as np


def risk(returns, weights):
    pnl = returns @ weights
    scaled = pnl * 100
    return np.quantile(scaled, 0.01)  # lane: replay
`;
const WORDS = `import sys
import time

if sys.argv[1:] == ["for ever"]:
    time.sleep(600)
words = list(set("abcdefghijklmnopqrstuvwxyz"))
text = "".join(words)  # lane: replay
`;
const FILES = {
  'plain.py': 'x = 1\n',
  'own-python': '#!/bin/sh\n: > "$0.ran"\nexec python3 "$@"\n',
  'mix.lane': example('mix.lane'),
  'drawn.lane': example('mix.lane'),
  'closed.lane': 'package closed\nfunc main() Float {\n    return nowhere\n}\n',
  'markup.lane': `package markup\nfunc main() Float {\n    return sum(source(file: "${MARKUP}", column: "a"))\n}\n`,
  'large.lane': `package large\nfunc main() Column[Float] {\n    v0 := range(count: 4)\n${chain}    return v2500\n}\n`,
  'own-lane': `#!/bin/sh\necho "$1" >> "$0.calls"\nexec '${LANE}' "$@"\n`,
  '.vscode/settings.json': JSON.stringify({ 'lane.path': './own-lane' }),
};

let editor: Editor;

before(async () => {
  editor = await Editor.start({ files: FILES, viewport: { width: 1400, height: 900 } });
  for (const program of ['own-lane', 'own-python']) chmodSync(inWorkspace(program), 0o755);
});
after(() => editor.close());

function inWorkspace(path: string): string {
  return join(editor.workspace, path);
}

function configure(settings: object): void {
  writeWithFolders(inWorkspace('.vscode/settings.json'), JSON.stringify(settings));
}

function serversStarted(): number {
  return readFileSync(inWorkspace('own-lane.calls'), 'utf8').match(/^lsp$/gm)?.length ?? 0;
}

function styleOf(element: Locator, property: string): Promise<string> {
  return element.evaluate((it, name) => getComputedStyle(it).getPropertyValue(name), property);
}

const squiggle = (): Locator => editor.source.locator('.squiggly-error').first();
const shows = (within: Locator, text: string | RegExp): Promise<void> =>
  within.filter({ hasText: text }).first().waitFor();
const node = (text: string, style = ''): Locator => editor.panel.locator(`.node${style}`, { hasText: text });

let hasFailed = false;

/** Later steps rest on earlier ones, so after a failure they fail at once. It leaves a picture of the window. */
function step(name: string, body: (editor: Editor) => Promise<void>): void {
  test(name, async () => {
    assert.ok(!hasFailed, 'an earlier step failed');
    try {
      await body(editor);
    } catch (error) {
      hasFailed = true;
      await editor.page.screenshot({ path: 'failure.png' });
      throw error;
    }
  });
}

step('nothing runs until the workspace is trusted', async () => {
  await editor.open('plain.py');
  await editor.open('mix.lane');
  await eventually(async () => {
    const status = editor.page.locator('[id="status.languageStatus"] a');
    assert.match((await status.getAttribute('aria-label')) ?? '', /lane is off in Restricted Mode/);
  });
  assert.equal(existsSync(inWorkspace('own-lane.calls')), false);
  assert.equal(await squiggle().count(), 0);
  await editor.trust();
  await editor.open('mix.lane');
  await squiggle().waitFor();
  assert.ok(serversStarted() > 0);
});

step('the failing demand is underlined, and its chain leads to the origin', async () => {
  await eventually(async () => {
    const mark = await squiggle().boundingBox();
    const word = await editor.line('spread :=').getByText('replay').boundingBox();
    assert.ok(mark && word && Math.abs(mark.y - word.y) < word.height / 2);
  });
  await editor.goTo(8, 6);
  const hover = await editor.hover('demands replay, but is approx');
  await shows(hover, /through.*shifted/);
  await hover.getByText('mix.lane(5, 16)').first().click();
  await editor.cursorAt(5, 16);
});

step('hover gives the class', async () => {
  await editor.goTo(6, 6);
  await editor.hover('approx shifted');
});

step('a rejected program is not run, and the message says why', async () => {
  await editor.command('Lane: Run');
  await shows(editor.panel.locator('.failure'), 'because the program is rejected');
  await editor.open('mix.lane');
});

step('a quick fix pins the origin', async () => {
  await editor.goTo(8, 6);
  await editor.applyAction(/order: tree/);
  await editor.line('order: tree').waitFor();
  await squiggle().waitFor({ state: 'detached' });
  await editor.save();
});

step('both lowerings open beside the source', async () => {
  await editor.goTo(5, 6);
  await editor.applyAction('Lower for CPU');
  await shows(editor.listing('main.cpu.laneplan'), /loop\s0:\sfor/);
  // The menu can drop a click while the editor is still making room for the first listing.
  await eventually(async () => {
    await editor.applyAction('Lower for simulated device');
    await editor.listing('main.device.laneplan').waitFor({ timeout: 10_000 });
  });
  await shows(editor.listing('main.device.laneplan'), 'fold_tree');
});

step('the panel draws the blame, jumps to the source and follows edits', async () => {
  await editor.open('drawn.lane');
  await editor.command('Lane: Show Graph');
  await node('partial :=', '.approx.blamed').waitFor();
  assert.equal(await node('report :=', '.approx:not(.blamed)').count(), 1);
  assert.equal(await editor.panel.locator('.edge.blamed').count(), 5);
  assert.equal(await styleOf(node('partial :=').locator('.heading'), 'font-weight'), '700');
  await node('partial :=').click();
  await editor.cursorAt(5, 19);

  await editor.page.keyboard.type('?');
  await shows(editor.panel.locator('.notice'), 'malformed');
  await editor.panel.locator('main.stale .node').first().waitFor();
  await editor.page.keyboard.press('Backspace');
  await editor.page.keyboard.type('fsum');
  await node('partial := fsum', '.exact').waitFor();
  assert.equal(await editor.panel.locator('.node.blamed, main.stale').count(), 0);
  await editor.save();
});

step('the panel shows the groups, and a timeline only when asked', async () => {
  await editor.panel.getByRole('tab', { name: 'Plan' }).click();
  await editor.panel.locator('.group .step.replay', { hasText: 'fold_replay' }).click();
  await editor.cursorAt(8, 44);
  await editor.panel.getByRole('tab', { name: 'Device timeline' }).click();
  const run = editor.panel.getByRole('button', { name: 'Run' });
  await run.waitFor();
  assert.equal(await editor.panel.locator('.span').count(), 0);
  await run.click();
  await editor.panel.locator('.span.compute[title*="fold_rounded"]').first().press('Enter');
  await shows(editor.page.locator('.statusbar'), /Ln [45],/);
  await editor.page.keyboard.press('End');
  await editor.page.keyboard.type(' ');
  await shows(editor.panel.locator('.notice'), 'The program has changed.');
  await editor.save();
});

step('markup in a program stays text', async () => {
  await editor.open('markup.lane');
  await editor.command('Lane: Show Graph');
  await node(MARKUP).waitFor();
  assert.equal(await editor.panel.locator('img').count(), 0);
});

step('a graph that is too large says so', async () => {
  await editor.open('large.lane');
  await editor.command('Lane: Show Graph');
  await shows(editor.panel.locator('.notice'), /too large.* of 2,501 values/);
  await node('v2500 :=', '.result').waitFor();
});

step('rename changes every use', async () => {
  await editor.open('mix.lane');
  await editor.goTo(5, 6);
  await editor.page.keyboard.press('F2');
  await editor.page.locator('.rename-box input:focus').fill('total');
  await editor.page.keyboard.press('Enter');
  await editor.line('total * 2').waitFor();
  await editor.save();
  const expected = FILES['mix.lane'].replaceAll('partial', 'total').replace('sum(x)', 'sum(x, order: tree)');
  await eventually(() => assert.equal(readFileSync(inWorkspace('mix.lane'), 'utf8'), expected));
});

step('names have the colour of their class, in dark and light themes', async () => {
  const name = editor.line('total * 2').getByText('report');
  await eventually(async () => assert.equal(await styleOf(name, 'color'), 'rgb(108, 178, 255)'));
  await editor.useTheme('light');
  await eventually(async () => assert.equal(await styleOf(name, 'color'), 'rgb(11, 92, 196)'));
});

step('a lens runs the program, and a setting takes the lenses away', async () => {
  const lens = editor.source.locator('.codelens-decoration a:visible', { hasText: 'Run' }).first();
  await lens.click();
  await shows(editor.panel.locator('.outcome'), '1210222323659913.3');
  configure({ 'lane.path': './own-lane', 'lane.codeLens': false });
  await lens.waitFor({ state: 'detached' });
});

step('the check task finds the problems of closed files', async () => {
  await editor.command('Tasks: Run Build Task');
  await editor.page.locator('.quick-input-widget .label-name', { hasText: 'lane: check' }).click();
  await shows(editor.page.locator('[id="status.problems"]'), /^\s*1\s/);
  await editor.command('Problems: Focus on Problems View');
  await shows(editor.page.locator('.markers-panel .monaco-list-row'), /nowhere.*unknown-name.*Ln 3, Col 12/);
});

step('the server restarts, and a missing one is explained', async () => {
  const earlier = serversStarted();
  await editor.command('Lane: Restart Server');
  await eventually(() => assert.equal(serversStarted(), earlier + 1));
  configure({ 'lane.path': './absent' });
  await editor.notification(/absent, but there is no program there/).waitFor();
  configure({});
  await editor.open('closed.lane');
  await editor.goTo(2, 7);
  await editor.hover('main');
  assert.equal(serversStarted(), earlier + 1);
});

resultSteps(step);
fileSteps(step);
pictureSteps(step);

step('a Python demand has its chain, its hover, and a fix that adds the import', async () => {
  // These come late, since the check task would count their errors.
  writeWithFolders(inWorkspace('risk.py'), RISK);
  writeWithFolders(inWorkspace('words.py'), WORDS);
  configure({ 'lane.python.path': './own-python', 'lane.python.args': ['for ever'] });
  await editor.open('risk.py');
  await squiggle().waitFor();
  await editor.goTo(7, 14);
  const hover = await editor.hover('demands replay');
  await hover.getByText('risk.py(5, ').first().click();
  await shows(editor.page.locator('.statusbar'), 'Ln 5,');
  await editor.goTo(6, 6);
  await editor.hover('approx scaled');
  await editor.goTo(7, 14);
  await editor.applyAction(/matmul/);
  await editor.line('lk.matmul(returns, weights)').waitFor();
  await editor.line('import lanekeeper as lk').waitFor();
  await squiggle().waitFor({ state: 'detached' });
  await editor.save();
});

step('Verify runs a script only when asked, can be cancelled, and names the line', async () => {
  await editor.open('words.py');
  const lens = editor.source.locator('.codelens-decoration a:visible', { hasText: 'Verify' });
  await lens.waitFor();
  assert.equal(existsSync(inWorkspace('own-python.ran')), false);
  await lens.click();
  await eventually(() => assert.ok(existsSync(inWorkspace('own-python.ran'))));
  await shows(editor.panel.locator('.notice'), 'Verifying words.py');
  await editor.panel.getByRole('button', { name: 'Cancel' }).click();
  await shows(editor.panel.locator('.notice'), 'cancelled');
  await editor.goTo(1, 1);

  // The lens goes when the editor has read that the script has no arguments.
  configure({ 'lane.codeLens': false });
  await lens.waitFor({ state: 'detached' });
  await editor.command('Lane: Verify');
  await shows(editor.panel.locator('.outcome'), /words\.py:6/);
});

step('a setting turns Python off', async () => {
  await squiggle().waitFor();
  configure({ 'lane.python.enable': false });
  await squiggle().waitFor({ state: 'detached' });
  // Once a `.lane` file shows that the server is back, Python is still left alone.
  await editor.open('closed.lane');
  await squiggle().waitFor();
  await editor.open('words.py');
  await editor.goTo(7, 1);
  assert.equal(await squiggle().count(), 0);
});

step('a missing server is no news for a Python file without contracts', async () => {
  await editor.open('plain.py');
  await editor.command('Notifications: Clear All Notifications');
  await editor.command('Lane: Show Log');
  configure({ 'lane.path': './gone' });
  await shows(editor.page.locator('.output-view .view-lines'), 'gone');
  assert.equal(await editor.notification(/Lanekeeper/).count(), 0);
  await editor.open('words.py');
  await editor.notification(/gone, but there is no program there/).waitFor();
});
