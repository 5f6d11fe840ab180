// How imported jobs read and write files, and what they do with rows that DataStage lets pass.
import { describe, expect, test } from 'vitest';
import { fileIn, fileOut, imported, job, tree } from '../../support/dsx.js';
import { between, of, results } from '../../support/dsx-stage.js';
import { range, SETTINGS, text } from '../../support/project.js';

const FILE = { type: 'PxSequentialFile' };
const SMALL = SETTINGS['three nodes and tiny batches'];
const [BARE, QUOTED] = ['none', 'double'].map((quote) => `final_delim=end, delim=',', quote=${quote}`);
const PIPES = "final_delim=end, delim='|', quote=double";
const HEADER = { firstLineColumnNames: 'firstLineColumnNames' };
const TWO = ['ID int', 'NOTE varchar(20)'];

const copying = (columns, start, end, content) =>
  imported(
    [job('J', { stages: { IN: FILE, OUT: FILE }, links: [{ from: 'IN', to: 'OUT', columns, start, end }] })],
    {
      'in.txt': content,
    },
  );

/** What comes of a file that is read in one format and written in another. */
async function copied(columns, from, to, content, { reading, writing, settings = SMALL } = {}) {
  const project = await copying(
    columns,
    fileIn('in.txt', from, reading),
    fileOut('out.txt', to, writing),
    content,
  );
  expect(project.gaps).toEqual([]);
  await project.run('J.yaml', settings);
  return project.read('out.txt');
}

describe('the end of a record', () => {
  test.each([
    ["delim=','", '1,a,\n2,,\n'],
    ["delim_string='::'", '1::a::\n2::::\n'],
    ["delim=',', padchar='#'", '1,a,\n2,,\n'],
    ["delim=',', max_width=20", '1,a,\n2,,\n'],
  ])('with %s and no final_delim, the last field has a delimiter too', async (format, content) => {
    expect(await copied(TWO, format, BARE, content)).toBe('1,a\n2,\n');
    expect(await copied(TWO, BARE, format, '1,a\n2,\n')).toBe(content);
  });

  test.each(Object.entries(SETTINGS))(
    'the last field takes the rest of its record, on %s',
    async (_, settings) => {
      const notes = range(3000, (index) => ['a', 'b,c', ',', 'd,,e,', 'é,f'][index % 5]);
      const lines = notes.map((note, index) => `${index},${note}`);
      const quoted = text(notes.map((note, index) => `"${index}","${note}"`));
      expect(await copied(TWO, QUOTED, QUOTED, lines.join('\r\n'), { settings })).toBe(quoted);
      expect(await copied(TWO, QUOTED, BARE, quoted, { settings })).toBe(text(lines));
    },
  );

  test('so does the only field, and a writer quotes what it took', async () => {
    expect(await copied(['LINE varchar'], BARE, BARE, 'a,b\nc\n,\n')).toBe('a,b\nc\n,\n');
    const project = await copying(TWO, fileIn('in.txt'), fileOut('out.txt'), '1,a,b\n2,c\n');
    await project.run({
      IN: {
        type: 'read',
        path: 'in.txt',
        header: false,
        lastTakesRest: true,
        schema: { A: 'string', B: 'string' },
      },
      OUT: { type: 'write', from: 'IN', path: 'out.txt' },
    });
    expect(project.read('out.txt')).toBe('1,"a,b"\n2,c\n');
  });

  test('fields after a quoted last one, and too few fields, make a bad row', async () => {
    expect(await copied(TWO, QUOTED, PIPES, '1,"a",b\n2\n3,c,"d"\n')).toBe('"3"|"c,""d"""\n');
  });

  test('a quote in the last field does not make one record of two', async () => {
    expect(await copied(TWO, QUOTED, PIPES, '1,a,"b\n2,c"\n3,d\n')).toBe('"3"|"d"\n');
  });

  test.each(['final_delim', 'record_delim'])('%s=ws after delimited fields is a gap', async (name) => {
    const format = `${name}=ws, delim=','`;
    for (const ends of [
      [fileIn('in.txt', format), fileOut('out.txt')],
      [fileIn('in.txt'), fileOut('out.txt', format)],
    ])
      expect(String((await copying(TWO, ...ends, '')).gaps)).toContain(`${name}=ws is not supported`);
  });

  test('a line end cannot be written in a bare last field', async () => {
    await expect(copied(TWO, QUOTED, BARE, '1,"a\nb"\n')).rejects.toThrow('cannot be written without quotes');
  });

  test('a line end may repeat its last character', async () => {
    const format = `${QUOTED}, record_delim_string='#@##@#'`;
    const rows = range(9000, (index) => `"${index}","a#\nb@#"`);
    const ended = ['"ID","NOTE"', ...rows].map((row) => `${row}#@##@#`).join('');
    expect(await copied(TWO, QUOTED, format, text(rows), { writing: HEADER })).toBe(ended);
    expect(await copied(TWO, format, QUOTED, ended, { reading: HEADER })).toBe(text(rows));
    expect(await copied(TWO, format, QUOTED, '1,#x\ny#@##@#2,z')).toBe('"1","#x\ny"\n"2","z"\n');
  });
});

