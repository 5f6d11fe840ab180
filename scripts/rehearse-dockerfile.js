// Follows the Dockerfile with no container engine: each stage's root is a temporary folder, and this machine stands in
// for the base image. Then it runs the starter project in the result, as an unprivileged user.
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { dirname, join } from 'node:path';

const NOBODY = 65_534;
const top = mkdtempSync(join(tmpdir(), 'restage-image-'));
chmodSync(top, 0o755);
const imageUser = userInfo().uid === 0 ? NOBODY : userInfo().uid;
let [root, cwd, uid] = [];
const env = { PATH: process.env.PATH };

const inRoot = (text) => text.replace(/(?<=^|[\s=])\//g, `${root}/`);
const shell = (command, options) =>
  execFileSync('sh', ['-ec', command], { cwd, uid, stdio: 'inherit', ...options });

const INSTRUCTIONS = {
  FROM: (text) => (root = cwd = join(top, text.split(' AS ')[1] ?? 'image')) && mkdirSync(root),
  WORKDIR: (path) => mkdirSync((cwd = inRoot(path)), { recursive: true }),
  COPY(text) {
    const [, stage, from, to] = /^--from=(\S+) (\S+) (\S+)$/.exec(text) ?? [];
    if (stage) return cpSync(join(top, stage, from), inRoot(to), { recursive: true, verbatimSymlinks: true });
    for (const file of execFileSync('git', ['ls-files', '-co', '--exclude-standard'], { encoding: 'utf8' })
      .trim()
      .split('\n')) {
      mkdirSync(dirname(join(cwd, file)), { recursive: true });
      cpSync(file, join(cwd, file));
    }
  },
  RUN: (command) => shell(inRoot(command).replace('chown node', `chown ${imageUser}`)),
  ENV: (text) =>
    Object.assign(
      env,
      Object.fromEntries(
        inRoot(text)
          .split(' ')
          .map((pair) => pair.replace('$PATH', env.PATH).split('=')),
      ),
    ),
  USER: () => (uid = imageUser),
  VOLUME: (list) =>
    shell(
      JSON.parse(list)
        .map((path) => `test -w ${inRoot(path)}`)
        .join('; '),
    ),
  CMD: (list) => shell(JSON.parse(list).join(' '), { env, stdio: 'ignore' }),
};

try {
  for (const [, instruction, text] of readFileSync('Dockerfile', 'utf8').matchAll(/^([A-Z]+) (.*)$/gm))
    INSTRUCTIONS[instruction](text);
  shell(
    'orchadmin check; restage init .; restage run load.yaml --first-load; grep -q "Li Wei" out/monday.csv',
    { env },
  );
} finally {
  rmSync(top, { recursive: true, force: true });
}
