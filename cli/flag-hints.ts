import { amended, asRestageError, type RestageError } from '../engine/index.ts';

const REMOVE_TITLES = 'Remove any line that is neither the header nor a row.';

export function asFlags(hint: string, settings: readonly string[]): string {
  return hint
    .replace(/header: (true|false)/g, (_, value) => (value === 'true' ? '--header' : '--no-header'))
    .replace(
      new RegExp(String.raw`\b(${settings.join('|')}): `, 'g'),
      (_, name: string) => `--${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)} `,
    )
    .replace('--trim true', '--trim')
    .replace(/(--[a-z-]+) "([^"']*\\[^"']*)"/g, "$1 $$'$2'")
    .replace(/\b([Ss])et --/g, (_, first) => (first === 'S' ? 'Use --' : 'use --'));
}

/** For a command that runs a job of its own making: its user has flags for these settings, and no stages or links. */
export function inTermsOfFlags(error: unknown, settings: readonly string[]): RestageError {
  return amended(asRestageError(error), ({ hint }) => ({
    stage: undefined,
    hint: hint
      ?.split('\n  ')
      .filter((line) => !/\.reject\b/.test(line))
      .map((line) =>
        /\bskipHead: /.test(line) && !settings.includes('skipHead') ? REMOVE_TITLES : asFlags(line, settings),
      )
      .join('\n  '),
  }));
}
