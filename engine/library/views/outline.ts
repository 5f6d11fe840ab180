// The stages or steps of a definition and what joins them, with no input read and no parameter needed.
import * as z from 'zod';
import { settingsIn } from '../../../config/document.ts';
import { bindParameters, mergeDeclarations, type ParameterValue } from '../../../config/parameters.ts';
import { Unknown } from '../../../config/unknown.ts';
import { names } from '../../../config/options.ts';
import type { Definition } from '../../jobs/definition.ts';
import { orUndefined } from '../../../config/or-undefined.ts';
import { linkName, STAGE_TYPES, StageList } from '../../jobs/stage-list.ts';
import { STEP_KINDS, stepOptions } from '../../jobs/steps/steps.ts';
import type { StageDefinition } from '../../stages/stage.ts';
import { gapsAmong, unreadyJobs } from './gaps.ts';
import type { Outline, OutlineEdge, OutlineGap, OutlineNode } from './types.ts';

type Settings = Record<string, unknown>;

/** It is taken as it is written, so it holds no parameter's value. */
function detailOf(settings: Settings): string | undefined {
  const { path, table, topic, use, job, wait, command, key } = settings;
  const file = path ?? use ?? job ?? wait;
  if (typeof file === 'string') return file.startsWith('/dev/') ? file : file.split('/').findLast(Boolean);
  if (command) return String([command].flat()[0]).split(' ')[0];
  const words = [table ?? topic ?? key].flat().filter((name) => typeof name === 'string');
  return words.join(', ') || undefined;
}

/** An unknown value does not suit every setting, and only the links matter here. */
const lenientTypes = () =>
  STAGE_TYPES.map((type) => ({
    ...type,
    options: z.object(
      Object.fromEntries(
        Object.entries(type.options.shape).map(([name, own]) => [name, own.catch(undefined)]),
      ),
    ),
  }));

/** For a stage of no known type, as an import leaves where it has a gap. */
const UNKNOWN_TYPE: StageDefinition = {
  type: '',
  summary: '',
  options: z.object({ from: names().catch([]) }),
  inputs: ({ from }) => from as string[],
  plan: () => ({}),
};

/** An outline has `gaps` only if there are some. */
const withGaps = (outline: Outline, gaps: OutlineGap[]): Outline =>
  gaps.length > 0 ? { ...outline, gaps } : outline;

function jobOutline(definition: Definition): Outline {
  const declarations = [...mergeDeclarations(definition.parameters).values()].map((own) => ({
    ...own,
    value: own.value ?? (own.choices ? '' : String(new Unknown())),
  }));
  const parameters = bindParameters(declarations, new Map(), definition.clock);
  const list = new StageList(
    { ...definition, onUnknown: () => () => undefined },
    parameters,
    lenientTypes(),
    UNKNOWN_TYPE,
  );
  const membersOf = (members: Settings, parent?: string): OutlineNode[] =>
    Object.entries(members).flatMap(([label, value]) => {
      const [id, settings] = [parent === undefined ? label : `${parent}/${label}`, settingsIn(value)];
      const type = list.stages.get(id)?.type.type || String(settings.type ?? '');
      return [
        { id, label, type, detail: detailOf(settings), parent },
        ...membersOf(list.containers.get(id)?.members ?? {}, id),
      ];
    });
  const isWhole = (name: string): boolean => !list.stages.get(name)?.partOf;
  const joins = [...list.stages.values()].flatMap((stage) =>
    stage.inputs.flatMap((link): OutlineEdge[] => {
      // A link that leads nowhere is left out: `check` tells of it.
      const end = orUndefined(() => list.endOf(stage.level, link, undefined));
      if (!end || ![stage.name, end[0]].every(isWhole)) return [];
      const [from, output] = end;
      const isReject = output === 'reject' || undefined;
      return [{ from, to: stage.name, link: linkName(end), label: output || undefined, isReject }];
    }),
  );
  const members = membersOf(definition.members);
  const inner = [...list.containers].flatMap(([id, level]) =>
    level.path.length === 0 ? gapsAmong(members, level.definition.document, id) : [],
  );
  return withGaps({ members, joins }, [...gapsAmong(members, definition.document), ...inner]);
}

function stepsOutline(steps: Settings, parent?: string): Outline {
  const idOf = (name: string): string => (parent === undefined ? name : `${parent}/${name}`);
  const outline: Outline = { members: [], joins: [] };
  for (const [label, value] of Object.entries(steps)) {
    const [id, settings] = [idOf(label), settingsIn(value)];
    const type = Object.keys(STEP_KINDS).find((kind) => kind in settings) ?? 'join';
    const notes = [detailOf(settings), 'forEach' in settings && 'for each', settings.handler && 'handler'];
    const inner = stepsOutline(settingsIn(settings.steps), id);
    outline.members.push(
      { id, label, type, detail: notes.filter(Boolean).join(', ') || undefined, parent },
      ...inner.members,
    );
    outline.joins.push(...inner.joins);
    for (const [other, trigger] of stepOptions.shape.after.safeParse(settings.after).data ?? [])
      if (Object.hasOwn(steps, other))
        outline.joins.push({
          from: idOf(other),
          to: id,
          label: trigger === 'ok' ? undefined : trigger,
          isReject: trigger === 'failed' || undefined,
        });
  }
  return outline;
}

export function outlineOf(definition: Definition): Outline {
  if (definition.kind === 'job') return jobOutline(definition);
  const { members, document, folder, isDraft } = definition;
  const outline = stepsOutline(members);
  const inherited = isDraft ? unreadyJobs(members, folder) : [];
  return withGaps(outline, [...gapsAmong(outline.members, document), ...inherited]);
}

/** Each stage of a job, with the names of the links that it reads. `values` go over the parameters' defaults. */
export function stagesWithInputs(definition: Definition, values: Record<string, ParameterValue>) {
  const defaults = [...mergeDeclarations(definition.parameters).values()].map(
    ({ name, value }) => [name, value ?? '1'] as const,
  );
  const list = new StageList(definition, new Map([...defaults, ...Object.entries(values)]));
  return [...list.stages.values()].map(({ name, type: { type }, level, inputs }) => ({
    name,
    type,
    inputs: inputs.map((link) => linkName(list.endOf(level, link, undefined) ?? [link, ''])),
  }));
}
