// A natural key is stored as the key encoder gives it for its parts, which are text: see kernels/assembly/keys.ts.
import { STRING } from '../../config/data-type.ts';
import { newBatch } from '../batch/batch.ts';
import { endAt, setText, startAt } from '../batch/cells.ts';
import { KeyEncoder } from '../batch/key-encoder.ts';
import { Arena } from '../kernels/arena.ts';
import { u8 } from '../kernels/heap.ts';

/** Each result is valid until the next. */
export function naturalKeyEncoder(width: number): (parts: string[]) => Uint8Array {
  const schema = Array.from({ length: width }, () => ({ name: '', type: STRING, nullable: false }));
  const [batch, arena] = [{ ...newBatch(width), count: 1 }, new Arena()];
  const encoders: KeyEncoder[] = [];
  return (parts) => {
    arena.reset();
    parts.forEach((part, index) => setText(batch.columns[index], 0, part, arena));
    const keys = (encoders[parts.length] ??= new KeyEncoder(schema, { columns: [...parts.keys()] })).encode(
      batch,
    );
    return u8.subarray(startAt(keys, 0), endAt(keys, 0));
  };
}

export function partsOfKey(key: Buffer): string[] {
  const escaped = key.toString().split('\0').slice(0, -1);
  return escaped.map((part) => part.slice(1).replaceAll('\x01\x01', '\0').replaceAll('\x01\x02', '\x01'));
}
