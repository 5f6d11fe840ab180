// What the formats that write lines have in common.
import { gzipSync } from 'node:zlib';
import { jobError } from '../../../config/diagnostics.ts';
import { allColumns, type Schema } from '../../../config/schema.ts';
import type { Batch } from '../../../partitions/batch/batch.ts';
import { requireValues } from '../../../partitions/batch/key-encoder.ts';
import { openFile, readBytes, withFile } from '../../../partitions/disk/files.ts';
import { sharedInScope, u8 } from '../../../partitions/kernels/heap.ts';
import { Region } from '../../../partitions/kernels/region.ts';
import type { ValueFormat } from '../../../partitions/values/value-text.ts';
import type { Operator } from '../../contract/operator.ts';
import { defineSink, type Io, type Sink } from '../io.ts';
import type { StagedFile } from '../kind.ts';
import { encoded, isEbcdic } from './encoding.ts';
import { InputFile, type InputSource } from './input-file.ts';
import type { TakeBytes } from './lines.ts';
import type { FileWriteOptions } from './options.ts';
import { outputTo } from './ordered-output.ts';

export function isGzipped(io: Io, { path, compression, tablePartition }: FileWriteOptions): boolean {
  const isNamedSo = !tablePartition && /\.gz$/i.test(path);
  if (compression === undefined || compression === (isNamedSo ? 'gzip' : 'none')) return isNamedSo;
  if (compression === 'gzip' && tablePartition) return true;
  throw jobError('text is compressed by gzip alone, and just where its name ends in .gz', {
    at: io.position(['compression']),
  });
}

async function lastBytes(input: InputFile, bytes: number): Promise<Buffer> {
  if (input.seekable) {
    const { path, size } = input.seekable;
    return withFile(openFile(path), (file) =>
      readBytes(file, Math.min(bytes, size), Math.max(0, size - bytes)),
    );
  }
  let last = Buffer.of();
  for await (const chunk of input.chunks())
    last = Buffer.concat([last, chunk.subarray(-bytes)]).subarray(-bytes);
  return last;
}

/** What a file's last line lacks before another can follow it. */
export async function missingLineEnd(
  source: InputSource,
  lineEnd: string,
  encoding: string,
): Promise<Buffer> {
  const marks = [...(lineEnd.at(-1)! + (isEbcdic(encoding) ? '\x85' : ''))].map((mark) =>
    encoded(mark, encoding)!,
  );
  const last = await lastBytes(new InputFile(source, encoding, false), marks[0].length);
  return last.length === 0 || marks.some((mark) => mark.equals(last))
    ? Buffer.of()
    : encoded(lineEnd, encoding)!;
}

/** Each block becomes a gzip member of its own. Members end to end are one gzip file. */
function compressing(take: TakeBytes): TakeBytes {
  const region = sharedInScope('gzip member', () => new Region());
  return (start, end) => {
    const member = gzipSync(u8.subarray(start, end));
    u8.set(member, region.reserve(member.length));
    take(region.address, region.address + member.length);
  };
}

export interface LineSinkConfig {
  schema: Schema;
  /** The rows' column for each of the schema's, where they have others. */
  columns?: number[];
  /** Unset where the emitter takes values, and not their texts. */
  formats?: ValueFormat[];
  /** Whether the format has a marker for an unchanged cell. */
  takesUnchanged?: boolean;
  isCompressed: boolean;
  file: StagedFile;
}

/** Gives `defineOperator` its second argument. A task's result is the number of bytes that it wrote. */
export const lineWriter =
  <Config extends LineSinkConfig>(
    emitterFor: (
      config: Config,
      take: TakeBytes,
      bufferBytes: number,
    ) => { push(batch: Batch): void; flush(): void },
  ): Operator<Config, never, number>['start'] =>
  (config, task) => {
    const { schema, columns, formats, file } = config;
    const output = outputTo(task, file.path, file.size);
    const write: TakeBytes = (start, end) => output.write(start, end);
    const take = config.isCompressed ? compressing(write) : write;
    const emitter = output.all.buffered((bytes) => emitterFor(config, take, bytes));
    const asText = formats && output.all.formatter(schema, formats);
    const needingValues = config.takesUnchanged ? [] : allColumns(schema);
    return {
      push(rows) {
        const batch = columns ? { ...rows, columns: columns.map((index) => rows.columns[index]) } : rows;
        requireValues(batch, schema, needingValues);
        emitter().push(asText?.(batch) ?? batch);
      },
      end() {
        emitter().flush();
        output.close();
        return output.bytes;
      },
    };
  };

/** The step for an operator that `lineWriter` has made. */
export function lineSink<Config extends LineSinkConfig>(
  operator: Operator<Config, never, number>,
  label: string,
  config: Config,
): Sink {
  return defineSink({
    operator,
    label,
    ignoresOrdinals: true,
    uses: allColumns(config.schema),
    config: () => ({ ...config, file: { ...config.file } }),
    finish: (results) => results.forEach((bytes) => (config.file.size += bytes)),
  });
}
