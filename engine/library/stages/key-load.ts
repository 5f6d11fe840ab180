// The stage behind `restage keys load`. It checks everything before it writes anything.
import { existsSync } from 'node:fs';
import * as z from 'zod';
import { jobError, runError, showValue } from '../../../config/diagnostics.ts';
import { text } from '../../../config/options.ts';
import { allColumns, requireColumn } from '../../../config/schema.ts';
import { chunksOf } from '../../../partitions/exchange/buckets.ts';
import type { SortedRun } from '../../../partitions/exchange/sorter.ts';
import { holdSoundDomain } from '../../../partitions/stores/key-audit.ts';
import { type KeyDomain, SHARDS_MAX } from '../../../partitions/stores/key-domain.ts';
import type { Added, Io } from '../../io/io.ts';
import type { Link } from '../../logical/link.ts';
import { blocksOf } from '../../operators/exchange.ts';
import { checkIds, gatherPairs, loadShards, PAIR, PAIR_ID, PAIR_KEY } from '../../operators/keys/load.ts';
import { resultsOf } from '../../operators/step.ts';
import { defineStage, link } from '../../stages/stage.ts';

/** A first row that is taken for a header would lose its key, so a guess needs good grounds. */
const ID_NAME = /^\p{L}.*(id|key|sk|no|number)$|^(id|key|sk)$/iu;

function loadPairs(io: Io, input: Link, id: number, options: { domain: string; next: string }): void {
  const { schema } = input;
  const { links: pairs, results: gathered } = io.custom(
    [input],
    {
      role: 'operator',
      operator: gatherPairs,
      label: 'gather the keys',
      uses: allColumns(schema),
      config: () => ({ schema, id }),
    },
    [{ schema: PAIR.schema }],
  );
  let domain: KeyDomain;
  const bytes = (): number => io.streamOf(input).bytes();
  const checking: Added<unknown> = io.custom([...pairs, ...pairs], {
    role: 'action',
    operator: checkIds,
    label: 'check the ids',
    needs: [
      { sortedRuns: { columns: [PAIR_ID] } },
      { exchange: { method: 'hash', key: { columns: [PAIR_KEY], isEncoded: true }, count: SHARDS_MAX } },
    ],
    reads: () => [PAIR.columns, PAIR.columns],
    async before() {
      domain = await holdSoundDomain(io.job.stateFolder, options.domain, 1n, io.job.signal);
      io.onEnd(() => domain.release());
    },
    config: () => null,
    splits() {
      const paths = domain.shards.map((shard) => domain.shardPath(shard)).filter(existsSync);
      const byId = resultsOf<SortedRun[]>(checking.inputs()[0]).flat();
      return [{ data: { paths, byId }, bytes: bytes() + 32 * domain.keyCount }];
    },
  });
  const load = (previous: Link[], writes: boolean): Link[] =>
    io.custom(previous, {
      role: 'action',
      operator: loadShards,
      label: writes ? 'store the keys' : 'check the keys',
      async before() {
        const bounds = [BigInt(options.next), ...gathered.map(({ highest }) => BigInt(highest) + 1n)];
        const next = bounds.reduce((a, b) => (a > b ? a : b), domain.next);
        if (writes) domain.reserve(next, Math.max(...gathered.map(({ parts }) => parts)));
      },
      config: () => ({ writes }),
      splits: () =>
        domain.shards.map((shard) => ({
          data: {
            shard,
            path: domain.shardPath(shard),
            chunks: chunksOf(blocksOf(checking.inputs()[1]), ...domain.bucketsOf(shard)),
          },
          bytes: bytes() / domain.shards.length,
        })),
      finish: (results) =>
        domain.record(new Map(results.flat().map(([shard, keys]) => [shard, domain.keysIn(shard) + keys]))),
    }).links;
  load(load(checking.links, false), true);
}

export const keyLoad = defineStage({
  type: 'load keys',
  summary: 'Adds natural keys with their ids to a domain.',
  options: z.strictObject({
    from: link(),
    domain: text(),
    id: text().optional(),
    guessesHeader: z.boolean(),
    next: text(),
  }),
  inputs: ({ from }) => [from],
  plan(options, _, io) {
    const input = io.input(options.from);
    const { schema } = input;
    if (schema.length < 2) throw jobError('each line must have the parts of a natural key, and an id');
    const id = options.id === undefined ? schema.length - 1 : requireColumn(schema, options.id);
    if (options.guessesHeader && !ID_NAME.test(schema[id].name)) {
      throw runError(`${showValue(schema[id].name)} is neither an id nor the usual name of a column of ids`, {
        at: input.file ? { file: input.file } : undefined,
        hint: 'If it ends a header, say --header. Otherwise fix it, and remove any line above the first key.',
      });
    }
    loadPairs(io, input, id, options);
    return {};
  },
});
