import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { disk } from '../../../partitions/disk/disk.ts';
import { startRelay } from '../../support/relay.js';
import { Project, range, read, text, write } from '../../support/project.js';
import { freePort } from '../../support/servers.js';
import { useStore } from '../../support/streams.js';

const store = useStore();
const connection = 'lake';
const projectWith = (files, url = store.connection) =>
  new Project({ 'restage.yaml': { connections: { lake: url } }, ...files });

test('reads the objects that a glob matches, in order, and names the one with a bad row', async () => {
  const bucket = await store.bucket({
    'in/b.csv.gz': gzipSync('n\n2\n'),
    'in/a 东.csv': 'n\n1\n',
    'in/deep/c.csv': 'n\nx\n',
    'in/notes.txt': 'no',
  });
  const project = projectWith();
  const job = (key) => ({
    IN: read(bucket.url(key), { connection, header: true, schema: { n: 'int32' } }),
    OUT: write('IN', 'out.csv'),
  });
  await project.run(job('in/*.csv*'));
  expect(project.lines('out.csv')).toEqual(['1', '2']);
  expect((await project.failure(job('in/**/*.csv'))).message).toContain(
    `${bucket.url('in/deep/c.csv')}:2: n: "x"`,
  );
  expect((await project.failure(job('in/z.csv'))).message).toContain('there is no such file');
});

test('a large object goes up in parts and comes down in ranges, with credentials from the environment', async () => {
  const [bucket, content] = [await store.bucket(), text(range(200_000, (n) => `${n},${'x'.repeat(100)}`))];
  const project = new Project({
    'in.csv': content,
    'up.yaml': { stages: { IN: read('in.csv', { header: false }), OUT: write('IN', bucket.url('big.csv')) } },
    'down.yaml': {
      stages: { IN: read(bucket.url('big.csv'), { header: false }), OUT: write('IN', 'out.csv') },
    },
  });
  const env = {
    AWS_ENDPOINT_URL: store.endpoint,
    AWS_ACCESS_KEY_ID: 'S3RVER',
    AWS_SECRET_ACCESS_KEY: 'S3RVER',
  };
  for (const job of ['up.yaml', 'down.yaml'])
    expect(project.command('restage', ['run', job], env)).toMatchObject({
      status: 0,
      stderr: expect.not.stringMatching(/warning/i),
    });
  expect(project.read('out.csv') === content).toBe(true);
});

test("Hadoop's marks for folders are not files of a table", async () => {
  const bucket = await store.bucket({
    'log/pt=1_$folder$': Buffer.alloc(0),
    'log/pt=1/a.jsonl': '{"v":"a"}\n',
  });
  const project = projectWith();
  await project.run({ IN: read(bucket.url('log'), { connection }), OUT: write('IN', 'out.csv') });
  expect(project.lines('out.csv')).toEqual(['a,1']);
});

test('overwrites one partition, and prunes on reading', async () => {
  const bucket = await store.bucket({
    'log/pt=1/old.parquet': 'stale',
    'log/pt=3/broken.parquet': 'not Parquet',
  });
  const project = projectWith({ 'in.csv': 'v\na\n' });
  for (const pt of [1, 2])
    await project.run({
      IN: read('in.csv'),
      OUT: write('IN', bucket.url('log'), { connection, format: 'parquet', tablePartition: { pt } }),
    });
  await expect(
    project.run({
      IN: read('in.csv'),
      OUT: write('IN', bucket.url('log'), { connection, tablePartition: { pt: 1 } }),
    }),
  ).rejects.toThrow(/is a Parquet file, and this would be a text file/);
  expect(await bucket.keys()).toEqual([
    'log/pt=1/part-0.parquet',
    'log/pt=2/part-0.parquet',
    'log/pt=3/broken.parquet',
  ]);
  await project.run({
    IN: read(bucket.url('log'), { connection, tablePartition: { pt: [1, 2] } }),
    OUT: write('IN', 'out.csv'),
  });
  expect(project.lines('out.csv')).toEqual(['a,1', 'a,2']);
});

test('a job that fails, or whose upload is cut, leaves the object as it was', async () => {
  const bucket = await store.bucket({ 'out.csv': 'old\n' });
  const stages = {
    IN: read('in.csv'),
    OUT: write('IN', bucket.url('out.csv'), { connection }),
    FILE: write('IN', 'out.csv'),
  };
  await projectWith({ 'in.csv': 'v,w\na,b\nc\n' }).failure(stages);
  const { port } = await startRelay(store.port, { bytesMax: 100_000 });
  const project = projectWith({ 'in.csv': text(range(100_000)) }, store.connection.replace(store.port, port));
  expect((await project.failure(stages)).message).toContain('Nothing was written');
  expect([await bucket.text('out.csv'), project.has('out.csv')]).toEqual(['old\n', false]);
  expect((await project.failure({ ...stages, OUT: { ...stages.OUT, mode: 'create' } })).message).toContain(
    'already exists',
  );
});

test('a check does not judge JSON Lines by the part of them that it fetches', async () => {
  const large = gzipSync(`{"a":"${'x'.repeat(1000)}"}\n`.repeat(26_000) + '{"b":2}\n', { level: 0 });
  const bucket = await store.bucket({
    '1.jsonl': '{"a":1}\n',
    '2.jsonl': '{"b":2}\n',
    'large.jsonl.gz': large,
  });
  const check = (key) => {
    const stages = {
      IN: read(bucket.url(key), { connection }),
      SOME: { type: 'transform', from: 'IN', where: 'IsNotNull(b)' },
      OUT: write('SOME', 'out.csv'),
    };
    return projectWith({ 'job.yaml': { stages } }).restage('check', 'job.yaml');
  };
  for (const key of ['*.jsonl', 'large.jsonl.gz'])
    expect(check(key)).toMatchObject({ status: 0, stderr: expect.stringContaining('IN was not checked') });
  expect(check('1.jsonl').stderr).toContain('there is no column');
});

