// Random stages, each with its meaning in SQL. There a link is a query with a column `pos`, which gives the order
// that restage promises.
import fc from 'fast-check';
import { COLUMNS, NAMES } from './oracle.js';

const ANY_TYPE = (column) => [
  [`min(${column})`, `min(${column})`],
  [`max(${column})`, `max(${column})`],
  [`first(${column})`, `first(${column} ORDER BY pos)`],
  [`last(${column})`, `last(${column} ORDER BY pos)`],
];
const MEASURES = {
  i: [
    ['count()', 'count(*)'],
    ['count(d)', 'count(d)'],
    ['count_distinct(s)', 'count(DISTINCT s)'],
    ['sum(i)', 'sum(i)'],
  ],
  l: [
    ['count(distinct m)', 'count(DISTINCT m)'],
    ['sum(i) - count(t)', 'sum(i) - count(t)'],
    ['Mod(sum(l), 1000003)', 'sum(l) % 1000003'],
  ],
  m: [
    ['sum(m)', 'sum(m)'],
    ['sum(m + i)', 'sum(m + i)'],
    ['sum(l)', 'sum(l)'],
  ],
};

const keys = fc.shuffledSubarray(NAMES, { minLength: 1, maxLength: 2 });
const ordering = fc
  .tuple(keys, fc.boolean(), fc.boolean())
  .map(([names, ...descending]) => names.map((name, at) => (descending[at] ? `${name} desc` : name)));
const orderBy = (terms) =>
  terms.map((term) => `${term} NULLS ${term.endsWith('desc') ? 'LAST' : 'FIRST'}`).join(', ');
const renumbered = (columns, order, from) =>
  `SELECT ${columns}, row_number() OVER (ORDER BY ${order}) AS pos FROM ${from}`;
const equal = (key) => key.map((name) => `x.${name} = y.${name}`).join(' AND ');

const FRAMES = {
  running: 'UNBOUNDED PRECEDING AND CURRENT ROW',
  whole: 'UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING',
};
const frames = fc.constantFrom('running', 'running', 'whole', 'whole', 1, 2, 3, 7, 100);
const same = (text) => [text, `${text} OVER frame`];
const WINDOW_FUNCTIONS = {
  i: [
    ['row_number()', 'row_number() OVER frame'],
    ['rank()', 'rank() OVER peers'],
    ['dense_rank()', 'dense_rank() OVER peers'],
    same('count(*)'),
    same('count(d)'),
    same('sum(i)'),
  ],
  l: [
    ['rank() * 1000 + dense_rank()', 'rank() OVER peers * 1000 + dense_rank() OVER peers'],
    ['Mod(sum(l), 1000003)', 'sum(l) OVER frame % 1000003'],
    ['i - lag(i, 1, 0)', 'i - lag(i, 1, 0) OVER frame'],
  ],
  m: [same('sum(m)'), same('sum(m + i)'), same('sum(l)')],
};
const windowFunctions = (column) => [
  ...['min', 'max', 'first', 'last', 'lag', 'lead'].map((name) => same(`${name}(${column})`)),
  ...['lag', 'lead'].flatMap((name) => [
    same(`${name}(${column}, 3, ${column})`),
    same(`${name}(${column}, 40)`),
  ]),
  ...(WINDOW_FUNCTIONS[column] ?? []),
  ...(WINDOW_FUNCTIONS[column] ?? []),
];

