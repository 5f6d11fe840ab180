// A stage's output mapping: which columns go down a link, under what names and with what types.
import { columnName, type Settings } from '../converted.ts';
import { metaValue } from './block.ts';
import { type Column, type DeclaredColumn, named, namesOf, schemaType } from './columns.ts';
import { CONTAINER, dataLinksOf, type Link, rejectLinkOf, type Stage } from './design.ts';
import type { Flow, Rows } from './flow.ts';
import { type Assignment, boundOf, narrowed, noteOverflows } from './narrowing.ts';
import { propertiesOf } from './properties.ts';
import { plainName } from './repository.ts';

/** What a reject link has beside the columns of its input. */
export const REJECT_COLUMNS = ['reject_column', 'reject_reason'];

/** A value for a column of a link. */
export interface Derived {
  expr: string;
  /** Set where it is an input column, unchanged. */
  source?: Column;
}

export const fromColumn = (source: Column): Derived => ({ expr: columnName(source.name), source });

/** A link's name among a stage's outputs, where `reject` and `rest` are taken. */
export const outputName = ({ name }: Link): string => plainName(name).replace(/^(reject|rest)$/i, '$&_link');

/** Whether a value of one type stands for another with no conversion. */
function fits(from: string | undefined, to: string): boolean {
  return from === to || (/^string/.test(from ?? '') && /^string/.test(to) && boundOf(from!) <= boundOf(to));
}

/** The column that a plain derivation names, with or without its link. */
export function sourceName({ name, derivation }: DeclaredColumn): string {
  return /^(?:[^\s.()]+\.)?([^\s()]+)$/.exec(derivation)?.[1] ?? name;
}

/** Whether the stage that a link leads to could notice columns that the link does not list. */
function usesUnlisted(link: Link, seen: Set<Link>): boolean {
  const { type, inputs, outputs } = link.target;
  if (type === 'PxSequentialFile') return propertiesOf(link.end).has('schemafile');
  if (outputs.length === 0 || ['PxModify', 'PxGeneric', CONTAINER].includes(type)) return true;
  const listed = inputs.flatMap(({ columns }) => columns);
  return outputs.some(
    (output) =>
      propagates(output, seen) ||
      output.columns.some(({ name, derivation }) => !derivation && !named(listed, name)),
  );
}

/** Whether columns that a link does not list must travel on it too. */
export function propagates(link: Link, seen = new Set<Link>()): boolean {
  if (link.columns.length === 0) return true;
  if (seen.has(link)) return false;
  seen.add(link);
  return metaValue(link.end, 'RTColumnProp') === '1' && usesUnlisted(link, seen);
}

interface Projection {
  /** `select` or `set`, or neither where the rows stay as they are. */
  settings: Settings;
  /** Whether it only renames and drops. */
  isCopy: boolean;
  columns: Column[];
  isOpen: boolean;
}

