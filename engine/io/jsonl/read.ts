import { runError } from '../../../config/diagnostics.ts';
import { indexOfColumn, type Schema } from '../../../config/schema.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import { openFile, withFile } from '../../../partitions/disk/files.ts';
import type { ValueFormat } from '../../../partitions/values/value-text.ts';
import type { Split } from '../../contract/operator.ts';
import { emptyLink, type Outputs } from '../../logical/link.ts';
import { rejectPolicy } from '../../logical/rejects.ts';
import { UTF8 } from '../files/encoding.ts';
import { KIND_BYTES, refuseOtherKinds } from '../files/file-kind.ts';
import { declaredOnly, withoutRows } from '../files/find.ts';
import type { InputFile, InputSource } from '../files/input-file.ts';
import { openInputs, shownNameOf, textOutputs, textShapes } from '../files/inputs.ts';
import { nextLine } from '../files/lines.ts';
import type { TextOptions } from '../files/options.ts';
import { splitBytesFor } from '../files/split-size.ts';
import { plainSchema, textFormat } from '../files/text-format.ts';
import type { Io } from '../io.ts';
import type { Found } from '../kind.ts';
import { LF } from '../text/delimited/dialect.ts';
import { schemaOfMembers } from './names.ts';
import { linesSource, type LinesSplit } from './source.ts';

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
  if (!declared && sources.some(({ isExcerpt }) => isExcerpt)) {
    io.warn(`${io.name} was not checked: it has no schema, and only a run fetches all the objects' members`);
    return declaredOnly(undefined);
  }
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
