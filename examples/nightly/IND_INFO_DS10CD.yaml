description: Finds the customers that changed since the last load.
params: {DATEOLD: , DATENEW: }

stages:
  OLD: {type: read, path: "#$PATH_SRC_ACMS#/IND_INFO#DATEOLD#", schema: IND_INFO.schema}
  NEW: {type: read, path: "#$PATH_SRC_ACMS#/IND_INFO#DATENEW#", schema: IND_INFO.schema}

  # The warehouse never got the rows that were set aside last night, so they go out again whole.
  SET_ASIDE: {type: read, path: "#$PATH_WORK#/IND_INFO_DS?0_REJECTS_#DATEOLD#.csv"}
  COMPARE: {type: compare, before: OLD, after: NEW, key: [CUST_NO], redo: SET_ASIDE, previous: [HOME_TEL, WORK_TEL]}

  CHANGE: {type: write, from: COMPARE, path: "#$PATH_WORK#/IND_INFO_DS10_#DATENEW#.ds"}
  BAD_OLD: {type: write, from: OLD.reject, path: "#$PATH_WORK#/IND_INFO_BAD_OLD_#DATENEW#.csv", header: true}
  BAD_NEW: {type: write, from: NEW.reject, path: "#$PATH_WORK#/IND_INFO_BAD_NEW_#DATENEW#.csv", header: true}
