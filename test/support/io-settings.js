// Shares the settings of `read` and `write` out among the manual's pages, so that a shared one has one home.
import { readOptions, spellingOptions, streamOptions } from '../../engine/io/files/options.ts';
import { CONNECTORS, FORMATS } from '../../engine/io/kinds.ts';
import { copybookOptions, tableOptions } from '../../engine/io/text/options.ts';
import { read } from '../../engine/stages/read.ts';
import { write } from '../../engine/stages/write.ts';

const WHOLE = { readOptions: read.options.shape, writeOptions: write.options.shape };

/** The formats by their names, and the connectors by the setting that chooses each. */
const KINDS = Object.fromEntries([
  ...FORMATS.map((format) => [format.name, format]),
  ...CONNECTORS.map((connector) => [connector.chosenBy[0], connector]),
]);

const only = (shape, names) =>
  Object.fromEntries(names.flatMap((name) => (shape[name] ? [[name, shape[name]]] : [])));
const both = (...names) => ({
  readOptions: only(WHOLE.readOptions, names),
  writeOptions: only(WHOLE.writeOptions, names),
});

/** A setting is described in the first of these that has it. */
const GROUPS = {
  read: {
    readOptions: {
      ...only(WHOLE.readOptions, ['path', 'format', 'connection']),
      ...readOptions,
      ...only(WHOLE.readOptions, ['optional', ...Object.keys(streamOptions), 'maxRejects']),
    },
  },
  write: {
    writeOptions: only(WHOLE.writeOptions, [
      'from',
      'path',
      'format',
      'connection',
      'mode',
      'schema',
      'columns',
      'compression',
      'allowEmpty',
      'maxRejects',
    ]),
  },
  values: both(...Object.keys(spellingOptions)),
  partitions: both('tablePartition'),
  zip: both('member'),
  copybook: both(...Object.keys({ ...copybookOptions, ...tableOptions })),

  ...KINDS,
};

/** Each is a name, a declaration and, unless both take it, `read` or `write`. */
function settingsIn({ readOptions = {}, writeOptions = {} }) {
  const isSame = (one, other) => one === other || one?.description === other?.description;
  return [
    ...Object.entries(readOptions).map(([name, option]) =>
      isSame(option, writeOptions[name]) ? [name, option] : [name, option, 'read'],
    ),
    ...Object.entries(writeOptions).flatMap(([name, option]) =>
      isSame(option, readOptions[name]) ? [] : [[name, option, 'write']],
    ),
  ];
}

/** A page would make little sense without these, so its table repeats them. */
const REPEATED = { parquet: 'compression', jsonl: 'compression', json: 'rows', xlsx: 'header', topic: 'key' };

export const isStage = (name) => name === 'read' || name === 'write';

export const GROUP_NAMES = Object.keys(GROUPS);

const has = (group, [name, option]) =>
  [group.readOptions, group.writeOptions].some((shape) => shape?.[name]?.description === option.description);
const homeOf = (setting) => GROUP_NAMES.find((name) => has(GROUPS[name], setting));

/** The names of the settings that are in no table. */
export const homeless = () => settingsIn(WHOLE).flatMap((setting) => (homeOf(setting) ? [] : [setting[0]]));

/** The settings that a group's table has, and the names of its others by the group that describes them. */
export function settingsOf(group) {
  const all = settingsIn(GROUPS[group]);
  if (isStage(group)) return { own: all.map(([name, option]) => [name, option]), others: {} };
  const isOwn = (setting) => homeOf(setting) === group || setting[0] === REPEATED[group];
  const others = {};
  for (const setting of all.filter((one) => !isOwn(one) && !isStage(homeOf(one))))
    (others[homeOf(setting)] ??= new Set()).add(setting[0]);
  return { own: all.filter(isOwn), others };
}
