# What the project's jobs share. Its keys and scratch files go in state/.
routines:
  Digits(s): Convert('-() ', '', s)
