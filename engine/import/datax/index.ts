// DataX jobs and DataWorks scripts, as restage's jobs.
import { basename } from 'node:path';
import { jobError, type RestageError, together } from '../../../config/diagnostics.ts';
import { referencesIn } from '../../../config/parameters.ts';
import { compact, type Converted, type MapPath, type Settings } from '../converted.ts';
import { rejectsSetting } from '../rejects-setting.ts';
import { parseJob } from './json.ts';
import { addStage, type Draft, type JsonObject, listOf, objectOf, Plugin, Refusal } from './plugin.ts';
import { READERS } from './readers/index.ts';
import { serverZoneIn } from './servers.ts';
import { WRITERS } from './writers.ts';

/** A job of restage's own may be JSON too. */
export function isDataXJob(file: string, text: string): boolean {
  return /\.json$/i.test(file) && /"(content|stepType)"\s*:/.test(text) && !/"stages"\s*:/.test(text);
}

interface Parts {
  reader: JsonObject;
  writer: JsonObject;
  setting: JsonObject;
  /** What the job has between and beside them. */
  others: string[];
}

/** How DataX turns values into text and back, unless a job's `common.column` says otherwise. */
const CASTS: JsonObject = {
  datetimeFormat: 'yyyy-MM-dd HH:mm:ss',
  dateFormat: 'yyyy-MM-dd',
  timeFormat: 'HH:mm:ss',
  extraFormats: 'yyyyMMdd',
};

function partsOfJob(job: JsonObject, common: JsonObject): Parts {
  const [content, setting] = [objectOf(listOf(job.content)[0]), objectOf(job.setting)];
  const others = [
    ...listOf(content.transformer).map((one) => `the transformer ${String(objectOf(one).name)}`),
    ...['preHandler', 'postHandler'].filter((name) => job[name]),
    ...Object.entries(objectOf(common.column))
      .filter(([name, value]) => Object.hasOwn(CASTS, name) && String(value) !== CASTS[name])
      .map(([name]) => `common.column.${name}`),
    ...(setting.dryRun === 'true' ? ['dryRun'] : []),
  ];
  return { reader: objectOf(content.reader), writer: objectOf(content.writer), setting, others };
}

/** A DataWorks script has steps, and a DataX job has none. */
function partsOf({ job, steps, setting, common }: JsonObject): Parts {
  if (!Array.isArray(steps)) return partsOfJob(objectOf(job), objectOf(common));
  const all = steps.map(objectOf);
  const [reader, writer] = ['reader', 'writer'].map((role) => all.find(({ category }) => category === role));
  const plugin = (step: JsonObject = {}): JsonObject => ({
    name: step.stepType && `${String(step.stepType)}${String(step.category)}`,
    parameter: step.parameter,
  });
  const others = all
    .filter((step) => step !== reader && step !== writer)
    .map(({ name, category }) => `the ${String(category)} step ${String(name)}`);
  return { reader: plugin(reader), writer: plugin(writer), setting: objectOf(setting), others };
}

/** Undefined where the plugin cannot be honoured, which the draft's gaps then say. */
function converting<Convert, Result>(
  draft: Draft,
  role: string,
  { name, parameter }: JsonObject,
  known: Record<string, Convert>,
  work: (convert: Convert, plugin: Plugin) => Result,
): Result | undefined {
  const kind = String(name).toLowerCase().slice(0, -role.length);
  if (typeof name !== 'string' || !name.endsWith(role) || !Object.hasOwn(known, kind)) {
    const what = typeof name === 'string' ? `restage has no ${role} ${name}` : `the job has no ${role}`;
    const names = Object.keys(known).map((own) => own + role);
    const detail = `${what}. Known here: ${names.join(', ')}`;
    return void draft.gaps.push({ kind: 'stage', name: String(name ?? role), detail });
  }
  const plugin = new Plugin(name, objectOf(parameter));
  try {
    const result = work(known[kind], plugin);
    for (const setting of plugin.untaken())
      draft.notes.push(`${name} has no setting ${setting}, so it is passed over`);
    return result;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return void draft.gaps.push({
      kind: 'property',
      name: `${name}.${error.setting}`,
      detail: `${name}: ${error.setting} ${error.message}`,
    });
  }
}

