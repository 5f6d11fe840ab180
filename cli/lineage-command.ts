import { type Command, Option } from 'commander';
import {
  findUses,
  jobError,
  lineage,
  type LineageItem,
  type LineageQuestion,
  showPosition,
} from '../engine/index.ts';
import { printJson } from './display.ts';
import { withEnvOption } from './node-options.ts';

type Flags = LineageQuestion & { uses?: string; env?: string; json?: boolean; svg?: boolean };

/** A value's line has only its place and column. Any other says, after a tab, what it is. */
function lineOf({ place, column, kind, uses, isSure }: LineageItem): string {
  const notes = [kind === 'rows' && (uses.join(', ') || 'rows'), !isSure && 'perhaps'].filter(Boolean);
  const name = column === undefined && kind === 'rows' ? place : `${place}:${column ?? '*'}`;
  return notes.length > 0 ? `${name}\t(${notes.join('; ')})\n` : `${name}\n`;
}

export function addLineageCommand(program: Command, signal: AbortSignal): void {
  withEnvOption(program.command('lineage').description('follow a column through every job of the project'))
    .addOption(new Option('--from <SOURCE[:COLUMN]>', 'print what it reaches').conflicts(['to', 'uses']))
    .addOption(new Option('--to <TARGET[:COLUMN]>', 'print what it comes from').conflicts('uses'))
    .addOption(
      new Option('--uses <name>', 'print where a routine, a container or a key domain is used').conflicts(
        'svg',
      ),
    )
    .addOption(new Option('--json', 'print the answer and its steps as JSON').conflicts('svg'))
    .option('--svg', 'print it as a drawing')
    .action(async ({ uses, env, json, svg, ...question }: Flags) => {
      const asked = question.from ?? question.to ?? uses;
      if (asked === undefined) throw jobError('give --from, --to or --uses');
      const answer = await (uses === undefined
        ? lineage(question, { env, signal })
        : findUses(uses, { env, signal }));
      const lines =
        'items' in answer
          ? answer.items.map(lineOf)
          : answer.uses.map(
              (own) =>
                `${showPosition(own)}: ${own.member}${own.through ? `, through ${own.through}` : ''}\n`,
            );
      if (json) return printJson(answer);
      if (svg && 'steps' in answer)
        process.stdout.write((await import('../web/static/lineage-svg.ts')).lineageSvg(answer, asked));
      else process.stdout.write(lines.join(''));
      const nothing = question.from
        ? 'No other target is seen to depend on'
        : question.to
          ? 'No other source is seen to feed'
          : 'No job is seen to use';
      if (lines.length === 0) process.stderr.write(`${nothing} ${asked}.\n`);
      process.stderr.write(answer.blindSpots.map((spot) => `note: ${spot}\n`).join(''));
    });
}
