import { cpSync, existsSync, readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import type { Command } from 'commander';
import { jobError } from '../config/diagnostics.ts';

export function addInitCommand(program: Command): void {
  program
    .command('init <folder>')
    .description('write a small working project')
    .action((folder: string) => {
      const starter = join(
        dirname(createRequire(import.meta.url).resolve('#package')),
        'examples',
        'starter',
      );
      const names = readdirSync(starter).filter((name) => !['state', 'out'].includes(name));
      const taken = names.find((name) => existsSync(join(folder, name)));
      if (taken)
        throw jobError('this is already there, and init writes over nothing', {
          at: { file: join(folder, taken) },
        });
      for (const name of names) cpSync(join(starter, name), join(folder, name), { recursive: true });
      process.stderr.write(`Wrote a project in ${folder}. There, run:
  restage run load.yaml --first-load
  restage run load.yaml -p OLD=monday -p NEW=tuesday
`);
    });
}
