// What a file format or a connector gives the `read` and `write` stages. `kinds.ts` lists them all.
import * as z from 'zod';
import type { Connection } from '../../config/connections.ts';
import type { Schema } from '../../config/schema.ts';
import type { SchemaFile } from '../../config/schema-file.ts';
import type { FileUse, PlannedFile } from '../contract/job.ts';
import type { Link, Outputs } from '../logical/link.ts';
import type { InputSource } from './files/input-file.ts';
import type { FileWriteOptions, OptionsOf, ReadOptions, WriteOptions } from './files/options.ts';
import type { Partition } from './files/partition-folders.ts';
import type { Io, Sink } from './io.ts';

/** A file to read. It has a partition where it is one of a table's. */
export interface Found extends InputSource {
  name: string;
  partition?: Partition;
}

/** Sinks write at its end, and then add to its size. */
export interface StagedFile {
  path: string;
  size: number;
}

/** How rows become the bytes of one file, wherever that is to go. */
export interface FileContent {
  rows: Link;
  /** The extension of a partition's file. */
  extension: string;
  isGzipped?: boolean;
  planned: PlannedFile;
  /** Given the file to append to, says how many of its bytes stay; and what comes next. */
  opening(old?: { path: string; size: number }): Promise<{ kept: number; bytes: Uint8Array }>;
  sink(file: StagedFile): Sink;
  closing?(): Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
}

/** A file that a stage reads or writes, with the columns of its rows and the schema that the stage was given. */
export type UsedFile = Pick<FileUse, 'role'> & { schema: Schema; declared?: SchemaFile };

type Shape = z.ZodRawShape;
type Later<Value> = Value | Promise<Value>;

interface Kind<Read extends Shape, Write extends Shape> {
  /** For messages, as in "a Parquet file". */
  title: string;
  /** Its own settings. The stage refuses those of other kinds. */
  readOptions: Read;
  writeOptions: Write;
}

export interface FileFormat<
  Name extends string = string,
  Read extends Shape = Shape,
  Write extends Shape = Shape,
> extends Kind<Read, Write> {
  /** For the setting `format`. */
  name: Name;
  /** The names of files that have it. */
  ending?: RegExp;
  /** Set where its files are named by their own paths on this machine: never in a bucket, nor as a table's partitions. */
  isLocal?: boolean;
  /** Set where its values are text, whose types only a schema tells. */
  isUntyped?: boolean;
  /** Finds the mistakes that need no file. */
  check?(io: Io, declared: SchemaFile, options: OptionsOf<Read>): void;
  /** Its links with no rows, where its settings and not a schema tell what those are. */
  withoutRows?(io: Io, options: OptionsOf<Read>): Outputs | undefined;
  read(io: Io, files: Found[], declared: SchemaFile | undefined, options: OptionsOf<Read>): Later<Outputs>;
  /** Gives nothing if it has added a target of its own. */
  write?(
    io: Io,
    rows: Link,
    declared: SchemaFile | undefined,
    options: OptionsOf<Write> & FileWriteOptions,
  ): Later<FileContent | void>;
  /** The settings of a `read` that shows the file's rows to an operator. */
  readBack?(io: Io, use: UsedFile, options: OptionsOf<Read> | OptionsOf<Write>): FileUse['settings'];
}

export interface Connector<Read extends Shape = Shape, Write extends Shape = Shape> extends Kind<
  Read,
  Write
> {
  /** The settings that choose it. A write has only the first. */
  chosenBy: string[];
  read(
    io: Io,
    connection: Connection,
    declared: SchemaFile | undefined,
    options: OptionsOf<Read> & ReadOptions,
  ): Promise<Outputs>;
  /** Gives the reject link. */
  write(
    io: Io,
    rows: Link,
    declared: SchemaFile | undefined,
    options: OptionsOf<Write> & WriteOptions,
  ): Promise<Link>;
}

export const defineFormat = <Name extends string, Read extends Shape, Write extends Shape>(
  format: FileFormat<Name, Read, Write>,
): FileFormat<Name, Read, Write> => format;

export const defineConnector = <Read extends Shape, Write extends Shape>(
  connector: Connector<Read, Write>,
): Connector<Read, Write> => connector;
