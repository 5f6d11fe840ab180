// An operator who runs nights, and does just what each refusal says.
import * as fs from 'node:fs';
import { backfill, loadKeys } from '../../../engine/index.ts';
import { text } from '../project.js';

const ADVICE_MAX = 40;

export class Operator {
  /** What has happened, for the message of a failure. */
  diary = [];
  #adviceLeft = ADVICE_MAX;

  constructor(world) {
    this.world = world;
    this.project = world.project;
  }

  /** Resolves to the message with which it failed, if it did. */
  async attempt(what, work) {
    this.diary.push(what);
    const onEvent = ({ type, job, message }) => message && this.diary.push(`    ${type} ${job}: ${message}`);
    const message = await work({ nodes: 1, folder: this.project.folder, onEvent }).then(
      () => undefined,
      (error) => error.message,
    );
    if (message) this.diary.push(`    FAILED ${message}`);
    if (message?.includes('internal error')) throw new Error(message);
    return message;
  }

  run(bizdate, options = {}, file = 'night.yaml') {
    const firstLoad = bizdate === this.world.dates[0] || undefined;
    return this.attempt(`run ${file} ${bizdate} ${JSON.stringify(options)}`, (usual) =>
      this.project.run(file, { ...usual, bizdate, firstLoad, ...options }),
    );
  }

  backfill(from, to, options = {}) {
    const firstLoad = from === this.world.dates[0] || undefined;
    return this.attempt(`backfill ${from} ${to} ${JSON.stringify(options)}`, (usual) =>
      backfill('night.yaml', { ...usual, from, to, firstLoad, ...options }),
    );
  }

  /** Runs a night until it has succeeded, with no stale night left behind it. */
  async load(date) {
    this.#adviceLeft = ADVICE_MAX;
    await this.#insist(date, (options) => this.run(date, options));
  }

  async #insist(date, command) {
    for (let message; (message = await command());) {
      if (this.#adviceLeft-- === 0) throw new Error('the advice leads nowhere');
      const [, day] = /That was the run for (\S+)/.exec(message) ?? [];
      const dayBefore = day && new Date(Date.parse(day) - 1).toISOString().slice(0, 10).replaceAll('-', '');
      await this.#follow(message, dayBefore ?? date);
    }
  }

  async #follow(message, date) {
    const { project, world } = this;
    const follows = (pattern) => pattern.exec(message);
    let found;
    if (
      (found = follows(
        /restage backfill \S*night.yaml --from (\d+) --to (\d+)(?: --allow (\w+))?( --fresh)?/,
      ))
    ) {
      const [, from, to, word, fresh] = found;
      await this.#insist(from, () =>
        this.backfill(from, to, { allow: word && [word], fresh: Boolean(fresh) }),
      );
    } else if ((found = follows(/restage keys load (\w+) FILE --next (\d+)/))) {
      const ids = await project.sql('SELECT k, id FROM customer UNION SELECT k, id FROM fact');
      project.write({ 'ids.csv': text(['k|id', ...ids]) });
      this.diary.push(`keys load ${ids}`);
      const load = () =>
        loadKeys(found[1], project.path('ids.csv'), { folder: project.folder, next: Number(found[2]) });
      await load().catch((error) => {
        const [, folder] = /remove (\S+), and load all the keys again/.exec(error.diagnostics[0].hint) ?? [];
        if (!folder) throw error;
        this.diary.push(`remove ${folder}`);
        fs.rmSync(folder, { recursive: true });
        return load();
      });
    } else if (follows(/event_log: this night has appended/)) {
      // The state is older than the table, so the night now reads up to the present.
      await project.sql(`DELETE FROM event_log WHERE date = '${date}'`);
      this.diary.push(`remove the events of ${date}`);
      await this.#once(date, { allow: ['again'] }, 'orders.yaml');
    } else if (follows(/Remove the earlier rows if they are wrong|To append them again/)) {
      await project.sql(`DELETE FROM fact WHERE date = '${date}'`);
      world.removeFromLog(date);
      this.diary.push(`remove the facts of ${date}`);
      await this.#once(date, { allow: ['again'] });
    } else if ((found = follows(/empty the table, remove (\S+), and run/))) {
      await project.sql('DELETE FROM customer');
      fs.rmSync(found[1], { recursive: true });
      await this.#once(date, { firstLoad: true, fresh: true, allow: ['first', 'gap'] });
    } else throw new Error(`a plain run has failed with no advice: ${message}`);
  }

  /** Other advice may come before the command gets through, and by then it has started afresh. */
  #once(date, { fresh, ...options }, file) {
    let tries = 0;
    return this.#insist(date, () => this.run(date, { ...options, fresh: fresh && tries++ === 0 }, file));
  }
}
