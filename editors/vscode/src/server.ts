// The life of `lane lsp`: starting it, its settings, its status, and its commands.

import * as vscode from 'vscode';
import {
  DidChangeConfigurationNotification,
  ExecuteCommandRequest,
  LanguageClient,
  RevealOutputChannelOn,
  State,
  type Middleware,
} from 'vscode-languageclient/node';
import type { Answer, Options, Subject } from './answers';
import { messageOf } from './errors';
import { findLane, type Executable } from './executable';
import { selectedInterpreters, startPythonExtension } from './python';

const DOCUMENTS = ['file', 'untitled'].map((scheme) => ({ language: 'lane', scheme }));
const SERVER_SETTINGS = ['inlayHints', 'codeLens', 'originHints', 'warnings'];
const UNTRUSTED = '`lane` does not run in Restricted Mode. Trust the workspace to use it.';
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

  constructor(subscriptions: vscode.ExtensionContext['subscriptions']) {
    this.status.name = 'Lanekeeper';
    subscriptions.push(
      this.log,
      this.status,
      this.stopped,
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.restart()),
      vscode.workspace.onDidChangeConfiguration((change) => this.reconfigure(change)),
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
  ): Promise<Answer> {
    await this.settled;
    if (!vscode.workspace.isTrusted) throw new Error(UNTRUSTED);
    if (!this.client?.isRunning()) throw new Error('The server is not running. Try "Lane: Restart Server".');
    const params = { command, arguments: [{ ...argument, show: false }] };
    return (await this.client.sendRequest(ExecuteCommandRequest.type, params, token)) as Answer;
  }

  private async launch(): Promise<void> {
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
    } catch (error) {
      void this.explain(messageOf(error));
    }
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
    if (change.affectsConfiguration('lane.path')) return this.restart();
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

  private async explain(reason: string): Promise<void> {
    this.log.error(reason);
    this.showStatus('lane did not start', vscode.LanguageStatusSeverity.Error);
    const choice = await vscode.window.showErrorMessage(
      `Lanekeeper cannot start. ${reason}`,
      'Set Path',
      'Try Again',
    );
    if (choice === 'Set Path')
      await vscode.commands.executeCommand('workbench.action.openSettings', 'lane.path');
    if (choice === 'Try Again') await this.restart();
  }
}
