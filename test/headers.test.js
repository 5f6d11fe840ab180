// The header chooses the delimiter, no row is lost as a title, and no header is loaded as a row.
import { describe, expect, test } from 'vitest';
import { comparing, files, FILTERS } from './support/compare.js';
import { Project, range, read, SETTINGS, text, through, write } from './support/project.js';

const schema = { id: 'string', debit: 'string', credit: 'string' };
const tableOf = (content, reading) =>
  through(content, undefined, { reading, writing: { header: true, delimiter: '~' } });
const failureOf = async (content, reading) =>
  (
    await new Project({ 'in.csv': content }).failure({
      IN: read('in.csv', reading),
      OUT: write('IN', 'out.csv'),
    })
  ).message;

describe('with no schema', () => {
  test.each([
    ['id;name;amount\n1;Ann;5,00;\n2;Bo;6,50;\n', ['id~name~amount', '1~Ann~5,00', '2~Bo~6,50']],
    ['id,tags\n1,a;b;c\n2,d;e;f\n', ['id~tags', '1~a;b;c', '2~d;e;f']],
    ['id\tnote\n1\ta,b,c\n', ['id~note', '1~a,b,c']],
    ['id;Amount, net, EUR\n1;5,0\n', ['id~Amount, net, EUR', '1~5,0']],
    ['"id";"a,b,c"\n1;2\n', ['id~a,b,c', '1~2']],
    ['\tid,\tv,\tw\n1,2,3\n', ['id~v~w', '1~2~3']],
    ['id\t,v\t\n1,2\n', ['id~v', '1~2']],
    ['size 5";name\n1;a\n', ['"size 5"""~name', '1~a']],
    ['note\nfine\na;b\nok\nok\n', ['note', 'fine', 'a;b', 'ok', 'ok']],
  ])('the header of %j chooses the delimiter', async (content, lines) => {
    expect(await tableOf(content)).toEqual(lines);
  });

  test.each([
    ['id;name;amount\n1;Ann;5,00;x\n2;Bo;6,50;y\n', /^in.csv:2: expected 3 fields, but found 4/],
    ['id;name\n1,Ann\n2,Bo\n', /^in.csv:2: expected 2 fields, but found 1/],
    ['id,name,amount\n1,Ann,"5.00"\t\n2,Bo,"6.00"\t\n3,Cy,"7"\t\n', /^in.csv:2: a quoted field goes on/],
  ])('the rows of %j do not overrule it', async (content, message) => {
    expect(await failureOf(content)).toMatch(message);
  });

  test.each([
    ['note\nfine\nok\na;b\nc;d\n', 4],
    ['note\nfine\nok\na;b\n', 4],
    ['note\nfine\n\na;b\nc;d\n', 4],
    ['email\na@x;b@x\nc@x;d@x\n', 2],
    ['code\n1\n2\na;b\nc;5\nd;6\ne;7\n', 4],
  ])('one column, %j, loses no line', async (content, line) => {
    expect(await failureOf(content)).toContain(`the header could be line 1 or line ${line}`);
    expect(await tableOf(content, { skipHead: 0 })).toEqual(content.split('\n').filter(Boolean));
  });

  test.each([
    'Customers\n\nname;city\nAnn;Oslo\n',
    '# Customers\nname;city\nAnn;Oslo\n',
    'Customers;;\nname;city;land\nAnn;Oslo;NO\n',
    'Bank\nStatement\n\nname;amount\nAnn;5,00\n',
    'Account:;DE1\n\nname;day;amount\nAnn;01.03.2026;5,00\n',
  ])('the titles of %j are passed over', async (content) => {
    expect(await tableOf(content)).toEqual(content.replaceAll(';', '~').split('\n').slice(-3, -1));
  });
});

