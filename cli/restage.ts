import { createRequire } from 'node:module';
import { Command } from 'commander';
import { addConvertCommands } from './convert-commands.ts';
import { addDiffCommand } from './diff-command.ts';
import { addHistoryCommands } from './history-commands.ts';
import { addInitCommand } from './init-command.ts';
import { addJobCommands } from './job-commands.ts';
import { addKeysCommand } from './keys-command.ts';
import { addLineageCommand } from './lineage-command.ts';
import { main } from './main.ts';
import { addNotifyCommand } from './notify-command.ts';
import { addPreviewCommands } from './preview-commands.ts';
import { addServeCommand } from './serve-command.ts';
import { addTestCommand } from './test-command.ts';
import { addVerifyCommand } from './verify-command.ts';

const { version, description } = createRequire(import.meta.url)('#package') as {
  version: string;
  description: string;
};
const program = new Command('restage').description(description).version(version).exitOverride();

export default main({ job: 2, run: 1 }, async (signal) => {
  addDiffCommand(program, signal);
  addJobCommands(program, signal);
  addPreviewCommands(program, signal);
  addTestCommand(program, signal);
  addLineageCommand(program, signal);
  addHistoryCommands(program);
  addNotifyCommand(program);
  addConvertCommands(program, signal);
  addVerifyCommand(program, signal);
  addInitCommand(program);
  addKeysCommand(program, signal);
  addServeCommand(program, signal);
  await program.parseAsync();
});
