import { type Command, InvalidArgumentError } from 'commander';

export function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

export function withEnvOption(command: Command): Command {
  return command.option('--env <name>', "one of the project's environments; default: $RESTAGE_ENV");
}

/** The options that say where a command runs. */
export function withNodeOptions(command: Command): Command {
  return command
    .option('--config <file>', 'the nodes, as an APT configuration file')
    .option('--nodes <count>', 'that many nodes, with no configuration file', wholeNumber)
    .option('--memory <size>', 'the budget of all threads together, such as 512M');
}

/** Gathers the values of an option that may be given several times. */
export const repeated = (one: string, all: string[] = []): string[] => [...all, one];
