import { spawn } from 'node:child_process';
import { once } from 'node:events';

/** Neither peer reads GBK. Carries out each `--gbk FROM TO` with iconv, all at once, and returns the other arguments. */
export async function convertFirst(args: string[]): Promise<string[]> {
  const conversions: Promise<unknown[]>[] = [];
  for (; args[0] === '--gbk'; args = args.slice(3)) {
    conversions.push(
      once(spawn('sh', ['-c', 'iconv -f GBK -t UTF-8 <"$0" >"$1"', args[1], args[2]]), 'exit'),
    );
  }
  if ((await Promise.all(conversions)).some(([status]) => status !== 0)) throw new Error('iconv failed');
  return args;
}