test('a store that is away fails a run, and only draws a warning from a check', async () => {
  const job = { stages: { IN: read('s3://b/k.csv', { connection }), OUT: write('IN', 'out.csv') } };
  const project = projectWith({ 'job.yaml': job }, `http://id:hush-hush@127.0.0.1:${await freePort()}`);
  expect(project.restage('run', 'job.yaml')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/cannot connect to s3:\/\/b: .*ECONNREFUSED/),
  });
  expect(project.restage('check', 'job.yaml')).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('IN was not checked'),
  });
});

/** A store in front of the real one. `meddle` answers a request itself by returning true, and may change the answer's way back. */
async function startFront(meddle) {
  const server = createServer((asked, answer) => {
    let send = (reply) => reply.pipe(answer);
    if (meddle(asked, answer, (other) => void (send = other))) return void asked.resume();
    const { method, url: path, headers } = asked;
    asked.pipe(
      request({ host: '127.0.0.1', port: store.port, method, path, headers }, (reply) => {
        answer.writeHead(reply.statusCode, reply.headers);
        send(reply);
      }),
    );
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return store.connection.replace(store.port, server.address().port);
}

test.each([
  [3, true],
  [Infinity, false],
])('a body that is cut %d times is fetched from where it stopped, a few times', async (cuts, succeeds) => {
  const content = text(['n', ...range(50_000)]);
  const bucket = await store.bucket({ 'in.csv': content });
  const starts = [];
  // An answer is cut once its first bytes are on the disk.
  const [begun, { write: realWrite }] = [[], disk];
  const spy = vi
    .spyOn(disk, 'write')
    .mockImplementation((...args) => (realWrite(...args), begun.pop()?.destroy()));
  onTestFinished(() => spy.mockRestore());
  const url = await startFront(({ method, headers }, answer, sendBy) => {
    if (method !== 'GET' || !headers.range || starts.push(parseInt(headers.range.slice(6))) > cuts) return;
    sendBy(async (reply) => {
      answer.write((await buffer(reply)).subarray(0, 1001));
      begun.push(answer);
    });
  });
  const project = projectWith({}, url);
  const stages = {
    IN: read(bucket.url('in.csv'), { connection }),
    OUT: write('IN', 'out.csv', { header: true }),
  };
  if (!succeeds) return expect((await project.failure(stages)).message).toContain('cannot connect to s3://');
  await project.run(stages);
  expect(project.read('out.csv') === content).toBe(true);
  expect(starts.slice(0, 4)).toEqual([0, 1001, 2002, 3003]);
});

test('creates an object in a store that lacks If-None-Match, unless one has come meanwhile', async () => {
  const bucket = await store.bucket({ 'late.csv': 'theirs\n' });
  let isUploading = false;
  const url = await startFront(({ method, url: path, headers }, answer) => {
    isUploading ||= path.includes('late.csv?uploads');
    if (method === 'HEAD' && path.endsWith('late.csv') && !isUploading) return answer.writeHead(404).end();
    return (
      headers['if-none-match'] && answer.writeHead(501).end('<Error><Code>NotImplemented</Code></Error>')
    );
  });
  const project = projectWith({ 'in.csv': 'v\na\n' }, url);
  const job = (key) => ({
    IN: read('in.csv'),
    OUT: write('IN', bucket.url(key), { connection, mode: 'create' }),
  });
  await project.run(job('new.csv'));
  expect((await project.failure(job('late.csv'))).message).toContain('another program changed the object');
  expect([await bucket.text('new.csv'), await bucket.text('late.csv')]).toEqual(['a\n', 'theirs\n']);
});

test.each([
  ['[default]\nregion = cn-north-1\n', {}, 'cn-north-1'],
  ['[default]\nregion = cn-north-1\n', { AWS_DEFAULT_REGION: 'eu-west-1' }, 'eu-west-1'],
  ['[profile etl]\nregion = eu-west-2\n', { AWS_PROFILE: 'etl' }, 'eu-west-2'],
  ['', {}, 'us-east-1'],
])('signs for the region of the profile: %j %j', async (config, more, region) => {
  const regions = new Set();
  const url = await startFront(({ headers }, answer) => {
    regions.add(/\/\d{8}\/([^/]+)/.exec(headers.authorization)[1]);
    return answer.writeHead(403).end();
  });
  const project = new Project({
    config,
    credentials:
      '[default]\naws_access_key_id=a\naws_secret_access_key=b\n[etl]\naws_access_key_id=a\naws_secret_access_key=b\n',
  });
  const env = {
    ...Object.fromEntries(
      ['AWS_REGION', 'AWS_DEFAULT_REGION', 'AWS_PROFILE'].map((name) => [name, undefined]),
    ),
    AWS_ENDPOINT_URL: `http://${new URL(url).host}`,
    AWS_CONFIG_FILE: project.path('config'),
    AWS_SHARED_CREDENTIALS_FILE: project.path('credentials'),
    ...more,
  };
  project.write({ 'job.yaml': { stages: { IN: read('s3://b/k.csv'), OUT: write('IN', 'out.csv') } } });
  await project.start('restage', ['run', 'job.yaml'], env).ended;
  expect([...regions]).toEqual([region]);
});
