description: >
  Finds the customers that are new or changed, stage for stage as DataStage shops build it. One compare stage does the
  same, finds deletes too, and is not fooled by two values with one CRC.
params: {DATEOLD: "${yyyymmdd-1}", DATENEW: $bizdate}
businessDate: "#DATENEW#"

stages:
  OLD: {type: read, path: "#$PATH_SRC_ACMS#/IND_INFO#DATEOLD#", schema: ../nightly/IND_INFO.schema}
  CRCS:
    type: transform
    from: OLD
    select:
      CUST_NO: CUST_NO
      CUST_NAME_CRC: CRC32(CUST_NAME)
      SEX_CRC: CRC32(SEX)
      BIRTH_DATE_CRC: CRC32(BIRTH_DATE)
      ID_TYPE_CRC: CRC32(ID_TYPE)
      ID_NO_CRC: CRC32(ID_NO)
      ADDRESS_CRC: CRC32(ADDRESS)
      POST_CODE_CRC: CRC32(POST_CODE)
      HOME_TEL_CRC: CRC32(HOME_TEL)
      WORK_TEL_CRC: CRC32(WORK_TEL)
      BRANCH_CRC: CRC32(BRANCH)
      ACCT_NO_CRC: CRC32(ACCT_NO)
      BALANCE_CRC: CRC32(BALANCE)
      OPEN_DATE_CRC: CRC32(OPEN_DATE)
      OPEN_TIME_CRC: CRC32(OPEN_TIME)
  HASHED: {type: hashfile, from: CRCS, path: "#$PATH_WORK#/IND_INFO_CRC.hf", key: [CUST_NO]}

  NEW: {type: read, path: "#$PATH_SRC_ACMS#/IND_INFO#DATENEW#", schema: ../nightly/IND_INFO.schema}
  LOOKUP: {type: lookup, from: NEW, in: HASHED, on: [CUST_NO], missing: continue}
  COMPARE:
    type: transform
    from: LOOKUP
    vars:
      isNew: IsNull(CUST_NAME_CRC)
      isChanged: >
        CRC32(CUST_NAME) <> CUST_NAME_CRC
        Or CRC32(SEX) <> SEX_CRC
        Or CRC32(BIRTH_DATE) <> BIRTH_DATE_CRC
        Or CRC32(ID_TYPE) <> ID_TYPE_CRC
        Or CRC32(ID_NO) <> ID_NO_CRC
        Or CRC32(ADDRESS) <> ADDRESS_CRC
        Or CRC32(POST_CODE) <> POST_CODE_CRC
        Or CRC32(HOME_TEL) <> HOME_TEL_CRC
        Or CRC32(WORK_TEL) <> WORK_TEL_CRC
        Or CRC32(BRANCH) <> BRANCH_CRC
        Or CRC32(ACCT_NO) <> ACCT_NO_CRC
        Or CRC32(BALANCE) <> BALANCE_CRC
        Or CRC32(OPEN_DATE) <> OPEN_DATE_CRC
        Or CRC32(OPEN_TIME) <> OPEN_TIME_CRC
    outputs:
      INSERTS:
        where: isNew
        set: {BALANCE: {expr: BALANCE, type: string}, ETL_FLAG: "'I'"}
        select: &columns
          [CUST_NO, CUST_NAME, SEX, BIRTH_DATE, ID_TYPE, ID_NO, ADDRESS, POST_CODE,
           HOME_TEL, WORK_TEL, BRANCH, ACCT_NO, BALANCE, OPEN_DATE, OPEN_TIME, ETL_FLAG]
      UPDATES:
        where: Not(isNew) And isChanged
        set:
          CUST_NAME: CompaCol(CUST_NAME, CUST_NAME_CRC)
          SEX: CompaCol(SEX, SEX_CRC)
          BIRTH_DATE: CompaCol(BIRTH_DATE, BIRTH_DATE_CRC)
          ID_TYPE: CompaCol(ID_TYPE, ID_TYPE_CRC)
          ID_NO: CompaCol(ID_NO, ID_NO_CRC)
          ADDRESS: CompaCol(ADDRESS, ADDRESS_CRC)
          POST_CODE: CompaCol(POST_CODE, POST_CODE_CRC)
          HOME_TEL: CompaCol(HOME_TEL, HOME_TEL_CRC)
          WORK_TEL: CompaCol(WORK_TEL, WORK_TEL_CRC)
          BRANCH: CompaCol(BRANCH, BRANCH_CRC)
          ACCT_NO: CompaCol(ACCT_NO, ACCT_NO_CRC)
          BALANCE: CompaCol(BALANCE, BALANCE_CRC)
          OPEN_DATE: CompaCol(OPEN_DATE, OPEN_DATE_CRC)
          OPEN_TIME: CompaCol(OPEN_TIME, OPEN_TIME_CRC)
          ETL_FLAG: "'U'"
        select: *columns

  COLLECTOR: {type: funnel, from: [COMPARE.INSERTS, COMPARE.UPDATES]}
  CHANGE: {type: write, from: COLLECTOR, path: "#$PATH_WORK#/IND_INFO_DS10_#DATENEW#", delimiter: "|", encoding: MS936}
