// The steps of editor.test.ts that concern a program's files: blessing its data, and moving them. The colours of
// fields and labels are seen in the same program.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import type { Locator } from 'playwright-core';
import { writeWithFolders } from './code-server';
import { eventually, type Editor } from './driver';

const FILES = {
  'absolute.lane': 'package absolute\nfunc of(x Column) Float {\n    return sum(abs(x))\n}\n',
  'fields.lane': `package fields
import "absolute.lane"
func main() Float {
    @bless(1) x := source(file: "gone.csv", column: "x")
    r := {top: max(x), loose: absolute.of(x)}
    return r.top + r.loose
}
`,
};

const colourOf = (element: Locator): Promise<string> => element.evaluate((it) => getComputedStyle(it).color);

export function fileSteps(step: (name: string, body: (editor: Editor) => Promise<void>) => void): void {
  step('a field has the colour of its own class, and labels and packages are plain', async (editor) => {
    for (const [path, text] of Object.entries(FILES)) writeWithFolders(join(editor.workspace, path), text);
    await editor.open('fields.lane');
    const word = (line: string, text: string): Promise<string> =>
      colourOf(editor.line(line).getByText(text).first());
    for (const [theme, exact, approx] of [
      ['dark', 'rgb(111, 208, 140)', 'rgb(255, 176, 77)'],
      ['light', 'rgb(21, 112, 58)', 'rgb(168, 82, 0)'],
    ] as const) {
      await editor.useTheme(theme);
      await eventually(async () => {
        assert.deepEqual([await word('return', 'top'), await word('return', 'loose')], [exact, approx]);
      });
      for (const colour of [await word('source', 'column'), await word('max', 'absolute')]) {
        const channels = (colour.match(/\d+/g) ?? []).map(Number);
        assert.ok(Math.max(...channels) - Math.min(...channels) < 30, `${colour} is not grey`);
      }
    }
  });

  step('a bless fix says why it fails, and then renews the checksum', async (editor) => {
    await editor.goTo(4, 6);
    await editor.applyAction('Renew the checksum');
    await editor.notification(/Cannot bless.*gone\.csv/).waitFor();
    await editor.command('Notifications: Clear All Notifications');
    writeWithFolders(join(editor.workspace, 'gone.csv'), 'x\n1\n');
    await editor.goTo(4, 6);
    await editor.applyAction('Renew the checksum');
    await editor.line('blake3:').waitFor();
    await editor.save();
  });

  step('renaming a file in the explorer updates its importer', async (editor) => {
    await editor.open('absolute.lane');
    await editor.command('File: Reveal Active File in Explorer View');
    await editor.page.locator('.explorer-item', { hasText: 'absolute.lane' }).waitFor();
    const name = editor.page.locator('.explorer-viewlet input');
    await eventually(async () => {
      await editor.page.keyboard.press('F2');
      await name.fill('norms.lane', { timeout: 3000 });
    });
    await name.press('Enter');
    await editor.page.locator('.monaco-dialog-box').getByRole('button', { name: 'OK' }).click();
    await editor.page.locator('.explorer-item', { hasText: 'norms.lane' }).waitFor();
    await editor.page.locator('.tab.dirty', { hasText: 'fields.lane' }).click();
    await editor.line('norms.lane').waitFor();
    await editor.save();
    await editor.command('View: Toggle Primary Side Bar Visibility');
  });
}
