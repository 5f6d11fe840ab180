// Reads the manual's pages, and follows them in a shell as a reader would.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { expect, onTestFinished } from 'vitest';
import { Project, ROOT, until } from './project.js';
import { freePort } from './servers.js';

export const PROGRAMS = ['restage', 'orchadmin', 'dsjob'];
export const PAGES = globSync(['*.md', 'docs/**/*.md'], { cwd: ROOT }).sort();

const FENCED = /^```(\w*)\n(.*?)^```$/gms;
export const GENERATED = /^<!-- generated: (.*?) -->$.*?^<!-- end -->$/gms;
export const textOf = (page) => readFileSync(join(ROOT, page), 'utf8');
export const proseOf = (page) => textOf(page).replace(FENCED, '');

/** Each fenced block, but for the generated ones, which their generator runs. `file` is the name in a comment on its first line. */
export function blocksOf(page) {
  const whole = textOf(page).replace(GENERATED, (part) => part.replace(/.+/g, ''));
  return [...whole.matchAll(FENCED)].map(({ 1: language, 2: text, index }) => ({
    language,
    text,
    file: /^# (\S+\.yaml)\n/.exec(text)?.[1],
    place: `${page}:${whole.slice(0, index).split('\n').length}`,
  }));
}

/** Without what differs from run to run. */
const steady = (output) =>
  output
    .replace(/[\d.]+ (s|\w*B\/s)\b/g, 'PACE')
    .replace(/\d{4}-\d\d-\d\d(?= \d\d:)/g, 'DATE')
    .trimEnd();

const DONE = 'the command ended with';
const USUAL_PORT = '7878';

/** One shell, in an empty folder, with the commands on its path. */
export class Reader {
  #output = '';
  #shell;

  constructor() {
    this.project = new Project({ 'bin/.keep': '' });
    for (const name of PROGRAMS) symlinkSync(join(ROOT, `dist/${name}.js`), this.project.path(`bin/${name}`));
    const env = { PATH: `${this.project.path('bin')}:${process.env.PATH}`, HOME: this.project.folder };
    this.#shell = spawn('bash', [], { cwd: this.project.folder, env, detached: true });
    this.#shell.stdout.on('data', (chunk) => (this.#output += chunk));
    this.#shell.stdin.write('exec 2>&1; set -o pipefail\n');
    onTestFinished(async () => {
      process.kill(-this.#shell.pid, 'SIGKILL');
      await once(this.#shell, 'close');
    });
  }

  /** Resolves to what a script prints. Each of its commands must succeed. */
  async type(script) {
    this.#output = '';
    this.#shell.stdin.write(`failed=0; trap 'failed=$?' ERR\n${script}\necho "${DONE} $failed"\n`);
    await until(() => this.#output).toContain(DONE);
    const [, printed, status] = new RegExp(`^(.*)${DONE} (\\d+)\n`, 's').exec(this.#output);
    this.#output = this.#output.replace(`${DONE} ${status}\n`, '');
    if (status !== '0' && !script.includes('$?')) expect.fail(`${script}\n${printed}`);
    return printed;
  }

  /** Does what a page shows, but for npm's commands. The server gets a free port in place of its usual one. */
  async follow(page) {
    const port = await freePort();
    for (const { language, text, file, place } of blocksOf(page)) {
      if (file) await this.type(`cat > ${file} <<'END'\n${text}END`);
      if (language === 'sh' && !text.startsWith('npm ')) await this.type(text);
      if (language !== 'console') continue;
      for (const [, command, shown] of text
        .replaceAll(USUAL_PORT, port)
        .matchAll(/^\$ (.*)\n((?:[^$].*\n)*)/gm)) {
        await this.type(command.replace('restage serve', `$& --port ${port}`));
        if (command.endsWith('&'))
          await until(() => this.#output.split('\n').length).toBe(shown.split('\n').length);
        expect(steady(this.#output), `${place}: ${command}`).toBe(steady(shown));
      }
    }
  }
}
