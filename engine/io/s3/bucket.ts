// Objects in S3, and in the stores that speak its protocol.
import * as sdk from '@aws-sdk/client-s3';
import { loadConfig, NODE_REGION_CONFIG_FILE_OPTIONS, NODE_REGION_CONFIG_OPTIONS } from '@smithy/core/config';
import { addressesFor, type Connection, Unreachable } from '../../../config/connections.ts';
import {
  asRestageError,
  jobError,
  RestageError,
  runError,
  stoppedError,
} from '../../../config/diagnostics.ts';
import { disk } from '../../../partitions/disk/disk.ts';
import { closeFile, openFile, readBytes, withFile } from '../../../partitions/disk/files.ts';
import { changedError } from '../files/input-file.ts';
import { inLanes } from '../lanes.ts';
import { CONNECT_TIMEOUT_MS, reasonOf } from '../reach.ts';

const PART_BYTES = 8 * 1024 * 1024;
const PARTS_MAX = 10_000;
const LANES = 4;
const FETCH_TRIES = 5;
const USUAL_REGION = 'us-east-1';
const SILENCE_MS_MAX = 120_000;

export interface StoredObject {
  key: string;
  size: number;
  tag: string;
}

export interface Upload {
  complete(): Promise<void>;
  abort(): Promise<void>;
}

const regionOfProfile = (): (() => Promise<string>) =>
  loadConfig({ ...NODE_REGION_CONFIG_OPTIONS, default: USUAL_REGION }, NODE_REGION_CONFIG_FILE_OPTIONS);

/** Without a connection, the SDK finds the endpoint, the region and the credentials as every AWS program does. */
function settingsOf(connection: Connection | undefined): sdk.S3ClientConfig {
  const [address] = connection ? addressesFor(connection, ['https', 'http'], 'an object store') : [];
  const { env } = process;
  const endpoint = address
    ? `${address.scheme}://${address.hosts}`
    : (env.AWS_ENDPOINT_URL_S3 ?? env.AWS_ENDPOINT_URL);
  const isHosted = endpoint === undefined || /\.(amazonaws\.com(\.cn)?|aliyuncs\.com)(:|\/|$)/.test(endpoint);
  const { region = env.AWS_REGION || env.AWS_DEFAULT_REGION, pathStyle } = address?.settings ?? {};
  return {
    endpoint,
    // A connection with a login of its own is not the profile's.
    region: region || (address?.user && !env.AWS_PROFILE ? USUAL_REGION : regionOfProfile()),
    followRegionRedirects: true,
    forcePathStyle: pathStyle === undefined ? !isHosted : pathStyle === 'true',
    credentials: address?.user
      ? { accessKeyId: address.user, secretAccessKey: address.password ?? '' }
      : undefined,
    // Other stores lack the checksums that S3 has added. Every part is sent with its signed SHA-256 all the same.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    requestHandler: { connectionTimeout: CONNECT_TIMEOUT_MS, socketTimeout: SILENCE_MS_MAX },
  };
}

const statusOf = (error: unknown): number | undefined =>
  (error as sdk.S3ServiceException).$metadata?.httpStatusCode;

const isNotImplemented = (error: unknown): boolean =>
  statusOf(error) === 501 || (error as Error).name === 'NotImplemented';

export class Bucket {
  readonly #client: sdk.S3Client;
  readonly #name: string;
  /** For the requests that a stop may end. */
  readonly #stoppable: { abortSignal: AbortSignal };

  constructor(name: string, connection: Connection | undefined, signal: AbortSignal) {
    if (name === '') throw jobError('an s3:// path starts with the name of a bucket');
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
    this.#client = new sdk.S3Client(settingsOf(connection));
    this.#name = name;
    this.#stoppable = { abortSignal: signal };
  }

  urlOf(key: string): string {
    return `s3://${this.#name}/${key}`;
  }

  list(prefix: string): Promise<StoredObject[]> {
    return this.#asking(prefix, async () => {
      const objects: StoredObject[] = [];
      const request = { Bucket: this.#name, Prefix: prefix };
      for await (const page of sdk.paginateListObjectsV2({ client: this.#client }, request, this.#stoppable))
        for (const { Key, Size, ETag } of page.Contents ?? [])
          objects.push({ key: Key!, size: Size!, tag: ETag! });
      // Consoles and Hadoop mark folders with empty objects.
      return objects.filter(
        ({ key, size }) => !key.endsWith('/') && !(size === 0 && key.endsWith('_$folder$')),
      );
    });
  }

  find(key: string): Promise<StoredObject | undefined> {
    return this.#asking(key, () =>
      this.#client.send(new sdk.HeadObjectCommand(this.#at(key)), this.#stoppable).then(
        ({ ContentLength, ETag }) => ({ key, size: ContentLength!, tag: ETag! }),
        (error: unknown) => (statusOf(error) === 404 ? undefined : Promise.reject(error)),
      ),
    );
  }

