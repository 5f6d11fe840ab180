// Copy, Head, Tail, Sample and Peek.
import type { Settings } from '../../converted.ts';
import type { Stage } from '../design.ts';
import type { Converter, Flow } from '../flow.ts';
import { deliver, deliverAll } from '../mapping.ts';
import { plainName } from '../repository.ts';

const ALL_ROWS = Number.MAX_SAFE_INTEGER;

export function setting(flow: Flow, { record }: Stage, name: string, usual?: string): string | undefined {
  const value = flow.properties(record).get(name);
  return value === undefined || value === usual ? undefined : flow.text(value);
}

function passOn(stage: Stage, flow: Flow, type: string, settings: Settings): void {
  deliverAll(flow, stage, flow.pipe(flow.rows(stage.inputs[0]), stage, type, settings));
}

export const copy: Converter = (stage, flow) => {
  if (stage.outputs.length === 1)
    deliver(flow, stage.outputs[0], flow.rows(stage.inputs[0]), undefined, stage);
  else passOn(stage, flow, 'copy', {});
};

/** All the rows count as those of the first partition, as on a single node. */
function choosePartitions(stage: Stage, flow: Flow): void {
  const chosen = flow.properties(stage.record).values('part');
  if (chosen.length === 0) return;
  if (chosen.includes('0'))
    flow.note(`${stage.name} takes its rows from all partitions, and not only from ${chosen.join(' and ')}`);
  else
    flow.gap('property', 'a later partition', `it takes only rows of the partition ${chosen.join(' and ')}`);
}

export const head: Converter = (stage, flow) => {
  choosePartitions(stage, flow);
  const properties = flow.properties(stage.record);
  const rows = setting(flow, stage, 'nrecs', '10');
  const [skip, every] = [setting(flow, stage, 'skip', '0'), setting(flow, stage, 'period', '1')];
  passOn(stage, flow, 'head', { rows: properties.has('all') ? ALL_ROWS : rows, skip, every });
};

export const tail: Converter = (stage, flow) => {
  choosePartitions(stage, flow);
  passOn(stage, flow, 'tail', { rows: setting(flow, stage, 'nrecs', '10') });
};

export const peek: Converter = (stage, flow) => {
  const properties = flow.properties(stage.record);
  passOn(stage, flow, 'peek', {
    rows: setting(flow, stage, 'nrecs', '10'),
    columns: properties.values('field'),
  });
};

export const sample: Converter = (stage, flow) => {
  const [properties, rows] = [flow.properties(stage.record), flow.rows(stage.inputs[0])];
  const [every, seed] = [setting(flow, stage, 'sample'), setting(flow, stage, 'seed')];
  const shares = properties.all('percent').map((own, index) => {
    const target = own.children[0] && own.get(own.children[0].name);
    return [plainName(stage.outputs[Number(target ?? index)]?.name ?? ''), flow.text(own.value.trim())];
  });
  if (properties.get('selection') === 'period' || shares.length === 0)
    return passOn(stage, flow, 'sample', { every });
  flow.note(`${stage.name} draws other rows than DataStage would`);
  if (stage.outputs.length === 1) return passOn(stage, flow, 'sample', { percent: shares[0][1], seed });
  const name = flow.pipe(rows, stage, 'sample', { percent: Object.fromEntries(shares), seed }).link;
  for (const link of stage.outputs) deliver(flow, link, { ...rows, link: `${name}.${plainName(link.name)}` });
};
