// DataStage's options are whole words after one dash, which no usual parser takes.
import { jobError, suggest } from '../../config/diagnostics.ts';

export interface Arguments {
  operands: string[];
  has(option: string): boolean;
  /** Every value that an option was given. */
  all(option: string): string[];
  number(option: string, least?: number): number | undefined;
}

export interface OrchCommand {
  names: string[];
  /** `[NAME]` is optional, and `NAME...` may be repeated. */
  operands: string[];
  summary: string;
  /** By their usage, such as `-n N`. */
  options: Record<string, string>;
  run(args: Arguments, signal: AbortSignal): Promise<void> | void;
}

export function usageOf({ names, operands, summary, options }: OrchCommand): string {
  const lines = Object.entries(options).map(([usage, meaning]) => `    ${usage.padEnd(12)} ${meaning}\n`);
  return `orchadmin ${[names.join(' | '), ...(lines.length > 0 ? ['[options]'] : []), ...operands].join(' ')}\n  ${summary}\n${lines.join('')}`;
}

export function parseArguments(command: OrchCommand, args: string[]): Arguments {
  const usages = new Map(
    Object.keys(command.options).map((usage) => [usage.split(' ')[0], usage.includes(' ')]),
  );
  const values = new Map<string, string[]>();
  const operands: string[] = [];
  for (const rest = [...args]; rest.length > 0;) {
    const arg = rest.shift()!;
    const option = arg.replace(/^--(?=.)/, '-');
    if (arg === '--') operands.push(...rest.splice(0));
    else if (!/^-./.test(arg)) operands.push(arg);
    else if (!usages.has(option))
      throw jobError(`${command.names[0]} has no option ${arg}`, { hint: suggest(option, usages.keys()) });
    else if (usages.get(option) && rest.length === 0) throw jobError(`${option} needs a value`);
    else values.set(option, [...(values.get(option) ?? []), ...rest.splice(0, usages.get(option) ? 1 : 0)]);
  }
  const least = command.operands.filter((name) => !name.startsWith('[')).length;
  const most = command.operands.some((name) => name.includes('...')) ? Infinity : command.operands.length;
  if (operands.length < least || operands.length > most)
    throw jobError(`usage: ${usageOf(command).split('\n')[0]}`);
  return {
    operands,
    has: (option) => values.has(option),
    all: (option) => values.get(option) ?? [],
    number(option, lowest = 0) {
      const text = values.get(option)?.at(-1);
      if (text === undefined || (/^\d+$/.test(text) && Number(text) >= lowest))
        return text === undefined ? text : Number(text);
      throw jobError(`${option} takes a whole number, ${lowest} or more`);
    },
  };
}
