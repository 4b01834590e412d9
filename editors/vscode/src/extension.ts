// Joins the parts, and gives each command its work.

import * as vscode from 'vscode';
import { LSPErrorCodes, ResponseError } from 'vscode-languageclient/node';
import type { Options, Subject } from './answers';
import { ClassColours } from './colours';
import { messageOf } from './errors';
import { Listings } from './listings';
import { Panel } from './panel';
import { isServedPython } from './python-documents';
import { Results } from './results';
import { Server } from './server';
import { taskProvider } from './tasks';

let running: Server | undefined;

export async function activate({ subscriptions, extensionUri }: vscode.ExtensionContext): Promise<void> {
  const server = new Server(subscriptions);
  const colours = new ClassColours(server, subscriptions);
  const listings = new Listings(subscriptions);
  const results = new Results(server, subscriptions);
  const panel = new Panel(server, results, listings, extensionUri, subscriptions);
  running = server;

  const list =
    (command: string, options: Options = {}) =>
    async (subject: Subject) =>
      listings.show(await server.execute(command, { ...subject, ...options }));
  const run = (subject: Subject & Options): Promise<void> =>
    panel.run({ command: 'lane.run', subject, target: subject.target });
  const verify = (subject: Subject): Promise<void> => panel.run({ command: 'lane.verify', subject });
  // The language client registers the server's `lane.*` commands, so those of the palette have another prefix.
  const atCursor: Record<string, (subject: Subject) => Promise<void>> = {
    showGraph: (subject) => panel.show(subject, 'graph'),
    showPlan: (subject) => panel.show(subject, 'plan'),
    showTimeline: (subject) => panel.show(subject, 'timeline'),
    run,
    runOnDevice: (subject) => run({ ...subject, target: 'device' }),
    verify,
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
      // A notification that has a button opens unfolded, so that all of its message is read.
      void vscode.window.showErrorMessage(messageOf(error), 'Show Log').then((choice) => {
        if (choice) server.log.show(true);
      });
    }
  };

  subscriptions.push(
    ...Object.entries(atCursor).map(([name, work]) =>
      vscode.commands.registerCommand(`lanekeeper.${name}`, (clicked: unknown) =>
        reportingFailure(() => work(subjectAtCursor(clicked, { orPython: work === verify }))),
      ),
    ),
    vscode.commands.registerCommand('lanekeeper.cancel', () => results.cancel()),
    vscode.commands.registerCommand('lanekeeper.restart', () => server.restartAloud()),
    vscode.commands.registerCommand('lanekeeper.showLog', () => server.log.show(true)),
    vscode.tasks.registerTaskProvider('lane', taskProvider),
  );
  await server.start({
    ...colours.middleware,
    // Lenses and code actions arrive here.
    executeCommand: (command, [given]: Subject[]) =>
      reportingFailure(() => {
        const subject = given ?? subjectAtCursor(undefined, { orPython: command === 'lane.verify' });
        if (command === 'lane.graph') return panel.show(subject, 'graph');
        if (command === 'lane.run') return run(subject);
        return command === 'lane.verify' ? verify(subject) : list(command)(subject);
      }),
  });
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

/** A button in an editor's title passes that editor's URI, and the editor need not be the active one. */
function subjectAtCursor(clicked: unknown, { orPython }: { orPython: boolean }): Subject {
  const isWanted = ({ document }: vscode.TextEditor): boolean =>
    (document.languageId === 'lane' || (orPython && isServedPython(document))) &&
    (!(clicked instanceof vscode.Uri) || clicked.toString() === document.uri.toString());
  const editor = [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors].find(
    (it) => it && isWanted(it),
  );
  if (!editor) throw new Error(`Open a .lane ${orPython ? 'or Python ' : ''}file first.`);
  const { line, character } = editor.selection.active;
  return { uri: editor.document.uri.toString(), position: { line, character } };
}
