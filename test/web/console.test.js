import { cpSync, existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { makeSnapshots, MISTYPED, NIGHTS } from '../../examples/nightly/make-snapshots.js';
import { middayZone } from '../support/clock.js';
import { needing } from '../support/needs.js';
import { untilRunsHaveExited } from '../support/processes.js';
import { copyJob, PATIENCE_MS, Project, range, read, ROOT, text, until, write } from '../support/project.js';
import { serve } from '../support/serve.js';

const CHROMIUM = '/usr/bin/chromium';
let browser;

/** A tab on a project's console. The test fails if the page throws, breaks its policy or calls another host. */
async function open(project, { withToken = true } = {}) {
  const { url, token } = await serve(project);
  const { origin } = new URL(url);
  const page = await browser.newPage();
  page.setDefaultTimeout(PATIENCE_MS);
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => /Content.Security/i.test(message.text()) && faults.push(message.text()));
  page.on('request', (request) => request.url().startsWith(origin) || faults.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(`${origin}/${withToken ? `#token=${token}` : ''}`);
  return { page, token };
}

function nightly() {
  const project = new Project();
  cpSync(join(ROOT, 'examples/nightly'), project.folder, {
    recursive: true,
    filter: (path) => !/nightly\/(src|work|out|state)$/.test(path),
  });
  makeSnapshots(project.path('src'), 400);
  return project;
}

const card = (page, name) => page.getByRole('region', { name, exact: true });
const follow = (scope, name) => scope.getByRole('link', { name }).first().click();
const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click();
const statusOf = (page) => until(() => page.getByRole('status', { name: 'Run status' }).textContent());

async function start(page, job, fields = {}, { isFirstLoad = false } = {}) {
  await follow(page.getByRole('navigation', { name: 'Sections' }), 'Jobs');
  await press(page, `Run ${job}`);
  const dialog = page.getByRole('dialog');
  for (const [label, value] of Object.entries(fields)) await dialog.getByLabel(label).fill(value);
  if (isFirstLoad) await dialog.getByLabel('First load').check();
  await press(dialog, 'Run');
}

needing('Chromium', existsSync(CHROMIUM), 'the console', () => {
  beforeAll(async () => {
    browser = await chromium.launch({
      executablePath: CHROMIUM,
      args: ['--no-sandbox'],
      timeout: PATIENCE_MS,
    });
  });
  afterAll(() => browser.close());

  test('runs the nightly example, and shows its counts, rejects, changes and containers', async () => {
    const project = nightly();
    const { page } = await open(project);
    await start(page, 'IND_INFO', { DATEOLD: '20260228', DATENEW: NIGHTS[0] }, { isFirstLoad: true });
    await statusOf(page).toBe('ok');
    await untilRunsHaveExited(project);
    await start(page, 'IND_INFO', { DATEOLD: NIGHTS[0], DATENEW: NIGHTS[1] });
    await statusOf(page).toMatch(/ok|warning/);

    await follow(card(page, 'Graph'), /^DS20,/);
    await until(() => page.locator('.edge-label.bad b').allTextContents()).toEqual(['1']);
    await follow(card(page, 'Rejected rows'), 'All of REJECTS');
    const rejected = card(page, 'Rows').getByRole('row', { name: MISTYPED });
    expect(await rejected.locator('.reason').textContent()).toContain('19851340');

    await follow(page, 'IND_INFO_DS20 #');
    await follow(page, 'Sequence #');
    await follow(card(page, 'Steps'), 'IND_INFO_DS10CD');
    await follow(card(page, 'Graph'), /^CHANGE,/);
    await page.getByLabel('Go to row').fill('2');
    await page.keyboard.press('Enter');
    await card(page, 'Rows').getByText(/^2–/).waitFor();
    await until(() => page.locator('mark').allTextContents()).toContain('杭州市西溪路31号');
    await until(() => card(page, 'Partitions').locator('tbody tr').count()).toBeGreaterThan(0);

    await until(() => page.locator('td.changed').allTextContents()).toContain('ADDRESS');

    await follow(page, 'Runs');
    await page.getByLabel('Job', { exact: true }).selectOption('IND_INFO_DS30');
    await until(() => card(page, 'History').locator('tbody strong').allTextContents()).toEqual(
      range(2, () => 'IND_INFO_DS30'),
    );
    await follow(card(page, 'History'), 'IND_INFO_DS30');
    const container = card(page, 'Graph').getByRole('button', { name: /^HOME, container/ });
    await container.press('Enter');
    await until(() => container.getAttribute('aria-expanded')).toBe('true');
    await until(() => page.locator('.node [title^="HOME/"]').count()).toBeGreaterThan(0);
  });

  test('shows why a run failed, and resumes it', async () => {
    const project = nightly();
    project.write({
      'codes/sex.kept': project.read('codes/sex.csv'),
      'codes/sex.csv': `${project.read('codes/sex.csv')}too,many,fields,here\n`,
    });
    const { page } = await open(project);
    await start(page, 'IND_INFO', { DATEOLD: '20260228', DATENEW: NIGHTS[0] }, { isFirstLoad: true });
    await statusOf(page).toBe('failed');
    expect(await page.getByRole('alert').textContent()).toContain('DS30');

    renameSync(project.path('codes/sex.kept'), project.path('codes/sex.csv'));
    await untilRunsHaveExited(project);
    await press(page, 'Resume…');
    await press(page.getByRole('dialog'), 'Resume');
    await statusOf(page).toBe('ok');
    await until(() => card(page, 'Steps').locator('tbody strong').allTextContents()).toEqual([
      'IND_INFO_DS30',
    ]);
    expect(project.lines('out/PARTY_20260301')).toHaveLength(401);
  });

  test('overrules a guard for one run', async () => {
    const job = {
      params: { DAY: '$bizdate' },
      stages: {
        IN: { type: 'read', path: 'in.csv' },
        OUT: { type: 'write', from: 'IN', path: 'log.csv', mode: 'append' },
      },
    };
    const project = new Project({
      'restage.yaml': { zone: middayZone() },
      'LOG.yaml': job,
      'in.csv': 'a\n1\n',
    });
    await project.run('LOG.yaml');
    const { page } = await open(project.write({ 'in.csv': 'a\n2\n' }));
    await start(page, 'LOG');
    await statusOf(page).toBe('failed');
    await untilRunsHaveExited(project);
    await press(page, 'Resume…');
    await page.getByLabel('Allow again').check();
    await press(page.getByRole('dialog'), 'Resume');
    await statusOf(page).toBe('ok');
    expect(project.lines('log.csv')).toEqual(['1', '2']);
  });

  test('stops a run that it is watching', async () => {
    const { page } = await open(
      new Project({ 'WAIT.yaml': { steps: { ARRIVED: { wait: 'never.ok', timeout: '1h' } } } }),
    );
    await start(page, 'WAIT');
    await card(page, 'Graph').getByLabel('ARRIVED, wait, running').waitFor();
    page.once('dialog', (question) => question.accept());
    await press(page, 'Stop');
    await statusOf(page).toBe('stopped');
  });

  test('shows markup as text, tells null from empty, and pages', async () => {
    const markup = '<img src=x onerror=alert(1)><b>王</b>';
    const stages = {
      IN: read('in.csv'),
      SET: { type: 'transform', from: 'IN', set: { NOTHING: "If ID = '0' Then SetNull() Else ''" } },
      OUT: write('SET', 'out.ds'),
    };
    const project = new Project({
      'in.csv': text(['ID,NOTE', ...range(150, (id) => `${id},${markup}`)]),
      'COPY.yaml': { description: markup, params: { NOTE: markup }, stages },
    });
    const { page } = await open(project);
    await start(page, 'COPY');
    await statusOf(page).toBe('ok');
    expect(await card(page, 'Parameters').textContent()).toContain(markup);
    await follow(card(page, 'Files'), 'out.ds');
    const cells = (row) => card(page, 'Rows').locator('tbody tr').nth(row).locator('td').allTextContents();
    await until(() => cells(0)).toEqual(['0', markup, 'null']);
    expect(await cells(1)).toEqual(['1', markup, 'empty']);
    expect(await page.locator('main img').count()).toBe(0);
    await follow(page, 'Next');
    await until(() => cells(0)).toEqual(['100', markup, 'empty']);
    expect(await card(page, 'Rows').textContent()).toContain('101–150 of 150');
  });

  test('takes the token out of the address, and keeps it over a reload', async () => {
    const { page, token } = await open(new Project({ 'COPY.yaml': copyJob('in.csv', 'out.csv') }));
    await page.getByText('Nothing has run yet').waitFor();
    expect(page.url()).not.toContain(token);
    await page.reload();
    await until(() => page.locator('main').textContent()).toContain('Nothing has run yet');
  });

  test('asks for the token until it is right', async () => {
    const { page, token } = await open(new Project(), { withToken: false });
    await page.getByLabel('Token').fill('错');
    await page.keyboard.press('Enter');
    expect(await page.getByText('did not accept').textContent()).toContain('token');
    await page.getByLabel('Token').fill(token);
    await page.keyboard.press('Enter');
    await until(() => page.locator('main').textContent()).toContain('Nothing has run yet');
  });
});
