import {
  amended,
  asRestageError,
  collectGarbage,
  copyDataset,
  deleteDataset,
  describeDataset,
  dumpDataset,
  formatBytes,
  jobError,
  reportDisks,
  type RestageError,
  runError,
  showCount,
  showPath,
  stoppedError,
  type StrayFile,
  together,
  truncateDataset,
  verifyDataset,
} from '../../engine/index.ts';
import { display } from '../display.ts';
import type { Arguments, DashCommand } from '../single-dash.ts';
import { describeAsText } from './describe.ts';

const FORCE = { '-f': 'go on past node folders that are missing' };
const CURRENT = { '-x': 'look for the data on the disks of the configuration in use' };

const print = (line: string): void => void process.stdout.write(`${line}\n`);
const tell = (line: string): void => void process.stderr.write(`${line}\n`);

const manageOptions = ({ has }: Arguments) => ({ force: has('-f'), onCurrentDisks: has('-x') });

/** One dataset's failure does not spare the others. */
function forEachDataset(
  work: (path: string, args: Arguments, signal: AbortSignal) => Promise<unknown>,
): DashCommand['run'] {
  return async (args, signal) => {
    const errors: RestageError[] = [];
    for (const path of args.operands) {
      await work(path, args, signal).catch((error: unknown) => errors.push(asRestageError(error)));
      if (signal.aborted) throw stoppedError();
    }
    if (errors.length > 0) throw together(errors);
  };
}

function tellOfForeign(path: string, count: number): void {
  if (count > 0)
    tell(
      `${path}: left ${showCount(count, 'data file')} that were written for a descriptor at another path; orchadmin gc finds those that nothing uses`,
    );
}

function describing(names: string[], summary: string, always: string[]): DashCommand {
  return {
    names,
    summary,
    operands: ['DATASET...'],
    options: {
      '-c': 'the stored configuration',
      '-p': 'partitions',
      '-f': 'data files',
      '-e': 'segments',
      '-s': 'the schema',
      '-v': 'invalid segments too',
      '-l': 'all of these',
      '-d': 'sizes in bytes',
      '-json': 'everything, as a line of JSON',
    },
    run: forEachDataset(async (path, { has }) => {
      const description = await describeDataset(path);
      const shows = (option: string): boolean =>
        [option, ...(option === '-d' ? [] : ['-l'])].some((one) => has(one) || always.includes(one));
      if (has('-json')) print(JSON.stringify({ ...description, schemaText: undefined }));
      else process.stdout.write(describeAsText(description, shows));
    }),
  };
}

async function check(): Promise<void> {
  const { file, nodeCount, disks } = await reportDisks();
  tell(`Configuration: ${file ?? 'no file; a node for each core'}`);
  const problems = disks.filter(({ problem }) => problem);
  for (const { node, kind, path, problem } of problems) tell(`node ${node}, ${kind} ${path}: ${problem}`);
  tell(`Checked ${showCount(nodeCount, 'node')}, and found ${showCount(problems.length, 'problem')}.`);
  if (problems.length > 0) throw runError('The check failed.');
  tell('The check completed successfully.');
}

async function copy({ operands: [from, to] }: Arguments, signal: AbortSignal): Promise<void> {
  try {
    await copyDataset(from, to, { signal, onEvent: display(false) });
  } catch (error) {
    throw amended(asRestageError(error), ({ hint }) => ({
      stage: undefined,
      hint: hint?.replace('set mode: replace', 'delete it first.'),
    }));
  }
}

async function diskinfo({ has, all, operands: [pool] }: Arguments): Promise<void> {
  const isAmong = (option: string, names: string[]): boolean =>
    !has(option) || names.some((name) => all(option).includes(name));
  const disks = (await reportDisks()).disks.filter(
    ({ node, nodePools, pools }) =>
      isAmong('-n', [node]) &&
      isAmong('-np', nodePools) &&
      (['-a', '-n', '-np'].some(has) || nodePools.includes('')) &&
      (pool === undefined || pools.includes(pool)),
  );
  if (disks.length === 0) throw jobError('no disk is on such a node, or in such a pool');
  for (const { node, kind, path, problem, space } of has('-q') ? [] : disks) {
    print(
      [
        node,
        kind,
        path,
        ...(space
          ? [formatBytes(space.bytes), `${formatBytes(space.freeBytes)} free`]
          : [problem ?? 'not made yet']),
      ].join('\t'),
    );
  }
  const devices = [
    ...new Map(disks.flatMap(({ space }) => (space ? [[space.device, space] as const] : []))).values(),
  ];
  const sum = (name: 'bytes' | 'freeBytes'): string =>
    formatBytes(devices.reduce((total, space) => total + space[name], 0));
  print(`Total, on ${showCount(devices.length, 'file system')}: ${sum('bytes')}, ${sum('freeBytes')} free`);
}

