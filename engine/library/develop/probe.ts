// A stage that the library adds to a user's job, to get at the rows of its links.
import * as z from 'zod';
import { showType } from '../../../config/data-type.ts';
import { amended, asRestageError, jobError, type RestageError } from '../../../config/diagnostics.ts';
import type { Io } from '../../io/io.ts';
import type { Definition } from '../../jobs/definition.ts';
import type { StageList } from '../../jobs/stage-list.ts';
import type { StageDefinition } from '../../stages/stage.ts';
import type { Shown } from '../stages/show.ts';
import type { LinkRows } from './types.ts';

export const PROBE = '@probe';

/** `links` are spelt as reports spell them. A `write` counts as one, if its stage has been replanned to give its rows. */
export function probeStage(links: string[], plan: (io: Io) => void): StageDefinition {
  return {
    type: PROBE,
    summary: 'Takes the rows of some links.',
    options: z.strictObject({}),
    inputs: () => links,
    isProbe: true,
    takesBlanks: true,
    ignoresPartitioning: true,
    plan: (_options, _planner, io) => (plan(io), {}),
  };
}

export function withProbe(definition: Definition): Definition {
  if (definition.kind !== 'job')
    throw jobError(`${definition.name} is a sequence, which has no rows`, { hint: 'Name one of its jobs.' });
  return { ...definition, members: { ...definition.members, [PROBE]: { type: PROBE } } };
}

/** The probe is nowhere in the user's file. */
export function withoutProbe(error: unknown): RestageError {
  return amended(asRestageError(error), ({ stage }) =>
    stage?.name === PROBE ? { stage: undefined, at: undefined } : {},
  );
}

/** For a write: what its file would have in place of an unchanged cell. */
function markerOf(list: StageList, link: string): string | undefined {
  const [stage, output] = list.endOfPath(link)!;
  const { type, options } = list.stages.get(stage)!;
  return output === '' && type.type === 'write' ? (options.unchanged as string | undefined) : undefined;
}

export function linkRows(
  list: StageList,
  link: string,
  { schema, rows }: Shown,
  hideSecrets: (text: string) => string,
): LinkRows {
  const marker = markerOf(list, link);
  return {
    link,
    columns: schema.map(({ name, type, nullable }) => ({ name, type: showType(type), nullable })),
    rows: rows.map(({ cells, unchanged }) =>
      cells.map((cell, index) =>
        marker !== undefined && unchanged.includes(index) ? marker : cell && hideSecrets(cell),
      ),
    ),
    unchanged: rows.map(({ unchanged }) => unchanged),
  };
}
