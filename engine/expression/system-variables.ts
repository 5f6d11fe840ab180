// The names that every expression knows: `@` variables, and DataStage's job macros.
import { hostname } from 'node:os';
import { INT32, INT64, STRING, TIMESTAMP } from '../../config/data-type.ts';
import { dateOf, partsOf, SECOND, timeOf } from '../../partitions/values/calendar.ts';
import { DAY_ZERO, FIELD_MARK, SUBVALUE_MARK, VALUE_MARK } from '../../partitions/values/codes/code.ts';
import { formatString, formatterFor } from '../../partitions/values/value-text.ts';
import type { JobContext } from '../contract/job.ts';
import { BOOLEAN, constant, type Expression, factOf } from './expression.ts';

export type JobFacts = Pick<JobContext, 'name' | 'projectName' | 'startedAt'>;

const varying = (value: string | number): Expression =>
  constant(String(value), typeof value === 'number' ? INT32 : STRING, true);

export const internalDate = (now: number): Expression => varying(dateOf(now) - DAY_ZERO);
export const internalTime = (now: number): Expression => varying(Math.floor(timeOf(now) / SECOND));

const started = (pattern: string) => (job: JobFacts) =>
  varying(formatString(formatterFor(TIMESTAMP, { pattern }), job.startedAt));

const SYSTEM_VARIABLES: Record<string, Expression | ((job: JobFacts) => Expression)> = {
  '@TRUE': constant('1', BOOLEAN),
  '@FALSE': constant('0', BOOLEAN),
  '@NULL': constant(null),
  '@NULL.STR': constant('\x80'),
  '@FM': constant(FIELD_MARK),
  '@AM': constant(FIELD_MARK),
  '@VM': constant(VALUE_MARK),
  '@SM': constant(SUBVALUE_MARK),
  '@SVM': constant(SUBVALUE_MARK),
  '@TM': constant('\xFB'),
  '@INROWNUM': factOf('inputRow', INT64),
  '@OUTROWNUM': factOf('outputRow', INT64),
  '@PARTITIONNUM': factOf('partition', INT32),
  '@NUMPARTITIONS': factOf('partitions', INT32),
  '@DATE': ({ startedAt }) => internalDate(startedAt),
  '@TIME': ({ startedAt }) => internalTime(startedAt),
  '@DAY': ({ startedAt }) => varying(partsOf(dateOf(startedAt)).day),
  '@MONTH': ({ startedAt }) => varying(partsOf(dateOf(startedAt)).month),
  '@YEAR': ({ startedAt }) => varying(partsOf(dateOf(startedAt)).year),
  DSJobName: ({ name }) => varying(name),
  DSProjectName: ({ projectName }) => varying(projectName),
  DSHostName: () => varying(hostname()),
  DSJobStartTimestamp: started('%yyyy-%mm-%dd %hh:%nn:%ss'),
  DSJobStartDate: started('%yyyy-%mm-%dd'),
  DSJobStartTime: started('%hh:%nn:%ss'),
  // As in DataStage for a job that is not run as one of several instances.
  DSJobInvocationId: varying(''),
};

export const systemVariableNames = Object.keys(SYSTEM_VARIABLES);

/** Names ignore letter case. */
export function systemVariable(name: string, job: JobFacts): Expression | undefined {
  const known = systemVariableNames.find((other) => other.toUpperCase() === name.toUpperCase());
  const found = known === undefined ? undefined : SYSTEM_VARIABLES[known];
  return typeof found === 'function' ? found(job) : found;
}
