import type { addEncoding } from 'iconv-lite';
import { HOST_CODEC, hostCodePages } from './host-code-pages.ts';

/** IBM's Latin EBCDIC code pages, which iconv-lite lacks. Each is the Latin-1 character of every byte, in base64. */
const CODE_PAGES: Record<string, string[]> = {
  '037': [
    'AAECA5wJhn+XjY4LDA0ODxAREhOdhQiHGBmSjxwdHh+AgYKDhAoXG4iJiouMBQYHkJEWk5SVlgSYmZqbFBWeGiCg',
    '4uTg4ePl5/GiLjwoK3wm6err6O3u7+zfISQqKTusLS/CxMDBw8XH0aYsJV8+P/jJysvIzc7PzGA6I0AnPSLYYWJj',
    'ZGVmZ2hpq7vw/f6xsGprbG1ub3Bxcqq65rjGpLV+c3R1dnd4eXqhv9Dd3q5eo6W3qae2vL2+W12vqLTXe0FCQ0RF',
    'RkdISa309vLz9X1KS0xNTk9QUVK5+/z5+v9c91NUVVZXWFlastTW0tPVMDEyMzQ1Njc4ObPb3Nnanw==',
  ],
  '500': [
    'AAECA5wJhn+XjY4LDA0ODxAREhOdhQiHGBmSjxwdHh+AgYKDhAoXG4iJiouMBQYHkJEWk5SVlgSYmZqbFBWeGiCg',
    '4uTg4ePl5/FbLjwoKyEm6err6O3u7+zfXSQqKTteLS/CxMDBw8XH0aYsJV8+P/jJysvIzc7PzGA6I0AnPSLYYWJj',
    'ZGVmZ2hpq7vw/f6xsGprbG1ub3Bxcqq65rjGpLV+c3R1dnd4eXqhv9Dd3q6io6W3qae2vL2+rHyvqLTXe0FCQ0RF',
    'RkdISa309vLz9X1KS0xNTk9QUVK5+/z5+v9c91NUVVZXWFlastTW0tPVMDEyMzQ1Njc4ObPb3Nnanw==',
  ],
  '1047': [
    'AAECA5wJhn+XjY4LDA0ODxAREhOdhQiHGBmSjxwdHh+AgYKDhAoXG4iJiouMBQYHkJEWk5SVlgSYmZqbFBWeGiCg',
    '4uTg4ePl5/GiLjwoK3wm6err6O3u7+zfISQqKTteLS/CxMDBw8XH0aYsJV8+P/jJysvIzc7PzGA6I0AnPSLYYWJj',
    'ZGVmZ2hpq7vw/f6xsGprbG1ub3Bxcqq65rjGpLV+c3R1dnd4eXqhv9Bb3q6so6W3qae2vL2+3aivXbTXe0FCQ0RF',
    'RkdISa309vLz9X1KS0xNTk9QUVK5+/z5+v9c91NUVVZXWFlastTW0tPVMDEyMzQ1Njc4ObPb3Nnanw==',
  ],
};

/** As entries of iconv-lite's table of encodings. */
export function ebcdicEncodings(): Parameters<typeof addEncoding>[0] {
  const pages = Object.entries(CODE_PAGES).map(([number, table]): [string, object] => [
    number,
    { type: '_sbcs', chars: Buffer.from(table.join(''), 'base64').toString('latin1') },
  ]);
  const entries = [...pages, ...hostCodePages()].flatMap(([number, codec]) =>
    ['ibm', 'cp', 'ebcdic', 'ibm0', 'cp0'].map((prefix) => [prefix + number, codec]),
  );
  return { ...HOST_CODEC, ...Object.fromEntries(entries), ebcdic: 'ibm037', ibm37: 'ibm037', cp37: 'ibm037' };
}
