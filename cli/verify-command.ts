import type { Command } from 'commander';
import {
  parseAssignment,
  showCount,
  showPath,
  type Verified,
  verify,
  type VerifyOptions,
} from '../engine/index.ts';
import { optionsOf, withParameters, withTime } from './job-options.ts';
import { repeated } from './node-options.ts';

const STATUSES = ['equal', 'differs', 'incomplete', 'failed', 'not compared'] as const;

type Flags = Omit<VerifyOptions, 'expect'> & { param?: string[]; expect?: string[]; json?: boolean };

function printResult({ job, status, outputs, warnings, message }: Verified): void {
  const details = [
    ...outputs.map(
      (own) =>
        `${own.stage}: ${own.status}: ${showPath(own.target)}: ${own.message.replaceAll('\n', '\n  ')}`,
    ),
    ...warnings.map((warning) => `warning: ${warning}`),
    ...(message === undefined ? [] : [message]),
  ];
  process.stdout.write(
    [`${job}: ${status}`, ...details.flatMap((own) => own.split('\n'))].join('\n  ') + '\n',
  );
}

export function addVerifyCommand(program: Command, signal: AbortSignal): void {
  const command = program
    .command('verify <files...>')
    .description('run jobs in a scratch folder, and compare their files with those that DataStage wrote');
  withTime(withParameters(command))
    .option('--against <folder>', "the folder of DataStage's files; default: where the job would write")
    .option('--expect <STAGE=FILE>', "DataStage's file for one write; may be repeated", repeated)
    .option('--ordered', "let the lines' order count")
    .option('--keep <folder>', 'copy the files that differ there')
    .option('--json', 'print the results as JSON')
    .action(async (files: string[], { expect = [], json, ...flags }: Flags) => {
      const results = await verify(files, {
        ...optionsOf(flags),
        expect: Object.fromEntries(expect.map((own) => parseAssignment(own))),
        signal,
        onResult: json ? undefined : printResult,
      });
      const counts = STATUSES.flatMap((status) => {
        const { length } = results.filter((own) => own.status === status);
        return length > 0 ? `${showCount(length)} ${status}` : [];
      });
      process.stdout.write(
        `${json ? JSON.stringify(results, null, 2) : `${showCount(results.length, 'job')}: ${counts.join(', ')}`}\n`,
      );
      const has = (status: Verified['status']): boolean => results.some((own) => own.status === status);
      if (has('differs') || has('incomplete') || has('failed') || !has('equal')) process.exitCode = 1;
    });
}
