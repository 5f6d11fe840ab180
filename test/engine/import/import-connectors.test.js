import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { withServer } from '../../support/databases.js';
import { fileIn, fileOut, imported, job, section, tree } from '../../support/dsx.js';

const elements = (settings) =>
  Object.entries(settings)
    .map(([name, given]) => {
      const [value, children = {}] =
        typeof given === 'object' && !Array.isArray(given) ? ['', given] : [given].flat();
      return `<${name} type='string'><![CDATA[${value}]]>${elements(children)}</${name}>`;
    })
    .join('');

const LOGIN = { Server: 'db', Username: 'etl', Password: 'hunter2' };

const connector = (Usage, type = 'OracleConnectorPX', Connection = LOGIN) => ({
  type,
  properties: {
    VariantName: '11',
    Password: '/Connection/Password',
    XMLProperties: `<?xml version='1.0' encoding='UTF-16'?><Properties version='1.1'>${elements({ Common: { Context: 1 }, Connection, Usage })}</Properties >`,
  },
});

const FILE = { type: 'PxSequentialFile' };
const COLUMNS = ['ID int key', 'NAME varchar(8)?'];

const extract = (IN, more = {}, start = {}) =>
  job('Job', {
    stages: { IN, OUT: FILE },
    links: [{ from: 'IN', to: 'OUT', columns: COLUMNS, start, end: fileOut('out.txt') }],
    ...more,
  });

const load = (OUT, { columns = COLUMNS, end, stages, links = [] } = {}) =>
  job('Job', {
    stages: { IN: FILE, OUT, ...stages },
    links: [{ from: 'IN', to: 'OUT', columns, start: fileIn('in.txt'), end }, ...links],
  });

const generated = (more) => connector({ GenerateSQL: 1, TableName: 'items', ...more });
const INSERT = 'INSERT INTO items (id, name) VALUES (ORCHESTRATE.NO, ORCHESTRATE.LABEL)';
const UPDATE = 'update items set name = ORCHESTRATE.LABEL where (id = ORCHESTRATE.NO)';
const SEEDED = [1, { BeforeSQL: "insert into items values (0, 'none')" }];
const around = (BeforeSQL, AfterSQL = '') => ({ BeforeAfter: [1, { BeforeSQL, AfterSQL }] });
const block = (PlSqlStatement, more) => connector({ WriteMode: 8, SQL: { PlSqlStatement }, ...more });
const EMPTY = 'BEGIN\n  RETURN;\nEND;';
const onlySql = (OUT, records, more) =>
  job('Job', {
    stages: { ROWS: { type: 'PxRowGenerator' }, OUT },
    links: [
      { from: 'ROWS', to: 'OUT', columns: ['N int'], start: { properties: { records: String(records) } } },
    ],
    ...more,
  });
const rejecting = (usage, RejectConditions) =>
  load(generated(usage), {
    stages: { BAD: FILE },
    links: [
      {
        from: 'OUT',
        to: 'BAD',
        start: { properties: { RejectConditions } },
        end: { ...fileOut('bad.txt'), LinkType: 3 },
      },
    ],
  });
const OWN_INSERT = 'insert into items values (ORCHESTRATE.ID, \'i\' || ORCHESTRATE."NAME");';
const OWN_UPDATE = 'update items set name = name || orchestrate.name where id = :ID';
const RENAMED = { columns: ['NO int', 'LABEL varchar(8)'] };

