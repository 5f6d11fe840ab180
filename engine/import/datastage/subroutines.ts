// What a job runs before and after its stages.
import type { Flow } from './flow.ts';
import { shellCommand } from './shell.ts';

const SHELL = /^(DSU\.)?Exec(SH|DOS)(Silent)?$/i;

export function addSubroutines(flow: Flow): void {
  const { root, stages } = flow.design;
  for (const [when, key] of Object.entries({ before: 'BeforeSubr', after: 'AfterSubr' })) {
    const [routine, ...argument] = (root.values[key] ?? '').split('\\');
    if (SHELL.test(routine) && !/DOS/i.test(routine)) {
      const script = argument.join('\\').trim();
      if (script) flow.settings[when] = shellCommand(flow, script);
      if (script && when === 'after' && root.values.ControlAfterSubr !== '1')
        flow.note(
          'its after command runs only if the job succeeds, where DataStage ran it after a failure too',
        );
    } else if (routine) flow.gap('routine', routine, `it calls ${routine} ${when} its stages`);
    for (const { name, record } of stages) {
      const own = record.values[key]?.split('\\')[0];
      if (own) flow.gap('routine', own, `${name}: it calls ${own} ${when} its rows`);
    }
  }
  if (root.values.JobControlCode?.trim())
    flow.gap('routine', 'job control code', 'its job control code in BASIC must be written as a sequence');
}
