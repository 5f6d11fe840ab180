import type { RowShape } from '../../../partitions/exchange/packed-rows.ts';
import type { NodeKinds } from '../../logical/nodes.ts';
import type { WindowFunction } from '../../logical/rules.ts';
import { holdsBytes } from '../../../config/data-type.ts';
import { carriedBy, type Stream } from '../step.ts';

export interface WindowConfig {
  shape: RowShape;
  /** For each part of the key that names a group, whether it is text. */
  groupParts: boolean[];
  functions: WindowFunction[];
}

export const groupPartsOf = ({ key, groupedBy }: NodeKinds['window'], { schema }: Stream): boolean[] =>
  key.columns.slice(0, groupedBy).map((index) => holdsBytes(schema[index].type));

export const windowConfig = (node: NodeKinds['window'], sorted: Stream): WindowConfig => ({
  shape: carriedBy(sorted),
  groupParts: groupPartsOf(node, sorted),
  functions: node.functions,
});

export const argumentsOf = (functions: WindowFunction[]): number[] =>
  functions.flatMap((own) => ('column' in own ? own.column : []));

/** The rows' first fields, which are all that need be unpacked for the functions' arguments. */
export function argumentShape({ shape: { schema, columns }, functions }: WindowConfig): RowShape {
  const last = Math.max(...argumentsOf(functions));
  return { schema, columns: columns.filter((index) => index <= last) };
}

/** How far from a row the other row is that a function needs: the one that it takes, or that leaves its frame. */
export function offsetOf(own: WindowFunction): number | undefined {
  if (own.kind === 'shift') return own.offset;
  return (own.kind === 'sum' || own.kind === 'terms') && typeof own.frame === 'number'
    ? -own.frame
    : undefined;
}

/** How many rows before and after a row can change its results, apart from the frames that start with its group. */
export function reachOf(functions: WindowFunction[]): { behind: number; ahead: number } {
  const offsets = functions.map((own) =>
    own.kind === 'shift' ? own.offset : 'frame' in own && typeof own.frame === 'number' ? 1 - own.frame : 0,
  );
  return { behind: -Math.min(0, ...offsets), ahead: Math.max(0, ...offsets) };
}

export const isWhole = (own: WindowFunction): boolean => 'frame' in own && own.frame === 'whole';

/** Whether its result depends on all the group's rows before this one. */
export const isCumulative = (own: WindowFunction): boolean =>
  'frame' in own ? typeof own.frame !== 'number' : own.kind !== 'shift';
