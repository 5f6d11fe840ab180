// A key domain that is older than the warehouse would give its ids a second time. So no id is given, and none loaded,
// while a table holds one that the domain has yet to give.
import { statSync } from 'node:fs';
import { RestageError } from '../../../config/diagnostics.ts';
import { indexOfColumn } from '../../../config/schema.ts';
import { domainNames, peekDomain, unknownDomain } from '../../../partitions/stores/key-domain.ts';
import { type IdColumn, type Night, refusal, refuseFirstLoad } from '../../contract/night.ts';
import type { Io } from '../io.ts';
import { isRefusal } from '../sql/driver/database.ts';
import { findTable, withDatabase } from '../sql/driver/open.ts';

const isSameColumn = (a: IdColumn, b: IdColumn): boolean =>
  a.connection === b.connection && a.table === b.table && a.column === b.column;

/** Tells a domain that a night made from one that was loaded in its place. */
const birthOf = (night: Night, folder: string): string => `${night.id} ${statSync(folder).ino}`;

/** The ids that warehouses give to the row for an unknown member. */
const SENTINELS = ['2147483647', ...Array.from({ length: 15 }, (_, index) => '9'.repeat(index + 4))];

const placeOf = ({ connection, table }: IdColumn): string => `${connection}/${table}`;
const nameOf = (holder: IdColumn): string => `${placeOf(holder)}.${holder.column}`;

/** The highest id that may be the domain's; or, with `from`, the lowest from there on. 0 where there is none. */
function idIn(io: Io, holder: IdColumn, from?: bigint): Promise<bigint> {
  const { connection, table, column, ceiling } = holder;
  return io.shared(`id from ${from} in ${nameOf(holder)}`, () =>
    withDatabase(io.connection(connection), placeOf(holder), io.job.signal, async (database) => {
      const found = await findTable(database, table);
      const own = found?.columns[indexOfColumn(found.columns, column)];
      if (!own) return 0n;
      const name = database.dialect.quote(own.name);
      const value = own.type.kind === 'text' ? `CAST(NULLIF(${name}, '') AS DECIMAL(19))` : name;
      const bounds = [
        `${value} NOT IN (${SENTINELS})`,
        ceiling && `${value} < ${ceiling}`,
        from && `${value} >= ${from}`,
      ];
      const [[highest]] = await database
        .query(
          `SELECT ${database.dialect.asText(`${from ? 'MIN' : 'MAX'}(${value})`)} FROM ${found.name} WHERE ${bounds.filter(Boolean).join(' AND ')}`,
        )
        .catch((error: unknown) => (isRefusal(error) ? [[null]] : Promise.reject(error)));
      return BigInt(/^\d+/.exec(highest ?? '')?.[0] ?? 0);
    }),
  );
}

function behindError(domain: string, holder: IdColumn, highest: bigint, firstStep = ''): Error {
  return refusal(`${holder.column} holds the id ${highest}, which the key domain ${domain} has yet to give`, {
    at: { file: placeOf(holder) },
    hint: [
      'The domain is older than the warehouse, and would give its ids to other keys.',
      `${firstStep}Export each natural key and its id from the warehouse to FILE, and run: restage keys load ${domain} FILE --next ${highest + 1n}`,
      'If those ids are no keys of this domain, run with --allow ids.',
    ].join('\n  '),
  });
}

/** A table that only grows may be too large to search each night, so that is done where the domain has been touched. */
function needsCheck({ job }: Io, domain: string, { isAppended, unchecked }: IdColumn): boolean {
  if (!isAppended || unchecked !== undefined) return true;
  return job.night!.recall('domain', domain)?.seen !== peekDomain(job.stateFolder, domain)?.identity;
}

