description: Cleans the changes, and gives them surrogate keys.
params: {DATENEW: $bizdate}
businessDate: "#DATENEW#"

stages:
  CHANGE: {type: read, path: "#$PATH_WORK#/IND_INFO_DS10_#DATENEW#.ds"}
  CLEAN:
    type: transform
    from: CHANGE
    each: Trim(@VALUE)
    set:
      HOME_TEL: ValidatePhone(HOME_TEL)
      WORK_TEL: ValidatePhone(WORK_TEL)
      HOME_TEL_OLD: ValidatePhone(HOME_TEL_OLD)
      WORK_TEL_OLD: ValidatePhone(WORK_TEL_OLD)
      BIRTH_DATE: AcmsToDateFormat(Trim(BIRTH_DATE))
      OPEN_DATE: AcmsToDateFormat(Trim(OPEN_DATE))
      OPEN_TIME: AcmsToTimeFormat(Trim(OPEN_TIME))
    maxRejects: 1000
  KEYS:
    type: keygen
    from: CLEAN
    keys:
      IP_ID: {domain: IP, of: ["'ACMS'", CUST_NO]}       # the party
      AR_ID: {domain: AR, of: ["'ACMS'", ACCT_NO]}       # the arrangement
      LO_ID: {domain: LO, of: [POST_CODE, ADDRESS]}      # the location
  KEYED: {type: write, from: KEYS, path: "#$PATH_WORK#/IND_INFO_DS20_#DATENEW#.ds"}

  REASONS: {type: transform, from: CLEAN.reject, select: [CUST_NO, reject_column, reject_reason]}
  REJECTS: {type: write, from: REASONS, path: "#$PATH_WORK#/IND_INFO_DS20_REJECTS_#DATENEW#.csv", header: true}
