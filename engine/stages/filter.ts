import * as z from 'zod';
import { jobError } from '../../config/diagnostics.ts';
import { flag, text } from '../../config/options.ts';
import { Checker } from '../expression/checker.ts';
import { passedThrough, scopeOf } from '../logical/derivations.ts';
import { rejectPolicy } from '../logical/rejects.ts';
import { planProgram } from '../logical/transform/plan.ts';
import type { OutputProgram } from '../logical/transform/program.ts';
import { defineStage, link, maxRejects } from './stage.ts';

export const filter = defineStage({
  type: 'filter',
  summary:
    'Passes on the rows for which a condition is true. Those that no condition takes go to its `rest` link.',
  options: z.strictObject({
    from: link(),
    where: z
      .union([text(), z.record(z.string(), text())], { error: 'expected a condition, or OUTPUT: CONDITION' })
      .describe('A condition, or OUTPUT: CONDITION for each of several outputs.'),
    once: flag().default(false).describe('Whether a row goes only to the first output that would take it.'),
    maxRejects: maxRejects(),
  }),
  example: '{type: filter, from: IN, where: AMT > 10}',
  inputs: ({ from }) => [from],
  moreOutputs: () => ['rest'],
  expressions: ['where'],
  plan(options, planner) {
    const input = planner.input(options.from);
    const columns = passedThrough(input.schema);
    const [checker, scope] = [new Checker(planner), scopeOf(columns, options.from)];
    const conditions = typeof options.where === 'string' ? { '': options.where } : options.where;
    const outputs = planner.each(Object.entries(conditions), ([name, where]): OutputProgram => {
      if (name === 'rest' || name === 'reject')
        throw jobError(`every filter has a link named ${name}`, { at: planner.position(['where', name]) });
      const setting = name === '' ? ['where'] : ['where', name];
      return { columns, where: checker.checkCondition(where, setting, scope), otherwise: options.once };
    });
    const names = Object.keys(conditions);
    if (planner.readersOf('rest') > 0) {
      names.push('rest');
      outputs.push({ columns, otherwise: true });
    }
    const policy = rejectPolicy(planner, input.schema);
    const program = { schema: input.schema, plain: [], state: [], outputs, policy };
    const links = planProgram(planner, input, program, options.partitioning !== undefined);
    return {
      ...Object.fromEntries(names.map((name, index) => [name, links.outputs[index]])),
      reject: links.reject,
    };
  },
});
