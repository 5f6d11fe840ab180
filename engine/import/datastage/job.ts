// Converts a parallel or server job, or a shared container.
import { ownEntry } from '../../../config/own-entry.ts';
import { compact, type Converted } from '../converted.ts';
import { rejectsSetting } from '../rejects-setting.ts';
import { connectorFor } from './connectors/index.ts';
import { checkEarlySql } from './connectors/scripts.ts';
import { containerEdge, containerUse } from './containers.ts';
import { CONTAINER, type Design, EDGE, inLinkOrder, type Link, type Stage } from './design.ts';
import { type Converter, Flow } from './flow.ts';
import { isHarmless } from './harmless.ts';
import { removeIdleStages } from './idle-stages.ts';
import { checkJobFormats, PARALLEL_STAGES, sortLinks } from './parallel/index.ts';
import { plainName, type Repository } from './repository.ts';
import { SERVER_STAGES } from './server/index.ts';
import { addSubroutines } from './subroutines.ts';

/** The stages that go by the places of their columns. */
const POSITIONAL = /Sequential|SeqFile|External|FileSet|Column(Im|Ex)port/;

/** A container's edge, which is both ends of the flow, is left out. */
function inFlowOrder(flow: Flow): Stage[] {
  const stages = flow.design.stages.filter(({ type }) => type !== EDGE);
  const isInside = ({ source, target }: Link): boolean => source.type !== EDGE && target.type !== EDGE;
  const { order, stuck } = inLinkOrder(stages, isInside);
  if (stuck.length > 0)
    flow.gap('stage', 'links in a circle', `the links into ${stuck[0].name} run in a circle`);
  return [...order, ...stuck];
}

function converterFor({ type }: Stage, { kind }: Design): Converter | undefined {
  const known = kind === 'parallel' ? PARALLEL_STAGES : SERVER_STAGES;
  return type === CONTAINER ? containerUse : (ownEntry(known, type) ?? connectorFor(type));
}

function convertStage(stage: Stage, flow: Flow): void {
  const convert = converterFor(stage, flow.design);
  if (!convert) return flow.gap('stage', stage.type, `there is no stage like ${stage.type}`);
  if (flow.design.kind === 'parallel') sortLinks(stage, flow);
  convert(stage, flow);
  for (const { name, start } of POSITIONAL.test(stage.type) ? [...stage.inputs, ...stage.outputs] : [])
    if (start.values.ColumnOrder === 'unknown')
      flow.gap(
        'property',
        'the order of columns',
        `the export does not tell the order of the columns of ${name}: put them in order`,
      );
  for (const { name, record } of stage.outputs.flatMap(({ columns }) => columns))
    if (Number(record.values.Occurs) > 0) flow.gap('property', 'a vector', `the column ${name} is a vector`);
  const records = [
    stage.record,
    ...stage.inputs.map(({ end }) => end),
    ...stage.outputs.map(({ start }) => start),
  ];
  const unread = records.flatMap((record) => flow.properties(record).unread());
  for (const { name } of unread.filter((property) => !isHarmless(stage.type, property)))
    flow.gap('property', `${stage.type} ${name}`, `the property ${name} is not supported`);
}

export function convertJob(design: Design, repository: Repository): Converted & { uses: Set<Design> } {
  const flow = new Flow(design, repository);
  if (design.kind === 'mainframe') flow.gap('stage', 'a mainframe job', 'mainframe jobs are not supported');
  if (design.kind === 'parallel') checkJobFormats(flow);
  if (/[^\s,]/.test(design.root.values.NLSLocale?.replace(/\b(OFF|DEFAULT)\b/gi, '') ?? ''))
    flow.gap('property', 'NLSLocale', `the locale ${design.root.values.NLSLocale} is not supported`);
  const edge = containerEdge(flow);
  for (const stage of inFlowOrder(flow)) {
    if (stage.inputs.length + stage.outputs.length === 0) continue;
    flow.attempt(stage.name, () => convertStage(stage, flow));
    flow.holdPlace(stage);
  }
  checkEarlySql(flow);
  addSubroutines(flow);
  if (Object.keys(flow.stages).length === 0 && !flow.settings.sql)
    flow.gap('stage', 'an empty job', 'it has no stages that could be converted');
  const outputs = edge.outputs();
  removeIdleStages(flow.stages, [flow.settings, outputs, [...flow.placesWithGaps].map(plainName)]);
  const rejects = rejectsSetting(`rejects/${plainName(design.name)}.*.csv`, flow.rejecting, flow.stages);
  const body = {
    ...compact({ ...flow.settings, rejects, inputs: edge.inputs }),
    stages: flow.stages,
    ...compact({ outputs }),
  };
  return { ...flow.finish(body), files: flow.files };
}