/** `typeOf` gives the type that a column's value is converted to. `mayCopy` allows settings for a `copy`. */
export function projection(
  link: Link,
  rows: Rows,
  derive: (column: DeclaredColumn) => Derived,
  typeOf: (column: DeclaredColumn) => string | undefined = schemaType,
  mayCopy = true,
): Projection {
  const values = link.columns.map((declared) => {
    const { expr, source } = derive(declared);
    // A rejected record is text here, where DataStage has raw bytes.
    const isRecord = source?.type === 'string' && declared.type.startsWith('raw');
    const column = isRecord ? { ...declared, type: 'string' } : declared;
    const isPlain = source && (fits(source.type, column.type) || (!source.type && column.type === 'string'));
    const type = isPlain ? undefined : typeOf(column);
    const value = type ? { expr: narrowed(expr, source?.type, column.type), type } : expr;
    return { column, source, value, isPlain, isKept: isPlain && source.name === column.name };
  });
  const isWide = propagates(link);
  const isOpen = isWide && Boolean(rows.isOpen);
  const unlisted = rows.columns.filter(
    (own) =>
      isWide && !named(link.columns, own.name) && !values.some(({ source }) => source?.name === own.name),
  );
  const columns = [
    ...values.map(({ column, source }) => ({
      ...column,
      nullable: column.nullable || Boolean(source?.nullable),
    })),
    ...unlisted,
  ];
  const changed = values.filter(({ isKept }) => !isKept);
  const hasSameNames =
    String(namesOf(columns).slice(0, rows.columns.length)) === String(namesOf(rows.columns));
  const isCopy = mayCopy && values.every(({ isPlain }) => isPlain);
  const entries = (own: typeof values): [string, unknown][] =>
    own.map(({ column, value }) => [column.name, value]);
  if (isOpen || (hasSameNames && !rows.isOpen)) {
    const settings = changed.length > 0 ? { set: Object.fromEntries(entries(changed)) } : {};
    return { settings, isCopy: changed.length === 0, columns, isOpen };
  }
  const select =
    changed.length === 0
      ? namesOf(columns)
      : Object.fromEntries([
          ...(isCopy ? values.map(({ column, source }) => [column.name, source!.name]) : entries(values)),
          ...unlisted.map(({ name }) => [name, isCopy ? name : columnName(name)]),
        ]);
  return { settings: { select }, isCopy, columns, isOpen };
}

/** The column of that name. A missing one is a gap, unless the rows may have columns that are not listed. */
export function columnOf(flow: Flow, rows: Rows, name: string): Column {
  const column = named(rows.columns, name);
  if (!column && !rows.isOpen) flow.gap('expression', name, `no column ${name} reaches it`);
  return column ?? { name, nullable: true };
}

/** Gives the value of a column that is not simply the one that its derivation names. */
type Derive = (column: DeclaredColumn) => Derived | undefined;

/** Sends rows down a link, through a stage that maps them if the link's columns need one. With `origin`, always. */
export function deliver(flow: Flow, link: Link, rows: Rows, derive?: Derive, origin?: Stage): void {
  const assignments: Assignment[] = [];
  const { settings, isCopy, columns, isOpen } = projection(link, rows, (column) => {
    const value = derive?.(column) ?? fromColumn(columnOf(flow, rows, sourceName(column)));
    assignments.push([column.name, value.source?.type, column.type]);
    return value;
  });
  noteOverflows(flow, assignments);
  // A Transformer picks its own columns, so that others beside them do no harm.
  const isNeedless =
    Object.keys(settings).length === 0 ||
    (Array.isArray(settings.select) &&
      link.target.type === 'CTransformerStage' &&
      !link.target.outputs.some((own) => own.role === 'reject' || propagates(own)) &&
      link.target.inputs.length === 1);
  if (isNeedless && !origin) {
    const found = columns.filter(({ name }) => !named(rows.columns, name));
    return flow.send(link, { ...rows, columns: [...rows.columns, ...found] });
  }
  const type = isCopy ? 'copy' : 'transform';
  flow.send(link, flow.pipe({ link: rows.link, columns, isOpen }, origin ?? link.name, type, settings));
}

/** For a stage whose output links all get the same rows. */
export function deliverAll(flow: Flow, stage: Stage, rows: Rows, derive?: Derive): void {
  for (const link of dataLinksOf(stage)) deliver(flow, link, rows, derive);
}

/** Gives a stage's reject link, if it has one, the bad rows of `name` with only the columns of `input`. */
export function sendRejects(
  flow: Flow,
  stage: Stage,
  name: string,
  input: Rows,
  extras: string[] = [],
): boolean {
  const link = rejectLinkOf(stage);
  if (!link) return false;
  const rejected = { ...input, link: `${name}.reject` };
  flow.send(link, flow.pipe(rejected, link.name, 'copy', { drop: [...extras, ...REJECT_COLUMNS] }));
  return true;
}
