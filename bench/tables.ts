// The benchmark's tables. Every value is a function of a row's number and its version, so any night can be made alone.

export interface Table {
  name: string;
  /** How many it has, unless the benchmark is told. */
  rows: number;
  delimiter: string;
  quotesAll: boolean;
  key: string[];
  /** Each column's value. `version` is 0 on the first night; a row that is updated has 1 on the second. */
  columns: Record<string, (id: number, version: number) => string>;
  /** A column that can be made to differ in every row. */
  stamp: string;
  /** Text columns that hold dates as %yyyy%mm%dd. */
  dates: string[];
  amount: string;
  /** A column with few values, and one with a value for every few rows. */
  group: string;
  cluster: string;
  /** For the chain: a coded column and its codes, the surrogate keys, and the tables that rows are split into. */
  coded: { column: string; codes: Record<string, string> };
  surrogates: Record<string, string[]>;
  targets: Record<string, string[]>;
}

/** A well-mixed number below `range`. */
export function noise(id: number, salt: number, range: number): number {
  let bits = Math.imul(id ^ Math.imul(salt, 0x9e3779b1), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 15), 0xc2b2ae35);
  return ((bits ^ (bits >>> 13)) >>> 0) % range;
}

const digits = (value: number, width: number): string => String(value).padStart(width, '0');
const pick = (choices: string | string[], id: number, salt: number): string =>
  choices[noise(id, salt, choices.length)];
const date = (id: number, salt: number, from: number): string =>
  `${from + noise(id, salt, 40)}${digits(1 + noise(id, salt + 1, 12), 2)}${digits(1 + noise(id, salt + 2, 28), 2)}`;
const money = (id: number, salt: number): string =>
  `${noise(id, salt, 900_000)}.${digits(noise(id, salt + 1, 100), 2)}`;

const SURNAMES = ['Wang', 'Li', 'Zhang', 'Liu', 'Chen', 'Yang', 'Huang', 'Zhao'];
const GIVEN = ['Wei', 'Fang', 'Min', 'Jing', 'Qiang', 'Lei', 'Yan', 'Jie'];
const WORDS =
  'steel brass small large round flat bolt valve panel cable hinge frame spring washer bracket'.split(' ');

const customers: Table = {
  name: 'customers',
  rows: 5_000_000,
  delimiter: '|',
  quotesAll: false,
  key: ['CUST_NO'],
  columns: {
    CUST_NO: (id) => `C${digits(id, 10)}`,
    CUST_NAME: (id) =>
      `${pick('王李张刘陈杨黄赵', id, 1)}${pick('伟芳敏静東億誠强', id, 2)}${pick(['华', '明', '  '], id, 3)}`,
    ENG_NAME: (id) => `${pick(SURNAMES, id, 1)}${pick([' ', ' ', ' ', '  '], id, 4)}${pick(GIVEN, id, 2)}`,
    SEX: (id) => pick('12', id, 5),
    BORN: (id) => date(id, 6, 1950),
    ID_TYPE: (id) => pick(['01', '02', '03'], id, 9),
    ID_NO: (id) => `33${digits(noise(id, 10, 1e8), 8)}${digits(noise(id, 11, 1e8), 8)}`,
    ADDRESS: (id, version) =>
      `${pick(['文三路', '长安街', '南京路', '中山路'], id, 12)}${noise(id, 13 + (id % 4 === 0 ? version : 0), 9000)}号`,
    CITY: (id) => pick(['HZ', 'BJ', 'SH', 'GZ'], id, 15),
    POST_CODE: (id) => digits(100_000 + noise(id, 16, 400), 6),
    HOME_TEL: (id, version) => `0571-${digits(noise(id, 17 + (id % 3 === 0 ? version : 0), 1e8), 8)}`,
    MOBILE: (id) => `13${digits(noise(id, 19, 1e9), 9)}`,
    EMAIL: (id) => (noise(id, 20, 3) === 0 ? '' : `u${noise(id, 21, 1e6)}@x.cn`),
    BRANCH: (id) => `B${digits(noise(id, 22, 500), 3)}`,
    ACCT_NO: (id) => `62${digits(id * 7, 12)}`,
    BALANCE: (id, version) => money(id, 23 + 2 * version),
    OPENED: (id) => date(id, 27, 1985),
    STATUS: (id) => pick(['A', 'A', 'A ', 'C'], id, 30),
    RISK: (id) => pick('123', id, 31),
    BATCH: () => '0001',
  },
  stamp: 'BATCH',
  dates: ['BORN', 'OPENED'],
  amount: 'BALANCE',
  group: 'BRANCH',
  cluster: 'EMAIL',
  coded: { column: 'SEX', codes: { 1: 'MALE', 2: 'FEMALE' } },
  surrogates: { IP_ID: ['CUST_NO'], AR_ID: ['ACCT_NO'], LO_ID: ['POST_CODE', 'ADDRESS'] },
  targets: {
    party: ['IP_ID', 'CUST_NO', 'CUST_NAME', 'ENG_NAME', 'DW_CD', 'BORN', 'ID_TYPE', 'ID_NO'],
    address: ['IP_ID', 'LO_ID', 'ADDRESS', 'CITY', 'POST_CODE'],
    phone: ['IP_ID', 'HOME_TEL', 'MOBILE', 'EMAIL'],
    arrangement: ['AR_ID', 'IP_ID', 'ACCT_NO', 'BRANCH', 'BALANCE', 'OPENED', 'STATUS'],
  },
};

