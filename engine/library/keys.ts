// Manages a project's surrogate keys.
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { jobError, runError } from '../../config/diagnostics.ts';
import { findProject, type ProjectChoice } from '../../config/project.ts';
import { newBatch } from '../../partitions/batch/batch.ts';
import { setNull, setText } from '../../partitions/batch/cells.ts';
import { Arena } from '../../partitions/kernels/arena.ts';
import { heapBuffer, inScope, releaseScope, type Scope, u8 } from '../../partitions/kernels/heap.ts';
import { holdSoundDomain } from '../../partitions/stores/key-audit.ts';
import { domainNames, ID_MAX, KeyDomain } from '../../partitions/stores/key-domain.ts';
import { KeyShard } from '../../partitions/stores/key-shard.ts';
import { partsOfKey } from '../../partitions/stores/natural-key.ts';
import { encodingNamed, UTF8 } from '../io/files/encoding.ts';
import { InputFile } from '../io/files/input-file.ts';
import { RecordEmitter } from '../io/text/delimited/emitter.ts';
import { Session, type SessionOptions } from '../nights/session.ts';
import type { StageDefinition } from '../stages/stage.ts';
import { builtInJob } from './built-in-job.ts';
import { keyLoad } from './stages/key-load.ts';

/** Stands for the parts that a key lacks, where others in its domain have more. */
const NO_PART = '\\N';

export interface DomainSummary {
  name: string;
  keys: number;
  next: bigint;
}

async function withDomain<Result>(
  holding: Promise<KeyDomain>,
  work: (domain: KeyDomain) => Result | Promise<Result>,
): Promise<Result> {
  const domain = await holding;
  try {
    return await work(domain);
  } finally {
    await domain.release();
  }
}

export async function listDomains({ folder = '.', env }: ProjectChoice = {}): Promise<DomainSummary[]> {
  const { stateFolder } = findProject(folder, env);
  const summaries: DomainSummary[] = [];
  for (const name of domainNames(stateFolder))
    await withDomain(holdSoundDomain(stateFolder, name), ({ keyCount, next }) =>
      summaries.push({ name, keys: keyCount, next }),
    );
  return summaries;
}

export async function createDomain(
  name: string,
  { folder = '.', env, start = 1n }: ProjectChoice & { start?: bigint | number } = {},
): Promise<void> {
  const { stateFolder } = findProject(folder, env);
  if (start < 1 || start > ID_MAX) throw jobError(`the first id must be from 1 to ${ID_MAX}`);
  if (domainNames(stateFolder).includes(name)) throw runError(`the key domain ${name} already exists`);
  await withDomain(KeyDomain.hold(stateFolder, name, BigInt(start)), () => undefined);
}

/** Writes each key as a line of comma-separated text: its parts, and then its id. */
export async function dumpDomain(
  name: string,
  out: NodeJS.WritableStream,
  { folder = '.', env }: ProjectChoice = {},
): Promise<void> {
  const scope: Scope = new Set();
  await withDomain(holdSoundDomain(findProject(folder, env).stateFolder, name), async (domain) => {
    const names = Array.from({ length: domain.parts + 1 }, () => '');
    const dialect = {
      delimiter: ',',
      quote: '"',
      finalDelimiter: '',
      lineEnd: '\n',
      encoding: UTF8,
      nulls: names.map(() => NO_PART),
    };
    let isBackedUp = false;
    const write = (start: number, end: number): boolean => (isBackedUp = !out.write(u8.slice(start, end)));
    const [emitter, batch, arena] = inScope(
      scope,
      () =>
        [
          new RecordEmitter(dialect, names, write),
          { ...newBatch(names.length), count: 1 },
          new Arena(),
        ] as const,
    );
    for (const shard of domain.shards) {
      if (!existsSync(domain.shardPath(shard))) continue;
      await KeyShard.use(domain.shardPath(shard), (store) =>
        store.forEach((start, end, id) => {
          const parts = partsOfKey(heapBuffer.subarray(start, end));
          arena.reset();
          batch.columns.forEach((column, index) => {
            const cell = index === domain.parts ? String(id) : parts[index];
            if (cell === undefined) setNull(column, 0);
            else setText(column, 0, cell, arena);
          });
          emitter.push(batch);
        }),
      );
      emitter.flush();
      if (isBackedUp) await once(out, 'drain');
      isBackedUp = false;
    }
  }).finally(() => releaseScope(scope));
}

export interface LoadOptions extends ProjectChoice, SessionOptions {
  /** The column of ids, by name or by position from 1. Unset: the last. */
  id?: string;
  /** Unset: the first line is a row if it ends in a number, and a header if it ends in a name such as ID or KEY. */
  header?: boolean;
  /** No id below this one is given afterwards. */
  next?: bigint | number;
  delimiter?: string;
  encoding?: string;
}

/** Adds natural keys with their ids, creating the domain if need be. Resolves to the number of new keys. */
export async function loadKeys(name: string, file: string, options: LoadOptions = {}): Promise<number> {
  const { id, encoding, folder } = options;
  const path = resolve(file);
  const input = existsSync(path) ? new InputFile({ path }, encodingNamed(encoding ?? UTF8), true) : undefined;
  const start = input && !input.isPipe ? (await input.head(4096)).toString() : '0';
  if (start === '') {
    const { stateFolder } = findProject(folder ?? '.', options.env);
    const next = BigInt(options.next ?? 0);
    if (next > 0n)
      await withDomain(
        holdSoundDomain(stateFolder, name, next),
        (own) => own.next < next && own.reserve(next, 0),
      );
    return 0;
  }
  const [line] = start.trimStart().split(/[\r\n]/);
  const beforeId = /(^|[,;|\t]) *"?\d+"?\s*$/.exec(line)?.[1];
  const besideId = id === '1' ? /^"?\d+"? *([,;|\t])/.exec(line)?.[1] : beforeId;
  const header = options.header ?? (id === undefined ? beforeId === undefined : !/^\d+$/.test(id));
  const delimiter = options.delimiter ?? ((!header && besideId) || undefined);
  const guessesHeader = header && options.header === undefined && id === undefined;
  const stages = {
    FILE: { type: 'read', path, header, delimiter, encoding, nulls: NO_PART },
    LOAD: {
      type: keyLoad.type,
      from: 'FILE',
      domain: name,
      id,
      guessesHeader,
      next: String(options.next ?? 1),
    },
  };
  const definition = builtInJob(`load ${name}`, stages, options);
  const session = Session.inProject(definition, { ...options, stageTypes: [keyLoad as StageDefinition] });
  const report = await session.runOnly(definition);
  return report.stages.LOAD?.keysMade ?? 0;
}
