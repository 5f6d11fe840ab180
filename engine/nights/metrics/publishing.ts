// Gets the gauges to Prometheus: on a port, in a file, or through a Pushgateway.
import { once } from 'node:events';
import { mkdirSync, renameSync, statSync, writeFileSync } from 'node:fs';
import type { Server } from 'node:http';
import { dirname, join, resolve } from 'node:path';
import type * as Prometheus from 'prom-client';
import { asRestageError, jobError } from '../../../config/diagnostics.ts';
import { copyAccess } from '../../../partitions/disk/files.ts';
import { uniqueId } from '../../../partitions/disk/unique-id.ts';
import type { RunEvent } from '../../contract/events.ts';
import type { Definition } from '../../jobs/definition.ts';
import { instanceOf } from '../history/records.ts';
import { causeOf, sendTo } from '../post.ts';
import type { SessionOptions } from '../session.ts';
import { projectLabel, registryOf, Samples } from './gauges.ts';

export interface MetricsOptions {
  /** Serves /metrics while the command runs: a port on the loopback, or HOST:PORT. */
  metricsPort?: number | string;
  /** A file for node_exporter's textfile collector, written as each run starts and ends. */
  metricsFile?: string;
  /** The URL of a Pushgateway, which is told as each run starts and ends. */
  pushgateway?: string;
}

async function serve(address: string, registry: () => Prometheus.Registry): Promise<Server> {
  const [, host = '127.0.0.1', port] = /^(?:\[?(.+?)\]?:)?(\d{1,5})$/.exec(address) ?? [];
  if (!(Number(port) <= 65_535)) throw jobError('the metrics port is a number, or HOST:PORT');
  const { createServer } = await import('node:http');
  const server = createServer(async (request, response) => {
    if (request.url?.split('?')[0] !== '/metrics') return void response.writeHead(404).end();
    const now = registry();
    response.writeHead(200, { 'content-type': now.contentType }).end(await now.metrics());
  });
  await once(server.listen(Number(port), host), 'listening');
  return server;
}

function writeAtOnce(file: string, content: string): void {
  const temporary = join(dirname(file), `.${uniqueId()}.tmp`);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(temporary, content);
  const old = statSync(file, { throwIfNoEntry: false });
  if (old) copyAccess(temporary, old, old.mode);
  renameSync(temporary, file);
}

/** Each run of a command replaces the whole of its group. A label's value goes in base64, which takes any text. */
async function push(
  gateway: string,
  group: Record<string, string>,
  registry: Prometheus.Registry,
): Promise<void> {
  const url = new URL(gateway);
  const path = Object.entries(group).map(
    ([label, value]) => `/${label}@base64/${Buffer.from(value).toString('base64url') || '='}`,
  );
  url.pathname = `${url.pathname.replace(/\/$/, '')}/metrics/job/restage${path.join('')}`;
  await sendTo(url, 'PUT', { 'content-type': registry.contentType }, await registry.metrics());
}

type Watched = SessionOptions & MetricsOptions & { invocation?: string };

/** Gives the options through which a job's events reach the gauges too. */
export type Watch = <Options extends Watched>(definition: Definition, options: Options) => Options;

class Publisher {
  readonly #options: Watched;
  readonly samples = new Map<string, Samples>();
  readonly #warned = new Set<string>();
  /** Pushes and writes go one after another, so that an older one cannot overwrite a newer. */
  queue: Promise<void> = Promise.resolve();

  constructor(options: Watched) {
    this.#options = options;
  }

  warn(job: string, what: string, error: unknown): void {
    const warning = `${what}: ${causeOf(error)}`;
    if (!this.#warned.has(warning)) this.#options.onEvent?.({ type: 'warning', job, message: warning });
    this.#warned.add(warning);
  }

  watch: Watch = ({ name: job, project, file }, options) => {
    const { metricsFile, pushgateway = project.metrics.pushgateway, metricsPort } = this.#options;
    const [projectName, instance] = [projectLabel(project), instanceOf({ job, ...options })];
    const samples = new Samples(projectName);
    this.samples.set(`${file} ${instance}`, samples);
    const ownFile =
      project.metrics.folder &&
      join(project.metrics.folder, `${encodeURIComponent(`${projectName}-${instance}`)}.prom`);
    const later = (what: string, publish: () => Promise<void>): void => {
      this.queue = this.queue.then(publish).catch((error: unknown) => this.warn(job, what, error));
    };
    const onEvent = (event: RunEvent): void => {
      samples.take(event);
      options.onEvent?.(event);
      if (event.type !== 'status' || event.job !== job || event.invocation !== options.invocation) return;
      const target = metricsFile ?? ownFile;
      if (target)
        later('the metrics file was not written', async () =>
          writeAtOnce(
            resolve(target),
            await registryOf(metricsFile ? this.samples.values() : [samples]).metrics(),
          ),
        );
      if (pushgateway)
        later('the Pushgateway was not reached', () =>
          push(pushgateway, { project: projectName, run: instance }, registryOf([samples])),
        );
    };
    return { ...options, onEvent, isWatched: options.isWatched ?? metricsPort !== undefined };
  };
}

/** Does some work that runs these jobs or sequences. Whatever goes wrong in publishing is a warning: it never fails a load. */
export async function withMetrics<Result>(
  definitions: Definition[],
  options: Watched,
  work: (watch: Watch) => Promise<Result>,
): Promise<Result> {
  const { metricsPort, metricsFile, pushgateway } = options;
  const ofProjects = definitions.flatMap(({ project }) => Object.values(project.metrics));
  const places = [metricsPort, metricsFile, pushgateway, ...ofProjects];
  if (places.every((place) => place === undefined)) return work((_, own) => own);
  const publisher = new Publisher(options);
  const registry = () => registryOf(publisher.samples.values());
  const listening = metricsPort === undefined ? undefined : serve(String(metricsPort), registry);
  const server = await listening?.catch((error: unknown) => {
    if (asRestageError(error).kind === 'job') throw error;
    publisher.warn(definitions[0].name, `the metrics port ${metricsPort} cannot be opened`, error);
  });
  try {
    return await work(publisher.watch);
  } finally {
    await publisher.queue;
    server?.close().closeAllConnections();
  }
}
