import { resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import {
  amended,
  asRestageError,
  jobError,
  type RestageError,
  runError,
  showCount,
  showPath,
  stoppedError,
  together,
} from '../../config/diagnostics.ts';
import { formatBytes } from '../../config/limits.ts';
import { currentConfiguration, dataFolders, reportDisks } from '../../engine/control/datasets/disks.ts';
import { dumpDataset } from '../../engine/control/datasets/dump.ts';
import { findGarbage } from '../../engine/control/datasets/garbage.ts';
import {
  copyDataset,
  deleteDataset,
  type ManageOptions,
  settledDescriptor,
  truncateDataset,
  verifyDataset,
} from '../../engine/control/datasets/manage.ts';
import { disk } from '../../partitions/disk/disk.ts';
import { display } from '../display.ts';
import type { Arguments, DashCommand } from '../single-dash.ts';
import { describeAsText, descriptionOf } from './describe.ts';

const FORCE = { '-f': 'go on past node folders that are missing' };
const CURRENT = { '-x': 'look for the data on the disks of the configuration in use' };

const print = (line: string): void => void process.stdout.write(`${line}\n`);
const tell = (line: string): void => void process.stderr.write(`${line}\n`);

function manageOptions({ has }: Arguments): ManageOptions {
  return { force: has('-f'), disks: has('-x') ? dataFolders(currentConfiguration()) : undefined };
}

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
      const descriptor = await settledDescriptor(path);
      const shows = (option: string): boolean =>
        [option, ...(option === '-d' ? [] : ['-l'])].some((one) => has(one) || always.includes(one));
      if (has('-json')) print(JSON.stringify(descriptionOf(resolve(path), descriptor)));
      else process.stdout.write(describeAsText(resolve(path), descriptor, shows));
    }),
  };
}

function check(): void {
  const configuration = currentConfiguration();
  tell(`Configuration: ${configuration.file ?? 'no file; a node for each core'}`);
  const problems = reportDisks(configuration).filter(({ problem }) => problem);
  for (const { node, kind, path, problem } of problems) tell(`node ${node}, ${kind} ${path}: ${problem}`);
  tell(
    `Checked ${showCount(configuration.nodes.length, 'node')}, and found ${showCount(problems.length, 'problem')}.`,
  );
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

function diskinfo({ has, all, operands: [pool] }: Arguments): void {
  const isAmong = (option: string, names: string[]): boolean =>
    !has(option) || names.some((name) => all(option).includes(name));
  const disks = reportDisks(currentConfiguration()).filter(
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

async function gc({ has, operands }: Arguments): Promise<void> {
  const garbage = await findGarbage(dataFolders(currentConfiguration()), operands);
  for (const { path, bytes, owner } of garbage) {
    if (has('-delete')) disk.remove(path);
    print(`${path}\t${bytes}\t${owner ? showPath(owner) : ''}`);
  }
  const amount = `${showCount(garbage.length, 'file')} (${formatBytes(garbage.reduce((sum, { bytes }) => sum + bytes, 0))})`;
  tell(
    has('-delete')
      ? `Deleted ${amount}.`
      : `No descriptor owns ${amount}.${garbage.length > 0 ? ' -delete removes them.' : ''}`,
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
      '-delim TEXT': 'between values; unset: a space',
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
      const lines = dumpDataset(path, {
        ...choice,
        delimiter: all('-delim').at(-1),
        withNames: has('-name'),
        disks: manageOptions(args).disks,
      });
      return pipeline(lines, process.stdout, { end: false, signal });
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
    summary:
      'Lists the data files that no descriptor owns. Name every folder to which descriptors have been moved from afar.',
    options: { '-delete': 'delete them too' },
    run: gc,
  },
];
