import { type DataType, showType } from './data-type.ts';
import { jobError, suggest } from './diagnostics.ts';

// Descriptors store these two words.
/** A cell that is marked as unchanged keeps its value. */
export const VALUE_KEPT = 'beside';
/** It may have none, because it came from a change file. */
export const VALUE_MISSING = 'hollow';

export interface Field {
  name: string;
  type: DataType;
  nullable: boolean;
  /** Set where cells may be marked as unchanged. */
  mask?: typeof VALUE_KEPT | typeof VALUE_MISSING;
}

export type Schema = Field[];

export function sameName(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}

/** A column's index, or -1. Names ignore letter case. */
export function indexOfColumn(schema: Schema, name: string): number {
  const wanted = name.toLowerCase();
  return schema.findIndex((field) => field.name.toLowerCase() === wanted);
}

export function requireColumn(schema: Schema, name: string, link?: string): number {
  const index = indexOfColumn(schema, name);
  if (index >= 0) return index;
  throw jobError(`there is no column ${name}${link ? ` in ${link}` : ''}`, {
    hint: suggest(name, namesOf(schema)),
  });
}

export function namesOf(schema: Schema): string[] {
  return schema.map(({ name }) => name);
}

export function allColumns(schema: Schema): number[] {
  return schema.map((_, index) => index);
}

/** The first name that stands twice. */
export function repeatedName(names: string[]): string | undefined {
  const seen = new Set<string>();
  return names.find((name) => seen.size === seen.add(name.toLowerCase()).size);
}

export function showField({ name, type, nullable }: Field): string {
  return `${name}: ${nullable ? 'nullable ' : ''}${showType(type)}`;
}

/** In the syntax of a schema file. */
export function showSchema(schema: Schema): string {
  const spelt = (name: string): string =>
    /^[\p{L}\p{N}_$#.+-]+$/u.test(name) ? name : `"${name.replace(/["\\]/g, '\\$&')}"`;
  return `record\n( ${schema.map((field) => `${showField({ ...field, name: spelt(field.name) })};\n`).join('  ')})\n`;
}

/** Without whatever else the object carries. */
export function plainField({ name, type, nullable, mask }: Field): Field {
  return { name, type, nullable, mask };
}

/** The mask of a column that is a function of columns with these masks. */
export function derivedMask(masks: Field['mask'][]): Field['mask'] {
  if (masks.length === 0 || masks.includes(undefined)) return undefined;
  return masks.includes(VALUE_MISSING) ? VALUE_MISSING : VALUE_KEPT;
}

/** The mask of a column whose cells come from any of these. */
export function eitherMask(...fields: Field[]): Field['mask'] {
  return derivedMask(fields.flatMap(({ mask }) => mask ?? []));
}
