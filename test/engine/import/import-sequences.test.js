import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { fileIn, fileOut, imported, job, section } from '../../support/dsx.js';
import { mailServer } from '../../support/mail.js';

const [OTHERWISE, OK, FAILED, WARNING, USER_STATUS, CUSTOM, RETURN_VALUE] = [1, 2, 3, 4, 5, 6, 7];
const pairs = (values, key) => Object.entries(values).map(([Name, value]) => ({ Name, [key]: value }));
const params = (values) => pairs(values, 'Default');
const activity = (OLEType, keys) => ({ type: OLEType.replace('JS', ''), OLEType, ...keys });
const command = (Path, keys) => activity('CJSExecCmdActivity', { Path, ...keys });
const log = (words, keys) => command(`echo ${words} >> log`, keys);
const start = (Jobname, values = {}, keys = {}) =>
  activity('CJSJobActivity', { Jobname, ParameterValues: pairs(values, 'Description'), ...keys });
const variables = (values) => activity('CJSUserVarsActivity', { Variables: pairs(values, 'Description') });
const [all, any] = [0, 1].map((SequencerType) => activity('CJSSequencer', { SequencerType }));
const [condition, handler, end] = ['CJSCondition', 'CJSExceptionHandler', 'CJSEndLoopActivity'].map((type) =>
  activity(type),
);
const terminator = activity('CJSTerminatorActivity', { FinalMessage: 'Given up' });
const list = (DelimitedLoopValues) =>
  activity('CJSStartLoopActivity', { LoopType: 1, DelimitedLoopValues, Delimiter: ';' });
const upTo = (NumericLoopEnd) =>
  activity('CJSStartLoopActivity', {
    LoopType: 0,
    NumericLoopStart: 1,
    NumericLoopIncrement: 1,
    NumericLoopEnd,
  });

/** A link is 'FROM TO', or ['FROM TO', trigger, expression]. One from End or InnerEnd to its loop leads back. */
function sequence(stages, links = [], { name = 'Main', ...root } = {}) {
  const linkOf = ([ends, ConditionType, TriggerExpression], index) => {
    const [from, to] = ends.split(' ');
    const LinkType = from.replace('End', 'Loop') === to ? 4 : 1;
    return { name: `L${index}`, from, to, start: { ConditionType, TriggerExpression }, end: { LinkType } };
  };
  return job(name, {
    JobType: 2,
    JobSeqCodeGenOpts: 'handleaborts',
    stages,
    links: links.map((link, index) => linkOf([link].flat(), index)),
    ...root,
  });
}

const child = (name, script, Parameters, root) =>
  sequence({ Do: command(script) }, [], { name, Parameters, ...root });

/** Imports the sections, and checks and runs Main. */
async function ran(sections, args = [], files = {}, options = {}) {
  const project = await imported([sections].flat(), { log: '', ...files }, options);
  expect(project.gaps).toEqual([]);
  expect(project.restage('check', 'Main.yaml')).toMatchObject({ status: 0 });
  const result = project.restage('run', 'Main.yaml', ...args);
  return { ...result, project, log: project.lines('log'), steps: parse(project.read('Main.yaml')).steps };
}

