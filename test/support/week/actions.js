// What may happen in a night, right or wrong. Each is given the week, and the number of tonight.
import * as fs from 'node:fs';
import { findProject } from '../../../config/project.ts';
import { History } from '../../../engine/nights/history/history.ts';
import { openLedger } from '../../../engine/nights/ledger/open-ledger.ts';
import { listRuns, schedule } from '../../../engine/index.ts';
import { FaultyDisk } from '../faulty-disk.js';
import { untilRunsHaveExited } from '../processes.js';
import { serve } from '../serve.js';
import { JOBS } from './world.js';

/** A night makes a few more writes than this. */
const WRITES = 300;
const BACKED_UP = ['state', 'work'];

export function backUp({ project, backups }) {
  const folder = project.path(`backups/${backups.length}`);
  for (const name of BACKED_UP) fs.cpSync(project.path(name), `${folder}/${name}`, { recursive: true });
  backups.push(folder);
}

/** As if the scheduler had been started before the week. */
export function startSchedule({ project, world }) {
  const firstMs = Date.parse(world.dates[0].replace(/(\d\d)(\d\d)$/, '-$1-$2T12:00:00Z'));
  return History.use(findProject(project.folder), 'write', async (history) => {
    const ledger = await openLedger(history);
    history.store.transact(() => ledger.setCursor('night', firstMs));
  });
}

/** Any of the week's commands, for tonight or for an earlier night. */
function anyRun({ operator, world: { dates }, random }, night) {
  const earlier = dates[random.below(night + 1)];
  return random.pick([
    () => operator.run(dates[night]),
    () => operator.run(dates[night]),
    () => operator.run(dates[night], {}, random.pick(JOBS)),
    () => operator.backfill(earlier, dates[night]),
    () => operator.backfill(earlier, earlier, { allow: ['earlier'], fresh: random.chance(0.5) }),
  ])();
}

export const ACTIONS = {
  run: ({ operator, world }, night) => operator.run(world.dates[night]),

  rerun: ({ operator, world }, night) => operator.run(world.dates[night], { fresh: true }),

  async kill(week, night) {
    const faulty = new FaultyDisk(week.project.path('stash'));
    const at = week.random.below(WRITES);
    week.operator.diary.push(`die at write ${at} of:`);
    await faulty.during(at, true, () => anyRun(week, night));
    faulty.losePower(() => week.random.chance(0.5));
  },

  restart: ({ operator }) => operator.run(undefined, { restart: true }),

  'one job by hand': ({ operator, world, random }, night) =>
    operator.run(world.dates[random.chance(0.8) ? night : random.below(night + 1)], {}, random.pick(JOBS)),

  'an earlier date'({ operator, world, random }, night) {
    const options = random.pick([{}, { fresh: true }, { fresh: true, allow: ['earlier'] }]);
    return operator.run(world.dates[random.below(night + 1)], options);
  },

  async 'a wrong delivery'(week, night) {
    const { world, random } = week;
    const wrong = { customers: world.vary(world.customers[night]), facts: world.someFacts(night) };
    world.deliver(night, random.pick([wrong, { customers: wrong.customers }, { facts: wrong.facts }]));
    await anyRun(week, night);
    if (random.chance(0.7)) world.deliver(night);
  },

  'a correction of an earlier night'({ world, random, due }, night) {
    const earlier = random.below(night + 1);
    world.customers[earlier] = world.vary(world.customers[earlier]);
    if (random.chance(0.3)) world.facts[earlier] = world.someFacts(earlier);
    world.deliver(earlier);
    due.add(earlier);
  },

  'an edited job': ({ world, random }) => world.edit(random.pick(JOBS)),

  async 'a skipped step'({ operator, world, random, project }, night) {
    const options = random.pick([{ endAt: 'CHANGES' }, { startAt: 'FACTS' }, { startAt: 'LOAD' }, undefined]);
    if (!options) project.write({ closed: '' });
    await operator.run(world.dates[night], options);
    fs.rmSync(project.path('closed'), { force: true });
  },

  backfill: ({ operator, world, random }, night) =>
    operator.backfill(world.dates[random.below(night + 1)], world.dates[night]),

  // It goes on until a night fails, as tomorrow's does for want of its delivery.
  'the scheduler': ({ operator }) =>
    operator.attempt('schedule', ({ onEvent, ...usual }) => {
      const stopping = new AbortController();
      const watch = (event) => {
        onEvent(event);
        if (/stands failed|^next at/.test(event.message)) stopping.abort();
      };
      return schedule(['night.yaml'], { ...usual, onEvent: watch, signal: stopping.signal });
    }),

  async 'an HTTP resume'({ project, operator, random }) {
    const runs = (await listRuns({ folder: project.folder, job: 'night' })).filter(({ status }) =>
      /failed|crashed/.test(status),
    );
    if (runs.length === 0) return;
    const { api, stop } = await serve(project);
    const { batch } = random.pick(runs.slice(0, 3));
    let run = await (await api(`/api/runs/${batch}/resume`, { body: {} })).json();
    if (run.status === 'running') {
      await untilRunsHaveExited(project);
      run = await (await api(`/api/runs/${run.id}`)).json();
    }
    operator.diary.push(`resume ${batch} for ${run.businessDate}: ${run.status} ${run.error}`);
    await stop();
  },

  'a restored backup'({ project, backups, random, operator }) {
    if (backups.length === 0) return;
    const folder = random.pick(backups);
    operator.diary.push(`restore ${folder}`);
    for (const name of BACKED_UP) {
      fs.rmSync(project.path(name), { recursive: true, force: true });
      fs.cpSync(`${folder}/${name}`, project.path(name), { recursive: true });
    }
  },
};
