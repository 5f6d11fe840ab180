import * as z from 'zod';

export const formatOption = z
  .enum(['text', 'dataset', 'hashfile'])
  .optional()
  .describe('Unset: dataset for a path that ends in .ds, and otherwise text.');

export type Format = NonNullable<z.output<typeof formatOption>>;

export function formatOf(path: string, given?: Format): Format {
  return given ?? (/\.ds$/i.test(path) ? 'dataset' : 'text');
}
