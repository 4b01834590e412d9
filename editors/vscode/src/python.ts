// Asks VS Code's Python extension which interpreters are selected.

import * as vscode from 'vscode';

/** The part of that extension's API that is used here. */
interface PythonApi {
  environments?: { getActiveEnvironmentPath(resource?: vscode.Uri): { path: string } };
}

/** Starting that extension takes seconds, so it is asked only if it is running already. */
export function selectedInterpreters(): string[] {
  const extension = vscode.extensions.getExtension<PythonApi | undefined>('ms-python.python');
  const environments = extension?.isActive ? extension.exports?.environments : undefined;
  if (!environments) return [];
  const folders = vscode.workspace.workspaceFolders?.map((folder) => folder.uri) ?? [undefined];
  return folders.map((folder) => environments.getActiveEnvironmentPath(folder).path);
}
