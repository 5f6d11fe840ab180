import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, vi } from 'vitest';
import { run } from '../../engine/index.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Only a test that hangs waits so long. */
export const PATIENCE_MS = 300_000;

/** Settings under which every job must give the same rows. */
export const SETTINGS = {
  plain: { nodes: 1 },
  'three nodes and tiny batches': { nodes: 3, tuning: { batchRows: 3, splitBytes: 40 } },
  'tiny memory': { nodes: 3, memory: '64K', tuning: { batchRows: 50, splitBytes: 3000 } },
  threads: { nodes: 2, tuning: { executor: 'threads', splitBytes: 500 } },
  'a cluster that runs every task twice': { nodes: 3, spark: 'stand-in', tuning: { splitBytes: 500 } },
};

/** A folder that goes when the test ends. */
export class Project {
  constructor(files = {}) {
    this.folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'restage-test-')));
    // A process that a run has left may still be writing there.
    onTestFinished(() => vi.waitFor(() => this.remove(), PATIENCE_MS));
    this.write(files);
  }

  remove() {
    fs.rmSync(this.folder, { recursive: true, force: true });
  }

  path(name) {
    return join(this.folder, name);
  }

  write(files) {
    for (const [name, content] of Object.entries(files)) {
      fs.mkdirSync(dirname(this.path(name)), { recursive: true });
      fs.writeFileSync(
        this.path(name),
        typeof content === 'string' || content instanceof Uint8Array ? content : JSON.stringify(content),
      );
    }
    return this;
  }

  read(name) {
    return fs.readFileSync(this.path(name), 'utf8');
  }

  delete(name) {
    fs.rmSync(this.path(name), { recursive: true });
    return this;
  }

  has(name) {
    return fs.existsSync(this.path(name));
  }

  /** Waits until the disk's coarse clock can tell a file's last change from any that follows. */
  async settled(name) {
    await until(() => Date.now() - fs.statSync(this.path(name)).ctimeMs).toBeGreaterThan(50);
    return this;
  }

  lines(name) {
    return this.read(name).split('\n').slice(0, -1);
  }

  rows(name) {
    return this.lines(name).sort();
  }

  /** Every file under a folder, from there, but for the run history. */
  files(folder = '.') {
    if (!this.has(folder)) return [];
    return fs
      .readdirSync(this.path(folder), { recursive: true })
      .filter(
        (name) =>
          !/(^|\/)history\/runs\.mdb/.test(name) && !fs.statSync(join(this.path(folder), name)).isDirectory(),
      )
      .sort();
  }

  /** The files, of all there are, that hold some text. */
  holding(wanted) {
    const names = fs
      .readdirSync(this.folder, { recursive: true })
      .filter((name) => fs.statSync(this.path(name)).isFile());
    return names.filter((name) => fs.readFileSync(this.path(name)).includes(wanted));
  }

  /** Takes a job's stages, or a file's name. */
  run(stages, options = {}) {
    return run(typeof stages === 'string' ? stages : { stages }, {
      nodes: 1,
      folder: this.folder,
      ...options,
    });
  }

  /** The error of a run that must fail, with the folder taken out of its message. */
  async failure(stages, options) {
    const error = await this.run(stages, options).then(
      () => expect.fail('the run succeeded'),
      (thrown) => thrown,
    );
    expect(error.message).not.toContain('internal error');
    return { kind: error.kind, message: error.message.replaceAll(`${this.folder}/`, '') };
  }

  #invocation(name, args, env) {
    const options = {
      cwd: this.folder,
      env: { ...process.env, XDG_CACHE_HOME: this.path('cache'), ...env },
      encoding: 'utf8',
      maxBuffer: 2 ** 30,
    };
    return [process.execPath, [join(ROOT, 'dist', `${name}.js`), ...args], options];
  }

  command(name, args, env = {}, input = undefined) {
    const [program, all, options] = this.#invocation(name, args, env);
    const { status, stdout, stderr } = spawnSync(program, all, { ...options, input });
    expect(stderr).not.toMatch(/internal error|^\s+at .*:\d+:\d+\)?$/m);
    return { status, stdout, stderr };
  }

  restage(...args) {
    return this.command('restage', args);
  }

  start(name, args, env = {}) {
    const child = spawn(...this.#invocation(name, args, env));
    let stderr = '';
    child.stderr.on('data', (chunk) => (stderr += chunk));
    killAtEnd(child);
    return {
      child,
      ended: new Promise((resolve) =>
        child.on('close', (status, signal) => resolve({ status, signal, stderr })),
      ),
    };
  }
}

export function killAtEnd(child) {
  onTestFinished(async () => void (child.kill('SIGKILL') && (await once(child, 'exit'))));
}

export const until = (probe) => expect.poll(probe, { timeout: PATIENCE_MS, interval: 25 });
/** Shell commands that end once a file is there, or the project is not. */
export const waitFor = (name) => `until [ -e ${name} ] || [ ! -d "$PWD" ]; do sleep 0.05; done`;
export const FOR_EVER = waitFor('never');
export const shell = (script) => ['sh', '-c', script];
export const copyJob = (from, to, more = {}) => ({
  stages: { IN: read(from), OUT: write('IN', to) },
  ...more,
});
export const read = (path, more = {}) => ({ type: 'read', path, ...more });
export const write = (from, path, more = {}) => ({ type: 'write', from, path, ...more });
export const text = (lines) => lines.map((line) => `${line}\n`).join('');
export const range = (count, make = (index) => index) =>
  Array.from({ length: count }, (_, index) => make(index));

/** The lines that one stage makes of a file. `reading` and `writing` are settings of the stages around it. */
export async function through(content, stage, { reading, writing, ...options } = {}) {
  const project = new Project({ 'in.csv': content });
  await project.run(
    {
      IN: read('in.csv', reading),
      ...(stage && { IT: { from: 'IN', ...stage } }),
      OUT: write(stage ? 'IT' : 'IN', 'out.csv', writing),
    },
    options,
  );
  return project.lines('out.csv');
}
