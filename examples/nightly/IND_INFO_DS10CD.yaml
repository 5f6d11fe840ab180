description: Finds the customers that changed since the last load.
params: {DATEOLD: "${yyyymmdd-1}", DATENEW: $bizdate}
businessDate: "#DATENEW#"

stages:
  OLD: {type: read, path: "#$PATH_SRC_ACMS#/IND_INFO#DATEOLD#", schema: IND_INFO.schema}
  NEW: {type: read, path: "#$PATH_SRC_ACMS#/IND_INFO#DATENEW#", schema: IND_INFO.schema}
  COMPARE: {type: compare, before: OLD, after: NEW, key: [CUST_NO], previous: [HOME_TEL, WORK_TEL]}

  CHANGE: {type: write, from: COMPARE, path: "#$PATH_WORK#/IND_INFO_DS10_#DATENEW#.ds"}
  BAD_OLD: {type: write, from: OLD.reject, path: "#$PATH_WORK#/IND_INFO_BAD_OLD_#DATENEW#.csv", header: true}
  BAD_NEW: {type: write, from: NEW.reject, path: "#$PATH_WORK#/IND_INFO_BAD_NEW_#DATENEW#.csv", header: true}
