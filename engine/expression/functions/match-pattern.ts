// The patterns of Matches and MatchField. Nothing backtracks: the time is the text's length times the pattern's.
import { limits } from '../../../config/limits.ts';
import { u8 } from '../../../partitions/kernels/heap.ts';
import { BadValue } from '../../../partitions/values/bad-value.ts';
import { VALUE_MARK } from '../../../partitions/values/codes/code.ts';

interface Piece {
  /** A class of characters, or L for a literal. */
  kind: string;
  literal: number[];
  least: number;
  most: number;
  isNegated: boolean;
}

const COUNTED = String.raw`(?<!\d)(\d{1,9})(?:-(\d{1,9}))?([XAN])`;
const PIECE = new RegExp(String.raw`(~?)(?:${COUNTED}|(\.\.\.)|'([^']*)'|"([^"]*)"|(.))`, 'gisu');
const LETTER = /\p{L}/u;
const NOWHERE = 0x7fffffff;
const UNBOUNDED = 2 ** 30;

function piecesOf(pattern: string): Piece[] {
  const pieces: Piece[] = [];
  let unquoted: Piece | undefined;
  for (const [, tilde, least, most, kind, dots, single, double, bare] of pattern.matchAll(PIECE)) {
    const literal = Array.from(single ?? double ?? bare ?? '', (character) => character.codePointAt(0)!);
    if (bare && unquoted && !tilde) {
      unquoted.least = unquoted.most = unquoted.literal.push(literal[0]);
      continue;
    }
    const piece = {
      kind: 'L',
      literal,
      least: literal.length,
      most: literal.length,
      isNegated: tilde !== '',
    };
    if (kind || dots) {
      piece.kind = kind?.toUpperCase() ?? 'X';
      piece.least = Number(least ?? 0);
      piece.most = most ? Number(most) : piece.least || UNBOUNDED;
    }
    pieces.push(piece);
    unquoted = bare ? piece : undefined;
  }
  return pieces;
}

/** The code points of the text that is being matched, and their number. */
let codes = new Int32Array(256);
let size = 0;
let table = new Int32Array(1024);

function decode(at: number, end: number): void {
  if (codes.length < end - at) codes = new Int32Array(end - at);
  for (size = 0; at < end; size++) {
    let code = u8[at++];
    const following = Math.clz32(~code << 24) - 1;
    if (following > 0) code &= 63 >> following;
    for (let index = 0; index < following; index++) code = (code << 6) | (u8[at++] & 63);
    codes[size] = code;
  }
}

function isOfKind(kind: string, code: number): boolean {
  if (kind === 'N') return code >= 48 && code <= 57;
  if (kind === 'X') return true;
  return code < 128 ? ((code | 32) - 97) >>> 0 < 26 : LETTER.test(String.fromCodePoint(code));
}

/** How many characters in a row match a piece, starting at `at`, and no more than the piece can take. */
function runAt({ kind, literal, most }: Piece, at: number): number {
  const room = Math.min(most, size - at);
  let run = 0;
  if (kind === 'L') while (run < room && codes[at + run] === literal[run]) run++;
  else while (run < room && isOfKind(kind, codes[at + run])) run++;
  return run;
}

/** The fewest and the most characters that a piece can take, where `run` of them match it. */
const fewestTaken = (piece: Piece, run: number): number =>
  piece.isNegated ? Math.max(piece.least, run + 1) : piece.least;
const mostTaken = (piece: Piece, run: number): number =>
  piece.isNegated ? piece.most : Math.min(piece.most, run);

class Alternative {
  readonly #pieces: Piece[];
  readonly #least: number;
  readonly #most: number;

  constructor(pattern: string) {
    this.#pieces = piecesOf(pattern);
    this.#least = this.#pieces.reduce((sum, { least }) => sum + least, 0);
    this.#most = this.#pieces.reduce((sum, { most }) => sum + most, 0);
  }

  matches(): boolean {
    if (size < this.#least || size > this.#most) return false;
    return this.#matchesGreedily() || (this.#least < this.#most && this.#fillTable(2));
  }

  /** Lets each piece take all that it can, which settles most texts, and all where the lengths are fixed. */
  #matchesGreedily(): boolean {
    let at = 0;
    for (const piece of this.#pieces) {
      const run = runAt(piece, at);
      const taken = Math.min(mostTaken(piece, run), size - at);
      if (taken < fewestTaken(piece, run)) return false;
      at += taken;
    }
    return at === size;
  }

  /** The characters that a piece takes of a text that matches. X takes as few as it can, and A and N as many. */
  span(wanted: number): [from: number, to: number] {
    const pieces = this.#pieces;
    if (wanted >= pieces.length) return [0, 0];
    if (pieces.length * size > limits.matchFieldCellsMax)
      throw new BadValue('the text is too long for MatchField with this pattern');
    this.#fillTable(pieces.length + 1);
    let [from, to] = [0, 0];
    for (let index = 0; index <= wanted; index++) {
      const [piece, next] = [pieces[index], (index + 1) * (size + 1)];
      from = to;
      const run = runAt(piece, from);
      if (piece.kind === 'X' || piece.isNegated) to = table[next + from + fewestTaken(piece, run)];
      else for (to = from + run; table[next + to] !== to;) to--;
    }
    return [from, to];
  }

  /**
   * Works from the last piece to the first. A piece's row gives, for each place, the first from there on at which
   * it and the pieces after it match the rest of the text. Rows are used in turn, so two do for a yes or no.
   */
  #fillTable(rows: number): boolean {
    const [pieces, width] = [this.#pieces, size + 1];
    if (table.length < rows * width) table = new Int32Array(rows * width);
    let next = (pieces.length % rows) * width;
    for (let at = 0; at < width; at++) table[next + at] = size;
    for (let index = pieces.length - 1; index >= 0; index--) {
      const [piece, row] = [pieces[index], (index % rows) * width];
      for (let at = size, run = 0, first = NOWHERE; at >= 0; at--) {
        if (piece.kind === 'L') run = runAt(piece, at);
        else run = at < size && isOfKind(piece.kind, codes[at]) ? run + 1 : 0;
        const nearest = at + fewestTaken(piece, run);
        if (nearest <= size && table[next + nearest] <= at + mostTaken(piece, run)) first = at;
        table[row + at] = first;
      }
      next = row;
    }
    return table[0] === 0;
  }
}

export class MatchPattern {
  readonly #alternatives: Alternative[];

  constructor(pattern: string) {
    this.#alternatives = pattern.split(VALUE_MARK).map((alternative) => new Alternative(alternative));
  }

  /** The first alternative that the whole text matches. It serves until the next call. */
  match(start: number, end: number): Pick<Alternative, 'span'> | undefined {
    decode(start, end);
    for (const alternative of this.#alternatives) if (alternative.matches()) return alternative;
    return undefined;
  }
}