describe('with a schema', () => {
  test.each([
    ['id,credit,debt\nA,1,2\n', /^in.csv:1: .* lacks "debit" and has "debt"/],
    ['id;Haben;Soll\nA;1;2\n', /^in.csv:1: .* lacks "debit", "credit" and has "Haben", "Soll"/],
    ['Key,CREDIT_,Debit.\nA,1,2\n', /^in.csv:1: .* has "Key", "CREDIT_", "Debit."/],
    ['id,credit\nA,1\n', /^in.csv:1: .* lacks "debit"/],
    ['id,debit,credit,fee\nA,1,2,3\n', /^in.csv:1: .* has "fee"/],
    ['Report\nid,Haben,Soll\nA,1,2\n', /^in.csv:2: .* has "Haben", "Soll"/],
    ['Report,March\n\nid,Haben,Soll\nA,1,2\n', /^in.csv:3: .* has "Haben", "Soll"/],
  ])('%j has a header that differs', async (content, message) => {
    for (const header of [undefined, true])
      expect(await failureOf(content, { schema, header })).toMatch(message);
  });

  test.each(['A,1,2\nid,debit,credit\nB,1,2\n', 'A,1,2\nid;debit;credit\nB;1;2\n'])(
    'the row above the header of %j is no title',
    async (content) => {
      for (const header of [undefined, true])
        expect(await failureOf(content, { schema, header })).toMatch(/^in.csv:2: .* above it could be rows/);
    },
  );

  test("a statement's opening lines are passed over", async () => {
    const content = 'Account:;DE1\nPeriod:;March\n\ncredit;debit;id\n2;1;A\n';
    expect(await tableOf(content, { schema })).toEqual(['id~debit~credit', 'A~1~2']);
  });

  test('a later row may have a name, and the first one a number that is a name', async () => {
    expect(await through('A,x,y\nB,debit,y\n', undefined, { reading: { schema } })).toHaveLength(2);
    const years = { schema: { id: 'string', 2026: 'string' } };
    expect(await through('2026,A\n', undefined, { reading: years })).toEqual(['2026,A']);
  });
});

describe('a repeated header', () => {
  test.each([
    ['id,v\nA,1\nid,v\nB,2\n'],
    ['id,v\nA,1\nid,v'],
    ['id,v\r\nA,1\r\n V ,"ID"\r\n'],
    ['id,v\nA,1\n\uFEFF"id","v"\n'],
    ['id,v,\nA,1,\nid,v,\n'],
    ['id,v\nA,1,\nid,v\nB,2,\n'],
    [',id,v\n0,A,1\n,id,v\n'],
    ['编号,Größe\nA,1\n编号,Größe\n'],
    ['id\nA\nid\n'],
    ['id,debit,credit\nA,1,2\nid,credit,debit\n', { schema }],
  ])('in %j is a bad row', async (content, reading) => {
    expect(await failureOf(content, reading)).toMatch(/^in.csv:3: .* a header among the rows/);
  });

  test('is not a row that has only some of the names, or any row under header: false', async () => {
    expect(await through('id,v\nid,1\nv,v\n')).toEqual(['id,1', 'v,v']);
    const reading = { schema, header: false };
    expect(await through('A,1,2\nid,debit,credit\n', undefined, { reading })).toHaveLength(2);
  });

  test.each(Object.entries(SETTINGS))('goes to the reject link: %s', async (_, settings) => {
    const lines = range(900, (row) => (row % 300 === 0 ? 'id,v' : `${row},x`));
    const project = new Project({ 'in.csv': text(lines) });
    await project.run(
      { IN: read('in.csv'), OUT: write('IN', 'out.csv'), BAD: write('IN.reject', 'bad.csv') },
      settings,
    );
    expect(project.lines('out.csv')).toEqual(lines.filter((line) => line !== 'id,v'));
    expect(project.lines('bad.csv').map((line) => line.split(',')[1])).toEqual(['301', '601']);
  });

  test.each(FILTERS)('is no change, and holds back no delete: %j', async (tuning) => {
    const project = files('id,v\nA,1\nB,2\nC,3\nD,4\n', 'id,v\nA,1\nid,v\nC,3\nD,4\n');
    await project.run(comparing({}, {}, { BAD: write('NEW.reject', 'bad.csv') }), { tuning });
    expect(project.lines('out.csv')).toEqual(['B,2,D']);
    expect(project.lines('bad.csv')).toHaveLength(1);
  });
});
