// Makes the pictures in docs/images, from the packed extension in a real VS Code.

import { mkdirSync, readFileSync } from 'node:fs';
import { Editor } from '../test/driver';

const IMAGES = '../../docs/images';

async function main(): Promise<void> {
  const editor = await Editor.start({
    files: { 'mix.lane': readFileSync('../../examples/mix.lane', 'utf8') },
    settings: {
      'workbench.activityBar.location': 'hidden',
      'breadcrumbs.enabled': false,
      'editor.hover.above': false,
      'editor.cursorBlinking': 'solid',
    },
    viewport: { width: 1240, height: 640 },
  });
  const { page, panel } = editor;
  const save = (name: string): Promise<Buffer> =>
    page
      .locator('.part.editor')
      .first()
      .screenshot({ path: `${IMAGES}/${name}.png` });
  try {
    mkdirSync(IMAGES, { recursive: true });
    await editor.trust();
    await editor.open('mix.lane');
    await editor.source.locator('.squiggly-error').waitFor();
    await editor.command('Lane: Show Graph');
    await panel.locator('.node.blamed').first().waitFor();
    await editor.goTo(8, 6);
    await editor.hover('demands replay');
    await save('vscode-blame');

    await editor.applyAction(/order: tree/);
    await editor.line('order: tree').waitFor();
    await editor.useTheme('light');
    await panel.getByRole('tab', { name: 'Plan' }).click();
    await panel.locator('.step', { hasText: 'fold_tree' }).waitFor();
    await save('vscode-plan');
  } finally {
    await editor.close();
  }
}

void main();
