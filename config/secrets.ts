import { amended, jobError, type Position, type RestageError } from './diagnostics.ts';
import type { BoundValue, Declaration, ParameterValue } from './parameters.ts';

export const HIDDEN = '********';

export function secretArgumentError(at?: Position): Error {
  return jobError("a secret cannot be among a command's arguments, which anyone on the machine can see", {
    at,
    hint: 'Hand it over in the environment: a command step has the setting env.',
  });
}

export function shownKeyError({ name = '$MASK_KEY', at }: Partial<Declaration> = {}): Error {
  return jobError('the key of HMAC is a parameter that is not a secret, so the run history would show it', {
    at,
    hint: `Declare it as in ${name}: {secret: true}.`,
  });
}

/** The values that must not be shown or stored, and the means of keeping them out. */
export class Secrets {
  #spellings: string[] = [];

  add(value: string): void {
    // Messages show a value quoted, and cut short if it is long.
    const own = [value, JSON.stringify(value).slice(1, -1), encodeURIComponent(value), value.slice(0, 40)];
    // A database's message may show it as SQL has it.
    own.push(value.replaceAll("'", "''"), value.replaceAll('"', '""'));
    const lines = value
      .split('\n')
      .map((line) => line.trim())
      .filter((line) => line.length > 3);
    this.#spellings = [...new Set([...this.#spellings, ...own, ...lines])]
      .filter(Boolean)
      .sort((a, b) => b.length - a.length);
  }

  isIn(text: string): boolean {
    return this.#spellings.some((spelling) => text.includes(spelling));
  }

  hide(text: string): string {
    return this.#spellings.reduce((rest, spelling) => rest.replaceAll(spelling, HIDDEN), text);
  }

  /** Hides them in a path, so that `unmask` can put them back for a run that has the same secrets. */
  mask(path: string): string {
    const spelt = new RegExp(
      this.#spellings.map((spelling) => spelling.replace(/\W/g, '\\$&')).join('|') || '(?!)',
      'g',
    );
    return path.replace(spelt, (spelling) => `\0${this.#spellings.indexOf(spelling)}\0`);
  }

  unmask(path: string): string {
    return path
      .split('\0')
      .map((piece, index) => (index % 2 === 0 ? piece : this.#spellings[Number(piece)]))
      .join('');
  }

  hideAll(values: Iterable<[string, BoundValue]>): Record<string, ParameterValue> {
    const hidden = (value: BoundValue): ParameterValue =>
      Array.isArray(value) ? value.map((item) => this.hide(String(item))) : this.hide(String(value));
    return Object.fromEntries([...values].map(([name, value]) => [name, hidden(value)]));
  }

  hideInError(error: RestageError): RestageError {
    return amended(error, ({ message, hint, at }) => ({
      message: this.hide(message),
      hint: hint && this.hide(hint),
      at: at && { ...at, file: this.hide(at.file) },
    }));
  }
}
