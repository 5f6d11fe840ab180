// A graph as an SVG file. It keeps to what drawing programs read too, which the console's HTML and CSS are not.
import type { JSX } from 'preact';
import type { Outline } from '../../engine/index.ts';
import { LABEL_SIZE, SMALL_SIZE } from '../graph/layout.ts';
import { widthOf, wrapped } from '../graph/text-width.ts';
import type { Graph, GraphEdge, GraphNode } from '../graph/types.ts';
import { asXml } from './xml.ts';

const STYLES = `
text { font-family: 'Segoe UI', Roboto, 'Noto Sans', 'Liberation Sans', 'PingFang SC', 'Microsoft YaHei', 'Noto Sans CJK SC', sans-serif; font-size: ${SMALL_SIZE}px; fill: #5e6878 }
.name { font-size: ${LABEL_SIZE}px; font-weight: 600; fill: #1a202b }
.paper { fill: #fafbfc }
.box { fill: #fff; stroke: #98a1b0 }
.group { fill: #2459d6; fill-opacity: 0.05; stroke: #98a1b0; stroke-dasharray: 4 3 }
.edge { fill: none; stroke: #98a1b0; stroke-width: 1.5 }
.reject { stroke: #c2262e; stroke-dasharray: 6 4 }
.dashed { stroke-dasharray: 3 4 }
.arrow { fill: #98a1b0 }
.gap { fill: #fff4dc; stroke: #b36200; stroke-width: 2 }
.group.gap { fill: #b36200 }
.badge { fill: #b36200 }
.number { font-weight: 600; fill: #fff }
@media (prefers-color-scheme: dark) {
  text { fill: #98a2b3 }
  .name { fill: #e4e8ef }
  .paper { fill: #13171d }
  .box { fill: #1d222b; stroke: #5d6878 }
  .group { fill: #7ba7ff }
  .reject { stroke: #ff8585 }
  .gap { fill: #35280f; stroke: #f0a840 }
  .badge { fill: #f0a840 }
  .number { fill: #13171d }
}`;

/** The list of gaps under the graph. */
const LIST = { margin: 16, indent: 34, lineHeight: 16, spacing: 6, widthMin: 560, widthMax: 1100 };
const BADGE_NUMBERS_MAX = 3;

function Badge({ text, x, y }: { text: string; x: number; y: number }): JSX.Element {
  const width = Math.max(16, widthOf(text, SMALL_SIZE) + 8);
  return (
    <g transform={`translate(${x - width} ${y})`}>
      <rect class="badge" y={-8} width={width} height={16} rx={8} />
      <text class="number" x={width / 2} y={4} text-anchor="middle">
        {text}
      </text>
    </g>
  );
}

/** `gaps` are the numbers that its own have in the list. */
function Node({
  id,
  label,
  type,
  detail,
  group,
  x,
  y,
  width,
  height,
  gaps,
}: GraphNode & { gaps: number[] }): JSX.Element {
  const numbers = gaps.slice(0, BADGE_NUMBERS_MAX).join(', ') + (gaps.length > BADGE_NUMBERS_MAX ? '…' : '');
  return (
    <g transform={`translate(${x} ${y})`}>
      <title>{id}</title>
      <rect class={(group ? 'group' : 'box') + (numbers && ' gap')} width={width} height={height} rx={8} />
      {numbers && <Badge text={numbers} x={width + 4} y={0} />}
      <text class="name" x={13} y={group ? 17 : 21}>
        {label}
      </text>
      {!group &&
        [type, detail].map(
          (line, index) =>
            line && (
              <text x={13} y={37 + 15 * index}>
                {line}
              </text>
            ),
        )}
    </g>
  );
}

function Label({ label, labelX, labelY }: GraphEdge): JSX.Element | null {
  if (!label) return null;
  const width = widthOf(label, SMALL_SIZE) + 4;
  return (
    <g transform={`translate(${labelX} ${labelY})`}>
      <rect class="paper" x={-width / 2} y={-8} width={width} height={16} rx={4} />
      <text y={4} text-anchor="middle">
        {label}
      </text>
    </g>
  );
}

function gapList(texts: string[], top: number, width: number): { items: JSX.Element[]; bottom: number } {
  const left = LIST.margin + LIST.indent;
  let bottom = top + LIST.margin;
  const items = texts.map((text, index) => {
    const [lines, y] = [
      wrapped(text, SMALL_SIZE, Math.min(width, LIST.widthMax) - left - LIST.margin),
      bottom,
    ];
    bottom += lines.length * LIST.lineHeight + LIST.spacing;
    return (
      <g transform={`translate(${left} ${y})`}>
        <Badge text={String(index + 1)} x={-8} y={0} />
        {lines.map((line, at) => (
          <text y={4 + at * LIST.lineHeight}>{line}</text>
        ))}
      </g>
    );
  });
  return { items, bottom: texts.length > 0 ? bottom : top };
}

export function graphSvg(graph: Graph, title: string, gaps: Outline['gaps'] = []): string {
  const { nodes, edges } = graph;
  const width = Math.max(graph.width, gaps.length > 0 ? LIST.widthMin : 0);
  const { items, bottom: height } = gapList(
    gaps.map(({ text }) => text),
    graph.height,
    width,
  );
  const drawing = (
    <svg xmlns="http://www.w3.org/2000/svg" width={width} height={height} viewBox={`0 0 ${width} ${height}`}>
      <title>{title}</title>
      <style>{STYLES}</style>
      <marker id="arrow" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="5" markerHeight="5" orient="auto">
        <path class="arrow" d="M0 0l8 4-8 4z" />
      </marker>
      <rect class="paper" width={width} height={height} />
      {nodes.map((node) => (
        <Node {...node} gaps={gaps.flatMap(({ member }, index) => (member === node.id ? index + 1 : []))} />
      ))}
      {edges.map(({ path, isReject, isDashed }) => (
        <path
          class={isReject ? 'edge reject' : isDashed ? 'edge dashed' : 'edge'}
          d={path}
          marker-end="url(#arrow)"
        />
      ))}
      {edges.map((edge) => (
        <Label {...edge} />
      ))}
      {items}
    </svg>
  );
  return asXml(drawing);
}
