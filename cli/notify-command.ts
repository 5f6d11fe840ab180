import type { Command } from 'commander';
import { notify, type NotifyOptions, runError } from '../engine/index.ts';
import { optionsOf, withParameters } from './job-options.ts';

export function addNotifyCommand(program: Command): void {
  withParameters(
    program
      .command('notify [files...]')
      .description('tell of crashed runs and late nights; for cron to call'),
  )
    .option('--test', 'send a trial message for each rule of notify')
    .action(async (files: string[], flags: NotifyOptions & { param?: string[] }) => {
      const { sent, problems } = await notify(files, optionsOf(flags));
      process.stdout.write(sent.map((subject) => `sent: ${subject}\n`).join(''));
      if (problems.length > 0) throw runError(problems.join('\n'));
    });
}
