// The life of `lane lsp`: starting it, its settings, its status, and its commands.

import { randomUUID } from 'node:crypto';
import * as vscode from 'vscode';
import {
  DidChangeConfigurationNotification,
  ExecuteCommandRequest,
  LanguageClient,
  RevealOutputChannelOn,
  State,
  WorkDoneProgress,
  type Middleware,
} from 'vscode-languageclient/node';
import type { Answer, Options, Subject } from './answers';
import { messageOf } from './errors';
import { findLane, type Executable } from './executable';
import { selectedInterpreters, startPythonExtension } from './python';
import { hasContracts, isPythonEnabled, PythonDocuments, readsPython } from './python-documents';

const DOCUMENTS = ['file', 'untitled'].map((scheme) => ({ language: 'lane', scheme }));
const SERVER_SETTINGS = ['inlayHints', 'codeLens', 'originHints', 'warnings'];
const UNTRUSTED = '`lane` does not run in Restricted Mode. Trust the workspace to use it.';
const TOO_OLD = 'This `lane` is too old to check Python. Update it.';
const SHOW_LOG: vscode.Command = { title: 'Show Log', command: 'lanekeeper.showLog' };

/** Every `lane` that the extension starts comes from here, so none runs in an untrusted workspace. */
export async function trustedLane(): Promise<Executable> {
  if (!vscode.workspace.isTrusted) throw new Error(UNTRUSTED);
  const setting = vscode.workspace.getConfiguration('lane').get<unknown>('path') ?? '';
  if (typeof setting !== 'string') throw new Error('`lane.path` must be a string.');
  const folders = (vscode.workspace.workspaceFolders ?? []).map((folder) => folder.uri.fsPath);
  const find = (): Promise<Executable> =>
    findLane(setting, { folders, interpreters: selectedInterpreters() });
  return find().catch(async (error: unknown) => {
    if (setting.trim() === '' && (await startPythonExtension())) return find();
    throw error;
  });
}

/** Opens the tab whose `lane.path` counts. A remote window's User tab lacks it, since it belongs to the machine. */
async function openPathSetting(): Promise<void> {
  const isInWorkspace =
    vscode.workspace.getConfiguration('lane').inspect('path')?.workspaceValue !== undefined;
  const ofMachine = vscode.env.remoteName === undefined ? 'openGlobalSettings' : 'openRemoteSettings';
  const command = isInWorkspace ? 'openWorkspaceSettings' : ofMachine;
  await vscode.commands.executeCommand(`workbench.action.${command}`, { query: '@id:lane.path' });
}

function serverSettings(): Record<string, unknown> {
  const settings = vscode.workspace.getConfiguration('lane');
  return Object.fromEntries(SERVER_SETTINGS.map((key) => [key, settings.get(key)]));
}

export class Server {
  readonly log = vscode.window.createOutputChannel('Lanekeeper', { log: true });
  private readonly status = vscode.languages.createLanguageStatusItem('lane.server', { language: 'lane' });
  private readonly stopped = new vscode.EventEmitter<void>();
  readonly onDidStop = this.stopped.event;
  private client: LanguageClient | undefined;
  private middleware: Middleware = {};
  /** Starts and stops take turns, so that two restarts never leave two servers. */
  private settled = Promise.resolve();
  private restarts = 0;
  /** A fault that the user has not heard of, since no document in sight had contracts. */
  private unexplained: string | undefined;
  /** Whether the start waits for a `.lane` document, because Python is turned off. */
  private isDeferred = false;