/** Bad rows that DataX would drop go to files. Gives the job's `rejects` and `checks`. */
function badRowSettings(draft: Draft, { record, percentage, strategy }: JsonObject, rows: string): Settings {
  const most = strategy === 'ZeroTolerance' ? '0' : strategy === 'Ignore' ? undefined : record || undefined;
  const share =
    typeof percentage === 'string' && percentage !== '' && !most
      ? `${Number((100 * Number(percentage)).toFixed(8))}%`
      : undefined;
  if (most === '0' || share === '0%') return {};
  const sources = Object.entries(draft.stages).filter(
    ([, { type, table, schema }]) =>
      type === 'read' || type === 'transform' || (type === 'write' && (table ?? schema)),
  );
  const reads = sources.filter(([, { type }]) => type === 'read').map(([name]) => name);
  const names = sources.map(([name]) => name);
  const rejects = rejectsSetting(`rejects/${draft.name}/*.csv`, names, draft.stages);
  if (sources.length === 0 || !(most ?? share)) return { rejects };
  const of = reads.length > 0 ? reads.flatMap((name) => [name, `${name}.reject`]).join(' + ') : rows;
  const limit = share ? { atMost: share, of } : { atMost: most };
  return { rejects, checks: { [names.map((name) => `${name}.reject`).join(' + ')]: limit } };
}

/** With `keepsSecrets`, the job is for a run, and is never written down. */
export function convertDataX(file: string, text: string, mapPath: MapPath, keepsSecrets: boolean): Converted {
  const root = objectOf(parseJob(text, file));
  const { reader, writer, setting, others } = partsOf(root);
  const speed = objectOf(setting.speed);
  const name = basename(file).replace(/\.json$/i, '');
  const variables = new Set<string>();
  const draft: Draft = {
    name,
    mapPath,
    stages: {},
    connections: {},
    params: {},
    notes: [],
    isDataWorks: Array.isArray(root.steps),
    gaps: others.map((other) => ({
      kind: 'stage',
      name: other,
      detail: `${other} has no counterpart in restage`,
    })),
    channels: String(speed.channel ?? speed.concurrent ?? 1),
    nameCounts: new Map(),
    serverZone: serverZoneIn(root),
    secret(variable, value) {
      if (keepsSecrets) return value;
      variables.add(variable);
      return `\${${variable}}`;
    },
  };
  if (Number(speed.byte) > 0 || Number(speed.record) > 0 || speed.throttle === 'true')
    draft.notes.push('the cap on its speed is not kept');
  const isToText = /^(txtfile|oss|stream|hdfs)/.test(String(writer.name));
  const rows = converting(draft, 'reader', reader, READERS, (convert, plugin) =>
    convert(draft, plugin, isToText),
  );
  converting(draft, 'writer', writer, WRITERS, (convert, plugin) => {
    const settings = convert(draft, plugin, rows ?? { link: '' });
    addStage(draft, 'WRITER', compact({ type: 'write', from: rows?.link, ...settings }));
  });
  const { rejects, checks } = badRowSettings(draft, objectOf(setting.errorLimit), rows?.link ?? '');
  const secrets = [...text.matchAll(/"(?:password|accessKey)"\s*:\s*"?\$\{?(\w+)\}?"?/g)].map(
    ([, variable]) => variable,
  );
  for (const variable of referencesIn([draft.stages, draft.connections, checks])) {
    const usual = draft.isDataWorks && variable === 'bizdate' ? '$bizdate' : null;
    if (!variables.has(variable))
      draft.params[variable] ??= secrets.includes(variable) ? { secret: true } : usual;
  }
  for (const variable of variables)
    draft.notes.push(`its password is not kept: set ${variable} in the environment`);
  const content = compact({
    params: draft.params,
    connections: draft.connections,
    rejects,
    checks,
    stages: draft.stages,
  });
  return { name, kind: 'job', content, gaps: draft.gaps, notes: [...new Set(draft.notes)] };
}

export function refusalOf(file: string, { gaps }: Converted): RestageError {
  return together(gaps.map(({ detail }) => jobError(detail, { at: { file } })));
}
