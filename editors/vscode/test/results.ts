// The steps of editor.test.ts that run programs and read their results.

import assert from 'node:assert/strict';
import { readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import type { Locator } from 'playwright-core';
import { writeWithFolders } from './code-server';
import type { Editor } from './driver';

const example = (name: string): string => readFileSync(join('../../examples', name), 'utf8');
const FILES = {
  'sales.lane': example('sales_by_region.lane'),
  'data/sales.csv': example('data/sales.csv'),
  'labels.csv': `name,x\n${Array.from({ length: 30 }, (_, row) => `<img src=${row}>,${row % 7}\n`).join('')}`,
  'plots.lane': `package plots
import "scale.lane"
func main() Record[wave Column, grid Matrix, totals Column] {
    wave := sin(range(count: 1000000) / scale.period())
    grid := reshape(sin(range(count: 6000) / 33), width: 100)
    t := table(file: "labels.csv")
    return {wave, grid, totals: fsum(t.x, key: t.name)}
}
`,
  'scale.lane': 'package scale\nfunc period() Float { return 50000 }\n',
  'slow.lane': `package slow
func main() Float {
    return sum(indices(count: 1000000000000))
}
`,
  'whole.lane': `package whole
func total(x Column[Float]) Float {
    return isum(x)
}
func half() Float {
    return total(indices(count: 9) / 2)
}
`,
  'failing.lane': `package failing
import "whole.lane"
func twice(x Float) Float {
    return 2 * x
}
func main() Float {
    return twice(whole.half())
}
`,
};

export function resultSteps(step: (name: string, body: (editor: Editor) => Promise<void>) => void): void {
  const shown = (editor: Editor, selector: string, text: string | RegExp): Locator =>
    editor.panel.locator(selector, { hasText: text }).first();
  const button = (editor: Editor, name: string): Locator =>
    editor.panel.getByRole('button', { name, exact: true });

  step('a result is a table with labels and classes, and is stale after an edit', async (editor) => {
    for (const [path, text] of Object.entries(FILES)) writeWithFolders(join(editor.workspace, path), text);
    await editor.open('sales.lane');
    await editor.command('Lane: Run');
    await shown(editor, '.outcome .table', /North +15907\.34 +12/).waitFor();
    assert.equal(await editor.panel.locator('.table .exact').count(), 3);
    assert.equal(await editor.panel.locator('.plot, main.stale').count(), 0);
    await editor.goTo(2, 1);
    await editor.page.keyboard.type('// edited');
    await shown(editor, '.notice', 'Stale').waitFor();
    await editor.save();
    await button(editor, 'Run').click();
    await editor.panel.locator('main:not(.stale) .table').waitFor();
    await button(editor, 'Open as Text').click();
    await editor.listing('main.run.txt').filter({ hasText: '15907.34' }).waitFor();
  });

  step('a long or wide result has plots, and its labels stay text', async (editor) => {
    await editor.open('plots.lane');
    await editor.command('Lane: Run');
    await shown(editor, '.plot.column:has(path)', /wave.*1,000,000 rows/).waitFor();
    assert.equal(await shown(editor, '.plot.matrix', 'grid').locator('rect').count(), 48 * 48);
    await shown(editor, '.plot .ends', '<img src=0>').waitFor();
    await shown(editor, '.table', '<img src=29>').waitFor();
    assert.equal(await editor.panel.locator('img').count(), 0);
    // An import that is not open can change too.
    writeWithFolders(join(editor.workspace, 'scale.lane'), FILES['scale.lane'].replace('5', '6'));
    await shown(editor, '.notice', 'Stale').waitFor();
  });

  step('a slow run has Cancel in sight, and gives way to a newer result', async (editor) => {
    const status = editor.page.locator('.statusbar-item', { hasText: 'Cancel:' });
    await editor.open('slow.lane');
    await editor.command('Lane: Verify');
    await shown(editor, '.notice', 'Verifying main').waitFor();
    await status.click();
    await shown(editor, '.notice', 'cancelled').waitFor();
    await editor.command('Lane: Run');
    await shown(editor, '.notice', 'Running main').waitFor();
    await button(editor, 'Cancel').click();
    await status.waitFor({ state: 'detached' });

    await button(editor, 'Run').click();
    await status.waitFor();
    await editor.goTo(3, 32);
    for (let digit = 0; digit < 11; digit++) await editor.page.keyboard.press('Delete');
    await editor.save();
    await editor.command('Lane: Run');
    await shown(editor, 'main:not(.stale) .table', /^result +approx +-?\d/).waitFor();
    await status.waitFor({ state: 'detached' });
  });

  step('a failed run has its reason in the result and in the source', async (editor) => {
    const squiggle = editor.source.locator('.squiggly-error').first();
    await editor.open('failing.lane');
    // This function takes an argument, so `main` runs.
    await editor.goTo(4, 6);
    await editor.command('Lane: Run');
    await shown(editor, '.outcome', /Result of main.*isum adds whole numbers/).waitFor();
    await squiggle.waitFor();
    await editor.goTo(7, 25);
    await editor.hover('The run failed');
    await editor.page.keyboard.press('Escape');
    await editor.panel.getByRole('link', { name: 'whole.lane, line 3' }).click();
    await editor.cursorAt(3, 16);
    await squiggle.waitFor();
    // An edit of the import counts too.
    await editor.page.keyboard.type('fsum');
    await shown(editor, '.notice', 'Stale').waitFor();
    await squiggle.waitFor({ state: 'detached' });
    await editor.save();
  });

  step('without a `main`, the result asks which function to run', async (editor) => {
    await editor.open('whole.lane');
    await editor.goTo(3, 6);
    await editor.command('Lane: Verify');
    await button(editor, 'Use half').click();
    await shown(editor, '.outcome', /Verification of half/).waitFor();
  });

  step('Set Path opens the tab of the settings that counts', async (editor) => {
    const setPath = async (fault: RegExp, tab: RegExp): Promise<void> => {
      await editor.notification(fault).getByRole('button', { name: 'Set Path' }).click();
      await editor.page.locator('.settings-tabs-widget .action-label.checked', { hasText: tab }).waitFor();
      await editor.page.locator('.setting-item-contents[data-key="lane.path"]').waitFor();
      await editor.page.keyboard.press('Escape');
      await editor.open('slow.lane');
    };
    const settings = join(editor.workspace, '.vscode/settings.json');
    const lane = join(editor.workspace, '../bin/lane');
    await editor.command('Notifications: Clear All Notifications');
    writeWithFolders(settings, JSON.stringify({ 'lane.path': './misspelt' }));
    await setPath(/misspelt/, /Workspace/);
    renameSync(lane, `${lane}.hidden`);
    writeWithFolders(settings, '{}');
    await setPath(/not on the PATH/, /Remote/);
    renameSync(`${lane}.hidden`, lane);
    await editor.command('Lane: Restart Server');
    await editor.goTo(2, 7);
    await editor.hover('main');
  });
}
