import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { copyJob, Project, read, ROOT, shell, until, write } from '../support/project.js';

const CTIME = String.raw`\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4}`;

function warehouse(files = {}) {
  const load = {
    params: {
      File: { default: 'in.csv', help: 'The delivery.' },
      Note: 'none',
      Password: { secret: true, default: 'swordfish' },
    },
    userStatus: 'rows.OUT',
    stages: {
      IN: read('#File#', { header: true, schema: { v: 'int32' } }),
      NOTE: { type: 'transform', from: 'IN', set: { note: 'Note' } },
      OUT: write('NOTE', 'out.csv'),
      BAD: write('IN.reject', 'bad.csv'),
    },
  };
  const steps = {
    MARK: { command: shell('echo #Day# >>../trace') },
    WAIT: { wait: '../open', still: 0, timeout: '#Patience#', after: 'MARK' },
  };
  const project = new Project({
    'DW/restage.yaml': 'params: {Note: shared}\n',
    'DW/Load.yaml': load,
    'DW/nightly/Seq.yaml': { params: { Day: 'none', Patience: '1h' }, steps },
    'DW/part.yaml': 'inputs: [IN]\noutputs: {OUT: IN}\nstages: {}\n',
    'DW/in.csv': 'v\n1\n2\n3\n',
    'DW/dirty.csv': 'v\n1\nx\ny\n',
    'notes/readme': '',
    ...files,
  });
  const ds = (line, ...more) =>
    project.command(
      'dsjob',
      [...line.split(' '), ...more],
      { RESTAGE_PROJECTS: project.folder },
      'by hand\n',
    );
  const lines = (line) => ds(line).stdout.split('\n').slice(0, -1);
  const status = (job) => lines(`-jobinfo DW ${job}`)[0].split(': ')[1];
  return { project, ds, lines, status };
}

test('a wrapper that logs on, waits and reads the number in brackets works, and the password is not stored', () => {
  const { project } = warehouse();
  const script = `
    ds() { "${process.execPath}" "${join(ROOT, 'dist/dsjob.js')}" -server S -user U -password hunter2 "$@"; }
    for file in in.csv dirty.csv absent.csv; do
      ds -run -wait -param File=$file DW Load >log 2>&1 || echo refused
      [ "$(grep 'Waiting for job...' log)" = 'Waiting for job...' ] || echo unheard
      ds -jobinfo DW Load | grep 'Job Status' | sed 's/.*(\\(.*\\))/\\1/'
    done`;
  const env = { ...process.env, RESTAGE_PROJECTS: project.folder };
  expect(spawnSync('sh', ['-c', script], { cwd: project.folder, env, encoding: 'utf8' }).stdout).toBe(
    '1\n2\n3\n',
  );
  expect([project.holding('hunter2'), project.holding('swordfish')]).toEqual([[], ['DW/Load.yaml']]);
});

test.each([
  ['-jobstatus', 1, 3],
  ['-userstatus', 3, 3],
  ['-userstatus -rows 2', 2, 2],
  ['-jobstatus -warn 3 -param File=dirty.csv', 2, 1],
  ['-jobstatus -warn 2 -param File=dirty.csv', 3, undefined],
  ['-userstatus -param File=absent.csv', 255, undefined],
  ['-jobstatus -mode VALIDATE', 11, undefined],
  ['-jobstatus -mode VALIDATE -param File=part.yaml', 13, undefined],
  ['-jobstatus -mode RESET', 21, undefined],
  ['-wait -local -opmetadata FALSE -warn 0 -rows 0 -opmetadata', 0, 3],
])('-run %s exits with %i', (options, expected, rows) => {
  const { project, ds } = warehouse();
  expect(ds(`-run ${options} DW Load`).status).toBe(expected);
  expect(project.has('DW/out.csv') ? project.lines('DW/out.csv').length : undefined).toBe(rows);
});

test.each([
  ['-param Note=a=b -paramfile values', 'filed'],
  ['-paramfile values -param Note=a=b', 'a=b'],
  ['-param Note=$PROJDEF', 'shared'],
])('-run %s', (options, expected) => {
  const { project, ds } = warehouse({ values: 'Note=filed\nOther=1\n' });
  ds(`-run -wait ${options} DW Load`);
  expect(project.lines('DW/out.csv')[0]).toBe(`1,${expected}`);
});

