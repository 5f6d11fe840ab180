import { jobError } from '../../../../config/diagnostics.ts';
import type { Outputs } from '../../../logical/link.ts';
import { rejectPolicy } from '../../../logical/rejects.ts';
import { encoded } from '../../files/encoding.ts';
import type { InputSource } from '../../files/input-file.ts';
import { openInputs } from '../../files/inputs.ts';
import { isLaidOut } from '../../files/properties.ts';
import { refuseSettings, textFormat } from '../../files/text-format.ts';
import type { Io } from '../../io.ts';
import { guardLineEnds } from '../../state/cut-guard.ts';
import { planControl } from '../control.ts';
import type { TextReadOptions } from '../options.ts';
import { type DeclaredType, needsWholeFiles, tablesOf, typeOutputs, typeShapes } from '../records/types.ts';
import { layoutOf } from './copybook-layout.ts';
import { LaidOutFiles, withLineEnd } from './files.ts';
import { type Layout, lineMarkOf } from './layout.ts';
import { laidOutAccess } from './record-access.ts';
import { laidOutSource } from './source.ts';

/** The layout by which the records of all the types are found. Copybooks of fixed records have the length of the longest. */
function commonFraming(layouts: Layout[]): Layout {
  const longest = layouts.reduce((most, own) => ((own.length ?? 0) > (most.length ?? 0) ? own : most));
  const isAlike = ({ framing, terminator, length, shape }: Layout): boolean =>
    framing === longest.framing &&
    terminator === longest.terminator &&
    (framing !== 'fixed' || length === longest.length || shape !== undefined);
  if (layouts.length === 1 || (layouts.every(isAlike) && longest.framing !== 'open')) return longest;
  throw jobError(
    'the types of record must be framed alike: all as lines, with sizes, or with one record_length',
  );
}

export async function planLaidOutRead(
  io: Io,
  options: TextReadOptions,
  types: DeclaredType[],
  sources: InputSource[],
): Promise<Outputs> {
  refuseSettings(io, options, ['unchanged', 'trim', 'escape'], 'a schema that lays its fields out');
  const layouts = types.map(({ name, form }) => {
    if (form && !isLaidOut(form))
      throw jobError(`the other types of record are laid out, so the schema of ${name} must be too`);
    return form && layoutOf(io, form, textFormat(io, options, form, true), options);
  });
  const common = commonFraming(layouts.filter((layout) => layout !== undefined));
  const [skipHead, skipFoot] = [
    (options.skipHead ?? 0) + Number(options.header ?? false),
    options.skipFoot ?? 0,
  ];
  if (common.framing === 'open' && (skipHead || skipFoot))
    throw jobError('records of varying length with no line end cannot be passed over');
  const forms = types.map(({ starts, ...type }, at) => {
    const [layout, bytes] = [
      layouts[at],
      starts === undefined ? undefined : encoded(starts, common.encoding),
    ];
    if (starts !== undefined && !bytes)
      throw jobError(`${common.encoding} cannot spell the start of ${type.name}`);
    const form = layout?.framing === 'fixed' ? { ...layout, length: common.length } : layout;
    return { ...type, form, starts: bytes?.toString('latin1') };
  });

  const inputs = await openInputs(io, sources, common.encoding, false);
  const framing =
    options.lineEnd === undefined
      ? await withLineEnd(common, inputs.find(({ storedBytes }) => storedBytes > 0) ?? inputs[0])
      : common;
  const files = new LaidOutFiles(io, framing, inputs, {
    skipHead,
    skipFoot,
    isWhole: needsWholeFiles(types),
  });
  await files.open();
  const [policy, mark] = [rejectPolicy(io), lineMarkOf(framing)];
  const links = io.scan({
    operator: laidOutSource,
    label: 'read the records',
    outputs: typeShapes(types, inputs),
    config: () => ({ types: forms, framing, policy }),
    splits: () => files.splits,
    records: options.recordTypes
      ? undefined
      : laidOutAccess(io, framing, types[0].schema, inputs, () => files.splits),
  });
  const outputs = typeOutputs(types, links, policy, inputs);
  if (options.control)
    planControl(io, options, inputs, outputs, {
      endRecord: (index, end) => files.endRecord(index, end),
      tables: tablesOf(types, links),
      impliesDecimals: common.shape !== undefined,
    });
  else if (mark !== undefined)
    guardLineEnds(
      io,
      inputs,
      inputs.map(() => mark),
    );
  return outputs;
}
