// The Transformer of parallel and server jobs: variables, a loop, constraints and derivations.
import { columnName, compact, type Settings } from '../converted.ts';
import { type Block, metaValue } from './block.ts';
import { type Column, type DeclaredColumn, named, schemaType, typeOf } from './columns.ts';
import type { Resolve } from './conversion.ts';
import { dataLinksOf, type Link, type Stage } from './design.ts';
import type { Flow, Rows } from './flow.ts';
import { columnOf, type Derived, fromColumn, outputName, projection, sendRejects } from './mapping.ts';
import { type Assignment, noteOverflows } from './narrowing.ts';
import { withConversions } from './parallel/typing.ts';
import { asNumber, requireValue } from './parameters.ts';
import { plainName } from './repository.ts';

/** The first release that lets a null into an expression. */
const NULLS_RELEASE = 8.5;
const LOGS_ONLY = /^SetCustom(Summary|Instance)Info$/;

class Transformer {
  readonly assignments: Assignment[] = [];
  readonly #flow: Flow;
  readonly #rows: Rows;
  readonly #resolveInput: Resolve;
  readonly #isTyped: boolean;
  /** By DataStage's names. Each has the name that it takes here, where it must not hide a column. */
  readonly #variables = new Map<string, Column>();

  constructor(flow: Flow, rows: Rows, resolveInput: Resolve, { lists }: Block) {
    [this.#flow, this.#rows, this.#resolveInput] = [flow, rows, resolveInput];
    this.#isTyped = flow.design.kind === 'parallel';
    for (const variable of [...(lists.StageVars ?? []), ...(lists.LoopVars ?? [])]) {
      const given = variable.values.Name ?? '';
      let name = plainName(given);
      while (named([...rows.columns, ...this.#variables.values()], name)) name += '_var';
      this.#variables.set(given, { name, type: typeOf(variable).replace(/\[max=\d+]/, ''), nullable: true });
    }
  }

  /** `target` is the column or variable which takes the value. */
  expression(raw: string | undefined, target?: Column): string | undefined {
    if (!raw?.trim()) return undefined;
    const resolve: Resolve = (name) => {
      const variable = this.#variables.get(name);
      if (variable) return columnName(variable.name);
      return this.#resolveInput(name) ?? (this.#isTyped ? asNumber(this.#flow, name) : undefined);
    };
    const known = [...this.#variables.values(), ...this.#rows.columns];
    // A rejected record is text already.
    const plain = raw.replace(
      /\bRawToString\s*\(\s*(\w+\.(\w+))\s*\)/gi,
      (whole, value: string, name: string) =>
        named(this.#rows.columns, name)?.type === 'string' ? value : whole,
    );
    const text = this.#flow.expression(plain, resolve, (name) =>
      Boolean(this.#rows.isOpen || named(known, name)),
    );
    if (!this.#isTyped) return text;
    if (target && !/^(string|raw)/.test(target.type!) && !named(known, text)) requireValue(this.#flow, text);
    const converted = withConversions(this.#flow, text, known, target?.type);
    if (target)
      for (const from of converted.extents) this.assignments.push([target.name, from, target.type!]);
    return converted.text;
  }

  variables(records: Block[] = []): Settings {
    const declaration = ({ values }: Block): [string, unknown] => {
      const variable = this.#variables.get(values.Name ?? '')!;
      const { name, type } = variable;
      const start = values.InitialValue?.replace(/^\s*(''|"")\s*$/, '');
      const [expr, initial] = [values.Expression, start].map((own) => this.expression(own, variable));
      const blank =
        !this.#isTyped || type === 'string' ? "''" : /^(date|time)/.test(type!) ? 'SetNull()' : '0';
      const isDefault = initial === undefined || initial === blank;
      const own = compact({
        expr: expr ?? (isDefault ? blank : initial),
        type: this.#isTyped ? type : undefined,
        initial: expr === undefined || isDefault ? undefined : initial,
      });
      return [name, Object.keys(own).length === 1 ? own.expr : own];
    };
    return Object.fromEntries(records.map(declaration));
  }

  output(link: Link, dropsNulls: boolean): Rows & { settings: Settings } {
    const derive = (column: DeclaredColumn): Derived => {
      const expr = this.expression(column.derivation, column);
      if (expr === undefined) return fromColumn(columnOf(this.#flow, this.#rows, column.name));
      const source = this.#rows.columns.find(({ name }) => columnName(name) === expr);
      return { expr, source: dropsNulls && source?.nullable && !column.nullable ? undefined : source };
    };
    const typed = (column: DeclaredColumn): string | undefined => {
      if (!this.#isTyped) return undefined;
      return dropsNulls && !column.nullable ? `not nullable ${column.type}` : schemaType(column);
    };
    const declared = this.#isTyped
      ? link
      : { ...link, columns: link.columns.map((own) => ({ ...own, type: 'string' })) };
    const { settings, columns, isOpen } = projection(declared, this.#rows, derive, typed, false);
    const { Constraint, Reject } = link.start.values;
    const condition = { otherwise: Reject === '1' || undefined, where: this.expression(Constraint) };
    return { link: '', columns, isOpen, settings: compact({ ...condition, ...settings }) };
  }
}

/** `resolveInput` gives the column of `rows` that a name such as LINK.COLUMN stands for. */
export function addTransformer(stage: Stage, flow: Flow, rows: Rows, resolveInput: Resolve): void {
  const { lists } = stage.record;
  const transformer = new Transformer(flow, rows, resolveInput, stage.record);
  const isOld = metaValue(stage.record, 'OldNullHandling') === '1' || flow.design.release < NULLS_RELEASE;
  const dropsNulls = flow.design.kind === 'parallel' && isOld;
  for (const { values } of lists.StageTriggers ?? []) {
    const { RoutineName = '' } = values;
    if (LOGS_ONLY.test(RoutineName))
      flow.note(`${stage.name} does not call ${RoutineName}, which only writes to DataStage's log`);
    else flow.gap('routine', RoutineName, `it calls ${RoutineName} before or after its rows`);
  }
  for (const [list, records = []] of Object.entries(lists))
    if (!/^(StageVars|LoopVars|LoopCondition)$/.test(list) && records.some(({ values }) => values.Expression))
      flow.gap('property', `${stage.type} ${list}`, `its list ${list} is not supported`);
  const links = dataLinksOf(stage);
  const outputs = links.map((link) => transformer.output(link, dropsNulls));
  const names = links.map(outputName);
  const isSingle = links.length === 1 && !outputs[0].settings.otherwise;
  const condition = transformer.expression(lists.LoopCondition?.[0]?.values.Expression);
  const name = flow.add(stage, {
    type: 'transform',
    from: rows.link,
    vars: transformer.variables(lists.StageVars),
    loop: condition && compact({ while: condition, vars: transformer.variables(lists.LoopVars) }),
    ...(isSingle
      ? outputs[0].settings
      : { outputs: Object.fromEntries(names.map((own, index) => [own, outputs[index].settings])) }),
  });
  links.forEach((link, index) => {
    const own = isSingle ? name : `${name}.${names[index]}`;
    flow.send(link, { ...outputs[index], link: own });
    const abortAfter = Number(link.start.values.RowLimit ?? 0);
    if (abortAfter > 0) flow.limit(own, abortAfter - 1);
  });
  noteOverflows(flow, transformer.assignments);
  if (!sendRejects(flow, stage, name, rows) && dropsNulls) flow.setAside(name);
}

/** Resolves LINK.COLUMN, where the link's rows are those of the stage. */
export function columnsOfLink(flow: Flow, link: Link, rows: Rows): Resolve {
  const prefix = `${link.end.values.Name ?? link.name}.`;
  return (name) =>
    name.startsWith(prefix) ? columnName(columnOf(flow, rows, name.slice(prefix.length)).name) : undefined;
}
