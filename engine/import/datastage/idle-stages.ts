// Takes out the copies and sorts after which the rows, and their order, are as they would be without them.
import { COMMENT, type Settings } from '../converted.ts';
import { columnOfKey, withoutOrder } from './parallel/sorts.ts';

type Stages = Record<string, Settings>;

/** The settings that hold links. Not a merge's `updates`, whose names are also those of its outputs. */
const LINK_SETTINGS = ['from', 'left', 'right', 'master', 'before', 'after', 'changes', 'in'];
/** How many stages may lie between a sort and the one that overrules it. */
const STEPS_MAX = 8;
const WORD = /[\p{L}\p{N}_]+/gu;

const linkSettingsOf = ({ type }: Settings): string[] => (type === 'write' ? ['from'] : LINK_SETTINGS);

const linksOf = (stage: Settings): unknown[] => linkSettingsOf(stage).flatMap((name) => stage[name] ?? []);

const keysIn = (setting: unknown): string[] => [setting ?? []].flat() as string[];

/** Whether a stage is of this type, and has no settings but its link and these. */
const isPlain = (stage: Settings | undefined, type: string, ...settings: string[]): boolean =>
  stage?.type === type && Object.keys(stage).every((name) => ['type', 'from', ...settings].includes(name));

/** The keys by which a link's rows are known to be sorted. */
function orderOf(stages: Stages, link: string): string[] {
  const seen = new Set<Settings>();
  for (let stage = stages[link]; stage && !seen.has(stage); stage = stages[stage.from as string]) {
    if (stage.type === 'sort') return keysIn(stage.by);
    if (
      !isPlain(stage, 'copy') &&
      !isPlain(stage, 'dedupe', 'key', 'keep') &&
      !isPlain(stage, 'filter', 'where')
    )
      break;
    seen.add(stage);
  }
  return [];
}

/** Whether rows that are equal by `keys` are equal by each of `by` too. */
function settles(keys: unknown, by: unknown): boolean {
  const [finer, own] = [keys, by].map((list) => keysIn(list).map(withoutOrder));
  return own.every((key) => finer.includes(key) || finer.includes(columnOfKey(key)));
}

class Pruning {
  readonly #stages: Stages;
  readonly #readers = new Map<unknown, string[]>();
  /** The words of all the settings but links. A stage whose name is among them may be seen from elsewhere. */
  readonly #mentioned: Set<string>;

  constructor(stages: Stages, outside: unknown) {
    this.#stages = stages;
    const others = Object.entries(stages).map(([name, stage]) => {
      for (const link of linksOf(stage)) this.#readers.set(link, [...this.#readersOf(link), name]);
      const known = ['type', ...linkSettingsOf(stage)];
      return Object.entries(stage).flatMap(([setting, value]) => (known.includes(setting) ? [] : value));
    });
    this.#mentioned = new Set(JSON.stringify([others, outside]).match(WORD));
  }

  removeIfIdle(name: string): void {
    const { from, [COMMENT]: description } = this.#stages[name];
    // A stage tells its inputs apart by their names.
    const takesTheSource = (reader: string): boolean => !linksOf(this.#stages[reader]).includes(from);
    if (description || !this.#allReaders(name, takesTheSource) || !this.#isIdle(name)) return;
    const moved = (link: unknown): unknown =>
      Array.isArray(link) ? link.map(moved) : link === name ? from : link;
    for (const reader of this.#readersOf(name).map((own) => this.#stages[own]))
      for (const setting of linkSettingsOf(reader)) reader[setting] &&= moved(reader[setting]);
    this.#readers.set(from, [
      ...this.#readersOf(from).filter((own) => own !== name),
      ...this.#readersOf(name),
    ]);
    delete this.#stages[name];
  }

  #readersOf(link: unknown): string[] {
    return this.#readers.get(link) ?? [];
  }

  /** Whether a stage has readers, all of which are known and pass a test. */
  #allReaders(name: string, test: (reader: string) => boolean): boolean {
    return (
      !this.#mentioned.has(name) && this.#readersOf(name).length > 0 && this.#readersOf(name).every(test)
    );
  }

  #isIdle(name: string): boolean {
    const stage = this.#stages[name];
    if (!isPlain(stage, 'sort', 'by') || !stage.by) return isPlain(stage, 'copy');
    const [by, earlier] = [keysIn(stage.by), orderOf(this.#stages, stage.from as string)];
    return by.every((key, at) => key === earlier[at]) || this.#isOrderLost(name, by);
  }

  /**
   * Whether it cannot matter if a stage's rows are sorted by some keys. Sorts are stable, so that changes no order among
   * rows that a later sort or an aggregate finds equal.
   */
  #isOrderLost(name: string, by: unknown, stepsLeft = STEPS_MAX): boolean {
    return this.#allReaders(name, (next) => {
      const reader = this.#stages[next];
      if (reader.type === 'sort') return settles(reader.by, by);
      if (stepsLeft === 0) return false;
      if (isPlain(reader, 'aggregate', 'by', 'compute'))
        return settles(reader.by, by) && this.#isOrderLost(next, reader.by, 0);
      const keepsNames = isPlain(reader, 'copy', 'select', 'drop') && Array.isArray(reader.select ?? []);
      return keepsNames && this.#isOrderLost(next, by, stepsLeft - 1);
    });
  }
}

/** A stage stays if it has a description, ends a link, or is named elsewhere than as a link: in a setting, or in `outside`. */
export function removeIdleStages(stages: Stages, outside: unknown): void {
  const pruning = new Pruning(stages, outside);
  for (const name of Object.keys(stages)) pruning.removeIfIdle(name);
}