describe('a laid-out file', () => {
  const FIXED = ['CODE char(3)', 'TOWN char(6)', 'SUM decimal(4,1)'];

  test.each([
    ["record_delim='\\n'", 'CODTOWN  SUM   \na  Oslo   002.5\n'],
    ['record_length=fixed', 'CODTOWN  SUM   a  Oslo   002.5'],
  ])('with %s has its names over their fields', async (framing, expected) => {
    const columns = FIXED.map((own) => (own.includes('char') ? [own, { APTFieldProp: "padchar=' '" }] : own));
    const format = `delim=none, ${framing}`;
    expect(await copied(columns, BARE, format, 'a,Oslo,2.5\n', { writing: HEADER })).toBe(expected);
    expect(await copied(columns, format, BARE, expected, { reading: HEADER })).toBe('a,Oslo, 002.5\n');
  });

  test('quotes every field that has a quote', async () => {
    const columns = [
      ['A int', { APTFieldProp: 'quote=none' }],
      ['B varchar', { APTFieldProp: "delim=';'" }],
      'C int',
    ];
    expect(await copied(columns, BARE, QUOTED, '1,x;2\n', { writing: HEADER })).toBe(
      '"A","B","C"\n1,"x";"2"\n',
    );
  });

  test('quotes single columns, where the record has no quote', async () => {
    const columns = ['A int', ['B varchar', { APTFieldProp: 'quote=single' }], 'C varchar'];
    const format = "final_delim=end, delim=','";
    expect(await copied(columns, format, format, '1,x,"y\n', { writing: HEADER })).toBe(`A,B,C\n1,'x',"y\n`);
  });

  test('with length prefixes still has lines, and zeros in its gaps', async () => {
    const columns = [
      ['A varchar(4)', { APTFieldProp: 'prefix=1' }],
      ['B int', { APTFieldProp: 'position=5' }],
    ];
    expect(await copied(columns, QUOTED, QUOTED, '\x02ab..7\n')).toBe('\x02ab\0\0"7"\n');
  });

  test('that check would refuse is a gap', async () => {
    const { gaps } = await copying(
      ['A varchar', 'B int'],
      fileIn('in.txt'),
      fileOut('out.txt', 'delim=none'),
      '',
    );
    expect(gaps).toEqual(['OUT: in its layout, nothing tells where A ends']);
  });
});

test('a schema file may have spaces in its name', async () => {
  const project = await copying(
    TWO,
    fileIn('in.txt', BARE, { schemafile: 'my notes.schema' }),
    fileOut('out.txt'),
    '1;a;b\n',
  );
  project.write({ 'my notes.schema': "record {delim=';', final_delim=end} (ID: int32; NOTE: string)" });
  await project.run('J.yaml');
  expect(project.lines('out.txt')).toEqual(['1,a;b']);
});

