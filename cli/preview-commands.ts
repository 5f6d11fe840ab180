import { existsSync } from 'node:fs';
import { type Command, Option } from 'commander';
import {
  DIFF_SETTINGS,
  evaluate,
  type EvaluateOptions,
  findProject,
  JobFile,
  jobError,
  type LinkRows,
  loadCsv,
  loadTables,
  parseAssignment,
  preview,
  previewData,
  type PreviewOptions,
  type PreviewResult,
  type SchemaSource,
  showCount,
} from '../engine/index.ts';
import { display, printJson } from './display.ts';
import { asFlags, inTermsOfFlags } from './flag-hints.ts';
import { forOneTime, jobCommand, optionsOf, warningLines, withParameters, withTime } from './job-options.ts';
import { repeated, wholeNumber } from './node-options.ts';
import { withReadingOptions, withRecordOptions } from './reading-options.ts';

type Flags = Omit<PreviewOptions, 'params'> & SchemaSource & { param?: string[]; json?: boolean };

const SOURCE_SETTINGS = [...DIFF_SETTINGS, 'schema', 'connection', 'table', 'query'];

async function printRows(link: LinkRows, title?: string): Promise<void> {
  const { stdout } = process;
  if (!stdout.isTTY)
    return void stdout.write(
      (title ? `# ${title}\n` : '') + (link.columns.length > 0 ? (await loadCsv()).asCsv(link) : ''),
    );
  const table = (await loadTables()).asTable(link, {
    width: stdout.columns || undefined,
    hasColors: stdout.hasColors(),
  });
  stdout.write(
    title
      ? `${title}\n${link.rows.length > 0 ? table : ''}\n`
      : `${table}${showCount(link.rows.length, 'row')}\n`,
  );
}

async function printPreview({ trace, ...last }: PreviewResult): Promise<void> {
  if (!trace) return printRows(last);
  for (const own of [...trace, { ...last, isFollowed: true }]) {
    const note =
      own.rows.length === 0 ? ': no such row' : own.isFollowed ? '' : ': rows that meet the condition';
    await printRows(own, own.link + note);
  }
}

/** A name that is no file may be CONNECTION.TABLE. */
function placeNamed(name: string | undefined, env?: string): SchemaSource {
  if (name === undefined) return {};
  const [connection, ...table] = name.split('.');
  const isTable =
    table.length > 0 && !existsSync(name) && Object.hasOwn(findProject('.', env).connections, connection);
  return isTable ? { connection, table: table.join('.') } : { path: name };
}

async function previewAsked(
  file: string | undefined,
  link: string | undefined,
  flags: Flags,
  signal: AbortSignal,
): Promise<PreviewResult> {
  const given = Object.entries({ ...flags, header: flags.header ? undefined : false });
  const settings = given.filter(([name, value]) => SOURCE_SETTINGS.includes(name) && value !== undefined);
  const options = { ...optionsOf(flags), signal, onEvent: display(false) };
  if (link !== undefined && settings.length > 0)
    throw jobError(`a job's reads have their own ${settings[0][0]}`);
  if (link !== undefined) return preview(file!, link, options);
  if (/\.ya?ml$/i.test(file ?? '')) {
    const names = (await new JobFile(file!, flags.env).outline()).members.map(({ id }) => id);
    throw jobError('name one of its links too', { hint: `Its stages are ${names.join(', ')}.` });
  }
  if (file === undefined && flags.connection === undefined)
    throw jobError('name a job and a link, a data file, or CONNECTION.TABLE');
  const source = { ...placeNamed(file, flags.env), ...Object.fromEntries(settings) };
  const result = await previewData(source, options).catch((error: unknown) =>
    Promise.reject(inTermsOfFlags(error, SOURCE_SETTINGS)),
  );
  return { ...result, warnings: result.warnings.map((warning) => asFlags(warning, SOURCE_SETTINGS)) };
}

export function addPreviewCommands(program: Command, signal: AbortSignal): void {
  const previewing = jobCommand(
    program,
    'preview [file] [link]',
    "print the first rows of a job's link, of a data file, or of CONNECTION.TABLE",
  )
    .option('-n, --limit <count>', 'how many rows; default: 10, or 1 with --trace', wholeNumber)
    .option('--where <condition>', 'only the rows that meet this expression')
    .option('--trace', 'show those rows at each link on their way')
    .option('--json', 'print the columns and the rows as JSON')
    .option('--schema <file>', "a data file's schema file or copybook")
    .option('--connection <name>', "one of the project's, for --table, --query or an s3:// path")
    .option('--table <name>', 'in place of a file')
    .option('--query <sql>', 'in place of a file');
  withRecordOptions(withReadingOptions(forOneTime(previewing))).action(
    async (file: string | undefined, link: string | undefined, flags: Flags) => {
      const result = await previewAsked(file, link, flags, signal);
      if (process.stderr.isTTY) process.stderr.write('\r\x1b[K');
      await (flags.json ? printJson(result) : printPreview(result));
      process.stderr.write(warningLines(result.warnings));
    },
  );

  type EvalFlags = Omit<EvaluateOptions, 'set'> & {
    param?: string[];
    set?: string[];
    null?: string[];
    json?: boolean;
  };
  withTime(withParameters(program.command('eval <expression>').description("print an expression's value")))
    .option('--set <COLUMN=VALUE>', 'a column of text, or COLUMN:TYPE=VALUE; may be repeated', repeated)
    .option('--null <COLUMN>', 'a column that is null, or COLUMN:TYPE; may be repeated', repeated)
    .option('--job <file>', "take this job's parameters, routines and dialect too")
    .addOption(new Option('--dialect <name>', 'the rules of the expression').choices(['parallel', 'server']))
    .option('--json', 'print the value and its type as JSON')
    // An expression may start with a minus.
    .allowUnknownOption()
    .action(async (expression: string, { set = [], null: nulls = [], ...flags }: EvalFlags) => {
      const columns = Object.fromEntries([
        ...set.map((own) => parseAssignment(own)),
        ...nulls.map((name) => [name, null]),
      ]);
      const { warnings, ...result } = await evaluate(expression, {
        ...optionsOf(flags),
        set: columns,
        signal,
      });
      if (flags.json) printJson(result);
      else
        process.stdout.write(
          `${process.stdout.isTTY ? (await loadTables()).visible(result.value) : (result.value ?? '')}\n`,
        );
      process.stderr.write(warningLines(warnings));
    });
}
