// Builds `dist/`: the extension, the panel, and the licences of all that they hold.

import { buildSync, type BuildOptions } from 'esbuild';
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const BUNDLES: BuildOptions[] = [
  { entryPoints: ['src/extension.ts'], platform: 'node', external: ['vscode'] },
  { entryPoints: { panel: 'webview/main.ts' }, platform: 'browser' },
  { entryPoints: ['webview/panel.css', 'webview/result.css'] },
];

function notice(folder: string): string {
  const licence = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  if (licence === undefined) throw new Error(`${folder} is bundled, but has no licence file.`);
  return `== ${folder.replace(/.*node_modules\//, '')}\n\n${readFileSync(join(folder, licence), 'utf8')}`;
}

rmSync('dist', { recursive: true, force: true });
const inputs = BUNDLES.flatMap((options) => {
  const built = buildSync({
    ...options,
    bundle: true,
    minify: true,
    target: 'es2023',
    outdir: 'dist',
    metafile: true,
  });
  return Object.keys(built.metafile.inputs);
});
const packages = new Set(inputs.flatMap((path) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
writeFileSync('dist/NOTICES.txt', [...packages].sort().map(notice).join('\n'));
for (const name of ['LICENSE-MIT', 'LICENSE-APACHE']) copyFileSync(join('../..', name), join('dist', name));
