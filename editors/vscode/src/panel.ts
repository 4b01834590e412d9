// The panel, as the extension sees it: it fetches what `webview/` draws, and follows edits and clicks.

import { randomUUID } from 'node:crypto';
import { basename, isAbsolute } from 'node:path';
import * as vscode from 'vscode';
import { parseVersioned, type Plan, type Subject, type Trace } from './answers';
import { messageOf } from './errors';
import type { Listings } from './listings';
import type { Content, FromPanel, Place, ToPanel, View } from './messages';
import type { Results, Run, RunRequest } from './results';
import type { Server } from './server';
import { timelineOf } from './timelines';

/** A drawing that moved at each keystroke would be hard to read. */
const PAUSE_MS = 200;
const CANCELLED: ToPanel = { kind: 'notice', text: 'The run was cancelled.', offersRun: true };

export class Panel {
  private panel: vscode.WebviewPanel | undefined;
  private subject: Subject = { uri: '' };
  private view: View = 'graph';
  /** Whether the user has asked for a run that has not started yet. Nothing else runs the program. */
  private isRunWanted = false;
  private isReady = false;
  /** The files of the last plan. The timeline of an older `lane` gives only their names. */
  private paths: string[] = [];
  private request: vscode.CancellationTokenSource | undefined;
  private pause: NodeJS.Timeout | undefined;

