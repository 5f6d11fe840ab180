import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { importJobs } from '../../../engine/index.ts';
import { Project } from '../../support/project.js';
import { runs } from '../../support/setup.js';
import { zipOf } from '../../support/workbooks.js';

const DS = 'com.ibm.datastage.ai.dtm.ds';
// eslint-disable-next-line no-control-regex
const escaped = (value) => String(value).replace(/[\x01-\x1f&<"]/g, (own) => `&#${own.charCodeAt(0)};`);
const tag = (name, attributes, ...children) =>
  `<${name}${Object.entries(attributes)
    .map(([key, value]) => ` ${key}="${escaped(value)}"`)
    .join('')}>${children.flat().join('')}</${name}>`;
const member = (root, ...rest) => `<?xml version="1.1" encoding="UTF-8"?>${tag(`${DS}:${root}`, ...rest)}`;
const setting = (parameterName, valueExpression, more) =>
  tag('has_ParameterVal', { parameterName, valueExpression, ...more });
const meta = (entries) =>
  tag(
    'has_DSMetaBag',
    {},
    Object.entries(entries).map(([name, value]) => tag('has_DSMetaData', { owner: 'APT', name, value })),
  );
const packed = (items) => `\x1d${items.join('\x1d')}\x1d`;
const variable = (attributes, expression) =>
  tag('contains_FlowVariable', attributes, expression ? tag('hasValue_Derivation', { expression }) : '');

/** Stages in a row. Each but the last has the link that leaves it. */
function chain(prefix, stages) {
  return stages.flatMap(({ name, attributes, children = [], link, inMeta = {}, outMeta = {} }, at) => {
    const [id, kind] = [`V0S${at}`, prefix ?? (attributes.stageType.startsWith('Px') ? 'Custom' : 'Trx')];
    const pins = { ...(at > 0 && { inputPins: `${id}P1` }), ...(link && { outputPins: `${id}P2` }) };
    const input = { 'xmi:id': `i${at}`, internalID: `${id}P1`, pinType: `${kind}Input`, linkType: 1 };
    const output = { 'xmi:id': `o${at}`, internalID: `${id}P2`, pinType: `${kind}Output` };
    const stage = tag(
      'contains_JobObject',
      { 'xsi:type': `${DS}:DSStageSDO`, name, internalID: id, ...pins, ...attributes },
      children,
      at > 0 ? tag('has_InputPin', { ...input, isTargetOf_Link: `l${at - 1}` }, meta(inMeta)) : '',
      link
        ? tag(
            'has_OutputPin',
            { ...output, partner: `V0S${at + 1}|V0S${at + 1}P1`, isSourceOf_Link: `l${at}` },
            meta(outMeta),
          )
        : '',
    );
    const [own, ...parts] = link ?? [];
    const ids = { 'xsi:type': `${DS}:DSLinkSDO`, 'xmi:id': `l${at}`, to_InputPin: `i${at + 1}` };
    return [link ? tag('contains_JobObject', { ...ids, ...own }, parts) : '', stage];
  });
}

const FILE = { stageType: 'PxSequentialFile', stageTypeClassName: 'CustomStage' };
const FORMAT = { SchemaFormat: "final_delim=end, delim=',', quote=none" };
const file = (path, usage) => setting('file', `\\(2)\\(2)0\\(1)\\(3)file\\(2)${path}\\(2)0`, { usage });
const SCHEMA = 'record\n(\n  ID:int32;\n  LOUD:string;\n  N:int32;\n)';

const parallelJob = (name, schema = SCHEMA) =>
  member(
    'DSJobDefSDO',
    { name, dSJobType: 3, shortDescription: 'Shouts\\(21)' },
    tag('has_ParameterDef', {
      name: 'PLACES',
      extendedType: 'Parameterset',
      defaultValue: '(As pre-defined)',
    }),
    tag('has_ParameterDef', { name: 'LEAST', typeCode: 'Int64', defaultValue: '0' }),
    chain(undefined, [
      {
        name: 'IN',
        attributes: FILE,
        outMeta: FORMAT,
        link: [
          {
            name: 'src',
            dSFlowVarNames: packed(['ID', 'NAME']),
            dSFlowVarProps: packed(['\x1eo=INTEGER\x1es=true\x1e', '\x1eo=VARCHAR\x1ex=20\x1e']),
          },
          file('in.csv', 'Out'),
          setting('rejects', 'fail', { usage: 'Out' }),
        ],
      },
      {
        name: 'SHOUT',
        attributes: { stageType: 'CTransformerStage', stageTypeClassName: 'TransformerStage' },
        children: [variable({ name: 'count', oDBCType: 'Integer', defaultValue: '10' }, 'count + 1')],
        link: [
          {
            name: 'out',
            dSFlowVarNames: packed(['ID', 'N']),
            dSFlowVarSourceColumnIDs: packed([';src.ID;', '']),
            dSFlowVarProps: packed([
              '\x1eo=INTEGER\x1e',
              '\x1eo=INTEGER\x1e>e=If count = 0 Then 0 Else count\x1e',
            ]),
          },
          variable({ name: 'LOUD', oDBCType: 'Varchar' }, "UpCase(src.NAME) : '\\\\'"),
          tag('has_FilterConstraint', { usage: 'Out', filterExpression: 'src.ID > LEAST' }),
          file('#PLACES.OUT#', 'In'),
          setting('append\\\\overwrite', 'overwrite', { usage: 'In' }),
        ],
      },
      { name: 'OUT', attributes: FILE, inMeta: { ...FORMAT, Schema: schema } },
    ]),
  );

const activity = (kind, more) => ({ stageType: `C${kind}`, stageTypeClassName: kind, ...more });
const ASSETS = {
  'h/p/Shout.pjb': parallelJob('Shout'),
  'h/p/PLACES.pst': member(
    'DSParameterSetSDO',
    { name: 'PLACES', paramValues: 'test\uFFFCOUT=test.csv\uFFFDprod\uFFFCOUT=prod.csv' },
    tag('has_ParameterDef', { name: 'OUT', typeCode: 'String', defaultValue: 'out.csv' }),
    tag('has_ParameterDef', { name: 'KEY', extendedType: 'Encrypted', defaultValue: 'hunter2' }),
  ),
  'h/p/Twice.srt': member(
    'DSRoutineSDO',
    { name: 'Twice', routineType: 0, sourceCode: 'FUNCTION Twice(N)\r\nAns = 2 * N\r\nRETURN(Ans)' },
    tag('has_ParameterDef', { name: 'N' }),
  ),
  'h/p/Night.qjb': member(
    'DSJobDefSDO',
    { name: 'Night', dSJobType: 2, jobSeqCodeGenOpts: 'handleaborts' },
    chain('JSActivity', [
      {
        name: 'Vars',
        attributes: activity('JSUserVarsActivity'),
        children: [setting('Path', 'Twice(1)', { paramType: 'Supplied' })],
        link: [{ name: 'then' }, setting('ConditionType', 0, { usage: 'Out' })],
      },
      {
        name: 'Run',
        attributes: activity('JSJobActivity', { jobname: 'Shout' }),
        children: [
          setting('LEAST', 'Vars.Path', { paramType: 'Supplied' }),
          setting('PLACES', '"prod"', { paramType: 'Supplied' }),
        ],
      },
    ]),
  ),
};

const manifestOf = (paths, ...more) =>
  tag(
    'Manifest',
    {},
    paths.map((path) => tag('entries', { name: 'x', path }, more)),
  );
const archiveOf = (assets) =>
  zipOf({ 'META-INF/IS-MANIFEST.MF': manifestOf(Object.keys(assets)), ...assets });

async function imported(content) {
  const project = new Project({ 'a.isx': await content, 'in.csv': '1,ann\n2,bo\n3,cy\n' });
  return { project, ...(await importJobs([project.path('a.isx')], { out: project.folder })) };
}

test('jobs, sequences, parameter sets and routines run as they were designed', async () => {
  const { project, jobs } = await imported(archiveOf({ ...ASSETS, 'h/p/T.tbd': 'not read' }));
  expect(jobs.map(({ gaps }) => gaps)).toEqual([[], []]);
  await project.run('Shout.yaml');
  expect(project.lines('out.csv')).toEqual(['1,ANN\\,11', '2,BO\\,12', '3,CY\\,13']);
  await project.run('Night.yaml');
  expect(project.lines('prod.csv')).toEqual(['3,CY\\,13']);
  expect(project.read('Shout.yaml')).toContain('# Shouts!');
  expect(project.holding('hunter2')).toEqual([]);
});

test("where the columns' order is not told, a file that goes by it is a gap", async () => {
  const { jobs } = await imported(archiveOf({ 'a.pjb': parallelJob('A', 'record\n(\n  OLD:int32;\n)') }));
  expect(jobs[0].gaps.map(({ name }) => name)).toContain('the order of columns');
});

test('jobs whose names differ only in case each get a file', async () => {
  const { jobs, project } = await imported(
    archiveOf({ 'a.pjb': parallelJob('Load'), 'a.pjb1': parallelJob('LOAD') }),
  );
  expect(jobs.map(({ file }) => file)).toEqual([project.path('Load.yaml'), project.path('LOAD_2.yaml')]);
});

const noDesign = tag('additionalInfo', { key: 'includedesigns', value: 'false' });
test.each([
  ['is no DataStage export', () => zipOf({ 'a.txt': 'a' })],
  ['Cloud Pak', () => zipOf({ 'data_intg_flow/a.json': '{}' })],
  ['Cloud Pak', () => '{"doc_type": "pipeline", "pipelines": []}'],
  ['does not hold it', () => zipOf({ 'META-INF/IS-MANIFEST.MF': manifestOf(['a.pjb']) })],
  ['without its design', () => zipOf({ 'META-INF/IS-MANIFEST.MF': manifestOf(['a.pjb'], noDesign) })],
  ['not valid XML', () => archiveOf({ 'a.pjb': '' })],
  ['levels deep', () => archiveOf({ 'a.pjb': '<a>'.repeat(500) })],
  ['at most 64 MiB', () => archiveOf({ 'a.pjb': Buffer.alloc(2 ** 26 + 1) })],
  ['at most 500,000 elements', () => archiveOf({ 'a.pjb': `<a>${'<b/>'.repeat(500_000)}</a>` })],
  ['not a whole one', async () => (await archiveOf(ASSETS)).subarray(0, 900)],
])('the refusal says: %s', async (words, make) => {
  const { errors, jobs } = await imported(make());
  expect([jobs, errors.map(({ message }) => message)]).toEqual([[], [expect.stringContaining(words)]]);
});

test('with any one attribute gone or odd, the import gives jobs, gaps or a plain error', async () => {
  const project = new Project();
  let turn = 0;
  for (const [path, text] of Object.entries(ASSETS))
    for (const { index, 0: whole, 1: name } of text.matchAll(/ ([\w:]+)="[^"]*"/g)) {
      const odd = ['', ` ${name}=""`, ` ${name}="__proto__"`, ` ${name}="-1|&#29;\\(110000)"`][turn++ % 4];
      const changed = text.slice(0, index) + odd + text.slice(index + whole.length);
      project.write({ 'a.isx': await archiveOf({ ...ASSETS, [path]: changed }) });
      const { jobs, errors } = await importJobs([project.path('a.isx')], { out: project.path('out') });
      expect(jobs.length + errors.length, whole).toBeGreaterThan(0);
      expect(String(errors), whole).not.toContain('internal error');
    }
});

test('with its tags or its bytes changed at random, an archive gives jobs, gaps or a plain error', async () => {
  const project = new Project();
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(), fc.constantFrom(0, 1)), { minLength: 1, maxLength: 4 });
  const parts = fc.constantFrom(...Object.keys(ASSETS), 'bytes');
  const property = fc.asyncProperty(parts, edits, async (part, changes) => {
    // An empty element is moved or copied whole, and so the XML stays valid.
    const pieces = ASSETS[part]?.split(/(<[\w:]+[^<>]*><\/[\w:]+>)/) ?? [];
    const elementAt = (number) => (number % (pieces.length >> 1)) * 2 + 1;
    for (const [from, to, isMoved] of pieces.length > 1 ? changes : []) {
      const element = pieces[elementAt(from)];
      if (isMoved) pieces[elementAt(from)] = '';
      pieces[elementAt(to)] += element;
    }
    const archive = await archiveOf(part === 'bytes' ? ASSETS : { ...ASSETS, [part]: pieces.join('') });
    for (const [at, value] of part === 'bytes' ? changes : []) archive[at % archive.length] = value;
    project.write({ 'a.isx': archive });
    const { jobs, errors } = await importJobs([project.path('a.isx')], { out: project.path('out') });
    expect(jobs.length + errors.length).toBeGreaterThan(0);
    expect(String(errors)).not.toContain('internal error');
  });
  await fc.assert(property, runs(150));
});

