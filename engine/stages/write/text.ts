import { jobError, runError } from '../../../config/diagnostics.ts';
import { allColumns, indexOfColumn, namesOf, plainField, type Schema } from '../../../config/schema.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import { newBatch, setPlace } from '../../../partitions/batch/batch.ts';
import { setText } from '../../../partitions/batch/cells.ts';
import { openFile, readBytes, withFile } from '../../../partitions/disk/files.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { u8, withScope } from '../../../partitions/kernels/heap.ts';
import type { Link } from '../../contract/link.ts';
import type { Planner } from '../../contract/planner.ts';
import { columnsNamed } from '../../flow/columns.ts';
import { conform } from '../../flow/conform.ts';
import type { Dialect } from '../../formats/delimited/dialect.ts';
import { RecordEmitter } from '../../formats/delimited/emitter.ts';
import { readHead } from '../../formats/delimited/header.ts';
import { byteOrderMarkOf, extendsAscii } from '../../formats/encoding.ts';
import { InputFile } from '../../formats/input-file.ts';
import { type Layout, layoutOf } from '../../formats/layout/layout.ts';
import { isLaidOut } from '../../formats/properties.ts';
import { refuseSettings, textFormat } from '../../formats/text-format.ts';
import { delimitedOptions, type FileWriteOptions } from './options.ts';
import { type Frame, isGzipped, stagedFile } from './staged-file.ts';
import { textSink } from './text-sink.ts';

function headerBytes(schema: Schema, dialect: Dialect, quoteAll = false): Buffer {
  return withScope(() => {
    const chunks: Uint8Array[] = [];
    const plain = { ...dialect, nulls: undefined, unchanged: undefined };
    const emitter = new RecordEmitter(
      plain,
      namesOf(schema),
      (start, end) => chunks.push(u8.slice(start, end)),
      schema.map(() => quoteAll),
    );
    const [batch, arena] = [newBatch(schema.length), new Arena()];
    schema.forEach(({ name }, index) => setText(batch.columns[index], 0, name, arena));
    setPlace(batch.places, 0, 0, 0, -1);
    emitter.push({ ...batch, count: 1 });
    emitter.flush();
    return Buffer.concat(chunks);
  });
}

/** What a file's last line lacks before another can follow it. */
export function missingLineEnd(path: string, size: number, lineEnd: string): Buffer {
  const last = withFile(openFile(path), (file) => readBytes(file, 1, size - 1));
  return Buffer.from(lineEnd.endsWith(last.toString('latin1')) ? '' : lineEnd);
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
  return input.seekable ? missingLineEnd(path, size, dialect.lineEnd) : Buffer.of();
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

function quotedColumns(
  planner: Planner,
  { schema, blank }: Link,
  { quoteAll = false, unquoted = [] }: FileWriteOptions,
  quote: string,
): boolean[] {
  if (quoteAll && quote === '')
    throw jobError('quoteAll needs a quote character', { at: planner.position(['quoteAll']) });
  if (!quoteAll && unquoted.length > 0)
    throw jobError('unquoted applies only with quoteAll: true', { at: planner.position(['unquoted']) });
  const bare = blank ? [] : columnsNamed(planner, ['unquoted'], unquoted, schema);
  return schema.map((_, index) => quoteAll && !bare.includes(index));
}

export function planTextWrite(
  planner: Planner,
  rows: Link,
  options: FileWriteOptions,
  declared: SchemaFile | undefined,
  stage = stagedFile,
): void {
  const text = textFormat(planner, options, declared, false);
  const layout =
    declared && isLaidOut(declared)
      ? writtenLayout(layoutOf(declared, text, options.lineEnd !== undefined))
      : undefined;
  if (layout)
    refuseSettings(
      planner,
      options,
      ['header', 'unchanged', ...Object.keys(delimitedOptions)],
      'a schema that lays its fields out',
    );
  const input = declared && !rows.blank ? asFields(planner, rows, layout?.fields ?? declared.fields) : rows;
  const { schema } = input;
  const { of, delimiter = ',', ...format } = text;
  const formats = schema.map((field) => ({ ...of(field), padsDecimals: options.padDecimals }));
  const alwaysQuoted = quotedColumns(planner, input, options, format.quote);
  const dialect: Dialect = { ...format, delimiter, nulls: formats.map(({ nulls }) => nulls) };
  const isCompressed = isGzipped(planner, options);
  const hasHeader = Boolean(options.header) && schema.length > 0;
  const opening: Frame['opening'] = async (old) => {
    if (old) {
      const isFramed = layout && !layout.isLines;
      return {
        kept: old.size,
        bytes: isFramed ? Buffer.of() : await continuation(old.path, old.size, schema, dialect, hasHeader),
      };
    }
    const mark =
      layout || extendsAscii(dialect.encoding) || /[bl]e$/i.test(dialect.encoding)
        ? undefined
        : byteOrderMarkOf(dialect.encoding);
    return {
      kept: 0,
      bytes: Buffer.concat([
        mark ?? Buffer.of(),
        hasHeader ? headerBytes(schema, dialect, options.quoteAll) : Buffer.of(),
      ]),
    };
  };
  const file = stage(
    planner,
    input,
    options,
    { extension: 'csv', planned: { schema, hasHeader }, opening },
    isCompressed,
  );
  planner.sink({
    part: textSink,
    label: 'write the text',
    input,
    reads: () => allColumns(schema),
    config: () => ({
      schema,
      formats,
      dialect,
      alwaysQuoted,
      layout,
      isCompressed,
      path: file.path,
      base: file.size,
    }),
    finish: (receipts) => receipts.forEach((bytes) => (file.size += bytes)),
  });
}
