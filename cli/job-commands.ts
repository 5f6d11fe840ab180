import { basename } from 'node:path';
import type { Command } from 'commander';
import {
  ALLOWANCES,
  asRestageError,
  backfill,
  check,
  explain,
  JobFile,
  jobError,
  previewParams,
  type RestageError,
  run,
  type RunOptions,
  schedule,
  serveTasks,
  showMoment,
  showPath,
  together,
} from '../engine/index.ts';
import { display, printJson } from './display.ts';
import { FIRST_LOAD, forOneTime, jobCommand, optionsOf, warningLines } from './job-options.ts';

type Flags = Omit<RunOptions, 'params' | 'spark'> & {
  param?: string[];
  json?: boolean;
  spark?: string | false;
};

const wordsOf = (text: string, earlier: string[] = []): string[] => [...earlier, ...text.split(',')];

function withSteps(command: Command): Command {
  return command
    .option('--fresh', 'do again what an earlier run did')
    .option(
      '--allow <word>',
      `overrule a guard for this run: ${Object.keys(ALLOWANCES).join(', ')}; may be repeated`,
      wordsOf,
    )
    .option('--start-at <step>', 'run this step and those after it')
    .option('--end-at <step>', 'run this step and those before it')
    .option('--invocation <id>', "keep this run's status and its night apart");
}

function forRunning(command: Command): Command {
  return withSpark(command)
    .option('--metrics-port <port>', 'serve /metrics on this port of the loopback, or on HOST:PORT')
    .option('--metrics-file <file>', "write metrics for node_exporter's textfile collector")
    .option('--pushgateway <url>', 'push metrics to a Pushgateway');
}

function withSpark(command: Command): Command {
  return command
    .option('--spark <master>', 'run the tasks on a Spark cluster; what follows -- goes to spark-submit')
    .option('--no-spark', 'run here, though restage.yaml names a cluster');
}

/** Splits a command's operands at the first that is an option, as only one after -- can be. */
function sparkAfter(operands: string[], { spark }: Flags): { files: string[]; spark: RunOptions['spark'] } {
  const cut = operands.findIndex((operand) => operand.startsWith('-'));
  if (cut < 0) return { files: operands, spark };
  const options = operands.slice(cut);
  return { files: operands.slice(0, cut), spark: spark === false ? spark : { master: spark, options } };
}

/** For a command that takes one file. */
function sparkOnly(operands: string[], flags: Flags): RunOptions['spark'] {
  const { files, spark } = sparkAfter(operands, flags);
  if (files.length > 0) throw jobError(`this command takes one file, so ${files[0]} is too many`);
  return spark;
}

async function drawingOf(file: string, { env }: Flags): Promise<string> {
  const { laidOut } = await import('../web/graph/layout.ts');
  const { graphSvg } = await import('../web/static/graph-svg.tsx');
  const outline = await new JobFile(file, env, true).outline();
  return graphSvg(
    laidOut(outline, () => true),
    basename(file),
    outline.gaps,
  );
}

function addRunning(program: Command, signal: AbortSignal): void {
  forRunning(
    withSteps(
      forOneTime(
        jobCommand(program, 'run <file> [spark-options...]', 'run a job, a sequence or a DataX job'),
      ),
    ),
  )
    .option('--restart', 'resume the latest unfinished night, or that of --bizdate, as it was started')
    .option('--json', "print the run's report on stdout")
    .action(async (file: string, more: string[], flags: Flags) => {
      try {
        const spark = sparkOnly(more, flags);
        const report = await run(file, { ...optionsOf(flags), spark, signal, onEvent: display(true) });
        if (flags.json) printJson(report);
      } catch (error) {
        const { kind, diagnostics } = asRestageError(error);
        if (flags.json) printJson({ status: kind === 'stopped' ? kind : 'failed', errors: diagnostics });
        throw error;
      }
    });

  forRunning(
    withSteps(
      jobCommand(
        program,
        'backfill <file> [spark-options...]',
        'run each scheduled time of some business dates, in order',
      ),
    ),
  )
    .requiredOption('--from <date>', 'the first business date')
    .requiredOption('--to <date>', 'the last')
    .option(...FIRST_LOAD)
    .action(async (file: string, more: string[], flags: Flags & { from: string; to: string }) => {
      const spark = sparkOnly(more, flags);
      await backfill(file, { ...optionsOf(flags), spark, signal, onEvent: display(true) });
    });

  forRunning(jobCommand(program, 'schedule <files...>', 'run jobs at their scheduled times, until stopped'))
    .option('--skip-failed', 'give up on the run of each job that stands failed')
    .action((operands: string[], flags: Flags) => {
      const { files, spark } = sparkAfter(operands, flags);
      return schedule(files, { ...optionsOf(flags), spark, signal, onEvent: display(true, true) });
    });

  program.command('executor', { hidden: true }).action(() => serveTasks());
}

export function addJobCommands(program: Command, signal: AbortSignal): void {
  addRunning(program, signal);

  forOneTime(
    jobCommand(program, 'check <files...>', 'find the mistakes in jobs without running them'),
  ).action(async (files: string[], flags: Flags) => {
    const errors: RestageError[] = [];
    for (const file of files) {
      try {
        process.stderr.write(
          `${warningLines(await check(file, optionsOf(flags)))}${showPath(file)}: no mistakes\n`,
        );
      } catch (error) {
        errors.push(asRestageError(error));
      }
    }
    if (errors.length > 0) throw together(errors);
  });

  forOneTime(jobCommand(program, 'explain <file>', "print a job's plan"))
    .option('--svg', 'print its graph as a drawing instead')
    .action(async (file: string, flags: Flags & { svg?: boolean }) => {
      process.stdout.write(await (flags.svg ? drawingOf(file, flags) : explain(file, optionsOf(flags))));
    });

  forOneTime(
    jobCommand(program, 'params <file>', 'print the values that a run would give the parameters'),
  ).action(async (file: string, flags: Flags) => {
    const { params, atMs, zone, warnings } = await previewParams(file, optionsOf(flags));
    process.stderr.write(
      `${warningLines(warnings)}For ${showMoment(atMs, zone)}, in ${zone ?? "this host's zone"}:\n`,
    );
    process.stdout.write(
      Object.entries(params)
        .map(([name, value]) => `${name}=${value}\n`)
        .join(''),
    );
  });
}
