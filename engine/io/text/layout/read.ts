import { jobError } from '../../../../config/diagnostics.ts';
import type { SchemaFile } from '../../../../config/schema-file.ts';
import { openFile, withFile } from '../../../../partitions/disk/files.ts';
import type { Split } from '../../../contract/operator.ts';
import type { Outputs } from '../../../logical/link.ts';
import { rejectPolicy } from '../../../logical/rejects.ts';
import { BOM_BYTES, byteOrderMarkOf } from '../../files/encoding.ts';
import type { InputSource, PlacedFile } from '../../files/input-file.ts';
import { openInputs, placeFiles, textOutputs, textShapes } from '../../files/inputs.ts';
import { footerStart, nextLine } from '../../files/lines.ts';
import { type FileRange, splitBytesFor, splitsBetween } from '../../files/splits.ts';
import { plainSchema, refuseSettings, textFormat } from '../../files/text-format.ts';
import type { Io } from '../../io.ts';
import { guardLineEnds } from '../../state/cut-guard.ts';
import { planControl } from '../control.ts';
import type { TextReadOptions } from '../options.ts';
import { type Layout, layoutOf } from './layout.ts';
import { laidOutSource } from './source.ts';

function boundariesOf(
  io: Io,
  layout: Layout,
  { path, size }: PlacedFile,
  start: number,
  { skipHead = 0, skipFoot = 0 }: TextReadOptions,
): number[] {
  const spacing = splitBytesFor(io, size);
  if (!layout.isLines) {
    if (!layout.length) return [start, size];
    const stride = layout.length + layout.terminator.length;
    const [first, end] = [start + skipHead * stride, size - skipFoot * stride];
    const step = stride * Math.ceil(spacing / stride);
    return [
      ...Array.from({ length: Math.ceil((end - first) / step) }, (_, index) => first + index * step),
      end,
    ];
  }
  const mark = layout.terminator.charCodeAt(layout.terminator.length - 1);
  return withFile(openFile(path), (file) => {
    for (let line = 0; line < skipHead && start < size; line++) start = nextLine(file, start, size, mark);
    const end = footerStart(file, start, size, skipFoot, mark);
    const boundaries = [start];
    while (boundaries.at(-1)! < end) boundaries.push(nextLine(file, boundaries.at(-1)! + spacing, end, mark));
    return boundaries;
  });
}

export async function planLaidOutRead(
  io: Io,
  options: TextReadOptions,
  declared: SchemaFile,
  sources: InputSource[],
): Promise<Outputs> {
  refuseSettings(io, options, ['unchanged', 'trim', 'escape'], 'a schema that lays its fields out');
  const format = textFormat(io, options, declared, true);
  const layout = layoutOf(declared, format, options.lineEnd !== undefined);
  const skipHead = (options.skipHead ?? 0) + Number(options.header ?? false);
  if (!layout.isLines && !layout.length && (skipHead || options.skipFoot))
    throw jobError('records of varying length with no line end cannot be passed over');
  const inputs = await openInputs(io, sources, format.encoding, false);
  const mark = layout.fields.every(({ form }) => form === 'text')
    ? byteOrderMarkOf(format.encoding)
    : undefined;
  const starts: number[] = [];
  for (const input of inputs)
    starts.push(
      mark && (await input.head(BOM_BYTES)).subarray(0, mark.length).equals(mark) ? mark.length : 0,
    );

  let splits: Split<FileRange<PlacedFile>>[] | undefined;
  const lineEnd = layout.isLines ? layout.terminator.charCodeAt(layout.terminator.length - 1) : undefined;
  const splitsOf = (file: PlacedFile, index: number) =>
    splitsBetween(file, boundariesOf(io, layout, file, starts[index], { ...options, skipHead }));
  const policy = rejectPolicy(io);
  const links = io.scan({
    operator: laidOutSource,
    label: 'read the records',
    outputs: textShapes(plainSchema(declared), inputs),
    config: () => ({ layout, policy }),
    splits: () => (splits ??= placeFiles(io, inputs, () => lineEnd).flatMap(splitsOf)),
  });
  if (options.control) planControl(io, options.control, inputs, links[0]);
  else if (lineEnd !== undefined)
    guardLineEnds(
      io,
      inputs,
      inputs.map(() => lineEnd),
    );
  return textOutputs(links, policy, inputs);
}
