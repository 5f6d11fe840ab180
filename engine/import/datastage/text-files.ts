// What the Sequential File stages of parallel and server jobs share.
import { encodingNamed, UTF8 } from '../../io/files/encoding.ts';
import { formatOf } from '../../io/kinds.ts';
import type { Settings } from '../converted.ts';
import type { Stage } from './design.ts';
import type { Flow } from './flow.ts';

export function encodingOf({ record }: Stage, flow: Flow): string | undefined {
  const name =
    flow.properties(record).get('charset') ||
    record.values.NLSMapName?.trim() ||
    flow.design.root.values.NLSMapName?.trim();
  if (!name || /^none$/i.test(name)) return undefined;
  return name.includes('#') ? flow.text(name) : encodingNamed(name) === UTF8 ? undefined : name;
}

/** A text file's name may end like that of another format. */
export const textFile = (path: string): Settings => ({
  path,
  format: formatOf(path).name === 'text' ? undefined : 'text',
});

/** DataStage never looks at a first line's names, and takes it for a row unless told to skip it. */
export const firstLine = (isSkipped: boolean): Settings => ({
  header: false,
  skipHead: isSkipped ? 1 : undefined,
});

/** A column's name in a schema file. */
export const fieldName = (name: string): string =>
  /^\w+$/.test(name) ? name : `'${name.replace(/[\\']/g, '\\$&')}'`;
