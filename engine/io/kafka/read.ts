// Reads a window of a Kafka topic. The messages are fetched once, to a scratch disk, and from there on are JSON Lines.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkZone, parseMoment, showMoment } from '../../../config/clock.ts';
import type { Connection } from '../../../config/connections.ts';
import { jobError, runError } from '../../../config/diagnostics.ts';
import type { Field } from '../../../config/schema.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import { uniqueId } from '../../../partitions/disk/unique-id.ts';
import { refusal } from '../../contract/night.ts';
import type { Outputs } from '../../logical/link.ts';
import { declaredOnly } from '../files/find.ts';
import { digestOfFetched } from '../files/inputs.ts';
import type { Io } from '../io.ts';
import { planJsonLinesRead } from '../jsonl/read.ts';
import { openDelivery } from '../state/delivery.ts';
import { placeOf } from './client.ts';
import { type Message, readWindow } from './consumer.ts';
import type { TopicReadOptions } from './options.ts';
import type { Window } from './window.ts';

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

function windowOf(io: Io, place: string, { since, until, offsets, zone: given }: TopicReadOptions): Window {
  const { night, clock, isDryRun } = io.job;
  const zone = given ?? clock.zone;
  if (given) io.at(['zone'], () => checkZone(given));
  const msOf = (setting: string, time?: string): number | undefined => {
    if (time === undefined) return undefined;
    if (/^\d{13}$/.test(time)) return Number(time);
    const spelt = time.replace(/^(\d{8})(\d{4}|\d{6})$/, '$1T$2');
    return io.at([setting], () => parseMoment(spelt, zone).toMillis());
  };
  const window = {
    sinceMs: msOf('since', since),
    untilMs: msOf('until', until),
    fromOffset: offsets?.from,
    toOffset: offsets?.to,
  };
  if (window.sinceMs! >= window.untilMs! || window.fromOffset! >= window.toOffset!)
    throw jobError('the window is empty: its end must be after its start', {
      at: io.position([until ? 'until' : 'offsets']),
    });
  const doubt = (reason: string): void => {
    if (isDryRun || night?.allows('partial')) return io.warn(reason);
    const hint = 'To take the messages that are there, run with --allow partial.';
    throw refusal(reason, { at: { file: place }, hint });
  };
  if (window.untilMs! > Date.now())
    doubt(`the window has not ended: messages may come until ${showMoment(window.untilMs!, zone)}`);
  const milestones = night?.recall('milestones', place) ?? {};
  return { ...window, partitions: offsets?.partitions, milestones, doubt };
}

export async function planTopicRead(
  io: Io,
  connection: Connection,
  options: TopicReadOptions,
  declared: SchemaFile | undefined,
): Promise<Outputs> {
  const topic = { connection, name: options.topic! };
  const place = placeOf(topic);
  const window = windowOf(io, place, options);
  if (io.job.isDryRun) return declaredOnly(declared);
  const [prefix, lineOf] = [join(await io.scratchFolder(), uniqueId()), lineMaker(declared)];
  const partitions = new Set<number>();
  const take = (messages: Message[]): void => {
    const texts: string[] = [];
    for (const message of messages)
      texts[message.partition] = (texts[message.partition] ?? '') + lineOf(message);
    texts.forEach((text, partition) => {
      partitions.add(partition);
      appendFileSync(`${prefix}-${partition}`, text, BYTES);
    });
  };
  io.job.announce(`${io.name}: fetch ${place}`);
  const milestones = await readWindow(topic, window, take, io.job.signal);
  io.job.night?.note('milestones', place, (old) => ({ ...old, ...milestones }));
  const paths = [...partitions].map((partition) => `${prefix}-${partition}`);
  openDelivery(io, { place, digest: () => digestOfFetched(paths) }, false);
  if (paths.length === 0 && options.allowEmpty && declared) return declaredOnly(declared);
  if (paths.length === 0)
    throw runError('the window has no messages', {
      at: { file: place },
      hint: 'If that is in order, set allowEmpty: true, and give a schema.',
    });
  const sources = [...partitions]
    .sort((a, b) => a - b)
    .map((partition) => ({
      path: `${prefix}-${partition}`,
      name: `${place}[${partition}]`,
      isPassing: true,
      isFetched: true,
    }));
  return planJsonLinesRead(io, options, declared, sources);
}
