// A run tells of its own end. Nothing here fails a load, or holds one up before it has ended.
import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { asRestageError, type RestageError } from '../../../config/diagnostics.ts';
import { orUndefined } from '../../../config/or-undefined.ts';
import { findProject } from '../../../config/project.ts';
import type { RunReport } from '../../contract/events.ts';
import { type Definition, jobNameOf } from '../../jobs/definition.ts';
import type { RunRecord } from '../history/records.ts';
import { hasDate } from '../ledger/dates.ts';
import type { NightRun } from '../ledger/night-run.ts';
import type { RunOptions } from '../run-options.ts';
import { noticeOfRun, unwatch, watch, type Watched, watchedOf } from './ended-runs.ts';
import { faultOf, look, warnOf } from './lookout.ts';
import { type Notice, originOf } from './notice.ts';
import { deliver, type Delivery, Outbox } from './outbox.ts';
import { Sender } from './sender.ts';

type Named = Pick<Definition, 'name' | 'project'>;

async function orWarn(name: string, options: RunOptions, work: () => Promise<Delivery[]>): Promise<void> {
  const deliveries = await work().catch((error: unknown) => [{ job: name, problems: [faultOf(error)] }]);
  for (const delivery of deliveries) warnOf(delivery, options);
}

/**
 * For a run that has failed before the history had it. The history may be what is wrong, so this goes out directly. The
 * scheduler would try again each second, and tells of the night as late; the server answers whoever has asked it.
 */
async function tellUnstarted(
  { name: job, project }: Named,
  options: RunOptions,
  thrown: unknown,
): Promise<void> {
  const { kind, message: reason } = asRestageError(thrown);
  if (kind === 'stopped' || options.byScheduler || options.checksFirst) return;
  const { invocation } = options;
  const notice: Notice = {
    event: 'failed',
    summary: 'could not start',
    ...originOf(project),
    job,
    invocation,
    reason,
  };
  await orWarn(job, options, async () => [await deliver(new Sender(project, options), notice)]);
}

/** For a job's file that cannot be read as one. A name that is mistyped is no job. */
export async function tellUnread(job: string, options: RunOptions, error: unknown): Promise<void> {
  const file = resolve(options.folder ?? '.', job);
  const project = existsSync(file) ? orUndefined(() => findProject(dirname(file), options.env)) : undefined;
  if (project?.notify) await tellUnstarted({ name: jobNameOf(file), project }, options, error);
}

export class OwnRun {
  readonly #definition: Definition;
  readonly #options: RunOptions;
  readonly #sender: Sender;
  #begun?: { night: NightRun; run: RunRecord; watched: Watched; outbox: Outbox; looking: Promise<void> };

  constructor(definition: Definition, options: RunOptions) {
    this.#definition = definition;
    this.#options = options;
    this.#sender = new Sender(definition.project, options);
  }

  /** In the transaction that begins the run. It then looks for earlier runs that have crashed, while this one goes on. */
  begun(night: NightRun, run: RunRecord): void {
    const { ledger } = night;
    const [watched, outbox] = [watchedOf(night), new Outbox(ledger.history, this.#sender)];
    watch(ledger.history, run, watched);
    const looking = Promise.resolve().then(() => this.#orWarn(() => look(outbox, ledger, [], this.#options)));
    this.#begun = { night, run, watched, outbox, looking };
  }

  /** Once the night is closed, and while the history is still open. */
  async ended(report?: RunReport, error?: RestageError): Promise<void> {
    if (!this.#begun) return;
    const [{ night, run, watched, outbox, looking }, options] = [this.#begun, this.#options];
    const { ledger, secrets } = night;
    const tell = async (): Promise<Delivery[]> => {
      // The history may have refused the run's end.
      const status = report?.status ?? (error!.kind === 'stopped' ? 'stopped' : 'failed');
      const ending = { ...run, status, error: error && secrets.hide(error.message) } as const;
      const notice = report?.alreadyLoaded ? undefined : noticeOfRun(ledger, ending, watched);
      // A full disk must be told of too.
      if (!orUndefined(() => unwatch(outbox, run.batch, notice)))
        return notice ? [await deliver(this.#sender, notice)] : [];
      const scheduled = options.byScheduler || options.isBackfill ? [] : [this.#definition];
      const { params, paramFile, config } = options;
      return look(outbox, ledger, scheduled, { paramFile, config, params: withoutDated(params, night) });
    };
    await Promise.all([looking, this.#orWarn(tell)]);
  }

  async failed(error: unknown): Promise<void> {
    if (!this.#begun) await tellUnstarted(this.#definition, this.#options, error);
  }

  #orWarn(work: () => Promise<Delivery[]>): Promise<void> {
    return orWarn(this.#definition.name, this.#options, work);
  }
}

/** A command for another night must not have this one's dates. */
const withoutDated = (params: RunOptions['params'] = {}, { record }: NightRun): RunOptions['params'] =>
  Object.fromEntries(Object.entries(params).filter(([, value]) => !hasDate(value, record.slot)));