describe('several target files', () => {
  const sharing = (partitioner) => {
    const end = fileOut('', BARE, { file: tree('file', 'a.txt', 'b.txt') });
    const meta = { ...end.meta, 'Part/Col': partitioner };
    return copying(TWO, fileIn('in.txt'), { ...end, meta }, '1,x\n3,y\n4,X\n6,z\n7,Y\n');
  };
  const shares = async (partitioner) => {
    const project = await sharing(partitioner);
    await project.run('J.yaml', SMALL);
    return ['a.txt', 'b.txt'].map((file) =>
      project
        .lines(file)
        .map((line) => line[0])
        .join(''),
    );
  };

  test.each([
    ['', ['147', '36']],
    ['modulus -key ID', ['46', '137']],
    ['entire', ['13467', '13467']],
  ])('share the rows by the partitioner "%s"', async (partitioner, expected) => {
    expect(await shares(partitioner)).toEqual(expected);
  });

  test('lose no row to a modulus key that is no integer', async () => {
    expect([...(await shares('modulus -key NOTE')).join('')].sort().join('')).toBe('13467');
  });

  test('keep equal keys together', async () => {
    const found = await shares('hash -key NOTE -ci');
    expect([...found.join('')].sort().join('')).toBe('13467');
    for (const own of found)
      expect([own.includes('1'), own.includes('3')]).toEqual([own.includes('4'), own.includes('7')]);
  });

  test('by another method are a gap', async () => {
    expect((await sharing('same')).gaps).toHaveLength(1);
  });
});

describe('a rejected record is written as its text', () => {
  const RAW = ['rejected varbinary'];
  test.each([
    ['with no columns', undefined, BARE],
    ['with no columns, through a schema file', undefined, `${BARE}, padchar='#'`],
    ['as raw bytes', RAW, BARE],
    ['as raw bytes, through a schema file', RAW, `${BARE}, padchar='#'`],
    ['after a Copy', RAW, BARE, 'PxCopy', 'rejected varbinary = bad.rejected'],
    ['after a Transformer', RAW, BARE, 'CTransformerStage', 'R varbinary = bad.rejected'],
    ['after RawToString', RAW, BARE, 'CTransformerStage', 'R varchar = RawToString(bad.rejected)'],
  ])('%s', async (_, columns, format, type, mapped) => {
    const end = fileOut('bad.txt', format);
    const links = [
      {
        from: 'IN',
        to: 'OUT',
        columns: TWO,
        start: fileIn('in.txt', BARE, { rejects: 'save' }),
        end: fileOut('out.txt'),
      },
      { name: 'bad', from: 'IN', to: type ? 'S' : 'BAD', columns, end: { ...(!type && end), LinkType: 3 } },
      ...(type ? [{ from: 'S', to: 'BAD', columns: [mapped], end }] : []),
    ];
    const stages = { IN: FILE, OUT: FILE, BAD: FILE, ...(type && { S: { type } }) };
    const project = await imported([job('J', { stages, links })], { 'in.txt': '1,a\nx,"b"\n' });
    expect(project.gaps).toEqual([]);
    await project.run('J.yaml');
    expect(project.read('bad.txt')).toBe('x,"b"\n');
  });
});

