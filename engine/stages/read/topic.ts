// Reads a window of a Kafka topic. The messages are fetched once, to a scratch disk, and from there on are JSON Lines.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkZone, parseMoment, showMoment } from '../../../config/clock.ts';
import type { Connection } from '../../../config/connections.ts';
import { jobError, runError } from '../../../config/diagnostics.ts';
import type { Field } from '../../../config/schema.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import { uniqueId } from '../../../partitions/disk/unique-id.ts';
import { placeOf } from '../../connectors/kafka/client.ts';
import { type Message, readWindow } from '../../connectors/kafka/consumer.ts';
import type { Window } from '../../connectors/kafka/window.ts';
import { refusal } from '../../contract/night.ts';
import type { Planner } from '../../contract/planner.ts';
import type { Outputs } from '../../contract/stage.ts';
import { allowOnly, SPELLINGS } from '../../formats/text-format.ts';
import { openDelivery } from './delivery.ts';
import { digestOfFetched } from './text-inputs.ts';
import { declaredOnly } from './files.ts';
import { planJsonLinesRead } from './json-lines.ts';
import type { ReadOptions } from './options.ts';

/** Lines are made of bytes, a character for each, so that text that is not UTF-8 reaches the reader's check. */
const BYTES = 'latin1';

const bytesOf = (bytes: Buffer | null | undefined, { type }: Field): string | null =>
  bytes?.toString(type.kind === 'raw' ? 'hex' : BYTES) ?? null;

/** The columns that a schema may name beside the members of the value. */
const FACTS: Record<string, (message: Message, field: Field) => unknown> = {
  __key__: ({ key }, field) => bytesOf(key, field),
  __value__: ({ value }, field) => bytesOf(value, field),
  __partition__: ({ partition }) => partition,
  __offset__: ({ offset }) => offset,
  __timestamp__: ({ timestamp }, { type }) =>
    type.kind === 'timestamp' ? new Date(timestamp).toISOString().slice(0, -1) : timestamp,
  __headers__: ({ headers = [] }) =>
    Object.fromEntries(
      headers
        .flatMap(Object.entries)
        .map(([name, value]) => [Buffer.from(name).toString(BYTES), value?.toString(BYTES) ?? null]),
    ),
};

/** A line end inside a string becomes a carriage return, which is no more valid there. */
function onOneLine(json: string): string {
  if (!json.includes('\n')) return json;
  return json.replace(/"[^"\\]*(?:\\[^][^"\\]*)*"?|\n/g, (found) =>
    found === '\n' ? ' ' : found.replaceAll('\n', '\r'),
  );
}

function lineMaker(declared: SchemaFile | undefined): (message: Message) => string {
  const facts = declared?.fields.filter(({ name }) => Object.hasOwn(FACTS, name.toLowerCase())) ?? [];
  const hasMembers = facts.length !== declared?.fields.length;
  return (message) => {
    const own = facts.map(
      (field) => `"${field.name}":${JSON.stringify(FACTS[field.name.toLowerCase()](message, field))}`,
    );
    const value = (hasMembers && onOneLine(message.value?.toString(BYTES) ?? '')) || '{}';
    return `${own.length === 0 ? value : value.replace(/^\s*\{\s*(\}?)/, (_, end) => `{${own}${end || ','}`)}\n`;
  };
}

function windowOf(
  planner: Planner,
  place: string,
  { since, until, offsets, zone: given }: ReadOptions,
): Window {
  const { night, clock, isDryRun } = planner.job;
  const zone = given ?? clock.zone;
  if (given) planner.at(['zone'], () => checkZone(given));
  const msOf = (setting: string, time?: string): number | undefined => {
    if (time === undefined) return undefined;
    if (/^\d{13}$/.test(time)) return Number(time);
    const spelt = time.replace(/^(\d{8})(\d{4}|\d{6})$/, '$1T$2');
    return planner.at([setting], () => parseMoment(spelt, zone).toMillis());
  };
  const window = {
    sinceMs: msOf('since', since),
    untilMs: msOf('until', until),
    fromOffset: offsets?.from,
    toOffset: offsets?.to,
  };
  if (window.sinceMs! >= window.untilMs! || window.fromOffset! >= window.toOffset!)
    throw jobError('the window is empty: its end must be after its start', {
      at: planner.position([until ? 'until' : 'offsets']),
    });
  const doubt = (reason: string): void => {
    if (isDryRun || night?.allows('partial')) return planner.warn(reason);
    const hint = 'To take the messages that are there, run with --allow partial.';
    throw refusal(reason, { at: { file: place }, hint });
  };
  if (window.untilMs! > Date.now())
    doubt(`the window has not ended: messages may come until ${showMoment(window.untilMs!, zone)}`);
  const milestones = night?.recall('milestones', place) ?? {};
  return { ...window, partitions: offsets?.partitions, milestones, doubt };
}

export async function planRead(
  planner: Planner,
  connection: Connection,
  options: ReadOptions,
  declared: SchemaFile | undefined,
): Promise<Outputs> {
  allowOnly(
    planner,
    options,
    ['connection', 'topic', 'since', 'until', 'zone', 'offsets', 'allowEmpty', ...SPELLINGS],
    'a topic',
  );
  const topic = { connection, name: options.topic! };
  const place = placeOf(topic);
  const window = windowOf(planner, place, options);
  if (planner.job.isDryRun) return declaredOnly(declared);
  const [prefix, lineOf] = [join(await planner.scratchFolder(), uniqueId()), lineMaker(declared)];
  const heard = new Set<number>();
  const take = (messages: Message[]): void => {
    const texts: string[] = [];
    for (const message of messages)
      texts[message.partition] = (texts[message.partition] ?? '') + lineOf(message);
    texts.forEach((text, partition) => {
      heard.add(partition);
      appendFileSync(`${prefix}-${partition}`, text, BYTES);
    });
  };
  planner.job.announce(`${planner.name}: fetch ${place}`);
  const milestones = await readWindow(topic, window, take, planner.job.signal);
  planner.job.night?.note('milestones', place, (old) => ({ ...old, ...milestones }));
  const paths = [...heard].map((partition) => `${prefix}-${partition}`);
  openDelivery(planner, { place, digest: () => digestOfFetched(paths) }, false);
  if (heard.size === 0 && options.allowEmpty && declared) return declaredOnly(declared);
  if (heard.size === 0)
    throw runError('the window has no messages', {
      at: { file: place },
      hint: 'If that is in order, set allowEmpty: true, and give a schema.',
    });
  const sources = [...heard]
    .sort((a, b) => a - b)
    .map((partition) => ({
      path: `${prefix}-${partition}`,
      name: `${place}[${partition}]`,
      isPassing: true,
      isFetched: true,
    }));
  return planJsonLinesRead(planner, options, declared, sources);
}
