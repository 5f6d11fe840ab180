// Builds the last release from the repository's history, so that tests can store things with it.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe } from 'vitest';
import { ROOT } from './project.js';

const COMMIT = '9725baa';

/** `define` is given a function that runs that release's command in a project. A copy without the history skips it. */
export function withRelease(name, define) {
  describe.skipIf(spawnSync('git', ['cat-file', '-e', COMMIT], { cwd: ROOT }).status !== 0)(name, () => {
    let folder;
    beforeAll(() => {
      folder = mkdtempSync(join(tmpdir(), 'restage-release-'));
      execFileSync('git', ['archive', '--output', join(folder, 'source.tar'), COMMIT], { cwd: ROOT });
      execFileSync('tar', ['-xf', 'source.tar'], { cwd: folder });
      symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
      // Its libraries for Parquet are no longer installed, and these tests do not load them.
      const script = join(folder, 'scripts/build.js');
      writeFileSync(
        script,
        readFileSync(script, 'utf8').replace("external: '", "external: 'fzstd parquet-wasm parquet-wasm/* "),
      );
      execFileSync(process.execPath, [script], { cwd: folder });
    });
    afterAll(() => rmSync(folder, { recursive: true, force: true }));
    define((project, ...args) =>
      spawnSync(process.execPath, [join(folder, 'dist/restage.js'), ...args], {
        cwd: project.folder,
        env: { ...process.env, XDG_CACHE_HOME: project.path('cache') },
        encoding: 'utf8',
      }));
  });
}
