// Inputs on which other ETL and diff tools have failed their users.
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { comparing, files, FILTERS } from '../../support/compare.js';
import { needing } from '../../support/needs.js';
import { Project, range, read, text, through, write } from '../../support/project.js';
import { hasPackage } from '../../support/servers.js';
import { useCluster } from '../../support/streams.js';

describe('text', () => {
  test.each([
    ['GBK', '亅|乗\n珅|東西\n"誠"|"錦"\n', ['亅,乗', '珅,東西', '誠,錦']],
    ['Shift_JIS', '"hoge"|"テスト機構"\nポ|構\n', ['hoge,テスト機構', 'ポ,構']],
  ])(
    'a character of %s whose last byte is a pipe or a backslash stays whole',
    async (encoding, source, rows) => {
      const reading = { encoding, delimiter: '|', header: false };
      expect(await through(iconv.encode(source, encoding), undefined, { reading })).toEqual(rows);
    },
  );

  test('the digits inside a GB18030 character are no delimiter', async () => {
    const reading = { encoding: 'GB18030', delimiter: '9', header: false };
    expect(await through(iconv.encode('😀9x\n', 'GB18030'), undefined, { reading })).toEqual(['😀,x']);
  });

  test.each(['', 'x'])('a character across the edge of a buffer stays whole, after %j', async (shift) => {
    const rows = [`${shift}${'市'.repeat(140_000)},1`, '市,2'];
    const reading = { encoding: 'GBK', header: false };
    const lines = await through(iconv.encode(text(rows), 'GBK'), undefined, { reading });
    expect(lines.map((line, at) => line === rows[at])).toEqual([true, true]);
  });

  test('an empty field can be null beside empty text in quotes, and both are written back', async () => {
    const tell = { type: 'transform', set: { nulls: 'IsNull(b) : IsNull(c)' } };
    const options = { reading: { nulls: '' }, writing: { nulls: '' } };
    expect(await through('a,b,c\n"1",,""\n', tell, options)).toEqual(['1,,"",10']);
  });

  test('a null marker with one backslash in a DataX job is refused, and the fix is shown', async () => {
    const reader = String.raw`{"name": "txtfilereader", "parameter": {"path": "in.csv", "column": ["*"], "nullFormat": "\N"}}`;
    const project = new Project({
      'in.csv': '1,\\N\n',
      'job.json': `{"job": {"content": [{"reader": ${reader}, "writer": {"name": "streamwriter", "parameter": {}}}]}}`,
    });
    expect((await project.failure('job.json')).message).toContain(String.raw`"\\N"`);
  });

  test('a decimal is written with as many digits as a reference file has', async () => {
    const project = new Project({
      'in.csv': '1234.12,1234.12\n',
      'out.schema': "record (a: decimal[12,2] {c_format='%013.2f'}; b: decimal[12,2] {c_format='%012.2f'})",
    });
    await project.run({
      IN: read('in.csv', { schema: { a: 'decimal[12,2]', b: 'decimal[12,2]' } }),
      OUT: write('IN', 'out.csv', { schema: 'out.schema' }),
    });
    expect(project.read('out.csv')).toBe('0000001234.12,000001234.12\n');
  });
});

describe.each(FILTERS)('a compare, with %j', (tuning) => {
  const changes = async (before, after, options) => {
    const project = files(text(before), text(after));
    await project.run(comparing(options, { nulls: '~' }), { tuning });
    return project.rows('out.csv');
  };
  const LOOKALIKES = [
    ['123-,456', '123,-456'],
    ['1,23', '12,3'],
    ['"a,b",c', 'a,"b,c"'],
    ['abc,def', 'ab,cdef'],
    ['1,2', '2,1'],
    ['plumless,1', 'buckeroo,1'],
  ];

  test('sees a change between values that join or hash alike', async () => {
    const pairs = [...LOOKALIKES, ['~,1', ',1'], ['~,1', 'NULL,1'], ['~,1', '"~",1']];
    const [before, after] = [0, 1].map((side) => [
      'id,a,b',
      ...pairs.map((pair, id) => `${id},${pair[side]}`),
    ]);
    expect((await changes(before, after)).map((line) => line[0] + line.at(-1))).toEqual(
      pairs.map((_, id) => `${id}U`),
    );
  });

  test('keeps apart keys that join or hash alike', async () => {
    const [before, after] = [0, 1].map((side) => LOOKALIKES.map((pair) => pair[side]));
    expect(await changes(['a,b', ...before], ['a,b', ...after], { key: ['a', 'b'] })).toEqual(
      [...before.map((key) => `${key},D`), ...after.map((key) => `${key},I`)].sort(),
    );
  });

  test('finds no change between files that are sorted by different rules', async () => {
    const keys = ['R&D', 'R D', 'RA', 'r&d', 'R-D', 'Ré', 'R_D'];
    expect(
      await changes(['id', ...keys.toSorted()], ['id', ...keys.toSorted(new Intl.Collator('en').compare)]),
    ).toEqual([]);
  });

  test('finds the one change among 280 columns', async () => {
    const row = (id, last) => `${id},${range(278)},${last}`;
    const header = `id,${range(279, (at) => `c${at}`)}`;
    expect(await changes([header, row(1, 'a'), row(2, 'a')], [header, row(1, 'a'), row(2, 'b')])).toEqual([
      `2,${'=,'.repeat(278)}b,U`,
    ]);
  });
});

