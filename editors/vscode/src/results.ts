// The latest Run or Verify: its progress, its outcome, and whether the program has changed since it began.

import { basename } from 'node:path';
import * as vscode from 'vscode';
import { ResponseError } from 'vscode-languageclient/node';
import type { Answer, FailureData, Location, Options, Subject } from './answers';
import { messageOf } from './errors';
import type { Outcome } from './messages';
import { isServedPython } from './python-documents';
import { scriptOptions } from './scripts';
import type { Server } from './server';

export interface RunRequest {
  command: 'lane.run' | 'lane.verify';
  subject: Subject;
  target?: Options['target'];
}

export class Run {
  readonly uri: vscode.Uri;
  readonly isScript: boolean;
  readonly cancellation = new vscode.CancellationTokenSource();
  /** As in "Running main… 40%". */
  progress: string;
  /** The function that the server chose. */
  entry: string | undefined;
  answer: Answer | undefined;
  outcome: Outcome | undefined;
  /** The document and its imports, which are known only at the end. */
  sources: { uri: string }[];
  /** Every document that has changed since the start. */
  readonly edited = new Set<string>();

  constructor(readonly request: RunRequest) {
    this.uri = vscode.Uri.parse(request.subject.uri);
    this.sources = [request.subject];
    this.isScript = vscode.workspace.textDocuments.some(
      (document) => isServedPython(document) && document.uri.toString() === this.uri.toString(),
    );
    this.progress = request.command === 'lane.run' ? 'Running…' : 'Verifying…';
  }

  get isRunning(): boolean {
    return !this.outcome && !this.cancellation.token.isCancellationRequested;
  }

  get isStale(): boolean {
    return this.sources.some(({ uri }) => this.edited.has(vscode.Uri.parse(uri).toString()));
  }

  /** As in "Result of main (sales.lane)". */
  get title(): string {
    const noun = this.request.command === 'lane.run' ? 'Result' : 'Verification';
    const file = basename(this.uri.path);
    const subject = this.entry === undefined || this.isScript ? file : `${this.entry} (${file})`;
    return `${noun} of ${subject}${this.request.target === 'device' ? ' on the simulated device' : ''}`;
  }
}

/** Starting a run cancels the one before it, so an older result never replaces a newer. */
export class Results {
  latest: Run | undefined;
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private readonly failures = vscode.languages.createDiagnosticCollection('lane run');
  private readonly status = vscode.window.createStatusBarItem('lane.run', vscode.StatusBarAlignment.Left);

  constructor(
    private readonly server: Server,
    subscriptions: vscode.ExtensionContext['subscriptions'],
  ) {
    this.status.name = 'Lanekeeper Run';
    this.status.command = 'lanekeeper.cancel';
    this.status.backgroundColor = new vscode.ThemeColor('statusBarItem.warningBackground');
    const watcher = vscode.workspace.createFileSystemWatcher('**/*.{lane,py}', true);
    const noteOnDisk = (uri: vscode.Uri): void => {
      // An open document is read from its buffer, so saving it changes nothing.
      const isOpen = vscode.workspace.textDocuments.some((it) => it.uri.toString() === uri.toString());
      if (!isOpen) this.noteEdit(uri);
    };
    subscriptions.push(
      this.changed,
      this.failures,
      this.status,
      watcher,
      watcher.onDidChange(noteOnDisk),
      watcher.onDidDelete(noteOnDisk),
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (contentChanges.length > 0) this.noteEdit(document.uri);
      }),
    );
  }

  async start(request: RunRequest): Promise<void> {
    this.latest?.cancellation.cancel();
    this.failures.clear();
    const run = new Run(request);
    this.latest = run;
    this.announce();
    try {
      const answer = await this.execute(run);
      if (!run.isRunning) return;
      run.answer = answer;
      run.entry = answer.entry;
      run.sources = answer.sources ?? run.sources;
      run.outcome = { kind: 'answer', text: answer.text, plots: answer.plots };
    } catch (error) {
      if (!run.isRunning) return;
      this.fail(run, error);
    }
    this.announce();
  }

  cancel(): void {
    if (!this.latest?.isRunning) return;
    this.latest.cancellation.cancel();
    this.announce();
  }

  private async execute(run: Run): Promise<Answer> {
    const { command, subject, target } = run.request;
    // The server knows only open documents, and a result may outlive the file's tab.
    if (run.uri.scheme === 'file') await vscode.workspace.openTextDocument(run.uri);
    const options = run.isScript ? await scriptOptions(run.uri) : { target };
    return this.server.execute(command, { ...subject, ...options }, run.cancellation.token, (progress) => {
      run.progress = progress;
      if (run.isRunning) this.announce();
    });
  }

  private fail(run: Run, error: unknown): void {
    const message = messageOf(error);
    this.server.log.error(message);
    // An older `lane` sends only the message.
    const data = (error instanceof ResponseError ? error.data : undefined) as FailureData | undefined;
    const locations = data?.locations ?? [];
    const reason = (locations.length > 0 ? data?.reason : undefined) ?? message;
    run.entry = data?.entry;
    run.sources = data?.sources ?? run.sources;
    run.outcome = { kind: 'failure', reason, locations, choices: data?.choices ?? [] };
    // After an edit the places may have moved.
    if (!run.isStale) this.mark(run, reason, locations.map(toEditorLocation));
  }

  /** Underlines the failing place and, if that is in an import, the call that leads there. */
  private mark(run: Run, reason: string, locations: vscode.Location[]): void {
    const inOwnFile = locations.find(({ uri }) => uri.toString() === run.uri.toString());
    for (const marked of new Set([locations[0], inOwnFile])) {
      if (!marked) continue;
      const diagnostic = new vscode.Diagnostic(marked.range, `The run failed: ${reason}`);
      diagnostic.source = 'lane run';
      diagnostic.relatedInformation = locations
        .map(
          (at, index) => new vscode.DiagnosticRelatedInformation(at, index ? 'called here' : 'failed here'),
        )
        .filter(({ location }) => location !== marked);
      this.failures.set(marked.uri, [diagnostic]);
    }
  }

  private noteEdit(uri: vscode.Uri): void {
    const run = this.latest;
    if (!run || run.edited.has(uri.toString())) return;
    run.edited.add(uri.toString());
    if (!run.isStale) return;
    this.failures.clear();
    this.announce();
  }

  private announce(): void {
    const isRunning = this.latest?.isRunning ?? false;
    this.status.text = `$(debug-stop) Cancel: ${this.latest?.progress ?? ''}`;
    if (isRunning) this.status.show();
    else this.status.hide();
    void vscode.commands.executeCommand('setContext', 'lanekeeper.isRunning', isRunning);
    this.changed.fire();
  }
}

function toEditorLocation({ uri, range: { start, end } }: Location): vscode.Location {
  const range = new vscode.Range(start.line, start.character, end.line, end.character);
  return new vscode.Location(vscode.Uri.parse(uri), range);
}
