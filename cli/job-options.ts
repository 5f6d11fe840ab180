// The options that the commands on jobs share.
import type { Command } from 'commander';
import { parseAssignment, type RunOptions } from '../engine/index.ts';
import { repeated, withEnvOption, withNodeOptions } from './node-options.ts';

export const FIRST_LOAD = [
  '--first-load',
  'take a before that does not exist as empty, and create key domains',
] as const;

export function withParameters(command: Command): Command {
  return withEnvOption(
    command
      .option('-p, --param <NAME=VALUE>', "a parameter's value; may be repeated", repeated)
      .option('--param-file <file>', 'NAME=VALUE on each line; may be repeated', repeated),
  );
}

export function jobCommand(program: Command, usage: string, description: string): Command {
  return withNodeOptions(withParameters(program.command(usage).description(description)));
}

export function withTime(command: Command): Command {
  return command
    .option('--bizdate <date>', 'the business date, as 20260301; default: yesterday')
    .option('--at <time>', "the scheduled time, as '2026-03-02 00:05:00'; default: now");
}

export const forOneTime = (command: Command): Command => withTime(command).option(...FIRST_LOAD);

export function optionsOf<Own extends { param?: string[] }>({
  param = [],
  ...flags
}: Own): Omit<Own, 'param'> & Pick<RunOptions, 'params'> {
  return { ...flags, params: Object.fromEntries(param.map((assignment) => parseAssignment(assignment))) };
}

export const warningLines = (warnings: string[]): string =>
  warnings.map((warning) => `warning: ${warning}\n`).join('');
