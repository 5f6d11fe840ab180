import * as z from 'zod';
import { arrowFiles, parquetFiles } from './columnar/index.ts';
import { datasets } from './dataset/index.ts';
import { workbooks } from './excel/index.ts';
import { refuseSettings } from './files/text-format.ts';
import { hashedFiles } from './hashfile/index.ts';
import type { Io } from './io.ts';
import { jsonDocuments } from './json/index.ts';
import { jsonLinesFiles } from './jsonl/index.ts';
import { kafka } from './kafka/index.ts';
import type { FileFormat } from './kind.ts';
import { databases } from './sql/index.ts';
import { textFiles } from './text/index.ts';

/** The first is the format of a file whose name tells none. */
export const FORMATS = [
  textFiles,
  datasets,
  hashedFiles,
  parquetFiles,
  arrowFiles,
  jsonLinesFiles,
  jsonDocuments,
  workbooks,
] as const;
export const CONNECTORS = [databases, kafka] as const;

export function formatOf(path: string, given?: string): FileFormat {
  return FORMATS.find(({ name, ending }) => (given ? name === given : ending?.test(path))) ?? FORMATS[0];
}

export function formatOption(role: 'read' | 'write') {
  const names = FORMATS.filter((format) => format[role]).map(({ name }) => name);
  return z
    .enum(names)
    .optional()
    .describe("The file's format. Default: by the path's ending; otherwise `text`.");
}

type Together<Union> = (Union extends unknown ? (one: Union) => void : never) extends (all: infer All) => void
  ? All
  : never;

/** The settings of all the kinds together. */
export function optionsOfAll<Role extends 'readOptions' | 'writeOptions'>(
  role: Role,
): Together<(typeof FORMATS | typeof CONNECTORS)[number][Role]> {
  const shapes: z.ZodRawShape[] = [...FORMATS, ...CONNECTORS].map((kind) => kind[role]);
  const all = Object.assign({}, ...shapes);
  const [clash] = shapes.flatMap(Object.entries).find(([name, option]) => all[name] !== option) ?? [];
  if (clash) throw new Error(`two kinds declare the setting ${clash}; share one, as files/options.ts does`);
  return all;
}

/** Refuses the settings that only other kinds have. */
export function refuseOthers(io: Io, options: object, title: string, own: object[]): void {
  const always = ['partitioning', 'pool', 'from', 'maxRejects'];
  const isOwn = (name: string): boolean => always.includes(name) || own.some((shape) => name in shape);
  refuseSettings(
    io,
    options,
    Object.keys(options).filter((name) => !isOwn(name)),
    title,
  );
}
