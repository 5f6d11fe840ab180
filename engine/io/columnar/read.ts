// Reads Parquet and Arrow files.
import { type DataType, showType, STRING } from '../../../config/data-type.ts';
import { jobError, runError, showPath, suggest } from '../../../config/diagnostics.ts';
import { limits } from '../../../config/limits.ts';
import { namesOf, type Schema } from '../../../config/schema.ts';
import type { SchemaFile } from '../../../config/schema-file.ts';
import { openFile, withFile } from '../../../partitions/disk/files.ts';
import { commonType } from '../../../partitions/values/cast.ts';
import type { Split } from '../../contract/operator.ts';
import type { Outputs } from '../../logical/link.ts';
import { rejectPolicy } from '../../logical/rejects.ts';
import { UTF8 } from '../files/encoding.ts';
import type { InputSource, Seekable } from '../files/input-file.ts';
import { openInputs, recordShapes, shownNameOf, textOutputs } from '../files/inputs.ts';
import type { OptionsOf, TextOptions, wordsOption } from '../files/options.ts';
import { splitBytesFor } from '../files/splits.ts';
import { plainSchema, textFormat } from '../files/text-format.ts';
import type { Io } from '../io.ts';
import {
  COLUMNAR_TITLES,
  type ColumnarName,
  type Contents,
  type RowGroup,
  type StoredField,
} from './columnar.ts';
import { ANY_TEXT, KIND_BYTES, refuseKnownKind, UNPACK_FIRST } from '../files/file-kind.ts';
import { columnarFormat } from './formats.ts';
import { blamingFile, columnarSource, type ColumnarSplit } from './source.ts';

/** A guess at a value's size once it is decoded, which a dictionary or compression hides. */
const CELL_BYTES = 8;

type Words = OptionsOf<typeof wordsOption>;

interface Described {
  file: Seekable;
  groups: RowGroup[];
  /** As the job knows the fields. */
  names: string[];
  /** The fields by those names in small letters. */
  named: Map<string, StoredField[]>;
}

function described(file: Seekable, { fields, groups }: Contents<unknown>, isNumbered = false): Described {
  const names = fields.map(({ name }, at) => (isNumbered ? String(at + 1) : name));
  const named = new Map<string, StoredField[]>();
  for (const [at, field] of fields.entries()) {
    const name = names[at].toLowerCase();
    named.set(name, [...(named.get(name) ?? []), field]);
  }
  return { file, groups, names, named };
}

/** Of names that differ only in case, a schema may choose one by its spelling. */
function fieldNamed({ file, names, named }: Described, name: string): StoredField {
  const alike = named.get(name.toLowerCase()) ?? [];
  const found = alike.length > 1 ? alike.filter((own) => own.name === name) : alike;
  if (found.length === 1) return found[0];
  const at = { file: file.name };
  if (alike.length > 0) throw runError(`two columns are named ${name}`, { at });
  throw runError(`there is no column ${name}`, { at, hint: suggest(name, names) });
}

function requireColumnsOf(model: Described, { file, named }: Described): void {
  for (const [small, [{ name }, twin]] of model.named) {
    if (twin) throw runError(`two columns are named ${twin.name}`, { at: { file: model.file.name } });
    if (!named.has(small))
      throw runError(`there is no column ${name}, which ${showPath(model.file.name)} has`, {
        at: { file: file.name },
        hint: 'To read the columns that all the files have, name them in a schema, with no drift or with drift: ignore.',
      });
  }
}

function typeOf(field: StoredField, { inWords }: Words): DataType | undefined {
  const type = field.type();
  return inWords && (field.isBoolean || (inWords === true && type?.kind === 'raw')) ? STRING : type;
}

