// A shell command of DataStage's, as a script and its arguments. DataStage pastes values into the script; here they stay text.
import { REFERENCE } from '../../../config/parameters.ts';
import type { Conversion, Resolve } from './conversion.ts';
import { defaultOf, ENCRYPTED_TEXT, isSecretParameter } from './parameters.ts';

const PIECE = new RegExp(
  String.raw`${REFERENCE.source}|\$\(|\$[A-Za-z_]\w*|\\(?![#$])[^]|\\\$(?!\{)|[^]`,
  'gu',
);
const PATH = /(?<=^|[\s"'=<>(;|])(?:[a-z]:[\\/]|\\\\|\/)[^\s"'`$;&|<>()#]*/gi;
const SYNTAX = /['"`$;&|<>()]/;
/** What the shell would have expanded in a pasted value, outside quotes and inside double ones. */
const CODE: Record<string, RegExp | undefined> = { '': new RegExp(`${SYNTAX.source}|^~`), '"': /`|\$[\w{(]/ };
const WINDOWS =
  /^\s*(if\s+(not\s+)?exist\s|(cmd|del|copy|xcopy|move|ren|powershell)\s|\S+\.(bat|cmd|exe)\b)/i;
const READS_AGAIN = /\b(eval|ssh|su)\s|sh\s+-\w*c\b|\(\(/;
const OWN_ARGUMENTS = /\$\{?[1-9@*]|\bshift\b|\bset\s+--|\(\)\s*\{|(?<!<)<<(?!<)/;

interface ShellOptions {
  resolve?: Resolve;
  /** Takes the variables of the command's environment, where it can have any. */
  env?: Record<string, string>;
  /** For the names that `resolve` gives. */
  isSecret?(name: string): boolean;
}

/** A variable of the shell, spelt so that restage does not take it for a parameter. */
function variable(name: string, next: string): string {
  if (/^\d\d/.test(name) || (/^\d/.test(name) && /\d/.test(next))) return `\${${name}}`;
  return /^\D/.test(name) && /\w/.test(next) ? `\${${name}-}` : `$${name}`;
}

/** What is open after a piece, innermost last: quotes, brackets and backquotes. */
function opened(open: string[], piece: string): string[] {
  const inner = open.at(-1);
  if (piece === (inner === '(' ? ')' : inner)) return open.slice(0, -1);
  if (inner === "'") return piece === "\\'" ? open.slice(0, -1) : open;
  if (piece === '$(' || piece === '`') return [...open, piece.at(-1)!];
  return inner !== '"' && /^["'(]$/.test(piece) ? [...open, piece] : open;
}

class Script {
  readonly args: string[] = [];
  readonly #conversion: Conversion;
  readonly #options: ShellOptions;
  readonly #exports = new Set<string>();

  constructor(conversion: Conversion, options: ShellOptions) {
    this.#conversion = conversion;
    this.#options = options;
  }

  convert(script: string): string {
    let [text, bare, open] = ['', '', [] as string[]];
    for (const { 0: piece, 1: hashed, 2: braced, index } of script.matchAll(PIECE)) {
      const quote = /['"]/.exec(open.at(-1) ?? '')?.[0] ?? '';
      const [next, isEscaped] = [script[index + piece.length] ?? '', /(?<!\\)(\\\\)*\\$/.test(text)];
      const name = hashed && this.#parameter(hashed);
      if (quote !== "'") bare += piece;
      if (quote !== "'" && !isEscaped && /^\$[{\w]/.test(piece)) this.#export(`$${braced ?? piece.slice(1)}`);
      if (name) {
        if (isEscaped && quote !== "'") text = quote ? `${text}\\` : text.slice(0, -1);
        text += this.#value(name, quote, next);
      } else if (braced && quote !== "'" && !isEscaped) text += variable(braced, next);
      // An empty pair of quotes hides it from restage, and means nothing to the shell.
      else if (hashed ?? braced) text += piece[0] + (quote || "'").repeat(2) + piece.slice(1);
      else text += piece;
      open = opened(open, piece);
    }
    if (this.args.length > 0 && OWN_ARGUMENTS.test(bare))
      this.#gap(
        'parameters in a script',
        'its script has arguments, functions or a here-document beside its parameters',
      );
    if (this.args.length > 0 && READS_AGAIN.test(bare))
      this.#conversion.note(
        'a command hands the values of parameters to another shell, which reads them as code',
      );
    return [...this.#exports, text].join('; ');
  }

  #gap(name: string, problem: string): void {
    this.#conversion.gap('property', name, problem);
  }

  #parameter(given: string): string | undefined {
    const name = this.#options.resolve?.(given) ?? (this.#conversion.hasParameter(given) ? given : undefined);
    if (name) return name;
    if (/^(\$|DS)|\./.test(given)) this.#conversion.gap('parameter', given, `there is no parameter ${given}`);
    else this.#conversion.note(`#${given}# in a command names no parameter, and stays as it is`);
    return undefined;
  }

  /** DataStage puts a job's $ parameters into the environment of its commands. */
  #export(name: string): void {
    if (!Object.hasOwn(this.#conversion.params, name)) return;
    if (this.#options.env) this.#options.env[name.slice(1)] = `#${name}#`;
    else if (!isSecretParameter(this.#conversion, name))
      this.#exports.add(`export ${name.slice(1)}="${variable(this.#argument(name), '')}"`);
  }

  #argument(name: string): string {
    return String(this.args.indexOf(`#${name}#`) + 1 || this.args.push(`#${name}#`));
  }

  #secret(name: string, next: string): string {
    const { env } = this.#options;
    const own = name.startsWith('$') ? name.slice(1) : `SECRET_${name.replace(/\W/g, '_')}`;
    if (env) env[own] = `#${name}#`;
    else if (name.startsWith('$')) return `\${${own}:?}`;
    else
      this.#gap(
        'a secret in a command',
        `the secret ${name} can reach this command only from the environment`,
      );
    return variable(own, next);
  }

  /** Outside quotes the shell splits it into words and expands its globs, but runs nothing of it. */
  #value(name: string, quote: string, next: string): string {
    const after = quote === "'" ? '' : next;
    const isSecret = this.#options.isSecret?.(name) || isSecretParameter(this.#conversion, name);
    const own = isSecret ? this.#secret(name, after) : variable(this.#argument(name), after);
    if (CODE[quote]?.test(defaultOf(this.#conversion, name) ?? ''))
      this.#gap(
        'shell code in a parameter',
        `the parameter ${name} holds shell code, which must move into the command`,
      );
    return quote === "'" ? `'"${own}"'` : own;
  }
}

function withMappedPaths(conversion: Conversion, script: string): string {
  return script.replace(PATH, (path) => {
    const mapped = conversion.repository.mapPath(path);
    if (mapped !== path && (SYNTAX.test(mapped) || /\s/.test(mapped)))
      conversion.gap('property', 'a path in a command', `the path ${mapped} must be quoted for the shell`);
    return mapped;
  });
}

export function shellCommand(conversion: Conversion, script: string, options: ShellOptions = {}): string[] {
  if (WINDOWS.test(script))
    conversion.gap('property', 'a Windows command', 'its command is for Windows, and must be written for sh');
  const secret = (): string => `#${conversion.addSecret('password', !options.env)}#`;
  const plain = conversion.withoutPasswords(script.replace(ENCRYPTED_TEXT, secret), secret);
  const own = new Script(conversion, options);
  const text = own.convert(withMappedPaths(conversion, plain));
  return ['sh', '-c', text, ...(own.args.length > 0 ? ['sh', ...own.args] : [])];
}
