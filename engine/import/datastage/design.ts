// A job's flat list of records, as a graph of stages and links.
import type { Block, Section } from './block.ts';
import { columnsOf, type DeclaredColumn } from './columns.ts';
import { withoutPasswords } from './passwords.ts';

export interface Stage {
  name: string;
  /** Its StageType, or else its class. */
  type: string;
  record: Block;
  /** In the order of its ports. */
  inputs: Link[];
  outputs: Link[];
}

export interface Link {
  name: string;
  role: 'stream' | 'reference' | 'reject' | 'loop';
  source: Stage;
  target: Stage;
  /** The output pin of its source, which has the columns. */
  start: Block;
  /** The input pin of its target. */
  end: Block;
  columns: DeclaredColumn[];
}

export interface Design {
  name: string;
  kind: 'parallel' | 'server' | 'sequence' | 'mainframe';
  isContainer: boolean;
  release: number;
  root: Block;
  /** A shared container's edge is among them, with the type `EDGE`. Local containers are inlined. */
  stages: Stage[];
  /** The texts on its canvas. */
  annotations: string[];
  /** Links that lack an end. */
  dangling: string[];
}

export const EDGE = 'CContainerView';
export const CONTAINER = 'CContainerStage';

const KINDS: Record<string, Design['kind']> = { 0: 'server', 1: 'mainframe', 2: 'sequence', 3: 'parallel' };
const ROLES: Record<string, Link['role']> = { 2: 'reference', 3: 'reject', 4: 'loop' };

const idsIn = (list = ''): string[] => list.split('|').flatMap((id) => id.trim() || []);

export const rejectLinkOf = ({ outputs }: Stage): Link | undefined =>
  outputs.find(({ role }) => role === 'reject');
export const dataLinksOf = ({ outputs }: Stage): Link[] => outputs.filter(({ role }) => role !== 'reject');

/**
 * A topological sort of stages, along the links that `follows` accepts.
 * Stages that a circle of links keeps waiting are `stuck`.
 */
export function inLinkOrder(
  stages: Stage[],
  follows: (link: Link) => boolean,
): { order: Stage[]; stuck: Stage[] } {
  const order = new Set<Stage>();
  const isReady = ({ inputs }: Stage): boolean =>
    inputs.filter(follows).every(({ source }) => order.has(source));
  for (let ready = stages.filter(isReady), stage; (stage = ready.shift());) {
    order.add(stage);
    const targets = new Set(stage.outputs.filter(follows).map(({ target }) => target));
    ready.unshift(...[...targets].filter(isReady));
  }
  return { order: [...order], stuck: stages.filter((stage) => !order.has(stage)) };
}

/** Joins each link that meets a local container to the link of the same name inside. False if one has no such twin. */
function inlineContainer(outside: Stage, inside: Stage): boolean {
  const twinOf = (link: Link, others: Link[]): Link | undefined =>
    others.length === 1 ? others[0] : others.find(({ name }) => name === link.name);
  const pairs = [
    ...outside.inputs.map((link) => [link, twinOf(link, inside.outputs)]),
    ...outside.outputs.map((link) => [twinOf(link, inside.inputs), link]),
  ];
  if (pairs.flat().includes(undefined) || new Set(pairs.flat()).size < 2 * pairs.length) return false;
  for (const [first, second] of pairs as Link[][]) {
    // Expressions on each side know the link by that side's name, which its pins keep.
    Object.assign(first, { target: second.target, end: second.end, role: second.role });
    second.target.inputs[second.target.inputs.indexOf(second)] = first;
  }
  return true;
}

export function designOf(section: Section): Design {
  const records = new Map(section.records.map((record) => [record.values.Identifier ?? '', record]));
  const root = records.get('ROOT') ?? section;
  for (const { values } of [section, ...section.records])
    for (const key of ['Description', 'FullDescription', 'AnnotationText'])
      values[key] &&= withoutPasswords(values[key]);
  const stages = new Map<string, Stage>();
  for (const [id, record] of records) {
    const { Name = id, OLEType = '', StageType, InputPins, OutputPins } = record.values;
    const isStage = StageType || InputPins || OutputPins || OLEType === CONTAINER;
    const type = [EDGE, CONTAINER].includes(OLEType) ? OLEType : StageType || OLEType;
    if (isStage && record !== root) stages.set(id, { name: Name, type, record, inputs: [], outputs: [] });
  }
  const pinsOf = (stage: Stage | undefined, side: string): Block[] =>
    idsIn(stage?.record.values[side]).flatMap((id) => records.get(id) ?? []);
  const [links, dangling] = [new Map<Block, Link>(), [] as string[]];
  for (const [id, source] of stages)
    for (const start of pinsOf(source, 'OutputPins')) {
      const { Name: name = '', Partner } = start.values;
      const [stageId, pinId] = idsIn(Partner);
      const target = stages.get(stageId);
      // Release 7.5 names only the stage.
      const end = pinsOf(target, 'InputPins').find(({ values }) =>
        pinId ? values.Identifier === pinId : values.Name === name && idsIn(values.Partner)[0] === id,
      );
      if (!target || !end || links.has(end)) {
        dangling.push(name);
        continue;
      }
      const role = ROLES[Number(end.values.LinkType)] ?? 'stream';
      links.set(end, { name, role, source, target, start, end, columns: columnsOf(start) });
      source.outputs.push(links.get(end)!);
    }
  for (const stage of stages.values())
    for (const pin of pinsOf(stage, 'InputPins')) {
      if (links.has(pin)) stage.inputs.push(links.get(pin)!);
      else dangling.push(pin.values.Name ?? '');
    }
  for (const [id, outside] of stages) {
    const { ContainerID, ContainerName } = outside.record.values;
    const viewId = ContainerID || id.replace(/^C/, 'V');
    const inside = stages.get(viewId);
    if (outside.type !== CONTAINER || (ContainerName && !ContainerID) || inside?.type !== EDGE) continue;
    if (inlineContainer(outside, inside)) stages.delete(id);
    stages.delete(viewId);
  }
  return {
    name: section.values.Identifier || root.values.Name || 'job',
    kind: KINDS[Number(root.values.JobType ?? 0)] ?? 'mainframe',
    isContainer: section.kind === 'DSSHAREDCONTAINER',
    release: section.release,
    root,
    stages: [...stages.values()],
    annotations: section.records
      .filter(({ values }) => values.OLEType === 'CAnnotation')
      .flatMap(({ values }) => values.AnnotationText?.trim() || []),
    dangling: [...new Set(dangling)],
  };
}
