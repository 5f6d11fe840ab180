// A hashed file is an LMDB file and then a label, which LMDB never looks at.
//   LMDB key     the start of a page's last key, and the page's number as a big-endian u32
//   LMDB value   a page: packed rows, end to end, in key order
//   label        JSON, then a line: `restage hashfile VERSION JSON-BYTES CHECKSUM`
// LMDB trusts its file, and can crash the process on a damaged one, so the label's checksum covers all of it.
import { fstatSync, symlinkSync } from 'node:fs';
import { runError } from '../../config/diagnostics.ts';
import type { Schema } from '../../config/schema.ts';
import { newRowList } from '../batch/batch.ts';
import { digestOf } from '../disk/content.ts';
import { disk, type OpenFile } from '../disk/disk.ts';
import { openFile, readBytes, withFile } from '../disk/files.ts';
import { keySizeAt, rowBytesAt, type TakeRows } from '../exchange/packed-rows.ts';
import type { Workspace } from '../exchange/run-file.ts';
import { checksumOf } from '../kernels/checksum.ts';
import { i32, u8 } from '../kernels/heap.ts';
import { kernels } from '../kernels/kernels.ts';
import { RESULT_END, ROW_KEY_AT } from '../kernels/layout.ts';
import { Region } from '../kernels/region.ts';
import { type Store, withStore } from './lmdb-file.ts';

const VERSION = 1;
const WHAT = 'the hashed file';
/** With its header, a page fills sixteen of LMDB's. */
const PAGE_BYTES = 64 * 1024 - 32;
const KEY_BYTES_MAX = 500;
const TRANSACTION_PAGES = 128;
const PART_PAGES = 256;
const CHECKED_BYTES = 1024 * 1024;
const LAST_LINE = /\nrestage hashfile (\d+) (\d+) ([\da-f]{16})\n$/;
const LAST_LINE_BYTES_MAX = 64;

/** The consecutive pages that one task reads. */
export interface HashedPart {
  /** The first page's LMDB key, in base64. */
  start: string;
  pages: number;
  firstRow: number;
  bytes: number;
}

export interface HashedContents {
  rows: number;
  parts: HashedPart[];
}

interface HashedLabel extends HashedContents {
  schema: Schema;
  key: string[];
  storeBytes: number;
  storeChecksum: string;
}

class PageWriter {
  readonly contents: HashedContents = { rows: 0, parts: [] };
  readonly #store: Store;
  readonly #page = new Region(PAGE_BYTES);
  readonly #pending: [Buffer, Buffer][] = [];
  #filled = 0;
  #lastRow = 0;
  #rows = 0;
  #pages = 0;

  constructor(store: Store) {
    this.#store = store;
  }