test.each([
  ['-jobinfo DW load', 'ERROR: Failed to open job\n(DSOpenJob) Cannot find job load', '-1004'],
  ['-jobinfo DW part', 'Cannot find job', '-1004'],
  ['-ljobs notes', 'ERROR: Failed to open project', '-1002'],
  ['-run -param Fil=x DW Load', "Error -3 getting information for parameter 'Fil'", '-3'],
  ['-run -mode RESTART DW Seq', 'no failed run', '-2 DSJE_BADSTATE'],
  ['-run DW', 'Invalid arguments: dsjob -run', '-9999'],
  ['-user U', 'Invalid/unknown primary command switch.', '-9999'],
  ['-llinks DW Load NOT', "stage 'NOT'", '-7'],
  ['-linkinfo DW Load IN OUT', "link 'OUT'", '-9'],
])('%s is refused', (line, message, code) => {
  const { status, stdout, stderr } = warehouse().ds(line);
  expect([status, stdout, stderr.split('\n').at(-2)]).toEqual([255, '', `Status code = ${code}`]);
  expect(stderr).toContain(message);
});

test('a job outlives dsjob, has a status for each invocation, and stops or crashes', async () => {
  const { project, ds, lines, status } = warehouse();
  expect(status('Seq')).toBe('NOT RUNNING (99)');
  for (const id of ['a', 'b', 'c']) expect(ds(`-run DW Seq.${id}`)).toMatchObject({ status: 0, stdout: '' });
  expect([status('Seq.a'), lines('-linvocations DW Seq')]).toEqual([
    'RUNNING (0)',
    ['Seq', 'Seq.a', 'Seq.b', 'Seq.c'],
  ]);
  expect(ds('-run DW Seq.a').stderr).toContain('-2 DSJE_BADSTATE');
  ds('-stop DW Seq.a');
  await until(() => status('Seq.a')).toBe('STOPPED (97)');
  process.kill(Number(/Process ID\t: (\d+)/.exec(ds('-jobinfo DW Seq.b').stdout)[1]), 'SIGKILL');
  await until(() => status('Seq.b')).toBe('UNKNOWN (96)');
  project.write({ 'DW/open': '' });
  await until(() => status('Seq.c')).toBe('RUN OK (1)');
});

test('RESTART resumes with the earlier values, and RESET forgets the checkpoints', () => {
  const { project, ds, lines } = warehouse();
  const fail = () => expect(ds('-run -jobstatus -param Day=1 -param Patience=0.2s DW Seq').status).toBe(3);
  fail();
  expect(lines('-jobinfo DW Seq').at(-1)).toBe('Job Restartable\t: 1');
  ds('-run -mode RESET DW Seq');
  fail();
  project.write({ 'DW/open': '' });
  expect(ds('-run -jobstatus -mode RESTART DW Seq').status).toBe(1);
  expect(project.lines('DW/trace')).toEqual(['1', '1']);
});

test('a job file with a mistake does not keep its good status', () => {
  const { project, ds, lines, status } = warehouse({ 'DW/Copy.yaml': copyJob('in.csv', 'out.csv') });
  ds('-run -wait DW Copy');
  expect(lines('-ljobs -status 1/2 DW')).toEqual(['Copy']);
  project.write({ 'DW/Copy.yaml': 'stages: [\n' });
  expect([ds('-run -wait DW Copy').status, status('Copy')]).toEqual([255, 'NOT COMPILED (98)']);
});