async function requireAhead(io: Io, domain: string, holder: IdColumn): Promise<bigint> {
  const night = io.job.night!;
  // Where several domains share a column, an id says nothing of any.
  if (night.recall('domains', nameOf(holder))?.some((other) => other !== domain) || night.allows('ids'))
    return 0n;
  const highest = await idIn(io, holder);
  // Another run may be giving ids, so the domain is asked last.
  const { next = 1n, identity } = peekDomain(io.job.stateFolder, domain) ?? {};
  if (highest >= next) throw behindError(domain, holder, highest);
  if (
    holder.unchecked &&
    identity === night.recall('domain', domain)?.seen &&
    highest >= BigInt(holder.unchecked)
  )
    throw behindError(
      domain,
      holder,
      highest,
      'This night has given some of them, so restore the domain again, and afterwards run the night with --fresh. ',
    );
  return highest;
}

/** It looks at the tables that earlier nights loaded with the domain's ids. */
function guardDomain(io: Io, domain: string): void {
  const { night, stateFolder } = io.job;
  if (!night) return;
  const known = night.recall('domain', domain);
  const seen = peekDomain(stateFolder, domain)?.identity;
  const isNew = seen === undefined;
  if (known && isNew) {
    const remedy = `Restore it; or export its keys and ids from the warehouse, and run: restage keys load ${domain} FILE.`;
    refuseFirstLoad(night, `key domain ${domain}`, stateFolder, remedy);
  }
  const unchecked = new Map<IdColumn, string>();
  io.onStart(async () => {
    for (const holder of known?.holders.filter((own) => needsCheck(io, domain, own)) ?? [])
      await requireAhead(io, domain, holder).catch((error: unknown) => {
        // A table that is out of this job's reach is looked at by the job that loads it.
        if (!(error instanceof RestageError) || error.diagnostics[0].isRefusal) throw error;
        const { next = 1n, identity } = peekDomain(stateFolder, domain) ?? {};
        if (identity !== known!.seen) unchecked.set(holder, String(next));
      });
  });
  night.note('domain', domain, (old = { holders: [] }) => {
    const { folder, identity } = peekDomain(stateFolder, domain) ?? {};
    const firstGiven = (holder: IdColumn) => [...unchecked].find(([own]) => isSameColumn(own, holder))?.[1];
    const holders = old.holders.map((holder) => ({
      ...holder,
      unchecked: firstGiven(holder) ?? (old.seen === seen ? holder.unchecked : undefined),
    }));
    return { ...old, holders, seen: identity, ...(isNew && folder && { born: birthOf(night, folder) }) };
  });
}

/** For a stage that gives ids. */
export function openDomain(io: Io, domain: string): void {
  const { stateFolder, firstLoad, isDryRun, look } = io.job;
  guardDomain(io, domain);
  if (!firstLoad && !isDryRun && !look && !domainNames(stateFolder).includes(domain))
    throw unknownDomain(stateFolder, domain);
}

/** For a write to a table, whose provenance names its columns of ids. */
export async function guardIdsIn(io: Io, table: Omit<IdColumn, 'column'>): Promise<void> {
  const { night, stateFolder } = io.job;
  if (!night) return;
  for (const [column, domain] of Object.entries(io.provenance.ids)) {
    const holder: IdColumn = { ...table, column };
    const { holders = [], born } = night.recall('domain', domain) ?? {};
    const known = holders.find((own) => isSameColumn(own, holder));
    const next = peekDomain(stateFolder, domain)?.next ?? 1n;
    const foreign = night.allows('ids') ? await idIn(io, holder, next) : 0n;
    holder.ceiling = foreign > 0n ? String(foreign) : known?.ceiling;
    night.note('domains', nameOf(holder), (old = []) => [...new Set([...old, domain])]);
    const due = { ...holder, unchecked: known?.unchecked };
    const highest = !known || needsCheck(io, domain, due) ? await requireAhead(io, domain, due) : 0n;
    const folder = peekDomain(stateFolder, domain)?.folder;
    if (highest > 0n && !known && folder && born === birthOf(night, folder))
      throw behindError(
        domain,
        holder,
        highest,
        `This night has made it anew, so remove ${folder}, and afterwards run the night with --fresh. `,
      );
    night.note('domain', domain, (old = { holders: [] }) => ({
      ...old,
      holders: [...old.holders.filter((own) => !isSameColumn(own, holder)), holder],
    }));
  }
}
