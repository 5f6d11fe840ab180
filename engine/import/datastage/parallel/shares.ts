// A Sequential File stage with several files gives each the rows of one partition.
import { columnName } from '../../converted.ts';
import { metaValue } from '../block.ts';
import type { Link } from '../design.ts';
import type { Flow } from '../flow.ts';
import { columnOf } from '../mapping.ts';
import { isInteger } from '../narrowing.ts';

/** A whole number for each row, which chooses its file as the link's partitioner would. */
function lotOf(flow: Flow, link: Link, partitioner: string): string {
  const [method, ...keys] = partitioner.split(/\s+-key\s+/);
  const columns = keys.map((key) => columnOf(flow, flow.rows(link), key.split(/\s/)[0]));
  const values = keys.map((key, at) => {
    const value = columnName(columns[at].name);
    return /\s-ci\b/.test(key) ? `UpCase(${value})` : value;
  });
  // A fraction would choose no file, so any other key is hashed.
  if (method === 'modulus' && values.length === 1 && isInteger(columns[0].type))
    return `Abs(NullToZero(${values[0]}))`;
  flow.note(`${flow.place} may put a row in another of its files than DataStage would`);
  if (/^(hash|modulus)$/.test(method) && values.length > 0)
    return `CRC32(${values.map((value) => `NullToEmpty(${value})`).join(" : '|' : ")})`;
  if (!/^(|any(\|any)?|roundrobin|random)$/.test(method))
    flow.gap(
      'property',
      'several target files',
      `it shares its rows among its files by the method ${method}`,
    );
  return '@INROWNUM - 1';
}

/** The link of each file's rows. */
export function sharesOf(flow: Flow, link: Link, files: number): string[] {
  const [rows, partitioner] = [flow.rows(link), metaValue(link.end, 'Part/Col')?.trim() ?? ''];
  if (files === 1 || partitioner === 'entire') return Array<string>(files).fill(rows.link);
  const lot = lotOf(flow, link, partitioner);
  const outputs = Array.from({ length: files }, (_, index): [string, unknown] => [
    `file${index + 1}`,
    { where: `Mod(${lot}, ${files}) = ${index}` },
  ]);
  const shared = flow.pipe(rows, `${link.name}_shared`, 'transform', {
    outputs: Object.fromEntries(outputs),
  });
  return outputs.map(([name]) => `${shared.link}.${name}`);
}
