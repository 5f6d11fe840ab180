import { indexOfColumn, type Schema } from '../../../config/schema.ts';
import { openFile, withFile } from '../../../partitions/disk/files.ts';
import type { Operator, Split } from '../../contract/operator.ts';
import type { Outputs } from '../../logical/link.ts';
import { rejectPolicy } from '../../logical/rejects.ts';
import type { Io } from '../io.ts';
import type { Found } from '../kind.ts';
import type { InputFile } from './input-file.ts';
import { placeFiles, textOutputs, textShapes } from './inputs.ts';
import type { LinesConfig, LinesSplit } from './line-reader.ts';
import { LF, nextLine } from './lines.ts';
import { splitBytesFor } from './splits.ts';

function splitsOf(io: Io, inputs: InputFile[], schema: Schema): Split<LinesSplit>[] {
  return placeFiles(io, inputs, () => LF).flatMap((placed, at) => {
    const labels = ((inputs[at].source as Found).partition ?? []).flatMap(
      ([level, value]): [number, string][] => {
        const index = indexOfColumn(schema, level);
        return index < 0 || value === null ? [] : [[index, value]];
      },
    );
    const [file, splits] = [{ ...placed, labels }, [] as Split<LinesSplit>[]];
    withFile(openFile(file.path), (open) => {
      for (let start = 0, end; start < file.size; start = end) {
        end = nextLine(open, start + splitBytesFor(io, file.size), file.size, LF);
        splits.push({ data: { file, start, end }, bytes: end - start });
      }
    });
    return splits;
  });
}

/** Adds the scan of files that have a row on each line. The operator is one that `lineReader` has made. */
export function scanLines<Config extends LinesConfig>(
  io: Io,
  inputs: InputFile[],
  operator: Operator<Config, LinesSplit>,
  config: Omit<Config, 'policy'>,
): Outputs {
  const policy = rejectPolicy(io);
  let splits: Split<LinesSplit>[];
  const links = io.scan({
    operator,
    label: operator.name,
    outputs: textShapes(config.schema, inputs),
    config: () => ({ ...config, policy }) as Config,
    splits: () => (splits ??= splitsOf(io, inputs, config.schema)),
  });
  return textOutputs(links, policy, inputs);
}
