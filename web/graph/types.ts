// A job or a sequence, laid out for drawing.
import type { OutlineEdge, OutlineNode } from '../../engine/index.ts';

/** Its place is that of its top left corner. */
export interface GraphNode extends Omit<OutlineNode, 'parent'> {
  /** For a container, or a step with steps of its own. An open one lies behind its members. */
  group?: 'open' | 'closed';
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface GraphEdge extends OutlineEdge {
  /** The `d` of an SVG path. */
  path: string;
  /** The middle of the room that is kept for its label and its count. */
  labelX: number;
  labelY: number;
}

export interface Graph {
  width: number;
  height: number;
  nodes: GraphNode[];
  edges: GraphEdge[];
}
