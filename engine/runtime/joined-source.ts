// A joined row keeps the place of its left row, though a bad value in it may have come from the other side.
import { type Influence, influenceIn } from '../logical/influence.ts';
import { edgeKey } from '../logical/link.ts';
import type { LogicalNode } from '../logical/nodes.ts';

/** The nodes whose rows become this one's. */
function rowSourcesOf(nodes: LogicalNode[], last: LogicalNode): Set<number> {
  const found = new Set([last.id]);
  for (const { id, kind, inputs } of nodes.toReversed())
    if (found.has(id)) for (const { node } of kind === 'join' ? inputs.slice(0, 1) : inputs) found.add(node);
  return found;
}

/** The one read that a stage makes a column of, if its rows come from another. */
export function joinedSourceOf(nodes: LogicalNode[], stage: string, column: string): string | undefined {
  const sources = new Map<string, Influence>();
  for (const { id, kind, outputs } of nodes)
    for (const [output, { schema }] of kind === 'scan' ? outputs.entries() : [])
      sources.set(edgeKey({ node: id, output }), {
        columns: schema.map(() => new Map([[id, 'copy']])),
        rows: new Map(),
      });
  const influenceOf = influenceIn(nodes, sources);
  const reads = nodes
    .filter((node) => node.stage === stage && node.kind === 'transform')
    .flatMap((node) => {
      const own = rowSourcesOf(nodes, node);
      // The last output is the reject link.
      return node.outputs.slice(0, -1).flatMap(({ schema }, output) => {
        const uses = influenceOf({ node: node.id, output, schema }).columns[
          schema.findIndex(({ name }) => name === column)
        ];
        return [...(uses?.keys() ?? [])].map((id) => (own.has(id) ? undefined : nodes[id].stage));
      });
    });
  return new Set(reads).size === 1 ? reads[0] : undefined;
}
