// Keyed digests, as RFC 2104 has them. No message here quotes an argument: any of them might be the key.
import type * as Crypto from 'node:crypto';
import { createRequire } from 'node:module';
import { jobError } from '../../../config/diagnostics.ts';
import { shownKeyError } from '../../../config/secrets.ts';
import { quotesUnknown } from '../../../config/unknown.ts';
import { u8 } from '../../../partitions/kernels/heap.ts';
import { type CallSite, define, type Expander, type Implementation, internal } from '../definition.ts';
import { constant, type Expression, nodesOf } from '../expression.ts';
import { stored } from '../text-space.ts';
import { DIGESTS } from './digests.ts';

const [INNER_PAD, OUTER_PAD] = [0x36, 0x5c];

const KEY_FORMS: Record<string, [encoding: BufferEncoding, spelling: RegExp]> = {
  text: ['utf8', /^/],
  hex: ['hex', /^([\da-f]{2})+$/i],
  base64: ['base64', /^[\w+/-]{2,}={0,2}$/],
};

/** Two calls of `hash` on buffers that start with the padded key take half the time of a `createHmac` for each value. */
function signer({ constants: [key, keyForm, digest, output] }: CallSite): Implementation {
  const { getHashes, hash } = createRequire(import.meta.url)('node:crypto') as typeof Crypto;
  const name = digest!.toLowerCase();
  if (!getHashes().includes(name)) throw jobError(`the OpenSSL of this Node has no ${digest}`);
  const digestBytes = DIGESTS[digest as keyof typeof DIGESTS][0] / 2;
  const blockBytes = digestBytes > 32 ? 128 : 64;
  const given = Buffer.from(key!, KEY_FORMS[keyForm!][0]);
  const short = given.length > blockBytes ? hash(name, given, 'buffer') : given;
  const padded = (pad: number, roomBytes: number): Buffer => {
    const buffer = Buffer.alloc(blockBytes + roomBytes);
    for (let index = 0; index < blockBytes; index++) buffer[index] = (short[index] ?? 0) ^ pad;
    return buffer;
  };
  const outer = padded(OUTER_PAD, digestBytes);
  let inner = padded(INNER_PAD, 0);
  return (start: number, end: number): number => {
    const bytes = blockBytes + end - start;
    if (bytes > inner.length) inner = padded(INNER_PAD, 2 * (end - start));
    inner.set(u8.subarray(start, end), blockBytes);
    // A string comes back sooner than a buffer does.
    outer.write(hash(name, new Uint8Array(inner.buffer, 0, bytes), 'binary'), blockBytes, 'binary');
    return stored(hash(name, outer, output as 'hex' | 'base64'));
  };
}

function oneOf(argument: string, given: string, known: string[]): string {
  const found = known.find((own) => own.toLowerCase() === given.toLowerCase().replace('-', ''));
  if (found === undefined) throw jobError(`the ${argument} of HMAC is one of ${known.join(', ')}`);
  return found;
}

function expand({ args: [value, keyArgument], constants }: CallSite, expander: Expander): Expression {
  const [key = '', digest = 'SHA256', output = 'hex', given = 'text'] = constants;
  const name = oneOf('digest', digest, Object.keys(DIGESTS));
  const keyForm = oneOf('keyForm', given, Object.keys(KEY_FORMS));
  if (key === '') throw jobError('the key of HMAC is empty, so anyone could compute the same digests');
  if (!KEY_FORMS[keyForm][1].test(key) && !quotesUnknown(key))
    throw jobError(`the key of HMAC is not in ${keyForm}`);
  const isParameter = nodesOf(keyArgument).some((node) => node.kind === 'constant' && node.varies);
  if (isParameter && expander.isShown(key)) throw shownKeyError();
  const forms = [keyForm, name, oneOf('output', output, ['hex', 'base64'])].map((form) => constant(form));
  return expander.call('.hmac', value, keyArgument, ...forms);
}

export const hmacFunctions = [
  define('HMAC(s: binary, key: const, digest?: const, output?: const, keyForm?: const): bytes', {
    summary:
      "A keyed digest of the text in UTF-8, for [masking](reference/expressions.md#masking). `digest` is `'SHA256'`, or the name of another function here such as `'SHA512'` or `'SM3'`. `output` is `'hex'` or `'base64'`. `keyForm` says how the key is written: `'text'`, `'hex'` or `'base64'`. The first of each is the default.",
    examples: {
      "Left(HMAC('what do ya want for nothing?', 'Jefe'), 16)": '5bdcc146bf60754e',
      "HMAC('what do ya want for nothing?', '4a656665', 'MD5', 'base64', 'hex')": 'dQx4PmqwtQPqqG4xCl23OA==',
    },
    expand,
  }),
  internal('.hmac(s: binary, key: const, keyForm: const, digest: const, output: const): bytes', {
    safe: true,
    bind: signer,
  }),
];
