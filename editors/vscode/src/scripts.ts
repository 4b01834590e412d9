// Verify, for a Python script.

import { basename } from 'node:path';
import * as vscode from 'vscode';
import type { Answer, Options } from './answers';
import { expand } from './executable';
import { selectedInterpreter } from './python';
import type { Server } from './server';

/** A script may run for long, so its progress is a notification, with the Cancel button in sight. */
export async function verifyScript(server: Server, script: vscode.Uri): Promise<Answer> {
  const title = `Verifying ${basename(script.path)}`;
  return vscode.window.withProgress(
    { title, location: vscode.ProgressLocation.Notification, cancellable: true },
    async (progress, token) => {
      const argument = { uri: script.toString(), ...(await optionsFor(script)) };
      let shown = 0;
      return server.execute('lane.verify', argument, token, (percentage) => {
        progress.report({ increment: percentage - shown });
        shown = percentage;
      });
    },
  );
}

async function optionsFor(script: vscode.Uri): Promise<Options> {
  const settings = vscode.workspace.getConfiguration('lane.python', script);
  const path = settings.get<unknown>('path') ?? '';
  if (typeof path !== 'string') throw new Error('`lane.python.path` must be a string.');
  const folder = vscode.workspace.getWorkspaceFolder(script) ?? vscode.workspace.workspaceFolders?.[0];
  const pythonPath = path.trim()
    ? expand('lane.python.path', path.trim(), folder?.uri.fsPath)
    : await selectedInterpreter(script);
  return { pythonPath, args: settings.get<string[]>('args', []) };
}