for (const kind of ['SQLite', 'PostgreSQL'])
  withServer(kind, (fresh) => {
    /** Imports a job, and runs it with the project's own connection of the same name. */
    async function ran(design, input = '', options = {}) {
      const project = await fresh(
        'CREATE TABLE items (id INTEGER PRIMARY KEY, name VARCHAR(8))',
        "INSERT INTO items VALUES (1, 'a'), (2, 'b')",
      );
      const own = await imported([design]);
      expect(own.gaps).toEqual([]);
      await project.write({ 'Job.yaml': own.read('Job.yaml'), 'in.txt': input }).run('Job.yaml', options);
      return Object.assign(project, { items: () => project.sql('SELECT id, name FROM items ORDER BY id') });
    }

    test('reads a table', async () => {
      expect((await ran(extract(generated()))).rows('out.txt')).toEqual(['1,a', '2,b']);
    });

    test('reads a query by position, with a name and quoted texts in parameters', async () => {
      const SelectStatement = 'select id + 10, upper(name) label from #TABLE# where name in (#NAMES#)';
      const Parameters = [
        { Name: 'TABLE', Default: 'items' },
        { Name: 'NAMES', Default: "'b', 'it''s'" },
      ];
      const project = await ran(
        extract(connector({ GenerateSQL: 0, SQL: { SelectStatement } }), { Parameters }),
      );
      expect(project.rows('out.txt')).toEqual(['12,B']);
    });

    test.each([
      ['truncates', { WriteMode: 0, TableAction: 3 }, ['2|B', '3|c']],
      ['upserts', { WriteMode: 4 }, ['1|a', '2|B', '3|c']],
      ['truncates and upserts', { WriteMode: 3, TableAction: 3 }, ['2|B', '3|c']],
      ['truncates, and then runs SQL', { TableAction: 3, BeforeAfter: SEEDED }, ['0|none', '2|B', '3|c']],
      [
        'runs SQL, and then truncates',
        { TableAction: [3, { TableActionFirst: 0 }], BeforeAfter: SEEDED },
        ['2|B', '3|c'],
      ],
      [
        'truncates with its own SQL, and then runs SQL',
        {
          TableAction: [3, { GenerateTruncateStatement: [0, { TruncateStatement: 'delete from items' }] }],
          BeforeAfter: SEEDED,
        },
        ['0|none', '2|B', '3|c'],
      ],
      ['only updates', { WriteMode: 1 }, ['1|a', '2|B']],
      ['deletes', { WriteMode: 2 }, ['1|a']],
      [
        'updates after SQL',
        { WriteMode: 1, ...around("insert into items values (3, '')") },
        ['1|a', '2|B', '3|c'],
      ],
      [
        'runs SQL that may commit apart from the load',
        around(
          'create table old as select * from items; truncate table items',
          'insert into items select * from old where id = 1; drop table old',
        ),
        ['1|a', '2|B', '3|c'],
      ],
      ...[3, 4].map((WriteMode) => [
        `upserts by its own SQL in the mode ${WriteMode}`,
        { WriteMode, GenerateSQL: 0, SQL: { InsertStatement: OWN_INSERT, UpdateStatement: OWN_UPDATE } },
        ['1|a', '2|bB', '3|ic'],
      ]),
      [
        'deletes and inserts by its own SQL',
        {
          ...{ WriteMode: 5, GenerateSQL: 0 },
          SQL: {
            InsertStatement: OWN_INSERT,
            DeleteStatement: 'delete from items where id < ORCHESTRATE.ID + 1',
          },
        },
        ['3|ic'],
      ],
      ['inserts only new rows', { WriteMode: 9 }, ['1|a', '2|b', '3|c']],
      [
        'runs SQL before and after',
        {
          BeforeAfter: [
            1,
            { BeforeSQL: 'truncate table items; commit;', AfterSQL: 'delete from items where id = 3' },
          ],
        },
        ['2|B'],
      ],
    ])('%s', async (_, usage, rows) => {
      expect(await (await ran(load(generated(usage)), '2,B\n3,c\n')).items()).toEqual(rows);
    });

    test('looks rows up for a server Transformer, whose query asks for one key', async () => {
      const SelectStatement = 'select id, name from items where id = ORCHESTRATE.ID and id > 1';
      const file = { type: 'CSeqFileStage' };
      const REF = connector({ SQL: { SelectStatement } }, 'ODBCConnector');
      const columns = [[COLUMNS[0], { KeyExpression: 'In.N' }], COLUMNS[1]];
      const design = job('Job', {
        JobType: 0,
        stages: { IN: file, REF, T: { type: 'CTransformerStage' }, OUT: file },
        links: [
          { name: 'In', from: 'IN', to: 'T', columns: ['N int'], start: { FileName: 'in.txt' } },
          { name: 'Ref', from: 'REF', to: 'T', columns, end: { LinkType: 2 } },
          {
            from: 'T',
            to: 'OUT',
            columns: ['N int = In.N', 'V varchar = Ref.NAME'],
            end: { FileName: 'out.txt' },
          },
        ],
      });
      expect((await ran(design, '1\n2\n')).lines('out.txt')).toEqual(['1,', '2,"b"']);
    });

    test('reads the shares of all nodes', async () => {
      const SelectStatement =
        'select id, name from items where id % [[node-count]] = [[node-number]] order by id';
      expect((await ran(extract(connector({ SQL: { SelectStatement } })))).rows('out.txt')).toEqual([
        '1,a',
        '2,b',
      ]);
    });

    test("empties the stage's own table, and not that of its write strategy", async () => {
      const usage = {
        GenerateSQL: 0,
        TableAction: 3,
        WriteStrategyTableName: 'other',
        SQL: { InsertStatement: INSERT },
      };
      expect(await (await ran(load(generated(usage), RENAMED), '3,c\n')).items()).toEqual(['3|c']);
    });

    test('runs SQL around a read', async () => {
      const scripts = around("insert into items values (3, 'c'); commit", 'delete from items where id < 3');
      const project = await ran(extract(generated(scripts)));
      expect([project.rows('out.txt'), await project.items()]).toEqual([['1,a', '2,b', '3,c'], ['3|c']]);
    });

    test.each([
      [
        'an empty block',
        block(EMPTY, around('delete from items where id = 1', 'update items set id = id + 1')),
        5,
      ],
      [
        'a block that gets no row',
        block('drop table items', around('', 'delete from items where id = 1; update items set id = 3')),
        0,
      ],
      [
        'a block that gets one row',
        block('update items set id = id + 1', around('delete from items where id = 1')),
        1,
      ],
      [
        'an insert of no rows',
        generated(around('delete from items where id = 1', 'update items set id = 3')),
        0,
      ],
    ])('a job with %s is only SQL', async (_, stage, rows) => {
      const project = await ran(onlySql(stage, rows));
      expect(parse(project.read('Job.yaml')).stages).toEqual({});
      expect(await project.items()).toEqual(['3|b']);
    });

    test("runs a stage's SQL once, however many links it has", async () => {
      const links = [{ from: 'MORE', to: 'OUT', columns: COLUMNS, start: fileIn('in.txt') }];
      const OUT = generated(around('update items set id = id + 10'));
      expect(await (await ran(load(OUT, { stages: { MORE: FILE }, links }))).items()).toEqual([
        '11|a',
        '12|b',
      ]);
    });

    test('creates a table', async () => {
      const project = await ran(load(generated({ TableName: 'fresh', TableAction: 1 })), '7,g\n');
      expect(await project.sql('SELECT * FROM "fresh"')).toEqual(['7|g']);
    });

    test("upserts as the user's SQL says, in a connector and in an Enterprise stage", async () => {
      const SQL = { InsertStatement: INSERT, UpdateStatement: UPDATE };
      const properties = {
        operator: 'oraupsert',
        server: 'db',
        insert: tree('insert', INSERT),
        update: tree('update', UPDATE),
      };
      for (const design of [
        load(connector({ WriteMode: 4, GenerateSQL: 0, SQL }), RENAMED),
        load({ type: 'PxOracle' }, { ...RENAMED, end: { properties } }),
      ])
        expect(await (await ran(design, '2,B\n3,c\n')).items()).toEqual(['1|a', '2|B', '3|c']);
    });

    test('sends the rows that an update is refused down the reject link', async () => {
      const start = { properties: { RejectFromLink: '0' } };
      const links = [{ from: 'OUT', to: 'BAD', start, end: { ...fileOut('bad.txt'), LinkType: 3 } }];
      const SQL = { UpdateStatement: 'update items set id = ORCHESTRATE.ID where name = ORCHESTRATE.NAME' };
      const project = await ran(
        load(connector({ WriteMode: 1, SQL }), { stages: { BAD: FILE }, links }),
        '2,a\n3,b\n',
      );
      expect([await project.items(), project.rows('bad.txt')]).toEqual([['1|a', '3|b'], ['2,a']]);
    });

    test('sends refused rows down the reject link', async () => {
      const start = { properties: { RejectFromLink: '0', RejectDataElements: 'ERRORCODE' } };
      const links = [{ from: 'OUT', to: 'BAD', start, end: { ...fileOut('bad.txt'), LinkType: 3 } }];
      const project = await ran(load(generated(), { stages: { BAD: FILE }, links }), '2,B\n3,c\n');
      expect(await project.items()).toEqual(['1|a', '2|b', '3|c']);
      expect(project.rows('bad.txt')).toEqual(['2,B,1']);
    });
  });

