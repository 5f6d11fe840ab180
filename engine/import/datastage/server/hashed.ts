// The Hashed File stage. A file holds text: its key, and then its other fields by position.
import { jobError } from '../../../../config/diagnostics.ts';
import { compact } from '../../converted.ts';
import type { Block } from '../block.ts';
import { type DeclaredColumn, keyOf, named, namesOf, schemaOf } from '../columns.ts';
import type { Design, Link, Stage } from '../design.ts';
import type { Converter, Flow, Rows } from '../flow.ts';
import { columnOf } from '../mapping.ts';
import { asText, asTextColumns, isOn, leadsTo, originOf, refuseKeys } from './values.ts';

interface HashedFile {
  path: string;
  /** The columns that it has for every job of the import. */
  layout: DeclaredColumn[];
  /** The job's links into it, and the rows of those that are converted. */
  writers: Link[];
  written: Map<Link, Rows>;
  /** Of the `hashfile` stage. */
  name?: string;
}

const filesOf = new WeakMap<Flow, Map<string, HashedFile>>();

function placeOf({ record }: Stage, { values }: Block): string {
  const folder = record.values.Directory?.trim().replace(/[\\/]$/, '');
  return [folder, values.FileName?.trim()].filter(Boolean).join('/');
}

const writersIn = ({ stages }: Design, place: string): Link[] =>
  stages
    .flatMap(({ type, inputs }) => (type === 'CHashedFileStage' ? inputs : []))
    .filter(({ target, end }) => placeOf(target, end) === place);

/** Whether a reference link's Transformer feeds the file that the link reads. */
export const isWrittenBack = (flow: Flow, { source, start, target }: Link): boolean =>
  writersIn(flow.design, placeOf(source, start)).some((writer) => leadsTo(target, writer.source));

const clears = ({ end }: Link): boolean =>
  isOn(end, 'ClearFile') || (isOn(end, 'DeleteFile') && isOn(end, 'CreateFile'));

function widestWriter({ repository }: Flow, place: string, keyLength: number): Link | undefined {
  return [...repository.designs.values()]
    .flatMap((design) => writersIn(design, place))
    .filter(({ columns }) => keyOf(columns).length === keyLength)
    .sort((a, b) => b.columns.length - a.columns.length)[0];
}

/** Adds a read of a file with a key of one column, if other jobs of the import write it and this one does not. */
export function readByName(
  flow: Flow,
  place: string,
): { link: string; layout: DeclaredColumn[] } | undefined {
  const layout = widestWriter(flow, place, 1)?.columns;
  if (!layout || writersIn(flow.design, place).length > 0) return undefined;
  const schema = schemaOf(layout.map(asText));
  return {
    link: flow.add(place, { type: 'read', path: flow.path(place), format: 'hashfile', schema }),
    layout,
  };
}

function fileOf(flow: Flow, stage: Stage, link: Link, pin: Block): HashedFile {
  if (!pin.values.FileName?.trim()) throw jobError(`the link ${link.name} names no file`);
  if (keyOf(link.columns).length === 0) throw jobError(`the link ${link.name} has no key`);
  const files = filesOf.get(flow) ?? new Map<string, HashedFile>();
  filesOf.set(flow, files);
  const place = placeOf(stage, pin);
  if (!files.has(place)) {
    const widest = widestWriter(flow, place, keyOf(link.columns).length) ?? link;
    const writers = writersIn(flow.design, place);
    const name = writers[0] && flow.reserve(originOf(writers[0].target, writers[0]));
    files.set(place, { path: flow.path(place), layout: widest.columns, writers, written: new Map(), name });
  }
  return files.get(place)!;
}

/** Matches each of `own` with one of `others`: by name if one side has all the other's names, else by position. */
function counterparts(own: DeclaredColumn[], others: DeclaredColumn[]): (DeclaredColumn | undefined)[] {
  const isWithin = (a: DeclaredColumn[], b: DeclaredColumn[]): boolean =>
    a.every(({ name }) => named(b, name));
  if (isWithin(own, others) || isWithin(others, own)) return own.map(({ name }) => named(others, name));
  const like = (columns: DeclaredColumn[], { isKey }: DeclaredColumn): DeclaredColumn[] =>
    columns.filter((column) => column.isKey === isKey);
  return own.map((column) => like(others, column)[like(own, column).indexOf(column)]);
}

function addWrite(flow: Flow, stage: Stage, link: Link): void {
  const { path, layout, writers, written, name } = fileOf(flow, stage, link, link.end);
  const rows = flow.rows(link);
  const sources = counterparts(layout, link.columns).map((own) => own && columnOf(flow, rows, own.name));
  written.set(link, asTextColumns(flow, `${link.name}_text`, rows, layout, sources));
  if (written.size < writers.length) return;
  const links = [...written.values()].map((own) => own.link);
  if (links.length > 1) flow.note(`where several links write one key of ${path}, the last link wins`);
  const from = links.length > 1 ? flow.add(`${name}_rows`, { type: 'funnel', from: links }) : links[0];
  const mode = writers.some(clears) ? undefined : 'append';
  flow.stages[name!] = compact({ type: 'hashfile', from, path, key: namesOf(keyOf(layout)), mode });
}

/** The link that has the file's rows, as they are when a reader starts. */
function contentsFor(flow: Flow, stage: Stage, link: Link, file: HashedFile): string {
  const { path, layout, writers, written, name } = file;
  const earlier = writers.filter(({ source }) => !leadsTo(link.target, source));
  if (earlier.length > 0 && earlier.length === writers.length) return name!;
  const [first] = earlier;
  if (earlier.length === 1 && clears(first) && written.has(first)) {
    const key = namesOf(keyOf(layout));
    return flow.pipe(written.get(first)!, `${link.name}_rows`, 'dedupe', { key, keep: 'last' }).link;
  }
  if (first || writers.some(clears))
    flow.gap(
      'stage',
      'a hashed file read while it is written',
      `it reads rows of ${path} while the job writes them`,
    );
  return flow.add(originOf(stage, link), {
    type: 'read',
    path,
    format: 'hashfile',
    optional: writers.length > 0 || undefined,
    schema: schemaOf(layout.map(asText)),
  });
}

function addRead(flow: Flow, stage: Stage, link: Link): void {
  refuseKeys(flow, stage, link.start, /Select|Where|RecordId/i);
  if (!/^(Un-?Normali[sz]ed)?$/i.test(link.start.values.Normalize ?? ''))
    flow.gap('property', `${stage.type} Normalize`, 'multivalued fields cannot be normalized');
  const file = fileOf(flow, stage, link, link.start);
  const rows = { link: contentsFor(flow, stage, link, file), columns: file.layout.map(asText) };
  const sources = counterparts(link.columns, file.layout).map((own) => own && asText(own));
  flow.send(link, asTextColumns(flow, link.name, rows, link.columns, sources));
}

export const hashedFile: Converter = (stage, flow) => {
  for (const link of stage.inputs) addWrite(flow, stage, link);
  for (const link of stage.outputs) addRead(flow, stage, link);
};
