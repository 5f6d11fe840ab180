// What jobs, containers and sequences share while they are converted: parameters, expressions, gaps and notes.
import { RestageError } from '../../../config/diagnostics.ts';
import { referencesIn } from '../../../config/parameters.ts';
import { CENTURY_BREAK } from '../../../partitions/values/codes/date-code.ts';
import { COMMENT, compact, type Converted, type Gap, KEYWORD, type Settings } from '../converted.ts';
import { isBuiltIn, literal } from './basic/expressions.ts';
import { descriptionOf, nameOf } from './block.ts';
import type { Design } from './design.ts';
import {
  declaredParameters,
  defaultOf,
  isSecretName,
  isWindowsPath,
  makeSecret,
  PARAMETER,
  parameterIn,
  setsOf,
} from './parameters.ts';
import { passwordsIn, withoutPasswords } from './passwords.ts';
import { numberedName, plainName, type Repository } from './repository.ts';
import { convertRoutine } from './routines.ts';

/** What a name in an expression becomes, or undefined if it is not the resolver's. */
export type Resolve = (name: string) => string | undefined;

const TOKEN = /'[^']*'|"[^"]*"|\d[\d.]*(?:[eE][-+]?\d+)?|(#?[$@]?[\p{L}_][\p{L}\p{N}_$.]*#?)(\s*\()?|\s+/gu;
const MACRO = /^(@|DS(Job|Project|Host)(Name|Start(Timestamp|Date|Time)|InvocationId)$)/;

export class Conversion {
  readonly design: Design;
  readonly repository: Repository;
  readonly params: Settings;
  /** The stage or activity that is being converted. Gaps start with its name. */
  place = '';
  /** The jobs and containers that it uses. */
  readonly uses = new Set<Design>();
  /** The names of the stages or activities that have gaps. */
  readonly placesWithGaps = new Set<string>();
  readonly #routines: Settings = {};
  readonly #called = new Set<string>();
  readonly #gaps = new Map<string, Gap>();
  readonly #notes = new Set<string>();

  constructor(design: Design, repository: Repository) {
    this.design = design;
    this.repository = repository;
    this.params = declaredParameters(design.root, repository.mapPath);
    for (const name of design.dangling) this.gap('stage', 'a loose link', `the link ${name} lacks an end`);
  }

  gap(kind: Gap['kind'], name: string, problem: string): void {
    const detail = withoutPasswords(this.place ? `${this.place}: ${problem}` : problem);
    this.#gaps.set(detail, { kind, name, detail });
    this.placesWithGaps.add(this.place);
  }

  note(text: string): void {
    this.#notes.add(text);
  }

  /** Declares a parameter in the place of a password that the design spells out, and gives its name. */
  addSecret(about: string, isInEnvironment = false): string {
    const own = plainName([this.place, about.replace(/^\$/, '')].filter(Boolean).join('_'));
    // All jobs share the environment, and the shell's names are in ASCII.
    const stem = isInEnvironment ? `$${`${this.design.name}_${own}`.replace(/\W|^\d/g, '_')}` : own;
    const name = numberedName(stem, (other) => Object.hasOwn(this.params, other));
    this.params[name] = { secret: true };
    const how = isInEnvironment ? `in the environment's ${name.slice(1)}` : `as the parameter ${name}`;
    this.note(`a password was left out: give it ${how}`);
    return name;
  }

  /** Takes the passwords out of a command or SQL. A parameter whose default is one of its passwords becomes a secret. */
  withoutPasswords(code: string, replacement: (before: string) => string, isSql = false): string {
    for (const { text } of passwordsIn(code, isSql)) {
      const name = /^#([^#]+)#$/.exec(text)?.[1];
      if (name && defaultOf(this, name)) makeSecret(this, name);
    }
    return withoutPasswords(code, replacement, isSql);
  }

  /** Whether the job has this parameter. A set's member that was not exported is declared, with no value. */
  hasParameter(name: string): boolean {
    if (Object.hasOwn(this.params, name)) return true;
    const [setName, member] = name.split('.');
    if (!member || !setsOf(this.design).includes(setName)) return false;
    const set = this.repository.parameterSets.get(setName);
    if (parameterIn(set, member)) return true;
    this.params[name] = isSecretName(member) ? { secret: true } : null;
    if (set) this.note(`the parameter set ${setName} was exported without ${member}, which has no value`);
    else this.note(`the parameter set ${setName} was not exported, so its parameters have no values`);
    return true;
  }

  /** A setting, in which #NAME# stands for a parameter. `resolve` may give the restage name of another. */
  text(raw: string, resolve?: Resolve): string {
    return raw.replace(new RegExp(PARAMETER, 'gu'), (whole, name: string) => {
      const own = resolve?.(name);
      if (own) return `#${own}#`;
      if (!this.hasParameter(name)) this.gap('parameter', name, `there is no parameter ${name}`);
      return whole;
    });
  }

  path(raw: string, resolve?: Resolve): string {
    const path = this.repository.mapPath(this.text(raw.trim(), resolve));
    if (isWindowsPath(path)) this.note('it has Windows paths, which --map can rewrite');
    return path.replaceAll('\\', '/');
  }