  constructor(
    private readonly server: Server,
    private readonly results: Results,
    private readonly listings: Listings,
    private readonly extensionUri: vscode.Uri,
    subscriptions: vscode.ExtensionContext['subscriptions'],
  ) {
    subscriptions.push(
      results.onDidChange(() => {
        if (this.view === 'result') this.showResult();
      }),
      // Any file may be one that the subject imports.
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (document.languageId === 'lane' && contentChanges.length > 0) this.followEdit();
      }),
      // These also come when an import changes on disk, and after a restart.
      vscode.languages.onDidChangeDiagnostics(({ uris }) => {
        if (this.view !== 'timeline' && uris.some((uri) => uri.toString() === this.subject.uri))
          this.followEdit();
      }),
      new vscode.Disposable(() => void this.panel?.dispose()),
    );
  }

  async show(subject: Subject, view: View): Promise<void> {
    this.subject = { ...subject, uri: vscode.Uri.parse(subject.uri).toString() };
    this.view = view;
    this.isRunWanted = view === 'timeline';
    if (this.panel) this.panel.reveal(undefined, true);
    else this.panel = this.create();
    await this.open();
  }

  async run(request: RunRequest): Promise<void> {
    await Promise.all([this.results.start(request), this.show(request.subject, 'result')]);
  }

  /** The latest run, unless it is of another document than the other views. */
  private get shownRun(): Run | undefined {
    const run = this.results.latest;
    return run?.uri.toString() === this.subject.uri ? run : undefined;
  }

  private create(): vscode.WebviewPanel {
    const dist = vscode.Uri.joinPath(this.extensionUri, 'dist');
    const panel = vscode.window.createWebviewPanel(
      'lane.graph',
      'Lane Graph',
      { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true },
      // A hidden timeline is kept, because getting it back would run the program again.
      { enableScripts: true, enableForms: false, localResourceRoots: [dist], retainContextWhenHidden: true },
    );
    panel.webview.html = page(panel.webview, dist);
    panel.webview.onDidReceiveMessage((message: FromPanel) =>
      this.hear(message).catch((error: unknown) => vscode.window.showErrorMessage(messageOf(error))),
    );
    panel.onDidChangeViewState(() => {
      if (this.view !== 'timeline') this.followEdit();
    });
    panel.onDidDispose(() => {
      this.cancel();
      this.panel = undefined;
      this.isReady = false;
      this.results.cancel();
    });
    return panel;
  }

  private async hear(message: FromPanel): Promise<void> {
    switch (message.kind) {
      case 'ready':
        this.isReady = true;
        return this.open();
      case 'select':
        this.view = message.view;
        return this.open();
      case 'run':
        if (this.view === 'result') return this.runAgain(message.entry);
        this.isRunWanted = true;
        return this.open();
      case 'cancel':
        if (this.view === 'result') {
          this.results.cancel();
        } else {
          this.cancel();
          this.tell(CANCELLED);
        }
        return;
      case 'openText':
        if (this.shownRun?.answer) await this.listings.show(this.shownRun.answer);
        return;
      case 'reveal':
        return this.reveal(message.place);
    }
  }

  private async open(): Promise<void> {
    if (!this.isReady) return;
    this.cancel();
    this.tell({ kind: 'open', view: this.view, isScript: this.shownRun?.isScript ?? false });
    if (this.view === 'result') {
      this.showResult();
      return;
    }
    if (this.view === 'timeline') {
      if (!this.isRunWanted) {
        this.tell({
          kind: 'notice',
          text: 'A timeline comes from running the program on the simulated device.',
          offersRun: true,
        });
        return;
      }
      this.isRunWanted = false;
      this.tell({ kind: 'notice', text: 'Running on the simulated device…', offersCancel: true });
    }
    await this.refresh();
  }

  private runAgain(chosen: string | undefined): Promise<void> {
    const run = this.shownRun;
    if (!run) return this.run({ command: 'lane.run', subject: this.subject });
    const entry = chosen ?? run.entry;
    const subject = entry === undefined ? run.request.subject : { uri: this.subject.uri, entry };
    return this.run({ ...run.request, subject });
  }

  private showResult(): void {
    if (!this.isReady || !this.panel) return;
    const run = this.shownRun;
    if (!run) {
      this.tell({ kind: 'notice', text: 'A result comes from running the program.', offersRun: true });
      return;
    }
    this.panel.title = `${run.title}${run.outcome && run.isStale ? ' (stale)' : ''}`;
    if (!run.outcome) {
      this.tell(run.isRunning ? { kind: 'notice', text: run.progress, offersCancel: true } : CANCELLED);
      return;
    }
    if (run.answer) this.subject = { uri: this.subject.uri, entry: this.subject.entry ?? run.entry };
    this.tell({ kind: 'draw', content: { view: 'result', title: run.title, outcome: run.outcome } });
    if (run.isStale)
      this.tell({ kind: 'notice', text: 'Stale: the program has changed since this run.', offersRun: true });
  }

  private followEdit(): void {
    if (!this.isReady || this.view === 'result') return;
    this.cancel();
    if (this.view === 'timeline')
      this.tell({ kind: 'notice', text: 'The program has changed.', offersRun: true });
    else if (this.panel?.visible) this.pause = setTimeout(() => void this.refresh(), PAUSE_MS);
  }

  private cancel(): void {
    clearTimeout(this.pause);
    this.request?.cancel();
  }

  private async refresh(): Promise<void> {
    this.request = new vscode.CancellationTokenSource();
    const { token } = this.request;
    let message: ToPanel;
    try {
      const uri = vscode.Uri.parse(this.subject.uri);
      // The server knows only open documents, and the panel may outlive the file's tab.
      if (uri.scheme === 'file') await vscode.workspace.openTextDocument(uri);
      const { entry, content } = await this.fetch(token);
      if (token.isCancellationRequested || !this.panel) return;
      // From now on by name, since edits move the position.
      this.subject = { uri: this.subject.uri, entry };
      this.panel.title = `Graph of ${entry} (${basename(uri.path)})`;
      message = { kind: 'draw', content };
    } catch (error) {
      message = { kind: 'notice', text: messageOf(error), offersRun: this.view === 'timeline' };
    }
    if (!token.isCancellationRequested) this.tell(message);
  }

  private async fetch(token: vscode.CancellationToken): Promise<{ entry: string; content: Content }> {
    const { subject, view } = this;
    if (view === 'graph') {
      const { entry, graph } = await this.server.execute('lane.graph', subject, token);
      if (!graph) throw new Error('This `lane` gives no graph. Update it.');
      return { entry, content: { view, graph } };
    }
    // The run comes first, since it takes `main` where the function at the cursor has parameters.
    const run =
      view === 'timeline'
        ? await this.server.execute('lane.lower', { ...subject, target: 'device', emit: 'timeline' }, token)
        : undefined;
    const lowered = { ...subject, entry: run?.entry ?? subject.entry };
    const { entry, text } = await this.server.execute('lane.lower', { ...lowered, emit: 'json' }, token);
    const plan = parseVersioned(text) as Plan;
    this.paths = [...new Set(plan.values.map((value) => value.path))];
    if (!run) return { entry, content: { view: 'plan', plan } };

    return { entry, content: { view: 'timeline', timeline: timelineOf(parseVersioned(run.text) as Trace) } };
  }

  private async reveal(place: Place): Promise<void> {
    const document = await vscode.workspace.openTextDocument(
      'uri' in place ? vscode.Uri.parse(place.uri) : this.uriOf(place.file),
    );
    let selection: vscode.Range;
    if ('uri' in place) {
      const { start, end } = place.range;
      selection = new vscode.Range(start.line, start.character, end.line, end.character);
    } else {
      const line = document.lineAt(Math.min(place.line, document.lineCount) - 1);
      selection = line.range.with(line.range.start.translate(0, line.firstNonWhitespaceCharacterIndex));
    }
    // The source must not open over the panel.
    const editors = vscode.window.visibleTextEditors.filter(
      (editor) => editor.document.languageId === 'lane',
    );
    const beside =
      this.panel?.viewColumn === vscode.ViewColumn.One ? vscode.ViewColumn.Two : vscode.ViewColumn.One;
    const viewColumn =
      (editors.find((editor) => editor.document === document) ?? editors[0])?.viewColumn ?? beside;
    await vscode.window.showTextDocument(document, { viewColumn, selection });
  }

  private uriOf(file: string): vscode.Uri {
    const subject = vscode.Uri.parse(this.subject.uri);
    if (file === subject.fsPath) return subject;
    const path = this.paths.find((it) => basename(it) === file) ?? file;
    // A buffer with no file has no real path.
    return isAbsolute(path) && path.endsWith('.lane') ? vscode.Uri.file(path) : subject;
  }

  private tell(message: ToPanel): void {
    void this.panel?.webview.postMessage(message);
  }
}

/** Holds nothing of the user's: that arrives in messages, and is set as text. */
function page(webview: vscode.Webview, dist: vscode.Uri): string {
  const nonce = randomUUID();
  const address = (name: string): string => webview.asWebviewUri(vscode.Uri.joinPath(dist, name)).toString();
  const policy = `default-src 'none'; base-uri 'none'; form-action 'none'; style-src ${webview.cspSource}; script-src 'nonce-${nonce}'`;
  return `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<link rel="stylesheet" href="${address('panel.css')}">
<link rel="stylesheet" href="${address('result.css')}">
<title>Lane Graph</title>
</head>
<body><script nonce="${nonce}" src="${address('panel.js')}"></script></body>
</html>`;
}
