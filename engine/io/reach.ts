// What all connectors do to reach their servers.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Unreachable } from '../../config/connections.ts';
import { errorCode, jobError } from '../../config/diagnostics.ts';
import type { Io } from './io.ts';

export const CONNECT_TIMEOUT_MS = 20_000;

/** Loads a driver that compiles, and so is not installed with restage: from beside it, or from the user's project. */
export function optionalDriver<Driver>(name: string, folder: string): Driver {
  for (const from of [import.meta.url, join(folder, 'restage.yaml')]) {
    try {
      return createRequire(from)(name) as Driver;
    } catch (error) {
      if (errorCode(error) !== 'MODULE_NOT_FOUND') throw error;
    }
  }
  throw jobError(`the driver ${name} is not installed`, {
    hint: `In the project's folder, run: npm install ${name}`,
  });
}

/** Node reports a failure at each of a host's addresses as one error with no message. */
export function reasonOf(error: unknown): string {
  const { message, errors } = error as AggregateError;
  return message || (errors?.[0] && reasonOf(errors[0])) || String(error);
}

/** Undefined where the job is only being checked, and the server cannot be asked. */
export async function ifReachable<Value>(io: Io, ask: () => Promise<Value>): Promise<Value | undefined> {
  try {
    return await ask();
  } catch (error) {
    if (!io.job.isDryRun || !(error instanceof Unreachable)) throw error;
    io.warn(`${error.reason}; so ${io.name} was not checked against it`);
    return undefined;
  }
}
