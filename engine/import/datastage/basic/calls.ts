// Finds the calls of one routine in an expression, as it is written.
const PIECE = /'[^']*'|"[^"]*"|[\p{L}_][\p{L}\p{N}_$.]*\s*\(|[^]/gu;

/** `replacement` gets a call's arguments, those within it first. Where it gives nothing, the call stays. */
export function replaceCalls(
  expression: string,
  name: RegExp,
  replacement: (args: string[]) => string | undefined,
): string {
  const open = [{ head: '', args: [''] }];
  const add = (text: string): void => {
    const { args } = open.at(-1)!;
    args[args.length - 1] += text;
  };
  for (const piece of expression.match(PIECE) ?? []) {
    if (/^[^'"]*[([]$/.test(piece)) open.push({ head: piece, args: [''] });
    else if (open.length > 1 && piece === ',') open.at(-1)!.args.push('');
    else if (open.length > 1 && (piece === ')' || piece === ']')) {
      const { head, args } = open.pop()!;
      const own = name.test(head.slice(0, -1).trim())
        ? replacement(args.map((arg) => arg.trim()))
        : undefined;
      add(own ?? head + args.join(',') + piece);
    } else add(piece);
  }
  return open.length === 1 ? open[0].args[0] : expression;
}

/** Undefined unless the expression is one constant. */
export function constantOf(raw: string): string | undefined {
  return /^-?\d+(\.\d+)?$/.test(raw) ? raw : /^(?:"([^"]*)"|'([^']*)')$/.exec(raw)?.slice(1).join('');
}
