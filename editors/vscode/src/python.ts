// Asks VS Code's Python extension which interpreters are selected.

import * as vscode from 'vscode';

/** The part of that extension's API that is used here. */
interface PythonApi {
  environments?: { getActiveEnvironmentPath(resource?: vscode.Uri): { path: string } };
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

/** There are none unless that extension is running. */
export function selectedInterpreters(): string[] {
  const extension = pythonExtension();
  const environments = extension?.isActive ? extension.exports?.environments : undefined;
  if (!environments) return [];
  const folders = vscode.workspace.workspaceFolders?.map((folder) => folder.uri) ?? [undefined];
  return folders.map((folder) => environments.getActiveEnvironmentPath(folder).path);
}