test.each([
  ['in clear', 'OracleConnectorPX', LOGIN],
  ['in the user', 'OracleConnectorPX', { Server: 'db', Username: 'etl/hunter2' }],
  ['in a parameter', 'DB2ConnectorPX', { Database: 'db', Username: 'etl', Password: '#WORD#' }],
  ['in a set', 'DB2ConnectorPX', { Database: 'db', Username: 'etl', Password: '#DB.WORD#' }],
  ['in a connection string', 'ODBCConnectorPX', { DataSource: 'DSN=db;UID=etl;PWD=hunter2' }],
  ['in a URL', 'JDBCConnectorPX', { URL: 'jdbc:postgresql://etl:hunter2@127.0.0.1/db?password=hunter2' }],
  ["in Oracle's URL", 'JDBCConnectorPX', { URL: 'jdbc:oracle:thin:etl/hunter2@127.0.0.1:1521/db' }],
])('keeps no password %s', async (_, type, login) => {
  const word = (name) => [{ Name: 'WORD', Default: login.Password === name ? 'hunter2' : 'x', ParamType: 0 }];
  const project = await imported([
    extract(connector({ GenerateSQL: 1, TableName: 'items' }, type, login), {
      Parameters: [...word('#WORD#'), { Name: 'DB', ParamType: 13 }],
    }),
    section('DSPARAMETERSETS', { Identifier: 'DB', Parameters: word('#DB.WORD#') }),
  ]);
  expect(project.gaps).toEqual([]);
  expect(project.holding('hunter2')).toEqual(['export.dsx']);
});

