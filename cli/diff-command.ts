import type { Command } from 'commander';
import { diff, DIFF_SETTINGS, type DiffOptions, showCount } from '../engine/index.ts';
import { display, showPace } from './display.ts';
import { inTermsOfFlags } from './flag-hints.ts';
import { withNodeOptions } from './node-options.ts';
import { withReadingOptions, withRecordOptions } from './reading-options.ts';

type Flags = DiffOptions & { exitCode?: boolean; html?: string };

async function pageFor(before: string, after: string, flags: Flags): Promise<DiffOptions['page']> {
  if (flags.html === undefined) return undefined;
  const { diffPage } = await import('../web/static/diff-page.tsx');
  const comparison = { before, after, keys: String(flags.key), ignored: flags.ignore?.toString() };
  return { path: flags.html, render: (review) => diffPage(review, comparison) };
}

export function addDiffCommand(program: Command, signal: AbortSignal): void {
  const command = program
    .command('diff <old> <new>')
    .description('compare two files or datasets by key, and print the changes')
    .requiredOption('--key <columns>', 'the columns that identify a row, with commas between them')
    .option('--ignore <columns>', 'columns that are not compared')
    .option('--unchanged <text>', 'print this in place of a cell that did not change')
    .option('--keep <columns>', 'columns that are printed even when unchanged')
    .option('--out <file>', 'write the changes there, not to stdout')
    .option('--html <file>', 'write a page that shows the changes, and print none')
    .option('--exit-code', 'exit with 1 if anything changed')
    .option('--max-deletes <limit>', 'how many keys may be gone: a count, or a share such as 100%')
    .option('--duplicates <choice>', 'for a key that is twice in a file: fail, first or last')
    .option('--drift <choice>', 'where the files have different columns: fail, common or changed')
    .option('--first-load', 'take an old file that does not exist as empty')
    .optionsGroup('Reading:')
    .option('--schema <file>', 'an Orchestrate schema file or a copybook; without one every column is text')
    .option('--header', 'the files have a header, though there is a schema');
  withRecordOptions(withReadingOptions(command))
    .option('--date-format <format>', 'such as %d/%m/%yyyy')
    .option('--time-format <format>', 'such as %hh%nn%ss')
    .option('--timestamp-format <format>', 'such as %d/%m/%yyyy %hh:%nn:%ss')
    .option('--decimal-separator <mark>', '. or ,')
    .option('--thousands-separator <mark>', 'default: none')
    .optionsGroup('Running:');
  withNodeOptions(command).action(async (before: string, after: string, flags: Flags) => {
    try {
      const page = await pageFor(before, after, flags);
      const out = flags.out ?? (page ? undefined : process.stdout);
      const options = { ...flags, out, page, signal, onEvent: display(false) };
      const { inserts, updates, deletes, unchanged, seconds, bytesRead } = await diff(before, after, options);
      const counts = Object.entries({ inserted: inserts, updated: updates, deleted: deletes, unchanged });
      process.stderr.write(
        `${counts.map(([words, count]) => `${showCount(count)} ${words}`).join(', ')} (${showPace(seconds, bytesRead)})\n`,
      );
      if (flags.exitCode && inserts + updates + deletes > 0) process.exitCode = 1;
    } catch (error) {
      throw inTermsOfFlags(error, DIFF_SETTINGS);
    }
  });
}
