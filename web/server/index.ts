// restage serve: the API, the console's page and the scheduler, for the current folder's project.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import type { AddressInfo } from 'node:net';
import { dirname, join, resolve } from 'node:path';
import Fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import {
  asRestageError,
  errorCode,
  findProject,
  formatBytes,
  History,
  jobError,
  limits,
  loadViews,
  notifyOfCrashes,
  type Project,
  RestageError,
  runError,
  type RunEvent,
  schedule,
} from '../../engine/index.ts';
import { guard, HEADERS } from './access.ts';
import { JobList } from './jobs.ts';
import { openApiOf } from './openapi.ts';
import { Refusal } from './refusal.ts';
import { addRoutes, type Route } from './route.ts';
import { apiRoutes } from './routes.ts';
import { Runs } from './runs.ts';
import { Starter } from './starter.ts';

export interface ServeOptions {
  port: number;
  host: string;
  allowHost?: string[];
  schedule?: boolean;
  maxRuns: number;
  env?: string;
  /** Unset: one is made, and put into the URL. */
  token?: string;
  /** The command of this program that calls `runForServer`. */
  runCommand: string;
  signal: AbortSignal;
  onListening(url: string): void;
  /** Gets what the scheduler says. */
  onEvent(event: RunEvent): void;
}

const require = createRequire(import.meta.url);
const PAGE = [
  ['/', 'index.html', 'text/html'],
  ['/app.js', 'app.js', 'text/javascript'],
  ['/app.css', 'app.css', 'text/css'],
];

function pageRoutes(): Route[] {
  const folder = join(dirname(require.resolve('#package')), 'dist', 'console');
  return PAGE.map(([url, name, type]) => ({
    ...{ method: 'GET', url, type, summary: name, isPublic: true },
    answer: () => readFile(join(folder, name)),
  }));
}

function refusalOf(error: unknown): Refusal {
  if (errorCode(error) === 'FST_ERR_CTP_BODY_TOO_LARGE')
    return new Refusal(413, `a request may have at most ${formatBytes(limits.requestBytesMax)}`);
  if (errorCode(error) === 'FST_ERR_CTP_INVALID_MEDIA_TYPE')
    return new Refusal(415, 'send the body as JSON, with Content-Type: application/json');
  if (error instanceof RestageError) return new Refusal(error.kind === 'job' ? 400 : 422, error.message);
  return (error as Refusal).statusCode ? (error as Refusal) : new Refusal(500, asRestageError(error).message);
}

function refuse(error: unknown, _: FastifyRequest, reply: FastifyReply): void {
  const { statusCode, message } = refusalOf(error);
  // Closing on a body that is still being sent would lose this answer.
  reply.removeHeader('connection');
  reply.headers(HEADERS).code(statusCode).send({ error: message });
}

function application(routes: Route[]): FastifyInstance {
  const app = Fastify({
    bodyLimit: limits.requestBytesMax,
    frameworkErrors: refuse,
    forceCloseConnections: true,
    requestTimeout: 60_000,
    routerOptions: { maxParamLength: 1024 },
  });
  app.setErrorHandler(refuse);
  app.setNotFoundHandler((_, reply) => reply.code(404).send({ error: 'there is no such route' }));
  const all: Route[] = [
    ...routes,
    {
      ...{ name: 'describeApi', method: 'GET', url: '/api/openapi.json', summary: 'This description' },
      answer: () => openApiOf(all, (require('#package') as { version: string }).version),
    },
  ];
  addRoutes(app, [...all, ...pageRoutes()]);
  return app;
}

async function scheduledFiles(project: Project, { onEvent }: ServeOptions): Promise<string[]> {
  const files = (await new JobList(project).current()).flatMap(({ name, file, cron, error }) => {
    if (error) onEvent({ type: 'warning', job: name, message: `it is not scheduled: ${error}` });
    return cron === undefined ? [] : [resolve(project.folder, file)];
  });
  if (files.length === 0) throw jobError('no job of this project has a schedule');
  return files;
}

/** Serves until the signal aborts. The runs go on after that. */
export async function serve(options: ServeOptions): Promise<void> {
  const { host, port, signal, onEvent, token = randomBytes(24).toString('base64url') } = options;
  if (port > 65_535) throw jobError('a port is at most 65535');
  const project = findProject('.', options.env);
  const scheduled = options.schedule ? await scheduledFiles(project, options) : [];
  await History.use(project, 'write', async (history) => {
    const runs = new Runs(history, await loadViews());
    await runs.index.refresh();
    const starter = new Starter(runs, options.runCommand, options.maxRuns);
    const app = application(apiRoutes(runs, starter));
    guard(app, token, host, options.allowHost ?? []);
    await app.listen({ host, port }).catch((error: unknown) => {
      throw runError(`cannot listen on port ${port} of ${host}: ${errorCode(error)}`, {
        hint: 'Choose another --port or --host.',
      });
    });
    try {
      const name =
        host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host.includes(':') ? `[${host}]` : host;
      const url = `http://${name}:${(app.server.address() as AddressInfo).port}/`;
      options.onListening(options.token ? url : `${url}#token=${token}`);
      const startElsewhere = (file: string, at: Date) => starter.startScheduled(file, at);
      if (options.schedule) await schedule(scheduled, { env: project.env, signal, onEvent, startElsewhere });
      else if (project.notify) await notifyOfCrashes(project, { signal, onEvent });
      else if (!signal.aborted) await once(signal, 'abort');
    } finally {
      await app.close();
      starter.close();
    }
  });
}
