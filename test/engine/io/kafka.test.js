import { cpSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { needing } from '../../support/needs.js';
import { Project, range, read, ROOT, text, write } from '../../support/project.js';
import { hasPackage } from '../../support/servers.js';
import { useCluster } from '../../support/streams.js';

needing('node-rdkafka', hasPackage('node-rdkafka'), 'Kafka', () => {
  const cluster = useCluster();
  const projectWith = (files, query = '') =>
    new Project({
      'restage.yaml': { zone: 'Asia/Shanghai', connections: { bus: `kafka://${cluster.address}${query}` } },
      ...files,
    });
  const reading = (topic, more) => ({
    IN: { type: 'read', connection: 'bus', topic, ...more },
    OUT: write('IN', 'out.csv', { nulls: '~' }),
  });
  const at = (minute) => `2026-03-01T08:${minute}+08:00`;

  test('a window has its start and not its end, in whatever order the times came', async () => {
    const times = ['09:59.999', '10:00', '20:00', '19:59.999', '05:00', '15:00'];
    const topic = await cluster.topic(times.map((time, n) => [n === 5 ? 1 : 0, at(time), `{\n"n": ${n}}`]));
    const project = projectWith();
    await project.run(reading(topic, { since: '2026-03-01 08:10:00', until: '20260301082000' }));
    expect(project.lines('out.csv')).toEqual(['1', '3', '5']);
    await project.run(reading(topic, { offsets: { from: 1, to: 3, partitions: [0] } }));
    expect(project.lines('out.csv')).toEqual(['1', '2']);
  });

  test('an empty window fails before anything is written', async () => {
    const topic = await cluster.topic([[0, at('00:00'), '{"n":1}']]);
    const project = projectWith({ 'out.csv': 'old\n' });
    expect(await project.failure(reading(topic, { since: at('10:00'), until: at('10:00') }))).toEqual({
      kind: 'job',
      message: expect.stringContaining('the window is empty'),
    });
    const late = { since: at('10:00'), until: at('20:00') };
    expect((await project.failure(reading(topic, late))).message).toContain('the window has no messages');
    expect(project.read('out.csv')).toBe('old\n');
    await project.run(reading(topic, { ...late, allowEmpty: true, schema: { n: 'int32' } }));
    expect(project.read('out.csv')).toBe('');
  });

  test('gives the facts of each message, and sets aside one that is not JSON', async () => {
    const topic = await cluster.topic([
      [0, at('00:00.5'), '{"a":{"b":"东"}}', 'k1', [{ trace: '7' }]],
      [0, at('01:00'), 'plain text'],
      [0, at('02:00'), null, 'k1'],
    ]);
    const schema = {
      __key__: 'nullable string',
      __offset__: 'int64',
      __timestamp__: 'timestamp',
      __headers__: 'string',
      'a.b': 'nullable string',
    };
    const project = projectWith();
    await project.run({ ...reading(topic, { schema }), BAD: write('IN.reject', 'bad.csv') });
    expect(project.lines('out.csv')).toEqual([
      'k1,0,2026-03-01 00:00:00.500000,"{""trace"":""7""}",东',
      'k1,2,2026-03-01 00:02:00,{},~',
    ]);
    expect(project.read('bad.csv')).toMatch(/\[0\],2,,.*not a JSON object",plain text/);
    await project.run(reading(topic, { schema: { __value__: 'nullable string' } }));
    expect(project.lines('out.csv').slice(1)).toEqual(['plain text', '~']);
  });

  test('a line end inside a string makes a message bad, and does not become a blank', async () => {
    const topic = await cluster.topic(
      ['{"a":\n"x\\""\n}', '{"a":"y\nz"}'].map((value) => [0, at('00:00'), value]),
    );
    const project = projectWith();
    await project.run({ ...reading(topic), BAD: write('IN.reject', 'bad.csv') });
    expect(project.lines('out.csv')).toEqual(['"x"""']);
    expect(project.read('bad.csv')).toMatch(/\[0\],2,,.*not a JSON object/);
  });

  test("changes go out keyed, each key's in order in one partition, and a failed job sends none", async () => {
    const topic = await cluster.topic();
    const changes = range(3000, (n) => `k\\${n % 50},${n},${n >= 2950 ? 'D' : 'U'}`);
    const project = projectWith({ 'in.csv': text(['id,n,ETL_FLAG', ...changes]) });
    const stages = {
      IN: read('in.csv'),
      OUT: { type: 'write', from: 'IN', connection: 'bus', topic, key: ['id'], tombstones: true },
    };
    await project.failure({ ...stages, FILE: write('IN', 'f.csv', { schema: { n: 'int8' } }) });
    await project.run(stages, { nodes: 2, tuning: { executor: 'threads', splitBytes: 5000 } });
    await project.run(
      reading(topic, { schema: { __key__: 'string', __partition__: 'int32', n: 'nullable int32' } }),
    );
    const rows = project.lines('out.csv').map((line) => line.split(','));
    const own = rows.filter(([key]) => key === 'k\\7');
    expect(rows).toHaveLength(3000);
    expect(own.map(([, , n]) => n)).toEqual([...range(59, (turn) => String(50 * turn + 7)), '~']);
    expect(new Set(own.map(([, partition]) => partition)).size).toBe(1);
  });

  test.each([
    ['', '1 1 0 0 0 1 0 2 0 2 2 1'],
    ['?partitioner=consistent', range(12, (n) => crc32(`k${n + 1}`) % 4).join(' ')],
  ])("keys go where Java's client puts them, unless the URL says otherwise: %s", async (query, expected) => {
    const topic = await cluster.topic();
    const project = projectWith({ 'in.csv': text(['id', ...range(12, (n) => `k${n + 1}`)]) }, query);
    await project.run({
      IN: read('in.csv'),
      OUT: { type: 'write', from: 'IN', connection: 'bus', topic, key: ['id'] },
    });
    await project.run(reading(topic, { schema: { __key__: 'string', __partition__: 'int32' } }));
    const partitions = Object.fromEntries(project.lines('out.csv').map((line) => line.split(',')));
    expect(range(12, (n) => partitions[`k${n + 1}`]).join(' ')).toBe(expected);
  });

  test.each([
    [{ until: '2999-01-01 00:00:00' }, 'messages may come until 2999-01-01'],
    [{ offsets: { to: 2, partitions: [0] } }, 'partition 0 ends at the offset 1'],
  ])('a window that has not ended is refused: %j', async (window, reason) => {
    const stages = reading(await cluster.topic([[0, at('00:00'), '{"n":1}']]), window);
    const project = projectWith();
    expect((await project.failure(stages)).message).toContain(`the window has not ended: ${reason}`);
    expect(project.has('out.csv')).toBe(false);
    await project.run(stages, { allow: ['partial'] });
    expect(project.lines('out.csv')).toEqual(['1']);
  });

  // The mock cluster keeps the last 5 MB of a partition.
  const flood = (topic, time) =>
    cluster.topic(
      range(16, (n) => [0, time, JSON.stringify({ n, pad: 'x'.repeat(600_000) })]),
      topic,
    );
  const between = (topic, since, until) =>
    reading(topic, { since: at(since), until: at(until), schema: { n: 'int32' }, allowEmpty: true });

  test('a window that may have expired is refused, and one that an older message vouches for is not', async () => {
    const topic = await flood(undefined, at('15:00'));
    await cluster.topic([[0, at('25:00'), '{"n":99}']], topic);
    const project = projectWith();
    expect((await project.failure(between(topic, '10:00', '20:00'))).message).toMatch(
      /partition 0 has no message left from before the window.*--allow partial/s,
    );
    expect((await project.failure(reading(topic, { offsets: { from: 0 } }))).message).toContain('are gone');
    await project.run(between(topic, '20:00', '30:00'));
    expect(project.lines('out.csv')).toEqual(['99']);
  });

  test('the ledger vouches for a window while nothing has expired since the last one ended', async () => {
    const large = (time, n) => [0, at(time), JSON.stringify({ n, pad: 'x'.repeat(900_000) })];
    const topic = await cluster.topic([large('05:00', 9)]);
    const project = projectWith();
    await project.run(between(topic, '00:00', '10:00'));
    // These push out the first message, and no other.
    await cluster.topic(
      range(5, (n) => large('15:00', n)),
      topic,
    );
    expect((await projectWith().failure(between(topic, '10:00', '20:00'))).message).toContain(
      'may have expired',
    );
    await project.run(between(topic, '10:00', '20:00'));
    expect(project.lines('out.csv')).toEqual(['0', '1', '2', '3', '4']);
    await flood(topic, at('25:00'));
    expect((await project.failure(between(topic, '20:00', '30:00'))).message).toContain('may have expired');
  });

  test('a partial window that was allowed vouches for no other that has lost messages', async () => {
    const topic = await flood(undefined, at('15:00'));
    const project = projectWith();
    await project.run(between(topic, '00:00', '10:00'), { allow: ['partial'] });
    for (const [since, until] of [
      ['00:00', '12:00'],
      ['10:00', '20:00'],
    ])
      expect((await project.failure(between(topic, since, until))).message).toContain('may have expired');
  });

  test('messages that expire during a read fail it', async () => {
    const topic = await cluster.topic([[0, at('00:00'), '{"n":0}']]);
    const { prototype } = createRequire(import.meta.url)('node-rdkafka').KafkaConsumer;
    const { assign } = prototype;
    const late = vi.spyOn(prototype, 'assign').mockImplementation(async function (starts) {
      await flood(topic, at('01:00'));
      assign.call(this, starts);
    });
    onTestFinished(() => late.mockRestore());
    expect((await projectWith().failure(reading(topic))).message).toMatch(/expired while it was being read/);
  });

  test('a row that is too large for a message is named before any is sent', async () => {
    const project = projectWith({ 'in.csv': text(['v', 'a', 'x'.repeat(1_100_000)]) });
    const OUT = { type: 'write', from: 'IN', connection: 'bus', topic: await cluster.topic() };
    expect((await project.failure({ IN: read('in.csv'), OUT })).message).toMatch(
      /^in.csv:3: a message may have at most/,
    );
  });

  test('the example of a log window replaces only its own slice', async () => {
    const click = (time, user) => [0, time, JSON.stringify({ user, page: '/' })];
    const topic = await cluster.topic([
      click('2026-03-01T23:45:00+08:00', 'u1'),
      click('2026-03-01T23:59:59+08:00', 'u2'),
    ]);
    const project = new Project();
    cpSync(join(ROOT, 'examples/loads'), project.folder, { recursive: true });
    project.write({
      'log-window.yaml': project.read('log-window.yaml').replace('topic: clicks', `topic: ${topic}`),
    });
    const run = (time) =>
      expect(
        project.command('restage', ['run', 'log-window.yaml', '--at', time], {
          KAFKA_BROKER: cluster.address,
        }).status,
      ).toBe(0);
    ['2026-03-01 23:50:00', '2026-03-02 00:00:00'].forEach(run);
    await cluster.topic([click('2026-03-01T23:55:00+08:00', 'late')], topic);
    run('2026-03-02 00:00:00');
    await project.run({
      IN: read('out/ods_clicks', { schema: { user: 'string' } }),
      OUT: write('IN', 'out.csv'),
    });
    expect(project.lines('out.csv')).toEqual(['u1,20260301,2340', 'u2,20260301,2350', 'late,20260301,2350']);
  });

  test.each([
    ['kafka', { server: '#', column: ['__key__', 'a.b', "'${day}'"] }, 'k\t东\t20260301\n'],
    [
      'loghub',
      { datasource: 'bus', column: ['C_LogTime', 'missing', 'level'] },
      `${Date.parse(at('15:00')) / 1000}\tnull\tINFO\n`,
    ],
  ])("runs DataWorks' %s reader", async (stepType, settings, output) => {
    const topic = await cluster.topic(
      [at('15:00'), at('20:00')].map((time) => [0, time, '{"a":{"b":"东"},"level":"INFO"}', 'k']),
    );
    const window = {
      [stepType === 'kafka' ? 'topic' : 'logstore']: topic,
      beginDateTime: '${day}081000',
      endDateTime: '${day}082000',
    };
    const steps = [
      {
        stepType,
        category: 'reader',
        parameter: { ...settings, ...window, ...(settings.server && { server: cluster.address }) },
      },
      { stepType: 'stream', category: 'writer', parameter: {} },
    ];
    expect(
      projectWith({ 'job.json': { type: 'job', version: '2.0', steps } }).restage(
        'run',
        'job.json',
        '-p',
        'day=20260301',
      ),
    ).toMatchObject({ status: 0, stdout: output });
  });
});
