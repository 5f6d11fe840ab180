// Gives the rows of a partitioned table the columns that its folders' names hold.
import { STRING } from '../../../config/data-type.ts';
import { jobError, runError, showPath } from '../../../config/diagnostics.ts';
import { type Field, indexOfColumn, plainField, sameName, type Schema } from '../../../config/schema.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import { newColumn, originOf } from '../../../partitions/batch/batch.ts';
import { copyCell, setNull, setText } from '../../../partitions/batch/cells.ts';
import { columnParser } from '../../../partitions/batch/column-text.ts';
import { Arena } from '../../../partitions/kernels/arena.ts';
import { defineOperator } from '../../contract/operator.ts';
import { type Link, widenedShape } from '../../logical/link.ts';
import type { Io } from '../io.ts';
import type { Found } from '../kind.ts';

/** The files in the order of their origins. */
interface Labels {
  added: Schema;
  files: { base: number; values: (string | null)[] }[];
}

const labelOperator = defineOperator<Labels>('add partition columns', ({ added, files }, _, [output]) => {
  const [columns, arena] = [added.map(newColumn), new Arena()];
  const parsers = added.map((field) => columnParser(field, {}));
  let file = 0;
  return {
    push(batch) {
      arena.reset();
      for (let row = 0, isNew = true; row < batch.count; row++, isNew = false) {
        for (; originOf(batch, row) < files[file].base; isNew = true) file--;
        for (; originOf(batch, row) >= (files[file + 1]?.base ?? Infinity); isNew = true) file++;
        for (let at = 0; at < columns.length; at++) {
          const value = files[file].values[at];
          if (!isNew) copyCell(columns[at], row - 1, columns[at], row);
          else if (value === null) setNull(columns[at], row);
          else setText(columns[at], row, value, arena);
        }
      }
      parsers.forEach((parse, at) =>
        parse(columns[at], batch.count, arena, (row, { reason }) => {
          throw runError(`the folder for ${added[at].name}: ${reason}`, { origins: [originOf(batch, row)] });
        }),
      );
      output.push({ ...batch, columns: [...batch.columns, ...columns] });
    },
  };
});

/** The levels, with the types that a schema gives them; and the schema of what is in the files. */
export function partitionColumns(
  files: Found[],
  declared?: SchemaFile,
): { levels: Schema; stored?: SchemaFile } {
  const namesOf = ({ partition = [] }: Found): string[] => partition.map(([name]) => name);
  const names = files.length > 0 ? namesOf(files[0]) : [];
  const odd = files.find((file) => !sameName(String(namesOf(file)), String(names)));
  if (odd)
    throw runError(`its folders are not of the same levels as those of ${showPath(files[0].name)}`, {
      at: { file: odd.name },
    });
  const levels = names.map((name, at): Field => {
    const own = declared?.fields.find((field) => sameName(field.name, name));
    return own
      ? plainField(own)
      : { name, type: STRING, nullable: files.some(({ partition }) => partition![at][1] === null) };
  });
  const fields = declared?.fields.filter(({ name }) => indexOfColumn(levels, name) < 0);
  if (fields?.length === 0 && levels.length > 0)
    throw jobError("the schema has no columns but the partitions'", {
      hint: 'Name at least one that the files hold.',
    });
  return { levels, stored: declared && { ...declared, fields: fields! } };
}

/** A column that the files have themselves stays theirs. */
export function withPartitionColumns(io: Io, input: Link, files: Found[], levels: Schema): Link {
  const lacking = [...levels.keys()].filter((at) => indexOfColumn(input.schema, levels[at].name) < 0);
  if (lacking.length === 0 || input.blank) return input;
  const added = lacking.map((at) => levels[at]);
  const partitions = new Map(files.map(({ name, partition }) => [name, partition!]));
  const labelled = (link: Link): Link =>
    io.custom(
      [link],
      {
        role: 'operator',
        operator: labelOperator,
        label: "add the partitions' columns",
        config: () => ({
          added,
          files: io.origins().flatMap(({ name, base }) => {
            const partition = partitions.get(name.replace(/ \(filtered\)$/, ''));
            return partition ? { base, values: lacking.map((at) => partition[at][1]) } : [];
          }),
        }),
      },
      [widenedShape(link, added)],
    ).links[0];
  const losses = input.losses.map((loss) => ({
    ...loss,
    link: labelled(loss.link),
    columns: [...loss.columns, ...added.map((_, at) => loss.link.schema.length + at)],
  }));
  return { ...labelled(input), losses, file: input.file };
}
