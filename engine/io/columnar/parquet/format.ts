// Parquet files. The library reads and writes their footers and their pages' headers, and kernels the values.
import { type ColumnChunk, parquetSchema, type SchemaTree } from 'hyparquet';
import { showType, STRING } from '../../../../config/data-type.ts';
import { orUndefined } from '../../../../config/or-undefined.ts';
import type { ColumnarFormat, StoredField } from '../columnar.ts';
import { beginFile, readFooter } from './footer.ts';
import { LeafReader } from './leaf-reader.ts';
import { nestedReader, type SchemaNode } from './nested-reader.ts';
import type { ChunkPlace } from './pages.ts';
import { boundsOf, hasSoundStatistics, storedBounds } from './statistics.ts';
import { isUntyped, leafTypeOf } from './types.ts';

/** Each column of a row group, with the chunks of its leaves. */
type Place = { node: SchemaNode; chunks: ChunkPlace[] }[];

const nodeOf = ({ element, children }: SchemaTree): SchemaNode => ({
  element,
  children: children.map(nodeOf),
});

const leavesOf = (node: SchemaNode): SchemaNode[] =>
  node.children.length > 0 ? node.children.flatMap(leavesOf) : [node];

const isNested = ({ element, children }: SchemaNode): boolean =>
  children.length > 0 || element.repetition_type === 'REPEATED';

function fieldOf(node: SchemaNode): StoredField {
  const { element } = node;
  return {
    name: element.name,
    nullable: element.repetition_type === 'OPTIONAL',
    isBoolean: element.type === 'BOOLEAN',
    type() {
      const [{ type }] = leavesOf(node).map((leaf) => leafTypeOf(leaf.element));
      return isNested(node) ? STRING : isUntyped(element) ? undefined : type;
    },
  };
}

/** Some old writers leave a dictionary's header out of its chunk's size, so only the footer is sure to end that. */
function placeOf(
  { file_path, meta_data: chunk }: ColumnChunk,
  { element }: SchemaNode,
  end: number,
  writer?: string,
): ChunkPlace {
  if (file_path || !chunk) throw new Error('a column is encrypted, or lies in another file');
  const { dictionary_page_offset: dictionary, data_page_offset: data, codec, num_values, statistics } = chunk;
  const start = Number(dictionary && (dictionary < data || !data) ? dictionary : data);
  const bounds = hasSoundStatistics(element, writer) ? storedBounds(element, statistics) : undefined;
  return { start, end, codec, values: Number(num_values), bounds };
}

const columnIn = (place: Place, name: string): Place[number] =>
  place.find(({ node }) => node.element.name === name)!;

export const format: ColumnarFormat<Place> = {
  describe(file, size) {
    const { footer, start } = readFooter(file, size);
    const nodes = parquetSchema(footer).children.map(nodeOf);
    const leaves = nodes.map(leavesOf);
    const groups = footer.row_groups.map(({ columns, num_rows, total_byte_size }) => {
      if (columns.length !== leaves.flat().length)
        throw new Error('a row group has other columns than the file');
      let next = 0;
      const place = nodes.map((node, at) => ({
        node,
        chunks: leaves[at].map((leaf) => placeOf(columns[next++], leaf, start, footer.created_by)),
      }));
      const isWhole = ({ node, chunks }: Place[number]): boolean =>
        isNested(node) || chunks[0].values === Number(num_rows);
      if (!place.every(isWhole)) throw new Error('a row group has other than the rows that it should');
      return { rows: Number(num_rows), bytes: Number(total_byte_size), place };
    });
    return { fields: nodes.map(fieldOf), groups };
  },

  readers: (file, { place }, wanted) =>
    wanted.map(({ name, type }) => {
      const { node, chunks } = columnIn(place, name);
      if (!isNested(node))
        return new LeafReader(
          file,
          chunks[0],
          node.element,
          [0, Number(node.element.repetition_type === 'OPTIONAL')],
          type,
        );
      let next = 0;
      return nestedReader(node, (element, depth) => [
        new LeafReader(file, chunks[next], element, depth),
        chunks[next++].values,
      ]);
    }),

  boundsOf({ place }, { name, type }) {
    const { node, chunks } = columnIn(place, name);
    const own = isNested(node) ? undefined : orUndefined(() => leafTypeOf(node.element).type);
    return own && showType(own) === showType(type) && chunks[0].bounds
      ? boundsOf(chunks[0].bounds, type.kind === 'text')
      : undefined;
  },

  begin: beginFile,
};
