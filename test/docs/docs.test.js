// Holds the manual to the product. reference.test.js covers the pages that are generated.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Ajv } from 'ajv';
import { globSync } from 'tinyglobby';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { findProject } from '../../config/project.ts';
import { blocksOf, PAGES, PROGRAMS, proseOf, Reader, textOf } from '../support/docs.js';
import { jobOf, tryJob } from '../support/docs-project.js';
import { jobSchema } from '../support/job-schema.js';
import { Project, ROOT } from '../support/project.js';

const FOLLOWED = [
  ['README.md'],
  ['docs/guides/install.md'],
  ['docs/guides/onboarding.md'],
  ['docs/guides/developing.md'],
  ['docs/guides/sequences.md'],
  ['docs/reference/connectors/sqlite.md'],
  ['docs/guides/tutorial.md', 'docs/guides/recovery.md'],
];

test.each(FOLLOWED.map((pages) => [pages.join(' and '), pages]))(
  'a reader can follow %s',
  async (_, pages) => {
    const reader = new Reader();
    for (const page of pages) await reader.follow(page);
  },
);

test('each example of the guide to sequences runs', async () => {
  const project = new Project();
  project.restage('init', '.');
  const unshown = blocksOf('docs/guides/sequences.md').filter(
    ({ file }) => file && !textOf('docs/guides/sequences.md').includes(`restage run ${file}`),
  );
  expect(unshown.length).toBeGreaterThan(0);
  for (const { file, text } of unshown) await project.write({ [file]: text }).run(file);
});

test("the README's job is the one that init writes", () => {
  const { text } = blocksOf('README.md').find(({ language }) => language === 'yaml');
  expect(text).toBe(readFileSync(join(ROOT, 'examples/starter/load.yaml'), 'utf8'));
});

