// Works a real VS Code as a user would, for the tests and the screenshots. It waits for conditions, never for time.

import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { chromium, type FrameLocator, type Locator, type Page } from 'playwright-core';
import { required, startCodeServer, writeWithFolders } from './code-server';

export const LANE = resolve(process.env.LANE_BINARY ?? '../../target/debug/lane');
const CHROMIUM = process.env.LANE_CHROMIUM ?? '/usr/bin/chromium';
const PATIENCE_MS = 60_000;
const ATTEMPT_MS = 3000;

const SETTINGS = {
  'workbench.startupEditor': 'none',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.reduceMotion': 'on',
  'workbench.tips.enabled': false,
  'chat.disableAIFeatures': true,
  'security.workspace.trust.startupPrompt': 'never',
  'editor.minimap.enabled': false,
  'files.autoSave': 'off',
  'git.enabled': false,
  // The page's own colour scheme then picks the theme.
  'window.autoDetectColorScheme': true,
};

export interface Setup {
  /** Texts, by their paths in the workspace. */
  files: Record<string, string>;
  settings?: object;
  viewport: { width: number; height: number };
}

/** Repeats an action that VS Code drops while it is busy, or that it answers from what it knew before. */
export async function eventually(attempt: () => Promise<void> | void): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      await attempt();
      return;
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await new Promise((resume) => setTimeout(resume, 100));
    }
  }
}

/** It starts in Restricted Mode, with `lane` on the PATH. */
export class Editor {
  private constructor(
    readonly page: Page,
    readonly workspace: string,
    readonly close: () => Promise<void>,
  ) {}

  static async start({ files, settings, viewport }: Setup): Promise<Editor> {
    const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'lane-vscode-')));
    const endings = [
      (): Promise<void> | void => rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }),
    ];
    const close = async (): Promise<void> => {
      for (const end of endings.toReversed()) await end();
    };
    try {
      const [workspace, programs] = [join(scratch, 'project'), join(scratch, 'bin')];
      for (const [path, text] of Object.entries(files)) writeWithFolders(join(workspace, path), text);
      mkdirSync(programs);
      symlinkSync(required(LANE, 'Run `cargo build`, or set LANE_BINARY.'), join(programs, 'lane'));
      const server = await startCodeServer(join(scratch, 'home'), programs, { ...SETTINGS, ...settings });
      endings.push(server.stop);
      const browser = await chromium.launch({
        executablePath: required(CHROMIUM, 'Install Chromium, or set LANE_CHROMIUM.'),
        args: [
          ...['background-networking', 'component-update', 'sync', 'quic'].map((part) => `--disable-${part}`),
          // No name resolves, which also shows that the extension works offline.
          '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
        ],
      });
      endings.push(() => browser.close());
      const page = await browser.newPage({ viewport, colorScheme: 'dark' });
      page.setDefaultTimeout(PATIENCE_MS);
      await page.goto(`http://${server.host}/?folder=${encodeURIComponent(workspace)}`);
      await page.locator('.explorer-item').first().waitFor();
      const editor = new Editor(page, workspace, close);
      await editor.command('View: Toggle Primary Side Bar Visibility');
      return editor;
    } catch (error) {
      await close();
      throw error;
    }
  }

  /** The editor on the left. */
  get source(): Locator {
    return this.page
      .locator('.editor-group-container')
      .first()
      .locator('.monaco-editor:is([data-uri$=".lane"], [data-uri$=".py"])');
  }

  get panel(): FrameLocator {
    return this.page.frameLocator('iframe.webview').frameLocator('#active-frame');
  }

  /** The line of the source that has this text. */
  line(text: string): Locator {
    return this.source.locator('.view-line', { hasText: text });
  }

  listing(name: string): Locator {
    return this.page.locator(`.monaco-editor[data-uri$="/${name}"] .view-lines`);
  }

  notification(text: string | RegExp): Locator {
    return this.page.locator('.notifications-toasts .notification-list-item', { hasText: text }).first();
  }

  async trust(): Promise<void> {
    await this.page.locator('.statusbar-item', { hasText: 'Restricted Mode' }).click();
    await this.page
      .getByRole('button', { name: /^Trust\b/ })
      .first()
      .click();
    await this.page.getByText('You trust this folder').waitFor();
    await this.page.keyboard.press('Escape');
  }

  async command(title: string): Promise<void> {
    await this.pick(`>${title}`, title);
  }

  /** Waits for the write, since closing an editor before it ends raises a dialog. */
  async save(): Promise<void> {
    await this.command('File: Save');
    await this.page.locator('.tab.dirty').first().waitFor({ state: 'detached' });
  }

  /** Shows the file alone. */
  async open(name: string): Promise<void> {
    await this.command('View: Close All Editors');
    await this.page.locator('.tab').first().waitFor({ state: 'detached' });
    await this.pick(name, name);
    await this.page.locator(`.monaco-editor[data-uri$="/${name}"] .view-line`).first().waitFor();
  }

  /** Both count from 1. */
  async goTo(line: number, column: number): Promise<void> {
    await this.command('View: Focus First Editor Group');
    await this.pick(`:${line}:${column}`, String(line));
    await this.cursorAt(line, column);
  }

  async cursorAt(line: number, column: number): Promise<void> {
    await this.page
      .locator('.statusbar', { hasText: new RegExp(`Ln ${line}, Col ${column}(?!\\d)`) })
      .waitFor();
  }

  async hover(text: string): Promise<Locator> {
    const hover = this.page.locator('.monaco-hover:visible', { hasText: text });
    await eventually(async () => {
      await this.page.keyboard.press('Escape');
      await this.command('Show or Focus Hover');
      await hover.waitFor({ timeout: ATTEMPT_MS });
    });
    return hover;
  }

  /** Opens the light bulb's menu at the cursor, and gives the row. */
  async offer(title: string | RegExp): Promise<Locator> {
    const row = this.page.locator('.action-widget .monaco-list-row', { hasText: title }).first();
    await eventually(async () => {
      await this.page.keyboard.press('Escape');
      await this.page.keyboard.press('Control+.');
      await row.waitFor({ timeout: ATTEMPT_MS });
    });
    return row;
  }

  async applyAction(title: string | RegExp): Promise<void> {
    // The menu is covered until the pointer moves, which a forced click does first.
    await (await this.offer(title)).click({ force: true });
  }

  async useTheme(colorScheme: 'light' | 'dark'): Promise<void> {
    await this.page.emulateMedia({ colorScheme });
    await this.page.locator(`.monaco-workbench.${colorScheme === 'dark' ? 'vs-dark' : 'vs'}`).waitFor();
  }

  private async pick(query: string, label: string): Promise<void> {
    const widget = this.page.locator('.quick-input-widget');
    await eventually(async () => {
      await this.page.keyboard.press('F1');
      await widget.locator('input[type=text]').fill(query, { timeout: ATTEMPT_MS });
      const exactly = query.startsWith(':') ? label : new RegExp(`^${label.replace(/[.()]/g, '\\$&')}$`);
      await widget.locator('.label-name', { hasText: exactly }).first().click({ timeout: ATTEMPT_MS });
    });
  }
}
