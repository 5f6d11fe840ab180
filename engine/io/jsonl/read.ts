import { runError } from '../../../config/diagnostics.ts';
import { allColumns, indexOfColumn, namesOf, type Schema } from '../../../config/schema.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import { newBatch, newColumn, setPlace } from '../../../partitions/batch/batch.ts';
import { endAt, isNullAt, setText, startAt } from '../../../partitions/batch/cells.ts';
import { columnParser } from '../../../partitions/batch/column-text.ts';
import { openFile, withFile } from '../../../partitions/disk/files.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { textAt } from '../../../partitions/kernels/heap.ts';
import { Region } from '../../../partitions/kernels/region.ts';
import type { ValueFormat } from '../../../partitions/values/value-text.ts';
import { defineOperator, type Split } from '../../contract/operator.ts';
import { emptyLink, type Outputs } from '../../logical/link.ts';
import { rejectPolicy } from '../../logical/rejects.ts';
import type { RejectPolicy } from '../../logical/rules.ts';
import { RecordOutputs } from '../files/bad-records.ts';
import { UTF8 } from '../files/encoding.ts';
import { KIND_BYTES, refuseOtherKinds } from '../files/file-kind.ts';
import { withoutRows } from '../files/find.ts';
import { type InputFile, type InputSource, requireUnchanged, type Seekable } from '../files/input-file.ts';
import { openInputs, shownNameOf, textOutputs, textShapes } from '../files/inputs.ts';
import { blocksOfLines, LineCounter, nextLine } from '../files/lines.ts';
import type { TextOptions } from '../files/options.ts';
import { splitBytesFor } from '../files/split-size.ts';
import { plainSchema, textFormat } from '../files/text-format.ts';
import type { Io } from '../io.ts';
import type { Found } from '../kind.ts';
import { LF } from '../text/delimited/dialect.ts';
import { batchesOfLines, MemberCutter } from './members.ts';
import { schemaOfMembers } from './names.ts';

interface LinesConfig {
  schema: Schema;
  formats: ValueFormat[];
  isClosed: boolean;
  policy: RejectPolicy;
}

interface LinesSplit {
  /** `labels` are what the file's partition folders say of some columns, for the objects that do not. */
  file: Seekable & { shownName: string; ordinalBase: number; originBase: number; labels: [number, string][] };
  start: number;
  end: number;
}

const linesSource = defineOperator<LinesConfig, LinesSplit>(
  'read JSON lines',
  ({ schema, formats, isClosed, policy }, task, outputs) => {
    const [batch, objects, arena, buffer] = [newBatch(schema.length), newColumn(), new Arena(), new Region()];
    const cutter = new MemberCutter(namesOf(schema), batch.columns, isClosed);
    const parsers = schema.map((field, index) => columnParser(field, formats[index]));
    const records = new RecordOutputs(policy, task, outputs);

    /** `base` is the offset in the file of the heap's address 0. */
    const push = ({ file }: LinesSplit, count: number, base: number): void => {
      arena.reset();
      cutter.cut(objects, count, arena, (row, bad, isWhole) => records.refuse(row, '', bad, !isWhole));
      for (const [index, value] of file.labels)
        for (let row = 0; row < count; row++)
          if (isNullAt(batch.columns[index], row)) setText(batch.columns[index], row, value, arena);
      for (const index of allColumns(schema))
        parsers[index](batch.columns[index], count, Infinity, arena, (row, bad) =>
          records.refuse(row, schema[index].name, bad),
        );
      for (let row = 0; row < count; row++) {
        const offset = base + startAt(objects, row);
        setPlace(batch.places, row, file.ordinalBase + offset, 0, file.originBase + offset);
      }
      const lines = task.lasting(`lines of ${file.path}`, () => new LineCounter(LF));
      records.push(
        { ...batch, count },
        file.shownName,
        (row) => lines.lineAt(task.open(file.path), base + startAt(objects, row)),
        (row) => textAt(startAt(objects, row), endAt(objects, row)).trimEnd(),
      );
    };

    return {
      read: (split) =>
        withFile(openFile(split.file.path), (open) => {
          for (const [position, bytes] of blocksOfLines(
            task.asInput(requireUnchanged(open, split.file)),
            split.start,
            split.end,
            buffer,
          )) {
            for (const count of batchesOfLines(
              buffer.address,
              bytes,
              position === 0,
              objects,
              task.batchRows,
            ))
              push(split, count, position - buffer.address);
          }
        }),
    };
  },
);

function splitsOf(io: Io, inputs: InputFile[], schema: Schema): Split<LinesSplit>[] {
  let ordinals = 0;
  return inputs.flatMap(({ seekable, source }) => {
    const { name, path, identity, size } = seekable!;
    const originBase = io.addOrigin({ name, size, text: { path, identity, terminator: LF } });
    const labels = ((source as Found).partition ?? []).flatMap(([level, value]): [number, string][] => {
      const index = indexOfColumn(schema, level);
      return index < 0 || value === null ? [] : [[index, value]];
    });
    const file = {
      ...seekable!,
      labels,
      shownName: shownNameOf(io, name),
      ordinalBase: ordinals,
      originBase,
    };
    const splits: Split<LinesSplit>[] = [];
    ordinals += size;
    io.countBytesRead(size);
    withFile(openFile(path), (open) => {
      for (let start = 0, end; start < size; start = end) {
        end = nextLine(open, start + splitBytesFor(io, size), size, LF);
        splits.push({ data: { file, start, end }, bytes: end - start });
      }
    });
    return splits;
  });
}

export async function planJsonLinesRead(
  io: Io,
  options: TextOptions,
  declared: SchemaFile | undefined,
  sources: InputSource[],
): Promise<Outputs> {
  const inputs = await openInputs(io, sources, UTF8, true, !declared);
  for (const input of inputs) refuseOtherKinds(await input.head(KIND_BYTES), input, 'save it as UTF-8');
  const schema = declared ? plainSchema(declared) : await schemaOfMembers(inputs, io.job.signal);
  if (schema.length === 0) {
    const refusal = runError('there are no rows, so nothing names the columns', {
      at: { file: inputs[0].name },
      hint: 'If that is in order, give a schema.',
    });
    return withoutRows({ ...emptyLink([], { refusal }), file: inputs[0].name });
  }
  const { of } = textFormat(io, options, declared, true);
  const formats = schema.map((field): ValueFormat => ({ ...of(field), spellings: 'json' }));
  const policy = rejectPolicy(io);
  let splits: Split<LinesSplit>[];
  const links = io.scan({
    operator: linesSource,
    label: 'read the JSON lines',
    outputs: textShapes(schema, inputs),
    config: () => ({ schema, formats, isClosed: !declared, policy }),
    splits: () => (splits ??= splitsOf(io, inputs, schema)),
  });
  return textOutputs(links, policy, inputs);
}
