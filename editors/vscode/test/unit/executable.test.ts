import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { after, test } from 'node:test';
import { findLane } from '../../src/executable';

const home = mkdtempSync(join(tmpdir(), 'lane-path-'));
Object.assign(process.env, { HOME: home, PATH: join(home, 'bin'), CARGO_HOME: join(home, 'cargo') });
after(() => rmSync(home, { recursive: true }));

function program(name: string, script = 'echo lane 1.2.3'): string {
  const path = join(home, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return path;
}

test("the PATH comes before Cargo's folder, and with neither the message says how to install", async () => {
  await assert.rejects(findLane('', home), /not on the PATH.*cargo install/);
  const installed = program('cargo/bin/lane');
  assert.deepEqual(await findLane('', home), { path: installed, version: 'lane 1.2.3' });
  const onPath = program('bin/lane');
  assert.equal((await findLane('', home)).path, onPath);
});

test('a path may start from home or from the workspace', async () => {
  const path = program('my tools/lane');
  for (const setting of [path, '~/my tools/lane', '${workspaceFolder}/my tools/lane', 'my tools/lane']) {
    assert.equal((await findLane(setting, home)).path, path);
  }
  await assert.rejects(findLane('./lane', undefined), /no folder is open/);
});

test('what is not a working `lane` is named', async () => {
  await assert.rejects(findLane(home, home), /no program there/);
  await assert.rejects(findLane(program('other', 'echo hello'), home), /other is not Lanekeeper's/);
  await assert.rejects(findLane(program('broken', 'exit 3'), home), /broken does not run/);
});
