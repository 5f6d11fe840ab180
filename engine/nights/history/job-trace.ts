// Keeps a job's counts, its stages' states and its files with its run.
import { isAbsolute, relative } from 'node:path';
import type { Project } from '../../../config/project.ts';
import type { Secrets } from '../../../config/secrets.ts';
import type { JobReport, RunEvent } from '../../contract/events.ts';
import type { JobPlan } from '../../runtime/job-plan.ts';
import { kindOf } from './file-kinds.ts';
import type { Recording } from './recorder.ts';
import type { NodeStatus, RecordedFile, RunProgress } from './records.ts';

const FILES_PER_STAGE_MAX = 20;

/** Whether a stage of the plan is this one, or works for it. */
export const isWithin = (name: string, stage: string): boolean =>
  name === stage || name.startsWith(`${stage}/`);

export class JobTrace {
  readonly #recording: Recording;
  readonly #project: Project;
  readonly #secrets: Secrets;
  #stages: string[] = [];

  constructor(recording: Recording, project: Project, secrets: Secrets) {
    this.#recording = recording;
    this.#project = project;
    this.#secrets = secrets;
  }

  planned(plan: JobPlan): void {
    this.#stages = [...plan.stages.keys()];
    this.#recording.setProgress({ nodes: this.#nodes(() => 'waiting') });
    this.#recording.setFiles(this.#filesOf(plan).filter(({ role }) => role === 'input'));
  }

  progressed({ phase, phases, fraction, label, counts, stages }: RunEvent & { type: 'progress' }): void {
    if (!counts || !stages) return;
    const { links, partitions } = counts;
    const nodes = this.#nodes((stage) => {
      if (stages.now.some((name) => isWithin(name, stage))) return 'running';
      return stages.later.some((name) => isWithin(name, stage)) ? 'waiting' : 'ok';
    });
    this.#recording.setProgress({
      fraction: (phase - 1 + fraction) / phases,
      label: this.#secrets.hide(label),
      links,
      partitions,
      nodes,
    });
  }

  published(plan: JobPlan, { links, partitions, stages }: JobReport): void {
    const nodes = this.#nodes((stage) => (stages[stage]?.rejected > 0 ? 'warning' : 'ok'));
    this.#recording.setProgress({ fraction: 1, partitions, nodes });
    this.#recording.setFiles(this.#filesOf(plan));
    const setAside = new Set(
      plan.files.filter((file) => kindOf(file) === 'rejects').map(({ stage }) => stage),
    );
    this.#recording.run.rowsWritten = [...plan.writes].reduce(
      (sum, [stage, { takesRejects }]) =>
        sum + (takesRejects || setAside.has(stage) ? 0 : (links[stage] ?? 0)),
      0,
    );
  }

  #nodes(statusOf: (stage: string) => NodeStatus): RunProgress['nodes'] {
    return Object.fromEntries(this.#stages.map((stage) => [stage, statusOf(stage)]));
  }

  /** The inputs come first, so that a file keeps its place when the outputs are added. */
  #filesOf({ files, writes }: JobPlan): RecordedFile[] {
    const counts = new Map<string, number>();
    return files
      .filter(({ path }) => isAbsolute(path) && !/^\/(dev|proc)\/(?!shm\/)/.test(path))
      .filter(
        ({ stage }) => counts.set(stage, (counts.get(stage) ?? 0) + 1).get(stage)! <= FILES_PER_STAGE_MAX,
      )
      .filter((file) => !this.#secrets.isIn(JSON.stringify(file)))
      .map((file) => {
        const inside = relative(this.#project.folder, file.path);
        return { ...file, ...writes.get(file.stage), path: inside.startsWith('../') ? file.path : inside };
      })
      .sort((a, b) => Number(a.role === 'output') - Number(b.role === 'output'));
  }
}
