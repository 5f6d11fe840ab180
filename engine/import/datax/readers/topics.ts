import { ownEntry } from '../../../../config/own-entry.ts';
import { compact, type Settings } from '../../converted.ts';
import { type Draft, type Plugin, Refusal, textsOf } from '../plugin.ts';
import { clusterOf, projectConnection } from '../servers.ts';
import { addReader, arranged, type Column, constantIn, distinct, type Reader, type Rows } from './rows.ts';

const FACT_TYPES: Record<string, string> = {
  __partition__: 'int32',
  __offset__: 'int64',
  __timestamp__: 'int64',
};

function topic(draft: Draft, plugin: Plugin, settings: Settings, columnOf: (name: string) => Column): Rows {
  const columns = textsOf(plugin.take('column')).map((column): Column =>
    constantIn(column) ? { value: constantIn(column) } : columnOf(column),
  );
  const names = distinct(columns.map(({ name }) => name));
  if (names.length === 0) throw new Refusal('column', 'must name a field of the messages');
  const since = plugin.text('beginDateTime') ?? settings.since;
  const until = plugin.text('endDateTime') ?? settings.until;
  const schema = Object.fromEntries(
    names.map((name) => [name, ownEntry(FACT_TYPES, name) ?? 'nullable string']),
  );
  const link = addReader(draft, { type: 'read', ...settings, since, until, schema });
  return arranged(draft, link, columns, names);
}

export const kafka: Reader = (draft, plugin) => {
  for (const part of ['keyType', 'valueType'])
    plugin.choice(part, { string: true, bytearray: true }, 'string');
  const [from, to, partition] = ['beginOffset', 'endOffset', 'partition'].map((name) => plugin.text(name));
  if (/^seekTo(Last|End)$/i.test(from ?? ''))
    throw new Refusal('beginOffset', `is ${from}, and restage keeps no place in a topic between runs`);
  const offsets = compact({
    from: /^seek/i.test(from ?? '') ? undefined : from,
    to,
    partitions: partition && [partition],
  });
  const settings = {
    connection: clusterOf(draft, plugin),
    topic: plugin.required('topic'),
    offsets,
    zone: plugin.text('timeZone'),
  };
  return topic(draft, plugin, settings, (name) => ({ name }));
};

export const loghub: Reader = (draft, plugin) => {
  plugin.pass('endpoint', 'accessId', 'accessKey');
  plugin.refuse('query');
  const [since, until] = ['begin', 'end']
    .map((end) => plugin.text(`${end}TimestampMillis`))
    .map((ms) => (ms === '-1' ? undefined : ms));
  const [datasource, project] = [plugin.text('datasource'), plugin.text('project')];
  const connection = projectConnection(
    draft,
    datasource ?? project ?? 'loghub',
    'a Kafka cluster that has a topic for the logstore',
  );
  return topic(draft, plugin, { connection, topic: plugin.required('logstore'), since, until }, (given) => {
    const name = given.replace(
      /^C_(Source|Topic|HostName|Path|LogTime)$/i,
      (_, fact: string) => `__${fact.toLowerCase()}__`,
    );
    if (/^C_/.test(name)) throw new Refusal('column', `has ${name}, which a topic does not`);
    return name === '__logtime__' ? { name: '__timestamp__', value: 'Div(__timestamp__, 1000)' } : { name };
  });
};
