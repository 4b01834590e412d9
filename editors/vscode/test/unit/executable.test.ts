import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { after, test } from 'node:test';
import { findLane } from '../../src/executable';

const home = mkdtempSync(join(tmpdir(), 'lane-path-'));
Object.assign(process.env, { HOME: home, PATH: join(home, 'bin'), CARGO_HOME: join(home, 'cargo') });
delete process.env.VIRTUAL_ENV;
delete process.env.CONDA_PREFIX;
const project = { folders: [home], interpreters: [] };
after(() => rmSync(home, { recursive: true }));

function program(name: string, script = 'echo lane 1.2.3'): string {
  const path = join(home, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return path;
}

test("the PATH comes before Cargo's folder, and with neither the message says how to install", async () => {
  await assert.rejects(findLane('', project), /not on the PATH.*cargo install/);
  const installed = program('cargo/bin/lane');
  assert.deepEqual(await findLane('', project), { path: installed, version: 'lane 1.2.3' });
  const onPath = program('bin/lane');
  assert.equal((await findLane('', project)).path, onPath);
});

test('a path may start from home or from the workspace', async () => {
  const path = program('my tools/lane');
  for (const setting of [path, '~/my tools/lane', '${workspaceFolder}/my tools/lane', 'my tools/lane']) {
    assert.equal((await findLane(setting, project)).path, path);
  }
  await assert.rejects(findLane('./lane', { folders: [], interpreters: [] }), /no folder is open/);
});

test('what is not a working `lane` is named', async () => {
  await assert.rejects(findLane(home, project), /no program there/);
  await assert.rejects(findLane(program('other', 'echo hello'), project), /other is not Lanekeeper's/);
  await assert.rejects(findLane(program('broken', 'exit 3'), project), /broken does not run/);
});

test('each Python environment comes before the next, and the setting before them all', async (context) => {
  context.after(() => {
    delete process.env.VIRTUAL_ENV;
    delete process.env.CONDA_PREFIX;
  });
  Object.assign(process.env, { VIRTUAL_ENV: join(home, 'active'), CONDA_PREFIX: join(home, 'conda') });
  const python = {
    folders: [join(home, 'first'), join(home, 'second')],
    interpreters: ['python', join(home, 'selected/bin/python'), join(home, 'windows/python.exe')],
  };
  const onPath = program('bin/lane');
  assert.equal((await findLane('', python)).path, onPath);
  const lastToFirst = [
    'second/.venv/Scripts',
    'first/venv/bin',
    'first/.venv/bin',
    'windows/Scripts',
    'selected/bin',
    'conda/bin',
    'active/bin',
  ];
  for (const folder of lastToFirst) {
    const path = program(`${folder}/lane`);
    assert.equal((await findLane('', python)).path, path);
  }
  assert.equal((await findLane('lane', python)).path, onPath);
});

test("an environment's `lane` that does not work gives way to the one on the PATH", async () => {
  const onPath = program('bin/lane');
  program('moved/.venv/bin/lane', 'exit 127');
  program('moved/venv/bin/lane', 'echo hello');
  assert.equal((await findLane('', { folders: [join(home, 'moved')], interpreters: [] })).path, onPath);
});