export const windowStep = fc
  .tuple(
    fc.shuffledSubarray(NAMES, { maxLength: 2 }),
    fc.option(ordering, { nil: [] }),
    frames,
    fc.tuple(
      ...NAMES.map((column) =>
        fc.tuple(fc.constantFrom(...windowFunctions(column)), fc.option(frames, { nil: undefined, freq: 2 })),
      ),
    ),
  )
  .map(([by, order, frame, chosen]) => (name, from, sql) => {
    const partition = by.length ? `PARTITION BY ${by}` : '';
    const compute = chosen.map(([[expr], own], at) => [
      `new_${NAMES[at]}`,
      { expr, type: `nullable ${COLUMNS[NAMES[at]][0]}`, frame: own },
    ]);
    const results = chosen.map(([[, query], own = frame], at) => {
      const rows = FRAMES[own] ?? `${own - 1} PRECEDING AND CURRENT ROW`;
      const text = query
        .replaceAll('frame', `(${partition} ORDER BY ${orderBy([...order, 'x.pos'])} ROWS BETWEEN ${rows})`)
        .replaceAll('peers', `(${partition} ${order.length ? `ORDER BY ${orderBy(order)}` : ''})`);
      return `(${text})::${COLUMNS[NAMES[at]][1]} AS new_${NAMES[at]}`;
    });
    return [
      {
        [`${name}W`]: { type: 'window', from, by, order, frame, compute: Object.fromEntries(compute) },
        [name]: {
          type: 'copy',
          from: `${name}W`,
          select: Object.fromEntries(NAMES.map((column) => [column, `new_${column}`])),
        },
      },
      `SELECT ${NAMES.map((column) => `new_${column} AS ${column}`)}, pos FROM (${renumbered(results, orderBy([...by, ...order, 'x.pos']), `(${sql}) x`)})`,
    ];
  });

