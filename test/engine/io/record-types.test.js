import { describe, expect, test } from 'vitest';
import { Project, range, read, SETTINGS, text, write } from '../../support/project.js';

const TYPES = {
  HEAD: { starts: 'H|', schema: { TAG: 'string', DAY: 'date' } },
  ROWS: { starts: 'D|', schema: { TAG: 'string', ID: 'int64', AMOUNT: 'decimal[12,2]' } },
  TAIL: { starts: 'T|' },
};
const CONTROL = { trailer: 'T|{rows ROWS}|{sum ROWS.AMOUNT}' };
const loading = (more, path = 'in.txt') => ({
  TX: read(path, { delimiter: '|', recordTypes: TYPES, ...more }),
  OUT: write('TX.ROWS', 'out.csv'),
});
const DELIVERY = ['H|2026-03-01', 'D|1|2.50', 'D|2|-1.00', 'T|2|1.50'];

describe.each(Object.entries(SETTINGS))('%s', (_, options) => {
  test('each type is an output, and a record of none is a bad row with its line', async () => {
    const rows = range(300, (id) => `D|${id}|1.00`);
    const project = new Project({ 'in.txt': text(['H|2026-03-01', ...rows, 'X|1', 'T|300|300.00']) });
    const more = Object.fromEntries(
      ['HEAD', 'TAIL', 'reject'].map((name) => [`TO_${name}`, write(`TX.${name}`, name)]),
    );
    await project.run({ ...loading({ control: CONTROL }), ...more }, options);
    expect(project.lines('out.csv')).toEqual(rows.map((row) => row.replaceAll('|', ',')));
    expect([project.read('HEAD'), project.read('TAIL')]).toEqual(['H,2026-03-01\n', 'T|300|300.00\n']);
    expect(project.read('reject')).toMatch(/^in.txt,302,.*X\|1\n$/);
  });

  test('a detail carries the columns of the header before it, in its own file', async () => {
    const batch = (day) => [`H|2026-03-0${day}`, ...range(100, (id) => `D|${id}|${day}.00`)];
    const project = new Project({
      'a.txt': text([...batch(1), ...batch(2)]),
      'b.txt': text(['D|0|9.00', ...batch(3)]),
    });
    const recordTypes = { ...TYPES, ROWS: { ...TYPES.ROWS, carry: ['HEAD.DAY'] } };
    await project.run({ ...loading({ recordTypes }, '*.txt'), BAD: write('TX.reject', 'bad.csv') }, options);
    expect(project.lines('out.csv')).toEqual(
      [1, 2, 3].flatMap((day) => range(100, (id) => `D,${id},${day}.00,2026-03-0${day}`)),
    );
    expect(project.read('bad.csv')).toMatch(/^b.txt,1,.*HEAD.*\n$/);
  });

  test("a copybook's types are told apart by a condition, and choose their groups", async () => {
    const project = new Project({
      'r.cpy':
        '05 KIND PIC X. 05 FIRM. 10 NAME PIC X(4). 05 PERSON REDEFINES FIRM. 10 AGE PIC 99. 10 SEX PIC X.',
      'in.dat': 'CAcmeP42F P07M '.repeat(50),
    });
    const recordTypes = {
      FIRMS: { where: "KIND = 'C'", group: 'FIRM' },
      PEOPLE: { where: "KIND = 'P'", group: 'PERSON', carry: 'FIRMS.NAME' },
    };
    const IN = read('in.dat', { schema: 'r.cpy', recordTypes });
    await project.run({ IN, A: write('IN.FIRMS', 'a'), B: write('IN.PEOPLE', 'b') }, options);
    expect([project.read('a'), project.read('b')]).toEqual([
      'C,Acme\n'.repeat(50),
      'P,42,F,Acme\nP,7,M,Acme\n'.repeat(50),
    ]);
  });
});

test('a header that is bad is not carried, nor is the one before it', async () => {
  const project = new Project({ 'in.txt': text(['H|2026-03-01', 'D|1|1.00', 'H|soon', 'D|2|1.00']) });
  const recordTypes = { ...TYPES, ROWS: { ...TYPES.ROWS, carry: 'HEAD.DAY' } };
  await project.run({ ...loading({ recordTypes }), BAD: write('TX.reject', 'bad.csv') });
  expect([project.lines('out.csv'), project.lines('bad.csv').length]).toEqual([['D,1,1.00,2026-03-01'], 2]);
});

describe.each([
  ['a pattern', { control: CONTROL }],
  [
    "a trailer's columns",
    {
      control: { totals: { 'TAIL.COUNT': 'rows ROWS', 'TAIL.TOTAL': 'sum ROWS.AMOUNT' } },
      recordTypes: {
        ...TYPES,
        TAIL: { starts: 'T|', schema: { TAG: 'string', COUNT: 'int32', TOTAL: 'decimal[9,2]' } },
      },
    },
  ],
])('control by %s', (_, more) => {
  test('passes files that are whole', async () => {
    const project = new Project({
      'a.txt': text(DELIVERY),
      'b.txt': text(['H|2026-03-01', 'D|3|4.00', 'T|1|4']),
    });
    await project.run(loading(more, '*.txt'));
    expect(project.lines('out.csv')).toHaveLength(3);
  });

  test.each([
    ['a row is missing', DELIVERY.toSpliced(1, 1)],
    ['an amount differs', DELIVERY.with(1, 'D|1|2.51')],
    ['the trailer is missing', DELIVERY.slice(0, -1)],
  ])('publishes nothing where %s', async (_, lines) => {
    const project = new Project({ 'a.txt': text(DELIVERY), 'b.txt': text(lines) });
    expect((await project.failure(loading(more, '*.txt'))).message).toMatch(/^b.txt/);
    expect(project.has('out.csv')).toBe(false);
  });

  test("does not let one file's surplus make up for another's loss", async () => {
    const project = new Project({
      'a.txt': text(DELIVERY.toSpliced(1, 1)),
      'b.txt': text(DELIVERY.toSpliced(1, 0, DELIVERY[1])),
    });
    expect((await project.failure(loading(more, '*.txt'))).message).toMatch(/^a.txt/);
  });
});

