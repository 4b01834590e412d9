// The task "lane: check", which finds the problems of files that are not open.

import * as vscode from 'vscode';
import { trustedLane } from './server';

async function checkTask(
  definition: vscode.TaskDefinition,
  scope: vscode.WorkspaceFolder | vscode.TaskScope,
): Promise<vscode.Task> {
  const path = typeof definition.path === 'string' ? definition.path : '.';
  const execution = new vscode.ProcessExecution((await trustedLane()).path, [
    'check',
    '--format',
    'short',
    '--',
    path,
  ]);
  const task = new vscode.Task(definition, scope, 'check', 'lane', execution, '$lane');
  task.group = vscode.TaskGroup.Build;
  return task;
}

export const taskProvider: vscode.TaskProvider = {
  async provideTasks() {
    // VS Code asks in every workspace, whatever its language.
    const [program] = await vscode.workspace.findFiles('**/*.lane', undefined, 1);
    const folders = program ? (vscode.workspace.workspaceFolders ?? []) : [];
    return Promise.all(folders.map((folder) => checkTask({ type: 'lane' }, folder)));
  },
  resolveTask: (task) => checkTask(task.definition, task.scope ?? vscode.TaskScope.Workspace),
};