/** Each takes a link's name and query, and gives stages that end in `name`, with the same columns, and their query. */
export const STEPS = [
  windowStep,

  ordering.map((by) => (name, from, sql) => [
    { [name]: { type: 'sort', from, by } },
    renumbered(NAMES, `${orderBy(by)}, x.pos`, `(${sql}) x`),
  ]),

  fc
    .tuple(keys, fc.constantFrom('inner', 'left', 'right', 'full'))
    .map(([key, kind]) => (name, from, sql) => {
      const taken = NAMES.find((column) => !key.includes(column));
      const stages = {
        [`${name}L`]: { type: 'transform', from, select: NAMES.filter((column) => column !== taken) },
        [`${name}R`]: {
          type: 'transform',
          from: 'B',
          select: [...key, taken],
          where: 'Mod(NullToZero(i), 3) = 0',
        },
        [`${name}J`]: { type: 'join', left: `${name}L`, right: `${name}R`, key, kind },
        [name]: { type: 'transform', from: `${name}J`, select: NAMES },
      };
      const columns = NAMES.map(
        (column) =>
          `${key.includes(column) ? `coalesce(x.${column}, y.${column})` : `${column === taken ? 'y' : 'x'}.${column}`} AS ${column}`,
      );
      return [
        stages,
        renumbered(
          columns,
          'x.pos NULLS LAST, y.pos',
          `(${sql}) x ${kind} JOIN (FROM b WHERE coalesce(i, 0) % 3 = 0) y ON ${equal(key)}`,
        ),
      ];
    }),

  fc
    .tuple(keys, fc.constantFrom('continue', 'drop'))
    .map(([on, missing]) => (name, from, sql) => [
      { [name]: { type: 'lookup', from, in: 'B', on, add: ['m'], missing } },
      `SELECT x.* REPLACE (y.m AS m) FROM (${sql}) x ${missing === 'drop' ? '' : 'LEFT'} JOIN (FROM b QUALIFY row_number() OVER (PARTITION BY ${on} ORDER BY pos) = 1) y ON ${equal(on)}`,
    ]),

  fc.constant((name, from, sql) => [
    {
      [name]: {
        type: 'transform',
        from,
        where: "i < 2 Or s > 'a' Or IsNull(d)",
        set: { s: "Trim(s) : '.'", l: 'l - i', m: { expr: 'm + i', type: 'decimal[30,2]' } },
      },
    },
    `SELECT * REPLACE (trim(s) || '.' AS s, l - i AS l, (m + i)::DECIMAL(30,2) AS m) FROM (${sql}) WHERE i < 2 OR s > 'a' OR d IS NULL`,
  ]),

  fc.constant((name, from, sql) => [
    { [name]: { type: 'transform', from, set: { l: '@INROWNUM' } } },
    `SELECT * REPLACE (row_number() OVER (ORDER BY pos) AS l) FROM (${sql})`,
  ]),

  fc
    .oneof(
      fc.constantFrom('roundrobin', 'random', 'single', { modulus: 'i' }),
      keys.map((hash) => ({ hash })),
      keys.map((range) => ({ range })),
    )
    .map((partitioning) => (name, from, sql) => [{ [name]: { type: 'transform', from, partitioning } }, sql]),

  fc
    .tuple(keys, fc.constantFrom('first', 'last'), fc.option(ordering, { nil: undefined }), fc.boolean())
    .map(([key, keep, by, losers]) => (name, from, sql) => {
      const rank = `row_number() OVER (PARTITION BY ${key} ORDER BY ${by ? `${orderBy(by)},` : ''} pos)`;
      const wins = keep === 'first' ? '1' : `count(*) OVER (PARTITION BY ${key})`;
      return [
        {
          [`${name}D`]: { type: 'dedupe', from, key, keep, by },
          [name]: { type: 'copy', from: `${name}D${losers ? '.losers' : ''}` },
        },
        `FROM (${sql}) QUALIFY ${rank} ${losers ? '<>' : '='} ${wins}`,
      ];
    }),

  fc.tuple(fc.subarray(NAMES, { maxLength: 2 }), fc.infiniteStream(fc.nat())).map(([by, choices]) => {
    const chosen = NAMES.filter((column) => !by.includes(column)).map((column) => {
      const measures = [...ANY_TYPE(column), ...(MEASURES[column] ?? [])];
      return [column, ...measures[choices.next().value % measures.length]];
    });
    const compute = Object.fromEntries(
      chosen.map(([column, expr]) => [column, { expr, type: `nullable ${COLUMNS[column][0]}` }]),
    );
    const results = chosen.map(([column, , query]) => `(${query})::${COLUMNS[column][1]} AS ${column}`);
    return (name, from, sql) => [
      {
        [`${name}G`]: { type: 'aggregate', from, by, compute },
        [name]: { type: 'copy', from: `${name}G`, select: NAMES },
      },
      `SELECT ${NAMES}, pos FROM (SELECT ${[...by, ...results]}, coalesce(min(pos), 0) AS pos FROM (${sql}) ${by.length ? `GROUP BY ${by}` : ''})`,
    ];
  }),

  fc.constantFrom('i > 0', "s < 'b'").map((where) => (name, from, sql) => [
    {
      [`${name}F`]: { type: 'filter', from, where },
      [name]: { type: 'funnel', from: [`${name}F.rest`, 'B', `${name}F`] },
    },
    renumbered(
      NAMES,
      'part, x.pos',
      `(SELECT *, if(${where}, 3, 1) AS part FROM (${sql}) UNION ALL BY NAME SELECT *, 2 AS part FROM b) x`,
    ),
  ]),

  fc
    .tuple(fc.constantFrom(0, 1, 5, 200), fc.nat(3), fc.integer({ min: 1, max: 3 }))
    .chain(([rows, skip, every]) =>
      fc.constantFrom(
        [
          { type: 'head', rows, skip, every },
          `n > ${skip} AND (n - 1 - ${skip}) % ${every} = 0 AND (n - 1 - ${skip}) // ${every} < ${rows}`,
        ],
        [{ type: 'tail', rows }, `n > total - ${rows}`],
        [{ type: 'sample', every }, `n % ${every} = 0`],
      ),
    )
    .map(([stage, where]) => (name, from, sql) => [
      { [name]: { ...stage, from } },
      `SELECT ${NAMES}, pos FROM (SELECT *, row_number() OVER (ORDER BY pos) AS n, count(*) OVER () AS total FROM (${sql})) WHERE ${where}`,
    ]),

  fc
    .tuple(
      fc.subarray(['s', 'd'], { maxLength: 1 }),
      fc.constantFrom('to', 'below'),
      fc.constantFrom('reference', 'input'),
      fc.boolean(),
    )
    .map(([on, upper, bounds, multiple]) => (name, from, sql) => {
      const [value, ends] = bounds === 'reference' ? ['x', 'y'] : ['y', 'x'];
      const range = { value: 'm', from: 'i', [upper]: 'l', bounds };
      const conditions = [
        ...on.map((column) => equal([column])),
        `${value}.m IS NOT NULL`,
        `coalesce(${ends}.i <= ${value}.m, true)`,
        `coalesce(${value}.m ${upper === 'to' ? '<=' : '<'} ${ends}.l, true)`,
      ];
      const pairs = `SELECT x.* REPLACE (y.t AS t), y.pos AS other FROM (${sql}) x LEFT JOIN b y ON ${conditions.join(' AND ')}`;
      return [
        {
          [name]: {
            type: 'lookup',
            from,
            in: 'B',
            on: on.length ? on : undefined,
            range,
            multiple,
            add: ['t'],
            missing: 'continue',
          },
        },
        renumbered(
          NAMES,
          'x.pos, other',
          `(FROM (${pairs}) ${multiple ? '' : 'QUALIFY row_number() OVER (PARTITION BY pos ORDER BY other) = 1'}) x`,
        ),
      ];
    }),

  fc.tuple(keys, fc.constantFrom('keep', 'drop')).map(([key, unmatched]) => (name, from, sql) => {
    const taken = NAMES.find((column) => !key.includes(column));
    return [
      {
        [`${name}D`]: { type: 'dedupe', from, key },
        [`${name}L`]: { type: 'copy', from: `${name}D`, drop: [taken] },
        [`${name}M`]: { type: 'merge', master: `${name}L`, updates: ['B'], key, unmatched },
        [name]: { type: 'copy', from: `${name}M`, select: NAMES },
      },
      renumbered(
        NAMES.map((column) => `${column === taken ? 'y' : 'x'}.${column}`),
        'x.pos, y.pos',
        `(FROM (${sql}) QUALIFY row_number() OVER (PARTITION BY ${key} ORDER BY pos) = 1) x ${unmatched === 'keep' ? 'LEFT' : ''} JOIN b y ON ${equal(key)}`,
      ),
    ];
  }),

  fc.constant((name, from, sql) => [
    {
      [`${name}P`]: { type: 'pivot', from, toRows: { l: ['i', 'l'] }, index: 'i' },
      [name]: { type: 'copy', from: `${name}P`, select: NAMES },
    },
    renumbered(
      's, n AS i, if(n = 1, x.i, l) AS l, m, d, t',
      'x.pos, n',
      `(${sql}) x, (VALUES (1), (2)) y(n)`,
    ),
  ]),

  fc.constant((name, from, sql) => [
    {
      [`${name}P`]: {
        type: 'pivot',
        from,
        by: ['s', 'd'],
        toColumns: { i: ['i', 'i2'], l: ['l1', 'l'], m: ['m', 'm2'], t: ['t1', 't'] },
      },
      [name]: { type: 'copy', from: `${name}P`, select: NAMES },
    },
    `SELECT s, min(i) FILTER (n % 2 = 0) AS i, min(l) FILTER (n % 2 = 1) AS l, min(m) FILTER (n % 2 = 0) AS m, d, min(t) FILTER (n % 2 = 1) AS t, min(pos) AS pos
      FROM (SELECT *, row_number() OVER (PARTITION BY s, d ORDER BY pos) - 1 AS n FROM (${sql})) GROUP BY s, d, n // 2`,
  ]),

  fc.constant((name, from, sql) => [
    {
      [name]: {
        type: 'transform',
        from,
        loop: {
          while: '@ITERATION <= Mod(Abs(i), 4)',
          vars: { grown: { expr: "grown : '+'", initial: 's' } },
        },
        set: { s: 'grown', l: '@ITERATION' },
      },
    },
    renumbered(
      "s || repeat('+', n) AS s, i, n AS l, m, d, t",
      'x.pos, n',
      `(${sql}) x JOIN range(1, 4) y(n) ON n <= abs(i) % 4`,
    ),
  ]),

  fc.constant((name, from, sql) => [
    {
      [`${name}C`]: { type: 'copy', from },
      [name]: {
        type: 'transform',
        from: `${name}C`,
        set: { i: 'LastRowInGroup(s, i, l, m, d, t) + 2 * LastRow()' },
      },
    },
    `SELECT * REPLACE (if(lead(pos) OVER (ORDER BY pos) IS NULL, 3, (lead((s, i, l, m, d, t)::VARCHAR) OVER (ORDER BY pos) <> (s, i, l, m, d, t)::VARCHAR)::INT) AS i) FROM (${sql})`,
  ]),
];
