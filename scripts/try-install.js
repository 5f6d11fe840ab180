// Installs the package as its users do, in empty folders, and runs the nightly example there. It needs the npm registry.
// The tarball is of dist/ as it is built, and the git URL is of the last commit.
import assert from 'node:assert/strict';
import { exec, spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { globSync } from 'tinyglobby';

const top = mkdtempSync(join(tmpdir(), 'restage-install-'));
const shell = async (command, options) => (await promisify(exec)(command, options)).stdout;

async function tryCommands(folder, env) {
  const inProject = (command) => shell(command, { cwd: join(folder, 'bank'), env });
  const advice = await shell('restage init bank --example nightly 2>&1', { cwd: folder, env });
  const [first, second] = advice.match(/restage run .*/g);
  await inProject(`${first} && ${second}`);
  assert.match(await inProject('orchadmin verify work/IND_INFO_DS10_20260302.ds'), /41 records, all sound/);
  await inProject('dsjob -run -wait -param DATEOLD=20260302 -param DATENEW=20260303 bank IND_INFO');
  assert.match(await inProject('cat out/PARTY_20260303'), /C000000007.*1985-12-30/);
}

async function tryConsole(folder, env) {
  const options = { cwd: join(folder, 'bank'), env, stdio: ['ignore', 'pipe', 'inherit'] };
  const server = spawn('restage', ['serve', '--port', '0'], options);
  const closed = once(server, 'close');
  try {
    const { value: url } = await createInterface(server.stdout)[Symbol.asyncIterator]().next();
    const page = await (await fetch(url)).text();
    for (const part of page.match(/app\.(js|css)/g))
      assert.equal((await fetch(new URL(part, url))).status, 200);
  } finally {
    server.kill();
    await closed;
  }
}

async function tryLibrary(folder, env) {
  copyFileSync('test/support/installed.mts', join(folder, 'installed.mts'));
  // It checks the package's own declarations too, so each import in them must be found.
  await shell(`"${resolve('node_modules/.bin/tsc')}" --strict --module nodenext installed.mts`, {
    cwd: folder,
  });
  await shell('restage init typed --example nightly && node installed.mjs', { cwd: folder, env });
}

async function tryInstall(name, source) {
  const folder = join(top, name);
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), '{}');
  await shell(`npm install --no-audit --no-fund --prefer-offline ${source}`, { cwd: folder });
  assert.deepEqual(globSync('**/build/config.gypi', { cwd: folder }), [], 'node-gyp has run');
  const env = { PATH: `${folder}/node_modules/.bin:${process.env.PATH}`, RESTAGE_PROJECTS: folder };
  await tryCommands(folder, env);
  await tryConsole(folder, env);
  await tryLibrary(folder, env);
  const mebibytes = parseInt(await shell('du -sm node_modules', { cwd: folder }));
  console.log(`Installed from ${name} in ${mebibytes} MiB, the commands, the console and the library work.`);
}

try {
  const { name, version } = JSON.parse(readFileSync('package.json', 'utf8'));
  const commit = (await shell('git rev-parse HEAD')).trim();
  await shell(`npm pack --ignore-scripts --pack-destination "${top}"`);
  const installs = [
    tryInstall('tarball', `--ignore-scripts ../${name}-${version}.tgz`),
    tryInstall('git', `"git+${pathToFileURL('.')}#${commit}"`),
  ];
  await Promise.allSettled(installs);
  await Promise.all(installs);
} finally {
  rmSync(top, { recursive: true, force: true });
}