const orderLines: Table = {
  name: 'orders',
  rows: 5_000_000,
  delimiter: ',',
  quotesAll: true,
  key: ['ORDER_NO', 'LINE_NO'],
  columns: {
    REGION: (id) => pick(['North', 'South', 'East', 'West', '华东'], id, 1),
    SHIP_TO: (id) => `${pick(SURNAMES, id, 2)}, ${pick(GIVEN, id, 3)} `,
    ORDERED: (id) => date(id >> 2, 4, 1985),
    CHANNEL: (id) => pick('WSP', id, 7),
    ORDER_NO: (id) => String(1_000_000 + (id >> 2)),
    SKU: (id) => `SKU-${digits(noise(id, 8, 800_000), 6)}`,
    LINE_NO: (id) => String(1 + (id & 3)),
    QUANTITY: (id, version) => String(1 + noise(id, 9, 50) + version),
    PRICE: (id) => money(id, 10),
    SHIPPED: (id, version) => date(id, 12 + 3 * version, 1985),
    NOTE(id) {
      const words = Array.from({ length: 2 + noise(id, 18, 12) }, (_, word) =>
        pick(WORDS, id, 19 + word),
      ).join(' ');
      return noise(id, 40, 50) === 0
        ? `${words}, 5" wide`
        : noise(id, 41, 500) === 0
          ? `${words}\nsecond line`
          : words;
    },
    LOADED: () => '0001',
  },
  stamp: 'LOADED',
  dates: ['ORDERED', 'SHIPPED'],
  amount: 'PRICE',
  group: 'REGION',
  cluster: 'SKU',
  coded: { column: 'CHANNEL', codes: { W: 'WEB', S: 'STORE', P: 'PHONE' } },
  surrogates: { LINE_ID: ['ORDER_NO', 'LINE_NO'], ORDER_ID: ['ORDER_NO'], PRODUCT_ID: ['SKU'] },
  targets: {
    header: ['ORDER_ID', 'ORDER_NO', 'REGION', 'SHIP_TO', 'ORDERED', 'DW_CD'],
    line: ['LINE_ID', 'ORDER_ID', 'PRODUCT_ID', 'QUANTITY', 'PRICE'],
    shipment: ['LINE_ID', 'SHIPPED'],
    note: ['LINE_ID', 'NOTE'],
  },
};

/** A key, a kind and an amount, and whatever more gives a table its shape. */
function shaped(name: string, rows: number, more: Table['columns']): Table {
  const columns: Table['columns'] = {
    ID: (id) => String(id),
    KIND: (id) => pick('123', id, 1),
    ...more,
    AMOUNT: (id, version) => `${noise(id, 2, 9000) + version}.${digits(noise(id, 3, 100), 2)}`,
  };
  return {
    ...{ name, rows, columns, delimiter: ',', quotesAll: false, key: ['ID'], dates: [] },
    ...{ stamp: 'KIND', amount: 'AMOUNT', group: 'KIND', cluster: 'AMOUNT' },
    coded: { column: 'KIND', codes: { 1: 'LOW', 2: 'MIDDLE', 3: 'HIGH' } },
    surrogates: { ROW_ID: ['ID'] },
    targets: { whole: ['ROW_ID', 'DW_CD', ...Object.keys(columns)] },
  };
}

const manyColumns = Array.from({ length: 297 }, (_, index) => [
  `C${index}`,
  (id: number) => ['', pick(WORDS, id, index), String(noise(id, index, 100_000))][index % 3],
]);

const sentences = Array.from({ length: 999 }, (_, id) =>
  Array.from({ length: 20 }, (_, word) => pick(WORDS, id, word)).join(' '),
);

/** What a mainframe would send. Its copybook is in `deliveries.ts`. */
export const accounts = shaped('accounts', 5_000_000, {
  NAME: (id) => `${pick(SURNAMES, id, 4)} ${pick(GIVEN, id, 5)}`,
  STREET: (id) => `${noise(id, 6, 900)} ${pick(WORDS, id, 7)} ${pick(WORDS, id, 8)} road`,
  BRANCH: (id) => `B${digits(noise(id, 9, 500), 3)}`,
  OPENED: (id) => date(id, 10, 1985),
  VISITS: (id) => String(noise(id, 13, 5000)),
  CREDIT: (id) => money(id, 14),
  INTEREST: (id) => `${pick(['', '-'], id, 16)}${money(id, 17)}`,
});

export const tables = [
  customers,
  orderLines,
  shaped('narrow', 50_000_000, {}),
  shaped('wide', 500_000, Object.fromEntries(manyColumns)),
  shaped('prose', 200_000, {
    BODY: (id) =>
      Array.from({ length: 1 + noise(id, 4, 64) }, (_, at) => pick(sentences, id, 5 + at)).join('. '),
  }),
];

export function namesOf(table: Table): string[] {
  return Object.keys(table.columns);
}

/** An order in which no rows tie. */
export const byDate = ({ dates, key }: Table): string[] => [...dates.slice(0, 1), ...key];

/** The columns that read BDWNOCHG where they did not change, and the input column that decides each. */
export function maskedColumns(table: Table): Map<string, string> {
  const own = namesOf(table).filter((name) => !table.key.includes(name));
  return new Map([...own.map((name) => [name, name] as const), ['DW_CD', table.coded.column]]);
}
