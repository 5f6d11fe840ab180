// Writes rows to a Kafka topic. Tasks only make the messages; they are sent once all else in the job has succeeded.
import { jobError } from '../../../config/diagnostics.ts';
import { allColumns, indexOfColumn } from '../../../config/schema.ts';
import { type Target, TURNS } from '../../contract/target.ts';
import { deletesFirst } from '../../logical/changes.ts';
import { columnsNamed } from '../../logical/columns.ts';
import { FLAG_COLUMN } from '../../logical/diff-columns.ts';
import type { Link } from '../../logical/link.ts';
import type { Added, Io } from '../io.ts';
import { appendingOnce } from '../state/append-once.ts';
import { placeOf, type Topic } from './client.ts';
import { type MessagesConfig, messagesIn, messageSink, type Spool } from './messages.ts';
import type { TopicWriteOptions } from './options.ts';
import { connectProducer, deliver, messageBytesMax } from './producer.ts';

export function planTopicWrite(io: Io, rows: Link, options: TopicWriteOptions): void {
  if ((options.mode ?? 'append') !== 'append')
    throw jobError('a topic can only be appended to', { at: io.position(['mode']) });
  const topic: Topic = { connection: io.connection(options.connection!), name: options.topic! };
  if (rows.blank) return;
  const { schema } = rows;
  const key = columnsNamed(io, ['key'], options.key ?? [], schema, options.from);
  const flag = options.tombstones ? [indexOfColumn(schema, FLAG_COLUMN)] : [];
  if (flag[0] < 0 || flag.length > key.length)
    throw jobError(`tombstones need a key, and the column ${FLAG_COLUMN}`, {
      at: io.position(['tombstones']),
    });
  const config = (): MessagesConfig => ({ schema, key, flag, bytesMax: messageBytesMax(topic) });
  let producer: Awaited<ReturnType<typeof connectProducer>> | undefined;
  const target: Target = appendingOnce(io, rows, {
    path: placeOf(topic),
    planned: { schema, hasHeader: true },
    effect: 'append',
    isShared: true,
    begin: async () => void (producer = await connectProducer(topic)),
    remote: {
      turn: TURNS.topic,
      publish: () => deliver(topic, producer!.client, messagesIn(results, config()), io.job.signal),
    },
    close: async () => producer?.close(),
  });
  const ordered = flag.length > 0 ? deletesFirst(io, rows, flag[0]) : rows;
  const { results }: Added<Spool> = io.write(ordered, target, {
    operator: messageSink,
    label: 'make the messages',
    needs: [{ order: key.length > 0 }],
    uses: allColumns(schema),
    config,
  });
}
