// DataStage's options are whole words after one dash, which no usual parser takes.
import { jobError, suggest } from '../engine/index.ts';

export interface Arguments {
  operands: string[];
  /** Each option with its value, in the order given. */
  given: [option: string, value?: string][];
  has(option: string): boolean;
  /** Every value that an option was given. */
  all(option: string): string[];
  number(option: string, least?: number): number | undefined;
}

export interface DashCommand {
  names: string[];
  /** `[NAME]` is optional, and `NAME...` may be repeated. */
  operands: string[];
  summary: string;
  /** By their usage, such as `-n N`; or `-x [ON|OFF]`, which may go without a value. */
  options: Record<string, string>;
  run(args: Arguments, signal: AbortSignal): Promise<void> | void;
}

export function usageOf(program: string, { names, operands, summary, options }: DashCommand): string {
  const lines = Object.entries(options).map(([usage, meaning]) => `    ${usage.padEnd(12)} ${meaning}\n`);
  return `${program} ${[names.join(' | '), ...(lines.length > 0 ? ['[options]'] : []), ...operands].join(' ')}\n  ${summary}\n${lines.join('')}`;
}

export function parseArguments(program: string, command: DashCommand, args: string[]): Arguments {
  const usages = new Map(
    Object.keys(command.options).map((usage) => usage.split(' ') as [string, string | undefined]),
  );
  const given: Arguments['given'] = [];
  const operands: string[] = [];
  for (const rest = [...args]; rest.length > 0;) {
    const arg = rest.shift()!;
    const option = arg.replace(/^--(?=.)/, '-');
    const choices = /^\[(.*)\]$/.exec(usages.get(option) ?? '')?.[1].split('|');
    const takesValue = choices ? choices.includes(rest[0]) : usages.get(option) !== undefined;
    if (arg === '--') operands.push(...rest.splice(0));
    else if (!/^-./.test(arg)) operands.push(arg);
    else if (!usages.has(option))
      throw jobError(`${command.names[0]} has no option ${arg}`, { hint: suggest(option, usages.keys()) });
    else if (takesValue && rest.length === 0) throw jobError(`${option} needs a value`);
    else given.push([option, takesValue ? rest.shift() : undefined]);
  }
  const least = command.operands.filter((name) => !name.startsWith('[')).length;
  const most = command.operands.some((name) => name.includes('...')) ? Infinity : command.operands.length;
  if (operands.length < least || operands.length > most)
    throw jobError(`usage: ${usageOf(program, command).split('\n')[0]}`);
  const all = (option: string): string[] =>
    given.flatMap(([own, value]) => (own === option ? (value ?? []) : []));
  return {
    operands,
    given,
    has: (option) => given.some(([own]) => own === option),
    all,
    number(option, lowest = 0) {
      const text = all(option).at(-1);
      if (text === undefined || (/^\d+$/.test(text) && Number(text) >= lowest))
        return text === undefined ? text : Number(text);
      throw jobError(`${option} takes a whole number, ${lowest} or more`);
    },
  };
}
