import { expect, test } from 'vitest';
import { imported, job, section } from '../../support/dsx.js';
import { SETTINGS } from '../../support/project.js';

const FILE = { type: 'CSeqFileStage', UnixFormat: 1 };
const HASHED = { type: 'CHashedFileStage', Directory: 'work' };
const TRANSFORMER = { type: 'CTransformerStage' };

const reading = (FileName, more) => ({ FileName, ColDelim: '|', QuoteChar: '000', ...more });
const writing = (FileName, more) => ({ FileName, Delimiter: '|', QuoteChar: '000', ...more });
const link = (name, from, to, columns, start, end) => ({ name, from, to, columns, start, end });
const server = (stages, links, more, name = 'Job') => job(name, { JobType: 0, stages, links, ...more });
const REFERENCE = { LinkType: 2 };

async function ready(sections, files) {
  const project = await imported(sections, files);
  expect(project.gaps).toEqual([]);
  return project;
}

const CUSTOMER = ['NO varchar(4) key', 'NAME varchar(3)', 'BALANCE decimal(9,2)'];
const CRCS = ['NO varchar(4) key', 'NAME_CRC int', 'BALANCE_CRC int'];
const crcsOf = (from) => [
  `${CRCS[0]} = ${from}.NO`,
  `${CRCS[1]} = CRC32(${from}.NAME)`,
  `${CRCS[2]} = CRC32(${from}.BALANCE)`,
];

/** Yesterday's checksums come from yesterday's file, or are kept up by the Transformer that looks them up. */
function ds10cd(keepsChecksums) {
  const change = (flag, value) => [
    'NO varchar(4) = New.NO',
    ...['NAME', 'BALANCE'].map((name) => `${name} varchar(9) = ${value(name)}`),
    `ETL_FLAG char(1) = "${flag}"`,
  ];
  const StageVars = [
    {
      Name: 'isChanged',
      Expression: 'CRC32(New.NAME) <> Crc.NAME_CRC Or CRC32(New.BALANCE) <> Crc.BALANCE_CRC',
    },
  ];
  const filling = keepsChecksums
    ? [link('Keep', 'COMPARE', 'KEPT', crcsOf('New'), {}, { FileName: 'crc' })]
    : [
        link('Old', 'OLD', 'CRCS', CUSTOMER, reading('in_#OLD#')),
        link('Fill', 'CRCS', 'HASHED', crcsOf('Old'), {}, { FileName: 'crc', ClearFile: 1 }),
      ];
  const design = server(
    {
      ...(keepsChecksums ? { KEPT: HASHED } : { OLD: FILE, CRCS: TRANSFORMER }),
      ...{
        HASHED,
        NEW: FILE,
        COMPARE: { ...TRANSFORMER, StageVars },
        BOTH: { type: 'CCollector' },
        CHANGE: FILE,
      },
    },
    [
      link('New', 'NEW', 'COMPARE', CUSTOMER, reading('in_#NEW#')),
      link(
        'Crc',
        'HASHED',
        'COMPARE',
        [[CRCS[0], { KeyExpression: 'New.NO' }], ...CRCS.slice(1)],
        { FileName: 'crc' },
        REFERENCE,
      ),
      link(
        'Ins',
        'COMPARE',
        'BOTH',
        change('I', (name) => `New.${name}`),
        { Constraint: 'Crc.NOTFOUND' },
      ),
      link(
        'Upd',
        'COMPARE',
        'BOTH',
        change('U', (name) => `CompaCol(New.${name}, Crc.${name}_CRC)`),
        {
          Constraint: 'Ins.REJECTED And isChanged',
        },
      ),
      link('All', 'BOTH', 'CHANGE', change('', String), {}, writing('change_#NEW#')),
      ...filling,
    ],
    { Parameters: [{ Name: 'OLD' }, { Name: 'NEW' }] },
  );
  const routine = {
    Identifier: 'CompaCol',
    Arguments: [{ Name: 'Value' }, { Name: 'OldCrc' }],
    Source: 'If CRC32(Value) = OldCrc Then\n  Ans = "BDWNOCHG"\nEnd Else\n  Ans = Value\nEnd',
  };
  return [design, section('DSROUTINES', routine)];
}

