import type { Command } from 'commander';
import { limits } from '../engine/index.ts';
import type { ServeOptions } from '../web/server/index.ts';
import { display } from './display.ts';
import { repeated, wholeNumber, withEnvOption } from './node-options.ts';

/** The command of the process that does one of the server's runs. */
const RUN_COMMAND = 'served-run';

type Flags = Pick<ServeOptions, 'port' | 'host' | 'allowHost' | 'schedule' | 'maxRuns' | 'env'>;

export function addServeCommand(program: Command, signal: AbortSignal): void {
  withEnvOption(
    program.command('serve').description("serve the project's console and HTTP API, until stopped"),
  )
    .option('--port <number>', '0 picks a free one', wholeNumber, 7878)
    .option('--host <address>', 'the address to listen on', '127.0.0.1')
    .option('--allow-host <name>', 'another name that it is reached by; may be repeated', repeated)
    .option('--schedule', 'also run the jobs that have a schedule, at their times')
    .option(
      '--max-runs <count>',
      'refuse to start a run while so many are running',
      wholeNumber,
      limits.servedRunsMax,
    )
    .action(async (flags: Flags) => {
      const token = process.env.RESTAGE_TOKEN || undefined;
      // Runs and their commands inherit the environment.
      delete process.env.RESTAGE_TOKEN;
      const { serve } = await import('../web/server/index.ts');
      await serve({
        ...{ ...flags, token, signal, runCommand: RUN_COMMAND, onEvent: display(false, true) },
        onListening: (url) => process.stdout.write(`${url}\n`),
      });
    });

  program.command(`${RUN_COMMAND} <job>`, { hidden: true }).action(async () => {
    if (!process.send) program.error(`only restage serve starts ${RUN_COMMAND}`);
    await (await import('../web/server/run-process.ts')).runForServer(signal);
  });
}
