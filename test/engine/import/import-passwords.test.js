import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { withoutPasswords } from '../../../engine/import/datastage/passwords.ts';
import { fileIn, fileOut, imported, job } from '../../support/dsx.js';

// Each § stands for a password.
test.each([
  'sqlplus -s etl/§@dw @dir/load.sql out/file',
  '$ORACLE_HOME/bin/sqlplus "#USER#/§ as sysdba"',
  'sqlplus etl/\\"§\\"@dw',
  'sqlldr control=a/b.ctl userid=etl/§ log=c/d.log',
  'echo "connect etl/§" | sqlplus /nolog',
  'load.sh etl/§@dw; expdp etl/§ dumpfile=a/b',
  'db2 connect to DW user etl using § && db2 "CONNECT TO DW USER etl USING \'§\'"',
  'mysql -P3306 -e "a; b" -p§ dw; mkdir -pv dir',
  'ssh dw "mysqldump -p\'§\' dw"',
  'tool --password=§ --password "§" -Ddb.password=§',
  "PGPASSWORD=§ psql; export DB_PASS='§' MYSQL_PWD=§",
  'isql -Uetl -P§; bcp t out f -P §; isql -v dw etl §',
  'dsjob -user etl -password § -run DW Load; nzsql -pw §',
  'sshpass -p § ssh -p 22 dw; beeline -u "jdbc:hive2://h;a=b" -p §',
  'curl -u etl:§ -H "Authorization: Bearer §" ftp://etl:§@host:21/a@b',
  'tool "DSN=dw;UID=etl;PWD=§;A=1" "https://h/?password=§&a=1"',
  'echo ".LOGON dw/etl,§;" | bteq; openssl enc -pass pass:§',
  'echo "alter user etl identified by §;"',
])('finds the passwords of %s', (command) => {
  for (const password of ['hunter2', 'Hu#n$t_er!2'])
    expect(withoutPasswords(command.replaceAll('§', password), () => '§')).toBe(command);
});

test.each([
  ["mysql -p'a b;c'\\''d' dw", "mysql -p'§' dw"],
  ["PGPASSWORD='$ecret' psql", "PGPASSWORD='§' psql"],
  ['psql postgres://etl:a@b@host/dw', 'psql postgres://etl:§@host/dw'],
])('takes the whole password of %s', (command, left) => {
  expect(withoutPasswords(command, () => '§')).toBe(left);
});

test.each([
  'mkdir -p dir; cp -pr a/b c; ssh -p 22 dw; scp -P 22 a/b etl@dw:c/d; mysql -p dw -P3306',
  'sqlplus #USER#/#$WORD#@#DB#; mysql -p#DB.WORD#; dsjob -password "#WORD#"',
  'sqlplus $U/$P@dw; PGPASSWORD=$(cat f) a; PGPASSWORD="${P}" b; PGPASSWORD=`cat f` c; mysql -p"$1"',
  'sqlplus -s / as sysdba @a/b.sql; sqlplus /nolog @a/b.sql > logs/c; sqlplus #LOGIN# @a.sql in/b',
  'grep "password=" f | cut -d"=" -f2; sed "s/password=.*/x/" f',
  'tool --password-file=f --no-password dw --password --verbose; OLDPWD=/a FIRST_PASS=1 BYPASS=all b',
  'kinit -kt f etl/host@REALM; curl http://host:80/a@b ssh://git@host/a "jdbc:x://h:1433;user=a@b"',
])('leaves %s', (command) => expect(withoutPasswords(command)).toBe(command));

test.each([
  "CREATE USER a IDENTIFIED BY §, b IDENTIFIED BY '§'",
  'CREATE DATABASE LINK l CONNECT TO a IDENTIFIED BY "§" USING \'dw\'',
  "ALTER ROLE a WITH PASSWORD '§'; CREATE LOGIN a WITH PASSWORD = '§'",
  "SELECT * FROM dblink('host=h password=§', 'q'), OPENROWSET('p', 'UID=a;PWD=§;', 'q')",
  "UPDATE t SET a=1, password='none', pwd=b WHERE t.password=u.password AND c LIKE '%pwd=%' AND a/b@c",
])('finds the passwords of the SQL %s', (sql) => {
  expect(withoutPasswords(sql.replaceAll('§', 'hunter2'), () => '§', true)).toBe(sql);
});

