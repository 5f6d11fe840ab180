description: >
  Turns the changes of one kind of phone into rows of TEL_ADR, whose key is IP_ID and TEL_TP.
  PHONES has IP_ID, TEL, TEL_OLD and the customer's ETL_FLAG.
params: {TEL_TP: }
inputs: [PHONES]

stages:
  ROWS:
    type: transform
    from: PHONES
    vars:
      hyphen: Index(TEL, '-', 1)
    where: Not(IsUnchanged(TEL)) And (TEL <> '' Or ETL_FLAG = 'U')
    select:
      IP_ID: IP_ID
      TEL_TP: TEL_TP
      AREA_CD: TEL[1, hyphen - 1]
      TEL_NBR: TEL[hyphen + 1, Len(TEL)]
      # The flag is the phone's own: a customer's update may be a first phone, or the end of one.
      ETL_FLAG: If ETL_FLAG = 'D' Or TEL = '' Then 'D' Else If NullToEmpty(TEL_OLD) = '' Then 'I' Else 'U'

outputs: {TEL_ADR: ROWS}
