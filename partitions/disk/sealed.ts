// A small stored file of two lines: `restage KIND VERSION CHECKSUM`, and then JSON.
import { readFileSync } from 'node:fs';
import { runError } from '../../config/diagnostics.ts';
import { checksumOf } from '../kernels/checksum.ts';
import { ifPresent } from './disk.ts';

interface SealedKind {
  name: string;
  version: number;
}

export function sealedText({ name, version }: SealedKind, json: string): string {
  return `restage ${name} ${version} ${checksumOf(json)}\n${json}\n`;
}

/** Gives the JSON, or nothing if there is no such file. */
export function readSealed(kind: SealedKind, file: string): string | undefined {
  let text = '';
  if (!ifPresent(() => (text = readFileSync(file, 'utf8')))) return undefined;
  const [, version, checksum, json] = /^restage \w+ (\d+) (\w+)\n(.*)\n$/s.exec(text) ?? [];
  if (Number(version) > kind.version)
    throw runError(`it has format ${version}, and this restage reads up to ${kind.version}`, {
      at: { file },
    });
  if (!json || checksumOf(json) !== checksum)
    throw runError(`the ${kind.name} file is damaged: it fails its checksum`, { at: { file } });
  return json;
}
