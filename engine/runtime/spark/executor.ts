// `restage executor`: runs the tasks that Spark brings to one of its slots.
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { type Diagnostic, errorCode } from '../../../config/diagnostics.ts';
import { uniqueId } from '../../../partitions/disk/unique-id.ts';
import { ThreadPool } from '../executor.ts';
import { sharedMemory, STOP_FROM, type TaskResult } from '../task.ts';
import {
  type Answer,
  ANSWER_MARK,
  packed,
  type Request,
  type SentTask,
  unpacked,
  VERSION,
} from './messages.ts';

const usable = new Set<string>();

/** A run's folder has a name of its own, so to find it is to see the conductor's disk, not another of that name. */
function unfitFor({ version, folders }: Request): string | undefined {
  if (version !== VERSION) return `has restage ${VERSION}, and this host has ${version}`;
  for (const folder of folders.filter((own) => !usable.has(own))) {
    const trial = join(folder, uniqueId());
    try {
      writeFileSync(trial, '');
      rmSync(trial);
    } catch (error) {
      return errorCode(error) === 'ENOENT'
        ? `does not see this host's ${dirname(folder)}`
        : `cannot write to the run's folder in ${dirname(folder)} (${errorCode(error)})`;
    }
    usable.add(folder);
  }
  return undefined;
}

function withAbsence(diagnostic: Diagnostic): Diagnostic {
  if (!diagnostic.at || diagnostic.hint || existsSync(diagnostic.at.file)) return diagnostic;
  return {
    ...diagnostic,
    hint: `The executor on ${hostname()} does not see it. A job's inputs must be at the same paths on every host.`,
  };
}

export async function answerTo(request: Request, pool: Pick<ThreadPool, 'run'>): Promise<Answer> {
  const about = { index: request.index, host: hostname() };
  const unfit = unfitFor(request);
  if (unfit) return { ...about, unfit };
  const results: TaskResult[] = [];
  for (const task of unpacked<SentTask[]>(request.tasks)) {
    const memory = sharedMemory(task.steps);
    memory.control[STOP_FROM] = task.index + 1;
    const result = await pool.run({ ...task, ...memory });
    results.push(result);
    if ('failure' in result) result.failure.diagnostics = result.failure.diagnostics.map(withAbsence);
    if (!('steps' in result)) break;
  }
  return { ...about, results: packed(results) };
}

/** It fails only for faults of its host, such as a thread's death, and Spark then tries the request again. */
export async function serveTasks(): Promise<void> {
  const pool = new ThreadPool(1);
  pool.start();
  // Spark gives a task up by ending the process that feeds this one.
  process.stdin.once('end', () => process.kill(process.pid, 'SIGKILL'));
  try {
    for await (const line of createInterface({ input: process.stdin })) {
      const answer = await answerTo(JSON.parse(line) as Request, pool);
      process.stdout.write(`\n${ANSWER_MARK}${JSON.stringify(answer)}\n`);
    }
  } finally {
    process.stdin.destroy();
    await pool.close();
  }
}
