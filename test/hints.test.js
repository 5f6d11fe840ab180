// The advice of a read's errors is taken from their text, and followed.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { files } from './support/compare.js';
import { Project, read, ROOT, write } from './support/project.js';

const SETTING = String.raw`(\w+): ("(?:\\.|[^"\\])*"|[\w-]+)`;
const ADVICE = new RegExp(String.raw`(?:[Ss]et|as in|, or) ${SETTING}(?:(?:,| and) ${SETTING})*`, 'g');

/** Each choice that a message offers, as settings. */
const choicesIn = (message) =>
  [...message.slice(message.indexOf('\n')).matchAll(ADVICE)].map(([advice]) =>
    Object.fromEntries(
      [...advice.matchAll(new RegExp(SETTING, 'g'))].map(([, name, value]) => [
        name,
        value.startsWith('"') ? JSON.parse(value) : value,
      ]),
    ),
  );

const schema = { id: 'string', v: 'string' };
const typed = (v) => ({ schema: { id: 'string', v } });
const ROWS = ['A,x', 'B,y'];
const LATIN = Buffer.from('id,v\nA,Zürich\n', 'latin1');

// The file, its settings, which choice is right for it, and the rows that must then come.
test.each([
  ['id,v\nA,x,\n', {}, 0, ['A,x']],
  ['id\tv\r\r\nA\tx\t\r\r\n', {}, 0, ['A,x']],
  ['id,v\nA,x, \nB,y, \n', { trim: true }, 0, ROWS],
  ['A,x,,\nB,y,,\n', { schema }, 0, ROWS],
  ['A;x\nB;y\n', { schema }, 0, ROWS],
  ['A\x01x\nB\x01y\n', { schema }, 0, ROWS],
  ['id^v\nA^x\nB^y\n', { schema }, 0, ROWS],
  ['id^v\nA^x\nB^y\n', { schema, header: true }, 0, ROWS],
  ["'v','id'\n'x','A'\n", { schema }, 0, ['A,x']],
  ['id,v;w\nA,x\nB,y\n', {}, 0, ROWS],
  ['id,w;v\nA;x\nB;y\n', {}, 1, ROWS],
  ['id,v\nA,"a \\"b\\", c"\n', {}, 0, ['A,"a ""b"", c"']],
  ['id,v\nA,"5\\""\nB,"y"\n', {}, 0, ['A,"5"""', 'B,y']],
  ['id,v\nA,"5\\""\n', {}, 0, ['A,"5"""']],
  ['id,v\nA,x\\,y\n', {}, 0, ['A,"x,y"']],
  ['"id","\\"v\\""\nA,x\n', {}, 0, ['A,x']],
  ['id, v\nA, "x, y"\n', {}, 0, ['A,"x, y"']],
  ['id,v\nA,"x"\t\nB,"y"\t\n', {}, 0, ROWS],
  ['"id" ,"v"\nA,x\nB,y\n', {}, 0, ROWS],
  ['id,v\nA,"x\nB,y\n', {}, 0, ['A,"""x"', 'B,y']],
  ['id,v\nA,"x"y\n', {}, 0, ['A,"""x""y"']],
  ['"id,v\nA,x\nB,y\n', {}, 0, ROWS],
  ['Customers\nid,v\nA,x\nB,y\n', {}, 1, ROWS],
  ['\nv\nA;x\nB;y\n', {}, 0, ['A;x', 'B;y']],
  ['Account;1\nDay;Monday\n\nid;v;n\nA;x;1\n', {}, 1, ['A,x,1']],
  ['Account;1\nid;v\nA;x\nB;y\n', { schema }, 0, ROWS],
  ['A,x\nid,v\n', { schema }, 1, ['A,x', 'id,v']],
  ['A;v\nB;y\n', { schema }, 0, ['A,v', 'B,y']],
  ['Report\nA,v\nB,y\n', { schema }, 0, ['A,v', 'B,y']],
  ['A,x\nB,y\n', { schema, header: true }, 0, ROWS],
  ['v;v\nA;x\nB;y\n', {}, 0, ROWS],
  ['v;v\nA;x\nB;y\n', { schema }, 0, ROWS],
  ['v\nx\n', { schema: { v: 'string' } }, 0, ['x']],
  ['v\nx\n', { schema: { v: 'string' } }, 1, ['v', 'x']],
  ['id,v\nA,1\n', { ...typed('int8'), header: false }, 0, ['A,1']],
  [LATIN, {}, 0, ['A,Zürich']],
  [Buffer.from('id,v\nA,\xb6\xab\n', 'latin1'), {}, 1, ['A,东']],
  [Buffer.from('\uFEFFid,v\nA,x\nB,y\n', 'utf16le'), {}, 0, ROWS],
  ['\uFEFFid,v\nA,x\nB,y\n', { encoding: 'GBK' }, 0, ROWS],
  [gzipSync('id,v\nA,x\nB,y\n'), {}, 0, ROWS],
  ['{"id":"A","v":"x"}\n', {}, 0, ['A,x']],
  ['A,"1,5E2"\n', typed('decimal[9,2]'), 0, ['A,150.00']],
  ['A,"1,234"\n', typed('int32'), 0, ['A,1234']],
  ['A,"1.234,50-"\n', typed('decimal[9,2]'), 0, ['A,-1234.50']],
  ['A,13/01/2026\n', typed('date'), 0, ['A,2026-01-13']],
  ['A,01/13/2026\n', typed('date'), 0, ['A,2026-01-13']],
  ['A,1/2/2026 0:00\n', typed('date'), 1, ['A,2026-01-02']],
  ['A,1/13/2026 8:05:00 PM\n', typed('timestamp'), 0, ['A,2026-01-13 20:05:00']],
  ['A,13.01.2026 10:00:00 +01:00\n', typed('timestamp'), 0, ['A,2026-01-13 09:00:00']],
])('%j with %j is read by choice %i of its hint', async (content, reading, choice, rows) => {
  const project = new Project({ 'in.csv': content });
  const copy = (more) => ({ IN: read('in.csv', { ...reading, ...more }), OUT: write('IN', 'out.csv') });
  const { message } = await project.failure(copy());
  await project.run(copy(choicesIn(message)[choice] ?? expect.fail(message)));
  expect(project.lines('out.csv')).toEqual(rows);
});

