// What can be tried of compose.yaml with no container engine.
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { needing } from '../support/needs.js';
import { copyJob, Project, ROOT, until } from '../support/project.js';
import { startPrometheusWith } from '../support/prometheus.js';
import { serve } from '../support/serve.js';
import { findProgram } from '../support/servers.js';

const yamlAt = (path) => parse(readFileSync(join(ROOT, path), 'utf8'));
const { services } = yamlAt('compose.yaml');
const all = (setting) => Object.values(services).flatMap((service) => service[setting] ?? []);

test('ports are on the loopback, secrets have no defaults, and the mounted files exist', () => {
  expect(new Set(all('ports').map((port) => port.split(':')[0]))).toEqual(new Set(['127.0.0.1']));
  const secrets = all('environment')
    .flatMap(Object.entries)
    .filter(([name]) => /PASSWORD|TOKEN/.test(name));
  expect(new Set(secrets.map(([, value]) => /^\$\{\w+:\?.*\}$/.test(value)))).toEqual(new Set([true]));
  const mounted = all('volumes').flatMap((volume) => /^\.\/[^:]+/.exec(volume) ?? []);
  expect(new Set(mounted.map((path) => existsSync(join(ROOT, path))))).toEqual(new Set([true]));
});

needing('prometheus', findProgram('prometheus'), 'monitoring/prometheus.yml', () => {
  test('scrapes the server with its token, and evaluates the rules', async () => {
    const project = new Project({
      'restage.yaml': {},
      'load.yaml': copyJob('absent.csv', 'out.csv', { schedule: { cron: '00 05 00 * * ?' } }),
      token: 'a-token-of-some-length',
    });
    await project.failure('load.yaml');
    const flags = services.restage.command.slice(2).map((word) => word.replace('0.0.0.0', '127.0.0.1'));
    const { url } = await serve(project, flags, { RESTAGE_TOKEN: project.read('token') });
    const config = yamlAt('monitoring/prometheus.yml');
    const [{ static_configs, authorization }] = config.scrape_configs;
    expect(static_configs[0].targets).toEqual([`${services.restage.hostname}:7878`]);
    static_configs[0].targets = [new URL(url).host];
    authorization.credentials_file = project.path('token');
    config.global = { scrape_interval: '1s', evaluation_interval: '500ms' };
    cpSync(join(ROOT, 'monitoring/alerts.yml'), project.path('alerts.yml'));
    const query = await startPrometheusWith(project, config);
    await until(() => query('ALERTS{alertname="RestageFailed",job_name="load"}')).toEqual([1]);
  });
});