describe('jobs', () => {
  test('get constants, parameters, variables and expressions, and keep their own defaults', async () => {
    const {
      log: lines,
      steps,
      project,
    } = await ran(
      [
        sequence(
          {
            Vars: variables({ D: '"var"', Twice: 'N * 2' }),
            Load: start(
              'Child',
              { A: 'A', B: '"in/" : Vars.D', C: 'Vars.Twice + DSJS.RUNWARN', D: '"$bizdate"', N: '' },
              { FullDescription: 'Loads it' },
            ),
          },
          ['Vars Load'],
          { Parameters: params({ A: 'a', N: 4 }) },
        ),
        child('Child', 'echo #A# #B# #C# #D# #N# >> log', params({ A: '', B: '', C: '', D: '', N: 'own' })),
      ],
      ['-p', 'A=given'],
    );
    expect(lines).toEqual(['given in/var 10 $bizdate own']);
    expect(steps.Load).toEqual({
      after: 'Vars',
      job: 'Child.yaml',
      params: { B: 'in/#Vars.D#', C: { expr: 'Twice + 2' }, D: { expr: '"$bizdate"' }, N: 'own' },
    });
    expect(project.read('Main.yaml')).toContain('# Loads it');
  });

  test("get the sequence's parameter set, or a value file", async () => {
    const Parameters = [{ Name: 'DB', ParamType: 13, Default: '(As pre-defined)' }];
    const set = {
      Identifier: 'DB',
      Parameters: params({ HOST: 'dev' }),
      ParamValues: 'one\uE0FCHOST=h1\uE0FDtwo\uE0FCHOST=h2',
    };
    const { log: lines } = await ran(
      [
        section('DSPARAMETERSETS', set),
        sequence({ A: start('Child', { DB: 'DB' }), B: start('Child', { DB: '"two"' }) }, ['A B'], {
          Parameters,
        }),
        child('Child', 'echo #DB.HOST# >> log', Parameters),
      ],
      ['-p', 'DB=one'],
    );
    expect(lines).toEqual(['h1', 'h2']);
  });

  test('no password is kept, and none is among the arguments of a command', async () => {
    const { project, log: lines } = await ran(
      [
        sequence(
          {
            Vars: variables({ Pwd: '"hunter2"' }),
            Load: start('Child', { KEY: 'LD9@hunter3' }),
            Use: command('test "#Vars.Pwd#{iisenc}hunter4==" = ab""cx""yz && echo same >> log'),
          },
          ['Vars Load', 'Load Use'],
        ),
        child('Child', "echo '#KEY#' >> log", [{ Name: 'KEY', ParamType: 1, Default: 'hunter5' }]),
      ],
      ['Vars_Pwd=abc', 'Load_KEY=k$y', 'Use_password=xyz'].flatMap((own) => ['-p', own]),
    );
    expect(lines).toEqual(['k$y', 'same']);
    expect(project.holding('hunter')).toEqual(['export.dsx']);
  });

  test('OK leaves out warnings, unless a warning trigger joins it', async () => {
    const {
      log: lines,
      steps,
      status,
    } = await ran([
      sequence(
        {
          Load: start('Warns'),
          Clean: log('clean'),
          Either: any,
          Next: log('#Load.$JobName#'),
          Told: log('told'),
        },
        [
          ['Load Clean', OK],
          ['Load Either', OK],
          ['Load Either', WARNING],
          'Either Next',
          ['Load Told', USER_STATUS, '= "x"'],
        ],
      ),
      child('Warns', 'exit 1', [], { JobSeqCodeGenOpts: '' }),
    ]);
    expect([status, lines, steps.Either]).toEqual([0, ['Warns'], { after: 'Load' }]);
  });
});

describe('triggers and failures', () => {
  test('conditions, return values, output and sequencers', async () => {
    const { log: lines, status } = await ran(
      sequence(
        {
          Count: command('echo 10'),
          Test: condition,
          Many: log('many'),
          Few: log('few'),
          Zero: command('true'),
          Both: all,
          Never: all,
          Last: log('last'),
          No: log('no'),
        },
        [
          'Count Test',
          ['Test Many', CUSTOM, 'Left(Count.$CommandOutput, Len(Count.$CommandOutput) - 1) > "9"'],
          ['Test Few', OTHERWISE],
          ['Count Zero', RETURN_VALUE, '= 0'],
          ...['Many Both', 'Zero Both', 'Both Last', 'Few Never', 'Zero Never', 'Never No'],
        ],
      ),
    );
    expect([status, lines]).toEqual([0, ['many', 'last']]);
  });

  const stages = { Bad: command('exit 4'), Next: log('next') };
  const caught = { ...stages, Catch: handler, Tell: log('#Catch.$ErrSource#') };
  test.each([
    ['with no trigger of its own aborts', stages, ['Bad Next'], {}, 1, []],
    ['fires no custom trigger', stages, [['Bad Next', CUSTOM, '1 = 1']], {}, 1, []],
    ['with a trigger goes on', caught, [['Bad Next', FAILED], 'Catch Tell'], {}, 0, ['next']],
    [
      'with OK and otherwise goes on',
      { ...stages, No: log('no') },
      [
        ['Bad No', OK],
        ['Bad Next', OTHERWISE],
      ],
      {},
      0,
      ['next'],
    ],
    [
      'goes on without automatic handling',
      stages,
      ['Bad Next'],
      { JobSeqCodeGenOpts: 'logjoberrors' },
      0,
      ['next'],
    ],
    ['that the handler catches does not abort', caught, ['Bad Next', 'Catch Tell'], {}, 0, ['Bad']],
    [
      'aborts if a terminator follows the handler',
      { ...caught, Stop: terminator },
      ['Bad Next', 'Catch Tell', 'Tell Stop'],
      {},
      1,
      ['Bad'],
    ],
    [
      "on the handler's path aborts",
      { ...caught, Tell: command('false') },
      ['Bad Next', 'Catch Tell'],
      {},
      1,
      [],
    ],
  ])('a failure %s', async (_, own, links, root, status, lines) => {
    expect(await ran(sequence(own, links, root))).toMatchObject({ status, log: lines });
  });

  test.each([
    ['restartable,handleaborts', ['a', 'b', 'b']],
    ['handleaborts', ['a', 'b', 'a', 'b']],
  ])('a second run with %s', async (JobSeqCodeGenOpts, lines) => {
    const own = { A: log('a'), B: log('b', { CheckPoint: 1 }), Bad: command('false'), Catch: handler };
    const { project } = await ran(sequence(own, ['A B', 'B Bad'], { JobSeqCodeGenOpts }));
    project.restage('run', 'Main.yaml');
    expect(project.lines('log')).toEqual(lines);
  });

  test('a routine fails unless it returns 0, and a wait when its time is up', async () => {
    const call = (n) =>
      activity('CJSRoutineActivity', {
        Routinename: 'Less',
        ParameterValues: pairs({ N: n }, 'Description'),
      });
    const wait = (Path, WaitToAppear) =>
      activity('CJSWaitFileActivity', { Path, WaitToAppear, Waitperiod: '00:00:01' });
    const {
      log: lines,
      status,
      stderr,
    } = await ran([
      section('DSROUTINES', { Identifier: 'Less', Arguments: [{ Name: 'N' }], Source: 'Ans = N - 1' }),
      sequence(
        {
          Zero: call('1'),
          Six: call('7'),
          There: wait('log', 1),
          Gone: wait('log', 0),
          Late: log('late #Six.$ReturnValue#'),
        },
        [
          ['Zero Six', OK],
          ['Six There', FAILED],
          ['There Gone', OK],
          ['Gone Late', FAILED],
        ],
      ),
    ]);
    expect([status, lines, stderr]).toEqual([0, ['late 6'], expect.stringContaining('its result is 6')]);
  });
});

