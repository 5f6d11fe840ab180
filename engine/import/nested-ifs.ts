// Lays out nested Ifs with a branch to a line. Only the spaces between tokens change.
import { settingsIn } from '../../config/document.ts';
import { TOKEN } from '../expression/syntax.ts';
import type { Settings } from './converted.ts';

const INDENT = '  ';
/** The settings of a stage or a step whose texts, at any depth, are expressions, names or types. */
const EXPRESSIONS: Record<string, string[]> = {
  transform: ['where', 'each', 'set', 'select', 'vars', 'loop', 'outputs'],
  filter: ['where'],
};

interface If {
  /** Set where it is a branch of another, or has one for a branch. */
  isNested: boolean;
  depth: number;
}

export function onLines(expression: string): string {
  if (!/\bif\b.*\bif\b/i.test(expression) || /[\n\r]/.test(expression)) return expression;
  const tokens = [...expression.matchAll(new RegExp(TOKEN.source, 'guy'))].map(([token]) => token);
  if (tokens.join('') !== expression) return expression;
  const open: If[] = [];
  /** By token: the If whose line it starts, if that is nested. */
  const starts = new Map<number, If>();
  let branch: { of: If; isElse: boolean } | undefined;
  let [depth, bracketAt] = [-1, -1];
  for (const [at, token] of tokens.entries()) {
    const word = token.toLowerCase();
    if (word === '(' && bracketAt < 0) bracketAt = at;
    if (word === '(' || word.trim() === '') continue;
    if (word === 'if') {
      depth = branch ? branch.of.depth + Number(!branch.isElse) : depth + 1;
      open.push({ isNested: branch !== undefined, depth });
      if (branch) branch.of.isNested = true;
      if (branch && !branch.isElse) starts.set(bracketAt < 0 ? at : bracketAt, open.at(-1)!);
    }
    const owner = word === 'then' ? open.at(-1) : word === 'else' ? open.pop() : undefined;
    if (owner) depth = owner.depth;
    if (owner && word === 'else') starts.set(at, owner);
    [branch, bracketAt] = [owner && { of: owner, isElse: word === 'else' }, -1];
  }
  const breaksAt = (at: number): boolean => starts.get(at)?.isNested ?? false;
  return tokens
    .map((token, at) => {
      if (breaksAt(at)) return `\n${INDENT.repeat(starts.get(at)!.depth)}${token}`;
      return token.trim() === '' && breaksAt(at + 1) ? '' : token;
    })
    .join('');
}

/** It keeps the comment. */
const mapped = (settings: unknown, change: (value: unknown, name: string) => unknown): Settings => ({
  ...settingsIn(settings),
  ...Object.fromEntries(Object.entries(settingsIn(settings)).map(([name, own]) => [name, change(own, name)])),
});

function allOnLines(value: unknown): unknown {
  if (typeof value === 'string') return onLines(value);
  if (Array.isArray(value)) return value.map(allOnLines);
  return typeof value === 'object' && value !== null ? mapped(value, allOnLines) : value;
}

function inStage(stage: unknown): Settings {
  const { type } = settingsIn(stage);
  const names = Object.entries(EXPRESSIONS).find(([own]) => own === type)?.[1] ?? [];
  return mapped(stage, (value, name) => (names.includes(name) ? allOnLines(value) : value));
}

/** For a job, a container, a sequence, or a step of one. */
export function withIfsOnLines(content: unknown): Settings {
  return mapped(content, (value, name) => {
    if (name === 'stages') return mapped(value, inStage);
    if (name === 'steps') return mapped(value, withIfsOnLines);
    return name === 'variables' || name === 'routines' ? allOnLines(value) : value;
  });
}