test.each([
  ['NO-SUCH-MAP', (xml) => xml.replace('dSJobType="3"', '$& nLSMapName="NO-SUCH-MAP"')],
  [
    'SHOUT: it calls Tidy after',
    (xml) =>
      xml.replace(
        '<contains_FlowVariable name="count"',
        `${tag('has_FunctionCall', { callContext: 'After', functionName: 'Tidy' })}$&`,
      ),
  ],
])("a job's character set and a stage's subroutine are not passed over: %s", async (words, edit) => {
  const { jobs } = await imported(archiveOf({ ...ASSETS, 'h/p/Shout.pjb': edit(parallelJob('Shout')) }));
  expect(JSON.stringify(jobs.find(({ name }) => name === 'Shout').gaps)).toContain(words);
});

test('a parameter that must give a number has no empty default', async () => {
  const xml = parallelJob('Shout')
    .replace('<has_ParameterDef', `${tag('has_ParameterDef', { name: 'CODE', typeCode: 'String' })}$&`)
    .replace('If count = 0 Then 0 Else count', 'CODE');
  const { jobs } = await imported(archiveOf({ ...ASSETS, 'h/p/Shout.pjb': xml }));
  expect(parse(readFileSync(jobs.find(({ name }) => name === 'Shout').file, 'utf8')).params.CODE).toBeNull();
});
