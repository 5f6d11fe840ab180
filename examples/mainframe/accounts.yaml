description: Reads a day's accounts from the mainframe, holds them to their trailer, and reports totals and rejects.
stages:
  IN:
    type: read
    path: "src/ACCOUNTS_#DAY#.dat"
    schema: ACCOUNTS.cpy
    encoding: IBM037
    records: variable
    recordTypes:
      HEAD: {starts: H, group: HEADER_RECORD}
      ACCOUNTS: {starts: A, group: [ACCOUNT_RECORD, OPENED_PARTS], carry: HEAD.BRANCH}
      TAIL: {starts: T, group: TRAILER_RECORD}
    control:
      header: "H{date}"
      totals: {TAIL.ACCOUNT_COUNT: rows ACCOUNTS, TAIL.BALANCE_TOTAL: sum ACCOUNTS.BALANCE}
    maxRejects: 10
  OUT: {type: write, from: IN.ACCOUNTS, path: "out/accounts_#DAY#.csv", header: true}

  BY_BRANCH: {type: aggregate, from: IN.ACCOUNTS, by: [BRANCH], compute: {ACCOUNTS: count(), TOTAL: sum(BALANCE)}}
  TOTALS: {type: write, from: BY_BRANCH, path: "out/totals_#DAY#.xlsx", sheet: Totals}
  REJECTS: {type: write, from: IN.reject, path: "out/rejects_#DAY#.xlsx", sheet: Rejects}
