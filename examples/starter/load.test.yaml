# Run these with: restage test
job: load.yaml
cases:
  - name: a changed phone is an update, and the other cells are marked
    given:
      BEFORE: |
        id,name,phone,born
        C1,Li Wei,555-1234,19800229
      AFTER: |
        id,name,phone,born
        C1,Li Wei,555-9999,19800229
    expect:
      OUT: |
        id,name,phone,ETL_FLAG
        C1,BDWNOCHG,5559999,U

  - name: a birth date that does not exist is rejected
    given:
      AFTER: |
        id,name,phone,born
        C2,Wang Fang,555-4321,19751331
    expect:
      OUT: |
        id
      BAD: |
        id,reject_column
        C2,born

  - eval: Digits('(010) 6655-4321')
    expect: "01066554321"
