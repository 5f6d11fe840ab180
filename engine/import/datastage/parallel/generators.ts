// Stages that make values: Row and Column Generator, Surrogate Key and Checksum.
import { posix } from 'node:path';
import { jobError } from '../../../../config/diagnostics.ts';
import { columnName, type Settings, textConstant } from '../../converted.ts';
import { type Column, type DeclaredColumn, hasName, named, namesOf, schemaType } from '../columns.ts';
import type { Stage } from '../design.ts';
import type { Converter, Flow, Rows } from '../flow.ts';
import { deliverAll, fromColumn } from '../mapping.ts';
import { plainName } from '../repository.ts';
import { isFixedLength, itemsOf } from './layout.ts';
import { setting } from './rows.ts';

const INDEX = '@INROWNUM - 1';
const ALPHABET = 'abcdefghijklmnopqrstuvwxyz';

const pairsOf = (list: string | undefined): [string, string][] =>
  itemsOf(list).map((item) => [
    item.split('=')[0].trim(),
    item.replace(/^[^=]*=?\s*/, '').replace(/^(['"{])([^]*)['"}]$/, '$2'),
  ]);

function generatedValue(flow: Flow, { name, type, record }: DeclaredColumn): string {
  const rules = new Map(pairsOf(flow.text(record.values.APTFieldProp ?? '')));
  const cycle = pairsOf(rules.get('cycle'));
  const random = (salt: string, limit: string): string =>
    `Mod(CRC32(${textConstant(name + salt)} : @INROWNUM), ${limit})`;
  for (const rule of ['function', 'invalids', 'zeros', 'scale'].filter((own) => rules.has(own)))
    flow.gap('property', `generator ${rule}`, `the rule ${rule} of ${name} is not supported`);
  const steps = Object.fromEntries(rules.has('random') ? pairsOf(rules.get('random')) : cycle);
  // It counts as on a single partition.
  const [init, incr] = [steps.init ?? '0', steps.incr ?? '1'].map((own) =>
    own.replace(/^partcount$/, '1').replace(/^part$/, '0'),
  );
  const { limit } = steps;
  const counted = (): string => {
    if (rules.has('random')) return random('', limit ? `${limit} + 1` : '128');
    const index = limit ? `Mod(${INDEX}, Div(${limit} - ${init}, ${incr}) + 1)` : INDEX;
    return [incr === '1' ? index : `(${index}) * ${incr}`, ...(init === '0' ? [] : [init])].join(' + ');
  };
  const value = (): string => {
    const values = cycle.filter(([key]) => key === 'value').map(([, own]) => own);
    const separator = [...'|;~^'].find((own) => !values.join('').includes(own)) ?? '\x01';
    if (values.length === 1) return textConstant(values[0]);
    if (values.length > 1)
      return `Field(${textConstant(values.join(separator))}, ${textConstant(separator)}, Mod(${INDEX}, ${values.length}) + 1)`;
    if (/^(string|raw)/.test(type)) {
      const [letters, length] = [rules.get('alphabet') ?? ALPHABET, Number(record.values.Precision) || 1];
      if (!isFixedLength(record))
        flow.note(`${flow.place} gives text its greatest length, where DataStage would draw one`);
      return `Str(${textConstant(letters)}[Mod(${INDEX}, ${letters.length}) + 1, 1], ${length})`;
    }
    const epoch = textConstant(rules.get('epoch') ?? '1960-01-01');
    if (type === 'date') return `DateFromDaysSince(${counted()}, ${epoch})`;
    if (type.startsWith('timestamp'))
      return `TimestampFromSecondsSince(${counted()}, ${epoch} : ' 00:00:00')`;
    if (type.startsWith('time')) return `TimeFromMidnightSeconds(Mod(${counted()}, 86400))`;
    const room = type.endsWith('int8')
      ? 128
      : 10 ** (Number(record.values.Precision) - Number(record.values.Scale ?? 0));
    return /int8|decimal/.test(type) && !limit && room > 1 && room < 1e9
      ? `Mod(${counted()}, ${room})`
      : counted();
  };
  const nulls = Number(rules.get('nulls') ?? 0);
  if (rules.has('random') || (nulls > 0 && nulls < 100))
    flow.note(`${flow.place} draws other random values than DataStage would`);
  if (nulls >= 100) return 'SetNull()';
  return nulls > 0 ? `If ${random(' null', '100')} < ${nulls} Then SetNull() Else ${value()}` : value();
}

const generated = (flow: Flow, columns: DeclaredColumn[]): Settings =>
  Object.fromEntries(
    columns.map((own) => [own.name, { expr: generatedValue(flow, own), type: schemaType(own) }]),
  );

export const rowGenerator: Converter = (stage, flow) => {
  const [link] = stage.outputs;
  if (!link) throw jobError('it lacks an output link');
  const properties = flow.properties(link.start);
  properties.ignore('schema');
  const count = properties.get('records') ?? '10';
  const rows = count === '10' ? undefined : flow.text(count);
  // A row must have a column, where DataStage's need not.
  const isBare = link.columns.length === 0;
  const columns = isBare ? { ROW: '@INROWNUM' } : generated(flow, link.columns);
  flow.send(link, {
    link: flow.add(stage, { type: 'generate', rows, columns }),
    columns: isBare ? [{ name: 'ROW', nullable: false }] : link.columns,
  });
};

/**
 * Sends rows on with the columns that the stage has made. A mapping names one as MARKER(COLUMN). With no column it
 * means the first, except that a Checksum's buffer is the last.
 */
function deliverMade(stage: Stage, flow: Flow, rows: Rows, made: Column[]): void {
  const kept = rows.columns.map((own) => named(made, own.name) ?? own);
  const columns = [...kept, ...made.filter((own) => !kept.includes(own))];
  deliverAll(flow, stage, { ...rows, columns }, ({ name, derivation }) => {
    const argument = /^\w+\((.*)\)$/.exec(derivation)?.[1];
    if (argument === undefined) return undefined;
    const usual = derivation.startsWith('CRCBuffer(') ? made.at(-1)! : made[0];
    return fromColumn(named(made, argument) ?? named(made, name) ?? usual);
  });
}

function addColumns(stage: Stage, flow: Flow, made: Column[], set: Settings): void {
  if (made.length === 0) throw jobError('it makes no column');
  deliverMade(stage, flow, flow.pipe(flow.rows(stage.inputs[0]), stage, 'transform', { set }), made);
}

export const columnGenerator: Converter = (stage, flow) => {
  const properties = flow.properties(stage.record);
  const names = properties.values('schema');
  const made = (stage.outputs[0]?.columns ?? []).filter(
    (own) => own.derivation.startsWith('Generate(') || hasName(names, own.name),
  );
  addColumns(stage, flow, made, generated(flow, made));
};

export const surrogateKey: Converter = (stage, flow) => {
  const properties = flow.properties(stage.record);
  const counters = properties.all('key');
  if (counters.length > 0) {
    const counter = (own: (typeof counters)[number]): [string, string] => {
      own.ignore('type');
      const first = flow.text(own.get('initial') ?? '0');
      return [own.value.trim(), first === '1' ? '@INROWNUM' : `${INDEX} + ${first}`];
    };
    const made = counters.map(({ value }) => ({ name: value.trim(), nullable: false }));
    return addColumns(stage, flow, made, Object.fromEntries(counters.map(counter)));
  }
  properties.ignore('keysourcetype', /block/i);
  const [source, name] = [properties.get('sk_id') ?? stage.name, properties.get('output_key')];
  if (!name || stage.inputs.length === 0 || stage.outputs.length === 0)
    return flow.gap(
      'stage',
      'key source upkeep',
      'it creates, updates or deletes a key source, which restage keeps itself',
    );
  const domain = plainName(posix.basename(source.replaceAll('\\', '/')));
  flow.note(
    `${stage.name} takes its keys from the domain ${domain}, which starts at 1 unless it is told of the keys in use`,
  );
  const of = [textConstant(`${flow.design.name}.${stage.name}`), 'CurrentTimestampMS()', '@INROWNUM'];
  const keyed = flow.pipe(flow.rows(stage.inputs[0]), stage, 'keygen', { keys: { [name]: { domain, of } } });
  deliverMade(stage, flow, keyed, [{ name, type: 'int64', nullable: false }]);
};

export const checksum: Converter = (stage, flow) => {
  const [properties, rows] = [flow.properties(stage.record), flow.rows(stage.inputs[0])];
  const [kept, dropped] = [properties.values('keepcol'), properties.values('dropcol')];
  if (kept.length === 0 && rows.isOpen) throw jobError('its input link must list all its columns');
  const names = kept.length > 0 ? kept : namesOf(rows.columns).filter((name) => !hasName(dropped, name));
  const text = names
    .toSorted()
    .map((name) => `NullToEmpty(${columnName(name)}) : '|'`)
    .join(' : ');
  const name = setting(flow, stage, 'checksum_name') ?? 'checksum';
  const buffer = setting(flow, stage, 'export_name');
  flow.note(`${stage.name} may give other checksums than DataStage, so compute stored ones again`);
  const set = { [name]: `MD5(${text})`, ...(buffer && { [buffer]: text }) };
  const made = Object.keys(set).map((own) => ({ name: own, nullable: false }));
  addColumns(stage, flow, made, set);
};
