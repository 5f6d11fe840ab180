import type { Command } from 'commander';

/** The settings of a text file, for commands that read one without a job. */
export function withReadingOptions(command: Command): Command {
  return command
    .option('--format <name>', "default: by the file's name")
    .option('--compression <name>', 'gzip or none; default: gzip for a name that ends in .gz')
    .option('--no-header', 'there is no header; columns are named 1, 2 and so on')
    .option('--delimiter <text>', 'default: the one that the header uses, or a comma')
    .option('--final-delimiter <text>', 'what follows the last field')
    .option('--quote <character>', 'the quote character, or none')
    .option('--escape <character>', 'backslash, or another character that makes text of a quote')
    .option('--trim', 'take spaces and tabs off both ends of each field')
    .option('--encoding <name>', 'default: UTF-8')
    .option('--nulls <text>', 'the unquoted text that means null')
    .option('--skip-head <lines>', 'lines to pass over at the start')
    .option('--skip-foot <lines>', 'lines to pass over at the end')
    .option('--sheet <name>', "a workbook's sheet")
    .option('--member <glob>', "a ZIP archive's members")
    .option('--rows <name>', "a JSON document's array, or a copybook's table, that gives the rows")
    .option('--group <names>', "a copybook's items to take in place of those that they redefine", (names) =>
      names.split(','),
    );
}

/** For commands that read a copybook's records. */
export function withRecordOptions(command: Command): Command {
  return command
    .option('--records <framing>', 'with a copybook: fixed, variable, blocked or lines')
    .option('--machine <kind>', 'with a copybook: mainframe, unix or intel');
}
