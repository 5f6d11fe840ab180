// Runs restage, and small programs that use its parts, in processes of their own.
import { spawn, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { buildSync } from 'esbuild';
import { onTestFinished } from 'vitest';
import { ROOT } from './project.js';

const UNSHARE = ['unshare', '-Urpfun', '--mount-proc', '--kill-child'];
export const hasContainers = spawnSync(UNSHARE[0], [...UNSHARE.slice(1), 'true']).status === 0;

export const command = (name, ...args) => [process.execPath, `${ROOT}dist/${name}.js`, ...args];

/** A command's words, for it to run after a line of shell. */
export const after = (line, words) => ['sh', '-c', `${line} && exec "$@"`, 'sh', ...words];

/** As process 1, with a host name and a network of its own. */
export const contained = (host, words) => [...UNSHARE, ...after(`hostname ${host}`, words)];

/** The source may import from the repository's root, and call `waitFor(FILE)`, which blocks, and `mark(FILE)`. */
export function program(project, name, source) {
  const preamble = `
    import { existsSync, writeFileSync } from 'node:fs';
    const mark = (file) => writeFileSync(file, '');
    const waitFor = (file) => {
      while (!existsSync(file)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    };`;
  buildSync({
    stdin: { contents: preamble + source, resolveDir: ROOT },
    outfile: project.path(`${name}.mjs`),
    define: { 'import.meta.url': JSON.stringify(pathToFileURL(`${ROOT}dist/index.js`).href) },
    bundle: true,
    format: 'esm',
    platform: 'node',
  });
  return [process.execPath, project.path(`${name}.mjs`)];
}

export function start(project, [file, ...args]) {
  const child = spawn(file, args, { cwd: project.folder });
  const output = { stdout: '', stderr: '' };
  for (const name of Object.keys(output)) child[name].on('data', (chunk) => (output[name] += chunk));
  onTestFinished(() => child.kill('SIGKILL'));
  const ended = new Promise((resolve) => child.on('close', (status) => resolve({ status, ...output })));
  const kill = () => {
    // `unshare` ends only once the process that it started has.
    const inner = file === 'unshare' && readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, 'utf8');
    process.kill(inner ? parseInt(inner) : child.pid, 'SIGKILL');
    return ended;
  };
  return { child, ended, kill };
}

export const finish = (project, words) => start(project, words).ended;