test('the example of the library runs', () => {
  const [{ text }] = blocksOf('docs/reference/library.md');
  const project = new Project({ 'example.mjs': text });
  project.restage('init', '.');
  mkdirSync(project.path('node_modules'));
  symlinkSync(ROOT, project.path('node_modules/restage'));
  const options = { cwd: project.folder, encoding: 'utf8', env: {} };
  expect(execFileSync(process.execPath, ['example.mjs'], options)).toMatch(/^3\n1 1 1\n\{ id: 'C1', name:/);
});

test('the example of a test file passes', () => {
  const [{ text }] = blocksOf('docs/reference/tests.md');
  const stages = {
    TODAY: { type: 'read', path: '#BRANCH#.csv', schema: { id: 'int32', balance: 'int32' } },
    CHANGES: { type: 'compare', baseline: 'ACCOUNTS', after: 'TODAY', key: ['id'] },
    OUT: { type: 'write', from: 'CHANGES', path: 'changes.csv' },
  };
  const project = new Project({
    'accounts.test.yaml': text,
    'accounts.yaml': { params: { BRANCH: {} }, stages },
  });
  project.restage('init', '.');
  expect(project.restage('test', 'accounts.test.yaml').stdout).toContain('3 cases: 3 passed');
});

describe('the YAML block at', () => {
  const isValid = new Ajv({ strict: false }).compile(jobSchema());
  const PROJECT_SETTINGS = [
    'connections',
    'paramSets',
    'environments',
    'metrics',
    'spark',
    'zone',
    'openLineage',
    'notify',
  ];
  const blocks = PAGES.filter((page) => !FOLLOWED.flat().includes(page))
    .flatMap(blocksOf)
    .filter(({ language }) => language === 'yaml')
    .map(({ place, text }) => [place, parse(text), text]);
  const isProject = ([, value]) => !value.stages && PROJECT_SETTINGS.some((name) => name in value);

  test.each(blocks.filter(isProject))('%s is a project file', (_, { environments = {} }, text) => {
    const project = new Project({ 'restage.yaml': text });
    for (const env of [undefined, ...Object.keys(environments)])
      expect(findProject(project.folder, env).file).toBe(project.path('restage.yaml'));
  });

  test.each(blocks.filter((block) => !isProject(block) && !block[1].cases))(
    '%s is right for a job',
    async (_, value) => {
      const job = jobOf(value);
      expect(isValid(job) || isValid.errors).toBe(true);
      // Even a check needs the broker or the tables. A shared container runs in the block that uses it.
      if (job.inputs || Object.values(job.stages ?? {}).some(({ connection }) => connection)) return;
      if (job.missing) await expect(tryJob(job)).rejects.toThrow(job.missing[0]);
      else await tryJob(job);
    },
  );
});

test('every command that is shown has only words that its help has', () => {
  const project = new Project();
  const helps = new Map();
  const help = (program, ...args) => {
    const key = [program, ...args].join(' ');
    if (!helps.has(key)) helps.set(key, project.command(program, args).stdout);
    return helps.get(key);
  };
  function helpOf(program, [command, inner]) {
    if (program !== 'restage')
      return help(program, '-help')
        .split('\n\n')
        .find((usage) => usage.split('\n')[0].split(' ').includes(command));
    const path = command === 'keys' && /^[a-z]/.test(inner ?? '') ? [command, inner] : [command];
    const text = help(program, ...path, '--help');
    return text.startsWith(`Usage: restage ${path.join(' ')} `) ? text : undefined;
  }
  const shown = new RegExp(`(?:^|\\$ |&& |restage )((?:${PROGRAMS.join('|')}) (?!restage)[^|;&>\n]+)`, 'gm');
  const lines = PAGES.filter((page) => page !== 'docs/internals/stored-formats.md').flatMap((page) =>
    [
      ...blocksOf(page).flatMap(({ language, text }) => (['sh', 'console'].includes(language) ? text : [])),
      ...(proseOf(page).match(/`[^`]+`/g) ?? []).map((code) => code.slice(1, -1)),
    ].flatMap((text) => [...text.matchAll(shown)].map(([, line]) => [page, line])),
  );
  expect(lines.length).toBeGreaterThan(100);
  const wrong = lines.filter(([, line]) => {
    const [program, ...words] = line
      .split(' -- ')[0]
      .trim()
      .split(/[\s[\]]+/);
    if (/^(-help|--help|--version|[A-Z]+)$/.test(words[0])) return false;
    const known = helpOf(program, words)?.split(/[\s,]+/);
    return !known || words.some((word) => word.startsWith('-') && !known.includes(word));
  });
  expect(wrong).toEqual([]);
});

describe('links', () => {
  const anchorsOf = (page) =>
    [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\p{L}\p{N} _-]/gu, '')
        .replaceAll(' ', '-'),
    );
  const linksOf = (page) =>
    [
      ...proseOf(page)
        .replace(/`[^`\n]*`/g, '')
        .matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g),
    ].map(([, path, anchor]) => ({ page, target: path ? join(dirname(page), path) : page, anchor }));

  test('each leads to a file, and to a heading there', () => {
    const links = PAGES.flatMap(linksOf);
    expect(links.length).toBeGreaterThan(100);
    const isBroken = ({ target, anchor }) =>
      !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
    expect(links.filter(isBroken)).toEqual([]);
  });

  test('the indexes have one to every page', () => {
    const indexes = PAGES.filter((page) => page.endsWith('README.md'));
    const targets = ['README.md', ...indexes.flatMap(linksOf).map(({ target }) => target)];
    expect(PAGES.filter((page) => !targets.includes(page))).toEqual([]);
  });

  test('each page that the source names exists', () => {
    const files = globSync(['**/*.{ts,tsx,js,yaml,yml}', 'Dockerfile'], {
      cwd: ROOT,
      ignore: ['node_modules', 'dist', 'bench/data'],
    });
    const named = files.flatMap((file) => textOf(file).match(/(?<![\w/])docs\/[\w/-]+\.md/g) ?? []);
    expect(named.length).toBeGreaterThan(10);
    expect(named.filter((page) => !PAGES.includes(page))).toEqual([]);
  });
});

test('the page of each stage, format and connector has an example before its first section', () => {
  const pages = PAGES.filter((page) => /^docs\/reference\/\w+\/(?!README)/.test(page));
  expect(pages.length).toBeGreaterThan(40);
  expect(pages.filter((page) => !textOf(page).split('\n## ')[0].includes('```yaml'))).toEqual([]);
});
