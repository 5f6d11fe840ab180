// Makes up three nights of IND_INFO.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import iconv from 'iconv-lite';

export const NIGHTS = ['20260301', '20260302', '20260303'];
/** This customer's date of birth is impossible on the second night, and mended on the third. */
export const MISTYPED = 'C000000007';

const digits = (number, width) => String(number).padStart(width, '0');
const pick = (choices, number) => choices[number % choices.length];

function customer(id) {
  return {
    CUST_NO: `C${digits(id, 9)}`,
    CUST_NAME: `${pick('王李张刘陈杨黄', id)}${pick('伟芳敏静東億誠强磊', id * 7)}${pick(['', '华', '明'], id >> 2)}  `,
    SEX: pick('12', id),
    BIRTH_DATE: `${1950 + (id % 50)}${digits(1 + (id % 12), 2)}${digits(1 + (id % 28), 2)}`,
    ID_TYPE: pick(['01', '01', '01', '02', '03'], id),
    ID_NO: `3301${digits(id * 7919, 14)}`,
    ADDRESS: ` ${pick(['杭州市文三路', '北京市长安街', '上海市南京路'], id)}${1 + (id % 900)}号`,
    POST_CODE: pick(['310012', '100006', '200001'], id),
    HOME_TEL: pick([`(0571) ${88000000 + id}`, `010-${66000000 + id}`, '', 'n/a'], id),
    WORK_TEL: id % 3 === 0 ? `021-${55000000 + id}` : '',
    BRANCH: `B${digits(id % 40, 3)}`,
    ACCT_NO: `6222${digits(id * 31, 12)}`,
    BALANCE: (((id * 104729) % 9000000) / 100).toFixed(2),
    OPEN_DATE: id % 97 === 0 ? '00000000' : `${2000 + (id % 25)}${digits(1 + (id % 12), 2)}15`,
    OPEN_TIME: `${digits(8 + (id % 9), 2)}${digits(id % 60, 2)}00`,
  };
}

/** Each night some customers change, some leave and some join. */
function snapshot(count, night) {
  const rows = [];
  for (let id = 1; id <= count * (1 + night / 100); id++) {
    const row = customer(id);
    for (let past = 1; past <= night; past++) {
      if (id % 100 === 10 + past) row.BALANCE = (Number(row.BALANCE) + 250).toFixed(2);
      if (id % 200 === 20 + past) row.HOME_TEL = `0571-${87000000 + id}`;
      if (id % 200 === 60 + past) row.WORK_TEL = row.WORK_TEL === '' ? `021-${56000000 + id}` : '';
      if (id % 200 === 30 + past) row.ADDRESS = `杭州市西溪路${id % 700}号`;
    }
    if (row.CUST_NO === MISTYPED && night > 0) row.BIRTH_DATE = night === 1 ? '19851340' : '19851230';
    if (id % 200 <= 40 || id % 200 > 40 + night) rows.push(Object.values(row).join('|'));
  }
  return night % 2 === 0 ? rows : rows.reverse();
}

export function makeSnapshots(folder, count) {
  mkdirSync(folder, { recursive: true });
  for (const [night, date] of NIGHTS.entries()) {
    writeFileSync(
      join(folder, `IND_INFO${date}`),
      iconv.encode(`${snapshot(count, night).join('\n')}\n`, 'MS936'),
    );
  }
}
