import type { JSX } from 'preact';
import type { JobSummary, RunList } from '../../api.ts';
import { Card, Heading, PageLink } from '../parts/layout.tsx';
import { Empty, Loaded } from '../parts/states.tsx';
import { RUN_STATUSES } from '../parts/status.tsx';
import { REFRESH_MS, useAnswer } from '../requests.ts';
import { go, type Query, runsLink, withQuery } from '../route.ts';
import { Calendar } from './calendar.tsx';
import { Charts } from './charts.tsx';
import { RunTable } from './table.tsx';

const PAGE_RUNS = 50;

function Filters({ filters }: { filters: Query }): JSX.Element {
  const jobs = useAnswer<JobSummary[]>('jobs').value ?? [];
  const setting = (name: string) => (event: Event) =>
    go(runsLink({ ...filters, [name]: (event.target as HTMLInputElement).value }));
  const choice = (name: string, label: string, options: readonly string[]): JSX.Element => (
    <select aria-label={label} value={filters[name] ?? ''} onChange={setting(name)}>
      <option value="">Any {name}</option>
      {[...new Set([...options, filters[name]])].map(
        (option) => option && <option value={option}>{option}</option>,
      )}
    </select>
  );
  return (
    <div class="actions" role="search">
      {Object.values(filters).some(Boolean) && <a href={runsLink()}>Clear filters</a>}
      {choice(
        'job',
        'Job',
        jobs.map((job) => job.name),
      )}
      {choice('status', 'Status', RUN_STATUSES)}
      <input
        type="date"
        aria-label="Business date"
        max="9999-12-31"
        value={filters.date ?? ''}
        onChange={setting('date')}
      />
    </div>
  );
}

export function RunsView({ query }: { query: Query }): JSX.Element {
  const { job, status, date, before } = query;
  const filters = { job, status, date };
  const answer = useAnswer<RunList>(withQuery('runs', { ...filters, before, limit: PAGE_RUNS }), REFRESH_MS);
  const next = answer.value?.next;
  const charted = job ?? answer.value?.runs[0]?.job;
  const pager = (before || next !== undefined) && (
    <>
      <PageLink to={before !== undefined && runsLink(filters)}>Latest</PageLink>
      <PageLink to={next !== undefined && runsLink({ ...filters, before: String(next) })}>Older</PageLink>
    </>
  );
  const nothing =
    job || status || date || before ? (
      <Empty title="No run matches">
        <a href={runsLink()}>See all runs</a>
      </Empty>
    ) : (
      <Empty title="Nothing has run yet">
        <a href="#/jobs">Start a job</a> here, or with <code>restage run</code>.
      </Empty>
    );
  return (
    <>
      <Heading title="Runs">
        <Filters filters={filters} />
      </Heading>
      <Calendar query={filters} />
      {charted && <Charts key={charted} job={charted} />}
      <Card title="History" aside={pager}>
        <Loaded answer={answer}>
          {({ runs }) => (runs.length > 0 ? <RunTable runs={runs} /> : nothing)}
        </Loaded>
      </Card>
    </>
  );
}
