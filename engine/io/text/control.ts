// Checks a delivery against what its header, trailer or control file says of it.
import { existsSync } from 'node:fs';
import * as z from 'zod';
import { businessDate } from '../../../config/clock.ts';
import { jobError, runError, showCount } from '../../../config/diagnostics.ts';
import { limits } from '../../../config/limits.ts';
import { count, text } from '../../../config/options.ts';
import { readSettingsFile } from '../../../config/settings-file.ts';
import { openFile, readBytes, withFile } from '../../../partitions/disk/files.ts';
import { multiply, powerOfTen } from '../../../partitions/values/exact.ts';
import type { ValueFormat } from '../../../partitions/values/value-text.ts';
import type { Outputs } from '../../logical/link.ts';
import { iconv } from '../files/encoding.ts';
import type { InputFile } from '../files/input-file.ts';
import type { Io } from '../io.ts';
import { fieldsOf, LINE_BYTES_MAX, matched, pattern, unitsOf } from './control-pattern.ts';
import { type Measure, Measures, showAmount } from './measures.ts';
import type { TableRows } from './totals.ts';

export const controlOption = z
  .strictObject({
    header: pattern(),
    trailer: pattern(),
    file: text().optional(),
    says: pattern(),
    date: text().optional(),
    impliedDecimals: count().pipe(z.int().max(limits.decimalDigitsMax)).optional(),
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
};
type End = 'header' | 'trailer';
type AmountFormat = ValueFormat & Pick<Control, 'impliedDecimals'>;

/** What a read of laid-out records adds. */
interface LaidOut {
  /** Gives a file's first or last record, where those are no lines. */
  endRecord?(index: number, end: End): string | undefined;
  /** By type. */
  tables?: Map<string, TableRows>;
  /** Set for a copybook, whose numbers are stored without their decimal marks. */
  impliesDecimals?: boolean;
}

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

function requireStated(
  io: Io,
  measure: Measure,
  stated: string,
  { file, isOfAll }: Statement,
  { impliedDecimals = 0, decimalSeparator = '.' }: AmountFormat,
): void {
  const [found, { scale, isCount }] = [measure.of(isOfAll ? undefined : file), measure];
  const [units, marked] = unitsOf(stated, decimalSeparator);
  // A trailer may have a total of quantities or ids beside its amounts.
  const decimals = marked ?? (scale === 0 ? 0 : impliedDecimals);
  const fits = (own: number): boolean =>
    multiply(units, powerOfTen(scale)) === multiply(found, powerOfTen(own));
  if (fits(decimals)) return;
  const other = marked === undefined && !isCount ? [scale, 0].find(fits) : undefined;
  const hint =
    other !== undefined
      ? `${stated} has no decimal mark, and is read with ${showCount(decimals, 'decimal')}. If this source's sums have ${other}, set impliedDecimals: ${other} in control.`
      : !isCount && io.counted('rejected') > 0
        ? 'Rejected records count too, where their value can be read.'
        : undefined;
  const shown = marked === undefined && decimals > 0 ? showAmount(units, decimals) : stated;
  throw runError(measure.mismatch(shown, found), { at: { file }, hint });
}

/** Returns the check of one file. */
function planTotal(
  io: Io,
  measures: Measures,
  column: string,
  spelling: string,
  impliedDecimals?: number,
): (file: string) => void {
  const [type] = column.split('.');
  if (type === column) throw jobError(`${column} is not a type's column, such as TAIL.COUNT`);
  const [stating, stated, measure] = [`rows ${type}`, `sum ${column}`, spelling].map((own) =>
    measures.named(own, false),
  );
  return (file) => {
    if (stating.of(file) === 0)
      throw runError(`there is no ${type} record`, { at: { file }, hint: 'The delivery may be cut short.' });
    requireStated(
      io,
      measure,
      showAmount(stated.of(file), stated.scale),
      { file, fields: new Map() },
      { impliedDecimals },
    );
  };
}

/** The dates are checked before any row is read, and the totals before anything is published. */
export function planControl(
  io: Io,
  { control, decimalSeparator, thousandsSeparator }: Settings,
  inputs: InputFile[],
  outputs: Outputs,
  { endRecord, tables = new Map(), impliesDecimals }: LaidOut = {},
): void {
  const [{ header, trailer, says, totals = {}, impliedDecimals }, format] = [
    control!,
    { decimalSeparator, thousandsSeparator },
  ];
  const [file, measures, stated] = [
    control!.file && io.path(control!.file),
    new Measures(io, outputs, tables),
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
    io.at(['control', 'totals', column], () => planTotal(io, measures, column, spelling, impliedDecimals)),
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
      for (const [field, measure] of stated) {
        const [amount, usual] = [statement.fields.get(field), impliesDecimals ? measure.scale : 0];
        if (amount !== undefined)
          requireStated(io, measure, amount, statement, {
            ...format,
            impliedDecimals: impliedDecimals ?? usual,
          });
      }
    for (const { name } of inputs) for (const check of checks) check(name);
  });
}
