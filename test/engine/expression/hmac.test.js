import { createHmac } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { check, evaluate, explain, readLog } from '../../../engine/index.ts';
import { jobOf, results } from '../../support/expressions.js';
import { webhookServer } from '../../support/mail.js';
import { Project, SETTINGS } from '../../support/project.js';
import { runs } from '../../support/setup.js';

const hex = (text) => Buffer.from(text).toString('hex');

/** The key, the data, and how HMAC-SHA-256 and HMAC-SHA-512 start. */
const RFC_4231 = [
  [
    '0b'.repeat(20),
    hex('Hi There'),
    'b0344c61d8db38535ca8afceaf0bf12b881dc200c9833da726e9376c2e32cff7',
    '87aa7cdea5ef619d4ff0b4241a1d6cb0',
  ],
  [
    hex('Jefe'),
    hex('what do ya want for nothing?'),
    '5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843',
    '164b7a7bfcf819e2e395fbe73b56e0a3',
  ],
  [
    'aa'.repeat(20),
    'dd'.repeat(50),
    '773ea91e36800e46854db8ebd09181a72959098b3ef8c122d9635514ced565fe',
    'fa73b0089d56a284efb0f0756c890be9',
  ],
  [
    '0102030405060708090a0b0c0d0e0f10111213141516171819',
    'cd'.repeat(50),
    '82558a389a443c0ea4cc819899f2083a85f0faa3e578f8077a2e3ff46729665b',
    'b0ba465637458c6990e5a8c5f61d4af7',
  ],
  [
    '0c'.repeat(20),
    hex('Test With Truncation'),
    'a3b6167473100ee06e0c796c2955552b',
    '415fad6271580a531d4179bc891d87a6',
  ],
  [
    'aa'.repeat(131),
    hex('Test Using Larger Than Block-Size Key - Hash Key First'),
    '60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54',
    '80b24263c7c1a3ebb71493c1dd7be8b4',
  ],
  [
    'aa'.repeat(131),
    hex(
      'This is a test using a larger than block-size key and a larger than block-size data. The key needs to be hashed before being used by the HMAC algorithm.',
    ),
    '9b09ffa71b942fcb27635fbcd5b0e944bfdc63644f0713938a7f51535c3a35e2',
    'e37b6a775dc87dbaa4dfa9f96e5e3ffd',
  ],
];

test.each(RFC_4231)('the vector of RFC 4231 at %#', async (key, data, ...starts) => {
  const calls = ['SHA256', 'sha-512'].map((digest) => `HMAC(a, '${key}', '${digest}', 'hex', 'hex')`);
  const [macs] = await results([[data]], calls, { reading: { header: true, schema: { a: 'raw' } } });
  expect(macs.map((mac, index) => mac.slice(0, starts[index].length))).toEqual(starts);
});

test.each(Object.entries(SETTINGS))("HMAC equals OpenSSL's: %s", async (_, settings) => {
  const values = [...fc.sample(fc.string({ unit: 'grapheme' }), runs(50)), '', 'long'.repeat(10_000)];
  const cases = ['MD5', 'SHA1', 'SHA224', 'SHA256', 'SHA384', 'SHA512', 'SM3'].flatMap((digest) =>
    ['密钥', 'k'.repeat(64), 'k'.repeat(65), 'k'.repeat(129)].map((key) => [
      digest,
      key,
      key.length % 2 ? 'base64' : 'hex',
    ]),
  );
  const calls = cases.map(([digest, key, output]) => `HMAC(a, '${key}', '${digest}', '${output}')`);
  expect(
    await results(
      values.map((value) => [value, '']),
      calls,
      settings,
    ),
  ).toEqual(
    values.map((value) =>
      cases.map(([digest, key, output]) => createHmac(digest, key).update(value).digest(output)),
    ),
  );
});

test('a null stays null, and a number is its text, in both dialects', async () => {
  for (const dialect of ['parallel', 'server']) {
    const valueOf = async (call) => (await evaluate(call, { dialect, params: { KEY: 'k' } })).value;
    expect([await valueOf('HMAC(@NULL, KEY)'), await valueOf('HMAC(12, KEY)')]).toEqual([
      null,
      createHmac('sha256', 'k').update('12').digest('hex'),
    ]);
  }
});

const KEY = 'not-for-any-eyes';
const masking = (call, declaration = { secret: true }) =>
  new Project({
    'in.csv': 'a\n1\n',
    'job.yaml': { params: { KEY: declaration }, stages: jobOf({ masked: call }) },
  });

test('the key is in no plan, log or file, and a check needs none', async () => {
  const project = masking('HMAC(a, KEY)');
  const options = { folder: project.folder, params: { KEY } };
  await project.run('job.yaml', options);
  expect(project.lines('out.csv').at(-1)).toBe(createHmac('sha256', KEY).update('1').digest('hex'));
  expect(JSON.stringify([await explain('job.yaml', options), await readLog('job', options)])).not.toContain(
    KEY,
  );
  expect(project.holding(KEY)).toEqual([]);
  const { folder } = masking("HMAC(a, KEY, 'SHA256', 'hex', 'hex')");
  expect(await check('job.yaml', { folder })).toEqual([expect.stringContaining('KEY has no value')]);
});