test.each([
  ['id\tv\nA\tx\t\n', 'A,x'],
  ['id, v\nA, "x, y"\n', 'A,"x, y"'],
  ['id,v\nA,"\\"x\\""\n', 'A,"""x"""'],
  [gzipSync('id,v\nA,x\n'), 'A,x'],
  ['{"id":"A","v":"x"}\n', 'A,x'],
])('the flags that diff advises for %j work in a shell', (content, row) => {
  const project = files('', content);
  const command = ['diff', 'none.csv', 'new.csv', '--key', 'id', '--first-load'];
  const [, flags] = /[Uu]se (--[a-z-]+(?: \$?["'].*["']| \w+)?)/.exec(project.restage(...command).stderr);
  const { stdout, stderr } = spawnSync(
    'bash',
    ['-c', `"$@" ${flags}`, 'bash', process.execPath, join(ROOT, 'dist/restage.js'), ...command],
    { cwd: project.folder, encoding: 'utf8', env: { ...process.env, XDG_CACHE_HOME: project.path('cache') } },
  );
  expect(stdout, stderr).toBe(`id,v,ETL_FLAG\n${row},I\n`);
});

test("the property that is advised for a spreadsheet's day reads it", async () => {
  const project = new Project({ 'in.csv': '46082\n', 'in.schema': 'record (day: date)' });
  const job = { IN: read('in.csv', { schema: 'in.schema' }), OUT: write('IN', 'out.csv') };
  const [property] = /\{.*\}/.exec((await project.failure(job)).message);
  await project.write({ 'in.schema': `record (day: date ${property})` }).run(job);
  expect(project.lines('out.csv')).toEqual(['2026-03-01']);
});
