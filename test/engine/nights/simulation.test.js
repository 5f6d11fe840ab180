// Weeks of random mistakes. After each night the targets must equal a plain model's, once the advice of any refusal has
// been followed. WEEKS=1000 SEED=1 looks further, and WEEKS=1 with a failed week's seed repeats that one.
import { expect, test } from 'vitest';
import { withServer } from '../../support/databases.js';
import { range } from '../../support/project.js';
import { ACTIONS, backUp, startSchedule } from '../../support/week/actions.js';
import { Operator } from '../../support/week/operator.js';
import { TABLES, World } from '../../support/week/world.js';

const NIGHTS = 7;
const ACTIONS_PER_NIGHT_MAX = 4;
const SEEDS = range(Number(process.env.WEEKS ?? 8), (week) => Number(process.env.SEED ?? 1) + week);

function randomOf(seed) {
  let state = Math.imul(seed, 0x9e3779b9);
  const next = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (Math.imul(state ^ (state >>> 15), 0x85ebca6b) >>> 0) / 2 ** 32;
  };
  const below = (count) => Math.floor(next() * count);
  return { below, chance: (share) => next() < share, pick: (items) => items[below(items.length)] };
}

async function liveThrough(week) {
  const { world, operator, random, due } = week;
  await startSchedule(week);
  for (let night = 0; night < NIGHTS; night++) {
    operator.diary.push(`--- ${world.dates[night]}`);
    world.customers.push(world.vary(world.customers.at(-1)));
    world.facts.push(world.someFacts(night));
    await world.trade();
    world.deliver(night);
    for (let left = random.below(ACTIONS_PER_NIGHT_MAX + 1); left > 0; left--) {
      const name = random.pick([...Object.keys(ACTIONS), 'kill', 'kill']);
      operator.diary.push(`* ${name}`);
      await ACTIONS[name](week, night);
    }
    world.deliver(night);
    // Now and then a night is left as it is, and is loaded only after the next.
    if (night > 0 && night < NIGHTS - 1 && random.chance(0.1)) {
      due.add(night);
      continue;
    }
    operator.diary.push('* the plain run');
    for (const own of new Set([...(random.chance(0.5) ? [night] : []), ...due]))
      await operator.load(world.dates[own]);
    await operator.load(world.dates[night]);
    due.clear();
    await world.verify();
    backUp(week);
  }
}

for (const [turn, kind] of ['SQLite', 'PostgreSQL'].entries()) {
  // The usual weeks take turns at the databases.
  const seeds = SEEDS.filter((_, week) => process.env.WEEKS || week % 2 === turn);
  withServer(kind, (fresh) => {
    test.each(seeds)('the week with the seed %i ends right', async (seed) => {
      const [project, random] = [await fresh(...TABLES), randomOf(seed)];
      const world = new World(project, random, NIGHTS);
      const operator = new Operator(world);
      await liveThrough({ project, random, world, operator, due: new Set(), backups: [] }).catch((error) => {
        const cause = error.actual
          ? JSON.stringify({ found: error.actual, wanted: error.expected })
          : error.stack;
        throw new Error(`${cause}\n${operator.diary.join('\n')}`.replaceAll(`${project.folder}/`, ''));
      });
      expect(await project.sql('SELECT COUNT(DISTINCT date) FROM fact')).toEqual([String(NIGHTS)]);
    });
  });
}