test('the lists, the descriptions and the report', () => {
  const { project, ds, lines } = warehouse();
  ds('-run -wait -param File=dirty.csv -param Note=<a&"b> DW Load');
  const expected = {
    '-lprojects': ['DW'],
    '-ljobs DW': ['Load', 'Seq'],
    '-lstages DW Load': ['IN', 'NOTE', 'OUT', 'BAD'],
    '-lstages DW Seq': ['<none>'],
    '-llinks DW Load IN': ['IN', 'IN.reject'],
    '-lparams DW Load': ['Note', 'File', 'Password'],
    '-stageinfo DW Load NOTE': ['Stage Type\t: transform', 'In Row Number\t: 1', 'Stage Last Error: <none>'],
    '-linkinfo DW Load BAD IN.reject': ['Link Row Count\t: 2', 'Link Last Error\t: <none>'],
    '-paraminfo DW Load File': [
      'Type\t\t: String (0)',
      'Help Text\t: The delivery.',
      'Prompt\t\t: File',
      'Prompt At Run\t: 0',
      'Default Value\t: in.csv',
      'Original Default: in.csv',
    ],
  };
  expect(Object.fromEntries(Object.keys(expected).map((line) => [line, lines(line)]))).toEqual(expected);
  expect(ds('-paraminfo DW Load Password').stdout).not.toContain('swordfish');
  expect(lines('-projectinfo DW').at(-1)).toBe(`Project Path\t: ${project.path('DW')}`);
  expect(ds('-jobinfo DW Load').stdout).toMatch(
    new RegExp(
      `^Job Status\t: RUN with WARNINGS \\(2\\)\nJob Controller\t: not available\nJob Start Time\t: ${CTIME}\nJob Wave Number\t: 1\nUser Status\t: 1\n`,
    ),
  );
  expect(ds('-report DW Load DETAIL').stdout).toMatch(
    /STATUS REPORT FOR JOB: Load\n[^]*elapsed time=00:\d\d:\d\d\n +Job status=2 [^]*Stage: BAD, 2 rows input\n.*\n {6}Link: IN.reject, 2 rows/,
  );
  expect(ds('-report DW Load XML').stdout).toContain('<Param Name="Note" Value="&#60;a&#38;&#34;b&#62;"/>');
});

test('the log', () => {
  const { ds, lines } = warehouse();
  ds('-run -wait DW Load');
  ds('-run -wait -param File=absent.csv DW Load');
  ds('-log -warn DW Load');
  const exported = lines('-logsum DW Load').find((line) => line.includes('records exported successfully'));
  expect(
    exported
      .trim()
      .split(' ')
      .filter((_, index) => index === 3 || index === 7),
  ).toEqual(['3', '0']);
  expect(ds('-logsum -type FATAL DW Load').stdout).toMatch(
    new RegExp(`^6\tFATAL\t${CTIME}\n\t.*absent.csv.*\n$`),
  );
  expect(lines('-logsum -max 2 DW Load').filter((_, index) => index % 2)).toEqual([
    '\tJob Load aborted.',
    '\tby hand',
  ]);
  expect([lines('-lognewest DW Load'), lines('-lognewest DW Load FATAL')]).toEqual([
    ['Newest id = 8'],
    ['Newest id = 6'],
  ]);
  expect(ds('-logdetail DW Load 8').stdout).toMatch(
    new RegExp(`^Event Id: 8\nTime\t: ${CTIME}\nType\t: WARNING\nMessage\t:\n\tby hand\n$`),
  );
  const ids = (line) =>
    lines(line)
      .flatMap((own) => /^Event Id: (\d+)/.exec(own)?.[1] ?? [])
      .join();
  expect(['-wave 0', '-wave 1', '3 5'].map((rest) => ids(`-logdetail DW Load ${rest}`))).toEqual([
    '5,6,7,8',
    '0,1,2,3,4',
    '3,4,5',
  ]);
  expect(ds('-stageinfo DW Load IN').stdout).toMatch(/Stage Last Error: .*absent.csv/);
});

test.each([
  ['params: {Note: "#Root#/a", Root: top}', 'Note=$PROJDEF', '1,top/a'],
  ['params: {Note: "#Root#/a", Root: top}', 'Note=$PROJDEF\nRoot=given', '1,given/a'],
  ['params: {}', 'Note=$PROJDEF', '1,none'],
  ['params: {}', 'Note=$ENV', '1,none'],
])('in a project with %s, the parameter file %j gives %s', (settings, values, row) => {
  const { project, ds } = warehouse({ 'DW/restage.yaml': settings, values });
  ds('-run -wait -paramfile values DW Load');
  expect(project.lines('DW/out.csv')[0]).toBe(row);
});
