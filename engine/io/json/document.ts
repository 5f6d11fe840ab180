// Finds the rows of a JSON document as it streams by. The library checks what stands around them, and a kernel cuts them apart.
import { amended, RestageError, runError, showValue } from '../../../config/diagnostics.ts';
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
import { Envelope } from './envelope.ts';

/** The words of assembly/json-rows.ts's Cutting. */
const [DEPTH, , LINES_OWED, , IS_BARE, CUTTING_WORDS] = Array(6).keys();
const OPEN_BRACKET = 0x5b;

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
        // Up to where the rows may start; and a line at a time, for the sake of messages.
        for (end = at + 1; end < chunk.length && chunk[end - 1] !== LF && chunk[end - 1] !== OPEN_BRACKET;)
          end++;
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
      path === '' ? 'the document itself (leave rows out)' : path,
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
          refuseKnownKind(chunk, input, 'a JSON document', { texts: ['xml', 'text'] });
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
