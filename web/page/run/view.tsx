import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { LogEntry, RunDetail } from '../../api.ts';
import { post } from '../client.ts';
import { count, duration, instanceName, moment } from '../format.ts';
import { ResumeDialog } from '../jobs/launch.tsx';
import { Changes } from '../parts/changes.tsx';
import { Card, Facts, Heading } from '../parts/layout.tsx';
import { Loaded, Problem } from '../parts/states.tsx';
import { Status } from '../parts/status.tsx';
import { useAction } from '../requests.ts';
import { runLink, runsLink } from '../route.ts';
import { RunTable } from '../runs/table.tsx';
import { RunGraph } from './graph.tsx';
import { type LiveRun, useLiveRun } from './live.ts';
import { Log } from './log.tsx';
import { Files, Links, Parameters, Rejects } from './panels.tsx';

function Summary({ run }: { run: RunDetail }): JSX.Element {
  const { isBusy, error, perform } = useAction();
  const [isResuming, setResuming] = useState(false);
  const isRunning = run.status === 'running';
  const trail: [string, string][] = [['Runs', runsLink()]];
  if (run.parent !== undefined) trail.push([`Sequence #${run.parent}`, runLink(run.parent)]);
  function stop(): void {
    if (confirm(`Stop run #${run.id} of ${run.job}?`)) void perform(() => post(`runs/${run.id}/stop`));
  }
  return (
    <>
      <Heading title={`${instanceName(run)} #${run.id}`} trail={trail}>
        <span role="status" aria-label="Run status">
          <Status status={run.status} />
        </span>
        {isRunning && <progress value={run.progress.fraction} aria-label="Progress" />}
        {isRunning && <span class="quiet">{run.progress.label}</span>}
        <div class="actions">
          <a class="button" href={runsLink({ job: run.job })}>
            History
          </a>
          {isRunning && (
            <button class="bad toned" disabled={isBusy} onClick={stop}>
              Stop
            </button>
          )}
          {run.canResume && (
            <button class="primary" onClick={() => setResuming(true)}>
              Resume…
            </button>
          )}
        </div>
      </Heading>
      <Facts
        facts={{
          'Business date': run.businessDate,
          Started: moment(run.startMs),
          Duration: duration(run.seconds),
          'Rows written': run.rows === undefined ? undefined : count(run.rows),
          Changes: run.changes && <Changes changes={run.changes} />,
          'User status': run.userStatus,
        }}
      />
      <Problem message={error} />
      <Problem message={run.error} />
      {isResuming && <ResumeDialog run={run} onClose={() => setResuming(false)} />}
    </>
  );
}

function Run({ live, log }: { live: LiveRun; log: LogEntry[] }): JSX.Element {
  const { run } = live;
  return (
    <>
      <Summary run={run} />
      <RunGraph {...live} />
      {run.children.length > 0 && (
        <Card title="Steps">
          <RunTable runs={run.children} />
        </Card>
      )}
      {run.status !== 'running' &&
        run.files.map(
          ({ kind, role }, index) =>
            kind === 'rejects' && role === 'output' && <Rejects run={run} index={index} />,
        )}
      <div class="columns">
        <Links {...live} />
        <Files run={run} />
      </div>
      <div class="columns lopsided">
        <Log entries={log} />
        <Parameters run={run} />
      </div>
      <p class="quiet">
        Started by {run.user} on {run.host}
      </p>
    </>
  );
}

export function RunView({ id }: { id: number }): JSX.Element {
  const answer = useLiveRun(id);
  return (
    <>
      {answer.error && !answer.value && <Heading title={`Run #${id}`} trail={[['Runs', runsLink()]]} />}
      <Loaded answer={answer}>{(live) => <Run live={live} log={answer.log} />}</Loaded>
    </>
  );
}
