# Finds the customers that changed, cleans them, and gives each a surrogate key.
params: {OLD: sunday, NEW: monday}

stages:
  BEFORE: {type: read, path: "in/#OLD#.csv"}
  AFTER: {type: read, path: "in/#NEW#.csv"}
  CHANGES: {type: compare, before: BEFORE, after: AFTER, key: [id]}
  CLEAN:
    type: transform
    from: CHANGES
    set:
      name: Trim(name)
      phone: Digits(phone)
      born: StringToDate(born, '%yyyy%mm%dd')
  KEYS: {type: keygen, from: CLEAN, keys: {customer_key: {domain: CUSTOMER, of: [id]}}}
  OUT: {type: write, from: KEYS, path: "out/#NEW#.csv", header: true, unchanged: BDWNOCHG}
  BAD: {type: write, from: CLEAN.reject, path: "out/#NEW#-rejects.csv", header: true}
