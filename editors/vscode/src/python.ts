// Asks VS Code's Python extension which interpreters are selected.

import { isAbsolute } from 'node:path';
import * as vscode from 'vscode';

/** The part of that extension's API that is used here. */
interface PythonApi {
  environments?: {
    getActiveEnvironmentPath(resource?: vscode.Uri): { path: string };
    resolveEnvironment(path: { path: string }): Promise<{ executable: { uri?: vscode.Uri } } | undefined>;
  };
}

const pythonExtension = (): vscode.Extension<PythonApi | undefined> | undefined =>
  vscode.extensions.getExtension<PythonApi | undefined>('ms-python.python');

/** Starts that extension, which takes seconds. Gives false if it is absent, runs already or fails. */
export async function startPythonExtension(): Promise<boolean> {
  const extension = pythonExtension();
  if (!extension || extension.isActive) return false;
  return extension.activate().then(
    () => true,
    () => false,
  );
}

function activeEnvironments(): PythonApi['environments'] {
  const extension = pythonExtension();
  return extension?.isActive ? extension.exports?.environments : undefined;
}

/** There are none unless that extension is running. */
export function selectedInterpreters(): string[] {
  const environments = activeEnvironments();
  if (!environments) return [];
  const folders = vscode.workspace.workspaceFolders?.map((folder) => folder.uri) ?? [undefined];
  return folders.map((folder) => environments.getActiveEnvironmentPath(folder).path);
}

/** The interpreter that is selected for this file. That extension says `python` if there is none. */
export async function selectedInterpreter(file: vscode.Uri): Promise<string | undefined> {
  await startPythonExtension();
  const environments = activeEnvironments();
  const active = environments?.getActiveEnvironmentPath(file);
  if (!active || !isAbsolute(active.path)) return undefined;
  // The path may be that of the environment's folder.
  return (await environments?.resolveEnvironment(active))?.executable.uri?.fsPath ?? active.path;
}
