// What a command reads and writes, as far as the files among its words tell.
import { basename, join, resolve } from 'node:path';
import type { Command } from '../../../partitions/disk/command.ts';
import { identityOf, isFile, isStandardStream, sizeIn } from '../../../partitions/disk/files.ts';
import { changedMsIn, statesOf, unchanged } from './file-states.ts';
import type { NightRun } from './night-run.ts';
import type { FileStates } from './records.ts';

const WORDS_MAX = 200;

export class CommandFiles {
  readonly #night: NightRun;
  /** The files that it names, and those of them that were there before the run and that no job writes. */
  readonly #named: string[];
  readonly #inputs: FileStates;
  /** What was at each path where it may put a file. */
  readonly #before: Map<string, string | undefined>;

  /** Call it before the command runs. */
  constructor(night: NightRun, { args, folder }: Command) {
    const { ledger, startMs } = night;
    const words = args.flatMap((arg) => [arg, ...arg.split(/[\s<>|;&()'"=]+/)]).slice(1, WORDS_MAX);
    const paths = [
      ...new Set(
        words.filter((word) => word !== '' && !word.includes('\0')).map((word) => resolve(folder, word)),
      ),
    ];
    this.#night = night;
    this.#named = paths.filter((path) => isFile(path) && !isStandardStream(path));
    const isOthers = (path: string): boolean =>
      !ledger.recall('written', ledger.placeOf(path)) && changedMsIn(identityOf(path) ?? '') < startMs;
    this.#inputs = statesOf(ledger, this.#named.filter(isOthers));
    const derived = this.#named
      .filter((path) => !isOthers(path))
      .flatMap((file) => [`${file}.gz`, ...paths.map((path) => join(path, basename(file)))]);
    this.#before = new Map(
      [...paths, ...derived].map((path) => [path, isFile(path) ? identityOf(path) : undefined]),
    );
  }

  inputs(): FileStates {
    return unchanged(this.#night.ledger, this.#inputs);
  }

  /** A file that it has made from a change file carries those changes too. Must be called in a transaction. */
  noteCopies(tick: number): void {
    const { ledger, record } = this.#night;
    for (const [path, before] of this.#before) {
      const identity = isFile(path) ? identityOf(path)! : before;
      const from = this.#named.filter((other) => other !== path).map((other) => ledger.placeOf(other));
      if (identity === undefined || identity === before || from.length === 0) continue;
      const place = ledger.placeOf(path);
      ledger.note('copied', place, { night: record.id, tick, identity, from });
      const [carrier, other] = from.flatMap((own) => ledger.recall('written', own) ?? []);
      if (carrier?.changes.length && !other)
        ledger.note('written', place, { ...carrier, size: sizeIn(identity) });
    }
  }
}