test.each([
  ['HMAC(a, KEY)', KEY, 'a parameter that is not a secret', null],
  ['HMAC(a, KEY)', '', 'the key of HMAC is empty'],
  ['HMAC(KEY, a)', KEY, 'the key of HMAC must be a constant or a parameter'],
  ["HMAC(a, 'SHA256', KEY)", KEY, 'the digest of HMAC is one of MD5, SHA1'],
  ["HMAC(a, KEY, 'SHA256', 'hex', 'hex')", KEY, 'the key of HMAC is not in hex'],
  ["HMAC(a, KEY, 'SHA256', 'octal')", KEY, 'the output of HMAC is one of hex, base64'],
])('%s with the key %j is refused: %s', async (call, key, reason, declaration) => {
  const { message } = await masking(call, declaration).failure('job.yaml', { params: { KEY: key } });
  expect(message).toContain(reason);
  expect(message).not.toContain(KEY);
});

test.each([
  ['job.yaml', 'HMAC(a, KEY)'],
  ['job.yaml', "Left(hmac(Trim(a, ','), 'v1' : '#KEY#'), 8)"],
  ['early.yaml', 'HMAC(a, #KEY#)'],
  ['late.yaml', 'HMAC(a, KEY)'],
])('a key that is not a secret is neither stored nor sent: %s with %s', async (file, call) => {
  const { url, posts } = await webhookServer();
  const project = masking(call).write({
    'restage.yaml': { notify: [{ webhook: url }] },
    'job.yaml': { params: { KEY: null, N: '' }, stages: jobOf({ masked: call }) },
    'early.yaml': { steps: { A: { job: 'job.yaml' } } },
    'late.yaml': { steps: { A: { job: 'job.yaml', params: { N: { expr: '1' } } } } },
    'secret.yaml': { params: { KEY: { secret: true } }, steps: { A: { job: 'job.yaml' } } },
  });
  const { message } = await project.failure(file, { params: { KEY } });
  expect(message).toContain('Declare it as in KEY: {secret: true}');
  expect(posts).toMatchObject([{ needs: ['KEY'] }]);
  expect(JSON.stringify(posts)).not.toContain(KEY);
  expect((await project.run('secret.yaml', { params: { KEY } })).status).toBe('ok');
  expect(project.holding(KEY)).toEqual([]);
});

const boxed = (use, params) => {
  const { IN, OUT } = jobOf({});
  return { IN, BOX: { type: 'container', use, inputs: { IN: 'IN' }, params }, OUT: { ...OUT, from: 'BOX' } };
};
const box = (params, call) => ({
  params,
  inputs: ['IN'],
  stages: { T: { type: 'transform', from: 'IN', select: { masked: call } } },
  outputs: { OUT: 'T' },
});
const withVariables = (vars, masked) => {
  const { IN, OUT } = jobOf({});
  return { IN, T: { type: 'transform', from: 'IN', vars, select: { masked } }, OUT: { ...OUT, from: 'T' } };
};
const INDIRECT = {
  'in.csv': 'a\n1\n',
  'same.yaml': box({ KEY: null }, 'HMAC(a, KEY)'),
  'other.yaml': box({ WORD: null }, 'Masked(a, WORD)'),
  'careful.yaml': box({ KEY: { secret: true } }, 'HMAC(a, KEY)'),
  'outer.yaml': {
    params: { K: null },
    inputs: ['IN'],
    stages: { BOX: boxed('other.yaml', { WORD: '#K#' }).BOX },
    outputs: { OUT: 'BOX' },
  },
  'late.yaml': { steps: { A: { job: 'job.yaml', params: { N: { expr: '1' } } } } },
};
const routines = {
  'Masked(value, word)': { vars: [{ own: 'word' }], expr: 'HMAC(value, own)' },
  'Hidden(value)': 'Masked(value, TheKey())',
  'TheKey()': 'KEY',
  'Unused(value)': 'HMAC(value, N)',
};

test.each([
  ['a routine', jobOf({ masked: 'Masked(a, KEY)' })],
  ['routines that name it', jobOf({ masked: 'Hidden(a)' })],
  ['a stage variable', withVariables({ own: 'KEY' }, 'HMAC(a, own)')],
  ['a container', boxed('same.yaml')],
  ['containers that rename it', boxed('outer.yaml', { K: '#KEY#' })],
])('a key that is not a secret is neither stored nor sent through %s', async (_, stages) => {
  const { url, posts } = await webhookServer();
  const job = (declaration) => ({ 'job.yaml': { params: { KEY: declaration, N: 'n' }, stages } });
  const project = new Project({
    ...INDIRECT,
    ...job(null),
    'restage.yaml': { routines, notify: [{ webhook: url }] },
  });
  for (const file of ['job.yaml', 'late.yaml'])
    expect((await project.failure(file, { params: { KEY } })).message).toContain('as in KEY: {secret: true}');
  await project.write(job({ secret: true })).run('job.yaml', { params: { KEY } });
  expect(project.lines('out.csv').at(-1)).toBe(createHmac('sha256', KEY).update('1').digest('hex'));
  expect([project.holding(KEY), JSON.stringify(posts).includes(KEY)]).toEqual([[], false]);
});

test("a container's own secret is one for the job that hands it over", async () => {
  const project = new Project({
    ...INDIRECT,
    'job.yaml': { params: { KEY: null }, stages: boxed('careful.yaml') },
  });
  await project.run('job.yaml', { params: { KEY } });
  expect(project.holding(KEY)).toEqual([]);
});
