import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { killAtEnd, until } from './project.js';
import { freePort } from './servers.js';

/** HOST:PORT of a port on the loopback that nothing listens on. */
export const freeAddress = async () => `127.0.0.1:${await freePort()}`;

async function serve(program, args) {
  const address = await freeAddress();
  const child = spawn(program, [`--web.listen-address=${address}`, ...args], { stdio: 'ignore' });
  await once(child, 'spawn');
  killAtEnd(child);
  await until(async () => (await fetch(`http://${address}/-/ready`)).ok).toBe(true);
  return address;
}

export const startPushgateway = () => serve('prometheus-pushgateway', ['--persistence.file=']);

/** Gives a function that asks it a query. */
export async function startPrometheus(project, target) {
  const scraping = {
    job_name: 'restage',
    honor_labels: true,
    scrape_interval: '1s',
    static_configs: [{ targets: [target] }],
  };
  return startPrometheusWith(project, { scrape_configs: [scraping] });
}

export async function startPrometheusWith(project, config) {
  project.write({ 'prometheus.yml': config });
  const address = await serve('prometheus', [
    `--config.file=${project.path('prometheus.yml')}`,
    `--storage.tsdb.path=${project.path('tsdb')}`,
  ]);
  return async (query) => {
    const { data, error } = await (
      await fetch(`http://${address}/api/v1/query?query=${encodeURIComponent(query)}`)
    ).json();
    if (error) throw new Error(error);
    return data.result.map(({ value }) => Number(value[1]));
  };
}
