// What the API takes and answers. Checks, the OpenAPI description and the types of ../api.ts come from these.
import * as z from 'zod';
import {
  type Allowance,
  ALLOWANCES,
  type DataFile,
  type DataPage,
  ENTRY_TYPES,
  type LogEntry,
  type Progress,
  STATUSES,
} from '../../engine/index.ts';
import type { Graph, GraphEdge, GraphNode } from '../graph/types.ts';

/** The shapes that the description gives by name. */
export const components = z.registry<{ id: string }>();

function named<Schema extends z.ZodType>(id: string, schema: Schema): Schema {
  components.add(schema, { id });
  return schema;
}

/** For a type that the engine declares: it compiles only with every field, and no other. */
type FieldsOf<Type> = { [Name in keyof Required<Type>]: z.ZodType<Type[Name]> };

const [text, number, flag] = [z.string(), z.number(), z.boolean()];
const count = number.meta({ type: 'integer' });
const date = z.iso.date({ error: 'expected a date such as 2026-03-01' });
const byName = <Value extends z.ZodType>(value: Value) => z.record(text, value);
const rows = z.array(byName(z.unknown()));

export const optionalDate = date.optional();
export const runStatus = named('RunStatus', z.enum(STATUSES));
export const failure = named('Failure', z.object({ error: text }));
export const health = named('Health', z.object({ status: z.literal('ok') }));

const settings = { params: byName(text).optional(), businessDate: optionalDate, firstLoad: flag.optional() };

const allow = z
  .array(z.enum(Object.keys(ALLOWANCES) as Allowance[]))
  .optional()
  .describe('The guards that this run overrules.');

export const runRequest = named('RunRequest', z.strictObject({ job: text, ...settings, allow }));

export const resumeRequest = named(
  'ResumeRequest',
  z.strictObject({
    params: settings.params.describe('Its secrets, which are not stored.'),
    firstLoad: settings.firstLoad,
    allow,
  }),
);

export const callRequest = named(
  'CallRequest',
  z.strictObject({
    input: text.describe('The read stage that gives these rows in place of its own.'),
    output: text.describe(
      'The link, or the write stage, whose rows are returned. That stage writes nothing.',
    ),
    rows,
    ...settings,
  }),
);

export const callAnswer = named(
  'CallAnswer',
  z.object({ id: count, status: z.enum(['ok', 'warning']), rows }),
);

const kind = z.enum(['job', 'sequence']);

export const runSummary = named(
  'RunSummary',
  z.object({
    id: count.describe('Its batch number.'),
    job: text,
    invocation: text.optional(),
    kind,
    parent: count.optional().describe('The run of the sequence that it is a step of.'),
    status: runStatus,
    startMs: count,
    businessDate: date,
    seconds: number.describe('So far, if it is running.'),
    rows: count.optional().describe('What it wrote.'),
    changes: z.object({ inserts: count, updates: count, deletes: count }).optional(),
  }),
);

export const runList = named(
  'RunList',
  z.object({ runs: z.array(runSummary), next: count.optional().describe('The `before` of the next page.') }),
);

export const jobSummary = named(
  'JobSummary',
  z.object({
    name: text,
    file: text.describe("From the project's folder."),
    kind,
    description: text.optional(),
    cron: text.optional(),
    params: z.array(
      z.object({
        name: text,
        default: text.optional().describe('A secret has none here.'),
        help: text.optional(),
        secret: flag,
        required: flag,
      }),
    ),
    error: text.optional().describe('Why its file cannot be read.'),
    last: runSummary.optional(),
  }),
);
export const jobList = named('JobList', z.array(jobSummary));

export const night = named(
  'Night',
  z.object({
    date,
    status: runStatus.optional().describe("The worst among its jobs' nights. A gap has none."),
    runs: count,
  }),
);
export const nightList = named('NightList', z.array(night));

const logEntry = z.object({
  ...{ id: count, batch: count, timeMs: count, type: z.enum(ENTRY_TYPES), message: text },
} satisfies FieldsOf<LogEntry>);
export const log = named('Log', z.array(named('LogEntry', logEntry)));

const progress = z.object({
  fraction: number.describe('From 0 to 1.'),
  label: text.optional(),
  links: byName(count).describe("Each link's rows."),
  partitions: byName(z.array(count)).describe("Each link's rows in each partition."),
  nodes: byName(z.enum([...STATUSES, 'waiting', 'not run'])).describe('By stage, container or step.'),
} satisfies FieldsOf<Progress>);

const dataFile = z.object({
  stage: text,
  path: text,
  role: z.enum(['input', 'output']),
  kind: z.enum(['rows', 'changes', 'rejects']),
  format: text,
} satisfies FieldsOf<DataFile>);

export const runDetail = named(
  'RunDetail',
  runSummary.extend({
    params: byName(z.union([text, z.array(text)])),
    user: text,
    host: text,
    error: text.optional(),
    userStatus: text.optional(),
    progress: named('Progress', progress),
    files: z.array(named('DataFile', dataFile)),
    children: z
      .array(runSummary.extend({ step: text.optional() }))
      .describe("The runs of a sequence's steps."),
    canResume: flag,
  }),
);

export const streamEvent = named(
  'StreamEvent',
  z
    .discriminatedUnion('type', [
      z.object({ type: z.literal('run'), run: runDetail }),
      z.object({ type: z.literal('log'), entries: log }),
    ])
    .describe('The `data` of each event. The stream closes after the `run` that has ended.'),
);

const graphNode = z.object({
  ...{ id: text, label: text, type: text, detail: text.optional() },
  group: z.enum(['open', 'closed']).optional(),
  ...{ x: number, y: number, width: number, height: number },
} satisfies FieldsOf<GraphNode>);

const graphEdge = z.object({
  ...{ from: text, to: text, link: text.optional(), label: text.optional(), isReject: flag.optional() },
  isDashed: flag.optional(),
  ...{ path: text.describe('The `d` of an SVG path.'), labelX: number, labelY: number },
} satisfies FieldsOf<GraphEdge>);

export const graph = named(
  'Graph',
  z.object({
    ...{ width: number, height: number, nodes: z.array(graphNode), edges: z.array(graphEdge) },
  } satisfies FieldsOf<Graph>),
);

const cells = z.array(text.nullable());
const size = z.object({ rows: count, bytes: count });

export const dataPage = named(
  'DataPage',
  z.object({
    columns: z.array(z.object({ name: text, type: text })),
    rows: z.array(cells),
    offset: count,
    hasMore: flag,
    total: count.optional().describe('Absent where only reading it all would tell.'),
    changes: z
      .array(z.object({ flag: text, changed: z.array(count), before: cells.optional() }))
      .optional()
      .describe("Each row's flag, and the places of the cells that changed."),
    reasonColumn: count.optional().describe('For rejects: the place of the column that has the reason.'),
    offsetMax: count.optional(),
    hasMalformed: flag.optional().describe('Whether malformed records were left out on the way.'),
    isNewer: flag.optional().describe('Whether the file has been written since the run ended.'),
    dataset: z
      .object({
        bytes: count,
        partitions: z.array(size),
        segments: z.array(size.extend({ writtenMs: count.optional() })),
      })
      .optional(),
  } satisfies FieldsOf<DataPage>),
);
