// The project that a simulated week runs, its deliveries, and a plain model of what its targets must hold.
import * as fs from 'node:fs';
import { expect } from 'vitest';
import { openDataset } from '../../../engine/index.ts';
import { range, read, text, write } from '../project.js';

const KEYS = [...'abcdefgh'];
export const JOBS = ['changes.yaml', 'load.yaml', 'dimension.yaml', 'facts.yaml', 'orders.yaml'];
export const TABLES = [
  'CREATE TABLE customer (k VARCHAR(9) PRIMARY KEY, name VARCHAR(9), city VARCHAR(9), amount INTEGER, id BIGINT)',
  'CREATE TABLE fact (k VARCHAR(9), n INTEGER, date VARCHAR(8), id BIGINT)',
  'CREATE TABLE shop_order (id INTEGER PRIMARY KEY, amount INTEGER, modified INTEGER)',
  'CREATE TABLE order_copy (id INTEGER PRIMARY KEY, amount INTEGER, modified INTEGER)',
  'CREATE TABLE shop_event (id INTEGER, amount INTEGER, modified INTEGER)',
  'CREATE TABLE event_log (id INTEGER, amount INTEGER, modified INTEGER, date VARCHAR(8))',
];
const OVERLAP = 3;

const params = { DAY: '$bizdate' };
const keygen = (from) => ({ type: 'keygen', from, keys: { id: { domain: 'CUSTOMER', of: 'k' } } });
const since = (table) => ({ type: 'read', connection: 'db', table, watermark: 'modified', overlap: OVERLAP });
const into = (from, table, mode, more) => ({ type: 'write', from, connection: 'db', table, mode, ...more });

/** `edit` changes every job file, but none of their rows. */
function jobsOf({ changesPath, logPath }, edit) {
  const customers = read('in/customers_#DAY#.csv', { maxRejects: edit });
  return {
    'changes.yaml': {
      params,
      stages: {
        IN: customers,
        CHANGES: { type: 'compare', after: 'IN', baseline: 'CUSTOMER', key: ['k'] },
        OUT: write('CHANGES', changesPath),
      },
    },
    'load.yaml': {
      params,
      stages: {
        IN: read(changesPath),
        CLEAN: {
          type: 'transform',
          from: 'IN',
          set: { amount: { expr: "If ETL_FLAG = 'D' Then '0' Else amount", type: 'int32' } },
          maxRejects: edit,
        },
        KEYS: keygen('CLEAN'),
        OUT: into('KEYS', 'customer', 'apply', { key: ['k'] }),
        BAD: write('CLEAN.reject', 'work/bad.csv', { unchanged: '' }),
      },
    },
    'dimension.yaml': {
      params,
      stages: {
        IN: customers,
        KEPT: { type: 'transform', from: 'IN', select: ['k', 'name', 'city'] },
        SO_FAR: read('work/dimension.ds'),
        SCD: { type: 'scd', from: 'KEPT', dimension: 'SO_FAR', key: ['k'], date: '#DAY#', type1: ['name'] },
        OUT: write('SCD', 'work/dimension.ds'),
      },
    },
    'facts.yaml': {
      params,
      stages: {
        IN: read('in/facts_#DAY#.csv', { maxRejects: edit }),
        KEYS: keygen('IN'),
        TABLE: into('KEYS', 'fact', 'append'),
        FILE: write('IN', logPath, { mode: 'append' }),
      },
    },
    'orders.yaml': {
      params,
      stages: {
        IN: since('shop_order'),
        OUT: into('IN', 'order_copy', 'upsert', { maxRejects: edit }),
        EVENTS: since('shop_event'),
        LOG: into('EVENTS', 'event_log', 'append', { tablePartition: { date: '#DAY#' } }),
      },
    },
  };
}

const SEQUENCE = {
  params,
  schedule: { cron: '0 5 0 * * ?', zone: 'UTC' },
  steps: {
    CHANGES: { job: 'changes.yaml' },
    GATE: { command: ['test', '!', '-e', 'closed'], tolerate: true },
    LOAD: { job: 'load.yaml', after: ['CHANGES', 'GATE'] },
    DIMENSION: { job: 'dimension.yaml' },
    FACTS: { job: 'facts.yaml', after: ['LOAD'] },
    ORDERS: { job: 'orders.yaml', after: ['CHANGES'] },
  },
};

export class World {
  /** The right deliveries, by night. */
  customers = [];
  facts = [];
  #edits = 100;
  #clock = OVERLAP;