test.each([
  ['compare', { before: 'OLD', after: 'NEW' }, []],
  ['join', { left: 'OLD', right: 'KEYS' }, range(40, (id) => `${id},${id % 7}`).sort()],
])(
  'a %s is right though its inputs are partitioned by other columns than its key',
  async (type, links, rows) => {
    const project = new Project({ 'in.csv': text(['id,v', ...range(40, (id) => `${id},${id % 7}`)]) });
    await project.run(
      {
        IN: read('in.csv'),
        OLD: { type: 'transform', from: 'IN', select: { id: 'id', v: 'v' }, partitioning: { hash: ['v'] } },
        [links.after ?? links.right]: {
          type: 'transform',
          from: 'IN',
          select: { id: 'id', ...(links.after && { v: 'v' }) },
          partitioning: 'roundrobin',
        },
        IT: { type, ...links, key: ['id'] },
        OUT: write('IT', 'out.csv'),
      },
      { nodes: 3 },
    );
    expect(project.rows('out.csv')).toEqual(rows);
  },
);

describe('a transform', () => {
  test('keeps the rows of a column that is all null', async () => {
    const options = { reading: { nulls: '' }, writing: { nulls: '~' } };
    expect(await through('id,v\n1,\n2,\n', { type: 'transform', set: { v: 'Trim(v)' } }, options)).toEqual([
      '1,~',
      '2,~',
    ]);
  });

  test('gets no padding from a column of a fixed length', async () => {
    const options = { reading: { schema: { v: 'string[10]' } }, writing: { schema: { v: 'string[max=3]' } } };
    expect(await through('ab\n', { type: 'transform', set: { v: "v : '.'" } }, options)).toEqual(['ab.']);
  });
});

describe('a dimension', () => {
  const night = (project, date, snapshot, options) =>
    project.write({ 'today.csv': text(snapshot) }).run(
      {
        TODAY: read('today.csv'),
        SO_FAR: read('dim.ds'),
        IT: { type: 'scd', from: 'TODAY', dimension: 'SO_FAR', key: ['k'], date, ...options },
        KEEP: write('IT', 'dim.ds'),
        OUT: write('IT', 'out.csv'),
      },
      { firstLoad: !project.has('dim.ds') },
    );

  test.each([
    ['gains', ['k,city,tel,fax', '1,HZ,10,7'], /fax/],
    ['loses', ['k,tel', '1,10'], /city/],
  ])('gets no new versions from a snapshot that %s a column', async (_, snapshot, message) => {
    const project = new Project();
    await night(project, '20260301', ['k,city,tel', '1,HZ,10']);
    await expect(night(project, '20260302', snapshot)).rejects.toThrow(message);
    await night(project, '20260302', ['tel,k,city', '10,1,HZ']);
    expect(project.read('out.csv')).toMatch(/^[^\n]*,2026-03-01,,1\n$/);
  });

  test('is not written where a tracked column is absent', async () => {
    const project = new Project();
    await expect(night(project, '20260301', ['k,tel', '1,10'], { type2: ['city'] })).rejects.toThrow(
      /no column city/,
    );
    expect(project.has('dim.ds')).toBe(false);
  });

  test('gives a fact that it does not know the key of the unknown member', async () => {
    const project = new Project({ 'facts.csv': 'k\na\nb\n', 'dim.csv': 'a,7\n' });
    await project.run({
      FACTS: read('facts.csv'),
      DIM: read('dim.csv', { schema: { k: 'string', sk: 'int64' } }),
      FOUND: { type: 'lookup', from: 'FACTS', in: 'DIM', on: ['k'], missing: 'continue' },
      KEYED: { type: 'transform', from: 'FOUND', set: { sk: 'NullToZero(sk)' } },
      OUT: write('KEYED', 'out.csv'),
    });
    expect(project.lines('out.csv')).toEqual(['a,7', 'b,0']);
  });
});

test.each([
  [{}, 1, 'failed'],
  [{ forgive: true }, 0, 'warning'],
])(
  'a failure that a handler with %j takes still shows in the status and the log',
  (handler, status, outcome) => {
    const project = new Project({
      'night.yaml': {
        steps: { LOAD: { command: ['false'] }, TELL: { handler: true, command: ['true'], ...handler } },
      },
    });
    expect(project.restage('run', 'night.yaml').status).toBe(status);
    expect(project.restage('runs').stdout).toContain(outcome);
    expect(project.restage('logs').stdout).toMatch(/LOAD.*(failed|exit)/);
  },
);

needing('node-rdkafka', hasPackage('node-rdkafka'), 'Kafka', () => {
  const cluster = useCluster();

  test('a window has the whole of a backlog, and idle partitions do not hold it up', async () => {
    const backlog = range(20_000, (n) => [0, '2026-03-01T08:30Z', `{"n":${n}}`]);
    const topic = await cluster.topic([...backlog, [1, '2026-03-01T07:00Z', '{"n":-1}']]);
    const project = new Project({ 'restage.yaml': { connections: { bus: `kafka://${cluster.address}` } } });
    const window = { since: '2026-03-01 08:00:00', until: '2026-03-01 09:00:00', zone: 'UTC' };
    await project.run({
      IN: { type: 'read', connection: 'bus', topic, ...window },
      OUT: write('IN', 'out.csv'),
    });
    expect(project.read('out.csv')).toBe(text(range(20_000)));
  });
});
