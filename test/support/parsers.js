// Each of our parsers, with valid inputs to start from. `parse` may throw only an error that is meant for users.
import { join } from 'node:path';
import { parseApt } from '../../config/apt.ts';
import { parseCopybook, showCopybook } from '../../config/copybook/index.ts';
import { withScheduleValues } from '../../config/schedule-parameters.ts';
import { parseSchemaFile } from '../../config/schema-file.ts';
import { definedColumns } from '../../engine/io/sql/driver/definition.ts';
import { convertDesigns, Repository } from '../../engine/import/datastage/index.ts';
import { DsxReader } from '../../engine/import/datastage/dsx.ts';
import { convertRoutine } from '../../engine/import/datastage/routines.ts';
import { XmlReader } from '../../engine/import/datastage/xml.ts';
import { convertDataX } from '../../engine/import/datax/index.ts';
import { jobText } from '../../engine/import/job-text.ts';
import { check, RestageError } from '../../engine/index.ts';
import { dsx, fileIn, fileOut, job, tree, xml } from './dsx.js';
import { read, ROOT, write } from './project.js';

export const FILES = {
  'in.csv': 'a,b\n1,x y\n,\n',
  'fixed.schema': `record {delim=none, padchar=' '} (a: string[4]; n: int32 {width=5}; m: nullable decimal[4,2]; d: date {date_format='%yyyy%mm%dd'})`,
  'prefixed.schema': `record {record_delim='\\n', delim='|'} (a: string {prefix=1, delim=none}; b: string {quote=single}; n: int8)`,
};

const LAID_OUT = {
  [FILES['fixed.schema']]: 'Ann -0042  1.5020260301\nBo  00007      19991231\n',
  [FILES['prefixed.schema']]: "\x02ab'x|y'|1\n\x00''|-7\n",
  'record {record_length=8, binary, big_endian} (b: decimal[3,1] {packed, position=3}; x: int16 {skip=1, default=0})':
    'abc\x12\x3c \x00\x07',
};

const COPYBOOKS = [
  `000100* one\n000200 01  R.\n000300     05 N PIC 9. 88 NONE VALUE 0 THRU 1.\n000400     05 FILLER PIC X VALUE 'a''b\n000500-    'c'.\n000600     05 T OCCURS 0 TO 2 TIMES DEPENDING ON N OF R INDEXED BY I.\n000700        10 A PIC S9V9 SIGN IS LEADING SEPARATE.\n000800        10 B REDEFINES A PIC X(3) JUST RIGHT.\n000900 66  C RENAMES N.\n`,
  `05 G. *> two\n  10 E PIC $$,$$9.99CR BLANK WHEN ZERO.\n  10 P PICTURE IS SVPP9(2) USAGE DISPLAY OCCURS 2.\n05 FILLER.\n  10 E PIC A(2).`,
];

const rows = (name, settings) => (text, project) =>
  project
    .write({ [name]: text })
    .run({ IN: read(name, settings), OUT: write('IN', 'out.csv'), BAD: write('IN.reject', 'bad.csv') });

const expression = (dialect) => (expr, project) =>
  check(
    {
      dialect,
      params: { P: '2' },
      routines: { 'Twice(x)': 'x : x' },
      stages: {
        IN: read('in.csv', { schema: { a: 'nullable int32', b: 'string' } }),
        IT: { type: 'transform', from: 'IN', set: { c: expr } },
        OUT: write('IT', 'out.csv'),
      },
    },
    { folder: project.folder, nodes: 1 },
  );

const EXPRESSIONS = [
  `If IsNull(a) Or Not(a >= 1.5e2) Then "x#P#" Else Twice(b[1, 2]) : Trim(\`b\`, ' ', 'B') : @INROWNUM`,
  `DateToString(StringToDate(b, '%yyyy-%mm-%dd'), '%dd/%mmm') : -a ** 2 / (#P# + 3) : (b Matches '1N0X')`,
  `Oconv(Iconv(b, 'D-YMD[4,2,2]'), 'MD2,$') : Fmt(a, "10'0'R2") : DecimalToDecimal(a * 0.25, 'ceil') : Str('a', 3)`,
];

const exported = (Reader) => (text) => {
  const [reader, repository] = [new Reader('export'), new Repository(String)];
  reader.write(text);
  reader.close();
  for (const section of reader.sections) repository.add('export', section);
  return convertDesigns(repository).designs.map(({ content }) => jobText(content));
};

