// Carries provenance from a stage's inputs to its outputs.
import { indexOfColumn, type Schema } from '../../config/schema.ts';
import { latestRange, noProvenance, type Provenance } from '../contract/provenance.ts';
import type { Link } from '../logical/link.ts';

/** The rows come from `sources`. Other inputs only add columns. */
export function inheritedProvenance(inputs: Link[], sources: Link[]): Provenance {
  const [all, own] = [inputs, sources].map((links) => links.map((link) => link.provenance ?? noProvenance()));
  const distinct = <Item>(items: Item[]): Item[] => [...new Set(items)];
  return {
    deliveries: distinct(all.flatMap(({ deliveries }) => deliveries)),
    unended: distinct(own.flatMap(({ unended }) => unended)),
    changes: [...new Map(own.flatMap(({ changes }) => changes).map((sent) => [sent.log, sent])).values()],
    isDiff: own.some(({ isDiff }) => isDiff),
    rangeTick: latestRange(own),
    isIncrement: own.length > 0 && own.every(({ isIncrement }) => isIncrement),
    ids: Object.assign({}, ...all.map(({ ids }) => ids)),
  };
}

/** Each COLUMN: EXPRESSION among the settings that derive columns, in small letters. */
function derivations(settings: unknown, isDeriving = false): [string, string][] {
  if (typeof settings !== 'object' || settings === null) return [];
  return Object.entries(settings).flatMap(([name, value]): [string, string][] => {
    if (!isDeriving) return derivations(value, ['set', 'select', 'add'].includes(name));
    const text: unknown = (value as { expr?: unknown } | null)?.expr ?? value;
    if (typeof text === 'string') return [[name.toLowerCase(), text.trim().toLowerCase()]];
    return derivations(value, true);
  });
}

/** Follows the columns that a stage's settings rename. An id that is computed anew is no longer its domain's. */
export function outputProvenance(provenance: Provenance, settings: object, schema: Schema): Provenance {
  const { ids, changes } = provenance;
  if (changes.length === 0 && Object.keys(ids).length === 0) return provenance;
  const derived = derivations(settings);
  const has = (name: string): boolean => indexOfColumn(schema, name) >= 0;
  const renamed = (name: string): string =>
    has(name) ? name : (derived.find(([to, from]) => from === name.toLowerCase() && has(to))?.[0] ?? name);
  const sourceOf = new Map(derived);
  return {
    ...provenance,
    changes: changes.map((sent) => ({ ...sent, key: sent.key.map(renamed) })),
    ids: Object.fromEntries(
      schema.flatMap(({ name }) => {
        const source = sourceOf.get(name.toLowerCase()) ?? name.toLowerCase();
        return Object.hasOwn(ids, source) ? [[name.toLowerCase(), ids[source]]] : [];
      }),
    ),
  };
}
