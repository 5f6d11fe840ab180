description: The nightly load of IND_INFO.
params: {DATEOLD: "${yyyymmdd-1}", DATENEW: $bizdate}
businessDate: "#DATENEW#"
steps:
  DS10: {job: IND_INFO_DS10CD.yaml}
  DS20: {job: IND_INFO_DS20.yaml, after: DS10}
  DS30: {job: IND_INFO_DS30.yaml, after: DS20}
