// A case's files are written in its sandbox, and its tables and topics are datasets there. A later night that reads one
// finds what the earlier ones left.
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { jobError } from '../../../config/diagnostics.ts';
import { requireColumn, type Schema, VALUE_MISSING } from '../../../config/schema.ts';
import { checksumOf } from '../../../partitions/kernels/checksum.ts';
import { callerFor } from '../../expression/checker.ts';
import { planDatasetWrite } from '../../io/dataset/write.ts';
import { withoutRows } from '../../io/files/find.ts';
import type { WriteOptions } from '../../io/files/options.ts';
import { loadSchema } from '../../io/files/text-format.ts';
import type { Io } from '../../io/io.ts';
import { isObjectPath } from '../../io/s3/object-path.ts';
import { openSource } from '../../io/sources.ts';
import { readKept } from '../../io/state/kept-rows.ts';
import { writeFile } from '../../io/targets.ts';
import { planAlone } from '../../jobs/plan-alone.ts';
import type { Stage } from '../../jobs/stage-list.ts';
import { keyOfPlace, placeOf } from '../../lineage/places.ts';
import { columnsNamed } from '../../logical/columns.ts';
import { passedThrough } from '../../logical/derivations.ts';
import { derive, fitToSchema, unmasked } from '../../logical/derive.ts';
import { emptyLink, type Link, type Outputs } from '../../logical/link.ts';
import { distinct } from '../../logical/order.ts';
import { unionAll } from '../../logical/project.ts';
import { NO_REJECTS } from '../../logical/rejects.ts';
import { apply } from '../../stages/apply.ts';

type Settings = WriteOptions & { path?: string; connection?: string; key?: string[]; each?: unknown };

/** A reject link names files from this folder, so that it is the same in every run of a case. */
export const namingFrom = (folder: string, io: Io): Io => ({
  ...io,
  path: (path) => (path === '.' ? folder : io.path(path)),
});

/** A file's settings, for its stand-in. No control file comes with that. */
function movedTo(path: string, options: Settings) {
  const connection = isObjectPath(options.path!) ? undefined : options.connection;
  return { ...options, path, connection, control: undefined };
}

export class StandIns {
  /** For messages: the real file that each one here stands for. */
  readonly realFiles = new Map<string, string>();
  readonly #folder: string;
  /** For each place, the files of the stages and the partitions that write it. Null stands for rows that cannot be told. */
  readonly #files = new Map<string, Set<string | null>>();

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Call it for each target before a night is planned, so that the night never reads the real one. */
  expect(stage: Stage): string {
    const [place, { mode, key, tablePartition, each }] = [placeOf(stage), stage.options as Settings];
    const isFile = place.kind === 'file';
    // Several stages may write one table, or one device.
    const writer = isFile && !place.name.startsWith('/dev/') ? [] : [stage.name, tablePartition];
    const own = join(this.#folder, checksumOf(JSON.stringify([keyOfPlace(place), ...writer])));
    const path = isFile ? join(own, basename(place.name)) : `${own}.ds`;
    const files = this.#files.get(keyOfPlace(place)) ?? new Set();
    this.#files.set(keyOfPlace(place), files.add(path));
    if (isFile) this.realFiles.set(path, place.name);
    else if (each || ((mode === 'upsert' || mode === 'apply') && !key)) files.add(null);
    return path;
  }

  has(stage: Stage): boolean {
    return this.#files.has(keyOfPlace(placeOf(stage)));
  }

  /** Whether a file that the stage reads has been written here. */
  hasFile(stage: Stage): boolean {
    const paths = [...(this.#files.get(keyOfPlace(placeOf(stage))) ?? [])];
    return paths.some((path) => path !== null && this.realFiles.has(path) && existsSync(path));
  }

  /** Gives the target the rows, in its mode. Mistakes in the write's settings fail it, as they would a run. */
  async planWrite(io: Io, stage: Stage, rows: Link): Promise<void> {
    const options = stage.options as Settings;
    if (options.path !== undefined) {
      const declared = loadSchema(io, options.schema, { ...options, isForWriting: true });
      return writeFile(io, rows, declared, movedTo(this.expect(stage), options));
    }
    await planAlone(stage, io, 'settings');
    if (!rows.blank) await this.#planTableWrite(io, stage, rows);
  }

  async #planTableWrite(io: Io, stage: Stage, rows: Link): Promise<void> {
    const [path, { mode = 'append', key }] = [this.expect(stage), stage.options as Settings];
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
    } else if (!rows.schema.some(({ mask }) => mask === VALUE_MISSING)) all = plain(rows);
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
    if (stage.options.path !== undefined)
      return stage.type.plan(
        movedTo(paths[0], stage.options as Settings),
        io,
        namingFrom(dirname(paths[0]), io),
      );
    if (files.includes(null) || where !== undefined || tablePartition)
      throw jobError('what an earlier night has left here cannot be worked out without the target', {
        hint: `Give the rows of ${stage.name} for this night${files.includes(null) ? ', or give the write its key' : ''}.`,
      });
    const links: Link[] = [];
    for (const path of paths) links.push((await openSource(io, { path }))['']);
    const rows = unionAll(io, links, paths);
    const wanted = schema ?? columns?.map((name) => rows.schema[requireColumn(rows.schema, name)]);
    return withoutRows(fitToSchema(io, rows, wanted, ['schema'], NO_REJECTS).rows);
  }
}