test.each([
  ['1.50', '1.5000', undefined, undefined],
  ['-1.50', '000150-', 2, undefined],
  ['1.50', '1.50', 2, undefined],
  ['1.50', '15000', 4, undefined],
  ['150.00', '150', undefined, undefined],
  ['1.50', '150', undefined, 'set impliedDecimals: 2'],
  ['150.00', '150', 2, 'set impliedDecimals: 0'],
  ['1.50', '1.504', undefined, 'adds up to 1.504'],
])(
  'a sum has one reading: %s is stated as %s, with %s implied',
  async (amount, stated, impliedDecimals, message) => {
    const project = new Project({ 'in.txt': text([`D|1|${amount}`, `T|1|${stated}`]) });
    const stages = loading({ control: { ...CONTROL, impliedDecimals } });
    if (message) expect((await project.failure(stages)).message).toContain(message);
    else expect((await project.run(stages)).links.OUT).toBe(1);
  },
);

test("a job's file may imply decimals, which a sum of whole numbers does not take", async () => {
  const project = new Project({
    'in.csv': text(['QTY,AMOUNT', '1,10.25', '2,0.25', 'T|3|1050']),
    'job.yaml': text([
      'stages:',
      '  IN:',
      '    type: read',
      '    path: in.csv',
      '    schema: {QTY: int32, AMOUNT: "decimal[6,2]"}',
      '    skipFoot: 1',
      '    control: {trailer: "T|{sum QTY}|{sum AMOUNT}", impliedDecimals: 2}',
      '  OUT: {type: write, from: IN, path: out.csv}',
    ]),
  });
  expect((await project.run('job.yaml')).links.OUT).toBe(2);
});

test("a trailer's integer column has no decimals unless they are said to be implied", async () => {
  const project = new Project({ 'in.txt': text(['D|1|1.50', 'T|150']) });
  const recordTypes = { ...TYPES, TAIL: { starts: 'T|', schema: { TAG: 'string', TOTAL: 'int64' } } };
  const totals = { 'TAIL.TOTAL': 'sum ROWS.AMOUNT' };
  expect((await project.failure(loading({ recordTypes, control: { totals } }))).message).toContain(
    'impliedDecimals',
  );
  await project.run(loading({ recordTypes, control: { totals, impliedDecimals: 2 } }));
});

test("a trailer's sum may span types", async () => {
  const project = new Project({ 'in.txt': text(['D|1|2.50', 'F|3', 'T|5.50']) });
  const recordTypes = { ...TYPES, FEES: { starts: 'F|', schema: { TAG: 'string', FEE: 'int32' } } };
  const stages = loading({ recordTypes, control: { trailer: 'T|{sum ROWS.AMOUNT+FEES.FEE}' } });
  await project.run(stages);
  project.write({ 'in.txt': text(['D|1|2.50', 'T|5.50']) });
  expect((await project.failure(stages)).message).toContain('what came adds up to 2.50');
});

test.each([
  [{ A: { schema: { X: 'string' } }, ROWS: TYPES.ROWS }, 'A needs starts or where'],
  [{ ...TYPES, ROWS: { ...TYPES.ROWS, carry: 'HAED.DAY' } }, "HAED.DAY is not another type's column"],
  [{ ...TYPES, reject: { starts: 'R' } }, 'cannot be named reject'],
])('types that cannot work are refused: %#', async (recordTypes, message) => {
  const project = new Project({ 'in.txt': text(DELIVERY) });
  expect((await project.failure(loading({ recordTypes }))).message).toContain(message);
});

test("the summary gives a read's rejects to the read, and to none of its types", () => {
  const stages = { ...loading(), BAD: write('TX.reject', 'bad.csv') };
  const project = new Project({
    'in.txt': text([...DELIVERY, 'D|x|1']),
    'job.yaml': JSON.stringify({ stages }),
  });
  expect(project.restage('run', 'job.yaml').stderr).toMatch(/\n +TX +1 rejected\n +TX\.\w+ +\d\n/);
});

test("a type whose rows are a table's is counted by its records, in each file", async () => {
  const project = new Project({
    'r.cpy':
      '01 H. 05 K PIC X. 05 B PIC X(4). 01 D. 05 FILLER PIC X. 05 N PIC 9. 05 A PIC 9 OCCURS 0 TO 2 DEPENDING ON N.',
    'a.txt': text(['Ha', 'D212', 'D0', 'T 2 3']),
    'b.txt': text(['Hb', 'D0', 'T 1 0']),
  });
  const recordTypes = {
    HEAD: { starts: 'H' },
    ROWS: { starts: 'D', rows: 'A', carry: 'HEAD.B' },
    TAIL: { starts: 'T', group: 'H' },
  };
  const control = { trailer: 'T {rows ROWS} {sum ROWS.A}' };
  const report = await project.run(
    loading({ delimiter: undefined, schema: 'r.cpy', records: 'lines', recordTypes, control }, '*.txt'),
  );
  expect([project.lines('out.csv'), report.stages.TX.filtered]).toEqual([['2,1,a', '2,2,a'], 2]);
});
