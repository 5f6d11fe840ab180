// Fills the manual's generated parts, each of which stands between <!-- generated: NAME --> and <!-- end -->.
import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { notifyRule } from '../../config/notify.ts';
import { showSignature } from '../../engine/expression/calls.ts';
import { functionFamilies } from '../../engine/expression/library.ts';
import { textReadOptions } from '../../engine/io/text/options.ts';
import { CONTAINER, containerOptions } from '../../engine/jobs/container.ts';
import { mailOptions, STEP_KINDS, stepOptions } from '../../engine/jobs/steps/steps.ts';
import { MEASURES } from '../../engine/logical/measures.ts';
import { stages } from '../../engine/stages/index.ts';
import { commonOptions, link, maxRejects } from '../../engine/stages/stage.ts';
import { GENERATED, PAGES, textOf } from './docs.js';
import { GROUP_NAMES, isStage, settingsOf } from './io-settings.js';
import { blocks, code, table } from './markdown.js';
import { ROOT } from './project.js';
import { settingsTable } from './settings-table.js';
import { exampleOf } from './stage-example.js';

const stagePage = ({ type }) => `docs/reference/stages/${type}.md`;
const marker = (name) => `<!-- generated: ${name} -->`;
const pageWith = (name) => PAGES.find((page) => textOf(page).includes(marker(name)));
const tableOf = ({ shape }, isWanted = () => true) =>
  settingsTable(Object.entries(shape).filter(([name]) => isWanted(name)));

/** These are described once, in the list of stages. */
const USUAL = { from: link(), maxRejects: maxRejects() };

async function stagePart(stage) {
  const isUsual = (name) =>
    name in USUAL && stage.options.shape[name].description === USUAL[name].description;
  const usual = Object.keys(stage.options.shape).filter(isUsual);
  return [
    stage.summary,
    stage.example ? await exampleOf(stage) : [],
    '## Settings',
    tableOf(stage.options, (name) => !isUsual(name)),
    usual.length > 0
      ? `Also [${usual.map(code).join(', ')}](reference/stages/README.md#common-settings).`
      : [],
  ];
}

function stagesPart() {
  const rows = stages.map(({ type, summary }) => [
    `[${type}](reference/stages/${type}.md)`,
    summary.replace(/\. .*/, '.'),
  ]);
  const container = [`[${CONTAINER}](reference/stages/${CONTAINER}.md)`, 'Groups stages for reuse.'];
  return table(['Stage', 'What it does'], [...rows, container]);
}

function ioPart(group) {
  const { own, others } = settingsOf(group);
  const links = Object.entries(others).map(([home, names]) => {
    const text = home === 'values' ? 'number and date formats' : [...names].map(code).join(', ');
    return `[${text}](${relative('docs', pageWith(`settings of ${home}`))})`;
  });
  return [own.length > 0 ? settingsTable(own) : [], links.length > 0 ? `Also ${links.join('; ')}.` : []];
}

function measuresPart() {
  const rows = Object.entries(MEASURES).map(([name, { summary, takesNothing }]) => [
    code(`${name}(x${takesNothing ? '?' : ''})`),
    summary,
  ]);
  return table(['Function', 'Gives'], rows);
}

function functionsPart() {
  const result = (value) => (value === null ? 'null' : code(`'${value}'`));
  const row = (definition) => [
    code(showSignature(definition).replace(/(\w+)1: (\w+), \1\d.*\)$/, '$1: $2, ...)')),
    definition.summary,
    Object.entries(definition.examples)
      .map(([call, value]) => `${code(call)} → ${result(value)}`)
      .join('<br>'),
  ];
  return Object.entries(functionFamilies).map(([family, definitions]) => [
    `## ${family}`,
    table(['Call', 'Gives', 'Examples'], definitions.filter(({ name }) => !name.startsWith('.')).map(row)),
  ]);
}

const isAction = (name) => Object.entries(STEP_KINDS).flat(2).includes(name);
/** The settings of `read` and `write` are spread over the pages of the formats and connectors. */
const ownStages = stages.filter(({ type }) => !isStage(type));

/** The links in these start at docs/. */
const PARTS = {
  ...Object.fromEntries(ownStages.map((stage) => [`stage ${stage.type}`, () => stagePart(stage)])),
  ...Object.fromEntries(GROUP_NAMES.map((group) => [`settings of ${group}`, () => ioPart(group)])),
  stages: stagesPart,
  'common settings': () => tableOf(commonOptions.extend(USUAL)),
  'container settings': () => tableOf(containerOptions),
  'step actions': () => tableOf(stepOptions, isAction),
  'step flow': () => tableOf(stepOptions, (name) => !isAction(name)),
  'mail settings': () => tableOf(mailOptions),
  'notify settings': () => tableOf(notifyRule),
  'record type settings': () =>
    tableOf(textReadOptions.recordTypes.unwrap().valueType, (name) => name !== 'group' && name !== 'rows'),
  measures: measuresPart,
  functions: functionsPart,
};

export const GENERATED_PAGES = [
  ...new Set([...ownStages.map(stagePage), ...PAGES.filter((page) => textOf(page).match(GENERATED))]),
];

/** The markers that a page should have, and none does. A stage's page is made for it. */
export const missingParts = () =>
  Object.keys(PARTS)
    .filter((name) => !name.startsWith('stage ') && !pageWith(name))
    .filter((name) => !name.startsWith('settings of ') || ioPart(name.split(' ')[2]).flat().length > 0)
    .map(marker);

/** A page's text, with its generated parts made afresh. */
export async function currentText(page) {
  const stage = ownStages.find((one) => stagePage(one) === page);
  let text = existsSync(join(ROOT, page))
    ? textOf(page)
    : `# ${stage.type}\n\n${marker(`stage ${stage.type}`)}\n<!-- end -->\n`;
  for (const [old, name] of [...text.matchAll(GENERATED)]) {
    if (!PARTS[name]) throw new Error(`${page}: there is no generated part "${name}"`);
    const made = blocks(await PARTS[name]()).replace(
      /\]\(([\w/-]+\.md)/g,
      (_, target) => `](${relative(dirname(page), join('docs', target))}`,
    );
    text = text.replace(old, () => blocks(marker(name), made, '<!-- end -->'));
  }
  return text;
}
