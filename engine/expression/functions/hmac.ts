// Keyed digests, as RFC 2104 has them. No message here quotes an argument: any of them might be the key.
import type { IHasher } from 'hash-wasm';
import { jobError } from '../../../config/diagnostics.ts';
import { quotesUnknown } from '../../../config/unknown.ts';
import { u8 } from '../../../partitions/kernels/heap.ts';
import { type CallSite, define, type Expander, internal } from '../definition.ts';
import { constant, type Expression, nodesOf } from '../expression.ts';
import { stored } from '../text-space.ts';
import { DIGESTS, hasherOf, inHex } from './digests.ts';

const [INNER_PAD, OUTER_PAD] = [0x36, 0x5c];

const KEY_FORMS: Record<string, [encoding: BufferEncoding, spelling: RegExp]> = {
  text: ['utf8', /^/],
  hex: ['hex', /^([\da-f]{2})+$/i],
  base64: ['base64', /^[\w+/-]{2,}={0,2}$/],
};

/** The hasher's state once it has taken the padded key. To start each value from there halves the work on a short one. */
function stateAfter(hasher: IHasher, key: Uint8Array, pad: number): Uint8Array {
  const short = key.length > hasher.blockSize ? hasher.init().update(key).digest('binary') : key;
  const block = Uint8Array.from({ length: hasher.blockSize }, (_, index) => (short[index] ?? 0) ^ pad);
  return hasher.init().update(block).save();
}

function signer(digest: string, { constants: [key, keyForm, output] }: CallSite) {
  const bytes = Buffer.from(key!, KEY_FORMS[keyForm!][0]);
  const spelt = output === 'hex' ? inHex : (mac: Uint8Array) => stored(Buffer.from(mac).toString('base64'));
  // A job is checked before its digests are loaded.
  let states: Uint8Array[] | undefined;
  return (start: number, end: number): number => {
    const hasher = hasherOf(digest);
    states ??= [INNER_PAD, OUTER_PAD].map((pad) => stateAfter(hasher, bytes, pad));
    const inner = hasher.load(states[0]).update(u8.subarray(start, end)).digest('binary');
    return spelt(hasher.load(states[1]).update(inner).digest('binary'));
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
  if (isParameter && expander.isShown(key))
    throw jobError('the key of HMAC is a parameter that is not a secret, so the run history would show it', {
      hint: 'Declare it as in $MASK_KEY: {secret: true}.',
    });
  const forms = [keyForm, oneOf('output', output, ['hex', 'base64'])].map((form) => constant(form));
  return expander.call(`.hmac${name}`, value, keyArgument, ...forms);
}

export const hmacFunctions = [
  define('HMAC(s: binary, key: const, digest?: const, output?: const, keyForm?: const): bytes', {
    summary:
      "A keyed digest of the text in UTF-8, for [masking](expressions.md#masking). `digest` is `'SHA256'`, or the name of another function here such as `'SHA512'` or `'SM3'`. `output` is `'hex'` or `'base64'`. `keyForm` says how the key is written: `'text'`, `'hex'` or `'base64'`. The first of each is the default.",
    examples: {
      "Left(HMAC('what do ya want for nothing?', 'Jefe'), 16)": '5bdcc146bf60754e',
      "HMAC('what do ya want for nothing?', '4a656665', 'MD5', 'base64', 'hex')": 'dQx4PmqwtQPqqG4xCl23OA==',
    },
    expand,
  }),
  ...Object.keys(DIGESTS).map((name) =>
    internal(`.hmac${name}(s: binary, key: const, keyForm: const, output: const): bytes`, {
      safe: true,
      loads: name,
      bind: (site) => signer(name, site),
    }),
  ),
];