  add(row: number): void {
    const bytes = rowBytesAt(row);
    if (this.#filled + bytes > PAGE_BYTES) this.endPage();
    this.#lastRow = this.#page.reserve(this.#filled + bytes) + this.#filled;
    kernels.copyBytes(this.#lastRow, row, bytes);
    this.#filled += bytes;
    this.#rows++;
  }

  endPage(): void {
    if (this.#filled === 0) return;
    const size = Math.min(KEY_BYTES_MAX, keySizeAt(this.#lastRow));
    const key = Buffer.alloc(size + 4);
    key.set(u8.subarray(this.#lastRow + ROW_KEY_AT, this.#lastRow + ROW_KEY_AT + size));
    key.writeUInt32BE(this.#pages, size);
    const { parts, rows } = this.contents;
    if (this.#pages++ % PART_PAGES === 0)
      parts.push({ start: key.toString('base64'), pages: 0, firstRow: rows, bytes: 0 });
    parts.at(-1)!.pages++;
    parts.at(-1)!.bytes += this.#filled;
    this.contents.rows = this.#rows;
    this.#pending.push([key, Buffer.copyBytesFrom(u8, this.#page.address, this.#filled)]);
    this.#filled = 0;
    if (this.#pending.length >= TRANSACTION_PAGES) this.commit();
  }

  commit(): void {
    this.#store.transactionSync(() => {
      for (const [key, page] of this.#pending.splice(0)) this.#store.putSync(key, page, { append: true });
    });
  }
}

/** LMDB puts a lock file beside the name that it opens. A file that never changes needs none, so that goes to scratch. */
function scratchNameFor(workspace: Workspace, path: string): string {
  const name = `${workspace.createScratch().path}.link`;
  symlinkSync(path, name);
  return name;
}

/** Fills an empty file from rows that come in key order. Nothing is synced. */
export function fillHashedFile(
  workspace: Workspace,
  path: string,
  produce: (take: TakeRows) => void,
): Promise<HashedContents> {
  return withStore(path, WHAT, { path: scratchNameFor(workspace, path), noSync: true }, (store) => {
    const writer = new PageWriter(store);
    disk.transact(path, () => {
      produce((addresses, count) => {
        for (let row = 0; row < count; row++) writer.add(i32[(addresses >> 2) + row]);
      });
      writer.endPage();
      writer.commit();
    });
    return writer.contents;
  });
}

const checksumOfStart = (path: string, bytes: number): string => digestOf(path, 0, bytes, CHECKED_BYTES)[2];

export function labelHashedFile(
  path: string,
  about: Omit<HashedLabel, 'storeBytes' | 'storeChecksum'>,
): void {
  withFile(openFile(path, 'r+'), (file) => {
    const storeBytes = fstatSync(file.descriptor).size;
    const json = JSON.stringify({ ...about, storeBytes, storeChecksum: checksumOfStart(path, storeBytes) });
    const label = `${json}\nrestage hashfile ${VERSION} ${Buffer.byteLength(json)} ${checksumOf(json)}\n`;
    disk.write(file, Buffer.from(label), storeBytes);
  });
}

const damaged = (file: string, cause: string): Error =>
  runError(`the hashed file is damaged: ${cause}`, {
    at: { file },
    hint: 'Restore it, or run the job that wrote it again.',
  });

function textBefore(file: OpenFile, end: number, most: number): string {
  const bytes = Math.min(most, end);
  return readBytes(file, bytes, end - bytes).toString();
}

export function readHashedLabel(path: string): HashedLabel {
  return withFile(openFile(path), (file) => {
    const { size } = fstatSync(file.descriptor);
    const [line, version, bytes, checksum] =
      LAST_LINE.exec(textBefore(file, size, LAST_LINE_BYTES_MAX)) ?? [];
    if (!line)
      throw runError("this is not one of restage's hashed files, or its end is lost", { at: { file: path } });
    if (Number(version) > VERSION)
      throw runError(`this hashed file has format ${version}, and this restage reads up to ${VERSION}`, {
        at: { file: path },
      });
    const json = textBefore(file, size - line.length, Number(bytes));
    if (checksumOf(json) !== checksum) throw damaged(path, 'its label fails its checksum');
    const label = JSON.parse(json) as HashedLabel;
    if (label.storeBytes + Number(bytes) + line.length !== size)
      throw damaged(path, 'it does not have the size that it was written with');
    return label;
  });
}

/** Must come before any part is read. */
export function verifyHashedFile(path: string, { storeBytes, storeChecksum }: HashedLabel): void {
  if (checksumOfStart(path, storeBytes) !== storeChecksum) throw damaged(path, 'it fails its checksum');
}

export function readHashedPart(
  workspace: Workspace,
  path: string,
  { start, pages }: HashedPart,
  take: TakeRows,
): Promise<void> {
  return withStore(path, WHAT, { path: scratchNameFor(workspace, path), readOnly: true }, (store) => {
    const [page, addresses] = [new Region(PAGE_BYTES), newRowList()];
    for (const { value } of store.getRange({ start: Buffer.from(start, 'base64'), limit: pages })) {
      u8.set(value, page.reserve(value.length));
      for (let at = page.address; at < page.address + value.length;) {
        const count = kernels.listRows(at, page.address + value.length, workspace.batchRows, addresses);
        at = i32[RESULT_END];
        take(addresses, count);
      }
    }
  });
}
