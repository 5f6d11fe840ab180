// Keys are made in three phases. Each row asks its shard for an id; each shard answers in key order, in one
// transaction; and when the rows flow again, the answers are waiting under the number of their split.
import { existsSync } from 'node:fs';
import { INT64 } from '../../../config/data-type.ts';
import { allColumns, indexOfColumn } from '../../../config/schema.ts';
import { chunksOf } from '../../../partitions/exchange/buckets.ts';
import { bytesOf } from '../../../partitions/exchange/run-file.ts';
import {
  domainNames,
  type KeyDomain,
  SHARD_COUNT,
  unknownDomain,
} from '../../../partitions/stores/key-domain.ts';
import { holdSoundDomain } from '../../../partitions/stores/key-audit.ts';
import { derivedShape, type Link } from '../../contract/link.ts';
import type { Planner, Step } from '../../contract/planner.ts';
import { mayFail } from '../../expression/calls.ts';
import { columnsOf } from '../../expression/expression.ts';
import { union } from '../../flow/columns.ts';
import { type RejectPolicy, rejectReads, rejectShape, withLoss } from '../../flow/rejects.ts';
import { answerSource } from './answer.ts';
import { type AnsweredKey, applyOperator } from './apply.ts';
import { askSink } from './ask.ts';
import { guardDomain } from './guard.ts';
import type { KeyRequest } from './natural-keys.ts';

/** Sorting and looking up a question costs as much as reading this many times its bytes. */
const QUESTION_COST = 4;

function planAnswers(
  planner: Planner,
  input: Link,
  request: KeyRequest,
): { step: Step; answered(): Omit<AnsweredKey, 'column'> } {
  const { stateFolder, firstLoad, isDryRun, signal } = planner.job;
  guardDomain(planner, request.domain);
  planner.provenance.ids = { ...planner.provenance.ids, [request.name.toLowerCase()]: request.domain };
  if (!firstLoad && !isDryRun && !domainNames(stateFolder).includes(request.domain))
    throw unknownDomain(stateFolder, request.domain);
  const asking = planner.sink({
    part: askSink,
    label: `ask for ${request.name}`,
    input,
    reads: () => union(...request.parts.map(columnsOf)),
    config: () => ({ schema: input.schema, request }),
  });
  const pieces = (): number[] => asking.receipts.flatMap((questions) => questions.pieces);
  const creates = request.missing === 'create';
  let domain: KeyDomain | undefined;
  let first = 0n;
  planner.onEnd(() => domain?.release());

  const step = planner.source({
    part: answerSource,
    isLocal: true,
    label: `${creates ? 'make' : 'find'} keys in ${request.domain}`,
    after: [asking],
    outputs: [],
    async before() {
      domain = await holdSoundDomain(stateFolder, request.domain, firstLoad ? 1n : undefined, signal);
      first = domain.next;
      const most = asking.receipts.reduce((sum, { count }) => sum + count, 0);
      if (creates && most > 0) domain.reserve(first + BigInt(most), request.parts.length);
    },
    config: () => ({ creates, first: String(first), pieces: pieces() }),
    splits: () =>
      Array.from({ length: SHARD_COUNT }, (_, shard) => {
        const chunks = chunksOf(
          asking.receipts.flatMap(({ blocks }) => blocks),
          shard,
        );
        const path = domain!.shardPath(shard);
        return {
          data: { shard, chunks, path: creates || existsSync(path) ? path : undefined },
          bytes: QUESTION_COST * bytesOf(chunks),
        };
      }).filter(({ bytes }) => bytes > 0),
    async finish(receipts) {
      const answers = receipts.flat();
      const counts = new Map(answers.map(({ shard, made }) => [shard, domain!.keysIn(shard) + made]));
      if (creates && answers.length > 0)
        domain!.record(
          counts,
          answers.reduce((next, { made }) => next + BigInt(made), first),
        );
      await domain!.release();
    },
  });
  return {
    step,
    answered: () => ({
      request,
      pieces: pieces(),
      blocks: step.receipts.flat().flatMap(({ blocks }) => blocks),
    }),
  };
}

/** Adds a column of ids for each request, or replaces the column of that name. */
export function planKeys(
  planner: Planner,
  input: Link,
  requests: KeyRequest[],
  policy: RejectPolicy,
): { rows: Link; reject: Link } {
  const answers = planner.each(requests, (request) => planAnswers(planner, input, request));
  const schema = [...input.schema];
  const columns = requests.map(({ name }) => {
    const column = indexOfColumn(schema, name) < 0 ? schema.length : indexOfColumn(schema, name);
    schema[column] = { name, type: INT64, nullable: true };
    return column;
  });
  const sources = allColumns(schema).map((index) => (columns.includes(index) ? undefined : index));
  const checked = requests
    .filter(({ parts }) => parts.some(mayFail))
    .flatMap(({ parts }) => parts.flatMap(columnsOf));
  const [rows, reject] = planner.operator({
    part: applyOperator,
    label: 'add the keys',
    input,
    after: answers.map(({ step }) => step),
    outputs: [derivedShape(input, schema, sources), rejectShape(input, policy)],
    reads: ([wanted, rejected]) =>
      union(
        (wanted ?? []).flatMap((index) => sources[index] ?? []),
        checked,
        rejectReads(policy, rejected),
      ),
    config: () => ({
      schema: input.schema,
      policy,
      keys: answers.map(({ answered }, index) => ({ ...answered(), column: columns[index] })),
    }),
  }).links;
  return { rows: withLoss(rows, reject, policy, sources), reject };
}
