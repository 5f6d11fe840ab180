import { type DigestSample, PAIRS_WANTED } from '../../../operators/diff/bypass.ts';
import type { DigestRequest, RecordAccess } from '../../../operators/scan.ts';
import { FileRecords } from '../../files/record-access.ts';
import type { Io } from '../../io.ts';
import type { DelimitedFile } from './blocks.ts';
import { sampleDigests, textDigests } from './digests.ts';
import type { TextSourceConfig } from './field-cutter.ts';
import type { TextFiles, TextRange } from './splits.ts';

const SAMPLED_STRETCHES = 4;

/** Adjacent fields as ranges: first, last, first, last. */
function rangesOf(fields: number[]): number[] {
  const present = new Set(fields);
  return [...present]
    .sort((a, b) => a - b)
    .flatMap((field) => [
      ...(present.has(field - 1) ? [] : [field]),
      ...(present.has(field + 1) ? [] : [field]),
    ]);
}

function digestedPieces(file: DelimitedFile, { columns, inRanges }: DigestRequest): number[] {
  const fields = columns.map((column) => file.fields[column]);
  return inRanges ? rangesOf(fields) : fields.flatMap((field) => [field, field]);
}

function sampleOf(files: TextFiles, config: TextSourceConfig, request: DigestRequest): DigestSample {
  const [splits, sample] = [files.splits(), new Map() as DigestSample];
  const total = splits.reduce((sum, { bytes }) => sum + bytes, 0);
  const stretches = Math.min(SAMPLED_STRETCHES, splits.length);
  for (let at = 0, bytes = 0; at < stretches; at++) {
    const { data } = splits[Math.floor((at * splits.length) / stretches)];
    const wanted = Math.sqrt((PAIRS_WANTED * total * sample.size) / (bytes || 1));
    const split = { ...data, pieces: digestedPieces(data.file, request) };
    bytes += sampleDigests({ ...config, key: request.key }, split, sample, (wanted * (at + 1)) / stretches);
  }
  return sample;
}

export function textAccess(io: Io, files: TextFiles, config: TextSourceConfig): RecordAccess {
  const { schema, formats } = config;
  const meaningOf = ({ columns }: Pick<DigestRequest, 'columns'>): string => {
    const { quote, unchanged, escape, delimiter } = files.inputs[0].dialect;
    return JSON.stringify([
      quote,
      unchanged,
      escape && escape + delimiter,
      columns.map((index) => [schema[index].type, formats[index]]),
    ]);
  };
  const records = new FileRecords<TextRange>(io, {
    schema,
    inputs: files.inputs.map(({ input }) => input),
    splits: () => files.splits(),
    meaningOf,
    layoutOf({ columns }) {
      const layouts = files.inputs.map(({ dialect, fields }) =>
        JSON.stringify([dialect.delimiter, columns.map((index) => fields[index])]),
      );
      return new Set(layouts).size === 1 ? layouts[0] : undefined;
    },
    digesting: (key) => ({
      operator: textDigests,
      config: () => ({ ...config, key }),
      resplit: (wrong) => files.resplit(wrong as TextRange),
    }),
    piecesOf: digestedPieces,
    factsOf: ({ dialect, hasHeader, fieldCount, fields }, key) => [
      dialect,
      hasHeader,
      fieldCount,
      key.columns.map((column) => [fields[column], schema[column].nullable]),
      meaningOf(key),
    ],
  });
  return Object.assign(records, {
    sample: (request: DigestRequest) => sampleOf(files, config, request),
    onTrial: (given: TextSourceConfig): TextSourceConfig => ({ ...given, isOnTrial: true }),
  });
}
