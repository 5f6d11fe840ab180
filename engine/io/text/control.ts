// Checks a delivery against what its header, trailer or control file says of it.
import { existsSync } from 'node:fs';
import * as z from 'zod';
import { businessDate } from '../../../config/clock.ts';
import { decimal } from '../../../config/data-type.ts';
import { jobError, runError } from '../../../config/diagnostics.ts';
import { limits } from '../../../config/limits.ts';
import { text } from '../../../config/options.ts';
import { readSettingsFile } from '../../../config/settings-file.ts';
import { openFile, readBytes, withFile } from '../../../partitions/disk/files.ts';
import { parserFor, parseString, type ValueFormat } from '../../../partitions/values/value-text.ts';
import type { Outputs } from '../../logical/link.ts';
import { iconv } from '../files/encoding.ts';
import type { InputFile } from '../files/input-file.ts';
import type { Io } from '../io.ts';
import { fieldsOf, LINE_BYTES_MAX, matched, pattern } from './control-pattern.ts';
import { type Measure, Measures, showAmount } from './measures.ts';

export const controlOption = z
  .strictObject({
    header: pattern(),
    trailer: pattern(),
    file: text().optional(),
    says: pattern(),
    date: text().optional(),
    totals: z.record(z.string(), text()).optional(),
  })
  .refine(({ file, says }) => !file === !says, { error: 'expected file and says together' })
  .optional()
  .describe(
    "What the file's `header`, `trailer` or control `file` must say of its date, rows and sums. See [control totals](reference/checks.md#control-totals).",
  );

type Control = NonNullable<z.output<typeof controlOption>>;
type Settings = ValueFormat & {
  control?: Control;
  rows?: string;
  recordTypes?: Record<string, { rows?: string }>;
};
type End = 'header' | 'trailer';

/** `isOfAll` is set for a control file, which speaks of all the files together. */
interface Statement {
  file: string;
  fields: Map<string, string>;
  isOfAll?: boolean;
}

function endLine({ seekable, encoding }: InputFile, end: End): string {
  const { path, size } = seekable!;
  const bytes = Math.min(size, LINE_BYTES_MAX);
  const stored = withFile(openFile(path), (file) =>
    readBytes(file, bytes, end === 'header' ? 0 : size - bytes),
  );
  return (
    iconv()
      .decode(stored, encoding as 'utf8')
      .replaceAll('\x1a', '')
      .split(/[\r\n\x85]+/)
      .filter((line) => line.trim() !== '')
      .at(end === 'header' ? 0 : -1) ?? ''
  );
}

function requireDate(io: Io, { date: given }: Control, { file, fields }: Statement): void {
  const date = fields.get('date');
  const expected = date && (given ?? businessDate(io.job.clock).toFormat('yyyyMMdd'));
  if (date?.replace(/\D/g, '') !== expected?.replace(/\D/g, ''))
    throw runError(`this delivery is for ${date}, and the run is for ${expected}`, { at: { file } });
}

/** A sum with no decimal mark may have its decimals implied, as COBOL writes it. */
function requireStated(
  io: Io,
  measure: Measure,
  stated: string,
  { file, isOfAll }: Statement,
  format: ValueFormat = {},
): void {
  const found = measure.of(isOfAll ? undefined : file);
  const readAs = (scale: number) =>
    parseString(parserFor(decimal(limits.decimalDigitsMax, scale), { ...format, spellings: 'text' }), stated);
  if (readAs(measure.scale) === found || (/^[-+]?\d+[-+]?$/.test(stated) && readAs(0) === found)) return;
  const hint =
    !measure.isCount && io.counted('rejected') > 0
      ? 'Rejected records count too, where their value can be read.'
      : undefined;
  throw runError(measure.mismatch(stated, found), { at: { file }, hint });
}

/** Returns the check of one file. */
function planTotal(io: Io, measures: Measures, column: string, spelling: string): (file: string) => void {
  const [type] = column.split('.');
  if (type === column) throw jobError(`${column} is not a type's column, such as TAIL.COUNT`);
  const [stating, stated, measure] = [`rows ${type}`, `sum ${column}`, spelling].map((own) =>
    measures.named(own, false),
  );
  return (file) => {
    if (stating.of(file) === 0)
      throw runError(`there is no ${type} record`, { at: { file }, hint: 'The delivery may be cut short.' });
    requireStated(io, measure, showAmount(stated.of(file), stated.scale), { file, fields: new Map() });
  };
}

/**
 * The dates are checked before any row is read, and the totals before anything is published. `endRecord` gives a file's first
 * or last record, where those are no lines.
 */
export function planControl(
  io: Io,
  { control, decimalSeparator, thousandsSeparator, rows, recordTypes }: Settings,
  inputs: InputFile[],
  outputs: Outputs,
  endRecord?: (index: number, end: End) => string | undefined,
): void {
  const [{ header, trailer, says, totals = {} }, format] = [
    control!,
    { decimalSeparator, thousandsSeparator },
  ];
  const [file, measures, stated] = [
    control!.file && io.path(control!.file),
    new Measures(io, outputs, (type) => (recordTypes?.[type]?.rows ?? rows) !== undefined),
    new Map<string, Measure>(),
  ];
  const isOfAll = inputs.length === 1 || !(header ?? trailer);
  for (const [setting, given] of Object.entries({ header, trailer, says }))
    for (const field of fieldsOf(given ?? '').filter((own) => own !== 'date'))
      stated.set(
        field,
        io.at(['control', setting], () => measures.named(field, isOfAll)),
      );
  const checks = Object.entries(totals).map(([column, spelling]) =>
    io.at(['control', 'totals', column], () => planTotal(io, measures, column, spelling)),
  );
  measures.plan();

  const statements: Statement[] = [];
  io.onStart(async () => {
    if (file && !existsSync(file)) throw runError('there is no such control file', { at: { file } });
    for (const end of (['header', 'trailer'] as const).filter((own) => control![own]))
      inputs.forEach((input, index) => {
        const content = endRecord?.(index, end) ?? endLine(input, end);
        statements.push({
          file: input.name,
          fields: matched(control![end]!, content, format, `the ${end}`, input.name),
        });
      });
    if (file)
      statements.push({
        file,
        fields: matched(says!, readSettingsFile(file, 'control file'), format, 'the control file', file),
        isOfAll: true,
      });
    for (const statement of statements) requireDate(io, control!, statement);
  });
  io.beforePublishing(() => {
    for (const statement of statements)
      for (const [field, amount] of statement.fields)
        if (field !== 'date') requireStated(io, stated.get(field)!, amount, statement, format);
    for (const { name } of inputs) for (const check of checks) check(name);
  });
}
