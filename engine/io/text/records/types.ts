// Plans a read's types of record. One with no `recordTypes` has a single type, with no name.
import type { Step } from '../../../../config/copybook/columns.ts';
import { STRING } from '../../../../config/data-type.ts';
import { jobError, suggest } from '../../../../config/diagnostics.ts';
import { indexOfColumn, requireColumn, type Schema } from '../../../../config/schema.ts';
import type { SchemaFile } from '../../../../config/schema-file.ts';
import { Checker } from '../../../expression/checker.ts';
import { columnsOf, isPure } from '../../../expression/expression.ts';
import { passedThrough, scopeOf } from '../../../logical/derivations.ts';
import { emptyLink, type Link, type Outputs } from '../../../logical/link.ts';
import type { RejectPolicy } from '../../../logical/rules.ts';
import type { Source } from '../../../operators/scan.ts';
import { BAD_RECORD_SCHEMA } from '../../files/bad-records.ts';
import type { InputFile } from '../../files/input-file.ts';
import { textOutputs, textShapes } from '../../files/inputs.ts';
import { loadSchema, plainSchema, refuseSettings } from '../../files/text-format.ts';
import type { Io } from '../../io.ts';
import type { ReadOptions } from '../../files/options.ts';
import type { TextReadOptions } from '../options.ts';
import type { TableRows } from '../totals.ts';
import { droppedOutputOf, outputsOfType, type RecordType } from './reader.ts';

/** `starts` is still text. */
export type DeclaredType = RecordType<SchemaFile>;
type Options = TextReadOptions & Pick<ReadOptions, 'schema'>;
type Given = NonNullable<Options['recordTypes']>[string];

const WHOLE_RECORD: Schema = [{ name: 'record', type: STRING, nullable: false }];

function declaredType(io: Io, name: string, given: Given, options: Options, isLast: boolean): DeclaredType {
  if (!/^[\p{L}\p{N}_]+$/u.test(name) || name === 'reject')
    throw jobError(`a type of record cannot be named ${name}`);
  if (!given.starts && given.where === undefined && !isLast)
    throw jobError(`${name} needs starts or where, for it would take the records of the types after it`);
  const form = loadSchema(io, given.schema ?? options.schema, { ...options, ...given });
  if (!form?.shape) refuseSettings(io, given, ['group', 'rows', 'keepEmpty'], 'a schema that is no copybook');
  const schema = form ? plainSchema(form) : WHOLE_RECORD;
  const where =
    given.where === undefined
      ? undefined
      : new Checker(io).checkCondition(
          given.where,
          ['recordTypes', name, 'where'],
          scopeOf(passedThrough(schema)),
        );
  if (where && !isPure(where)) throw jobError("a type's where can use only the record's own columns");
  const moving = where && columnsOf(where).find((index) => form?.fields[index].location?.part);
  if (moving !== undefined)
    throw jobError(`where cannot use ${schema[moving].name}, which lies in or after a table`);
  return { name, schema, form, starts: given.starts, where, carried: [] };
}

function carriedBy(
  own: DeclaredType,
  spelling: string,
  types: DeclaredType[],
): DeclaredType['carried'][number] {
  const [, name = '', column] = /^([^.]+)\.(.+)$/.exec(spelling) ?? [];
  const type = types.findIndex((other) => other.name === name && other !== own);
  if (type < 0)
    throw jobError(`${spelling} is not another type's column, such as HEAD.DAY`, {
      hint: suggest(
        name,
        types.map((other) => other.name),
      ),
    });
  const { form, schema } = types[type];
  if (form?.shape?.givesRows)
    throw jobError(`a ${name} record gives several rows, so nothing can be carried from it`);
  return { type, column: requireColumn(schema, column, name) };
}

