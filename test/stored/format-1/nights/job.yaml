stages:
  IN: {type: read, path: in.csv}
  CHANGES: {type: compare, baseline: T, after: IN, key: [k]}
  OUT: {type: write, from: CHANGES, path: out.csv}