function amountOf(files: StrayFile[]): string {
  return `${showCount(files.length, 'file')} (${formatBytes(files.reduce((sum, { bytes }) => sum + bytes, 0))})`;
}

async function gc({ has, all, operands }: Arguments): Promise<void> {
  if (all('-forget').includes('')) throw jobError('-forget needs the path of a descriptor, or of a folder');
  const list = ({ path, bytes, owner, isGarbage }: StrayFile): void =>
    print([path, bytes, owner ? showPath(owner) : '', isGarbage ? 'garbage' : 'unclaimed'].join('\t'));
  const deleted: StrayFile[] = [];
  const left = await collectGarbage({
    folders: operands,
    deletesGarbage: has('-delete'),
    forget: all('-forget'),
    onDeleted(file) {
      deleted.push(file);
      list(file);
    },
  });
  const deletes = has('-delete') || has('-forget');
  if (!deletes) left.forEach(list);

  const [garbage, unclaimed] = [true, false].map((kind) =>
    left.filter(({ isGarbage }) => isGarbage === kind),
  );
  if (deletes) tell(`Deleted ${amountOf(deleted)}.`);
  else if (left.length === 0) tell('There is no garbage.');
  if (garbage.length > 0) tell(`Garbage: ${amountOf(garbage)}. -delete removes it.`);
  if (unclaimed.length > 0)
    tell(
      `Unclaimed: ${amountOf(unclaimed)}. -delete leaves these, since a descriptor that was moved or copied may still use them.\n` +
        'If a dataset is gone for good, remove its files with: orchadmin gc -forget DATASET',
    );
}

export const commands: DashCommand[] = [
  {
    names: ['check'],
    operands: [],
    summary: "Checks the configuration and its nodes' disks. The last two lines of stderr have the verdict.",
    options: {},
    run: check,
  },
  {
    names: ['copy', 'cp'],
    operands: ['SOURCE', 'TARGET'],
    summary: 'Copies a dataset with its data, laid out by the configuration in use.',
    options: {},
    run: copy,
  },
  {
    names: ['delete', 'del', 'rm'],
    operands: ['DATASET...'],
    summary: 'Deletes descriptors, and the data files that were written for them.',
    options: { ...FORCE, ...CURRENT },
    run: forEachDataset(async (path, args) =>
      tellOfForeign(path, await deleteDataset(path, manageOptions(args))),
    ),
  },
  describing(['describe'], "Prints a dataset's counts.", []),
  describing(['ll'], 'The same as describe -l.', ['-l']),
  {
    names: ['dump'],
    operands: ['DATASET...'],
    summary: 'Prints rows, one partition after another. -n, -p and -skip count within each partition.',
    options: {
      '-delim TEXT': 'between values; default: a space',
      '-field NAME': 'only this column; may be repeated',
      '-name': 'name: before each value',
      '-n N': 'at most N rows',
      '-p N': 'every Nth row',
      '-skip N': 'pass over N rows first',
      '-part N': 'only this partition',
      ...CURRENT,
    },
    run: forEachDataset((path, args, signal) => {
      const { has, all, number } = args;
      const choice = {
        limit: number('-n'),
        period: number('-p', 1),
        skip: number('-skip'),
        partition: number('-part'),
        fields: has('-field') ? all('-field') : undefined,
      };
      return dumpDataset(path, process.stdout, {
        ...choice,
        delimiter: all('-delim').at(-1),
        withNames: has('-name'),
        onCurrentDisks: has('-x'),
        signal,
      });
    }),
  },
  {
    names: ['truncate'],
    operands: ['DATASET...'],
    summary: "Drops a dataset's segments, and keeps its schema.",
    options: { '-n N': 'keep the first N segments', ...FORCE, ...CURRENT },
    run: forEachDataset(async (path, args) =>
      tellOfForeign(path, await truncateDataset(path, args.number('-n'), manageOptions(args))),
    ),
  },
  {
    names: ['diskinfo'],
    operands: ['[DISKPOOL]'],
    summary: "Prints the size and free space of the default pool's disks.",
    options: {
      '-a': 'all nodes',
      '-n NODE': 'this node',
      '-np POOL': 'the nodes of this pool',
      '-q': 'the total alone',
    },
    run: diskinfo,
  },
  {
    names: ['verify'],
    operands: ['DATASET...'],
    summary: 'Reads every byte of a dataset, and names each file that is damaged.',
    options: CURRENT,
    run: forEachDataset(async (path, args) =>
      print(`${path}: ${showCount(await verifyDataset(path, manageOptions(args)), 'record')}, all sound`),
    ),
  },
  {
    names: ['gc'],
    operands: ['[FOLDER...]'],
    summary: 'Lists the data files of no descriptor that it finds, nearby or in these folders.',
    options: {
      '-delete': 'delete those that no descriptor anywhere can use',
      '-forget DATASET':
        'delete those written for this descriptor, or for any in this folder; may be repeated',
    },
    run: gc,
  },
];
