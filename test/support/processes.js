// Runs restage, and small programs that use its parts, in processes of their own.
import { spawn, spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { buildSync } from 'esbuild';
import { listRuns } from '../../engine/index.ts';
import { killAtEnd, ROOT, until } from './project.js';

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
  killAtEnd(child);
  const ended = new Promise((resolve) => child.on('close', (status) => resolve({ status, ...output })));
  // `unshare` ends only once the process that it started has.
  const pid = () =>
    file === 'unshare'
      ? parseInt(readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, 'utf8'))
      : child.pid;
  const kill = () => (process.kill(pid(), 'SIGKILL'), ended);
  /** S while it waits, and T while it is suspended. */
  const state = () => readFileSync(`/proc/${pid()}/stat`, 'utf8').split(') ').pop()[0];
  return { child, ended, kill, state };
}

export const isAlive = (pid) => existsSync(`/proc/${pid}/cwd`);

/** A run is recorded as ended a moment before its process lets go of its locks. */
export async function untilRunsHaveExited({ folder }) {
  const pids = (await listRuns({ folder })).map(({ pid }) => pid).filter((pid) => pid !== process.pid);
  await until(() => pids.filter(isAlive)).toEqual([]);
}

export const finish = (project, words) => start(project, words).ended;
