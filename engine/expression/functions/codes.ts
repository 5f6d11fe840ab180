// The conversions of DataStage's server jobs, in which every value is text.
import { jobError, showValue } from '../../../config/diagnostics.ts';
import { dateOf, partsOf } from '../../../partitions/values/calendar.ts';
import {
  compileChain,
  type Conversion,
  isKnownChain,
  Status,
} from '../../../partitions/values/codes/chain.ts';
import { compileJustification } from '../../../partitions/values/codes/justify.ts';
import { type CallSite, define, type Expander, internal } from '../definition.ts';
import { constant, type Expression } from '../expression.ts';

const INTERNAL_PARAMS = 's: string, code: format, direction: const, year: const';

function conversion([value, code]: Expression[], direction: string, expander: Expander): Expression {
  const year = constant(String(partsOf(dateOf(expander.now)).year));
  return expander.call('.convert', value, code, constant(direction), year);
}

function compiled({ constants: [code, direction, year] }: CallSite): Conversion {
  return compileChain(code!, direction === 'I' ? 'input' : 'output', Number(year));
}

export const codeFunctions = [
  define('Iconv(s: string, code: format): string', {
    summary:
      "Reads text by a conversion code, and gives the internal value as text: a day number, seconds or a whole amount. Bad data gives ''.",
    examples: {
      "Iconv('02-23-85', 'D')": '6264',
      "Iconv('30/9/67', 'DE')": '-92',
      "Iconv('02:46', 'MT')": '9960',
      "Iconv('$9,876.54', 'MD2')": '987654',
      "Iconv('soon', 'D')": '',
    },
    expand: ({ args }, expander) => conversion(args, 'I', expander),
  }),
  define('Oconv(x: string, code: format): string', {
    summary: 'Writes an internal value by a conversion code. Bad data comes back as it is.',
    examples: {
      "Oconv(9166, 'D2')": '03 FEB 93',
      "Oconv(9166, 'D-YMD[4,2,2]')": '1993-02-03',
      "Oconv(10000, 'MTHS')": '02:46:40am',
      "Oconv(987654, 'MD2,$')": '$9,876.54',
      "Oconv(9166, 'DWA' : @VM : 'MCT')": 'Wednesday',
      "Oconv('soon', 'D')": 'soon',
    },
    expand: ({ args }, expander) => conversion(args, 'O', expander),
  }),
  define('Conversion(s: string, code: format, direction: const): string', {
    summary: "Iconv where the direction is 'I', and Oconv where it is 'O'.",
    examples: { "Conversion('1024', 'MX', 'O')": '400', "Conversion('400', 'MX', 'I')": '1024' },
    expand({ args, constants: [, direction] }, expander) {
      if (/^[IO]$/i.test(direction!)) return conversion(args, direction!.toUpperCase(), expander);
      throw jobError(`the direction of Conversion is 'I' or 'O', not ${showValue(direction!)}`);
    },
  }),
  internal(`.convert(${INTERNAL_PARAMS}): string`, {
    safe: true,
    bind(site) {
      const convert = compiled(site);
      return (text: string) => convert(text).text;
    },
  }),
  define('Status(conversion?: any): int', {
    summary:
      'How the call of Iconv, Oconv or Conversion inside it goes: 0 fine, 1 bad data, 2 bad code, 3 doubtful. It needs that call.',
    examples: {
      "Status(Iconv('4-30-93', 'D'))": '0',
      "Status(Iconv('soon', 'D'))": '1',
      "Status(Iconv('4-31-93', 'D'))": '3',
    },
    expand({ args: [call] }, expander) {
      if (call?.kind === 'call' && call.name === '.convert') return expander.call('.status', ...call.args);
      throw jobError('Status needs the call of Iconv, Oconv or Conversion that it is to tell of', {
        hint: "Columns are computed one at a time, so there is no latest conversion. Write Status(Iconv(x, 'D')).",
      });
    },
  }),
  internal(`.status(${INTERNAL_PARAMS}): int`, {
    safe: true,
    bind(site) {
      if (!isKnownChain(site.constants[0]!)) return () => Status.badCode;
      const convert = compiled(site);
      return (text: string) => convert(text).status;
    },
  }),
  define('Fmt(x: string, format: format): string', {
    summary:
      'Pads, rounds and masks. The format is `[width][fill]L|R|T[decimals][mask]`; a width never cuts, but a mask does.',
    examples: {
      "Fmt(1234567890, '%%%%-%%%%-%%%%-%%%%')": '1234-5678-9000-0000',
      [`Fmt(42, "5'0'R")`]: '00042',
      "Fmt(42, 'R%5')": '00042',
      "Fmt(3.14159, 'R2')": '3.14',
    },
    safe: true,
    bind: ({ constants: [format] }) => compileJustification(format!),
  }),
];
