// What the settings of a read say about its columns.
import { namesOf, sameName, type Schema } from '../../config/schema.ts';
import type { Stage } from '../jobs/stage-list.ts';
import { mentions } from './places.ts';

interface Settings {
  where?: string;
  tablePartition?: object;
  recordTypes?: Record<string, { starts?: string; where?: string; carry?: string[] }>;
}

/** A column that is carried from another type of record as TYPE_COLUMN gets back the name that it has in the file. */
export function withOwnNames({ options }: Stage, schema: Schema): Schema {
  const carried = Object.values((options as Settings).recordTypes ?? {}).flatMap(({ carry = [] }) => carry);
  return schema.map((field) => {
    const own = carried.find((spelling) => sameName(spelling.replace('.', '_'), field.name));
    return own ? { ...field, name: own.slice(own.indexOf('.') + 1) } : field;
  });
}

/** The columns that decide which rows a read gives, or to which of its outputs a record goes. */
export function filtersOf({ options }: Stage, schemas: Record<string, Schema>): string[] {
  const { where, tablePartition = {}, recordTypes = {} } = options as Settings;
  const types = Object.entries(recordTypes);
  const conditions = [where, ...Object.keys(tablePartition), ...types.map(([, type]) => type.where)]
    .join(' ')
    .trim();
  const named = conditions ? namesOf(Object.values(schemas).flat()) : [];
  const firsts = types.flatMap(([type, { starts }]) => (starts && schemas[type]?.[0].name) || []);
  return [...named.filter((name) => mentions(conditions, name)), ...firsts];
}
