import {
  amended,
  type Diagnostic,
  type Position,
  type RestageError,
  showCount,
  showPosition,
} from '../../config/diagnostics.ts';
import type { OriginFile } from '../../partitions/dataset/descriptor.ts';
import { originFileOf } from '../../partitions/dataset/origins.ts';
import { identityOf, openFile, withFile } from '../../partitions/disk/files.ts';
import { LineCounter } from '../io/files/lines.ts';
import type { JobPlan } from './job-plan.ts';
import { joinedSourceOf } from './joined-source.ts';

/** Where a row came from. A line can be given only while its file is as it was. */
function positionOf(origins: OriginFile[], origin: number): Position | undefined {
  const file = originFileOf(origins, origin);
  if (!file) return undefined;
  const { name, base, text } = file;
  if (!text) return { file: name, line: origin - base + 1 };
  if (identityOf(text.path) !== text.identity)
    return { file: `${name} (as it was, at byte ${showCount(origin - base)})` };
  const counter = new LineCounter(text.terminator);
  return { file: name, line: withFile(openFile(text.path), (open) => counter.lineAt(open, origin - base)) };
}

/** Blames the file that a value came from, where that is not its row's. */
function ofJoinedValue(
  { stage, column, hint }: Diagnostic,
  row: Position,
  plan: JobPlan,
): Partial<Diagnostic> {
  const read = stage && column ? joinedSourceOf(plan.logical.nodes, stage.name, column) : undefined;
  const file = read && (plan.links.get(read)?.file ?? `${read}'s rows`);
  if (!file || file === row.file) return {};
  const joined = `The value is in a row that was joined to ${showPosition(row)}.`;
  return { at: { file }, hint: hint ? `${joined}\n  ${hint}` : joined };
}

/** Turns a failure's origins into files and lines, and gives its stage a place in the job. */
export function located(error: RestageError, plan: JobPlan): RestageError {
  return amended(error, (diagnostic): Partial<Diagnostic> => {
    const { origins = [], at, message, stage } = diagnostic;
    const [here, earlier] = origins.map((origin) => positionOf(plan.origins, origin));
    return {
      origins: undefined,
      column: undefined,
      at: at ?? here,
      ...(here && !at && ofJoinedValue(diagnostic, here, plan)),
      message: earlier ? `${message}: here, and at ${showPosition(earlier)}` : message,
      stage:
        error.kind === 'stopped'
          ? undefined
          : stage && { name: stage.name, at: plan.stages.get(stage.name)?.at },
    };
  });
}
