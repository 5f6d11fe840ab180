// Writes DataStage exports, as the Designer lays them out.
import { importJobs } from '../../engine/index.ts';
import { Project } from './project.js';

const SQL_TYPES = {
  char: 1,
  varchar: 12,
  tinyint: -6,
  int: 4,
  bigint: -5,
  decimal: 3,
  double: 8,
  date: 9,
  timestamp: 11,
  varbinary: -3,
};

/** `NAME TYPE[(P,S)][?][ key][ = DERIVATION]`, where ? is nullable; or that and more keys, as a pair. */
export function column(given) {
  const [text, more] = [given].flat();
  const [, Name, type, Precision = 0, Scale = 0, nullable, key, Derivation] =
    /^(\S+) (\w+)(?:\((\d+)(?:,(\d+))?\))?(\?)?( key)?(?: = ([^]*))?$/.exec(text);
  return {
    Name,
    SqlType: SQL_TYPES[type],
    Precision,
    Scale,
    Nullable: nullable ? 1 : 0,
    KeyPosition: key ? 1 : 0,
    Derivation,
    ...more,
  };
}

/** An encoded list. Each entry is a value, or [value, {child: value}]. */
export const tree = (name, ...entries) =>
  '\x02\x020' +
  entries
    .map((entry) => [entry].flat())
    .map(
      ([value, children = {}]) =>
        `\x01\x03${name}\x02${value}\x020` +
        Object.entries(children)
          .map(([child, own]) => `\x01\x03\x03${child}\x02${own}\x020`)
          .join(''),
    )
    .join('');

/** `properties` and `meta` are NAME: VALUE. Any other list is a collection, and any other value a plain key. */
function record({ properties, meta, ...keys }) {
  const pairs = (values, more) =>
    values && Object.entries(values).map(([Name, Value]) => ({ ...more, Name, Value }));
  return { ...keys, Properties: pairs(properties), MetaBag: pairs(meta, { Owner: 'APT' }) };
}

/**
 * `stages` is NAME: {type, ...keys}. A link is {name, from, to, columns, start, end}, where the last two have the keys of its pins.
 * In a container, the stage named EDGE is its edge.
 */
export function job(Name, { stages = {}, links = [], isOld = false, section = 'DSJOB', ...root }) {
  const id = (stage) =>
    stages[stage].Identifier ?? (stage === 'EDGE' ? 'V0' : `V0S${Object.keys(stages).indexOf(stage)}`);
  const pin = (link, side) => `${id(link[side])}P${2 * links.indexOf(link) + (side === 'to' ? 2 : 1)}`;
  const partner = (link, side) => (isOld ? id(link[side]) : `${id(link[side])}|${pin(link, side)}`);
  const pins = (stage, side) =>
    links
      .filter((link) => link[side] === stage)
      .map((link) => pin(link, side))
      .join('|') || undefined;
  const records = [
    { Identifier: 'ROOT', OLEType: 'CJobDefn', Name, JobType: 3, ...root },
    ...Object.entries(stages).map(([stage, { type, ...keys }]) => ({
      Identifier: id(stage),
      OLEType: stage === 'EDGE' ? 'CContainerView' : /^C[A-Z]/.test(type) ? type : 'CCustomStage',
      Name: stage,
      StageType: type,
      InputPins: pins(stage, 'to'),
      OutputPins: pins(stage, 'from'),
      ...keys,
    })),
    ...links.flatMap((link) => {
      const own = { Name: link.name ?? `${link.from}_${link.to}` };
      return [
        {
          Identifier: pin(link, 'from'),
          OLEType: 'CCustomOutput',
          ...own,
          Partner: partner(link, 'to'),
          Columns: link.columns?.map(column),
          ...link.start,
        },
        {
          Identifier: pin(link, 'to'),
          OLEType: 'CCustomInput',
          ...own,
          Partner: partner(link, 'from'),
          LinkType: 1,
          ...link.end,
        },
      ];
    }),
  ];
  return { section, Identifier: Name, records: records.map(record) };
}

export const section = (kind, ...records) => ({ section: kind, records: records.map(record) });

const given = (keys) => Object.entries(keys).filter(([, value]) => value !== undefined);
const controls = (text) =>
  text.replace(/[^\P{Cc}\n]/gu, (own) => `\\(${own.charCodeAt(0).toString(16).toUpperCase()})`);

function block(kind, keys, inner = []) {
  const lines = given(keys).flatMap(([key, value]) => {
    if (Array.isArray(value))
      return [`${key} "C${key}"`, ...value.flatMap((own) => block('DSSUBRECORD', own))];
    const text = controls(String(value).replace(/[\\"]/g, '\\$&'))
      .replaceAll('\uE0FD', '\\V')
      .replaceAll('\uE0FC', '\\S');
    return text.includes('\n') ? `${key} =+=+=+=\n${text}\n=+=+=+=` : `${key} "${text}"`;
  });
  return [`BEGIN ${kind}`, ...[...lines, ...inner].map((line) => `   ${line}`), `END ${kind}`];
}

export function dsx(sections, header = {}) {
  return [
    ...block('HEADER', { CharacterSet: 'ENGLISH', ToolVersion: 8, ServerVersion: '11.7', ...header }),
    ...sections.flatMap(({ section: kind, records, ...keys }) =>
      block(
        kind,
        keys,
        records.flatMap((own) => block('DSRECORD', own)),
      ),
    ),
    '',
  ].join('\n');
}

export function xml(sections) {
  const escaped = (value) => controls(String(value)).replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  const members = (keys) =>
    given(keys)
      .map(([key, value]) =>
        Array.isArray(value)
          ? `<Collection Name="${key}">${value.map((own) => `<SubRecord>${members(own)}</SubRecord>`).join('')}</Collection>`
          : `<Property Name="${key}">${escaped(value)}</Property>`,
      )
      .join('\n');
  const element = ({ Identifier, OLEType, ...keys }) =>
    `<Record Identifier="${Identifier}" Type="${OLEType.slice(1)}">${members(keys)}</Record>`;
  const jobs = sections.map(
    ({ Identifier, records }) => `<Job Identifier="${Identifier}">${records.map(element).join('\n')}</Job>`,
  );
  return `<?xml version="1.0" encoding="UTF-8"?>\n<DSExport><Header ServerVersion="11.7"/>${jobs.join('\n')}</DSExport>\n`;
}

const FORMAT = "final_delim=end, delim=',', quote=none, null_field='~'";

/** The pin of a parallel Sequential File stage that reads a file, for a link's `start`. */
export const fileIn = (path, format = FORMAT, more = {}) => ({
  properties: {
    selection: 'file',
    'file ': tree('file ', path),
    rejects: 'continue',
    firstLineColumnNames: ' ',
    ...more,
  },
  meta: { SchemaFormat: format },
});

/** The pin that writes one, for a link's `end`. */
export const fileOut = (path, format = FORMAT, more = {}) => ({
  properties: { file: tree('file', path), 'append\\overwrite': 'overwrite', rejects: 'continue', ...more },
  meta: { SchemaFormat: format },
});

/** A project with some files, into which the sections have been imported. */
export async function imported(sections, files = {}, options = {}) {
  const project = new Project({ ...files, 'export.dsx': dsx(sections) });
  const { jobs, errors } = await importJobs([project.path('export.dsx')], {
    out: project.folder,
    ...options,
  });
  if (errors.length > 0) throw errors[0];
  return Object.assign(project, { jobs, gaps: jobs.flatMap(({ gaps }) => gaps.map(({ detail }) => detail)) });
}
