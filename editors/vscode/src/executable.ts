// Finds the `lane` program.

import { execFile } from 'node:child_process';
import { homedir } from 'node:os';
import { basename, delimiter, isAbsolute, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import which from 'which';
import { messageOf } from './errors';

const INSTALL =
  "Install it with `cargo install --locked --path .` in Lanekeeper's source, or set `lane.path`.";
const PATIENCE_MS = 10_000;

export interface Executable {
  path: string;
  /** As in "lane 0.1.0". */
  version: string;
}

/** `setting` is `lane.path`. Fails with a message that says what to do. */
export async function findLane(setting: string, workspaceFolder: string | undefined): Promise<Executable> {
  const wanted = expand(setting.trim() || 'lane', workspaceFolder);
  // An editor that a desktop started often lacks the shell's PATH.
  const cargoBin = join(process.env.CARGO_HOME ?? join(homedir(), '.cargo'), 'bin');
  const folders = [...(process.env.PATH ?? '').split(delimiter), cargoBin].filter(isAbsolute);
  const path = await which(wanted, { path: folders.join(delimiter), nothrow: true });
  if (path === null) {
    throw new Error(
      isAbsolute(wanted)
        ? `\`lane.path\` names ${wanted}, but there is no program there.`
        : `\`${wanted}\` is not on the PATH or in ${cargoBin}. ${INSTALL}`,
    );
  }
  const { stdout } = await promisify(execFile)(path, ['--version'], { timeout: PATIENCE_MS }).catch(
    (error: unknown) => {
      throw new Error(`${path} does not run: ${messageOf(error)}`);
    },
  );
  if (!/^lane \d/.test(stdout)) throw new Error(`${path} is not Lanekeeper's \`lane\`. ${INSTALL}`);
  return { path, version: stdout.trim() };
}

/** Gives a bare name or an absolute path. */
function expand(setting: string, workspaceFolder: string | undefined): string {
  const path = setting.replace(/^~(?=[/\\])/, homedir).replace(/^\$\{workspaceFolder\}/, '.');
  if (isAbsolute(path) || basename(path) === path) return path;
  if (workspaceFolder === undefined) {
    throw new Error(
      `\`lane.path\` is ${setting}, which starts from the workspace folder, but no folder is open.`,
    );
  }
  return resolve(workspaceFolder, path);
}
