// What all forms of a DataStage export hold: sections of records, each with values and lists of smaller records.
import { formatBytes, limits } from '../../../config/limits.ts';

export const VALUE_TOO_LONG = `a value may have at most ${formatBytes(limits.recordBytesMax)}`;

export interface Block {
  /** A missing key reads as undefined, whatever its name. */
  values: Record<string, string | undefined>;
  lists: Record<string, Block[] | undefined>;
}

export interface Section extends Block {
  kind: SectionKind;
  records: Block[];
  /** The release of DataStage that wrote it, such as 8.7. */
  release: number;
}

export const SECTION_KINDS = [
  'DSJOB',
  'DSSHAREDCONTAINER',
  'DSPARAMETERSETS',
  'DSROUTINES',
  'DSTRANSFORMS',
] as const;

type SectionKind = (typeof SECTION_KINDS)[number];

/** What \V, \S and \T stand for. */
export const MARKS = { V: '\uE0FD', S: '\uE0FC', T: '\uE0FB' };

/** Generated code and the Designer's own notes, which are most of an export's bytes. */
export const UNUSED_KEY =
  /^(OrchestrateCode|Parsed\w+|KeyParsedExpression|ColumnReference|TableDef|TestValues)$/;

export const isGenerated = ({ values }: Block): boolean =>
  values.Owner !== undefined && /^(TrxGen|Schema$)/.test(values.Name ?? '');

export const newBlock = (): Block => ({ values: Object.create(null), lists: Object.create(null) });

export const blockOf = (values: Block['values'], lists: Block['lists'] = {}): Block => ({
  values: Object.assign(Object.create(null), values),
  lists: Object.assign(Object.create(null), lists),
});

export const newSection = (kind: SectionKind, release: number): Section => ({
  ...newBlock(),
  kind,
  release,
  records: [],
});

export const characterOf = (hex: string): string =>
  String.fromCodePoint(Math.min(parseInt(hex, 16), 0x10ffff));

/**
 * Replaces escapes a piece at a time, since `replace` holds all its matches at once.
 * A result is a compact copy: a slice would keep its whole chunk of the file in memory, at two bytes a character.
 */
export function unescaper(
  escape: RegExp,
  meaning: (whole: string, ...groups: string[]) => string,
): (text: string) => string {
  const pieces = new RegExp(`(?:${escape.source}|[^]){1,4096}`, escape.flags);
  return (text) => {
    let value = '';
    for (const piece of text.match(pieces) ?? [])
      value += Buffer.from(piece.replace(escape, meaning)).toString();
    return value;
  };
}

export const nameOf = ({ values }: Block): string => values.Name ?? '';

/** A value of a record's MetaBag. Blank ones are absent. */
export function metaValue({ lists }: Block, name: string): string | undefined {
  return lists.MetaBag?.find(({ values }) => values.Name === name)?.values.Value?.trim() || undefined;
}

export function descriptionOf({ values }: Block): string {
  const [short, full] = [values.Description?.trim() ?? '', values.FullDescription?.trim() ?? ''];
  return (full.includes(short) ? full : `${short}\n${full}`).trim().replace(/\n\s*\n/g, '\n\n');
}
