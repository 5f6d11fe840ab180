// Finds the rows of a JSON document as it streams by. The library checks what stands around them, and a kernel cuts them apart.
import { createRequire } from 'node:module';
import type * as Json from '@streamparser/json';
import { amended, RestageError, runError, showValue } from '../../../config/diagnostics.ts';
import { formatBytes, limits } from '../../../config/limits.ts';
import { sameName } from '../../../config/schema.ts';
import {
  allocateZeroed,
  i32,
  inScope,
  releaseScope,
  type Scope,
  u8,
} from '../../../partitions/kernels/heap.ts';
import { kernels } from '../../../partitions/kernels/kernels.ts';
import { RESULT_END } from '../../../partitions/kernels/layout.ts';
import { Region } from '../../../partitions/kernels/region.ts';
import { BOM, refuseKnownKind, refuseOtherKinds } from '../files/file-kind.ts';
import type { InputFile } from '../files/input-file.ts';
import { LF } from '../files/lines.ts';

/** The words of assembly/json-rows.ts's Cutting. */
const [DEPTH, , LINES_OWED, , IS_BARE, CUTTING_WORDS] = Array(6).keys();
const OPEN_BRACKET = 0x5b;
const SHOWN_ARRAYS_MAX = 8;

/** Follows the text around the rows. */
class Envelope {
  /** Set when the array of rows has just opened. */
  isAtRows = false;
  hasRows = false;
  readonly arrays = new Set<string>();
  readonly #tokenizer: Json.Tokenizer;
  readonly #parser: Json.TokenParser;
  /** The name of the member that each open object is at. An array has none. */
  readonly #names: (string | undefined)[] = [];
  #unbroken = 0;

  constructor(path: string) {
    const { Tokenizer, TokenParser, TokenType } = createRequire(import.meta.url)(
      '#bundles/@streamparser/json',
    ) as typeof Json;
    // An empty separator lets documents follow each other, and no path has a value to keep.
    this.#tokenizer = new Tokenizer({ separator: '', stringBufferSize: 64 * 1024 });
    this.#parser = new TokenParser({ separator: '', paths: ['$.\0'], keepStack: false });
    this.#parser.onValue = () => undefined;
    let last: unknown;
    this.#tokenizer.onToken = (parsed) => {
      const { token, value } = parsed;
      this.#parser.write(parsed);
      this.#unbroken = 0;
      if (token === TokenType.COLON) this.#names[this.#names.length - 1] = last as string;
      else if (token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET) this.#names.pop();
      else if (token === TokenType.NULL) this.hasRows ||= sameName(this.#path, path);
      else if (token === TokenType.LEFT_BRACKET) {
        this.hasRows = (this.isAtRows = sameName(this.#path, path)) || this.hasRows;
        if (this.arrays.size < SHOWN_ARRAYS_MAX) this.arrays.add(this.#path);
      }
      if (
        (token === TokenType.LEFT_BRACE || token === TokenType.LEFT_BRACKET) &&
        this.#names.push(undefined) > limits.documentDepthMax
      )
        throw runError(`a document may be at most ${limits.documentDepthMax} levels deep around its rows`);
      last = value;
    };
  }

  get #path(): string {
    return this.#names.filter((name) => name !== undefined).join('.');
  }

  write(bytes: Uint8Array): void {
    if ((this.#unbroken += bytes.length) > limits.recordBytesMax)
      throw runError(`a value may have at most ${formatBytes(limits.recordBytesMax)}`);
    this.#tokenizer.write(bytes);
  }

  get isOpen(): boolean {
    return this.#names.length > 0;
  }
}

class DocumentCutter {
  line = 1;
  readonly #path?: string;
  readonly #state = allocateZeroed(4 * CUTTING_WORDS) >> 2;
  readonly #in = new Region();
  readonly #out = new Region();
  #envelope?: Envelope;

  constructor(path?: string) {
    this.#path = path?.replace(/^\$\.?|\[\*?\]/g, '');
  }

  *cut(chunk: Buffer): Generator<Uint8Array> {
    const [state, start] = [this.#state, this.#in.reserve(chunk.length)];
    u8.set(chunk, start);
    if (!this.#envelope && !i32[state + IS_BARE]) {
      const first = chunk.find((byte) => byte > 32);
      if (this.#path !== undefined || first === OPEN_BRACKET) this.#envelope = new Envelope(this.#path ?? '');
      else if (first !== undefined) i32[state + IS_BARE] = 1;
    }
    for (let at = 0, end; at < chunk.length; at = end) {
      const isInRows = this.#envelope?.isAtRows ?? true;
      if (isInRows) {
        const out = this.#out.reserve(2 * chunk.length + Math.max(0, i32[state + LINES_OWED]));
        end = kernels.cutRows(start + at, start + chunk.length, 4 * state, out) - start;
        yield u8.slice(out, i32[RESULT_END]);
        if (end < chunk.length && this.#envelope) this.#envelope.isAtRows = false;
        else if (end < chunk.length)
          throw runError('this is not JSON: a bracket closes that was never opened');
      } else {
        // A line at a time, for the sake of messages.
        end = Math.min(
          kernels.findByte(start + at, kernels.findByte(start + at, start + chunk.length, LF), OPEN_BRACKET) +
            1 -
            start,
          chunk.length,
        );
        this.#envelope!.write(chunk.subarray(at, end));
      }
      const lines = kernels.countByte(start + at, start + end, LF);
      this.line += lines;
      if (!isInRows) i32[state + LINES_OWED] += lines;
    }
  }

  end(): void {
    if (this.#envelope?.isOpen || i32[this.#state + DEPTH] > 0)
      throw runError('the document ends too soon', {
        hint: 'The delivery may be cut short, or a quote or a bracket is not closed.',
      });
    if (!this.#envelope && !i32[this.#state + IS_BARE])
      throw runError('the file is empty, so it is no JSON document');
    if (this.#envelope?.hasRows !== false) return;
    const arrays = [...this.#envelope.arrays].map((path) =>
      path === '' ? 'the document itself, with no rows' : path,
    );
    throw runError(`the document has no array ${showValue(this.#path!)}`, {
      hint: arrays.length > 0 ? `Its arrays are: ${arrays.join(', ')}` : undefined,
    });
  }
}

/**
 * Gives each member of the array at a path on a line of its own: that on which it starts, or else the next that is free.
 * With no path, the rows are those of the document's own array, or its objects.
 */
export async function* linesOfDocument(
  input: InputFile,
  path: string | undefined,
  signal: AbortSignal,
): AsyncGenerator<Uint8Array> {
  const scope: Scope = new Set();
  const cutter = inScope(scope, () => new DocumentCutter(path));
  let isFirst = true;
  try {
    for await (const chunk of input.chunks(signal)) {
      if (isFirst) {
        refuseOtherKinds(chunk, input, 'save it as UTF-8');
        if (!/^\s*([[{]|$)/.test(chunk.toString('utf8', 0, 100)))
          refuseKnownKind(chunk, input.name, 'a JSON document', { texts: ['xml', 'text'] });
      }
      yield* cutter.cut(
        isFirst && chunk.subarray(0, BOM.length).equals(BOM) ? chunk.subarray(BOM.length) : chunk,
      );
      isFirst = false;
    }
    cutter.end();
  } catch (error) {
    const at = { file: input.name, line: cutter.line };
    if (!(error instanceof RestageError))
      throw runError(
        `this is not JSON: ${(error as Error).message.replace(/ (at position|in state) .*/, '')}`,
        { at },
      );
    throw amended(error, (own) => ({ at: own.at ?? at }));
  } finally {
    releaseScope(scope);
  }
}
