// Follows the Dockerfile with no container engine: each stage's root is a temporary folder, and this machine stands in
// for the base image and its packages. Then it runs the starter project in the result, as an unprivileged user.
// The argument is the target, as for docker build --target.
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { dirname, join } from 'node:path';

const NOBODY = 65_534;
const target = process.argv[2] ?? 'default';
const top = mkdtempSync(join(tmpdir(), 'restage-image-'));
chmodSync(top, 0o755);
const imageUser = userInfo().uid === 0 ? NOBODY : userInfo().uid;

const stages = new Map(
  readFileSync('Dockerfile', 'utf8')
    .split(/^FROM /m)
    .slice(1)
    .map((text) => {
      const [, base, name = 'default'] = /^(\S+)(?: AS (\S+))?/.exec(text);
      return [name, { base, steps: [...text.matchAll(/^([A-Z]+) (.*)$/gm)] }];
    }),
);

class Image {
  env = { PATH: process.env.PATH };

  constructor(name) {
    this.root = this.cwd = join(top, name);
    mkdirSync(this.root);
  }

  inRoot(text) {
    return text.replace(/(?<=^|[\s=])\//g, `${this.root}/`);
  }

  shell(command, options) {
    execFileSync('sh', ['-ec', command], { cwd: this.cwd, uid: this.uid, stdio: 'inherit', ...options });
  }

  WORKDIR(path) {
    mkdirSync((this.cwd = this.inRoot(path)), { recursive: true });
  }

  COPY(text) {
    const [, stage, from, to] = /^--from=(\S+) (\S+) (\S+)$/.exec(text) ?? [];
    if (stage)
      return cpSync(join(build(stage).root, from), this.inRoot(to), {
        recursive: true,
        verbatimSymlinks: true,
      });
    const files = execFileSync('git', ['ls-files', '-co', '--exclude-standard'], { encoding: 'utf8' });
    for (const file of files.trim().split('\n')) {
      mkdirSync(dirname(join(this.cwd, file)), { recursive: true });
      cpSync(file, join(this.cwd, file));
    }
  }

  RUN(command) {
    this.shell(
      this.inRoot(command)
        .replace('chown node', `chown ${imageUser}`)
        .replace('apt-get update && apt-get install', 'apt-get install --simulate'),
    );
  }

  ENV(text) {
    for (const pair of this.inRoot(text).split(' ')) {
      const [name, value] = pair.split('=');
      this.env[name] = value.replace('$PATH', this.env.PATH);
    }
  }

  USER(name) {
    this.uid = name === 'root' ? undefined : imageUser;
  }

  VOLUME(list) {
    for (const path of JSON.parse(list)) this.shell(`test -w ${this.inRoot(path)}`);
  }

  CMD(list) {
    this.shell(JSON.parse(list).join(' '), { env: this.env, stdio: 'ignore' });
  }
}

const images = new Map();

function build(name) {
  if (images.has(name)) return images.get(name);
  const { base, steps } = stages.get(name);
  const image = stages.has(base) ? build(base) : new Image(name);
  for (const [, instruction, text] of steps) image[instruction](text);
  images.set(name, image);
  return image;
}

try {
  const image = build(target);
  const checks = [
    'orchadmin check',
    'restage init .',
    'restage run load.yaml --first-load',
    'grep -q "Li Wei" out/monday.csv',
  ];
  if (target === 'drivers')
    checks.push(
      `cd ${image.inRoot('/opt/restage/dist')}`,
      `node -e 'require("odbc"); require("node-rdkafka")'`,
    );
  image.shell(checks.join('; '), { env: image.env });
} finally {
  rmSync(top, { recursive: true, force: true });
}
