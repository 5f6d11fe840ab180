import { chmodSync, createReadStream, createWriteStream, statSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { gzipSync } from 'node:zlib';
import { runError } from '../../../config/diagnostics.ts';
import { allColumns, indexOfColumn, namesOf, plainField, type Schema } from '../../../config/schema.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import { newBatch, setPlace } from '../../../partitions/batch/batch.ts';
import { setText } from '../../../partitions/batch/cells.ts';
import { disk } from '../../../partitions/disk/disk.ts';
import { openFile, readInto, withFile, writeWhole } from '../../../partitions/disk/files.ts';
import { uniqueId } from '../../../partitions/disk/unique-id.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { allocate, u8, withScope } from '../../../partitions/kernels/heap.ts';
import type { Link } from '../../contract/link.ts';
import type { Planner } from '../../contract/planner.ts';
import { conform } from '../../flow/conform.ts';
import type { Dialect } from '../../formats/delimited/dialect.ts';
import { RecordEmitter } from '../../formats/delimited/emitter.ts';
import { readHead } from '../../formats/delimited/header.ts';
import { byteOrderMarkOf, extendsAscii } from '../../formats/encoding.ts';
import { InputFile } from '../../formats/input-file.ts';
import { type Layout, layoutOf } from '../../formats/layout/layout.ts';
import { isLaidOut } from '../../formats/properties.ts';
import { refuseSettings, textFormat } from '../../formats/text-format.ts';
import { existingFile } from './existing.ts';
import type { WriteOptions } from './index.ts';
import { textSink } from './text-sink.ts';

const STDOUT = '/dev/stdout';

function headerBytes(schema: Schema, dialect: Dialect): Buffer {
  return withScope(() => {
    const chunks: Uint8Array[] = [];
    const plain = { ...dialect, nulls: undefined, unchanged: undefined };
    const emitter = new RecordEmitter(plain, namesOf(schema), (start, end) =>
      chunks.push(u8.slice(start, end)),
    );
    const [batch, arena] = [newBatch(schema.length), new Arena()];
    schema.forEach(({ name }, index) => setText(batch.columns[index], 0, name, arena));
    setPlace(batch.places, 0, 0, 0, -1);
    emitter.push({ ...batch, count: 1 });
    emitter.flush();
    return Buffer.concat(chunks);
  });
}

function lastByte(path: string, size: number): number {
  return withScope(() => {
    const at = allocate(1);
    withFile(openFile(path), (file) => readInto(file, at, 1, size - 1));
    return u8[at];
  });
}

/** Checks that rows may follow those of an existing file, and returns what must come between. */
async function continuation(
  path: string,
  size: number,
  schema: Schema,
  dialect: Dialect,
  hasHeader: boolean,
): Promise<Buffer> {
  const input = new InputFile({ path }, dialect.encoding, true);
  const { names } = hasHeader
    ? await readHead(input, { ...dialect, header: true, skipHead: 0, expected: namesOf(schema) })
    : {};
  if (names && String(names).toLowerCase() !== String(namesOf(schema)).toLowerCase()) {
    throw runError(
      `its header is ${names.join(', ')}, but the rows to append have ${namesOf(schema).join(', ')}`,
      { at: { file: path } },
    );
  }
  const endsLine = !input.seekable || dialect.lineEnd.endsWith(String.fromCharCode(lastByte(path, size)));
  return Buffer.from(endsLine ? '' : dialect.lineEnd);
}

/** A partial schema writes back the record that it carried. */
function writtenLayout(layout: Layout): Layout {
  if (!layout.intact) return layout;
  const whole = {
    name: layout.intact,
    type: { kind: 'raw', name: 'raw' },
    form: 'bytes',
    skip: 0,
    prefix: 0,
    delimiter: '',
    quote: '',
  } as const;
  return {
    ...layout,
    fields: [
      {
        ...layout.fields[0],
        ...whole,
        position: undefined,
        width: undefined,
        maxWidth: undefined,
        endsAtSpaces: false,
      },
    ],
  };
}

/** A field that reading drops is written empty. */
function asFields(planner: Planner, rows: Link, fields: Schema): Link {
  if (String(namesOf(fields)) === String(namesOf(rows.schema))) return rows;
  const sources = fields
    .map(({ name }) => indexOfColumn(rows.schema, name))
    .map((index) => (index < 0 ? undefined : index));
  return conform(
    planner,
    rows,
    fields.map(
      (field, index) => rows.schema[sources[index] ?? -1] ?? { ...plainField(field), nullable: true },
    ),
    sources,
  );
}

export function planTextWrite(
  planner: Planner,
  rows: Link,
  options: WriteOptions,
  declared: SchemaFile | undefined,
): void {
  const text = textFormat(planner, options, declared, false);
  const layout =
    declared && isLaidOut(declared)
      ? writtenLayout(layoutOf(declared, text, options.lineEnd !== undefined))
      : undefined;
  if (layout) refuseSettings(planner, options, ['header', 'unchanged'], 'a schema that lays its fields out');
  const input = declared && !rows.blank ? asFields(planner, rows, layout?.fields ?? declared.fields) : rows;
  const { schema } = input;
  const { of, delimiter = ',', ...format } = text;
  const formats = schema.map(of);
  const dialect: Dialect = { ...format, delimiter, nulls: formats.map(({ nulls }) => nulls) };
  const path = planner.path(options.path);
  const isCompressed = /\.gz$/i.test(path);
  const hasHeader = Boolean(options.header) && schema.length > 0;
  let staged = '';
  let size = 0;
  let isDevice = false;

  planner.sink({
    part: textSink,
    label: 'write the text',
    input,
    reads: () => allColumns(schema),
    config: () => ({ schema, formats, dialect, layout, isCompressed, path: staged, base: size }),
    finish(receipts) {
      size = receipts.reduce((sum, bytes) => sum + bytes, size);
    },
  });
  planner.target({
    path,
    planned: { schema, hasHeader },
    appends: options.mode !== 'replace',
    async open(commit) {
      // Renaming a file over /dev/null or a pipe would destroy it.
      isDevice = /^\/dev\/(std|fd\/)/.test(path) || existingFile(path, 'replace')?.isFile() === false;
      staged = isDevice ? join(await planner.scratchFolder(), uniqueId()) : (await commit.claim(path)).staged;
    },
    async begin() {
      const existing = isDevice ? undefined : existingFile(path, options.mode);
      size = options.mode === 'append' ? (existing?.size ?? 0) : 0;
      const mark =
        layout || extendsAscii(dialect.encoding) || /[bl]e$/i.test(dialect.encoding)
          ? undefined
          : byteOrderMarkOf(dialect.encoding);
      let start =
        size > 0
          ? layout && !layout.isLines
            ? Buffer.of()
            : await continuation(path, size, schema, dialect, hasHeader)
          : Buffer.concat([mark ?? Buffer.of(), hasHeader ? headerBytes(schema, dialect) : Buffer.of()]);
      if (isCompressed) start = gzipSync(start);
      if (size > 0) disk.copy(path, staged);
      else writeWhole(staged, '');
      if (existing) chmodSync(staged, existing.mode | 0o600);
      withFile(openFile(staged, 'r+'), (file) => disk.write(file, start, size));
      size += start.length;
    },
    growingFiles: () => (isDevice ? [] : [staged]),
    async prepare() {
      if (statSync(staged).size !== size)
        withFile(openFile(staged, 'r+'), (file) => disk.truncate(file, size));
      if (path === STDOUT)
        await pipeline(createReadStream(staged), planner.job.stdout ?? process.stdout, { end: false });
      else if (isDevice) await pipeline(createReadStream(staged), createWriteStream(path, { flags: 'a' }));
    },
  });
}
