// Joins the parts, and gives each command its work.

import * as vscode from 'vscode';
import { LSPErrorCodes, ResponseError } from 'vscode-languageclient/node';
import type { Options, Subject } from './answers';
import { ClassColours } from './colours';
import { messageOf } from './errors';
import { Listings } from './listings';
import { Panel } from './panel';
import { Server } from './server';
import { taskProvider } from './tasks';

let running: Server | undefined;

export async function activate({ subscriptions, extensionUri }: vscode.ExtensionContext): Promise<void> {
  const server = new Server(subscriptions);
  const colours = new ClassColours(server, subscriptions);
  const listings = new Listings(subscriptions);
  const panel = new Panel(server, extensionUri, subscriptions);
  running = server;

  const list =
    (command: string, options: Options = {}) =>
    async (subject: Subject) =>
      listings.show(await server.execute(command, { ...subject, ...options }));
  // The language client registers the server's `lane.*` commands, so those of the palette have another prefix.
  const atCursor: Record<string, (subject: Subject) => Promise<void>> = {
    showGraph: (subject) => panel.show(subject, 'graph'),
    showPlan: (subject) => panel.show(subject, 'plan'),
    showTimeline: (subject) => panel.show(subject, 'timeline'),
    run: list('lane.run'),
    runOnDevice: list('lane.run', { target: 'device' }),
    verify: list('lane.verify'),
    lowerForCpu: list('lane.lower'),
    lowerForDevice: list('lane.lower', { target: 'device' }),
    lowerToC: list('lane.lower', { emit: 'c' }),
  };
  const reportingFailure = async (work: () => Promise<void>): Promise<void> => {
    try {
      await work();
    } catch (error) {
      if (error instanceof ResponseError && error.code === LSPErrorCodes.RequestCancelled) return;
      server.log.error(messageOf(error));
      void vscode.window.showErrorMessage(messageOf(error));
    }
  };

  subscriptions.push(
    ...Object.entries(atCursor).map(([name, work]) =>
      vscode.commands.registerCommand(`lanekeeper.${name}`, (clicked: unknown) =>
        reportingFailure(() => work(subjectAtCursor(clicked))),
      ),
    ),
    vscode.commands.registerCommand('lanekeeper.restart', () => server.restart()),
    vscode.commands.registerCommand('lanekeeper.showLog', () => server.log.show(true)),
    vscode.tasks.registerTaskProvider('lane', taskProvider),
  );
  await server.start({
    ...colours.middleware,
    // Lenses and code actions arrive here.
    executeCommand: (command, [subject]: Subject[]) =>
      reportingFailure(() =>
        command === 'lane.graph'
          ? panel.show(subject ?? subjectAtCursor(), 'graph')
          : list(command)(subject ?? subjectAtCursor()),
      ),
  });
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

/** A button in an editor's title passes that editor's URI, and the editor need not be the active one. */
function subjectAtCursor(clicked?: unknown): Subject {
  const isWanted = ({ document }: vscode.TextEditor): boolean =>
    document.languageId === 'lane' &&
    (!(clicked instanceof vscode.Uri) || clicked.toString() === document.uri.toString());
  const editor = [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors].find(
    (it) => it && isWanted(it),
  );
  if (!editor) throw new Error('Open a .lane file first.');
  const { line, character } = editor.selection.active;
  return { uri: editor.document.uri.toString(), position: { line, character } };
}
