// Shows the text of an answer beside the source.

import * as vscode from 'vscode';
import type { Answer } from './answers';

const SCHEME = 'lane-listing';

/** A listing is read-only, and changes with its command and not when a file watcher notices. */
export class Listings implements vscode.TextDocumentContentProvider {
  private readonly texts = new Map<string, string>();
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;

  constructor(subscriptions: vscode.ExtensionContext['subscriptions']) {
    subscriptions.push(
      this.changed,
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      vscode.workspace.onDidCloseTextDocument((document) => this.texts.delete(document.uri.toString())),
    );
  }

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.texts.get(uri.toString()) ?? 'This listing is gone. Run its command again.\n';
  }

  async show(answer: Answer): Promise<void> {
    let uri = vscode.Uri.parse(answer.uri);
    // C opens as the file itself, where the editor finds its header.
    if (!uri.path.endsWith('.c')) {
      uri = uri.with({ scheme: SCHEME });
      this.texts.set(uri.toString(), answer.text);
      this.changed.fire(uri);
    }
    await vscode.window.showTextDocument(uri, { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true });
  }
}
