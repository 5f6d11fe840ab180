description: Loads a day's customers, products and sales into a star, in one transaction.
params: {DAY: $bizdate}
stages:
  CUSTOMERS: {type: read, path: "in/customers_#DAY#.csv", drift: add}
  PRODUCTS: {type: read, path: "in/products_#DAY#.csv", header: true, schema: {SKU: string, TITLE: string, PRICE: "decimal[9,2]"}}
  DELIVERED:
    type: read
    path: "in/sales_#DAY#.csv"
    header: true
    schema: {SALE_ID: int64, SOLD: date, CUSTOMER: string, SKU: string, AMOUNT: "decimal[9,2]"}
    skipFoot: 1
    control: {trailer: "TOTAL,{rows},{sum AMOUNT}"}

  SALES:
    type: validate
    from: DELIVERED
    rules:
      ONE_ID: {unique: [SALE_ID]}
      IN_CATALOGUE: {references: PRODUCTS, on: [SKU]}
      POSITIVE: {expect: AMOUNT > 0, severity: warn}

  DIM_CUSTOMER:
    type: scd
    from: CUSTOMERS
    connection: warehouse
    table: dim_customer
    key: [CUSTOMER]
    date: "#DAY#"
    everyVersion: [NAME]
    version: VERSION
    surrogate: {column: CUSTOMER_KEY, domain: CUSTOMER}
    infer: {from: SALES, values: {NAME: Unknown}}
  DIM_PRODUCT:
    type: scd
    from: PRODUCTS
    connection: warehouse
    table: dim_product
    key: [SKU]
    date: "#DAY#"
    type2: [PRICE]
    surrogate: {column: PRODUCT_KEY, domain: PRODUCT}

  # Each sale gets the versions that were true on the day it was made.
  KEYED:
    type: lookup
    from: SALES
    references:
      - {in: DIM_CUSTOMER, on: [CUSTOMER], range: {value: SOLD, from: VALID_FROM, below: VALID_TO}, add: [CUSTOMER_KEY]}
      - {in: DIM_PRODUCT, on: [SKU], range: {value: SOLD, from: VALID_FROM, below: VALID_TO}, add: [PRODUCT_KEY]}
  FACT_SALE:
    type: write
    from: KEYED
    connection: warehouse
    table: fact_sale
    mode: replace
    create: true
    tablePartition: {LOADED: "#DAY#"}
checks:
  sum(KEYED.AMOUNT): {equals: sum(DELIVERED.AMOUNT)}
