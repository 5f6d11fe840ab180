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
import { emptyLink } from '../../contract/link.ts';
import { definePart, type Split } from '../../contract/part.ts';
import type { Planner } from '../../contract/planner.ts';
import type { Outputs } from '../../contract/stage.ts';
import { type RejectPolicy, rejectPolicy } from '../../flow/rejects.ts';
import { LF } from '../../formats/delimited/dialect.ts';
import { UTF8 } from '../../formats/encoding.ts';
import { KIND_BYTES, refuseOtherKinds } from '../../formats/file-kind.ts';
import {
  type InputFile,
  type InputSource,
  requireUnchanged,
  type Seekable,
} from '../../formats/input-file.ts';
import { batchesOfLines, MemberCutter } from '../../formats/json/members.ts';
import { schemaOfMembers } from '../../formats/json/names.ts';
import { blocksOfLines, LineCounter, nextLine } from '../../formats/lines.ts';
import { plainSchema, textFormat } from '../../formats/text-format.ts';
import { RecordOutputs } from './bad-records.ts';
import { type Found, withoutRows } from './files.ts';
import type { ReadOptions } from './options.ts';
import { splitBytesFor } from './split-size.ts';
import { openInputs, shownNameOf, textOutputs, textShapes } from './text-inputs.ts';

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

const linesSource = definePart<LinesConfig, LinesSplit>(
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

function splitsOf(planner: Planner, inputs: InputFile[], schema: Schema): Split<LinesSplit>[] {
  let ordinals = 0;
  return inputs.flatMap(({ seekable, source }) => {
    const { name, path, identity, size } = seekable!;
    const originBase = planner.addOrigin({ name, size, text: { path, identity, terminator: LF } });
    const labels = ((source as Found).partition ?? []).flatMap(([level, value]): [number, string][] => {
      const index = indexOfColumn(schema, level);
      return index < 0 || value === null ? [] : [[index, value]];
    });
    const file = {
      ...seekable!,
      labels,
      shownName: shownNameOf(planner, name),
      ordinalBase: ordinals,
      originBase,
    };
    const splits: Split<LinesSplit>[] = [];
    ordinals += size;
    planner.countBytesRead(size);
    withFile(openFile(path), (open) => {
      for (let start = 0, end; start < size; start = end) {
        end = nextLine(open, start + splitBytesFor(planner, size), size, LF);
        splits.push({ data: { file, start, end }, bytes: end - start });
      }
    });
    return splits;
  });
}

export async function planJsonLinesRead(
  planner: Planner,
  options: ReadOptions,
  declared: SchemaFile | undefined,
  sources: InputSource[],
): Promise<Outputs> {
  const inputs = await openInputs(planner, sources, UTF8, true, !declared);
  for (const input of inputs) refuseOtherKinds(await input.head(KIND_BYTES), input, 'save it as UTF-8');
  const schema = declared ? plainSchema(declared) : await schemaOfMembers(inputs, planner.job.signal);
  if (schema.length === 0) {
    const refusal = runError('there are no rows, so nothing names the columns', {
      at: { file: inputs[0].name },
      hint: 'If that is in order, give a schema.',
    });
    return withoutRows({ ...emptyLink([], { refusal }), file: inputs[0].name });
  }
  const { of } = textFormat(planner, options, declared, true);
  const formats = schema.map((field): ValueFormat => ({ ...of(field), spellings: 'json' }));
  const policy = rejectPolicy(planner, options.maxRejects);
  let splits: Split<LinesSplit>[];
  const { links } = planner.source({
    part: linesSource,
    label: 'read the JSON lines',
    outputs: textShapes(schema, inputs),
    config: () => ({ schema, formats, isClosed: !declared, policy }),
    splits: () => (splits ??= splitsOf(planner, inputs, schema)),
  });
  return textOutputs(links, policy, inputs);
}
