import type { Command } from 'commander';
import { asRestageError, type RestageError, showPath, together } from '../config/diagnostics.ts';
import { parseAssignment } from '../config/parameters.ts';
import { check, explain, run, type RunOptions } from '../engine/index.ts';
import { display } from './display.ts';
import { withNodeOptions } from './node-options.ts';

type Flags = Omit<RunOptions, 'params'> & { param?: string[]; json?: boolean };

function jobCommand(program: Command, usage: string, description: string): Command {
  const command = program
    .command(usage)
    .description(description)
    .option(
      '-p, --param <NAME=VALUE>',
      "a parameter's value; may be repeated",
      (one: string, all: string[] = []) => [...all, one],
    )
    .option('--param-file <file>', 'NAME=VALUE on each line')
    .option('--first-load', 'take a before that does not exist as empty, and create key domains');
  return withNodeOptions(command);
}

function optionsOf({ param = [], ...flags }: Flags): RunOptions {
  return { ...flags, params: Object.fromEntries(param.map((assignment) => parseAssignment(assignment))) };
}

export function addJobCommands(program: Command, signal: AbortSignal): void {
  jobCommand(program, 'run <file>', 'run a job or a sequence')
    .option('--json', "print the run's report on stdout")
    .action(async (file: string, flags: Flags) => {
      const print = (report: object): unknown =>
        flags.json && process.stdout.write(`${JSON.stringify(report, null, 2)}\n`);
      try {
        print(await run(file, { ...optionsOf(flags), signal, onEvent: display(true) }));
      } catch (error) {
        const { kind, diagnostics } = asRestageError(error);
        print({ status: kind === 'stopped' ? kind : 'failed', errors: diagnostics });
        throw error;
      }
    });

  jobCommand(program, 'check <files...>', 'find the mistakes in jobs without running them').action(
    async (files: string[], flags: Flags) => {
      const errors: RestageError[] = [];
      for (const file of files) {
        try {
          const warnings = await check(file, optionsOf(flags));
          process.stderr.write(
            `${warnings.map((warning) => `warning: ${warning}\n`).join('')}${showPath(file)}: no mistakes\n`,
          );
        } catch (error) {
          errors.push(asRestageError(error));
        }
      }
      if (errors.length > 0) throw together(errors);
    },
  );

  jobCommand(program, 'explain <file>', "print a job's plan").action(async (file: string, flags: Flags) => {
    process.stdout.write(await explain(file, optionsOf(flags)));
  });
}
