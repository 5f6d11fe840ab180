// To and from databases and Kafka, beside their own clients. The servers run on the same cores.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Stage } from '../engine/index.ts';
import { PASSWORD, startKafka, startMariaDb, startPostgres } from '../test/support/servers.js';
import { written } from './jobs.ts';
import { measure, warm } from './measure.ts';
import { fingerprint } from './same-rows.ts';
import type { SizeCheck } from './sizes.ts';
import { typedRead } from './sources.ts';
import { namesOf } from './tables.ts';
import type { Bench } from './workload.ts';

/** The mock cluster keeps only 5 MiB of each partition. */
const KAFKA_READ_ROWS = 10_000;
const REFUSED_ROWS = 100_000;

function client(program: string, args: string[], cwd: string): { seconds: number; output: string } {
  execFileSync('sync');
  const start = performance.now();
  const env = { ...process.env, PGPASSWORD: PASSWORD, MYSQL_PWD: PASSWORD };
  const output = execFileSync(program, args, { cwd, env, encoding: 'utf8', maxBuffer: 2 ** 30 });
  return { seconds: (performance.now() - start) / 1000, output };
}

const beside = (what: string, own: number, peer: number): string =>
  `${what} ${own.toFixed(2)} s beside ${peer.toFixed(2)} s, ${(peer / own).toFixed(2)}x`;

function requireEqual(what: string, ...answers: string[]): void {
  if (new Set(answers).size > 1) throw new Error(`${what}: the rows differ:\n${answers.join('\n')}`);
}

type Place = Bench & { folder: string };

function timer({ job, folder }: Place, url: string): (stages: Record<string, Stage>) => number {
  process.env.BENCH_PASSWORD = PASSWORD;
  writeFileSync(join(folder, 'restage.yaml'), JSON.stringify({ connections: { server: url } }));
  return (stages) => {
    const command = job('job', { stages });
    warm(folder, command);
    return measure(command, folder).seconds;
  };
}

interface Database {
  scheme: string;
  start(): Promise<{ port: number; stop(): Promise<void> } | undefined>;
  sql(port: number, sql: string, database: string): [string, string[]];
  load(bench: Bench): string;
  /** Has the client write out.csv, if it can. */
  unload?: string;
  /** What a table needs after a load before it is at its best. */
  settle: string;
}

const postgres: Database = {
  scheme: 'postgresql',
  start: () => startPostgres(['max_wal_size=16GB', 'shared_buffers=2GB', 'autovacuum=off']),
  sql: (port, sql, database) => [
    'psql',
    ['-h', '127.0.0.1', '-p', String(port), '-U', 'etl', '-qAtc', sql, database || 'postgres'],
  ],
  load: ({ file, table }) =>
    `\\copy t FROM '${file('old')}' (FORMAT csv, HEADER, DELIMITER '${table.delimiter}', NULL '\\N')`,
  unload: "\\copy t TO 'peer.csv' (FORMAT csv, HEADER)",
  settle: 'VACUUM ANALYZE t',
};

const mariaDb: Database = {
  scheme: 'mysql',
  start: () =>
    startMariaDb([
      '--innodb-buffer-pool-size=4G',
      '--innodb-log-file-size=2G',
      '--character-set-server=utf8mb4',
    ]),
  sql: (port, sql, database) => [
    'mariadb',
    [
      '--no-defaults',
      '-h127.0.0.1',
      `-P${port}`,
      '-uetl',
      '--local-infile',
      '-NBe',
      sql,
      ...(database ? [database] : []),
    ],
  ],
  load: ({ file, table }) =>
    `LOAD DATA LOCAL INFILE '${file('old')}' INTO TABLE t CHARACTER SET utf8mb4 FIELDS TERMINATED BY '${table.delimiter}' OPTIONALLY ENCLOSED BY '"' IGNORE 1 LINES`,
  settle: 'ANALYZE TABLE t',
};

