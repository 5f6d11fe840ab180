// The API.
import { resolve } from 'node:path';
import * as z from 'zod';
import { limits, type RunRecord } from '../../engine/index.ts';
import type { JobSummary } from '../api.ts';
import { graphOf } from '../graph/layout.ts';
import { streamRun } from './events.ts';
import { fileOf, JobList } from './jobs.ts';
import { Refusal } from './refusal.ts';
import { route, type Route } from './route.ts';
import type { Runs } from './runs.ts';
import * as shapes from './shapes.ts';
import type { Starter } from './starter.ts';

const whole = (least = 0) => z.coerce.number().int().min(least);
const howMany = (usually: number) => whole(1).max(limits.pageItemsMax).default(usually);
const job = z.string().optional().describe('Unset: all runs that are no steps.');
const after = whole(-1).default(-1).describe('The id of the last log entry that the caller has.');
const open = z
  .string()
  .optional()
  .describe('The ids of the containers or steps to open, with commas between.');
const ofJob = z.object({ name: z.string() });
const ofRun = z.object({ id: whole(1) });

export function apiRoutes(runs: Runs, starter: Starter): Route[] {
  const { history, views } = runs;
  const { project } = history;
  const jobList = new JobList(project);
  const graph = (file: string, opened?: string) =>
    graphOf(file, { env: project.env, open: opened?.split(',') ?? [] });
  /** A sequence may run a file that is not among the project's jobs, and its graph is that run's own. */
  const fileOfRun = async (run: RunRecord): Promise<string> =>
    run.file === undefined ? fileOf(project, run.job) : resolve(project.folder, run.file);
  return [
    route({
      name: 'listJobs',
      method: 'GET',
      url: '/api/jobs',
      summary: "The project's jobs and sequences, each with its parameters and its latest run",
      gives: shapes.jobList,
      async answer(): Promise<JobSummary[]> {
        const jobs: JobSummary[] = [];
        await runs.index.refresh();
        for (const own of await jobList.current()) {
          const last = await history.latestOf(own.name);
          jobs.push({ ...own, last: last && runs.summary(last) });
        }
        return jobs;
      },
    }),
    route({
      name: 'getJobGraph',
      method: 'GET',
      url: '/api/jobs/:name/graph',
      summary: 'A job or a sequence, laid out',
      path: ofJob,
      query: z.strictObject({ open }),
      gives: shapes.graph,
      answer: async ({ path, query }) => graph(await fileOf(project, path.name), query.open),
    }),
    route({
      name: 'callJob',
      method: 'POST',
      url: '/api/jobs/:name/call',
      summary: 'Runs a job on the rows that are posted, and returns the rows of one output',
      path: ofJob,
      body: shapes.callRequest,
      gives: shapes.callAnswer,
      answer: async (
        { path, body: { input, output, params, firstLoad, businessDate: bizdate } },
        { request },
      ) =>
        starter.call(
          await fileOf(project, path.name),
          { params, firstLoad, bizdate },
          { input, output, body: request.bodyText },
        ),
    }),
    route({
      name: 'listRuns',
      method: 'GET',
      url: '/api/runs',
      summary: 'Runs, the latest first',
      query: z.strictObject({
        ...{ job, status: shapes.runStatus.optional(), date: shapes.optionalDate, limit: howMany(50) },
        before: whole().optional().describe('The `next` of the page before.'),
      }),
      gives: shapes.runList,
      answer: ({ query }) => runs.list(query, query.limit),
    }),
    route({
      name: 'listNights',
      method: 'GET',
      url: '/api/nights',
      summary: 'How each business date went, the earliest first',
      query: z.strictObject({
        job,
        days: howMany(35),
        to: shapes.optionalDate.describe('The last date. Unset: yesterday.'),
      }),
      gives: shapes.nightList,
      answer: ({ query }) => runs.nights(query.job, query.days, query.to),
    }),
    route({
      name: 'startRun',
      method: 'POST',
      url: '/api/runs',
      summary: 'Starts a run, and returns it',
      body: shapes.runRequest,
      status: 202,
      gives: shapes.runDetail,
      answer: async ({ body: { job: name, businessDate: bizdate, ...rest } }) =>
        runs.detail(await starter.start(await fileOf(project, name), { ...rest, bizdate })),
    }),
    route({
      name: 'getRun',
      method: 'GET',
      url: '/api/runs/:id',
      summary: "A run's status, progress, files and steps",
      path: ofRun,
      gives: shapes.runDetail,
      answer: ({ path }) => runs.detail(path.id),
    }),
    route({
      name: 'getRunGraph',
      method: 'GET',
      url: '/api/runs/:id/graph',
      summary: "A run's job or sequence, laid out",
      path: ofRun,
      query: z.strictObject({ open }),
      gives: shapes.graph,
      answer: async ({ path, query }) => graph(await fileOfRun(await runs.record(path.id)), query.open),
    }),
    route({
      name: 'getRunLog',
      method: 'GET',
      url: '/api/runs/:id/log',
      summary: "A run's log entries",
      path: ofRun,
      query: z.strictObject({ after, limit: howMany(limits.pageItemsMax) }),
      gives: shapes.log,
      answer: async ({ path, query }) => runs.log(await runs.record(path.id), query.after, query.limit),
    }),
    route({
      name: 'getRunData',
      method: 'GET',
      url: '/api/runs/:id/data/:index',
      summary: "Some rows of one of a run's files",
      path: ofRun.extend({ index: whole() }),
      query: z.strictObject({ offset: whole().default(0), limit: howMany(100) }),
      gives: shapes.dataPage,
      async answer({ path: { id, index }, query }) {
        const run = await runs.record(id);
        if (index >= views.filesOf(history, run).length)
          throw new Refusal(404, `run ${id} has no file ${index}`);
        return views.pageOf(history, run, project, index, query);
      },
    }),
    route({
      name: 'followRun',
      method: 'GET',
      url: '/api/runs/:id/events',
      summary: "A run's log and progress as they come, until it has ended",
      path: ofRun,
      query: z.strictObject({ after }),
      type: 'text/event-stream',
      gives: shapes.streamEvent,
      answer: ({ path, query }, reply) => streamRun(runs, path.id, query.after, reply),
    }),
    route({
      name: 'stopRun',
      method: 'POST',
      url: '/api/runs/:id/stop',
      summary: 'Asks a run to stop, and returns it',
      path: ofRun,
      status: 202,
      gives: shapes.runDetail,
      async answer({ path: { id } }) {
        const run = await runs.record(id);
        if (run.status !== 'running') throw new Refusal(409, `run ${id} is not running`);
        history.requestStop(run);
        return runs.detail(id);
      },
    }),
    route({
      name: 'resumeRun',
      method: 'POST',
      url: '/api/runs/:id/resume',
      summary: "Resumes a run's unfinished night as it was started, and returns the new run",
      path: ofRun,
      body: shapes.resumeRequest,
      status: 202,
      gives: shapes.runDetail,
      async answer({ path: { id }, body }) {
        const run = await runs.record(id);
        const obstacle = await runs.obstacleToResuming(run);
        if (obstacle) throw new Refusal(409, obstacle);
        const file = await fileOf(project, run.job);
        if (file !== (await fileOfRun(run)))
          throw new Refusal(409, `run ${id} was of another file than the job ${run.job}`);
        return runs.detail(
          await starter.start(file, { ...body, restart: true, batch: id, invocation: run.invocation }),
        );
      },
    }),
    route({
      name: 'getMetrics',
      method: 'GET',
      url: '/metrics',
      summary: "Prometheus gauges of each job's latest run",
      type: 'text/plain; version=0.0.4',
      answer: () => views.metricsOf(history),
    }),
    route({
      name: 'getHealth',
      method: 'GET',
      url: '/healthz',
      summary: 'Says that the server is up',
      isPublic: true,
      gives: shapes.health,
      answer: () => ({ status: 'ok' }),
    }),
  ];
}
