# The build runs this job to learn which code to keep as bytecode. It takes the paths that most jobs take.
params: {OLD: tuesday}
stages:
  OLD: {type: read, path: "in/#OLD#.csv"}
  NEW: {type: read, path: in/monday.csv}
  CHANGES: {type: compare, before: OLD, after: NEW, key: [id]}
  CHANGED: {type: write, from: CHANGES, path: changes.csv}
  ROWS: {type: read, path: in/monday.csv}
  CLEAN:
    type: transform
    from: ROWS
    where: name <> ''
    set:
      name: UpCase(TrimLeadingTrailing(name))
      size: {expr: Len(name) * 1.5, type: "decimal[12,2]"}
      kind: "If IsNull(phone) Then 'none' Else Left(phone, 2) : '-' : Field(name, ' ', 1)"
      day: StringToDate('01/03/2026', '%dd/%mm/%yyyy')
  CLEANED: {type: write, from: CLEAN, path: clean.csv}
  KNOWN: {type: copy, from: CLEAN, select: {id: id, was: size}}
  JOINED: {type: join, left: ROWS, right: KNOWN, key: [id], kind: full}
  TOTALS: {type: aggregate, from: JOINED, by: [name], compute: {total: sum(was), rows: count()}}
  SORTED: {type: sort, from: TOTALS, by: [total, name]}
  FIRSTS: {type: dedupe, from: SORTED, key: [total], by: [name]}
  OUT: {type: write, from: FIRSTS, path: totals.csv, header: true}
  RECORDS: {type: read, path: everyday.dat, schema: everyday.cpy, encoding: IBM037}
  DECODED: {type: write, from: RECORDS, path: records.csv}
