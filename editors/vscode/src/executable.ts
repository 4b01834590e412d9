// Finds the `lane` program.

import { execFile } from 'node:child_process';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import which from 'which';
import { messageOf } from './errors';

const INSTALL =
  "Install it with `pip install .` or `cargo install --locked --path .` in Lanekeeper's source, or set `lane.path`.";
const PATIENCE_MS = 10_000;

export interface Executable {
  path: string;
  /** As in "lane 0.1.0". */
  version: string;
}

export interface Project {
  /** The workspace's folders. A relative `lane.path` starts from the first. */
  folders: string[];
  /** The Python interpreters that are selected for them. */
  interpreters: string[];
}

/**
 * `setting` is `lane.path`. Fails with a message that says what to do.
 *
 * This runs programs that the project holds, so the project must be trusted.
 */
export async function findLane(setting: string, project: Project): Promise<Executable> {
  if (setting.trim() === '') {
    const installed = await inEnvironments(project);
    if (installed) return installed;
  }
  const wanted = expand('lane.path', setting.trim() || 'lane', project.folders[0]);
  // An editor that a desktop started often lacks the shell's PATH.
  const cargoBin = join(process.env.CARGO_HOME ?? join(homedir(), '.cargo'), 'bin');
  const folders = [...(process.env.PATH ?? '').split(delimiter), cargoBin].filter(isAbsolute);
  const path = await which(wanted, { path: folders.join(delimiter), nothrow: true });
  if (path === null) {
    throw new Error(
      isAbsolute(wanted)
        ? `\`lane.path\` names ${wanted}, but there is no program there.`
        : `\`${wanted}\` is not on the PATH, in the project's Python environment or in ${cargoBin}. ${INSTALL}`,
    );
  }
  return identify(path);
}

/** A `lane` that does not work, as in an environment that was moved, gives way to the next. */
async function inEnvironments({ folders, interpreters }: Project): Promise<Executable | undefined> {
  const programFolders = (environment: string): string[] => [
    join(environment, 'bin'),
    join(environment, 'Scripts'),
  ];
  const active = [process.env.VIRTUAL_ENV ?? '', process.env.CONDA_PREFIX ?? ''];
  const local = folders.flatMap((folder) => [join(folder, '.venv'), join(folder, 'venv')]);
  const places = [
    ...active.flatMap(programFolders),
    // On Windows, conda keeps the interpreter one folder above its scripts.
    ...interpreters.flatMap((python) => [dirname(python), join(dirname(python), 'Scripts')]),
    ...local.flatMap(programFolders),
  ];
  for (const place of places.filter(isAbsolute)) {
    const path = await which(join(place, 'lane'), { nothrow: true });
    const lane = path === null ? undefined : await identify(path).catch(() => undefined);
    if (lane) return lane;
  }
  return undefined;
}

async function identify(path: string): Promise<Executable> {
  const { stdout } = await promisify(execFile)(path, ['--version'], { timeout: PATIENCE_MS }).catch(
    (error: unknown) => {
      throw new Error(`${path} does not run: ${messageOf(error)}`);
    },
  );
  if (!/^lane \d/.test(stdout)) throw new Error(`${path} is not Lanekeeper's \`lane\`. ${INSTALL}`);
  return { path, version: stdout.trim() };
}

/** Gives a bare name or an absolute path, for the setting that is called `name`. */
export function expand(name: string, setting: string, workspaceFolder: string | undefined): string {
  const path = setting.replace(/^~(?=[/\\])/, homedir).replace(/^\$\{workspaceFolder\}/, '.');
  if (isAbsolute(path) || basename(path) === path) return path;
  if (workspaceFolder === undefined) {
    throw new Error(
      `\`${name}\` is ${setting}, which starts from the workspace folder, but no folder is open.`,
    );
  }
  return resolve(workspaceFolder, path);
}
