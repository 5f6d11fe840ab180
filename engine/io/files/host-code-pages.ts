// The EBCDIC code pages that only the host's iconv has. It is asked once for each one's table.
import { createRequire } from 'node:module';
import type * as ChildProcess from 'node:child_process';
import { jobError } from '../../../config/diagnostics.ts';

const SINGLE = [
  273, 277, 278, 280, 284, 285, 297, 870, 871, 875, 1025, 1026, 1140, 1141, 1142, 1143, 1144, 1145, 1146,
  1147, 1148, 1149,
];
/** Japanese, Korean and Chinese. Between the two shift bytes, a character takes two. */
const MIXED = [930, 933, 935, 937, 939, 1364, 1388, 1390, 1399];
export const [SHIFT_OUT, SHIFT_IN] = [0x0e, 0x0f];
const [LINE_FEED, FIRST_OF_TWO] = [0x25, 0x40];
const UNKNOWN = '\uFFFD';
const QUESTION_MARK = 0x6f;

/** Each character, by its byte or its two bytes. */
function charactersOf(page: number): Map<number, string> {
  const codes = [...Array(MIXED.includes(page) ? 0xff00 : 0x100).keys()].filter((code) =>
    code < 0x100
      ? ![LINE_FEED, SHIFT_OUT, SHIFT_IN].includes(code)
      : code >> 8 >= FIRST_OF_TWO && (code & 0xff) >= FIRST_OF_TWO,
  );
  const input = Buffer.from(
    codes.flatMap((code) =>
      code < 0x100 ? [code, LINE_FEED] : [SHIFT_OUT, code >> 8, code & 0xff, SHIFT_IN, LINE_FEED],
    ),
  );
  const { spawnSync } = createRequire(import.meta.url)('node:child_process') as typeof ChildProcess;
  const lines = spawnSync('iconv', ['-c', '-f', `IBM${page}`, '-t', 'UTF-8'], {
    input,
    encoding: 'utf8',
  }).stdout?.split('\n');
  if (lines?.length !== codes.length + 1)
    throw jobError(`IBM${page} needs the program iconv, with that code page`, {
      hint: "The GNU C library's has it. Red Hat packs it in glibc-gconv-extra.",
    });
  const known = codes.flatMap((code, at): [number, string][] => (lines[at] ? [[code, lines[at]]] : []));
  return new Map([...known, [LINE_FEED, '\n']]);
}

/** As iconv-lite wants a codec. */
class HostCodec {
  readonly #characters: Map<number, string>;
  readonly #codes: Map<string, number>;
  readonly #isMixed: boolean;

  constructor({ page }: { page: number }) {
    this.#characters = charactersOf(page);
    this.#codes = new Map([...this.#characters].reverse().map(([code, character]) => [character, code]));
    this.#isMixed = MIXED.includes(page);
  }

  createDecoder(): { write(bytes: Uint8Array): string; end(): string } {
    let [isShifted, first] = [false, 0];
    const end = (): string => (first === 0 ? '' : ((first = 0), UNKNOWN));
    const write = (bytes: Uint8Array): string => {
      let text = '';
      for (const byte of bytes) {
        if (this.#isMixed && (byte === SHIFT_OUT || byte === SHIFT_IN)) {
          text += end();
          isShifted = byte === SHIFT_OUT;
        } else if (!isShifted || byte < FIRST_OF_TWO) {
          // No pair has a control character, so one field that lacks its closing shift spoils no other.
          text += end() + (this.#characters.get(byte) ?? UNKNOWN);
          isShifted = false;
        } else if (first === 0) first = byte;
        else {
          text += this.#characters.get((first << 8) | byte) ?? UNKNOWN;
          first = 0;
        }
      }
      return text;
    };
    return { write, end };
  }

  createEncoder(): { write(text: string): Buffer; end(): undefined } {
    const write = (text: string): Buffer => {
      const bytes: number[] = [];
      let isShifted = false;
      for (const character of text) {
        const code = this.#codes.get(character) ?? QUESTION_MARK;
        const isDouble = code > 0xff;
        if (isDouble !== isShifted) bytes.push(isDouble ? SHIFT_OUT : SHIFT_IN);
        isShifted = isDouble;
        if (isShifted) bytes.push(code >> 8);
        bytes.push(code & 0xff);
      }
      return Buffer.from(isShifted ? [...bytes, SHIFT_IN] : bytes);
    };
    return { write, end: () => undefined };
  }
}

export const hostCodePages = (): [number: string, definition: object][] =>
  [...SINGLE, ...MIXED].map((page) => [String(page), { type: 'hostebcdic', page }]);

export const HOST_CODEC = { hostebcdic: HostCodec };
