// The steps of editor.test.ts that read the graph, the plan and the timeline of a longer program.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import type { Locator } from 'playwright-core';
import { writeWithFolders } from './code-server';
import { eventually, type Editor } from './driver';
import { PORTFOLIO_FILES } from './portfolio';

const FILES = {
  ...PORTFOLIO_FILES,
  'accepted.lane': PORTFOLIO_FILES['portfolio.lane'].replace('replay risk', 'risk'),
};

const box = (editor: Editor, text: string, style = ''): Locator =>
  editor.panel.locator(`.node${style}`, { hasText: text });

/** How far the drawing reaches beyond the panel, across and down. */
function overflow(editor: Editor): Promise<number[]> {
  const canvas = editor.panel.locator('main');
  return canvas.evaluate((it) => [it.scrollWidth - it.clientWidth, it.scrollHeight - it.clientHeight]);
}

export function pictureSteps(step: (name: string, body: (editor: Editor) => Promise<void>) => void): void {
  step('pictures: a long program opens fitted and readable, on its blame path', async (editor) => {
    for (const [name, text] of Object.entries(FILES)) writeWithFolders(join(editor.workspace, name), text);
    await editor.open('portfolio.lane');
    await editor.command('Lane: Show Graph');
    await box(editor, 'same value as line 37 of portfolio.lane', '.origin').waitFor();
    await box(editor, 'downside', '.other-origin').waitFor();
    assert.equal(await box(editor, 'average').count(), 0);
    assert.deepEqual(await overflow(editor), [0, 0]);
    assert.ok(((await box(editor, 'risk', '.blamed').last().boundingBox())?.height ?? 0) > 30);
  });

  step('pictures: a shared value leads to the place that the blame came through', async (editor) => {
    await box(editor, 'mean', '.origin').click();
    await editor.page.locator('.tab.active', { hasText: 'stats.lane' }).waitFor();
    await editor.cursorAt(6, 20);
  });

  step('pictures: the keyboard folds and unfolds', async (editor) => {
    const { panel, page } = editor;
    await panel.getByRole('button', { name: 'Fold centred(…)', exact: true }).press('Enter');
    await box(editor, 'gaps := stats.centred(net)', '.call.origin').waitFor();
    await page.keyboard.press('Space');
    await box(editor, 'mean', '.origin').waitFor();
    await panel.getByRole('button', { name: 'All bindings' }).press('Enter');
    await box(editor, 'worst := drawdown(net)', '.call').waitFor();
    assert.equal(await box(editor, 'wealth').count(), 0);
    await panel.getByRole('button', { name: 'Unfold drawdown' }).press('Enter');
    await box(editor, 'wealth := scan(daily)').press('Enter');
    await editor.cursorAt(12, 19);
  });

  step("pictures: the plan has a loop's count, carry and test", async (editor) => {
    await editor.open('accepted.lane');
    await editor.command('Lane: Show Plan Groups');
    const fact = (text: RegExp): Locator => editor.panel.locator('.iterate .fact', { hasText: text });
    await fact(/^count.*at most 50 ticks/).waitFor();
    await fact(/^carry.* = 1, then /).waitFor();
    await fact(/^until.* < 1e-12/).click();
    await editor.cursorAt(22, 63);
  });

  step('pictures: the timeline opens fitted, with its loop folded and true to its axis', async (editor) => {
    const { panel } = editor;
    await panel.getByRole('tab', { name: 'Device timeline' }).click();
    await panel.getByRole('button', { name: 'Run', exact: true }).click();
    await panel.locator('.tracks .loop', { hasText: /\d ticks/ }).waitFor();
    await panel.locator('footer', { hasText: /compute.*folded.*idle/ }).waitFor();
    assert.equal((await overflow(editor))[0], 0);

    const chart = panel.locator('.chart').first();
    const length = Number(/in ([\d.]+) /.exec(await panel.locator('.timeline h3').innerText())?.[1]);
    await eventually(async () => {
      const mark = chart.locator('.axis span').nth(2);
      const [axis, at] = [await chart.locator('.axis').boundingBox(), await mark.boundingBox()];
      assert.ok(axis && at);
      assert.ok(Math.abs((at.x - axis.x) / axis.width - parseFloat(await mark.innerText()) / length) < 0.01);
    });

    const task = panel.locator('details:has(select) .span').first();
    const first = await task.getAttribute('title');
    await panel.getByRole('combobox').press('ArrowDown');
    await eventually(async () => assert.notEqual(await task.getAttribute('title'), first));
  });
}
