import { type Command, InvalidArgumentError } from 'commander';
import { createDomain, dumpDomain, listDomains, loadKeys, showCount } from '../engine/index.ts';
import { display } from './display.ts';
import { inTermsOfFlags } from './flag-hints.ts';
import { withEnvOption, withNodeOptions } from './node-options.ts';

function id(text: string): bigint {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return BigInt(text);
}

export function addKeysCommand(program: Command, signal: AbortSignal): void {
  const keys = program.command('keys').description("manage the surrogate keys of this folder's project");
  const command = (usage: string): Command => withEnvOption(keys.command(usage));
  command('list')
    .description('print each domain, its number of keys and its next id')
    .action(async (flags: object) => {
      for (const domain of await listDomains(flags))
        process.stdout.write(`${domain.name}\t${domain.keys} keys\tnext ${domain.next}\n`);
    });
  command('create <domain>')
    .description('create a domain')
    .option('--start <id>', 'its first id', id)
    .action((domain: string, flags: { start?: bigint }) => createDomain(domain, flags));
  command('dump <domain>')
    .description("print each natural key's parts and then its id, with commas between them")
    .action((domain: string, flags: object) => dumpDomain(domain, process.stdout, flags));
  const load = command('load <domain> <file>')
    .description('add natural keys and their ids, from a dump or an older warehouse')
    .option('--id <column>', 'the column of ids, by name or by position from 1; default: the last')
    .option('--next <id>', 'give no id below this one afterwards', id)
    .option('--header', 'the first line is a header; default: it is if it ends in a name such as ID or KEY')
    .option('--no-header', 'it is not')
    .option('--delimiter <text>', 'default: the one that the first line uses')
    .option('--encoding <name>', 'default: UTF-8');
  withNodeOptions(load).action(async (domain: string, file: string, flags: object) => {
    try {
      const added = await loadKeys(domain, file, { ...flags, signal, onEvent: display(false) });
      process.stderr.write(`${domain}: ${showCount(added, 'key')} added\n`);
    } catch (error) {
      throw inTermsOfFlags(error, ['delimiter', 'encoding']);
    }
  });
}