test('names a connection once for the project, and passes a check without its password', async () => {
  const project = await imported([extract(generated())]);
  expect(project.read('restage.yaml')).toContain('db: odbc:Driver=Oracle;DBQ=db;UID=etl;PWD=${DB_PASSWORD}');
  const { status, stderr } = project.restage('check', 'Job.yaml');
  expect([status, stderr]).toEqual([0, expect.stringContaining('DB_PASSWORD is not set')]);
});

const query = (SelectStatement, more) => extract(connector({ SQL: { SelectStatement } }), more);

test.each([
  ["d + interval '1' day, current date", "d + interval '1' day AS ID, current date AS NAME"],
  ['d - 2 days, a is not null', 'd - 2 days AS ID, a is not null AS NAME'],
  ['top 5 a + b c, year(d) year', 'top 5 a + b AS ID, year(d) AS NAME'],
  ['distinct t."Id", emp# as e#', 'distinct t."Id", emp# AS NAME'],
  ['t.name, #S#.t.id', 't.name, #S#.t.id'],
])("gives the link's names to the columns %s", async (given, named) => {
  const project = await imported([
    query(`select ${given} from t`, { Parameters: [{ Name: 'S', Default: 's' }] }),
  ]);
  expect(parse(project.read('Job.yaml')).stages.IN.query).toBe(`select ${named} from t`);
});

test("keeps a JDBC URL's schema and TLS", async () => {
  const URL = 'jdbc:postgresql://127.0.0.1/db?currentSchema=#S#&ssl=true&password=hunter2';
  const IN = connector({ GenerateSQL: 1, TableName: 'items' }, 'JDBCConnectorPX', { URL });
  const project = await imported([extract(IN, { Parameters: [{ Name: 'S', Default: 'dw' }] })]);
  expect(parse(project.read('Job.yaml')).connections).toEqual({
    db: 'postgresql://127.0.0.1/db?sslmode=verify-full&options=-c+search_path%3D#S#',
  });
});

