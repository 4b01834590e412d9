// A code-server of the tests' own, on loopback, with the packed extension and nothing of the user's.

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';

/** A conda environment that has code-server. */
const PREFIX = process.env.LANE_CODE_SERVER ?? join(homedir(), '.cache/lanekeeper-ci/editors');
const VSIX = resolve('lanekeeper.vsix');

export interface CodeServer {
  host: string;
  stop: () => Promise<void>;
}

export function required(path: string, remedy: string): string {
  if (!existsSync(path)) throw new Error(`${path} is missing. ${remedy}`);
  return path;
}

export function writeWithFolders(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

/** All that it writes goes under `home`. The extension looks for programs in `programs` first. */
export async function startCodeServer(home: string, programs: string, settings: object): Promise<CodeServer> {
  // The wrapper script would put another process between us and the server.
  const node = join(PREFIX, 'bin/node');
  const entry = required(
    join(PREFIX, 'share/code-server/out/node/entry.js'),
    'Run .ci/run, or set LANE_CODE_SERVER.',
  );
  writeWithFolders(join(home, 'config.yaml'), 'auth: none\n');
  writeWithFolders(join(home, 'user/User/settings.json'), JSON.stringify(settings));
  // Extensions get the environment of a login shell, and /etc/profile may reset the PATH.
  writeWithFolders(join(home, '.profile'), `export PATH='${programs}':"$PATH"\n`);
  const common = [
    entry,
    '--config',
    join(home, 'config.yaml'),
    '--user-data-dir',
    join(home, 'user'),
    '--extensions-dir',
    join(home, 'extensions'),
  ];
  const env = { HOME: home, PATH: `${programs}:/usr/bin:/bin`, SHELL: '/bin/sh', EXTENSIONS_GALLERY: '{}' };
  execFileSync(node, [...common, '--install-extension', required(VSIX, 'Run `npm run package`.')], { env });

  const quiet = ['telemetry', 'update-check', 'getting-started-override', 'proxy'].map(
    (part) => `--disable-${part}`,
  );
  // In a process group of its own, so that one signal also ends its extension hosts and their servers.
  const server = spawn(node, [...common, '--bind-addr', '127.0.0.1:0', ...quiet], {
    env,
    detached: true,
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const exited = once(server, 'exit');
  const kill = (): void => {
    if (server.pid !== undefined && server.exitCode === null && server.signalCode === null)
      process.kill(-server.pid, 'SIGKILL');
  };
  process.once('exit', kill);
  let output = '';
  for await (const line of createInterface(server.stdout)) {
    output += `${line}\n`;
    const host = /listening on http:\/\/(127\.0\.0\.1:\d+)/.exec(line)?.[1];
    if (host === undefined) continue;
    setImmediate(() => server.stdout.resume());
    const stop = async (): Promise<void> => {
      kill();
      await exited;
    };
    return { host, stop };
  }
  throw new Error(`code-server ended before it listened:\n${output}`);
}
