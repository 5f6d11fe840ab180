import { cpSync, existsSync, readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { type Command, Option } from 'commander';
import { jobError } from '../engine/index.ts';

/** Each project of dist/examples, with the commands that run it. */
const EXAMPLES = {
  starter: [
    'restage run load.yaml --first-load',
    'restage run load.yaml -p OLD=monday -p NEW=tuesday',
    'restage test',
  ],
  nightly: [
    'restage run IND_INFO.yaml --bizdate 20260301 --first-load',
    'restage run IND_INFO.yaml --bizdate 20260302',
    'restage run IND_INFO.yaml --bizdate 20260303',
  ],
};

export function addInitCommand(program: Command): void {
  program
    .command('init <folder>')
    .description('write a working project, with its input')
    .addOption(
      new Option('--example <name>', "one small job, or a bank's customer load over three nights")
        .choices(Object.keys(EXAMPLES))
        .default('starter'),
    )
    .action((folder: string, { example }: { example: keyof typeof EXAMPLES }) => {
      const source = join(dirname(createRequire(import.meta.url).resolve('#restage')), 'examples', example);
      const names = readdirSync(source);
      const taken = names.find((name) => existsSync(join(folder, name)));
      if (taken)
        throw jobError('this is already there, and init writes over nothing', {
          at: { file: join(folder, taken) },
        });
      for (const name of names) cpSync(join(source, name), join(folder, name), { recursive: true });
      process.stderr.write(
        `Wrote a project in ${folder}. There, run:\n  ${EXAMPLES[example].join('\n  ')}\n`,
      );
    });
}
