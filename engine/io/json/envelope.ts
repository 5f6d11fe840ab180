import { createRequire } from 'node:module';
import type * as Json from '@streamparser/json';
import { runError } from '../../../config/diagnostics.ts';
import { formatBytes, limits } from '../../../config/limits.ts';
import { sameName } from '../../../config/schema.ts';

const SHOWN_ARRAYS_MAX = 8;

/** Follows the text around the rows. */
export class Envelope {
  /** Set when the array of rows has just opened. */
  isAtRows = false;
  hasRows = false;
  readonly arrays = new Set<string>();
  readonly #tokenizer: Json.Tokenizer;
  readonly #parser: Json.TokenParser;
  /** The name of the member that each open object is at. An array has none. */
  readonly #names: (string | undefined)[] = [];
  #unbroken = 0;

  /** `onMember` is told each member's name, and the path of its object. */
  constructor(path: string | undefined, onMember?: (name: string, within: string) => void) {
    const { Tokenizer, TokenParser, TokenType } = createRequire(import.meta.url)(
      '#bundles/@streamparser/json',
    ) as typeof Json;
    // An empty separator lets documents follow each other, and no path has a value to keep.
    this.#tokenizer = new Tokenizer({ separator: '', stringBufferSize: 64 * 1024 });
    this.#parser = new TokenParser({ separator: '', paths: ['$.\0'], keepStack: false });
    this.#parser.onValue = () => undefined;
    const isAtPath = (): boolean => path !== undefined && sameName(this.#path, path);
    let last: unknown;
    this.#tokenizer.onToken = (parsed) => {
      const { token, value } = parsed;
      this.#parser.write(parsed);
      this.#unbroken = 0;
      if (token === TokenType.COLON) {
        this.#names[this.#names.length - 1] = undefined;
        onMember?.(last as string, this.#path);
        this.#names[this.#names.length - 1] = last as string;
      } else if (token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET) this.#names.pop();
      else if (token === TokenType.NULL) this.hasRows ||= isAtPath();
      else if (token === TokenType.LEFT_BRACKET) {
        this.hasRows = (this.isAtRows = isAtPath()) || this.hasRows;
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
