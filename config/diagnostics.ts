import { isAbsolute, relative } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { distance } from 'fastest-levenshtein';

export interface Position {
  file: string;
  line?: number;
  column?: number;
}

/** One thing that is wrong. It is plain data, so that it crosses threads whole. */
export interface Diagnostic {
  message: string;
  at?: Position;
  /** The setting or step that would put it right. */
  hint?: string;
  stage?: { name: string; at?: Position };
  /** The row at fault and, for a duplicate, the earlier one. The conductor turns these into lines of files. */
  origins?: number[];
  /** For a bad row: the column that was to take the value. */
  column?: string;
  /** Set where a guard has refused the run, so that trying again would not help. */
  isRefusal?: boolean;
  /** Set where a table or a schema file does not exist, though a step may yet bring it. */
  isAbsent?: boolean;
}

/** `job`: a wrong command or job file. `run`: something wrong with the data or the machine. */
export type FailureKind = 'job' | 'run' | 'stopped';

export class RestageError extends Error {
  override readonly name = 'RestageError';
  readonly kind: FailureKind;
  readonly diagnostics: Diagnostic[];

  constructor(kind: FailureKind, diagnostics: Diagnostic[]) {
    super(diagnostics.map(render).join('\n'));
    this.kind = kind;
    this.diagnostics = diagnostics;
  }
}

type Details = Omit<Diagnostic, 'message'>;

export function jobError(message: string, details: Details = {}): RestageError {
  return new RestageError('job', [{ message, ...details }]);
}

export function runError(message: string, details: Details = {}): RestageError {
  return new RestageError('run', [{ message, ...details }]);
}

export function stoppedError(): RestageError {
  return new RestageError('stopped', [{ message: 'Stopped on request.' }]);
}

/** The code of a system error, such as ENOENT. */
export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** Puts any thrown value in the users' terms. `file` is blamed for a system error that names none. */
export function asRestageError(error: unknown, file?: string): RestageError {
  if (error instanceof RestageError) return error;
  const { errno, syscall, path = file, stack } = Object(error) as NodeJS.ErrnoException;
  const cause = errno === undefined ? undefined : getSystemErrorMap().get(errno)?.[1];
  if (cause && syscall) return runError(`${cause} (${syscall})`, path ? { at: { file: path } } : {});
  return runError(`internal error: ${process.env.RESTAGE_DEBUG ? stack : String(error)}`, {
    hint: 'This is a fault in restage. Set RESTAGE_DEBUG=1 to see where it happened.',
  });
}

/** A path as short as the current folder allows. */
export function showPath(path: string): string {
  const short = isAbsolute(path) ? relative(process.cwd(), path) : path;
  return short === '' || short.startsWith('..') ? path : short;
}

export function showPosition({ file, line, column }: Position): string {
  return [showPath(file), line, column].filter((part) => part !== undefined).join(':');
}

/** A user's value for a message: quoted, short, and with no control characters for a terminal to act on. */
export function showValue(value: string): string {
  return JSON.stringify(value.length > 80 ? `${value.slice(0, 77)}...` : value);
}

export function showCount(count: number, noun?: string): string {
  const digits = String(count).replace(/\B(?=(\d{3})+$)/g, ',');
  return noun ? `${digits} ${noun}${count === 1 ? '' : 's'}` : digits;
}

export function render({ message, at, stage, hint }: Diagnostic): string {
  const lines = [at ? `${showPosition(at)}: ${message}` : message];
  if (stage) lines.push(`  in stage ${stage.name}${stage.at ? ` (${showPosition(stage.at)})` : ''}`);
  if (hint) lines.push(`  ${hint}`);
  return lines.map((line) => line.replace(/[^\P{Cc}\n\t]/gu, '\uFFFD')).join('\n');
}

/** The known name that this one seems to be a misspelling of. */
export function likelyMeant(name: string, known: string[]): string | undefined {
  const gaps = known.map((other) => distance(name.toLowerCase(), other.toLowerCase()));
  const least = gaps.reduce((a, b) => Math.min(a, b), Infinity);
  return least <= Math.max(1, Math.ceil(name.length / 3)) ? known[gaps.indexOf(least)] : undefined;
}

/** Offers the nearest of the known names, or lists them when none is near. */
export function suggest(name: string, known: Iterable<string>): string | undefined {
  const names = [...known];
  if (names.length === 0) return undefined;
  const meant = likelyMeant(name, names);
  if (meant !== undefined) return `Did you mean ${meant}?`;
  return names.length <= 30 ? `Known here: ${names.join(', ')}.` : undefined;
}

/** Several mistakes as one error. It is the job's fault if any of them is. */
export function together(errors: RestageError[]): RestageError {
  const diagnostics = new Map(
    errors
      .flatMap((error) => error.diagnostics)
      .map((diagnostic) => [JSON.stringify(diagnostic), diagnostic]),
  );
  const kind =
    (['stopped', 'job'] as const).find((worst) => errors.some((error) => error.kind === worst)) ?? 'run';
  return new RestageError(kind, [...diagnostics.values()]);
}

export function amended(
  error: RestageError,
  amend: (diagnostic: Diagnostic) => Partial<Diagnostic>,
): RestageError {
  return new RestageError(
    error.kind,
    error.diagnostics.map((diagnostic) => ({ ...diagnostic, ...amend(diagnostic) })),
  );
}

/** Adds a line of advice to each of an error's diagnostics. */
export function withNote(error: RestageError, note: string): RestageError {
  return amended(error, ({ hint }) => ({ hint: hint ? `${hint}\n  ${note}` : note }));
}

/** Runs a check, and gives a place to any mistake that it finds without one. */
export function placing<Value>(position: () => Position | undefined, check: () => Value): Value {
  try {
    return check();
  } catch (error) {
    if (!(error instanceof RestageError) || error.diagnostics.every(({ at }) => at)) throw error;
    throw amended(error, ({ at }) => ({ at: at ?? position() }));
  }
}
