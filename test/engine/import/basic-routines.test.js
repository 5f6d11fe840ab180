import { expect, test } from 'vitest';
import { convertRoutine } from '../../../engine/import/datastage/routines.ts';
import { jobText } from '../../../engine/import/job-text.ts';
import { Project, range, read, text, write } from '../../support/project.js';

const converted = (lines) => convertRoutine('It', ['Arg.1'], lines.join('\r\n'));

/** What the routine gives for each argument, in a job of the default dialect. */
async function results(lines, args) {
  const { settings, reason } = converted(lines);
  expect(reason).toBeUndefined();
  const stages = {
    IN: read('in.csv', { nulls: 'NULL' }),
    IT: { type: 'transform', from: 'IN', select: { result: "'=' : It(a)" } },
    OUT: write('IT', 'out.csv', { header: false }),
  };
  const project = new Project({
    'in.csv': text(['id,a', ...args.map((arg) => `1,${arg}`)]),
    'job.yaml': jobText({
      params: { P: 'p' },
      routines: { 'It(Arg.1)': settings, 'Twice(x)': 'x : x' },
      stages,
    }),
  });
  await project.run('job.yaml');
  return project.lines('out.csv').map((line) => line.slice(1));
}

test('a choice of one value becomes one expression', () => {
  const source = [
    'Begin Case',
    '  Case Arg.1 < 0; Ans = "low"',
    '  Case 1',
    '    Ans = Arg.1',
    'End Case',
    'Return(Ans)',
  ];
  expect(converted(source)).toEqual({
    settings: { dialect: 'server', expr: "If Arg.1 < 0 Then 'low' Else Arg.1" },
  });
});

test('assignments, comments and declarations', async () => {
  const source = [
    "* It's a comment",
    'FUNCTION It(Arg.1)',
    '$IFNDEF JOBCONTROL.H',
    '$INCLUDE DSINCLUDE JOBCONTROL.H',
    '$ENDIF',
    'Deffun Both(x) Calling "DSU.Twice"',
    'Equ Three To 1 + 2, Mark To "; "',
    "REM it's another",
    "n = Arg.1 * Three ;* and it's a third",
    '! n = 0',
    'n += 1; n -= 3 - 1; N = "#P#"',
    String.raw`Ans = n : Mark : N; Ans := Both(\'\) : (n#Arg.1#0)`,
    'End',
  ];
  expect(await results(source, ['2'])).toEqual(["5; #P#''1"]);
});

test('only the branch that is taken is computed', async () => {
  const source = [
    'Note = "-"',
    'If Num(Arg.1) Then',
    '  If Arg.1 = 0 Then Note = "zero"; Share = 0 Else Share = 1 / Arg.1',
    '  Arg.1 = "x"',
    'End Else If Arg.1 = "x" Then',
    '  Share = If Len(Arg.1) Then "?" Else "!"',
    'End Else',
    '  Note = "other"',
    'End',
    'If Note = "-" Else Note = UpCase(Note)',
    'Ans = Note : Share',
  ];
  expect(await results(source, ['3', '0', 'x', 'y', 'NULL'])).toEqual([
    '-0.3333',
    'ZERO0',
    '-?',
    'OTHER',
    'OTHER',
  ]);
});

test('nothing runs after a Return', async () => {
  const source = [
    'If Not(Num(Arg.1)) Then Return("text")',
    'Begin Case',
    '  Case Arg.1 > 9',
    '    Ans = "big"',
    '    If Arg.1 > 99 Then Return',
    '    Ans := "ish"',
    '  Case Arg.1 = 0',
    '    Return("zero")',
    '  Case @TRUE',
    '    Ans = "small"',
    'End Case',
    'Ans := 10 / Arg.1',
    'Return(Ans)',
    'Ans = "never"',
  ];
  expect(await results(source, ['x', '100', '10', '0', '5'])).toEqual([
    'text',
    'big',
    'bigish1',
    'zero',
    'small2',
  ]);
});

test('elements of a dynamic array are assigned', async () => {
  const source = [
    'a = ""',
    'a<-1> = Arg.1; a<2,2> = 5',
    'a<1> += a<2,2>',
    'Ans = Convert(@FM:@VM, "^]",',
    '  a)',
  ];
  expect(await results(source, ['2'])).toEqual(['7^]5']);
});

test('Status() tells of the conversion before it', async () => {
  const source = [
    'Arg.1 = Iconv(Arg.1, "D-YMD")',
    'If Status() Then Ans = Status() Else Ans = Oconv(Arg.1, "DWA")',
  ];
  expect(await results(source, ['1993-02-03', 'soon', '1993-04-31'])).toEqual(['WEDNESDAY', '1', '3']);
});

test('the result grows in step with the source', async () => {
  const source = ['Ans = 0; b = 0', ...range(60, (n) => `If Arg.1 > ${n} Then b += 1; Ans += b Else b = 0`)];
  expect(JSON.stringify(converted(source)).length).toBeLessThan(6 * source.join().length);
  expect(await results(source, ['10', '99'])).toEqual(['55', '1830']);
});

test.each([
  ['For i = 1 To 3', 'this statement is not supported'],
  ['Call DSLogFatal("a", "b")', 'this statement is not supported'],
  ['GoTo Done', 'this statement is not supported'],
  ['Common /Mine/ Seen', 'this statement is not supported'],
  ['OpenSeq "a" To File Else Ans = 1', 'this statement is not supported'],
  ['$INCLUDE MINE CODES.H', 'this statement is not supported'],
  ['Ans[1, 1] = "a"', 'this statement is not supported'],
  ['Ans = DSGetJobInfo(1, 2)', 'DSGetJobInfo is not supported'],
  ['Ans = @LOGNAME', '@LOGNAME is not supported'],
  ['Ans = ans', 'ans has no value'],
  ['Ans = Status()', 'Status() follows no conversion'],
  ['x = 1 + Iconv(Ans, "D"); Ans = Status()', 'Status() can follow only an Iconv or Oconv that stands alone'],
  ['Ans = 1 +', 'expected a value, but found the end'],
  ['Ans = "a', 'this " is never closed'],
  ['If Ans Then', 'it has no End'],
  ['Begin Case', 'it lacks a Case or its End Case'],
  ['End Case', 'it belongs to no If or Begin Case'],
  ['Deffun It(x) Calling "DSU.It"', 'a routine cannot call itself'],
])('%s is refused', (statement, problem) => {
  expect(converted(['Ans = 0', `  ${statement}`])).toEqual({ reason: `line 2: ${statement}: ${problem}` });
});

test('a routine without a result is refused', () => {
  expect(converted(['x = 1'])).toEqual({ reason: 'it never sets Ans' });
});

test("#Include of DataStage's own header, DSLogInfo and the statement Convert", async () => {
  const source = [
    '#Include DSINCLUDE JOBCONTROL.H',
    'Ans = Arg.1',
    'Call DSLogInfo("got; " : Ans, DSJ.ME); Convert "ab" To "x" In Ans',
  ];
  expect(await results(source, ['cab'])).toEqual(['cx']);
});
