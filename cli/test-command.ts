import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Command } from 'commander';
import {
  runTests,
  showCount,
  showPath,
  showPosition,
  type TestOptions,
  type TestResult,
} from '../engine/index.ts';
import { withEnvOption } from './node-options.ts';

const WORDS = { passed: 'ok', updated: 'updated', failed: 'FAILED', broken: 'BROKEN' };

const isBad = ({ status }: TestResult): boolean => status === 'failed' || status === 'broken';

function printResult(result: TestResult): void {
  const { file, line, name, status, message, warnings } = result;
  const details = [...warnings.map((warning) => `warning: ${warning}`), ...(message?.split('\n') ?? [])];
  const place = isBad(result) ? showPosition({ file, line }) : showPath(file);
  process.stdout.write(
    [`${WORDS[status].padEnd(8)}${place}: ${name}\n`, ...details.map((own) => `        ${own}\n`)].join(''),
  );
}

export function addTestCommand(program: Command, signal: AbortSignal): void {
  withEnvOption(
    program.command('test [files...]').description("run the cases of the project's *.test.yaml files"),
  )
    .option('--only <text>', 'only the cases whose names have this text')
    .option('--update', 'write what came out as expected')
    .option('--junit <file>', 'also write the results as JUnit XML')
    .action(async (files: string[], { junit, ...flags }: TestOptions & { junit?: string }) => {
      const results = await runTests(files, { ...flags, signal, onResult: printResult });
      if (junit !== undefined) {
        mkdirSync(dirname(junit), { recursive: true });
        writeFileSync(junit, (await import('../web/static/junit.ts')).junitXml(results));
      }
      const counts = (['failed', 'broken', 'updated', 'passed'] as const).flatMap((status) => {
        const { length } = results.filter((own) => own.status === status);
        return length > 0 ? `${showCount(length)} ${status}` : [];
      });
      process.stdout.write(`${showCount(results.length, 'case')}: ${counts.join(', ')}\n`);
      if (results.some(isBad)) process.exitCode = 1;
    });
}
