// The stages that pass rows between processes, and that split and join links.
import type { Stage } from '../design.ts';
import type { Converter, Flow } from '../flow.ts';
import { outputName } from '../mapping.ts';
import { byPosition } from './values.ts';

/** Only round robin needs no key. */
function requireRoundRobin(stage: Stage, flow: Flow): void {
  const properties = flow.properties(stage.record);
  for (const { name, value } of properties.children) {
    if (!/buffer|timeout|algorithm|key/i.test(name)) continue;
    properties.ignore(name);
    if (/algorithm/i.test(name) && !/^(round.?robin|rr|0|)$/i.test(value.trim()))
      flow.gap('property', `${stage.type} ${name}`, `the algorithm ${value} is not supported`);
  }
}

export const interProcess: Converter = (stage, flow) => {
  requireRoundRobin(stage, flow);
  for (const link of stage.outputs)
    flow.send(link, byPosition(flow, link.name, flow.rows(stage.inputs[0]), link.columns));
};

export const collector: Converter = (stage, flow) => {
  requireRoundRobin(stage, flow);
  flow.note(`${stage.name} gives the rows of one link after those of another, not in turns`);
  for (const output of stage.outputs) {
    const inputs = stage.inputs.map((link) =>
      byPosition(flow, `${link.name}_text`, flow.rows(link), output.columns),
    );
    const link = flow.add(stage, { type: 'funnel', from: inputs.map((own) => own.link) });
    flow.send(output, { link, columns: inputs[0]?.columns ?? output.columns });
  }
};

export const partitioner: Converter = (stage, flow) => {
  requireRoundRobin(stage, flow);
  const rows = flow.rows(stage.inputs[0]);
  const outputs = stage.outputs.map((link, at, all) => [
    outputName(link),
    { where: `Mod(@INROWNUM - 1, ${all.length}) = ${at}` },
  ]);
  const name = flow.add(stage, { type: 'transform', from: rows.link, outputs: Object.fromEntries(outputs) });
  for (const link of stage.outputs) {
    const share = { ...rows, link: `${name}.${outputName(link)}` };
    flow.send(link, byPosition(flow, link.name, share, link.columns));
  }
};