const design = (stage, root) => [
  job('J', {
    ...root,
    Description: 'Two\nlines',
    Parameters: [{ Name: 'P', Default: '1', ParamType: 0 }],
    stages: { Source: { type: 'PxSequentialFile' }, Work: stage, Target: { type: 'PxSequentialFile' } },
    links: [
      {
        name: 'in',
        from: 'Source',
        to: 'Work',
        columns: ['A varchar(3)', 'B decimal(5,2)?'],
        start: fileIn('#P#.txt'),
      },
      {
        name: 'out',
        from: 'Work',
        to: 'Target',
        columns: ['A varchar = Trim(in.A) : "x"'],
        end: fileOut('o.txt'),
      },
    ],
  }),
];
const DESIGNS = [
  design({ type: 'CTransformerStage' }),
  design({
    type: 'PxFilter',
    properties: { where: tree('where', "A like 'x%' and (B between 1 and 2 or B is null)") },
  }),
  design({
    type: 'PxModify',
    properties: { modifyspec: tree('modifyspec', 'A:string[max=3] = substring[0,2](A)', 'DROP B') },
  }),
];

const dataX = (reader, writer) =>
  `/* a job */ {"job": {"setting": {"speed": {"channel": 2}, "errorLimit": {"percentage": 0.02}}, // so\n"content": [{"reader": ${reader}, "writer": ${writer}},]}}`;
const MYSQL = `"username": "u", "password": "$pw", "connection": [{"jdbcUrl": ["jdbc:mysql://h:3306/d?serverTimezone=UTC"], "table": ["t_[0-2]"]}]`;

