// Compiles the codes of Iconv and Oconv.
import { jobError, showValue } from '../../../config/diagnostics.ts';
import { type Code, VALUE_MARK } from './code.ts';
import { dateCode } from './date-code.ts';
import { amountCode, baseCode } from './number-codes.ts';
import { timeCode } from './time-code.ts';

export const Status = { fine: 0, badData: 1, badCode: 2, doubtful: 3 } as const;

export type Conversion = (text: string) => { text: string; status: number };

const CHARACTER_CODES: Record<string, ((text: string) => string) | undefined> = {
  MCU: (text) => text.toUpperCase(),
  MCL: (text) => text.toLowerCase(),
  MCT: (text) => text.toLowerCase().replace(/(?<!\S)\p{L}/gu, (letter) => letter.toUpperCase()),
  MCN: (text) => text.replace(/\D+/g, ''),
  MCA: (text) => text.replace(/\P{L}+/gu, ''),
  'MC/N': (text) => text.replace(/\d+/g, ''),
  'MC/A': (text) => text.replace(/\p{L}+/gu, ''),
  MCP: (text) => text.replace(/\p{Cc}/gu, '.'),
};

function codeNamed(code: string, thisYear: number): Code | undefined {
  const change = CHARACTER_CODES[code.toUpperCase()];
  if (change) return { input: change, output: change };
  return dateCode(code, thisYear) ?? timeCode(code) ?? amountCode(code) ?? baseCode(code);
}

export function isKnownChain(chain: string): boolean {
  return chain.split(VALUE_MARK).every((code) => codeNamed(code, 1));
}

/** On bad data, input gives '' and output gives back what it was given. `thisYear` is for dates that have none. */
export function compileChain(chain: string, direction: keyof Code, thisYear: number): Conversion {
  const steps = chain.split(VALUE_MARK).map((code) => {
    const known = codeNamed(code, thisYear);
    if (known) return known[direction];
    throw jobError(`there is no conversion code ${showValue(code)}`, {
      hint: 'Codes start with D, MT, MD, MX, MO, MB or MC, as in D-YMD[4,2,2], MTS, MD2 or MCU.',
    });
  });
  return (given) => {
    let text = given;
    let status: number = Status.fine;
    for (let index = 0; index < steps.length && text !== ''; index++) {
      const result = steps[index](text);
      if (result === undefined) return { text: direction === 'input' ? '' : given, status: Status.badData };
      if (typeof result !== 'string') status = Status.doubtful;
      text = typeof result === 'string' ? result : result.doubtful;
    }
    return { text, status };
  };
}
