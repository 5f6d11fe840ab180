// Where a routine, a shared container or a key domain is used. It goes by the jobs' text, so it needs no columns.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { jobError, type Position, suggest } from '../../../config/diagnostics.ts';
import type { Path } from '../../../config/document.ts';
import { orUndefined } from '../../../config/or-undefined.ts';
import { fillInConstant, type Parameters, valueNamed } from '../../../config/parameters.ts';
import { type Dialect, findProject } from '../../../config/project.ts';
import { sameName } from '../../../config/schema.ts';
import { domainNames } from '../../../partitions/stores/key-domain.ts';
import { parseExpression, type Syntax } from '../../expression/syntax.ts';
import { type Definition, jobNameOf } from '../../jobs/definition.ts';
import type { LineageOptions } from './index.ts';
import { ProjectLineage } from './project.ts';
import type { Usage } from './types.ts';

type Found = Pick<Usage, 'kind' | 'through'> & { name: string };
type Call = Syntax & { kind: 'call' };

const routineName = ({ head }: { head: string }): string => head.split('(')[0].trim();

const callsIn = (syntax: Syntax): Call[] =>
  syntax.kind === 'call' ? [syntax, ...syntax.args.flatMap(callsIn)] : [];

/** In text that is more than an expression, such as `count(distinct F(x))`, any name before a bracket may be a call. */
function callsInText(text: string, dialect: Dialect): Pick<Call, 'name' | 'args'>[] {
  const syntax = orUndefined(() => parseExpression(text, dialect, (message) => jobError(message)));
  if (syntax) return callsIn(syntax);
  return [...text.matchAll(/([\p{L}\p{N}_.$]+)\(/gu)].map(([, name]) => ({ name, args: [] }));
}

function usedBy(
  text: string,
  definition: Definition,
  parameters: Parameters,
  above: string[] = [],
  dialect = definition.dialect,
): Found[] {
  if (!text.includes('(')) return [];
  const [through] = above;
  return callsInText(text, dialect).flatMap(({ name, args: [first] }): Found[] => {
    const routine = definition.routines.findLast((own) => sameName(routineName(own), name));
    if (routine && !above.includes(routineName(routine))) {
      const inner = [routine, ...routine.variables].flatMap(({ body }) =>
        usedBy(body, definition, parameters, [...above, routineName(routine)], routine.dialect),
      );
      return [{ kind: 'routine', name: routineName(routine), through }, ...inner];
    }
    if (!/^(SurrogateKey|KeyMgtGetNextValue(Concurrent)?)$/i.test(name) || !first || first.kind === 'call')
      return [];
    const domain =
      first.kind === 'string'
        ? fillInConstant(first.text, parameters, () => undefined)
        : valueNamed(parameters, first.text);
    return domain === undefined ? [] : [{ kind: 'domain', name: String(domain), through }];
  });
}

function textsIn(settings: unknown, path: Path = []): [Path, string][] {
  if (typeof settings === 'string') return [[path, settings]];
  if (typeof settings !== 'object' || settings === null) return [];
  return Object.entries(settings).flatMap(([key, value]) =>
    textsIn(value, [...path, Array.isArray(settings) ? Number(key) : key]),
  );
}

/** `name` is a routine's or a domain's, or a container's file. */
export async function findUses(
  name: string,
  { folder = '.', env, signal }: LineageOptions = {},
): Promise<{ uses: Usage[]; blindSpots: string[] }> {
  const { jobs, sequences, project, blindSpots, session } = await ProjectLineage.open(
    findProject(folder, env),
    signal,
  );
  const all: (Usage & Found)[] = [];
  const add = (found: Found[], member: string, at?: Position): void =>
    void all.push(...found.map((own) => ({ ...own, member, file: at!.file, line: at!.line })));

  for (const { list, bound } of jobs) {
    const job = bound.definition.name;
    for (const { name: stage, type, options, level, position } of list.stages.values())
      for (const [path, text] of textsIn(options)) {
        const isDomain = path.at(-1) === 'domain' && ['keygen', 'scd'].includes(type.type);
        add(
          isDomain ? [{ kind: 'domain', name: text }] : usedBy(text, level.definition, level.parameters),
          `${job}/${stage}`,
          position(path),
        );
      }
    for (const [stage, { definition, outer, at }] of list.containers)
      if (definition !== outer!.definition)
        add([{ kind: 'container', name: definition.file! }], `${job}/${stage}`, at);
  }
  for (const definition of [...sequences, ...jobs.map(({ bound }) => bound.definition)]) {
    const { steps, userStatus } = definition.settings;
    for (const [path, text] of textsIn({ steps, userStatus }))
      add(
        usedBy(text, definition, new Map()),
        `${definition.name}/${String(path[1] ?? path[0])}`,
        definition.document.position(path),
      );
  }

  const isMeant = (own: Found): boolean =>
    own.kind === 'container'
      ? own.name === resolve(folder, name) || jobNameOf(own.name) === jobNameOf(name)
      : sameName(own.name, name);
  const uses = all.filter(isMeant).map(({ name: _name, ...usage }) => usage);
  const declared = [...project.routines, ...jobs.flatMap(({ bound }) => bound.definition.routines)].map(
    routineName,
  );
  const exists =
    [...declared, ...domainNames(project.stateFolder)].some((own) => sameName(own, name)) ||
    existsSync(resolve(folder, name));
  if (uses.length === 0 && !exists && blindSpots.size === 0)
    throw jobError(`the project has no routine, container or key domain ${name}`, {
      hint: suggest(name, new Set([...declared, ...all.map((own) => jobNameOf(own.name))])),
    });
  return {
    uses: [...new Map(uses.map((usage) => [JSON.stringify(usage), usage])).values()],
    blindSpots: [...blindSpots].map((text) => session.secrets.hide(text)),
  };
}
