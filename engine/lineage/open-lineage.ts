// A job's lineage in the terms of OpenLineage 2-0-2.
import { createRequire } from 'node:module';
import { showType } from '../../config/data-type.ts';
import type { Schema } from '../../config/schema.ts';
import type { Use } from '../logical/influence.ts';
import type { Input, JobLineage, Target } from './job-lineage.ts';
import { databaseOf, type Place } from './places.ts';

const SPEC = 'https://openlineage.io/spec';
const PRODUCER = `pkg:generic/restage@${(createRequire(import.meta.url)('#package') as { version: string }).version}`;

const FACETS = {
  schema: ['1-2-0', 'SchemaDatasetFacet'],
  columnLineage: ['1-2-0', 'ColumnLineageDatasetFacet'],
  outputStatistics: ['1-0-2', 'OutputStatisticsOutputDatasetFacet'],
  errorMessage: ['1-0-1', 'ErrorMessageRunFacet'],
} as const;

const TRANSFORMATIONS: Record<Use, [type: string, subtype: string]> = {
  copy: ['DIRECT', 'IDENTITY'],
  compute: ['DIRECT', 'TRANSFORMATION'],
  aggregate: ['DIRECT', 'AGGREGATION'],
  filter: ['INDIRECT', 'FILTER'],
  match: ['INDIRECT', 'JOIN'],
  group: ['INDIRECT', 'GROUP_BY'],
  sort: ['INDIRECT', 'SORT'],
};

/** For each scheme of ours: OpenLineage's, and its usual port. */
const SERVERS: Record<string, [scheme: string, port: number]> = {
  postgresql: ['postgres', 5432],
  postgres: ['postgres', 5432],
  mysql: ['mysql', 3306],
  mariadb: ['mysql', 3306],
  kafka: ['kafka', 9092],
};

function facet(name: keyof typeof FACETS, content: object): object {
  const [version, title] = FACETS[name];
  return {
    [name]: {
      _producer: PRODUCER,
      _schemaURL: `${SPEC}/facets/${version}/${title}.json#/$defs/${title}`,
      ...content,
    },
  };
}

/** By OpenLineage's naming conventions. A query's text may hold anything, so it is named after its stage. */
function datasetOf({ kind, name: given, written, address, connection, server }: Place): {
  namespace: string;
  name: string;
} {
  if (kind === 'file') {
    const [, bucket = 'file', path] = /^(?:(s3:\/\/[^/]+)\/)?(.*)$/s.exec(given)!;
    return { namespace: bucket, name: path };
  }
  const name = kind === 'query' ? written : given.replaceAll('"', '');
  if (address?.scheme === 'sqlite') return { namespace: `sqlite://${server}`, name };
  const [scheme, port] = SERVERS[address?.scheme ?? ''] ?? [];
  if (!address || !scheme) return { namespace: `${address?.scheme ?? 'connection'}://${connection}`, name };
  const namespace = `${scheme}://${address.hosts.split(',')[0].replace(/(?<!:\d+)$/, `:${port}`)}`;
  if (kind !== 'table') return { namespace, name };
  const above = scheme === 'postgres' ? [databaseOf(address), 'public'] : [databaseOf(address)];
  const parts = (scheme === 'postgres' && !given.includes('"') ? name.toLowerCase() : name).split('.');
  return { namespace, name: [...above.slice(0, above.length + 1 - parts.length), ...parts].join('.') };
}

const schemaFacet = (columns?: Schema): object | undefined =>
  columns && facet('schema', { fields: columns.map(({ name, type }) => ({ name, type: showType(type) })) });

function inputField({ source, column, use }: Input): object {
  const [type, subtype] = TRANSFORMATIONS[use];
  return { ...datasetOf(source.place), field: column, transformations: [{ type, subtype }] };
}

function outputOf({ place, columns, rowInputs }: Target, rowCount?: number): object {
  const fields = columns?.map(({ name, inputs }) => [name, { inputFields: inputs.map(inputField) }]);
  const lineage =
    fields &&
    facet('columnLineage', { fields: Object.fromEntries(fields), dataset: rowInputs.map(inputField) });
  return {
    ...datasetOf(place),
    facets: { ...schemaFacet(columns), ...lineage },
    outputFacets: rowCount === undefined ? {} : facet('outputStatistics', { rowCount }),
  };
}

export interface RunFacts {
  eventType: 'START' | 'COMPLETE' | 'FAIL' | 'ABORT';
  runId: string;
  job: { namespace: string; name: string };
  /** By link. */
  rows?: Record<string, number>;
  error?: string;
}

export function runEvent(
  { eventType, runId, job, rows, error }: RunFacts,
  { sources, targets }: JobLineage,
): object {
  return {
    ...{ eventType, eventTime: new Date().toISOString(), producer: PRODUCER, job },
    schemaURL: `${SPEC}/2-0-2/OpenLineage.json#/$defs/RunEvent`,
    run: {
      runId,
      facets:
        error === undefined
          ? {}
          : facet('errorMessage', { message: error, programmingLanguage: 'JAVASCRIPT' }),
    },
    inputs: sources.map(({ place, columns }) => ({
      ...datasetOf(place),
      facets: { ...schemaFacet(columns) },
    })),
    outputs: targets.map((target) => outputOf(target, rows?.[target.stage.name])),
  };
}
