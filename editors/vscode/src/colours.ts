// Colours names by class.
//
// An extension cannot give a semantic token one colour for light themes and another for dark ones. It can do that for
// a decoration, so the tokens are read on their way to the editor and painted again.

import * as vscode from 'vscode';
import type { Middleware } from 'vscode-languageclient/node';
import { CLASSES } from './answers';
import type { Server } from './server';

const FIELDS_PER_TOKEN = 5;
/** Lines painted beyond those in sight, so that scrolling does not flicker. */
const MARGIN = 200;

export class ClassColours {
  private tokens = new WeakMap<vscode.TextDocument, { version: number; data: Uint32Array }>();
  private readonly styles = CLASSES.map((name) => ({
    name,
    decoration: vscode.window.createTextEditorDecorationType({
      color: new vscode.ThemeColor(`lane.${name}`),
      rangeBehavior: vscode.DecorationRangeBehavior.ClosedClosed,
    }),
  }));

  readonly middleware: Middleware = {
    provideDocumentSemanticTokens: async (document, cancellation, next) => {
      const version = document.version;
      const tokens = await next(document, cancellation);
      if (!tokens) return tokens;
      this.tokens.set(document, { version, data: tokens.data });
      this.paintAll();
      // Without a result id the editor asks for whole lists, and never for changes that would pass by here.
      return new vscode.SemanticTokens(tokens.data);
    },
  };

  constructor(
    private readonly server: Server,
    subscriptions: vscode.ExtensionContext['subscriptions'],
  ) {
    subscriptions.push(
      ...this.styles.map((style) => style.decoration),
      vscode.window.onDidChangeVisibleTextEditors(() => this.paintAll()),
      vscode.window.onDidChangeTextEditorVisibleRanges((change) => this.paint(change.textEditor)),
      vscode.workspace.onDidChangeConfiguration((change) => {
        if (change.affectsConfiguration('lane.classColours')) this.paintAll();
      }),
      server.onDidStop(() => {
        this.tokens = new WeakMap();
        this.paintAll();
      }),
    );
  }

  private paintAll(): void {
    for (const editor of vscode.window.visibleTextEditors) this.paint(editor);
  }

  private paint(editor: vscode.TextEditor): void {
    if (editor.document.languageId !== 'lane') return;
    const isOn = vscode.workspace.getConfiguration('lane').get<boolean>('classColours', true);
    const tokens = isOn ? this.tokens.get(editor.document) : undefined;
    // Until new tokens come, the editor moves the old colours along with the text.
    if (tokens && tokens.version !== editor.document.version) return;
    const first = (editor.visibleRanges[0]?.start.line ?? 0) - MARGIN;
    const last = (editor.visibleRanges.at(-1)?.end.line ?? 0) + MARGIN;
    for (const { name, decoration } of this.styles) {
      const bit = this.server.tokenModifiers.indexOf(name);
      editor.setDecorations(
        decoration,
        tokens && bit >= 0 ? rangesWith(1 << bit, tokens.data, first, last) : [],
      );
    }
  }
}

function rangesWith(
  modifier: number,
  data: Uint32Array,
  firstLine: number,
  lastLine: number,
): vscode.Range[] {
  const ranges: vscode.Range[] = [];
  let line = 0;
  let start = 0;
  for (let index = 0; index < data.length && line <= lastLine; index += FIELDS_PER_TOKEN) {
    const field = (offset: number): number => data[index + offset] ?? 0;
    line += field(0);
    start = (field(0) === 0 ? start : 0) + field(1);
    if (line >= firstLine && field(4) & modifier)
      ranges.push(new vscode.Range(line, start, line, start + field(2)));
  }
  return ranges;
}
