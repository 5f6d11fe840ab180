// The console's view of changes, as one file that needs no script and no network.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { JSX } from 'preact';
import { renderToString } from 'preact-render-to-string';
import type { DiffReview } from '../../engine/index.ts';
import { Rows } from '../page/data/rows.tsx';
import { count, counted } from '../page/format.ts';
import { Card, Facts, Heading } from '../page/parts/layout.tsx';
import { Empty } from '../page/parts/states.tsx';

const KINDS = [
  { name: 'updates', title: 'Updated', tone: 'warn' },
  { name: 'inserts', title: 'Inserted', tone: 'good' },
  { name: 'deletes', title: 'Deleted', tone: 'bad' },
] as const;

interface Comparison {
  before: string;
  after: string;
  /** As the user wrote them. */
  keys: string;
  ignored?: string;
}

function Report({ review, before, after, keys, ignored }: Comparison & { review: DiffReview }): JSX.Element {
  const { columns, kinds, unchanged } = review;
  const present = KINDS.filter(({ name }) => kinds[name].total > 0);
  const totals = KINDS.map(({ name, title, tone }) => [
    title,
    <span class={kinds[name].total > 0 ? `${tone} toned` : 'quiet'}>{count(kinds[name].total)}</span>,
  ]);
  return (
    <main>
      <Heading title={`${before} → ${after}`} />
      <Facts
        facts={{ ...Object.fromEntries(totals), Unchanged: count(unchanged), Key: keys, Ignored: ignored }}
      />
      {present.length === 0 && (
        <Card title="Changes">
          <Empty title="Nothing changed" />
        </Card>
      )}
      {present.map(({ name, title }) => {
        const { flag, total, rows } = kinds[name];
        const changes = rows.map(({ changed, before }) => ({ flag, changed, before }));
        const page = { columns, rows: rows.map(({ cells }) => cells), offset: 0, hasMore: false, changes };
        const extent =
          rows.length < total
            ? `Only the first ${count(rows.length)} of ${count(total)} rows are shown. --out writes them all.`
            : counted(total, 'row');
        return (
          <Card title={title} aside={extent}>
            <Rows page={page} />
          </Card>
        );
      })}
    </main>
  );
}

export function diffPage(review: DiffReview, comparison: Comparison): string {
  const styles = readFileSync(createRequire(import.meta.url).resolve('#styles'), 'utf8');
  const page = (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'" />
        <title>{`${comparison.before} → ${comparison.after} · restage`}</title>
        <style dangerouslySetInnerHTML={{ __html: styles }} />
      </head>
      <body>
        <Report review={review} {...comparison} />
      </body>
    </html>
  );
  return `<!doctype html>${renderToString(page)}\n`;
}
