import { constants } from 'node:os';
import { CommanderError } from 'commander';
import { asRestageError, errorCode } from '../engine/index.ts';

/** Runs a command: turns signals into an abort, and errors into a message and an exit status. */
export async function main(
  statuses: { job: number; run: number },
  command: (signal: AbortSignal) => Promise<void>,
): Promise<void> {
  const stopping = new AbortController();
  // A second signal finds no handler, and ends the process at once.
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const)
    process.once(name, () => stopping.abort(128 + constants.signals[name]));
  let isReaderGone = false;
  process.stdout.on('error', (error) => (isReaderGone = errorCode(error) === 'EPIPE'));
  process.stderr.on('error', () => undefined);
  try {
    await command(stopping.signal);
  } catch (thrown) {
    if (thrown instanceof CommanderError) process.exitCode = thrown.exitCode === 0 ? 0 : statuses.job;
    else if (!isReaderGone) {
      const { kind, message } = asRestageError(thrown);
      process.stderr.write(`${process.stderr.isTTY ? '\r\x1b[K' : ''}${message}\n`);
      process.exitCode = kind === 'stopped' ? (stopping.signal.reason as number) : statuses[kind];
    }
  }
}
