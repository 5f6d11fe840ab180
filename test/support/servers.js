// Throw-away servers on the loopback, for the tests and the benchmark. Each is undefined where it is not installed.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const require = createRequire(join(process.cwd(), 'package.json'));
const DEBIAN_POSTGRES = '/usr/lib/postgresql';
export const PASSWORD = 'p@ss/w0rd';

/** Each of Vitest's workers has its own ports, below those that the kernel hands out. */
const PORTS = 500;
const FIRST_PORT = 20_000 + (Number(process.env.VITEST_POOL_ID ?? 0) % 24) * PORTS;
let portsTried = process.pid;

/** A port on the loopback that nothing listens on, and that no other test will take meanwhile. */
export async function freePort() {
  for (;;) {
    const port = FIRST_PORT + (portsTried++ % PORTS);
    const server = createServer().listen(port, '127.0.0.1');
    try {
      await once(server, 'listening');
      await once(server.close(), 'close');
      return port;
    } catch (error) {
      if (error.code !== 'EADDRINUSE') throw error;
    }
  }
}

export function findProgram(name) {
  const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES) : [];
  return [
    ...process.env.PATH.split(':'),
    '/usr/sbin',
    ...versions.map((version) => join(DEBIAN_POSTGRES, version, 'bin')),
  ]
    .map((folder) => join(folder, name))
    .find(existsSync);
}

export function hasPackage(name) {
  try {
    return Boolean(require.resolve(name));
  } catch {
    return false;
  }
}

/** Database servers refuse to run as root. */
function workplace() {
  const folder = mkdtempSync(join(tmpdir(), 'restage-server-'));
  const owner = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};
  if (owner.uid) chownSync(folder, owner.uid, owner.gid);
  return { folder, options: { ...owner, cwd: folder, stdio: 'ignore' } };
}

function listens(port) {
  return new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1', () => resolve(socket.destroy())).on('error', () => resolve());
  });
}

async function serve(program, args, { folder, options }, isReady, signal = 'SIGKILL') {
  const child = spawn(program, args, options);
  const exited = once(child, 'exit');
  while (!(await isReady().catch(() => false))) {
    if ((child.exitCode ?? child.signalCode) !== null) throw new Error(`${program} did not start`);
    await sleep(100);
  }
  return async () => {
    child.kill(signal);
    await exited;
    rmSync(folder, { recursive: true, force: true });
  };
}

/** `prepare` may add files to the folder of its data. */
export async function startPostgres(settings = ['fsync=off'], prepare = undefined) {
  if (!findProgram('initdb')) return undefined;
  const [place, port] = [workplace(), await freePort()];
  const data = join(place.folder, 'data');
  const init = ['-D', data, '-U', 'admin', '-E', 'UTF8', '--no-locale', '--no-sync', '--auth-local=trust'];
  execFileSync(findProgram('initdb'), [...init, '--auth-host=scram-sha-256'], place.options);
  prepare?.(data, place.options);
  const all = ['listen_addresses=127.0.0.1', 'timezone=Asia/Shanghai', 'datestyle=SQL,DMY', ...settings];
  const create = `CREATE ROLE etl LOGIN CREATEDB PASSWORD '${PASSWORD}'`;
  const psql = ['-h', place.folder, '-p', port, '-U', 'admin', '-c', create, 'postgres'];
  const stop = await serve(
    findProgram('postgres'),
    ['-D', data, '-p', port, '-k', place.folder, ...all.flatMap((setting) => ['-c', setting])],
    place,
    async () => execFileSync(findProgram('psql'), psql, { stdio: 'pipe' }),
    'SIGQUIT',
  );
  return { port, stop };
}

/** Its certificate is its own, for localhost. The database template1 needs TLS, and plain refuses it. */
export async function startPostgresWithTls() {
  let certificate;
  const server = await startPostgres(['fsync=off', 'ssl=on'], (data, options) => {
    certificate = join(data, 'server.crt');
    const request = ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-subj', '/CN=localhost'];
    execFileSync('openssl', [...request, '-keyout', join(data, 'server.key'), '-out', certificate], options);
    const input = 'CREATE DATABASE plain';
    execFileSync(findProgram('postgres'), ['--single', '-F', '-D', data, 'postgres'], {
      ...options,
      stdio: 'pipe',
      input,
    });
    const ways = ['host postgres', 'hostssl template1', 'hostnossl plain'];
    const rules = ['local all all trust', ...ways.map((way) => `${way} all 127.0.0.1/32 scram-sha-256`)];
    writeFileSync(join(data, 'pg_hba.conf'), rules.join('\n'));
  });
  return { ...server, certificate };
}

export async function startPgBouncer(serverPort, settings) {
  const [place, port] = [workplace(), await freePort()];
  const own = [
    'listen_addr = 127.0.0.1',
    `listen_port = ${port}`,
    'unix_socket_dir =',
    'query_wait_timeout = 0',
  ];
  const login = ['auth_type = scram-sha-256', 'auth_file = users'];
  const lines = [
    '[databases]',
    `* = host=127.0.0.1 port=${serverPort}`,
    '[pgbouncer]',
    ...own,
    ...login,
    ...settings,
  ];
  writeFileSync(join(place.folder, 'users'), `"etl" "${PASSWORD}"\n`);
  writeFileSync(join(place.folder, 'pgbouncer.ini'), lines.join('\n'));
  return { port, stop: await serve(findProgram('pgbouncer'), ['pgbouncer.ini'], place, () => listens(port)) };
}