  /** Copies objects to files, in ranges side by side, and says whether whole. `onlyEnds` leaves out their middles. */
  async download(copies: { object: StoredObject; path: string }[], onlyEnds: boolean): Promise<boolean> {
    const all = copies.flatMap(({ object, path }) => {
      withFile(disk.create(path), (file) => disk.truncate(file, object.size));
      return Array.from({ length: Math.ceil(object.size / PART_BYTES) }, (_, part) => {
        const start = part * PART_BYTES;
        return { object, path, start, end: Math.min(object.size, start + PART_BYTES) };
      });
    });
    const ranges = all.filter(
      ({ object, start }) => !onlyEnds || start === 0 || start + 2 * PART_BYTES >= object.size,
    );
    await inLanes(ranges, 2 * LANES, ({ object, path, start, end }) =>
      this.#asking(object.key, async () => {
        const file = openFile(path, 'r+');
        try {
          for await (const [position, chunk] of this.#range(object, start, end))
            disk.write(file, chunk, position);
        } finally {
          closeFile(file);
        }
      }),
    );
    return ranges.length === all.length;
  }

  /** Sends a file in parts, which nobody sees until the upload is completed. With `isNew`, that fails if the object exists. */
  async upload(path: string, size: number, key: string, isNew: boolean): Promise<Upload> {
    const { UploadId } = await this.#asking(key, () =>
      this.#client.send(new sdk.CreateMultipartUploadCommand(this.#at(key)), this.#stoppable),
    );
    const upload = { ...this.#at(key), UploadId };
    const abort = async (): Promise<void> =>
      void (await this.#client.send(new sdk.AbortMultipartUploadCommand(upload)).catch(() => undefined));
    const partBytes = Math.max(PART_BYTES, Math.ceil(size / PARTS_MAX));
    const Parts: sdk.CompletedPart[] = Array.from({ length: Math.ceil(size / partBytes) || 1 }, () => ({}));
    await inLanes(Parts, LANES, async (part, index) => {
      const start = index * partBytes;
      const Body = withFile(openFile(path), (file) =>
        readBytes(file, Math.min(partBytes, size - start), start),
      );
      part.PartNumber = index + 1;
      const command = new sdk.UploadPartCommand({ ...upload, PartNumber: part.PartNumber, Body });
      part.ETag = (await this.#asking(key, () => this.#client.send(command, this.#stoppable))).ETag;
    }).catch((error: unknown) => abort().then(() => Promise.reject(error)));
    const finish = (IfNoneMatch?: string): Promise<unknown> =>
      this.#client.send(
        new sdk.CompleteMultipartUploadCommand({ ...upload, MultipartUpload: { Parts }, IfNoneMatch }),
      );
    const complete = async (): Promise<void> => {
      // Some stores refuse the condition, and others ignore it.
      if (isNew && (await this.find(key))) throw this.#changedMeanwhile(key);
      await this.#asking(key, () =>
        finish(isNew ? '*' : undefined).catch((error: unknown) =>
          isNew && isNotImplemented(error) ? finish() : Promise.reject(error),
        ),
      );
    };
    return { abort, complete };
  }

  remove(keys: string[]): Promise<void> {
    return inLanes(keys, LANES, async (key) => {
      await this.#asking(key, () => this.#client.send(new sdk.DeleteObjectCommand(this.#at(key))));
    });
  }

  close(): void {
    this.#client.destroy();
  }

  /** The SDK repeats a request until its answer starts. Where the body is then cut, the rest is asked for here. */
  async *#range({ key, tag }: StoredObject, start: number, end: number): AsyncGenerator<[number, Buffer]> {
    let cause: unknown = new Error('the answer was cut short');
    for (let tries = 0; start < end; tries++) {
      if (tries === FETCH_TRIES) throw cause;
      const request = { ...this.#at(key), Range: `bytes=${start}-${end - 1}`, IfMatch: tag };
      const { Body, ETag } = await this.#client.send(new sdk.GetObjectCommand(request), this.#stoppable);
      if (ETag?.replaceAll('"', '') !== tag.replaceAll('"', '')) throw changedError(this.urlOf(key));
      try {
        for await (const chunk of Body as AsyncIterable<Buffer>) {
          yield [start, chunk];
          start += chunk.length;
        }
      } catch (error) {
        cause = error;
      }
    }
    if (start > end)
      throw runError('the store sent more than was asked for', { at: { file: this.urlOf(key) } });
  }

  #changedMeanwhile(key: string): RestageError {
    return runError('another program changed the object meanwhile', { at: { file: this.urlOf(key) } });
  }

  #at(key: string): { Bucket: string; Key: string } {
    return { Bucket: this.#name, Key: key };
  }

  async #asking<Answer>(key: string, ask: () => Promise<Answer>): Promise<Answer> {
    try {
      return await ask();
    } catch (error) {
      if (this.#stoppable.abortSignal.aborted) throw stoppedError();
      if (error instanceof RestageError || (error as NodeJS.ErrnoException).path) throw asRestageError(error);
      const [status, { name, message }] = [statusOf(error), error as Error];
      if (status === undefined) throw new Unreachable(`s3://${this.#name}`, reasonOf(error));
      if (status === 412) throw this.#changedMeanwhile(key);
      const said = message.startsWith('Unknown') ? (status === 403 ? 'access is denied' : name) : message;
      throw runError(`the store answers ${status}: ${said}`, { at: { file: this.urlOf(key) } });
    }
  }
}