function databaseCheck(name: string, database: Database): SizeCheck {
  const run: SizeCheck['run'] = async (fresh, rows) => {
    const [bench, server] = [fresh(rows), (await database.start())!];
    const { table, file, folder } = bench;
    const ask = (sql: string, within = 'bench') => client(...database.sql(server.port, sql, within), folder);
    const time = timer(bench, `${database.scheme}://etl:\${BENCH_PASSWORD}@127.0.0.1:${server.port}/bench`);
    const columns = namesOf(table).map(
      (own) => `${own} ${own === table.amount ? 'DECIMAL(12,2)' : 'VARCHAR(150)'}`,
    );
    const anew = (more = ''): void => void ask(`DROP TABLE IF EXISTS t; CREATE TABLE t (${columns}${more})`);
    const totals = (): string =>
      ask(`SELECT COUNT(*), SUM(${table.amount}), SUM(LENGTH(CONCAT(${namesOf(table)}))) FROM t`).output;
    const into = (IN: Stage, mode: 'replace' | 'apply', more = {}): number =>
      time({ IN, OUT: { type: 'write', from: 'IN', connection: 'server', table: 't', mode }, ...more });
    try {
      ask('CREATE DATABASE bench', '');
      anew();
      const loaded = into(typedRead(table, file('old')), 'replace');
      const own = totals();
      anew();
      const figures = [beside('load', loaded, ask(database.load(bench)).seconds)];
      requireEqual(name, own, totals());

      ask(database.settle);
      const unloaded = time({ IN: { type: 'read', connection: 'server', table: 't' }, OUT: written('IN') });
      const peer = database.unload
        ? ask(database.unload)
        : client(
            'sh',
            [
              '-c',
              '"$@" > peer.csv',
              'sh',
              ...database.sql(server.port, 'SELECT * FROM t', 'bench').flat(),
              '--quick',
            ],
            folder,
          );
      figures.push(beside('unload', unloaded, peer.seconds));
      if (database.unload)
        requireEqual(
          name,
          ...(await Promise.all(
            ['out.csv', 'peer.csv'].map((csv) => fingerprint(join(folder, csv), [], true)),
          )),
        );

      ask(`ALTER TABLE t ADD PRIMARY KEY (${table.key})`);
      const COMPARE = { type: 'compare', before: 'OLD', after: 'NEW', key: table.key } as const;
      time({
        OLD: typedRead(table, file('old')),
        NEW: typedRead(table, file('new')),
        COMPARE,
        OUT: { type: 'write', from: 'COMPARE', path: 'changes.ds' },
      });
      const applied = into({ type: 'read', path: 'changes.ds' }, 'apply');
      const afterChanges = totals();
      figures.push(
        beside('apply, beside a reload,', applied, into(typedRead(table, file('new')), 'replace')),
      );
      requireEqual(name, afterChanges, totals());

      anew(`, CHECK (${table.amount} < 0)`);
      const FIRST = { type: 'head', from: 'ALL', rows: REFUSED_ROWS } as const;
      const refusing = into(FIRST, 'replace', {
        ALL: typedRead(table, file('old')),
        BAD: written('OUT.reject'),
      });
      return [...figures, `${Math.min(rows, REFUSED_ROWS)} refused rows ${refusing.toFixed(2)} s`].join('; ');
    } finally {
      await server.stop();
    }
  };
  return { name, run };
}

const kafka: SizeCheck['run'] = async (fresh, rows) => {
  const cluster = (await startKafka())!;
  const both = (count: number, topic: string) => {
    const bench = fresh(count);
    const [time, IN] = [
      timer(bench, `kafka://${cluster.address}`),
      typedRead(bench.table, bench.file('old')),
    ];
    const kcat = (...args: string[]) => client('kcat', ['-b', cluster.address, ...args], bench.folder);
    time({ IN, OUT: { type: 'write', from: 'IN', path: 'rows.jsonl' } });
    const sent = time({ IN, OUT: { type: 'write', from: 'IN', connection: 'server', topic } });
    return {
      bench,
      time,
      kcat,
      figure: beside(
        'write',
        sent,
        kcat('-P', '-t', `${topic}-peer`, '-X', 'enable.idempotence=true', '-l', 'rows.jsonl').seconds,
      ),
    };
  };
  try {
    const { figure } = both(rows, 'large');
    const { bench, time, kcat } = both(KAFKA_READ_ROWS, 'small');
    const own = time({
      IN: { type: 'read', connection: 'server', topic: 'small' },
      OUT: { type: 'write', from: 'IN', path: 'out.jsonl' },
    });
    const peer = kcat('-C', '-t', 'small', '-e', '-q');
    requireEqual(
      'Kafka',
      String(readFileSync(join(bench.folder, 'out.jsonl'), 'utf8').split('\n').length),
      String(peer.output.split('\n').length),
    );
    return `${figure}; ${beside(`read ${KAFKA_READ_ROWS}`, own, peer.seconds)}`;
  } finally {
    await cluster.stop();
  }
};

export const serverChecks: SizeCheck[] = [
  databaseCheck('PostgreSQL, beside psql', postgres),
  databaseCheck('MariaDB, beside its client', mariaDb),
  { name: 'Kafka, beside kcat', run: kafka },
];
