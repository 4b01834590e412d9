// Makes the pictures in docs/images, from the packed extension in a real VS Code.

import { mkdirSync, readFileSync } from 'node:fs';
import { Editor } from '../test/driver';
import { PORTFOLIO_FILES } from '../test/portfolio';

const IMAGES = '../../docs/images';
const EXAMPLES = ['mix.lane', 'kmeans.lane', 'data/points.csv', 'sales_by_region.lane', 'data/sales.csv'];

async function main(): Promise<void> {
  const editor = await Editor.start({
    files: {
      ...PORTFOLIO_FILES,
      ...Object.fromEntries(EXAMPLES.map((name) => [name, readFileSync(`../../examples/${name}`, 'utf8')])),
    },
    settings: {
      'workbench.activityBar.location': 'hidden',
      'breadcrumbs.enabled': false,
      // The pointer rests where the command palette was, and would bring up a tab's tooltip.
      'workbench.hover.delay': 1_000_000,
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
    if (await page.locator('.part.sidebar').isVisible())
      await editor.command('View: Toggle Primary Side Bar Visibility');
    await editor.source.locator('.squiggly-error').waitFor();
    await editor.command('Lane: Show Graph');
    await panel.locator('.node.blamed').first().waitFor();
    await editor.goTo(8, 6);
    await editor.hover('demands replay');
    await save('vscode-blame');

    await editor.open('portfolio.lane');
    await editor.command('Lane: Show Graph');
    await panel.locator('.node.other-origin').waitFor();
    await editor.goTo(48, 1);
    await save('vscode-graph');

    await editor.open('sales_by_region.lane');
    await editor.command('Lane: Run');
    await panel.locator('.outcome').waitFor();
    await save('vscode-result');

    await editor.useTheme('light');
    await editor.open('kmeans.lane');
    await editor.command('Lane: Show Plan Groups');
    await panel
      .locator('.iterate')
      .evaluate((loop) => loop.closest('main')?.scrollBy(0, loop.getBoundingClientRect().top - 40));
    await save('vscode-plan');

    await editor.command('Lane: Run and Show Device Timeline');
    await panel.locator('.tracks .loop').waitFor();
    await save('vscode-timeline');
  } finally {
    await editor.close();
  }
}

void main();
