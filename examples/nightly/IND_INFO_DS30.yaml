description: Converts codes, and splits each change over the warehouse's tables.
params: {DATENEW: $bizdate}
businessDate: "#DATENEW#"

stages:
  KEYED: {type: read, path: "#$PATH_WORK#/IND_INFO_DS20_#DATENEW#.ds"}
  SEX_CODES: {type: read, path: codes/sex.csv}
  ID_CODES: {type: read, path: codes/id_type.csv}
  SEXES: {type: lookup, from: KEYED, in: SEX_CODES, on: {SEX: SRC_CD}, add: {GND_CD: DW_CD}, missing: continue}
  CODES: {type: lookup, from: SEXES, in: ID_CODES, on: {ID_TYPE: SRC_CD}, add: {ID_TP_CD: DW_CD}, missing: reject}

  # A table gets a row only where one of its own columns changed.
  SPLIT:
    type: transform
    from: CODES
    outputs:
      PARTY:
        where: "Not(IsUnchanged(CUST_NAME : GND_CD : BIRTH_DATE : ID_TP_CD : ID_NO))"
        select: [IP_ID, CUST_NO, CUST_NAME, GND_CD, BIRTH_DATE, ID_TP_CD, ID_NO, ETL_FLAG]
      ADDRESS:
        where: "Not(IsUnchanged(ADDRESS : POST_CODE))"
        select: [IP_ID, LO_ID, ADDRESS, POST_CODE, ETL_FLAG]
      HOME:
        select: {IP_ID: IP_ID, TEL: HOME_TEL, TEL_OLD: HOME_TEL_OLD, ETL_FLAG: ETL_FLAG}
      WORK:
        select: {IP_ID: IP_ID, TEL: WORK_TEL, TEL_OLD: WORK_TEL_OLD, ETL_FLAG: ETL_FLAG}
      ARRANGEMENT:
        where: "Not(IsUnchanged(ACCT_NO : BRANCH : BALANCE : OPEN_DATE : OPEN_TIME))"
        select: [AR_ID, IP_ID, ACCT_NO, BRANCH, BALANCE, OPEN_DATE, OPEN_TIME, ETL_FLAG]

  HOME: {type: container, use: TELC.yaml, inputs: {PHONES: SPLIT.HOME}, params: {TEL_TP: HOME}}
  WORK: {type: container, use: TELC.yaml, inputs: {PHONES: SPLIT.WORK}, params: {TEL_TP: WORK}}
  PHONES: {type: funnel, from: [HOME.TEL_ADR, WORK.TEL_ADR]}

  PARTY: {type: write, from: SPLIT.PARTY, path: "#$PATH_OUT#/PARTY_#DATENEW#", <<: &file {delimiter: "|", header: true, unchanged: BDWNOCHG}}
  ADDRESS: {type: write, from: SPLIT.ADDRESS, path: "#$PATH_OUT#/ADDRESS_#DATENEW#", <<: *file}
  TEL_ADR: {type: write, from: PHONES, path: "#$PATH_OUT#/TEL_ADR_#DATENEW#", <<: *file}
  ARRANGEMENT: {type: write, from: SPLIT.ARRANGEMENT, path: "#$PATH_OUT#/ARRANGEMENT_#DATENEW#", <<: *file}

  REASONS: {type: transform, from: CODES.reject, select: [CUST_NO, reject_column, reject_reason]}
  REJECTS: {type: write, from: REASONS, path: "#$PATH_WORK#/IND_INFO_DS30_REJECTS_#DATENEW#.csv", header: true}
