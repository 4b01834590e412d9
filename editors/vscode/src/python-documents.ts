// Serves Python documents beside the user's own Python server.

import * as vscode from 'vscode';
import {
  CodeActionRequest,
  CodeLensRequest,
  DidChangeTextDocumentNotification,
  DidCloseTextDocumentNotification,
  DidOpenTextDocumentNotification,
  HoverRequest,
  type FeatureState,
  type LanguageClient,
  type ServerCapabilities,
  type StaticFeature,
} from 'vscode-languageclient/node';

const DOCUMENTS = ['file', 'untitled'].map((scheme) => ({ language: 'python', scheme }));

export function isPythonEnabled(): boolean {
  return vscode.workspace.getConfiguration('lane').get<boolean>('python.enable', true);
}

export function isServedPython(document: vscode.TextDocument): boolean {
  return isPythonEnabled() && vscode.languages.match(DOCUMENTS, document) > 0;
}

/** Whether the user relies on Lanekeeper here, and so should hear that it cannot work. */
export function hasContracts(document: vscode.TextDocument): boolean {
  return document.languageId === 'lane' || (isServedPython(document) && /#\s*lane:/.test(document.getText()));
}

/** An older `lane` would read Python as Lane. */
export function readsPython(capabilities: ServerCapabilities | undefined): boolean {
  return (capabilities?.experimental as { python?: unknown } | undefined)?.python === true;
}

/**
 * The client's own selector would claim every feature of the server, and make it a rival formatter and source of
 * semantic tokens. This claims four: diagnostics, hover, code actions and lenses.
 */
export class PythonDocuments implements StaticFeature {
  constructor(private readonly client: LanguageClient) {}

  initialize(capabilities: ServerCapabilities): void {
    if (!isPythonEnabled() || !readsPython(capabilities)) return;
    const { client } = this;
    const { codeActionProvider, textDocumentSync } = capabilities;
    const forPython = <Options>(options: Options): { id: string; registerOptions: Options & Selecting } => ({
      id: 'python',
      registerOptions: { ...options, documentSelector: DOCUMENTS },
    });
    const syncKind = (typeof textDocumentSync === 'object' ? textDocumentSync.change : textDocumentSync) ?? 0;
    const actions = typeof codeActionProvider === 'object' ? codeActionProvider : {};
    client.getFeature(DidOpenTextDocumentNotification.method).register(forPython({}));
    client.getFeature(DidChangeTextDocumentNotification.method).register(forPython({ syncKind }));
    client.getFeature(DidCloseTextDocumentNotification.method).register(forPython({}));
    client.getFeature(HoverRequest.method).register(forPython({}));
    client.getFeature(CodeActionRequest.method).register(forPython(actions));
    client.getFeature(CodeLensRequest.method).register(forPython({}));
  }

  getState(): FeatureState {
    return { kind: 'static' };
  }

  fillClientCapabilities(): void {
    // The features that this extends declare their own.
  }

  clear(): void {
    // The client clears those features, with all that was registered.
  }
}

interface Selecting {
  documentSelector: typeof DOCUMENTS;
}