describe('rows that meet', () => {
  const KEY = { key: tree('key', 'ID') };
  const LEFT = { columns: ['ID int', 'A varchar(3)'], rows: ['1,a', '2,b', '1,c', '3,d'] };

  test.each([
    ['keepBadMasters', ['1,a,x', '1,a,y', '2,b,', '1,c,', '3,d,z']],
    ['dropBadMasters', ['1,a,x', '1,a,y', '3,d,z']],
  ])('in a Merge with %s, the first of equal masters uses the updates up', async (mode, expected) => {
    const updates = { columns: ['ID int', 'B varchar(3)'], rows: ['1,x', '1,y', '3,z', '4,w'] };
    const [rows, unused] = await results(
      of('PxMerge', { ...KEY, 'dropBadMasters\\keepBadMasters': mode }),
      { m: LEFT, u: updates },
      {
        out: ['ID int', 'A varchar(3)', 'B varchar(3)'],
        no: { columns: updates.columns, end: { LinkType: 3 } },
      },
    );
    expect([rows.sort(), unused]).toEqual([expected.toSorted(), ['4,w']]);
  });

  test('filled columns keep their types, and the next job takes what it lists of a dataset', async () => {
    const DATASET = { type: 'PxDataSet' };
    const pin = { properties: { dataset: 'both.ds' } };
    const right = ['ID int', 'B varchar(3)', 'N tinyint'];
    const first = job('A', {
      stages: { L: FILE, R: FILE, S: of('PxJoin', { ...KEY, operator: 'leftouterjoin' }), D: DATASET },
      links: [
        { from: 'L', to: 'S', columns: LEFT.columns, start: fileIn('l.txt') },
        { from: 'R', to: 'S', columns: right, start: fileIn('r.txt') },
        { from: 'S', to: 'D', columns: [...LEFT.columns, ...right.slice(1)], end: pin },
      ],
    });
    const second = job('B', {
      stages: { D: DATASET, OUT: FILE },
      links: [
        { from: 'D', to: 'OUT', columns: ['B varchar(9)', 'ID bigint'], start: pin, end: fileOut('out.txt') },
      ],
    });
    const project = await imported([first, second], { 'l.txt': '1,a\n2,b\n', 'r.txt': '1,x,5\n' });
    for (const name of ['A.yaml', 'B.yaml']) await project.run(name);
    expect(project.lines('out.txt').sort()).toEqual([',2', 'x,1']);
    const schema = { ID: 'int32', A: 'string[max=3]', B: 'string[max=3]', N: 'int8' };
    await project.run({
      IN: { type: 'read', path: 'both.ds', schema },
      OUT: { type: 'write', from: 'IN', path: 'o' },
    });
  });

  test.each([
    [
      'PHONE int = r.PHONE',
      /^\S*r\.txt: PHONE: [^]*joined to \S*l\.txt:2\./,
      'PHONE (string[max=12] into int32)',
    ],
    ['BIG int = l.BIG', /^\S*l\.txt:2: BIG: (?![^]*joined)/, 'BIG (int64 into int32)'],
  ])('an overflow in %s is foretold, and names its own file', async (column, message, note) => {
    const project = await between(
      of('PxJoin', KEY),
      {
        l: { columns: ['ID int', 'BIG bigint'], rows: ['1,1', '2,55500011122'] },
        r: { columns: ['ID int', 'PHONE varchar(12)'], rows: ['2,55500011122', '1,7'] },
      },
      { out: ['ID int = l.ID', column] },
    );
    expect(project.jobs[0].notes).toEqual([expect.stringContaining(`clamp or cut it: ${note}`)]);
    await expect(project.run('J.yaml')).rejects.toThrow(message);
  });
});

test.each([
  ['N tinyint = in.ID + 1', 'N (int32 into int8)'],
  ['N int = If in.ID = 1 Then in.NOTE Else 0', 'N (string[max=20] into int32)'],
  ['N varchar(5) = in.NOTE', 'N (string[max=20] into string[max=5])'],
  ['N int = in.ID + Len(in.NOTE)', undefined],
  ['N varchar(5) = in.NOTE[1,5]', undefined],
  ['N tinyint = If in.ID > 1 Then 1 Else 0', undefined],
  ['N tinyint = in.ID > 1', undefined],
])('the report on %s foretells %s', async (column, note) => {
  const { jobs } = await between(
    of('CTransformerStage', {}),
    { in: { columns: TWO, rows: [] } },
    { out: [column] },
  );
  expect(jobs[0].notes.map((own) => own.split('cut it: ')[1])).toEqual(note ? [note] : []);
});

test('all the rows above a Peek are counted', async () => {
  const links = [
    { from: 'IN', to: 'S', name: 'in', columns: TWO, start: fileIn('in.txt', BARE, { rejects: 'fail' }) },
    { from: 'S', to: 'P', columns: ['N int = in.ID + 1'] },
  ];
  const stages = { IN: FILE, S: of('CTransformerStage', {}), P: of('PxPeek', { nrecs: 2 }) };
  const project = await imported([job('J', { stages, links })], {
    'in.txt': text(range(20_000, (id) => `${id},a`)),
  });
  expect((await project.run('J.yaml')).links).toMatchObject({ IN: 20_000, S: 20_000 });
});

test('a Head of the first partition takes the first rows, and one of a later partition is a gap', async () => {
  const head = (part) => [
    of('PxHead', { nrecs: 2, part: tree('part', part) }),
    { in: { columns: ['ID int'], rows: ['1', '2', '3'] } },
    { out: ['ID int'] },
  ];
  expect(await results(...head(0))).toEqual(['1', '2']);
  expect((await between(...head(1))).gaps).toEqual(['S: it takes only rows of the partition 1']);
});
