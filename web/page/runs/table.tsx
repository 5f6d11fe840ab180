import type { JSX } from 'preact';
import type { RunSummary } from '../../api.ts';
import { count, duration, instanceName, moment } from '../format.ts';
import { Changes } from '../parts/changes.tsx';
import { Table } from '../parts/layout.tsx';
import { Status } from '../parts/status.tsx';
import { runLink } from '../route.ts';

export function RunTable({ runs }: { runs: (RunSummary & { step?: string })[] }): JSX.Element {
  return (
    <Table heads={['Run', 'Status', 'Business date', 'Started', '>Duration', '>Rows written', '>Changes']}>
      {runs.map((run) => (
        <tr key={run.id}>
          <td>
            <a href={runLink(run.id)}>
              <span class="batch">#{run.id}</span> <strong>{instanceName(run)}</strong>
            </a>
            {run.step && <span class="tag">{run.step}</span>}
            {run.kind === 'sequence' && <span class="tag">sequence</span>}
          </td>
          <td>
            <Status status={run.status} />
          </td>
          <td>{run.businessDate}</td>
          <td class="quiet">{moment(run.startMs)}</td>
          <td class="number">{duration(run.seconds)}</td>
          <td class="number">{run.rows !== undefined && count(run.rows)}</td>
          <td class="number">{run.changes && <Changes changes={run.changes} />}</td>
        </tr>
      ))}
    </Table>
  );
}