describe('an import keeps no password', () => {
  const FILE = { type: 'PxSequentialFile' };
  const LOGIN = 'PGPASSWORD=hunter2 printenv PGPASSWORD';
  const activity = (OLEType, keys) => ({ type: OLEType.replace('JS', ''), OLEType, ...keys });
  const command = (Path) => activity('CJSExecCmdActivity', { Path });
  const start = (Name, Description) =>
    activity('CJSJobActivity', { Jobname: 'Copy', ParameterValues: [{ Name, Description }] });
  const sequence = (stages, more) => {
    const names = Object.keys(stages);
    const links = names.slice(1).map((to, index) => ({ name: `L${index}`, from: names[index], to }));
    return job('Main', { JobType: 2, stages, links, ...more });
  };
  const copy = (more, reading) =>
    job('Copy', {
      stages: { In: FILE, Out: FILE },
      links: [
        {
          ...{ from: 'In', to: 'Out', columns: ['A varchar(9)'] },
          ...{ start: fileIn('in.csv', undefined, reading), end: fileOut('out.csv') },
        },
      ],
      ...more,
    });
  async function clean(...sections) {
    const project = await imported(sections, { 'in.csv': '1\n' });
    expect(project.holding('hunter')).toEqual(['export.dsx']);
    return project;
  }

  test("of a sequence's commands, variables and parameters", async () => {
    const Variables = [{ Name: 'Cmd', Description: `"${LOGIN}" : " >> log"` }];
    const stages = {
      Typed: command(`${LOGIN} >> log`),
      Vars: activity('CJSUserVarsActivity', { Variables }),
      Built: command('#Vars.Cmd#'),
      Early: command('echo #WORD# >> log'),
      Given: command('PGPASSWORD=#WORD# printenv PGPASSWORD >> log'),
    };
    const Parameters = [
      { Name: 'WORD', Default: 'hunter3' },
      { Name: 'URL', Default: 'ftp://etl:hunter4@host' },
    ];
    const project = await clean(sequence(stages, { Parameters }));
    const params = { Typed_password: 'a *;1', Vars_password: 'b2', WORD: 'c3', URL: 'd4' };
    await project.run('Main.yaml', { params });
    expect(project.lines('log')).toEqual(['a *;1', 'b2', 'c3', 'c3']);
  });

  test("of a job's subroutines and filters, which take theirs from the environment", async () => {
    const project = await clean(copy({ BeforeSubr: `DSU.ExecSH\\${LOGIN} > log` }, { filter: LOGIN }));
    expect(project.jobs[0].notes.join()).toContain("the environment's Copy_In_password");
    const env = { Copy_password: 'a1', Copy_In_password: 'b2' };
    expect(project.command('restage', ['run', 'Copy.yaml'], env).status).toBe(0);
    expect([project.read('log'), project.read('out.csv')]).toEqual(['a1\n', 'b2\n']);
  });

  test('of descriptions, and of what cannot be converted', async () => {
    const ParameterValues = [{ Name: 'Arg', Description: `"${LOGIN}"` }];
    const project = await clean(
      sequence({
        Call: activity('CJSRoutineActivity', { Routinename: 'DSU.ExecSH', ParameterValues }),
        Mail: activity('CJSMailActivity', { Subject: `Ran ${LOGIN}`, RecipientAddress: 'ops@example.com' }),
        Load: start('CMD', `"${LOGIN}"`),
      }),
      copy({ Description: `Try ${LOGIN}`, Parameters: [{ Name: 'CMD' }] }),
    );
    expect(project.read('Copy.yaml')).toContain('Try PGPASSWORD=******** printenv');
  });

  test('that a sequence gives a job, which alone shows it to be one', async () => {
    const own = { Parameters: [{ Name: '$WORD', Default: 'hunter3' }], AfterSubr: 'ExecSH\\mysql -p#$WORD#' };
    await clean(sequence({ Load: start('$WORD', '"hunter2"') }), copy(own));
    const Parameters = [{ Name: 'MINE', Default: 'hunter2' }];
    await clean(sequence({ Load: start('$WORD', 'MINE') }, { Parameters }), copy(own));
  });

  test('that a job gives a container', async () => {
    const ParameterValues = [{ Name: 'Pwd', Description: 'hunter2' }];
    const Use = {
      type: 'CContainerStage',
      OLEType: 'CContainerStage',
      ContainerName: 'Inner',
      ParameterValues,
    };
    const project = await clean(
      job('Outer', {
        stages: { In: FILE, Use },
        links: [{ from: 'In', to: 'Use', columns: ['A int'], start: fileIn('in.csv') }],
      }),
      job('Inner', { section: 'DSSHAREDCONTAINER', stages: {}, links: [], Parameters: [{ Name: 'Pwd' }] }),
    );
    expect(parse(project.read('Outer.yaml')).stages.Use.params).toEqual({ Pwd: '#Use_Pwd#' });
  });

  test('of SQL', async () => {
    const usage = `<TableName>t</TableName><GenerateSQL>1</GenerateSQL><BeforeSQL>SET ROLE r IDENTIFIED BY hunter2</BeforeSQL>`;
    const XMLProperties = `<Properties><Usage>${usage}</Usage></Properties>`;
    const project = await clean(
      job('Load', {
        stages: { In: FILE, Out: { type: 'OracleConnectorPX', properties: { XMLProperties } } },
        links: [{ from: 'In', to: 'Out', columns: ['A int'], start: fileIn('in.csv') }],
      }),
    );
    expect(parse(project.read('Load.yaml'))).toMatchObject({
      params: { Out_password: { secret: true } },
      stages: { Out: { before: 'SET ROLE r IDENTIFIED BY "#Out_password#"' } },
    });
  });
});