describe('loops', () => {
  test('go in order, one within another, and keep their variables', async () => {
    const { log: lines, steps } = await ran(
      sequence(
        {
          Loop: list('#ITEMS#'),
          InnerLoop: upTo(2),
          Sum: variables({ Total: 'Sum.Total + InnerLoop.$Counter' }),
          Say: log('#Loop.$Counter# #InnerLoop.$Counter#'),
          InnerEnd: end,
          End: end,
          Last: log('#Sum.Total#'),
        },
        [
          'Loop InnerLoop',
          'InnerLoop Sum',
          'Sum Say',
          'Say InnerEnd',
          'InnerEnd InnerLoop',
          'InnerEnd End',
          'End Loop',
          'End Last',
        ],
        { Parameters: params({ ITEMS: 'a,b;c;c' }) },
      ),
    );
    expect(lines).toEqual(['a,b 1', 'a,b 2', 'c 1', 'c 2', 'c 1', 'c 2', '9']);
    expect(Object.keys(steps.Loop.steps)).toEqual(['InnerLoop']);
  });

  test.each([
    [2, ['1', '2', 'joined']],
    [9, ['1', '2', '3', 'exhausted', 'joined']],
  ])('end with a pass that misses their end: %i', async (last, lines) => {
    const own = {
      Loop: upTo(3),
      Say: log('#Loop.$Counter#'),
      End: end,
      Out: log('exhausted'),
      Either: any,
      Last: log('joined'),
    };
    const links = [
      'Loop Say',
      ['Say End', CUSTOM, `Loop.$Counter < ${last}`],
      ['Say Either', OTHERWISE],
      'End Loop',
      'End Out',
      'Out Either',
      'Either Last',
    ];
    expect(await ran(sequence(own, links))).toMatchObject({ status: 0, log: lines });
  });

  test('a terminator in one ends the sequence', async () => {
    const own = {
      Loop: list('a;b;c'),
      Say: log('#Loop.$Counter#'),
      Stop: terminator,
      End: end,
      Last: log('last'),
      Catch: handler,
    };
    const links = [
      'Loop Say',
      ['Say Stop', CUSTOM, 'Loop.$Counter = "b"'],
      'Say End',
      'End Loop',
      'End Last',
    ];
    expect(await ran(sequence(own, links))).toMatchObject({
      status: 1,
      log: ['a', 'b'],
      stderr: expect.stringContaining('Given up'),
    });
  });
});