export const PARSERS = {
  'delimited text': {
    seeds: ['Title\n\nid,name,day\r\n1,"a ""b""\nc",2026-03-01\r\n2,東,\r\n', 'a;b\n1,5;x\n'],
    parse: rows('rows.csv'),
    isRun: true,
  },
  'typed delimited text': {
    seeds: ['1|-2.50|2026-03-01 10:00:00|"x"\n2||2026-12-31 23:59:59|y\n'],
    parse: rows('rows.txt', {
      delimiter: '|',
      header: false,
      schema: { n: 'int64', m: 'nullable decimal[6,2]', t: 'timestamp', s: 'string' },
    }),
    isRun: true,
  },
  'fixed-width text': {
    seeds: [LAID_OUT[FILES['fixed.schema']]],
    parse: rows('rows.dat', { schema: 'fixed.schema' }),
    isRun: true,
  },
  'text with length prefixes': {
    seeds: [LAID_OUT[FILES['prefixed.schema']]],
    parse: rows('rows.dat', { schema: 'prefixed.schema' }),
    isRun: true,
  },
  'JSON Lines': {
    seeds: ['{"a": -1.5e3, "b": "x\\u00e9\\n", "c": [1, {"d": null}]}\n{"b": "", "a": true}\n'],
    parse: rows('rows.jsonl'),
    isRun: true,
  },
  'config.apt': {
    seeds: [
      'main { /* one */ node "a" { fastname "h" pools "" "sort" // two\n resource disk "/d" {pools ""} resource scratchdisk "s" {} } node b {} }',
    ],
    parse: (text) => parseApt(text, 'config.apt'),
  },
  'schema files': {
    seeds: [
      FILES['fixed.schema'],
      `// one\nrecord nullable {final_delim=end, null_field='\\x00\\'', quote="\\""} ("a b": not nullable ustring[max=3]; /* two */ t: timestamp[microseconds];)`,
    ],
    parse: (text) => parseSchemaFile(text, 's'),
  },
  'the layouts of schema files': {
    seeds: Object.keys(LAID_OUT),
    parse: (text, project) =>
      rows('laid.dat', { schema: 'own.schema' })(
        LAID_OUT[text] ?? LAID_OUT[FILES['fixed.schema']],
        project.write({ 'own.schema': text }),
      ),
    isRun: true,
  },
  copybooks: {
    seeds: COPYBOOKS,
    parse: (text) => showCopybook(parseCopybook(join(ROOT, 'own.cpy'), () => text)),
  },
  'the records of copybooks': {
    seeds: COPYBOOKS,
    parse: (text, project) =>
      rows('records.dat', { schema: 'own.cpy', records: 'lines', machine: 'intel' })(
        `2 12345678${' '.repeat(30)}\n1x\n`.repeat(3),
        project.write({ 'own.cpy': text }),
      ),
    isRun: true,
  },
  'CREATE TABLE': {
    seeds: [
      `-- one\nDROP TABLE t; CREATE TABLE s.[t] ("a ""b" varchar(10) NOT NULL DEFAULT 'it''s', /* two */ \`n\` numeric(8, 2), t timestamp(3) with time zone, b text DEFAULT $x$y$x$, CONSTRAINT k PRIMARY KEY (n, t));`,
    ],
    parse: (text) => definedColumns(text),
  },
  'parallel expressions': { seeds: EXPRESSIONS, parse: expression('parallel'), isRun: true },
  'server expressions': {
    seeds: [...EXPRESSIONS, `Replace(b, 1, 2; b<1, a + 1>) : (b<2>=a) : @FM`],
    parse: expression('server'),
    isRun: true,
  },
  'BASIC routines': {
    seeds: [
      `Function F(x)\n$Include DSINCLUDE JOBCONTROL.H\n* one\nEqu A To 1 + 2, B To 'b'\nDeffun G(y) Calling "DSU.G"\ny = Iconv(x, "D") ; Rem two\nIf Status() # 0 Then Return(A) Else y<1> := \\z\\\nBegin Case\nCase y > 1\nAns = G(y)\nCase @TRUE\nIf x Then\nAns = B\nEnd Else\nAns = x[1, 2]\nEnd\nEnd Case\nEnd`,
    ],
    parse: (text) => convertRoutine('F', ['x'], text),
  },
  'schedule parameters': {
    seeds: [
      '${yyyy-mm-dd-7*2} $[yyyymmddhh24miss-1/24/60+3] $[add_months(yyyymm,-12*1)] $bizdate $cyctime ${name}',
    ],
    parse: (text) => withScheduleValues(text, { atMs: Date.UTC(2026, 2, 1), zone: 'UTC' }),
  },
  'job files': {
    seeds: [
      `# one\nparams: {P: in, Q: [a, "b"], D: "$[yyyymmdd]#P#"}\nroutines:\n  F(x): |\n    x : 'y'\nchecks: {IN: {atLeast: 1}}\nstages:\n  IN: &in {type: read, path: '#P#.csv', delimiter: ","}\n  OLD: {<<: *in, schema: {a: nullable string, b: "string[max=5]"}}\n  C:\n    type: container\n    inputs: {X: IN}\n    stages:\n      T: {type: transform, from: X, set: {c: F(b)}}\n    outputs: {Y: T}\n  S:\n    type: sort\n    from: C.Y\n    by:\n      - a desc\n  J: {type: join, left: S, right: OLD, key: "#Q#"}\n  OUT: {type: write, from: J, path: out.csv}\n`,
    ],
    parse: (text, project) =>
      check('job.yaml', { folder: project.write({ 'job.yaml': text }).folder, nodes: 1 }),
    isRun: true,
  },
  'DataX jobs': {
    seeds: [
      dataX(
        `{"name": "mysqlreader", "parameter": {${MYSQL}, "column": ["id", "'k'", "UPPER(n) as m"], "where": "d = '\${day}'", "splitPk": "id"}}`,
        `{"name": "txtfilewriter", "parameter": {"path": "/o", "fileName": "f", "writeMode": "truncate", "dateFormat": "yyyy-MM-dd", "header": ["a", "b", "c"]}}`,
      ),
      dataX(
        `{"name": "txtfilereader", "parameter": {"path": ["/i/*"], "fieldDelimiter": "\\t", "column": [{"index": 0, "type": "long"}, {"index": 1, "type": "date", "format": "yyyy'T'MM.dd"}]}}`,
        `{"name": "mysqlwriter", "parameter": {${MYSQL}, "column": ["a", "b"], "preSql": ["delete from @table"], "writeMode": "replace"}}`,
      ),
      dataX(
        `{"name": "streamreader", "parameter": {"sliceRecordCount": $n, "column": [{"random": "1, 9", "type": "string"}, {"value": "true", "type": "bool"}]}}`,
        `{"name": "streamwriter", "parameter": {"print": true}}`,
      ),
    ],
    parse: (text) => jobText(convertDataX('job.json', text, String, false).content),
  },
  DSX: { seeds: DESIGNS.map((one) => dsx(one)), parse: exported(DsxReader) },
  "DataStage's XML": { seeds: DESIGNS.map(xml), parse: exported(XmlReader) },
};

/** Resolves to whether the text was accepted, and rejects where the parser crashed. */
export async function accepts({ parse }, text, project) {
  try {
    await parse(text, project);
    return true;
  } catch (error) {
    if (error instanceof RestageError && !/internal error|call stack/.test(error.message)) return false;
    throw error;
  }
}

const ODD = [
  ...'\0\r\n\t "\'`\\()[]{}<>,;:=#$&*-.0é\uFEFF😀',
  '',
  '/*',
  '-1',
  '1e999',
  '99999999999999999999',
  '__proto__',
  'constructor',
  'null',
  '[]',
  '{}',
  '""',
];

export const piecesOf = (text) => text.match(/\w+|[^]/gu);

/** Each edit drops some words or marks, and puts in an odd one or some from elsewhere in the text. */
export function mutated(seed, edits) {
  const pieces = piecesOf(seed);
  for (const [place, dropped, source, copied] of edits) {
    const from = source % pieces.length;
    pieces.splice(
      place % (pieces.length + 1),
      dropped,
      ...(copied ? pieces.slice(from, from + copied) : [ODD[source % ODD.length]]),
    );
  }
  return pieces.join('');
}