  constructor(project, random, nights) {
    this.project = project;
    this.random = random;
    this.dates = range(nights, (night) => String(20260301 + night));
    this.changesPath = random.pick(['work/changes.ds', 'work/changes_#DAY#.ds']);
    // What is in work/ goes into the backup with the state.
    this.logPath = random.pick(['work/log.csv', 'log.csv']);
    project.write({ ...jobsOf(this, this.#edits), 'night.yaml': SEQUENCE });
  }

  edit(job) {
    this.project.write({ [job]: jobsOf(this, ++this.#edits)[job] });
  }

  /** A snapshot that differs a little from another. An amount of x gets its row rejected. */
  vary(snapshot = new Map()) {
    const { pick, chance } = this.random;
    const fresh = () => [
      pick(['Ann', 'Bo', 'Cy']),
      pick(['Oslo', 'Rome', 'Lima']),
      pick(['1', '2', '3', '4', 'x']),
    ];
    const rows = KEYS.flatMap((key) => {
      const old = snapshot.get(key);
      if (key !== 'a' && chance(old ? 0.15 : 0.5)) return [];
      return [
        [
          key,
          fresh().map((value, column) =>
            old && !chance(old[column] === 'x' ? 0.6 : 0.2) ? old[column] : value,
          ),
        ],
      ];
    });
    return new Map(rows);
  }

  someFacts(night) {
    return range(
      1 + this.random.below(3),
      () => `${this.random.pick(KEYS)},${this.random.below(1e6)},${this.dates[night]}`,
    );
  }

  /** Orders come and change: at a later time, at the latest one so far, or late but within the overlap. */
  async trade() {
    const { below } = this.random;
    for (let left = below(4); left > 0; left--) {
      const [id, modified] = [below(12), this.#clock - OVERLAP + below(3 * OVERLAP)];
      this.#clock = Math.max(this.#clock, modified);
      await this.project.sql(`DELETE FROM shop_order WHERE id = ${id}`);
      const row = [id, below(1e6), modified];
      for (const table of ['shop_order', 'shop_event'])
        await this.project.sql(`INSERT INTO ${table} VALUES (${row})`);
    }
  }

  deliver(night, { customers = this.customers[night], facts = this.facts[night] } = {}) {
    this.project.write({
      [`in/customers_${this.dates[night]}.csv`]: text([
        'k,name,city,amount',
        ...[...customers].map((row) => row.flat().join()),
      ]),
      [`in/facts_${this.dates[night]}.csv`]: text(['k,n,date', ...facts]),
    });
  }

  logLines() {
    return this.project.has(this.logPath)
      ? this.project.lines(this.logPath).filter((line) => line !== 'k,n,date')
      : [];
  }

  removeFromLog(date) {
    if (!this.project.has(this.logPath)) return;
    fs.writeFileSync(
      this.project.path(this.logPath),
      text(this.project.lines(this.logPath).filter((line) => !line.endsWith(date))),
    );
  }

  #versions() {
    const versions = [];
    this.customers.forEach((snapshot, night) => {
      const open = versions.filter(({ to }) => !to);
      for (const version of open)
        if (snapshot.get(version.k)?.[1] !== version.city) version.to = this.dates[night];
      for (const [k, [name, city]] of snapshot) {
        const own = open.find((version) => version.k === k && !version.to);
        if (own) own.name = name;
        else versions.push({ k, name, city, from: this.dates[night] });
      }
    });
    return versions.map(({ k, name, city, from, to = '' }) => [k, name, city, from, to].join()).sort();
  }

  async #dimension() {
    const dataset = await openDataset(this.project.path('work/dimension.ds'));
    const rows = [];
    for await (const { k, name, city, VALID_FROM, VALID_TO } of dataset.rows())
      rows.push([k, name, city, VALID_FROM, VALID_TO].join().replaceAll('-', ''));
    dataset.close();
    return rows.sort();
  }

  /** The targets must be as clean runs of the nights so far would have left them. */
  async verify() {
    const rowsOf = async (sql) => (await this.project.sql(sql)).map((row) => row.replaceAll('|', ',')).sort();
    const latest = [...this.customers.at(-1)].map((row) => row.flat().join());
    // A row that is rejected keeps what it had.
    const rejected = latest.filter((row) => row.endsWith('x')).map(([key]) => key);
    const accepted = (rows) => rows.filter(([key]) => !rejected.includes(key));
    const facts = this.facts.flat().sort();
    expect({
      customer: accepted(await rowsOf('SELECT k, name, city, amount FROM customer')),
      dimension: await this.#dimension(),
      fact: await rowsOf('SELECT k, n, date FROM fact'),
      log: this.logLines().sort(),
      orders: await rowsOf('SELECT * FROM order_copy'),
      events: await rowsOf('SELECT id, amount, modified FROM event_log'),
    }).toEqual({
      customer: accepted(latest),
      dimension: this.#versions(),
      fact: facts,
      log: facts,
      orders: await rowsOf('SELECT * FROM shop_order'),
      events: await rowsOf('SELECT * FROM shop_event'),
    });
    const ids = (await rowsOf('SELECT k, id FROM customer UNION SELECT k, id FROM fact')).map((row) =>
      row.split(','),
    );
    for (const side of [0, 1])
      expect(new Set(ids.map((pair) => pair[side])).size, String(ids)).toBe(ids.length);
  }
}
