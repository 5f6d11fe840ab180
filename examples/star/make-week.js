// Writes a week of deliveries to in/, and a corrected Wednesday to corrected/.
import { mkdirSync, writeFileSync } from 'node:fs';

const CITIES = ['Oslo', 'Rome', 'Lima', 'Pune', 'Kobe'];
const [MONDAY, WEDNESDAY, THURSDAY] = [2, 4, 5];
const numbers = (count) => Array.from({ length: count }, (_, index) => index + 1);
const money = (cents) => (cents / 100).toFixed(2);

/** Each day a few customers join, move or change their names. SEGMENT is new on Thursday. */
function customers(day, isWrong) {
  const rows = numbers(20 + 2 * day).map((n) => {
    const city = isWrong && n % 6 === 0 ? 'Nowhere' : CITIES[Math.floor((n + day) / 9 + n) % CITIES.length];
    const name = n === 3 * day ? `Renamed ${n}` : `Customer ${n}`;
    return [`C${n}`, name, city, ...(day >= THURSDAY ? [n % 3 ? 'retail' : 'trade'] : [])];
  });
  return [['CUSTOMER', 'NAME', 'CITY', ...(day >= THURSDAY ? ['SEGMENT'] : [])], ...rows];
}

function products(day) {
  const rows = numbers(8).map((n) => [`P${n}`, `Product ${n}`, money(500 * n + 25 * Math.floor(day / n))]);
  return [['SKU', 'TITLE', 'PRICE'], ...rows];
}

/** The last sale is to a customer who comes two days later. Every fifth was made the day before. */
function sales(day, isWrong) {
  const rows = numbers(isWrong ? 32 : 30).map((n) => [
    100 * day + n,
    `2026-03-0${n % 5 === 1 && day > MONDAY ? day - 1 : day}`,
    `C${n === 30 ? 24 + 2 * day : 1 + ((7 * n + day) % 20)}`,
    `P${1 + (n % 8)}`,
    137 * n + day,
  ]);
  const total = rows.reduce((sum, row) => sum + row[4], 0);
  return [
    ['SALE_ID', 'SOLD', 'CUSTOMER', 'SKU', 'AMOUNT'],
    ...rows.map((row) => row.with(4, money(row[4]))),
    ['TOTAL', rows.length, money(total)],
  ];
}

function deliver(folder, day, isWrong) {
  mkdirSync(folder, { recursive: true });
  for (const rowsOf of [customers, products, sales])
    writeFileSync(`${folder}/${rowsOf.name}_2026030${day}.csv`, `${rowsOf(day, isWrong).join('\n')}\n`);
}

for (let day = MONDAY; day < MONDAY + 7; day++) deliver('in', day, day === WEDNESDAY);
deliver('corrected', WEDNESDAY, false);