  /** `isHidden` tells whether a column or a variable would hide a parameter of that name. */
  expression(raw: string, resolve: Resolve, isHidden: (name: string) => boolean = () => false): string {
    const rename = (whole: string, word?: string, bracket?: string): string => {
      // What a sequence hands to a job or a command may still name a parameter.
      if (word === undefined && this.design.kind !== 'sequence' && referencesIn(whole).length > 0)
        return literal(whole.slice(1, -1));
      if (word === undefined) return whole.trim() || ' ';
      // # is also the operator for "not equal".
      const [, before, name, after] = /^#.*#$/.test(word)
        ? ['', '', word.slice(1, -1), '']
        : /^(#?)(.*?)(#?)$/.exec(word)!;
      const spaced = (own: string): string => (before && '<> ') + own + (after && ' <> ') + (bracket ?? '');
      if (KEYWORD.test(name)) return spaced(name);
      if (bracket && !after) return spaced(this.callee(name));
      const own = resolve(name);
      if (own !== undefined) return spaced(own);
      if (this.hasParameter(name)) return spaced(isHidden(name) ? `#${name}#` : name);
      if (!MACRO.test(name))
        this.gap('expression', name, `there is no column, variable or parameter ${name}`);
      return spaced(name);
    };
    return raw.replace(TOKEN, rename).trim();
  }

  /** The name by which to call a function, a routine or a transform. The last two join the job's routines.
   * With `output`, the routine gives what it leaves in that. */
  callee(given: string, output?: string): string {
    const { CenturyBreakYear } = this.design.root.values;
    if (/^(Iconv|Conversion)$/i.test(given) && Number(CenturyBreakYear || CENTURY_BREAK) !== CENTURY_BREAK)
      this.gap(
        'property',
        'CenturyBreakYear',
        `its century breaks at ${CenturyBreakYear}, but ${given} reads two-digit years with a break at ${CENTURY_BREAK}`,
      );
    const record = this.repository.routines.get(given.replace(/^DSU\./, '').toLowerCase());
    if (isBuiltIn(given)) return given;
    const name = ((record?.values.Identifier ?? given) + (output ? `_${output}` : '')).replace(/[.$]/g, '_');
    if (!record)
      this.gap(
        'routine',
        given,
        `the routine or function ${given} is neither built in nor among the exports`,
      );
    if (!record || this.#called.has(name)) return name;
    this.#called.add(name);
    const parameters = (record.lists.Arguments ?? []).map(nameOf);
    const { Source, Definition = '' } = record.values;
    const argument: Resolve = (own) => parameters.find((parameter) => parameter === own);
    const definition = Definition.replace(/%(\w+)%/g, (whole, own: string) => argument(own) ?? whole);
    const result = Source
      ? convertRoutine(name, parameters, Source, output)
      : definition
        ? { settings: { dialect: 'server', expr: this.expression(definition, argument) } }
        : { reason: 'the export has no source for it' };
    if ('reason' in result) {
      this.gap('routine', given, `the routine ${given} cannot be converted: ${result.reason}`);
      return name;
    }
    this.#routines[`${name}(${parameters.join(', ')})`] = result.settings;
    const code = JSON.stringify(Object.values(result.settings)).replace(/'[^']*'|\\".*?\\"/g, '');
    for (const [, inner] of code.matchAll(/(?<![\p{L}\p{N}_$.])[\p{N}$.]*([\p{L}_][\p{L}\p{N}_$.]*)\s*\(/gu))
      if (!KEYWORD.test(inner)) this.callee(inner);
    return name;
  }

  /** Converts one stage or activity. An error in its design becomes a gap, and does not stop the rest. */
  attempt(place: string, work: () => void): void {
    this.place = place;
    try {
      work();
    } catch (error) {
      if (!(error instanceof RestageError)) throw error;
      this.gap('stage', 'a faulty design', error.diagnostics[0].message);
    }
    this.place = '';
  }

  /** `body` has the stages or the steps. */
  finish(body: Settings): Converted & { uses: Set<Design> } {
    const { name, kind, isContainer, root, annotations } = this.design;
    const gaps = [...this.#gaps.values()];
    // A parameter that nothing reads need not be given. But a sequence passes all of its own to its jobs.
    const used = JSON.stringify([body, this.#routines, this.repository.connections]);
    const passesOn = kind === 'sequence' || this.uses.size > 0;
    for (const [own, declaration] of Object.entries(this.params) as [string, Settings | null][])
      if (!passesOn && typeof declaration === 'object' && !used.includes(own.replace('$', '')))
        this.params[own] = declaration ? { default: '', ...declaration } : '';
    const comment = [descriptionOf(root), ...annotations].filter(Boolean).join('\n\n');
    const head = compact({
      missing: gaps.map(({ detail }) => detail),
      dialect: kind === 'parallel' ? undefined : 'server',
      params: this.params,
      routines: this.#routines,
    });
    return {
      name,
      kind: isContainer ? 'container' : kind === 'sequence' ? kind : 'job',
      content: { ...head, ...body, [COMMENT]: comment },
      gaps,
      uses: this.uses,
      notes: [...this.#notes],
    };
  }
}