test.each([
  ['clauses to generated SQL', extract(generated({ SQL: { WhereClause: 'id > 1' } }))],
  [
    'sessionVariables',
    extract(
      connector({ GenerateSQL: 1, TableName: 't' }, 'JDBCConnectorPX', {
        URL: 'jdbc:mysql://127.0.0.1/d?sessionVariables=a=1',
      }),
    ),
  ],
  ['commits for each row', load(block('begin delete from t where a = ORCHESTRATE.ID; commit; end;'))],
  ['which table it changes', load(block('begin put(ORCHESTRATE.ID); end;'))],
  ['by their places', load(block('delete from t where a = :1'))],
  ['no column AGE', load(block('delete from t where a = ORCHESTRATE.AGE'))],
  ['not in the export', load(block(''))],
  ['no key by which to delete', load(generated({ WriteMode: 2 }), RENAMED)],
  ['has ROLLBACK', load(generated(around('rollback')))],
  ['goes on when its SQL before', load(generated(around(['drop index i', { FailOnError: 0 }])))],
  ['sets up its session', extract(generated(around("alter session set nls_sort = 'BINARY_CI'")))],
  ['sets up its session', extract(generated(around('create temporary table items (id int)')))],
  ['sets up its session', load(generated(around('set search_path = a; call p()')))],
  [
    'between two parts',
    job('Job', {
      JobType: 0,
      stages: {
        IN: { ...generated(around('', 'drop table items')), type: 'OracleConnector' },
        MID: { type: 'CSeqFileStage' },
        OUT: { ...generated(), type: 'OracleConnector' },
      },
      links: [
        { from: 'IN', to: 'MID', columns: COLUMNS, end: { FileName: 'mid' } },
        { from: 'MID', to: 'OUT', columns: COLUMNS, start: { FileName: 'other' } },
      ],
    }),
  ],
  ['BeforeSQLNode', load(generated({ BeforeAfter: [1, { BeforeSQLNode: 'call p()' }] }))],
  ['BeginEnd', load(generated({ Transaction: { BeginEnd: [1, { BeginSQL: 'call p()' }] } }))],
  ['#ALL# holds SQL', onlySql(block(EMPTY, around('', '#ALL#')), 0, { Parameters: [{ Name: 'ALL' }] })],
  ['runs for each row', query('select id, name from t where id = ORCHESTRATE.ID')],
  [
    '#WHEN# holds SQL',
    query('select id, name from t where d = #WHEN#', { Parameters: [{ Name: 'WHEN', Default: 'SYSDATE' }] }),
  ],
  ['ManualMode', load(generated({ WriteMode: 6, LoadControl: { ManualMode: 1, SkipIndexes: 1 } }))],
  [
    'DisableTriggers',
    load(generated({ WriteMode: 6, LoadControl: { BeforeLoad: [1, { DisableTriggers: 1 }] } })),
  ],
  [
    'RecordOrdering',
    load(generated({ RecordOrdering: 2 }), {
      stages: { MORE: FILE },
      links: [{ from: 'MORE', to: 'OUT', columns: COLUMNS, start: fileIn('in.txt') }],
    }),
  ],
  [
    'whose update changes nothing',
    rejecting({ WriteMode: 1 }, '+Row not updated - update mode+SQL error - other'),
  ],
  ['whose delete changes nothing', rejecting({ WriteMode: 2 }, '+WriteErrorRowNotDeleted')],
  ['rows that are not new', rejecting({ WriteMode: 9 }, '+SQL error - other')],
  [
    'changes items, which IN reads',
    job('Job', {
      stages: {
        IN: generated(),
        OUT: generated({ TableName: 'log', ...around("-- mark\nupdate items set name = 'x'") }),
      },
      links: [{ from: 'IN', to: 'OUT', columns: COLUMNS }],
    }),
  ],
  ['ReadFromFileSelect', query(['/sql/q.sql', { ReadFromFileSelect: 1 }])],
])('reports a gap: %s', async (words, design) => {
  expect((await imported([design])).gaps).toEqual([expect.stringContaining(words)]);
});

test.each([
  [{ PreserveTrailingBlanks: 1 }, []],
  [{ PreserveTrailingBlanks: 0 }, ['OUT: it cuts trailing blanks: do that in a transform']],
  [{ FailOnTruncation: 1 }, []],
  [{ SomethingNew: 0 }, []],
  [{ SomethingNew: 1 }, ['OUT: the property SomethingNew is not supported']],
])('the session %j has the gaps %j', async (Session, gaps) => {
  expect((await imported([load(generated({ Session }))])).gaps).toEqual(gaps);
});

test('a write takes the table of its write strategy, and drops unmatched columns if told to', async () => {
  const usage = { GenerateSQL: 1, WriteStrategyTableName: 'items', Session: { DropUnmatchedFields: 1 } };
  const project = await imported([load(connector(usage))]);
  expect(parse(project.read('Job.yaml')).stages.OUT).toMatchObject({ table: 'items', drift: 'ignore' });
});

test('what cannot apply is no gap', async () => {
  const usage = { WriteMode: 0, RecordOrdering: 1, LoadControl: { ManualMode: 0, DisableRedoLog: 1 } };
  expect((await imported([rejecting(usage, '+Row not updated - update mode')])).gaps).toEqual([]);
});
