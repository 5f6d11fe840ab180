// Checks a delivery against what its header, trailer or control file says of it.
import { existsSync } from 'node:fs';
import * as z from 'zod';
import { businessDate } from '../../../config/clock.ts';
import { runError, showCount, showValue } from '../../../config/diagnostics.ts';
import { text } from '../../../config/options.ts';
import { readSettingsFile } from '../../../config/settings-file.ts';
import { openFile, readBytes, withFile } from '../../../partitions/disk/files.ts';
import type { Link } from '../../logical/link.ts';
import { iconv } from '../files/encoding.ts';
import type { InputFile } from '../files/input-file.ts';
import type { Io } from '../io.ts';

const LINE_BYTES_MAX = 4096;
const FIELDS: Record<string, string> = {
  '{date}': String.raw`(?<date>\d{4}[-/.]?\d\d[-/.]?\d\d)`,
  '{rows}': String.raw`\s*(?<rows>\d+)(?!\d)`,
};

const pattern = () =>
  text()
    .refine((given) => Object.keys(FIELDS).some((field) => given.includes(field)), {
      error: 'expected {date} or {rows} in it',
    })
    .refine(
      (given) =>
        Object.keys(FIELDS).every((field) => given.split(field).length <= 2) && given.split('*').length <= 3,
      {
        error: 'expected {date} and {rows} at most once each, and * at most twice',
      },
    )
    .optional();

export const controlOption = z
  .strictObject({
    header: pattern(),
    trailer: pattern(),
    file: text().optional(),
    says: pattern(),
    date: text().optional(),
  })
  .refine(({ file, says }) => !file === !says, { error: 'expected file and says together' })
  .optional()
  .describe(
    "What the file's `header`, `trailer` or control `file` must say of its date and rows. See [checks](operations.md#checks).",
  );

type Control = NonNullable<z.output<typeof controlOption>>;

interface Statement {
  file: string;
  date?: string;
  rows?: string;
}

function statementIn(file: string, what: string, content: string, given: string): Statement {
  const source = given
    .split(/(\{date\}|\{rows\}|\*|\s+)/)
    .map(
      (piece) =>
        FIELDS[piece] ??
        (piece === '*' ? '.*?' : /^\s+$/.test(piece) ? String.raw`\s+` : piece.replace(/[^\w]/g, '\\$&')),
    )
    .join('');
  const groups = new RegExp(`^${source}`, 'is').exec(content.trim().slice(0, LINE_BYTES_MAX))?.groups;
  if (groups) return { file, ...groups };
  throw runError(`${what} should read ${showValue(given)}, but is ${showValue(content.trim())}`, {
    at: { file },
    hint: 'The delivery may be cut short.',
  });
}

function endLine({ seekable, encoding }: InputFile, end: 'header' | 'trailer'): string {
  const { path, size } = seekable!;
  const bytes = Math.min(size, LINE_BYTES_MAX);
  const stored = withFile(openFile(path), (file) =>
    readBytes(file, bytes, end === 'header' ? 0 : size - bytes),
  );
  return iconv()
    .decode(stored, encoding as 'utf8')
    .replaceAll('\x1a', '')
    .trim()
    .split(/[\r\n]+/)
    .at(end === 'header' ? 0 : -1)!;
}

/** The dates are checked before any row is read, and the counts before anything is published. */
export function planControl(io: Io, control: Control, inputs: InputFile[], rows: Link): void {
  const file = control.file && io.path(control.file);
  /** The counts of each list add up to all the rows. */
  let statements: Statement[][] = [];
  io.onStart(async () => {
    if (file && !existsSync(file)) throw runError('there is no such control file', { at: { file } });
    statements = [
      ...(['header', 'trailer'] as const)
        .filter((end) => control[end])
        .map((end) =>
          inputs.map((input) => statementIn(input.name, `the ${end}`, endLine(input, end), control[end]!)),
        ),
      ...(file
        ? [[statementIn(file, 'the control file', readSettingsFile(file, 'control file'), control.says!)]]
        : []),
    ];
    for (const { file: source, date } of statements.flat()) {
      const expected = date && (control.date ?? businessDate(io.job.clock).toFormat('yyyyMMdd'));
      if (date?.replace(/\D/g, '') !== expected?.replace(/\D/g, ''))
        throw runError(`this delivery is for ${date}, and the run is for ${expected}`, {
          at: { file: source },
        });
    }
  });
  io.drain(rows);
  io.beforePublishing(() => {
    const found = io.rowsOf(rows) + io.counted('rejected');
    for (const own of statements.filter(([first]) => first.rows !== undefined)) {
      const stated = own.reduce((sum, statement) => sum + Number(statement.rows), 0);
      if (stated !== found)
        throw runError(`it says that there are ${showCount(stated, 'row')}, but ${showCount(found)} came`, {
          at: { file: own[0].file },
        });
    }
  });
}
