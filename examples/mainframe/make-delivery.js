// Stands in for the mainframe: writes a file of ACCOUNTS.cpy's records, in EBCDIC, each behind its RDW.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const DAY = '20260301';

/** The runs of characters that the delivery uses, by the byte of the first. */
const RUNS = { 0x40: ' ', 0xc1: 'ABCDEFGHI', 0xd1: 'JKLMNOPQR', 0xe2: 'STUVWXYZ', 0xf0: '0123456789' };
const BYTES = new Map(
  Object.entries(RUNS).flatMap(([first, run]) => [...run].map((own, at) => [own, Number(first) + at])),
);

const text = (value, bytes = 0) => Buffer.from([...value.padEnd(bytes)].map((own) => BYTES.get(own)));
const digitsOf = (number, count) => String(Math.abs(number)).padStart(count, '0');
const signOf = (number) => (number < 0 ? 'd' : 'c');
const packed = (number, digits) => Buffer.from(digitsOf(number, digits) + signOf(number), 'hex');
const binary = (number, bytes) => Buffer.from(number.toString(16).padStart(2 * bytes, '0'), 'hex');

function zoned(number, digits) {
  const zoneOf = (at) => (at === digits - 1 ? signOf(number) : 'f');
  return Buffer.from([...digitsOf(number, digits)].map((digit, at) => zoneOf(at) + digit).join(''), 'hex');
}

function record(...fields) {
  const bytes = Buffer.concat(fields);
  return Buffer.concat([binary(bytes.length + 4, 2), binary(0, 2), bytes]);
}

/** Balances are in cents, and rates in thousandths. One rate is low-values, and one is no number. */
const BRANCHES = {
  B001: [
    ['000101', 'LI WEI', '19990412', 125050, zoned(1250, 4), { 4401: 5000, 4402: 12000 }],
    ['000102', 'ANNA BERG', '20110930', -7525, zoned(-125, 4), {}],
  ],
  B002: [
    ['000201', 'OMAR HADDAD', '20200102', 990000, Buffer.alloc(4), { 5501: 800 }],
    ['000202', 'JOAO SILVA', '20240715', 1000, text('NONE'), {}],
  ],
};

const account = ([number, owner, opened, balance, rate, cards]) =>
  record(
    text(`A${number}`),
    text(owner, 16),
    text(opened),
    packed(balance, 11),
    rate,
    binary(Object.keys(cards).length, 2),
    ...Object.entries(cards).flatMap(([card, limit]) => [text(card), packed(limit, 7)]),
  );

export function makeDelivery(folder) {
  const accounts = Object.values(BRANCHES).flat();
  const total = accounts.reduce((sum, [, , , balance]) => sum + balance, 0);
  const records = [
    ...Object.entries(BRANCHES).flatMap(([name, own]) => [
      record(text(`H${DAY}${name}`)),
      ...own.map(account),
    ]),
    record(text('T'), binary(accounts.length, 4), packed(total, 15)),
  ];
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, `ACCOUNTS_${DAY}.dat`), Buffer.concat(records));
}

if (process.argv[1] === fileURLToPath(import.meta.url))
  makeDelivery(fileURLToPath(new URL('src', import.meta.url)));