/** Files must have the same columns, in any order, and types that can meet. */
function schemaOfAll(format: ColumnarName, files: Described[], words: Words): Schema {
  const [first] = files;
  if (first.named.size === 0 || first.named.size > limits.columnsMax)
    throw runError(`a file must have from 1 to ${limits.columnsMax} columns`, {
      at: { file: first.file.name },
    });
  for (const other of files) {
    requireColumnsOf(first, other);
    requireColumnsOf(other, first);
  }
  return first.names.map((name) => {
    let [type, nullable, model] = [undefined as DataType | undefined, false, ''];
    for (const one of files) {
      const [field, file] = [fieldNamed(one, name), one.file.name];
      nullable ||= field.nullable;
      const own = blamingFile(format, file, () => typeOf(field, words));
      if (!own) continue;
      const both = type ? commonType(type, own) : own;
      if (!both)
        throw runError(`${name} is ${showType(own)} here, and ${showType(type!)} in ${showPath(model)}`, {
          at: { file },
          hint: 'Give it one type, in a schema.',
        });
      [type, model] = [both, model || file];
    }
    return { name, type: type ?? STRING, nullable };
  });
}

export async function planColumnarRead(
  io: Io,
  format: ColumnarName,
  options: TextOptions & Words & { numbered?: boolean },
  declared: SchemaFile | undefined,
  sources: InputSource[],
): Promise<Outputs> {
  const { describe } = await columnarFormat(format);
  const inputs = await openInputs(io, sources, UTF8, false);
  for (const input of inputs.filter(({ seekable }) => seekable))
    refuseKnownKind(await input.head(KIND_BYTES), input, COLUMNAR_TITLES[format], {
      own: [format],
      texts: ANY_TEXT,
      hintFor: (kind) => (kind === 'gzip' ? UNPACK_FIRST : undefined),
    });
  const files = inputs.map(({ seekable: file }): Described => {
    if (!file) throw jobError('gzip applies only to text');
    return blamingFile(format, file.name, () =>
      withFile(openFile(file.path), (open) => described(file, describe(open, file.size), options.numbered)),
    );
  });
  const schema = declared ? plainSchema(declared) : schemaOfAll(format, files, options);
  const bytesOf = ({ rows, bytes }: { rows: number; bytes: number }): number =>
    Math.max(bytes, rows * schema.length * CELL_BYTES);
  const size = files.flatMap(({ groups }) => groups).reduce((sum, group) => sum + bytesOf(group), 0);
  const splits: Split<ColumnarSplit>[] = [];
  let span = 0;
  for (const one of files) {
    const { name, size: stored } = one.file;
    const rows = one.groups.reduce((sum, group) => sum + group.rows, 0);
    const names = namesOf(schema).map((own) => fieldNamed(one, own).name);
    const bases = { ordinalBase: span, originBase: io.addOrigin({ name, size: rows }) };
    const file = { ...one.file, ...bases, names, shownName: shownNameOf(io, name) };
    for (const group of one.groups.filter((own) => own.rows > 0)) {
      if (splits.at(-1)?.data.file !== file || splits.at(-1)!.bytes >= splitBytesFor(io, size) / 2)
        splits.push({ data: { file, groups: [], firstRow: span - file.ordinalBase }, bytes: 0 });
      splits.at(-1)!.data.groups.push(group);
      splits.at(-1)!.bytes += bytesOf(group);
      span += group.rows;
    }
    io.countBytesRead(stored);
  }
  const formats = schema.map(textFormat(io, options, declared, true).of);
  const policy = rejectPolicy(io);
  const links = io.scan({
    operator: columnarSource,
    label: 'read the row groups',
    readsByColumn: !declared && !policy.isWired,
    outputs: recordShapes(schema, size, span),
    config: () => ({
      format,
      schema,
      formats,
      policy,
      isDeclared: declared !== undefined,
      inWords: Boolean(options.inWords),
    }),
    splits: () => splits,
    // A schema must hold for every row, and a reject link get the bad values of all.
    skipsByBounds: format === 'parquet' && !declared && !policy.isWired,
  });
  return textOutputs(links, policy, inputs);
}
