// The dialogs that start a run and resume one.
import type { ComponentChildren, JSX, TargetedSubmitEvent } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { JobSummary, RunDetail, RunRequest } from '../../api.ts';
import { post } from '../client.ts';
import { Loaded, Problem } from '../parts/states.tsx';
import { useAction, useAnswer } from '../requests.ts';
import { go, runLink } from '../route.ts';

interface LaunchProps {
  verb: string;
  name: string;
  params: JobSummary['params'];
  send: (params: Record<string, string>, form: FormData) => Promise<RunDetail>;
  onClose: () => void;
  about?: string;
  children?: ComponentChildren;
}

function Launch({ verb, name, about, params, send, onClose, children }: LaunchProps): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const { isBusy, error, perform } = useAction();
  useLayoutEffect(() => dialog.current!.showModal(), []);
  function submit(event: TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const given = params.map(({ name }) => [name, form.get(`param ${name}`)]).filter(([, value]) => value);
    void perform(async () => go(runLink((await send(Object.fromEntries(given), form)).id)));
  }
  return (
    <dialog ref={dialog} onClose={onClose} aria-label={`${verb} ${name}`}>
      <form class="form" onSubmit={submit}>
        <h1>
          {verb} {name}
        </h1>
        {about && <p class="quiet">{about}</p>}
        {params.map((param) => (
          <label>
            <span>
              {param.name} {param.required && <small>required</small>}
            </span>
            <input
              name={`param ${param.name}`}
              type={(param.secret ? 'password' : 'text') as 'text'}
              placeholder={param.default}
              required={param.required}
              autocomplete="off"
              spellcheck={false}
            />
            {param.help && <small>{param.help}</small>}
          </label>
        ))}
        {children}
        <Problem message={error} />
        <div class="actions">
          <button type="button" onClick={() => dialog.current!.close()}>
            Cancel
          </button>
          <button class="primary" aria-disabled={isBusy}>
            {isBusy ? 'Starting…' : verb}
          </button>
        </div>
      </form>
    </dialog>
  );
}

/** What must be given comes first, and what the whole project shares last. */
const rankOf = ({ name, required }: JobSummary['params'][number]): number =>
  required ? 0 : name.startsWith('$') ? 2 : 1;

export function StartDialog({ job, onClose }: { job: JobSummary; onClose: () => void }): JSX.Element {
  const send: LaunchProps['send'] = (params, form) =>
    post('runs', {
      job: job.name,
      params,
      businessDate: String(form.get('date')) || undefined,
      firstLoad: form.has('first') || undefined,
    } satisfies RunRequest);
  return (
    <Launch
      verb="Run"
      name={job.name}
      about={job.description}
      params={job.params.toSorted((a, b) => rankOf(a) - rankOf(b))}
      send={send}
      onClose={onClose}
    >
      <label>
        <span>
          Business date <small>optional</small>
        </span>
        <input name="date" type="date" max="9999-12-31" />
      </label>
      <label class="check">
        <input name="first" type="checkbox" />
        <span>
          First load <small>there is no earlier snapshot to compare with</small>
        </span>
      </label>
    </Launch>
  );
}

/** The words of the guards that have refused a run. */
const wordsIn = (error = ''): string[] => [...new Set(error.match(/(?<=--allow )[a-z]+/g))];

/** Secrets are not kept with a run, so they are asked for again. */
export function ResumeDialog({ run, onClose }: { run: RunDetail; onClose: () => void }): JSX.Element {
  return (
    <Loaded answer={useAnswer<JobSummary[]>('jobs')}>
      {(jobs) => (
        <Launch
          verb="Resume"
          name={run.job}
          about={`It runs with the parameters of run #${run.id}${run.kind === 'sequence' ? ', and skips the steps that finished' : ''}.`}
          params={jobs.find((job) => job.name === run.job)?.params.filter((param) => param.secret) ?? []}
          send={(params, form) => post(`runs/${run.id}/resume`, { params, allow: form.getAll('allow') })}
          onClose={onClose}
        >
          {wordsIn(run.error).map((word) => (
            <label class="check">
              <input name="allow" type="checkbox" value={word} />
              <span>
                Allow {word} <small>overrules that guard for this run</small>
              </span>
            </label>
          ))}
        </Launch>
      )}
    </Loaded>
  );
}