  constructor(subscriptions: vscode.ExtensionContext['subscriptions']) {
    this.status.name = 'Lanekeeper';
    subscriptions.push(
      this.log,
      this.status,
      this.stopped,
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.restart()),
      vscode.workspace.onDidChangeConfiguration((change) => this.reconfigure(change)),
      vscode.workspace.onDidOpenTextDocument((document) => {
        if (this.isDeferred && hasContracts(document)) void this.restart();
      }),
      vscode.window.onDidChangeVisibleTextEditors(() => this.explainIfNeeded()),
      vscode.workspace.onDidSaveTextDocument(() => this.explainIfNeeded()),
    );
  }

  start(middleware: Middleware): Promise<void> {
    this.middleware = middleware;
    return this.restart();
  }

  restart(): Promise<void> {
    // Granting trust may change `lane.path` too. Of the restarts that wait together, the last is enough.
    const turn = ++this.restarts;
    this.settled = this.stop().then(() => (turn === this.restarts ? this.launch() : undefined));
    return this.settled;
  }

  /** The user asked for this restart, and so hears of a fault whatever is open. */
  async restartAloud(): Promise<void> {
    await this.restart();
    void this.explain();
  }

  stop(): Promise<void> {
    this.settled = this.settled.then(async () => {
      const client = this.client;
      this.client = undefined;
      // A server that has crashed or hangs cannot be shut down politely, and the client then ends it.
      await client?.dispose().catch((error: unknown) => this.log.warn(messageOf(error)));
    });
    return this.settled;
  }

  /** The extension shows every answer itself. */
  async execute(
    command: string,
    argument: Subject & Options,
    token?: vscode.CancellationToken,
    onProgress?: (progress: string) => void,
  ): Promise<Answer> {
    await this.settled;
    if (!vscode.workspace.isTrusted) throw new Error(UNTRUSTED);
    const { client } = this;
    if (!client?.isRunning()) throw new Error('The server is not running. Try "Lane: Restart Server".');
    const workDoneToken = onProgress && randomUUID();
    let title = '';
    const listener =
      workDoneToken &&
      client.onProgress(WorkDoneProgress.type, workDoneToken, (step) => {
        if (step.kind === 'begin') title = step.title;
        if (step.kind !== 'end') onProgress(`${title}…${step.percentage ? ` ${step.percentage}%` : ''}`);
      });
    const params = { command, arguments: [{ ...argument, show: false }], workDoneToken };
    try {
      return (await client.sendRequest(ExecuteCommandRequest.type, params, token)) as Answer;
    } finally {
      listener?.dispose();
    }
  }

  private async launch(): Promise<void> {
    this.unexplained = undefined;
    this.isDeferred = !isPythonEnabled() && !vscode.workspace.textDocuments.some(hasContracts);
    if (this.isDeferred) return;
    if (!vscode.workspace.isTrusted) {
      this.showStatus('lane is off in Restricted Mode', vscode.LanguageStatusSeverity.Warning, {
        title: 'Manage Trust',
        command: 'workbench.trust.manage',
      });
      return;
    }
    try {
      const lane = await trustedLane();
      this.log.info(`Starting ${lane.path} (${lane.version}).`);
      this.client = this.createClient(lane);
      await this.client.start();
      if (!readsPython(this.client.initializeResult?.capabilities)) this.unexplained = TOO_OLD;
    } catch (error) {
      this.log.error(messageOf(error));
      this.showStatus('lane did not start', vscode.LanguageStatusSeverity.Error);
      this.unexplained = `Lanekeeper cannot start. ${messageOf(error)}`;
    }
    this.explainIfNeeded();
  }

  /** Any Python file wakes the extension, and most of them have nothing to do with Lanekeeper. */
  private explainIfNeeded(): void {
    if (this.unexplained === undefined) return;
    const isAffected = ({ document }: vscode.TextEditor): boolean =>
      (this.unexplained !== TOO_OLD || document.languageId === 'python') && hasContracts(document);
    if (vscode.window.visibleTextEditors.some(isAffected)) void this.explain();
  }

  private createClient(lane: Executable): LanguageClient {
    const client = new LanguageClient(
      'lane',
      'Lanekeeper',
      { command: lane.path, args: ['lsp'] },
      {
        documentSelector: DOCUMENTS,
        diagnosticCollectionName: 'lane',
        initializationOptions: serverSettings,
        outputChannel: this.log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        middleware: this.middleware,
      },
    );
    client.registerFeature(new PythonDocuments(client));
    client.onDidChangeState(({ newState }) => {
      if (newState === State.Running)
        this.showStatus(lane.version, vscode.LanguageStatusSeverity.Information);
      if (newState === State.Stopped) {
        this.showStatus('lane has stopped', vscode.LanguageStatusSeverity.Error);
        this.stopped.fire();
      }
    });
    return client;
  }

  /** The name of each bit in a semantic token's modifiers. */
  get tokenModifiers(): string[] {
    return this.client?.initializeResult?.capabilities.semanticTokensProvider?.legend.tokenModifiers ?? [];
  }

  private async reconfigure(change: vscode.ConfigurationChangeEvent): Promise<void> {
    if (['lane.path', 'lane.python.enable'].some((key) => change.affectsConfiguration(key)))
      return this.restart();
    await this.settled;
    if (
      this.client?.isRunning() &&
      SERVER_SETTINGS.some((key) => change.affectsConfiguration(`lane.${key}`))
    ) {
      const settings = { lane: serverSettings() };
      await this.client.sendNotification(DidChangeConfigurationNotification.type, { settings });
    }
  }

  private showStatus(text: string, severity: vscode.LanguageStatusSeverity, command = SHOW_LOG): void {
    Object.assign(this.status, { text, severity, command });
  }

  private async explain(): Promise<void> {
    const fault = this.unexplained;
    if (fault === undefined) return;
    this.unexplained = undefined;
    const choice = await vscode.window.showErrorMessage(fault, 'Set Path', 'Try Again');
    if (choice === 'Set Path') await openPathSetting();
    if (choice === 'Try Again') await this.restartAloud();
  }
}
