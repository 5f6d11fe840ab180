// The formats of Fmt: [width][fill]L|R|T[decimals][options][mask], or a mask alone.
import { jobError, showValue } from '../../../config/diagnostics.ts';
import { limits } from '../../../config/limits.ts';
import { amountWriter } from './number-codes.ts';

const FORMAT = /^(?:(\d*)(?:'(.)'|"(.)"|([^\dLRT]))?([LRT])(?:(\d)([,$Z]*))?)?(.*)$/su;
const MASK_PIECE = /([#%*])(\d*)|\\?(.)/gsu;
const FILLS: Record<string, string> = { '#': ' ', '%': '0', '*': '*' };

/** Literal text, or places for so many characters and what fills those that stay empty. */
type MaskPiece = { literal: string } | { places: number; fill: string };

const charactersOf = (text: string): string | string[] => (/[\ud800-\udfff]/.test(text) ? [...text] : text);

function masked(text: string, mask: MaskPiece[], places: number, toRight: boolean): string {
  const characters = charactersOf(text);
  let at = toRight ? characters.length - places : 0;
  let result = '';
  for (const piece of mask) {
    if ('literal' in piece) result += piece.literal;
    else for (let place = 0; place < piece.places; place++) result += characters[at++] ?? piece.fill;
  }
  return result;
}

export function compileJustification(format: string): (text: string) => string {
  const [, width = '', single, double, bare, side, decimals, options, maskText] = FORMAT.exec(format)!;
  const mask = [...maskText.matchAll(MASK_PIECE)].map(([, mark, count, literal]): MaskPiece =>
    mark ? { places: Number(count || 1), fill: FILLS[mark] } : { literal },
  );
  const places = mask.reduce((sum, piece) => sum + ('places' in piece ? piece.places : 0), 0);
  if (places === 0 && (mask.length > 0 || !side)) {
    throw jobError(`${showValue(format)} is not a format of Fmt`, {
      hint: `It is [width][fill]L|R|T[decimals][mask], as in 10R2, 5'0'R or L###-####.`,
    });
  }
  if (Math.max(places, Number(width)) > limits.recordBytesMax)
    throw jobError(`the format ${showValue(format)} is wider than a record may be`);
  const [fill, toRight, least] = [single ?? double ?? bare ?? ' ', side === 'R', Number(width)];
  const writeAmount = decimals ? amountWriter(Number(decimals), 0, options) : undefined;
  return (given) => {
    const amount = writeAmount?.(given) ?? given;
    const text = places > 0 ? masked(amount, mask, places, toRight) : amount;
    const padding = least > 0 ? fill.repeat(Math.max(0, least - charactersOf(text).length)) : '';
    return toRight ? padding + text : text + padding;
  };
}
