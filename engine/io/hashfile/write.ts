import { runError } from '../../../config/diagnostics.ts';
import { allColumns, plainField } from '../../../config/schema.ts';
import { mergeRuns } from '../../../partitions/exchange/merge.ts';
import { bytesOf, type Chunk } from '../../../partitions/exchange/run-file.ts';
import type { SortedRun } from '../../../partitions/exchange/sorter.ts';
import {
  fillHashedFile,
  type HashedContents,
  labelHashedFile,
} from '../../../partitions/stores/hashed-file.ts';
import { defineOperator } from '../../contract/operator.ts';
import type { Target } from '../../contract/target.ts';
import type { Link } from '../../logical/link.ts';
import { defineStep, resultsOf, type StepFor } from '../../operators/step.ts';
import { existingFile } from '../files/existing.ts';
import type { FileWriteOptions } from '../files/options.ts';
import type { Added, Io } from '../io.ts';
import { modeFor } from '../state/append-once.ts';

const fillSource = defineOperator<{ path: string }, Chunk[], HashedContents>(
  'fill hashed file',
  ({ path }, task) => {
    let contents: HashedContents;
    return {
      async read(runs) {
        contents = await fillHashedFile(task, path, (take) => mergeRuns(task, runs, take));
      },
      end: () => contents,
    };
  },
);

/** `isAsPlanned` says whether the file is still the one that the plan was made for. */
export function planHashedWrite(
  io: Io,
  rows: Link,
  key: number[],
  settings: Pick<FileWriteOptions, 'path' | 'mode'>,
  isAsPlanned: () => boolean,
): void {
  const path = io.path(settings.path);
  const schema = rows.schema.map(plainField);
  let staged = '';
  const fill: StepFor = (_, [runs]) =>
    defineStep({
      role: 'action',
      operator: fillSource,
      label: 'write the hashed file',
      needs: [{ sortedRuns: { columns: key } }],
      uses: allColumns(schema),
      isLocal: true,
      config: () => ({ path: staged }),
      splits() {
        const data = resultsOf<SortedRun[]>(runs)
          .flat()
          .map(({ path: file, start, end }) => ({ path: file, start, end }));
        return [{ data, bytes: bytesOf(data) }];
      },
    });
  const target: Target = {
    path,
    planned: { schema, hasHeader: true },
    effect: settings.mode === 'append' ? 'merge' : 'replace',
    async open(commit) {
      ({ staged } = await commit.claim(path));
    },
    async begin() {
      existingFile(path, modeFor(io, settings.mode));
      if (!isAsPlanned())
        throw runError('another run wrote the file as this one was starting', { at: { file: path } });
    },
    growingFiles: () => [staged],
    async prepare() {
      labelHashedFile(staged, {
        ...filling.results[0],
        schema,
        key: key.map((index) => schema[index].name),
      });
    },
  };
  const filling: Added<HashedContents> = io.write({ ...rows, schema }, target, fill);
}
