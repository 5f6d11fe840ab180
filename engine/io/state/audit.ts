import { join } from 'node:path';
import { runError } from '../../../config/diagnostics.ts';
import { hasContent, type DigestedRange } from '../../../partitions/disk/content.ts';
import { sizeIn } from '../../../partitions/disk/files.ts';
import { type KeptFile, lastingIdentity } from '../../../partitions/stores/baseline.ts';
import { defineOperator } from '../../contract/operator.ts';
import type { Io } from '../io.ts';

function damaged(file: string, cause: string): Error {
  return runError(`the baseline is damaged: ${cause}`, {
    at: { file },
    hint: "Restore it; or remove the baseline's folder, and load everything again with --first-load --allow first.",
  });
}

const auditSource = defineOperator<null, { file: string; range: DigestedRange }>('check copies', () => ({
  read({ file, range }) {
    if (!hasContent(file, [range])) throw damaged(file, 'this file fails its checksum');
  },
}));

/** A copy that has been touched, as by a restore, is read through before it is believed. */
export function planAudit(io: Io, folder: string, files: KeptFile[]): void {
  const splits = files.flatMap(({ name, identity, content }) => {
    const file = join(folder, name);
    const found = lastingIdentity(file);
    if (!found) throw damaged(file, 'this file is gone');
    if (sizeIn(found) !== sizeIn(identity))
      throw damaged(file, 'this file does not have the size that it was kept with');
    return found === identity
      ? []
      : content.map((range) => ({ data: { file, range }, bytes: range[1] - range[0] }));
  });
  if (splits.length === 0) return;
  io.custom([], {
    role: 'action',
    operator: auditSource,
    isLocal: true,
    label: 'check the baseline',
    config: () => null,
    splits: () => splits,
  });
}