describe('commands', () => {
  const value = `a  b'"; touch hacked $(touch hacked)`;
  const show = (script, more = {}) =>
    sequence({ Do: command(`printf '[%s]\\n' ${script} >> log`) }, [], {
      Parameters: params({ V: '', GLOB: '*.in x', $HOME_DIR: 'home', ...more }),
    });

  test('a value stays text, in any quotes', async () => {
    const script = `"#V#" '#V#' "$(printf %s '#V#')" "it's #V#1" #GLOB# #V#`;
    const { log: lines, project } = await ran(show(script), ['-p', `V=${value}`], { 'one.in': '' });
    const words = [value, value, value, `it's ${value}1`, 'one.in', 'x', ...value.split(/ +/)];
    expect(lines).toEqual(words.map((word) => `[${word}]`));
    expect(project.has('hacked')).toBe(false);
  });

  test.each([
    ['"#P#/in"', '$HOME/data', 1],
    ['"#P#"', '`date`', 1],
    ['#P#/in', '~/data', 1],
    ['"#P#"', "~ 'a' 5$", 0],
    ["'#P#'", '$HOME', 0],
  ])('a default that the shell would have expanded is a gap: %s with %s', async (script, P, count) => {
    const { gaps } = await imported([show(script, { P })]);
    expect(gaps).toEqual(Array(count).fill(expect.stringContaining('P holds shell code')));
  });

  test("the shell's variables and stray marks survive, and paths are mapped", async () => {
    const script = '"${HOME_DIR}x" ${HOME_DIR} \'${V}\' "\\${V}" "#x#" a#x# /old/a "/old/"b /older';
    const { log: lines } = await ran(show(script), [], {}, { map: { '/old': '/new' } });
    expect(lines.join('')).toBe('[homex][home][${V}][${V}][#x#][a#x#][/new/a][/new/b][/older]');
  });

  test("a job's own get their values as arguments, and secrets from the environment", async () => {
    const file = { type: 'PxSequentialFile' };
    const project = await imported(
      [
        job('Copy', {
          stages: { In: file, Out: file },
          links: [
            { from: 'In', to: 'Out', columns: ['A int'], start: fileIn('in.csv'), end: fileOut('out.csv') },
          ],
          Parameters: [...params({ V: 'a;b', $PLACE: 'here' }), { Name: '$KEY', ParamType: 1 }],
          BeforeSubr: 'DSU.ExecSH\\echo "#V#" $PLACE #$KEY# > log',
        }),
      ],
      { 'in.csv': '1\n' },
    );
    expect(project.command('restage', ['run', 'Copy.yaml'], { KEY: 'sesame' }).status).toBe(0);
    expect(project.lines('log')).toEqual(['a;b here sesame']);
  });

  test.each([0, 1])(
    'one after a job has a note, unless it ran only on success: %i',
    async (ControlAfterSubr) => {
      const file = { type: 'PxSequentialFile' };
      const links = [
        { from: 'In', to: 'Out', columns: ['A int'], start: fileIn('in.csv'), end: fileOut('out.csv') },
      ];
      const project = await imported([
        job('Copy', {
          stages: { In: file, Out: file },
          links,
          AfterSubr: 'DSU.ExecSH\\rm lock',
          ControlAfterSubr,
        }),
      ]);
      expect(project.jobs[0].notes.join().includes('only if the job succeeds')).toBe(!ControlAfterSubr);
    },
  );

  test('one that the sequence builds runs as code, with a note', async () => {
    const { log: lines, project } = await ran(
      sequence({ Vars: variables({ Cmd: '"echo a | tr a b" : " >> log"' }), Do: command('#Vars.Cmd#') }, [
        'Vars Do',
      ]),
    );
    expect(lines).toEqual(['b']);
    expect(project.jobs[0].notes.join()).toContain('as shell code');
  });
});

test('a notification is a mail step, and its server a connection', async () => {
  const { port, mails } = await mailServer();
  const mail = (Servername, keys) =>
    activity('CJSMailActivity', { Servername, RecipientAddress: 'a@example.com b@example.com', ...keys });
  const stages = {
    Count: command('printf "1\\n2\\n"'),
    Tell: mail(`127.0.0.1:${port}`, {
      SendersAddress: '#SENDER#',
      Subject: 'Loaded #DAY#',
      Body: 'Counts:\n#Count.$CommandOutput#',
      Attachments: 'a.txt, b.txt',
      IncludeJobReports: 1,
    }),
  };
  const project = await imported([
    sequence(stages, ['Count Tell'], { Parameters: params({ DAY: '20260301', SENDER: 'etl@example.com' }) }),
    sequence({ Tell: mail('') }, [], { name: 'Other' }),
  ]);
  expect([project.gaps, parse(project.read('restage.yaml')).connections]).toEqual([
    [],
    { mail: `smtp://127.0.0.1:${port}`, mail_2: 'smtp://localhost' },
  ]);
  expect(parse(project.read('Other.yaml')).steps.Tell.mail.connection).toBe('mail_2');
  await project.write({ 'a.txt': 'A', 'b.txt': 'B' }).run('Main.yaml');
  expect(mails).toMatchObject([
    {
      from: 'etl@example.com',
      to: ['a@example.com', 'b@example.com'],
      subject: 'Loaded 20260301',
      text: expect.stringMatching(/^Counts:\n1\n2\n+Count: ok/),
      files: { 'a.txt': 'A', 'b.txt': 'B' },
    },
  ]);
});

