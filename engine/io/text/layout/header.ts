// The header of a file whose fields have no delimiter between them.
import { encoded } from '../../files/encoding.ts';
import type { Layout } from './layout.ts';

/** A record that has each name in its field's place, cut to the field's width. */
export function placedNames({ fields, length = 0, terminator, encoding, space }: Layout): Buffer {
  let record = '';
  for (const { name, position, skip, width, delimiter } of fields) {
    const characters = [...name].map((own) => encoded(own, encoding)?.toString('latin1') ?? space);
    while (characters.join('').length > (width ?? Infinity)) characters.pop();
    const start = (position ?? record.length) + skip;
    const text = characters.join('').padEnd(width ?? 0, space) + delimiter;
    record = record.padEnd(start, space).slice(0, start) + text + record.slice(start + text.length);
  }
  return Buffer.from(record.padEnd(length, space) + terminator, 'latin1');
}
