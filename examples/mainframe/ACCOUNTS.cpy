      * The accounts of each branch follow its header. One trailer ends
      * the file. RECFM=VB, sent in binary with its RDWs.
       01  HEADER-RECORD.
           05  RECORD-TYPE         PIC X.
           05  BUSINESS-DAY        PIC 9(8).
           05  BRANCH              PIC X(4).
       01  ACCOUNT-RECORD.
           05  RECORD-TYPE         PIC X.
           05  ACCOUNT-NO          PIC X(6).
           05  OWNER               PIC X(16).
           05  OPENED              PIC X(8).
           05  OPENED-PARTS REDEFINES OPENED.
               10  OPENED-YEAR     PIC 9(4).
               10  FILLER          PIC X(4).
           05  BALANCE             PIC S9(9)V99 COMP-3.
           05  RATE                PIC S9V999.
           05  CARD-COUNT          PIC S9(4) COMP.
           05  CARD OCCURS 0 TO 3 TIMES DEPENDING ON CARD-COUNT.
               10  CARD-NO         PIC X(4).
               10  CARD-LIMIT      PIC S9(7) COMP-3.
       01  TRAILER-RECORD.
           05  RECORD-TYPE         PIC X.
           05  ACCOUNT-COUNT       PIC S9(9) COMP.
           05  BALANCE-TOTAL       PIC S9(13)V99 COMP-3.
