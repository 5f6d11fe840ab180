import { jobError } from '../../../config/diagnostics.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import { openFile, withFile } from '../../../partitions/disk/files.ts';
import type { Split } from '../../contract/part.ts';
import type { Planner } from '../../contract/planner.ts';
import type { Outputs } from '../../contract/stage.ts';
import { rejectPolicy } from '../../flow/rejects.ts';
import { BOM_BYTES, byteOrderMarkOf } from '../../formats/encoding.ts';
import type { InputFile, InputSource } from '../../formats/input-file.ts';
import { type Layout, layoutOf } from '../../formats/layout/layout.ts';
import { footerStart, nextLine } from '../../formats/lines.ts';
import { plainSchema, refuseSettings, textFormat } from '../../formats/text-format.ts';
import { planControl } from './control.ts';
import type { ReadOptions } from './options.ts';
import { laidOutSource, type LaidOutSplit } from './laid-out-source.ts';
import { splitBytesFor } from './split-size.ts';
import { guardLineEnds } from './cut-guard.ts';
import { openInputs, shownNameOf, textOutputs, textShapes } from './text-inputs.ts';

function boundariesOf(
  planner: Planner,
  layout: Layout,
  input: InputFile,
  start: number,
  { skipHead = 0, skipFoot = 0 }: ReadOptions,
): number[] {
  const { path, size } = input.seekable!;
  const spacing = splitBytesFor(planner, size);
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
  planner: Planner,
  options: ReadOptions,
  declared: SchemaFile,
  sources: InputSource[],
): Promise<Outputs> {
  refuseSettings(planner, options, ['unchanged', 'trim', 'escape'], 'a schema that lays its fields out');
  const format = textFormat(planner, options, declared, true);
  const layout = layoutOf(declared, format, options.lineEnd !== undefined);
  const skipHead = (options.skipHead ?? 0) + Number(options.header ?? false);
  if (!layout.isLines && !layout.length && (skipHead || options.skipFoot))
    throw jobError('records of varying length with no line end cannot be passed over');
  const inputs = await openInputs(planner, sources, format.encoding, false);
  const mark = layout.fields.every(({ form }) => form === 'text')
    ? byteOrderMarkOf(format.encoding)
    : undefined;
  const starts: number[] = [];
  for (const input of inputs)
    starts.push(
      mark && (await input.head(BOM_BYTES)).subarray(0, mark.length).equals(mark) ? mark.length : 0,
    );

  let splits: Split<LaidOutSplit>[] | undefined;
  let ordinals = 0;
  const splitsOf = (input: InputFile, index: number): Split<LaidOutSplit>[] => {
    const { name, path, identity, size } = input.seekable!;
    const text = layout.isLines
      ? { path, identity, terminator: layout.terminator.charCodeAt(layout.terminator.length - 1) }
      : undefined;
    const file = {
      ...input.seekable!,
      shownName: shownNameOf(planner, name),
      ordinalBase: ordinals,
      originBase: planner.addOrigin({ name, size, text }),
    };
    ordinals += size;
    planner.countBytesRead(size);
    const boundaries = boundariesOf(planner, layout, input, starts[index], { ...options, skipHead });
    return boundaries.slice(1).map((end, at) => ({
      data: {
        file,
        start: boundaries[at],
        end,
        firstRecord: Math.floor(boundaries[at] / ((layout.length ?? Infinity) + layout.terminator.length)),
      },
      bytes: end - boundaries[at],
    }));
  };
  const policy = rejectPolicy(planner, options.maxRejects);
  const { links } = planner.source({
    part: laidOutSource,
    label: 'read the records',
    outputs: textShapes(plainSchema(declared), inputs),
    config: () => ({ layout, policy }),
    splits: () => (splits ??= inputs.flatMap(splitsOf)),
  });
  if (options.control) planControl(planner, options.control, inputs, links[0]);
  else if (layout.isLines)
    guardLineEnds(
      planner,
      inputs,
      inputs.map(() => layout.terminator.charCodeAt(layout.terminator.length - 1)),
    );
  return textOutputs(links, policy, inputs);
}
