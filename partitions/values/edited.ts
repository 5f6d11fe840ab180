// Numbers as COBOL's edited pictures show them, such as $$,$$9.99CR. The decimal mark is a point.
import { digitPlaces } from '../../config/copybook/storage.ts';
import { OVERPUNCHED } from './binary.ts';
import { exact, type Exact, magnitude } from './exact.ts';

const SHOWN = /^[ *$]*([-+]?)[ $]*([\d,]*)(?:\.(\d*))? *([-+]|CR|DB)? *$/;

export class EditedPicture {
  readonly #symbols: string[];
  readonly #holdsDigit: boolean[];
  readonly #digits: number;
  readonly #scale: number;
  readonly #isOverpunched: boolean;
  /** Whether a zero shows no digit. */
  readonly hidesZero: boolean;

  constructor(picture: string, scale: number, isBlankWhenZero = false) {
    this.#isOverpunched = picture.startsWith('S');
    this.#symbols = [...picture.replace('S', '')];
    this.#holdsDigit = digitPlaces(this.#symbols.join(''));
    this.#digits = this.#holdsDigit.filter(Boolean).length;
    this.#scale = scale;
    this.hidesZero = isBlankWhenZero || !picture.includes('9');
  }

  /** NaN for text that is no number of this picture. */
  read(text: string): Exact {
    if (/^[ *.]*$/.test(text)) return this.hidesZero ? 0 : NaN;
    const shown = this.#symbols.filter((symbol) => symbol !== 'V');
    const isInserted = (at: number): boolean =>
      '0/'.includes(shown[at]) || (shown[at] === 'B' && shown[at - 1] !== 'D');
    let bare = [...text].filter((own, at) => !isInserted(at) || !' 0/*'.includes(own)).join('');
    const punched = this.#isOverpunched ? OVERPUNCHED.indexOf(bare.at(-1)!) : -1;
    if (punched >= 0) bare = `${bare.slice(0, -1)}${punched % 10}${punched < 10 ? '' : '-'}`;
    const [, before, whole = '', fraction, after] = SHOWN.exec(bare.replace(/^([-+])\$?\*+/, '$1')) ?? [];
    const hasPoint = shown.includes('.');
    const digits = whole.replaceAll(',', '') + (hasPoint ? (fraction ?? '').padEnd(this.#scale, '0') : '');
    if (!/\d/.test(whole + (fraction ?? '')) || hasPoint !== (fraction !== undefined)) return NaN;
    if ((before && after) || (fraction?.length ?? 0) > this.#scale) return NaN;
    return exact(BigInt(digits) * (/[-CD]/.test(before + (after ?? '')) ? -1n : 1n));
  }

  /** The value must fit. */
  write(value: Exact): string {
    const symbols = this.#symbols;
    const fill = symbols.includes('*') ? '*' : ' ';
    if (value === 0 && this.hidesZero)
      return symbols
        .join('')
        .replace('V', '')
        .replace(fill === '*' ? /[^.]/g : /./g, fill);
    const digits = [...String(magnitude(value)).padStart(this.#digits, '0')];
    const signOf = (symbol: string): string =>
      symbol === '$' ? symbol : value < 0 ? '-' : symbol === '+' ? '+' : ' ';
    const floating = symbols.find((symbol, at) => this.#holdsDigit[at] && '+-$'.includes(symbol));
    let [text, isLeading] = ['', true];
    symbols.forEach((symbol, at) => {
      const digit = this.#holdsDigit[at] ? digits.shift()! : undefined;
      if (isLeading && ('9.V'.includes(symbol) || (digit ?? '0') !== '0')) {
        if (floating) text = text.slice(0, -1) + signOf(floating);
        isLeading = false;
      }
      const isSuppressed =
        isLeading && (digit || symbol === floating || (',B0/'.includes(symbol) && text.endsWith(fill)));
      if (isSuppressed) text += fill;
      else if (digit) text += digit;
      else if ('+-$'.includes(symbol)) text += signOf(symbol);
      else if ('CRD'.includes(symbol) || symbols[at - 1] === 'D') text += value < 0 ? symbol : ' ';
      else text += symbol === 'B' ? ' ' : symbol === 'V' ? '' : symbol;
    });
    if (!this.#isOverpunched) return text;
    return text.slice(0, -1) + OVERPUNCHED[Number(text.at(-1)) + (value < 0 ? 10 : 0)];
  }
}
