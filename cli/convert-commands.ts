import type { Command } from 'commander';
import {
  DIFF_SETTINGS,
  importJobs,
  inferSchema,
  parseAssignment,
  type RunEvent,
  type SchemaSource,
  together,
} from '../engine/index.ts';
import { asFlags, inTermsOfFlags } from './flag-hints.ts';
import { warningLines } from './job-options.ts';
import { repeated, withEnvOption } from './node-options.ts';
import { withReadingOptions } from './reading-options.ts';

function onEvent(event: RunEvent): void {
  if (event.type === 'warning') process.stderr.write(warningLines([asFlags(event.message, DIFF_SETTINGS)]));
}

export function addConvertCommands(program: Command, signal: AbortSignal): void {
  program
    .command('import <files...>')
    .description('turn DataStage exports and DataX jobs into job files')
    .requiredOption('--out <folder>', 'where the files go')
    .option('--map <FROM=TO>', 'rewrite paths that start with FROM; may be repeated', repeated)
    .option('--force', 'write over files that have been edited')
    .action(
      async (files: string[], { map = [], ...flags }: { out: string; map?: string[]; force?: boolean }) => {
        const { jobs, report, errors } = await importJobs(files, {
          ...flags,
          map: Object.fromEntries(map.map((rule) => parseAssignment(rule))),
        });
        if (jobs.length > 0) process.stdout.write(report);
        if (errors.length > 0) throw together(errors);
      },
    );

  const schema = program
    .command('schema [file]')
    .description(
      "print the schema of a sample file, of a CREATE TABLE in a .sql file, or of a table; or a copybook's columns",
    )
    .option('--connection <name>', "one of the project's")
    .option('--table <name>', 'a table of the connection, or of the .sql file')
    .option('--query <sql>', 'in place of a table')
    .option('--decimal-separator <mark>', '. or ,');
  withEnvOption(withReadingOptions(schema)).action(
    async (path: string | undefined, { env, header, ...flags }: SchemaSource & { env?: string }) => {
      try {
        process.stdout.write(
          await inferSchema({ ...flags, path, header: header ? undefined : false }, { env, signal, onEvent }),
        );
      } catch (error) {
        throw inTermsOfFlags(error, DIFF_SETTINGS);
      }
    },
  );
}