test.each([false, true].flatMap((keeps) => Object.keys(SETTINGS).map((name) => [keeps, name])))(
  'runs DS10CD over two nights: keeping its checksums %s, %s',
  async (keeps, name) => {
    const project = await ready(ds10cd(keeps), {
      in_0: '',
      in_1: '007|Li|1.50\n7|Wang|2.00\n9|Zhao|3\n',
      in_2: '007|Li|1.50\n7|Wang|2.25\n8|Sun|\n',
    });
    const night = async (NEW) => {
      await project.run('Job.yaml', {
        ...SETTINGS[name],
        params: { OLD: String(NEW - 1), NEW: String(NEW) },
      });
      return project.lines(`change_${NEW}`);
    };
    expect(await night(1)).toEqual(['007|Li|1.50|I', '7|Wang|2.00|I', '9|Zhao|3|I']);
    expect(await night(2)).toEqual(['8|Sun||I', '7|BDWNOCHG|2.25|U']);
  },
);

test('fails where a row would have found what an earlier row of the same run wrote', async () => {
  const project = await ready(ds10cd(true), { in_1: '7|Li|1\n7|Li|2\n' });
  const { message } = await project.failure('Job.yaml', { params: { OLD: '0', NEW: '1' } });
  expect(message).toMatch(/Crc_repeated.* 1 row.*at most 0/);
});

const PAIR = ['ID int', 'NAME varchar(4)'];
const copying = (start, end, columns = PAIR) =>
  server({ IN: FILE, OUT: FILE }, [link('L', 'IN', 'OUT', columns, start, end)]);

test('passes over a header, quotes only text, and appends', async () => {
  const end = writing('out', { Delimiter: '009', QuoteChar: '"', Append: 1 });
  const project = await ready([copying(reading('in', { ColHeaders: 1 }), end)], {
    in: 'x|y\n01|too long\n',
    out: 'old\n',
  });
  await project.run('Job.yaml');
  expect(project.read('out')).toBe('old\n01\t"too long"\n');
});

test('reads and writes fixed widths', async () => {
  const columns = PAIR.map((own) => [own, { DisplaySize: 4 }]);
  const design = copying(
    reading('in', { FixedWidth: 1 }),
    writing('out', { FixedWidth: 1, ColSpace: 1 }),
    columns,
  );
  const project = await ready([design], { in: '0001Li  \n0002Wang\n' });
  await project.run('Job.yaml');
  expect(project.lines('out')).toEqual(['0001 Li  ', '0002 Wang']);
});

test('goes through a file, a partitioner, a pipe and a collector by position', async () => {
  const other = ['A int', 'B varchar(4)'];
  const stages = { IN: FILE, MID: FILE, SPLIT: { type: 'CPartitioner' }, PIPE: { type: 'CInterProcess' } };
  const design = server({ ...stages, BOTH: { type: 'CCollector' }, OUT: FILE }, [
    link('L1', 'IN', 'MID', PAIR, reading('in'), writing('mid')),
    link('L2', 'MID', 'SPLIT', other, reading('mid')),
    link('L3', 'SPLIT', 'PIPE', other),
    link('L4', 'PIPE', 'BOTH', PAIR),
    link('L5', 'SPLIT', 'BOTH', other),
    link('L6', 'BOTH', 'OUT', other, {}, writing('out', { ColHeaders: 1 })),
  ]);
  const project = await ready([design], { in: '1|a\n2|b\n3|c\n' });
  await project.run('Job.yaml');
  expect(project.lines('mid')).toEqual(['1|a', '2|b', '3|c']);
  expect(project.lines('out')).toEqual(['A|B', '1|a', '3|c', '2|b']);
});

test("looks up another job's hashed file by computed keys, under other names", async () => {
  const fill = server(
    { IN: FILE, HASHED },
    [link('L', 'IN', 'HASHED', ['NAME varchar(4)', 'ID int key'], reading('names'), { FileName: 'names' })],
    {},
    'Fill',
  );
  const reference = (name, KeyExpression) =>
    link(
      name,
      'HASHED',
      'T',
      [['K int key', { KeyExpression }], 'V varchar(4)'],
      { FileName: 'names' },
      REFERENCE,
    );
  const use = server({ IN: FILE, HASHED, T: TRANSFORMER, OUT: FILE, REST: FILE }, [
    link('In', 'IN', 'T', ['N int'], reading('in')),
    reference('Own', 'In.N'),
    reference('Next', 'Own.K + 1'),
    link(
      'Out',
      'T',
      'OUT',
      ['A varchar(4) = Own.V', 'B int = IsNull(Next.V)'],
      { Constraint: 'Not(Own.NOTFOUND)' },
      writing('out'),
    ),
    link('Rest', 'T', 'REST', ['N int = In.N'], { Reject: 1 }, writing('rest')),
  ]);
  const project = await ready([fill, use], { names: 'old|1\na|1\n', in: '1\n2\n01\n' });
  await project.run('Fill.yaml');
  await project.write({ names: 'b|2\n' }).run('Fill.yaml');
  await project.run('Job.yaml');
  expect([project.lines('out'), project.lines('rest')]).toEqual([['a|0', 'b|1'], ['01']]);
});

