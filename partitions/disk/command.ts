import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { errorCode, runError, stoppedError } from '../../config/diagnostics.ts';
import { usersVariables } from '../../config/variables.ts';
import { succeeds } from './disk.ts';

const KEPT_CHARACTERS = 64 * 1024;
const GRACE_MS = 5000;
/** How long the output may stay open after the command has ended, as it does when that left something running. */
const LINGER_MS = 200;

const START_FAILURES: Record<string, string> = {
  ENOENT: 'there is no such program',
  EACCES: 'it is not executable',
};

export interface Command {
  /** The program and its arguments. No shell reads them. */
  args: string[];
  folder: string;
  env?: Record<string, string>;
  /** Descriptors that take the place of an empty input and of the output that is kept. */
  stdin?: number;
  stdout?: number;
  /** Kills it, with all that it started, if this process dies first. */
  isTied?: boolean;
}

export interface CommandResult {
  /** As a shell gives it. */
  code: number;
  /** The last 64 KiB of its stdout and of its stderr. */
  output: string;
  messages: string;
}

/** A shell that reads a process group's id, and kills the group if this process dies and so closes its stdin. */
function startWatcher(): ChildProcess {
  const watcher = spawn('/bin/sh', ['-c', 'read group && { read end; kill -9 -$group; }'], {
    env: {},
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  // Where there is no shell, the command runs unwatched.
  watcher.stdin?.on('error', () => undefined);
  return watcher.on('error', () => undefined);
}

/** Runs a program to its end. The signal stops it, with all that it started. */
export async function runCommand(command: Command, signal: AbortSignal): Promise<CommandResult> {
  if (signal.aborted) throw stoppedError();
  const watcher = command.isTied ? startWatcher() : undefined;
  return runWatched(command, signal, watcher).finally(() => watcher?.pid && watcher.kill('SIGKILL'));
}

async function runWatched(
  { args, folder, env, stdin, stdout }: Command,
  signal: AbortSignal,
  watcher?: ChildProcess,
): Promise<CommandResult> {
  const child = spawn(args[0], args.slice(1), {
    cwd: folder,
    env: { ...usersVariables(), ...env },
    stdio: [stdin ?? 'ignore', stdout ?? 'pipe', 'pipe'],
    detached: true,
  });
  if (child.pid) watcher?.stdin?.write(`${child.pid}\n`);
  const kept = { output: '', messages: '' };
  const keep = (name: keyof typeof kept) => (text: string) =>
    (kept[name] = (kept[name] + text).slice(-KEPT_CHARACTERS));
  child.stdout?.setEncoding('utf8').on('data', keep('output'));
  child.stderr?.setEncoding('utf8').on('data', keep('messages'));
  // It fails once they have all ended.
  const kill = (name: NodeJS.Signals): boolean => succeeds(() => process.kill(-child.pid!, name));
  let timer: NodeJS.Timeout | undefined;
  const stop = (): void => {
    kill('SIGTERM');
    timer = setTimeout(kill, GRACE_MS, 'SIGKILL');
  };
  signal.addEventListener('abort', stop);
  child.once('exit', () =>
    setTimeout(() => [child.stdout, child.stderr].forEach((stream) => stream?.destroy()), LINGER_MS).unref(),
  );
  try {
    const [code, killer] = (await once(child, 'close')) as [number | null, NodeJS.Signals];
    if (signal.aborted) throw stoppedError();
    return { code: code ?? 128 + constants.signals[killer], ...kept };
  } catch (error) {
    const cause = START_FAILURES[errorCode(error) ?? ''];
    throw cause ? runError(`${args[0]} cannot be run: ${cause}`) : error;
  } finally {
    if (signal.aborted) kill('SIGKILL');
    clearTimeout(timer);
    signal.removeEventListener('abort', stop);
  }
}

export function commandError({ args }: Command, { code, messages }: CommandResult): Error {
  return runError(`${args[0]} ended with exit code ${code}`, {
    hint: messages.trim().split('\n').slice(-10).join('\n  ') || undefined,
  });
}
