import { createRequire } from 'node:module';
import type * as Re2 from 're2js';
import { jobError, showValue } from '../../../config/diagnostics.ts';
import { define, internal } from '../definition.ts';
import { BOOLEAN, constant } from '../expression.ts';
import { requireTextSize, slice } from '../text-space.ts';
import { skipForward } from './characters.ts';
import { MatchPattern } from './match-pattern.ts';

/** JavaScript's own expressions backtrack, and nothing could stop a task that is stuck in one. */
function compileRegex(pattern: string): Re2.RE2JS {
  const { RE2JS } = createRequire(import.meta.url)('#bundles/re2js') as typeof Re2;
  try {
    return RE2JS.compile(pattern);
  } catch (error) {
    throw jobError(`${showValue(pattern)} is not a regular expression: ${(error as Error).message}`, {
      hint: "The syntax is RE2's, which has no back-references and no look-around.",
    });
  }
}

function replacer(regex: Re2.RE2JS): (text: string, replacement: string) => string {
  const groups = regex.groupCount();
  return (text, replacement) => {
    const matcher = regex.matcher(text);
    const fillIn = (whole: string, name: string): string =>
      name === '$' ? name : Number(name) <= groups ? (matcher.group(Number(name)) ?? '') : whole;
    const isPlain = !replacement.includes('$');
    let [result, at] = ['', 0];
    for (; matcher.find(); at = matcher.end()) {
      result +=
        text.slice(at, matcher.start()) + (isPlain ? replacement : replacement.replace(/\$([$\d])/g, fillIn));
      requireTextSize(result.length);
    }
    return result + text.slice(at);
  };
}

export const patternFunctions = [
  define('Matches(s: bytes, pattern: format): test', {
    summary:
      'Written `s Matches pattern`. Whether all of s fits pieces such as 3N (digits), 2A (letters), 0X (anything) and quoted text. A null gives 0.',
    examples: {
      [`'0571-8866' Matches "4N'-'0N"`]: '1',
      [`'AB55555' Matches "'A'~'X'5N"`]: '1',
      [`'AX55555' Matches "'A'~'X'5N"`]: '0',
      [`'A55555' Matches "'A'~'X'5N"`]: '0',
      "'abc' Matches '3N' : @VM : '3A'": '1',
      "SetNull() Matches '0X'": '0',
    },
    expand: ({ args }, expander) =>
      expander.call('NullToValue', expander.call('.matches', ...args), constant('0', BOOLEAN)),
  }),
  internal('.matches(s: bytes, pattern: format): test', {
    safe: true,
    bind({ constants: [text] }) {
      const pattern = new MatchPattern(text!);
      return (start: number, end: number) => pattern.match(start, end) !== undefined;
    },
  }),
  define('MatchField(s: bytes, pattern: format, n: int): bytes', {
    summary: "The part of s that the nth piece of a Matches pattern takes; '' if s does not match.",
    examples: {
      "MatchField('AA123BBB9', '2A0N3A0N', 3)": 'BBB',
      "MatchField('XYZ123AB', '3X3N', 1)": '',
      "MatchField('XYZ123AB', '3X3N0X', 1)": 'XYZ',
    },
    bind({ constants: [text] }) {
      const pattern = new MatchPattern(text!);
      return (start: number, end: number, nth: number) => {
        const [from, to] = pattern.match(start, end)?.span(Math.max(nth, 1) - 1) ?? [0, 0];
        const first = skipForward(start, end, from);
        return slice(first, skipForward(first, end, to - from));
      };
    },
  }),
  define('RegexMatch(s: string, regex: format): test', {
    summary: "Whether all of s matches a regular expression, in RE2's syntax.",
    examples: { "RegexMatch('AB-123', '[A-Z]+-\\d+')": '1', "RegexMatch('AB-123', '\\d+')": '0' },
    safe: true,
    bind({ constants: [pattern] }) {
      const regex = compileRegex(pattern!);
      return (text: string) => regex.testExact(text);
    },
  }),
  define('RegexReplace(s: string, regex: format, new: string): string', {
    summary:
      'Replaces every match of a regular expression. In new, $1 to $9 are its groups, $0 is the match and $$ is a dollar.',
    examples: {
      "RegexReplace('(0571) 88-66', '\\D', '')": '05718866',
      "RegexReplace('Wei Li', '(\\w+) (\\w+)', '$2, $1')": 'Li, Wei',
    },
    bind: ({ constants: [pattern] }) => replacer(compileRegex(pattern!)),
  }),
];