export const UNSYNCED = ['--innodb-flush-log-at-trx-commit=0', '--debug-no-sync'];

/** The MySQL server on the loopback's port $MYSQL_PORT, or else MariaDB. */
export async function startMariaDb(settings = UNSYNCED) {
  if (process.env.MYSQL_PORT) {
    const [port, mayLoad] = [Number(process.env.MYSQL_PORT), !settings.includes('--local-infile=0')];
    const login = ['--no-defaults', '-h127.0.0.1', `-P${port}`, '-uetl'];
    const env = { ...process.env, MYSQL_PWD: PASSWORD };
    execFileSync(findProgram('mariadb'), [...login, '-e', `SET GLOBAL local_infile = ${mayLoad}`], { env });
    return { port, stop: async () => undefined };
  }
  if (!findProgram('mariadbd')) return undefined;
  const [place, port] = [workplace(), await freePort()];
  const common = ['--no-defaults', `--datadir=${place.folder}/data`];
  execFileSync(
    findProgram('mariadb-install-db'),
    [...common, ...UNSYNCED, '--auth-root-authentication-method=normal', '--skip-test-db'],
    place.options,
  );
  const socket = `--socket=${place.folder}/socket`;
  const create = `CREATE USER etl IDENTIFIED BY '${PASSWORD}'; GRANT ALL ON *.* TO etl WITH GRANT OPTION`;
  const zone = '--default-time-zone=+08:00';
  const stop = await serve(
    findProgram('mariadbd'),
    [...common, socket, `--port=${port}`, '--bind-address=127.0.0.1', zone, '--sql-mode=', ...settings],
    place,
    async () =>
      execFileSync(findProgram('mariadb'), ['--no-defaults', socket, '-uroot', '-e', create], {
        stdio: 'pipe',
      }),
  );
  return { port, stop };
}

async function startS3rver() {
  const [{ folder }, port] = [workplace(), await freePort()];
  const args = [
    require.resolve('s3rver/bin/s3rver.js'),
    '-d',
    folder,
    '-a',
    '127.0.0.1',
    '-p',
    port,
    '--silent',
  ];
  // Its continuation tokens use a cipher that OpenSSL has retired.
  const flags = ['--openssl-legacy-provider', ...args];
  return {
    port,
    stop: await serve(process.execPath, flags, { folder, options: { stdio: 'ignore' } }, () => listens(port)),
  };
}

async function startSeaweed(weed) {
  const [{ folder }, port] = [workplace(), await freePort()];
  const args = [
    'server',
    '-s3',
    '-ip=127.0.0.1',
    '-ip.bind=127.0.0.1',
    `-dir=${folder}`,
    '-volume.max=1000',
    '-master.volumeSizeLimitMB=64',
  ];
  for (const service of ['master', 'volume', 'filer', 's3'])
    args.push(
      `-${service}.port=${service === 's3' ? port : await freePort()}`,
      `-${service}.port.grpc=${await freePort()}`,
    );
  const { stdout, stderr } = spawnSync(weed, ['server', '-h']);
  args.push(
    ...['-master.telemetry=false', '-s3.port.iceberg=0'].filter((flag) =>
      `${stdout}${stderr}`.includes(flag.split('=')[0]),
    ),
  );
  const env = { ...process.env, AWS_ACCESS_KEY_ID: 'S3RVER', AWS_SECRET_ACCESS_KEY: 'S3RVER' };
  return {
    port,
    stop: await serve(weed, args, { folder, options: { env, stdio: 'ignore' } }, () => listens(port)),
  };
}

/** SeaweedFS where it is installed, and otherwise s3rver. Both take the key and the secret S3RVER. */
export function startS3() {
  const weed = findProgram('weed');
  if (!weed) return startS3rver();
  return startSeaweed(weed).catch(
    (error) => (console.warn(`${error.message}, so s3rver stands in.`), startS3rver()),
  );
}

const MOCK_CLUSTER = `
  const owner = new (require('node-rdkafka').Producer)({ 'test.mock.num.brokers': 1, log_level: 0 });
  owner.connect({}, (error, { brokers: [{ host, port }] }) => console.log(host + ':' + port));
  process.stdin.on('end', () => process.kill(process.pid, 'SIGKILL')).resume();`;

/** The broker in $KAFKA_BROKER, or else librdkafka's mock cluster. */
export async function startKafka() {
  if (!hasPackage('node-rdkafka')) return undefined;
  if (process.env.KAFKA_BROKER) return { address: process.env.KAFKA_BROKER, stop: async () => undefined };
  const child = spawn(process.execPath, ['-e', MOCK_CLUSTER], { stdio: ['pipe', 'pipe', 'ignore'] });
  const [line] = await once(child.stdout, 'data');
  return { address: String(line).trim(), stop: async () => void child.kill('SIGKILL') };
}