test('aggregates and sorts numbers as numbers', async () => {
  const totals = [['G varchar(1) = In.G', { Group: 1 }], 'TOTAL int = Sum(In.N)', 'MOST int = Max(In.N)'];
  const SORT = { type: 'sort', properties: { SORTSPEC: 'TOTAL dsc' } };
  const design = server({ IN: FILE, SUM: { type: 'AGGREGATOR' }, SORT, OUT: FILE }, [
    link('In', 'IN', 'SUM', ['G varchar(1)', 'N int'], reading('in')),
    link('Sums', 'SUM', 'SORT', totals),
    link('Out', 'SORT', 'OUT', ['G varchar(1)', 'TOTAL int', 'MOST int'], {}, writing('out')),
  ]);
  const project = await ready([design], { in: 'a|9\nb|9\nb|10.5\n' });
  await project.run('Job.yaml');
  expect(project.lines('out')).toEqual(['b|19.5|10.5', 'a|9|9']);
});

test('reports a lookup in a file that its own Transformer clears and fills', async () => {
  const design = server({ IN: FILE, SEEN: HASHED, T: TRANSFORMER, KEEP: HASHED }, [
    link('In', 'IN', 'T', ['N int'], reading('in')),
    link('Seen', 'SEEN', 'T', [['N int key', { KeyExpression: 'In.N' }]], { FileName: 'seen' }, REFERENCE),
    link(
      'Keep',
      'T',
      'KEEP',
      ['N int key = In.N'],
      { Constraint: 'Seen.NOTFOUND' },
      { FileName: 'seen', ClearFile: 1 },
    ),
  ]);
  expect((await imported([design])).gaps).toEqual([
    'SEEN: it reads rows of work/seen while the job writes them',
  ]);
});

test('reports a filter command', async () => {
  const design = server({ IN: { ...FILE, WithFilter: 1 }, OUT: FILE }, [
    link('L', 'IN', 'OUT', PAIR, reading('in'), writing('out')),
  ]);
  expect((await imported([design])).gaps).toEqual(['IN: the property WithFilter is not supported']);
});

test('a file is text whatever its name, and its first line is a row whatever it says', async () => {
  const project = await ready([copying(reading('in.ds'), writing('out.jsonl'))], {
    'in.ds': 'ID|NAME\n1|a\n',
  });
  await project.run('Job.yaml');
  expect(project.lines('out.jsonl')).toEqual(['ID|NAME', '1|a']);
});

test("a partitioner's link may be named reject", async () => {
  const design = server({ IN: FILE, SPLIT: { type: 'CPartitioner' }, A: FILE, B: FILE }, [
    link('In', 'IN', 'SPLIT', PAIR, reading('in')),
    link('keep', 'SPLIT', 'A', PAIR, {}, writing('a')),
    link('reject', 'SPLIT', 'B', PAIR, {}, writing('b')),
  ]);
  const project = await ready([design], { in: '1|a\n2|b\n' });
  await project.run('Job.yaml');
  expect(project.lines('b')).toEqual(['2|b']);
});

test('a transform keeps the marks in its text', async () => {
  const design = server({ IN: FILE, T: TRANSFORMER, OUT: FILE }, [
    link('In', 'IN', 'T', ['N int'], reading('in')),
    link('Out', 'T', 'OUT', ['N varchar = CLOCK(In.N)'], {}, writing('out')),
  ]);
  const clock = {
    Identifier: 'CLOCK',
    Arguments: [{ Name: 'Arg1' }],
    Definition: 'Fmt(%Arg1%, "R%2%2") : "#h#"',
  };
  const project = await ready([design, section('DSTRANSFORMS', clock)], { in: '930\n' });
  await project.run('Job.yaml');
  expect(project.lines('out')).toEqual(['0930#h#']);
});

