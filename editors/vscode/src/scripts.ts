// What Verify needs for a Python script.

import * as vscode from 'vscode';
import type { Options } from './answers';
import { expand } from './executable';
import { selectedInterpreter } from './python';

export async function scriptOptions(script: vscode.Uri): Promise<Options> {
  const settings = vscode.workspace.getConfiguration('lane.python', script);
  const path = settings.get<unknown>('path') ?? '';
  if (typeof path !== 'string') throw new Error('`lane.python.path` must be a string.');
  const folder = vscode.workspace.getWorkspaceFolder(script) ?? vscode.workspace.workspaceFolders?.[0];
  const pythonPath = path.trim()
    ? expand('lane.python.path', path.trim(), folder?.uri.fsPath)
    : await selectedInterpreter(script);
  return { pythonPath, args: settings.get<string[]>('args', []) };
}