export function declaredTypes(io: Io, options: Options, declared?: SchemaFile): DeclaredType[] {
  if (!options.recordTypes)
    return [{ name: '', schema: plainSchema(declared!), form: declared, carried: [] }];
  const entries = Object.entries(options.recordTypes);
  if (entries.length === 0) throw jobError('recordTypes names no type', { at: io.position(['recordTypes']) });
  refuseSettings(io, options, ['unchanged'], 'a read with recordTypes');
  const types = io.each(entries, ([name, given], at) =>
    io.at(['recordTypes', name], () => declaredType(io, name, given, options, at === entries.length - 1)),
  );
  return io.each(entries, ([name, { carry = [] }], at) => ({
    ...types[at],
    carried: io.at(['recordTypes', name, 'carry'], () =>
      carry.map((spelling) => carriedBy(types[at], spelling, types)),
    ),
  }));
}

/** A carried column has its type's name in front where its own is taken. */
function schemaOf({ schema, carried }: DeclaredType, types: DeclaredType[]): Schema {
  return carried.reduce((all, { type, column }) => {
    const field = types[type].schema[column];
    const name = [field.name, `${types[type].name}_${field.name}`].find((own) => indexOfColumn(all, own) < 0);
    if (name === undefined) throw jobError(`two columns would be named ${types[type].name}_${field.name}`);
    return [...all, { ...field, name }];
  }, schema);
}

/** A type that carries columns needs the records before it, so each file is then read by one task. */
export const needsWholeFiles = (types: DeclaredType[]): boolean =>
  types.some(({ carried }) => carried.length > 0);

export function typeShapes(types: DeclaredType[], inputs: InputFile[]): Source['outputs'] {
  const isAnyBranched = types.some(({ form }) => form?.shape?.givesRows);
  const shapes = types.map((type) => {
    const branched = Boolean(type.form?.shape?.givesRows);
    const [rows, reject, salvaged] = textShapes(schemaOf(type, types), inputs);
    return { rows: { ...rows, branched }, reject, salvaged: { ...salvaged, branched } };
  });
  return [
    ...shapes.flatMap(({ rows, reject, salvaged }, at) =>
      at === 0 ? [rows, { ...reject, branched: isAnyBranched }, salvaged] : [rows, salvaged],
    ),
    ...(isAnyBranched
      ? shapes.map(({ salvaged }) => ({ ...salvaged, schema: salvaged.schema.slice(0, -1) }))
      : []),
  ];
}

/** By the name of each type whose rows are a table's. */
export function tablesOf(types: DeclaredType[], links: Link[]): Map<string, TableRows> {
  const tables = new Map<string, TableRows>();
  types.forEach(({ name, form }, at) => {
    if (!form?.shape?.givesRows) return;
    const levels = form.fields.map(({ location }) => levelOf(form.shape!.steps, location!.part));
    tables.set(name, { dropped: links[droppedOutputOf(at, types.length)], levels });
  });
  return tables;
}

function levelOf(steps: Step[], part: number, level: TableRows['levels'][number] = 'record'): typeof level {
  for (const step of steps)
    if (typeof step !== 'number' && step.rows && part >= step.rows.parts[0] && part < step.rows.parts[1])
      return step.rows.isOwn ? 'row' : levelOf(step.occurrences[0], part, 'outer table');
  return level;
}

export function typeOutputs(
  types: DeclaredType[],
  links: Link[],
  policy: RejectPolicy,
  inputs: InputFile[],
): Outputs {
  const rows = types.map(({ name }, at) => {
    const [own, salvaged] = outputsOfType(at).map((index) => links[index]);
    return [name, textOutputs([own, links[1], salvaged], policy, inputs)['']];
  });
  return { ...Object.fromEntries(rows), reject: links[1] };
}

export function emptyOutputs(types: DeclaredType[]): Outputs {
  const rows = types.map((type) => [type.name, emptyLink(schemaOf(type, types))]);
  return { ...Object.fromEntries(rows), reject: emptyLink(BAD_RECORD_SCHEMA) };
}
