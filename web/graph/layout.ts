// Lays a job or a sequence out from left to right.
import { graphlib, layout } from '@dagrejs/dagre';
import { JobFile, type Outline, type OutlineEdge, type OutlineNode } from '../../engine/index.ts';
import { fitted, widthOf } from './text-width.ts';
import type { Graph, GraphEdge, GraphNode } from './types.ts';

/** The sizes of the text for which room is kept. */
export const LABEL_SIZE = 13;
export const SMALL_SIZE = 11;

const NODE = { widthMin: 104, padding: 40, height: 48, lineHeight: 16, detailWidthMax: 190 };
const EDGE = { countWidth: 64, lineHeight: 15, labelWidthMax: 160 };

type Point = { x: number; y: number };

const rounded = (value: number): number => Math.round(value * 10) / 10;

/** Level at each point, so that an edge leaves and meets its nodes squarely. */
function pathThrough(points: Point[]): string {
  const show = (x: number, y: number): string => `${rounded(x)},${rounded(y)}`;
  const curves = points.slice(1).map(({ x, y }, index) => {
    const middle = (points[index].x + x) / 2;
    return `C${show(middle, points[index].y)} ${show(middle, y)} ${show(x, y)}`;
  });
  return `M${show(points[0].x, points[0].y)}${curves.join('')}`;
}

function sizeOf({ label, type, detail }: OutlineNode): { width: number; height: number } {
  const text = Math.max(
    widthOf(label, LABEL_SIZE),
    widthOf(type, SMALL_SIZE),
    widthOf(detail ?? '', SMALL_SIZE),
  );
  return {
    width: Math.max(NODE.widthMin, text + NODE.padding),
    height: NODE.height + (detail ? NODE.lineHeight : 0),
  };
}

/** What is left when each group that is not open stands for its members. */
function visible({ members, joins }: Outline, isOpen: (id: string) => boolean): Outline {
  const standsFor = new Map<string, string>();
  for (const { id, parent } of members) {
    const isHidden = parent !== undefined && (standsFor.get(parent) !== parent || !isOpen(parent));
    standsFor.set(id, isHidden ? standsFor.get(parent)! : id);
  }
  const moved = joins
    .map((join) => ({ ...join, from: standsFor.get(join.from)!, to: standsFor.get(join.to)! }))
    .filter(({ from, to }) => from !== to);
  return {
    members: members.filter(({ id }) => standsFor.get(id) === id),
    joins: [...new Map(moved.map((join) => [JSON.stringify(join), join])).values()],
  };
}

/** The library joins no groups, so an edge of an open one goes to its first members, or from its last. */
function endsOf(outline: Outline, id: string, side: 'from' | 'to'): string[] {
  const inner = outline.members.filter(({ parent }) => parent === id);
  if (inner.length === 0) return [id];
  const outermost = inner.filter((member) => !outline.joins.some((join) => join[side] === member.id));
  return (outermost.length > 0 ? outermost : inner).flatMap((member) => endsOf(outline, member.id, side));
}

export function laidOut(whole: Outline, isOpen: (id: string) => boolean): Graph {
  const outline = visible(whole, isOpen);
  const groups = new Set(whole.members.map(({ parent }) => parent));
  const members = outline.members.map((member) => ({
    ...member,
    detail: member.detail && fitted(member.detail, SMALL_SIZE, NODE.detailWidthMax),
  }));
  const joins = outline.joins.flatMap((join): OutlineEdge[] => {
    const label = join.label && fitted(join.label, SMALL_SIZE, EDGE.labelWidthMax);
    return endsOf(outline, join.from, 'from').flatMap((from) =>
      endsOf(outline, join.to, 'to').map((to) => ({ ...join, label, from, to })),
    );
  });
  if (members.length === 0) return { width: 0, height: 0, nodes: [], edges: [] };

  // The library keeps nodes in plain objects, where a name such as `constructor` would not do.
  const keys = new Map(members.map(({ id }, index) => [id, `n${index}`]));
  const graph = new graphlib.Graph({ compound: true, multigraph: true });
  graph.setGraph({ rankdir: 'LR', nodesep: 28, edgesep: 28, ranksep: 44, marginx: 16, marginy: 16 });
  for (const member of members) {
    graph.setNode(keys.get(member.id)!, groups.has(member.id) && isOpen(member.id) ? {} : sizeOf(member));
    if (member.parent !== undefined) graph.setParent(keys.get(member.id)!, keys.get(member.parent)!);
  }
  const edgeKeys = joins.map(({ from, to, link, label }, index) => {
    const key = { v: keys.get(from)!, w: keys.get(to)!, name: `e${index}` };
    graph.setEdge(key, {
      width: Math.max(link ? EDGE.countWidth : 1, label ? widthOf(label, SMALL_SIZE) + 12 : 1),
      height: EDGE.lineHeight * (label && link ? 2 : 1),
      labelpos: 'c',
    });
    return key;
  });
  layout(graph);

  const nodes = members.map(({ parent: _parent, ...member }): GraphNode => {
    const { x, y, width, height } = graph.node(keys.get(member.id)!);
    const group = groups.has(member.id) ? (isOpen(member.id) ? 'open' : 'closed') : undefined;
    return { ...member, group, x: rounded(x - width / 2), y: rounded(y - height / 2), width, height };
  });
  const edges = joins.map((join, index): GraphEdge => {
    const { points, x, y, width } = graph.edge(edgeKeys[index]);
    const [from, to] = [graph.node(edgeKeys[index].v), graph.node(edgeKeys[index].w)];
    const reach = Math.sign(to.x - from.x) / 2;
    const between = (points as Point[])
      .slice(1, -1)
      .flatMap((point) =>
        point.x === x ? [-1, 1].map((side) => ({ x: x + (side * reach * width) / 2, y })) : point,
      );
    const ends = [
      { x: from.x + reach * from.width, y: from.y },
      { x: to.x - reach * to.width, y: to.y },
    ];
    return {
      ...join,
      path: pathThrough([ends[0], ...between, ends[1]]),
      labelX: rounded(x),
      labelY: rounded(y),
    };
  });
  const { width, height } = graph.graph();
  return { width: Math.ceil(width), height: Math.ceil(height), nodes, edges };
}

/** It reads only job files, and no data. */
export async function graphOf(
  file: string,
  { env, open = [] }: { env?: string; open?: string[] } = {},
): Promise<Graph> {
  return laidOut(await new JobFile(file, env).outline(), (id) => open.includes(id));
}
