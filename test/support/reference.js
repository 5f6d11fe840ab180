// Makes the reference pages and the JSON Schema of job files from the declarations.
import { parse } from 'yaml';
import * as z from 'zod';
import { commonOptions } from '../../engine/stages/stage.ts';
import { showSignature } from '../../engine/expression/calls.ts';
import { functionFamilies } from '../../engine/expression/library.ts';
import { stepOptions } from '../../engine/jobs/steps/steps.ts';
import { CONTAINER, containerOptions, sharedContainerOptions } from '../../engine/jobs/container.ts';
import { jobOptions } from '../../engine/jobs/definition.ts';
import { MEASURES } from '../../engine/stages/aggregate/measures.ts';
import { stages } from '../../engine/stages/index.ts';
import { Project, read, write } from './project.js';

const GENERATED = '<!-- Made from the declarations by `npm run docs`. -->';
const jsonSchemaOf = (options) => z.toJSONSchema(options, { io: 'input', target: 'draft-7' });
const code = (text) => (text.includes('`') ? `\`\` ${text} \`\`` : `\`${text}\``);
const page = (...blocks) => `${[GENERATED, ...blocks.flat(Infinity)].join('\n\n')}\n`;

function table(head, rows) {
  const line = (cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [line(head), `|${'---|'.repeat(head.length)}`, ...rows.map(line)].join('\n');
}

function settingsTable(options) {
  const { properties, required = [] } = jsonSchemaOf(options);
  const rows = Object.entries(properties).map(([name, { description, enum: choices }]) => {
    if (!description) throw new Error(`the setting ${name} has no description`);
    const usual = required.includes(name) ? undefined : options.shape[name].parse(undefined);
    const shown = required.includes(name)
      ? 'required'
      : usual === undefined || typeof usual === 'object'
        ? ''
        : code(String(usual));
    return [code(name), shown, choices ? `${choices.map(code).join(', ')}. ${description}` : description];
  });
  return table(['Setting', 'Default', 'Meaning'], rows);
}

const LINKS = {
  IN: [{ ID: 'int32', AMT: 'decimal[7,2]' }, 'ID,AMT\n1,5.00\n2,12.50\n1,20.00\n'],
  MORE: [{ ID: 'int32', AMT: 'decimal[7,2]' }, 'ID,AMT\n1,7.00\n3,1.00\n'],
  NAMES: [{ ID: 'int32', NAME: 'string' }, 'ID,NAME\n1,Li\n3,Wang\n'],
  LISTS: [{ ID: 'int32', TAGS: 'string' }, 'ID,TAGS\n1,"[7,9]"\n2,[]\n'],
};

const inOneLine = (content) => content.trimEnd().split('\n').map(code).join(' ');

async function exampleOf({ example }) {
  if (!example) return [];
  const project = new Project(
    Object.fromEntries(Object.entries(LINKS).map(([name, [, content]]) => [name, content])),
  );
  const reads = Object.entries(LINKS).map(([name, [schema]]) => [name, read(name, { schema, header: true })]);
  await project.run(
    { ...Object.fromEntries(reads), IT: parse(example), OUT: write('IT', 'out', { header: true }) },
    { firstLoad: true },
  );
  return [`\`\`\`yaml\n${example}\n\`\`\``, `gives ${inOneLine(project.read('out'))}`];
}

export async function stagesPage() {
  const sections = [];
  for (const stage of stages) {
    const functions = Object.entries(MEASURES).map(([name, { summary, takesNothing }]) => [
      code(`${name}(x${takesNothing ? '?' : ''})`),
      summary,
    ]);
    const measures =
      stage.type === 'aggregate'
        ? [
            'But for `first` and `last`, the functions pass nulls over. Of no values, the counts give 0 and the others null.',
            table(['Function', 'Gives'], functions),
          ]
        : [];
    sections.push([
      `## ${stage.type}`,
      stage.summary,
      settingsTable(stage.options),
      measures,
      await exampleOf(stage),
    ]);
  }
  return page(
    '# Stages',
    [...stages.map(({ type }) => type), CONTAINER].map((type) => `[${type}](#${type})`).join(', '),
    'No stage needs its input sorted or partitioned. A stage with `maxRejects` has a [reject link](jobs.md#rejects). Every stage takes these settings too:',
    settingsTable(commonOptions),
    'The examples read these links:',
    table(
      ['Link', 'Rows'],
      Object.entries(LINKS).map(([name, [, content]]) => [code(name), inOneLine(content)]),
    ),
    sections,
    `## ${CONTAINER}`,
    'Some stages with named inputs and outputs. See [Containers](containers.md).',
    settingsTable(containerOptions),
  );
}

export function functionsPage() {
  const result = (value) => (value === null ? 'null' : code(`'${value}'`));
  const row = (definition) => [
    code(showSignature(definition).replace(/(\w+)1: (\w+), \1\d.*\)$/, '$1: $2, ...)')),
    definition.summary,
    Object.entries(definition.examples)
      .map(([call, value]) => `${code(call)} → ${result(value)}`)
      .join('<br>'),
  ];
  return page(
    '# Functions',
    'Names ignore letter case. Unless a function says otherwise, a null argument gives null. Results are shown as they are written to a file, and `as TYPE` stands for the declared type of the column. [Expressions](expressions.md) has the syntax and the formats, and [Stages](stages.md#aggregate) the aggregate functions.',
    Object.entries(functionFamilies).map(([family, definitions]) => [
      `## ${family}`,
      table(['Call', 'Gives', 'Examples'], definitions.filter(({ name }) => !name.startsWith('.')).map(row)),
    ]),
  );
}

/** Any setting may be a parameter. */
function settingsSchema(options, type, description) {
  const { properties, required = [] } = jsonSchemaOf(options);
  const settings = Object.entries(properties).map(([name, { description: meaning, ...schema }]) => [
    name,
    { description: meaning, anyOf: [schema, { $ref: '#/definitions/parameter' }] },
  ]);
  return {
    type: 'object',
    description,
    properties: { ...(type && { type: { const: type } }), ...Object.fromEntries(settings), '<<': {} },
    required,
    additionalProperties: false,
  };
}

export function jobSchema() {
  const named = (definition) => ({
    type: 'object',
    additionalProperties: { $ref: `#/definitions/${definition}` },
  });
  const types = Object.fromEntries(
    stages.map(({ type, summary, options }) => [
      type,
      settingsSchema(options.extend(commonOptions.shape), type, summary),
    ]),
  );
  types[CONTAINER] = settingsSchema(containerOptions, CONTAINER);
  types[CONTAINER].properties.stages = named('stage');
  const stage = {
    type: 'object',
    required: ['type'],
    properties: { type: { enum: Object.keys(types) } },
    allOf: Object.keys(types).map((type) => ({
      if: { properties: { type: { const: type } } },
      then: { $ref: `#/definitions/${type}` },
    })),
  };
  const { $schema, properties } = jsonSchemaOf(sharedContainerOptions.extend(jobOptions.shape));
  return {
    $schema,
    title: 'A restage job, sequence or shared container',
    type: 'object',
    properties: { ...properties, stages: named('stage'), steps: named('step') },
    additionalProperties: false,
    oneOf: [{ required: ['stages'] }, { required: ['steps'] }],
    definitions: {
      stage,
      step: settingsSchema(stepOptions),
      parameter: { type: 'string', pattern: '#.+#|\\$\\{.+\\}' },
      ...types,
    },
  };
}