test('reports REJECTED of a link that counts its own rows', async () => {
  const design = server({ IN: FILE, T: TRANSFORMER, A: FILE, B: FILE }, [
    link('In', 'IN', 'T', ['N int'], reading('in')),
    link('Few', 'T', 'A', ['N int = In.N'], { Constraint: '@OUTROWNUM < 3' }, writing('a')),
    link('More', 'T', 'B', ['N int = In.N'], { Constraint: 'Few.REJECTED' }, writing('b')),
  ]);
  expect((await imported([design])).gaps).toEqual([
    expect.stringContaining('Few, which counts its own rows'),
  ]);
});

const deriving = (columns, keys, more) =>
  server(
    { IN: FILE, T: { ...TRANSFORMER, ...keys }, OUT: FILE },
    [
      link('In', 'IN', 'T', ['NO varchar(4)'], reading('in')),
      link(
        'Out',
        'T',
        'OUT',
        columns.map((own, at) => `C${at} varchar(30) = ${own}`),
        {},
        writing('out'),
      ),
    ],
    more,
  );

test.each(Object.keys(SETTINGS))('KeyMgtGetNextValue never gives an id twice, with %s', async (name) => {
  const StageVars = [
    { Name: 'Group', Expression: 'If In.NO = Last Then Group Else Wrapped("ORDER")' },
    { Name: 'Last', Expression: 'In.NO' },
  ];
  const columns = ['Group', 'KeyMgtGetNextValue(COUNTER)', 'KeyMgtGetNextValueConcurrent("ORDER")'];
  const Source = 'Deffun Next(a) Calling "DSX.KeyMgtGetNextValue"\nAns = Next(Arg1)';
  const project = await ready(
    [
      deriving(
        [...columns, 'If In.NO = "b" Then KeyMgtGetNextValue(1) Else ""'],
        { StageVars },
        { Parameters: [{ Name: 'COUNTER', Default: 'ORDER' }] },
      ),
      section('DSROUTINES', { Identifier: 'Wrapped', Arguments: [{ Name: 'Arg1' }], Source }),
    ],
    { in: 'a\na\nb\n' },
  );
  for (const args of [['ORDER', '--start', '500'], ['1']]) project.restage('keys', 'create', ...args);
  const ids = [];
  for (const other of ['1', '2']) {
    await project.run('Job.yaml', SETTINGS[name]);
    const [first, second, third] = project.lines('out').map((line) => line.split('|'));
    expect([first[0], first.pop(), second.pop(), third.pop()]).toEqual([second.shift(), '', '', other]);
    ids.push(...[first, second, third].flat().map(Number));
  }
  expect([new Set(ids).size, Math.min(...ids) >= 500]).toEqual([16, true]);
});

const filling = server(
  { IN: FILE, HASHED: { type: 'CHashedFileStage' } },
  [
    link(
      'Fill',
      'IN',
      'HASHED',
      ['NAME varchar(3)', 'NO varchar(4) key', 'BOSS varchar(4)'],
      reading('staff'),
      { FileName: 'STAFF' },
    ),
  ],
  {},
  'Fill',
);

test('UtilityHashLookup reads a file that another job writes', async () => {
  const calls = [1, 2, 3].map((field) => `UtilityHashLookup("STAFF", Trim(In.NO), ${field})`);
  const project = await ready(
    [filling, deriving([...calls, `UtilityHashLookup('STAFF', ${calls[1]}, 1)[1, 2]`])],
    {
      staff: 'ann|1|2\nbob|2|9\n',
      in: ' 1\n2\n01\n',
    },
  );
  await project.run('Fill.yaml');
  await project.run('Job.yaml');
  expect(project.lines('out')).toEqual(['ann|2||bo', 'bob|9||**', `${'**RECORD NOT FOUND**|'.repeat(3)}**`]);
});

test.each([
  ['cannot name a key domain', deriving(['KeyMgtGetNextValue(In.NO)'])],
  ['cannot name a key domain', deriving(['KeyMgtGetNextValue("a b")'])],
  [
    'starts with a new key',
    deriving(['Run'], { StageVars: [{ Name: 'Run', InitialValue: 'KeyMgtGetNextValue("R")' }] }),
  ],
  ['UtilityHashLookup is neither', deriving(['UtilityHashLookup("DS_JOBS", In.NO, 5)'])],
  ['UtilityHashLookup is neither', deriving(['UtilityHashLookup("STAFF", In.NO, "")'])],
])('a routine of the SDK is a gap: %s', async (words, design) => {
  expect((await imported([filling, design])).gaps).toEqual([expect.stringContaining(words)]);
});