test('what cannot be converted is a gap, and fails the check', async () => {
  const stages = {
    Lost: start('Elsewhere'),
    Mail: activity('CJSMailActivity', { Subject: 'Done', RecipientAddress: 'ops' }),
    Call: activity('CJSRoutineActivity', { Routinename: 'Absent' }),
    Dos: command('del x.txt'),
    Piped: command('#CMD#'),
    Odd: activity('CJSOdd'),
  };
  const project = await imported([
    sequence(stages, [], { Parameters: params({ CMD: 'ls | wc' }) }),
    sequence({ A: log('a'), B: log('b') }, ['A B', 'B A'], { name: 'Circle' }),
  ]);
  expect(project.gaps.map((gap) => gap.split(':')[0]).sort()).toEqual(
    [...Object.keys(stages), 'the links into A run in a circle'].sort(),
  );
  expect(project.restage('check', 'Main.yaml').status).toBe(2);
});

test('KeyMgtGetNextValue gives each call an id, which it keeps when the night is run again', async () => {
  const next = 'KeyMgtGetNextValueConcurrent("RUNS")';
  const main = sequence(
    {
      Vars: variables({ A: next, B: `${next} : "-" : ${next}` }),
      Say: log('#Vars.A# #Vars.B#'),
      Loop: list('x;x'),
      Load: start('Child', { ID: next }),
      End: end,
      Last: command('test -e go'),
    },
    ['Vars Say', 'Say Loop', 'Loop Load', 'Load End', 'End Loop', 'End Last'],
  );
  const project = await imported([main, child('Child', 'echo #ID# >> log', params({ ID: '' }))]);
  expect(project.gaps).toEqual([]);
  expect(project.restage('check', 'Main.yaml').status).toBe(0);
  expect((await project.failure('Main.yaml')).message).toContain('there is no key domain RUNS');
  project.restage('keys', 'create', 'RUNS', '--start', '11');
  await project.failure('Main.yaml');
  await project.write({ go: '' }).run('Main.yaml');
  await project.run('Main.yaml');
  const night = ['11 12-13', '14', '15'];
  expect(project.lines('log')).toEqual([...night, ...night, '16 17-18', '19', '20']);
});

test('later activities read what a routine has left in its arguments', async () => {
  const Split = activity('CJSRoutineActivity', {
    Routinename: 'Split',
    ParameterValues: pairs({ Whole: '"a.b"', Tail: '""' }, 'Description'),
  });
  const { log: lines } = await ran([
    sequence({ First: log('first'), Split, Say: log('#Split.Tail# #Split.Whole#') }, [
      'First Split',
      ['Split Say', CUSTOM, 'Split.Tail = "b" And Split.$ReturnValue = 0'],
    ]),
    section('DSROUTINES', {
      Identifier: 'Split',
      Arguments: [{ Name: 'Whole' }, { Name: 'Tail' }],
      Source: 'Tail = Field(Whole, ".", 2)\nReturn(0)',
    }),
  ]);
  expect(lines).toEqual(['first', 'b a.b']);
});

test("a value for a parameter that the job has lost is no gap, nor is a member that a set's export lacks", async () => {
  const { log: lines } = await ran(
    [
      sequence({ Load: start('Child', { OLD: 'OLD', DB: 'DB' }) }, [], {
        Parameters: [{ Name: 'DB', ParamType: 13 }],
      }),
      child('Child', 'echo #DB.USER# #DB.SCHEMA# >> log', [{ Name: 'DB', ParamType: 13 }]),
      section('DSPARAMETERSETS', { Identifier: 'DB', Parameters: params({ USER: 'etl' }) }),
    ],
    ['-p', 'DB.SCHEMA=dw'],
  );
  expect(lines).toEqual(['etl dw']);
});
