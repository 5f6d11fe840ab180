// A case's targets are datasets in its sandbox. A later night that reads one finds there what the earlier ones left.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { jobError } from '../../../config/diagnostics.ts';
import {
  allColumns,
  indexOfColumn,
  requireColumn,
  type Schema,
  VALUE_MISSING,
} from '../../../config/schema.ts';
import { checksumOf } from '../../../partitions/kernels/checksum.ts';
import { callerFor } from '../../expression/checker.ts';
import { planDatasetWrite } from '../../io/dataset/write.ts';
import { withoutRows } from '../../io/files/find.ts';
import type { Io } from '../../io/io.ts';
import { openSource } from '../../io/sources.ts';
import { readKept } from '../../io/state/kept-rows.ts';
import type { Stage } from '../../jobs/stage-list.ts';
import { keyOfPlace, placeOf } from '../../lineage/places.ts';
import { columnsNamed } from '../../logical/columns.ts';
import { passedThrough } from '../../logical/derivations.ts';
import { derive, fitToSchema, unmasked } from '../../logical/derive.ts';
import { emptyLink, type Link, type Outputs } from '../../logical/link.ts';
import { distinct } from '../../logical/order.ts';
import { project, unionAll } from '../../logical/project.ts';
import { NO_REJECTS } from '../../logical/rejects.ts';
import { apply } from '../../stages/apply.ts';

type Settings = { mode?: string; key?: string[]; unchanged?: string; tablePartition?: object };

export class StandIns {
  readonly #folder: string;
  /** For each place, the files of the stages and the partitions that write it. Null stands for rows that cannot be told. */
  readonly #files = new Map<string, Set<string | null>>();

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Call it for each target before a night is planned, so that the night never reads the real one. */
  expect(stage: Stage): string {
    const [place, { mode, key, tablePartition }] = [keyOfPlace(placeOf(stage)), stage.options as Settings];
    const ending = stage.type.type === 'hashfile' ? 'hf' : 'ds';
    const path = join(
      this.#folder,
      `${checksumOf(JSON.stringify([place, stage.name, tablePartition]))}.${ending}`,
    );
    const isKeyless = (mode === 'upsert' || mode === 'apply') && !key;
    const files = this.#files.get(place) ?? new Set();
    this.#files.set(place, files.add(path));
    if (isKeyless) files.add(null);
    return path;
  }

  has(stage: Stage): boolean {
    return this.#files.has(keyOfPlace(placeOf(stage)));
  }

  /** Gives the target the rows, in its mode. */
  async planWrite(io: Io, stage: Stage, rows: Link): Promise<void> {
    const [path, { mode, key, unchanged }] = [this.expect(stage), stage.options as Settings];
    const inner = { ...io.inner('stand-in'), provenance: io.provenance, target: io.target, write: io.write };
    const plain = (link: Link): Link =>
      derive(
        inner,
        link,
        passedThrough(link.schema).map(({ name, expression }) => ({
          name,
          expression: unmasked(expression, callerFor(io)),
        })),
      );
    const keepsMasks = unchanged !== undefined || /\.ds$/.test(String(stage.options.path));
    let all = rows;
    if (key && (mode === 'upsert' || mode === 'apply')) {
      const old = existsSync(path) ? await readKept(inner, path) : emptyLink([], {});
      if (mode === 'apply') {
        const planner = { ...inner, input: (name: string) => (name === 'before' ? old : rows) };
        all = (await apply.plan({ before: 'before', changes: 'changes', key }, planner, planner))[''];
      } else {
        const both = unionAll(inner, old.blank ? [plain(rows)] : [old, plain(rows)], [
          'the table',
          stage.name,
        ]);
        all = distinct(inner, both, {
          key: { columns: columnsNamed(io, ['key'], key, both.schema) },
          keep: 'last',
        }).winners;
      }
    } else if (!keepsMasks && !rows.schema.some(({ mask }) => mask === VALUE_MISSING)) all = plain(rows);
    planDatasetWrite(inner, all, { from: '', path, mode: mode === 'append' ? mode : 'replace' });
  }

  /** What the earlier nights have left, in the read's own `schema` if it has one. */
  async planRead(io: Io, stage: Stage, schema?: Schema): Promise<Outputs> {
    const files = [...this.#files.get(keyOfPlace(placeOf(stage)))!];
    const paths = files.filter((path): path is string => path !== null && existsSync(path));
    const { where, tablePartition, columns } = stage.options as Settings & {
      where?: string;
      columns?: string[];
    };
    if (paths.length === 0) return schema ? withoutRows(emptyLink(schema)) : withoutRows();
    if (files.includes(null) || where !== undefined || tablePartition)
      throw jobError('what an earlier night has left here cannot be worked out without the target', {
        hint: `Give the rows of ${stage.name} for this night${files.includes(null) ? ', or give the write its key' : ''}.`,
      });
    const links: Link[] = [];
    for (const path of paths)
      links.push((await openSource(io, { path, format: path.endsWith('.hf') ? 'hashfile' : undefined }))['']);
    let rows = unionAll(io, links, paths);
    const wanted = schema ?? columns?.map((name) => rows.schema[requireColumn(rows.schema, name)]);
    // A file with no header is read by position.
    if (
      wanted?.length === rows.schema.length &&
      wanted.some(({ name }) => indexOfColumn(rows.schema, name) < 0)
    )
      rows = project(
        io,
        rows,
        rows.schema.map((field, index) => ({ ...field, name: wanted[index].name })),
        allColumns(wanted),
      );
    return withoutRows(fitToSchema(io, rows, wanted, ['schema'], NO_REJECTS).rows);
  }
}
