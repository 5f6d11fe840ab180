params:
  $PATH_SRC_ACMS: src
  $PATH_WORK: work
  $PATH_OUT: out

routines:
  # The source writes a missing date as spaces or zeros.
  AcmsToDateFormat(s): If Trim(s, '0', 'B') = '' Then SetNull() Else StringToDate(s, '%yyyy%mm%dd')
  AcmsToTimeFormat(s): If s = '' Then SetNull() Else StringToTime(s, '%hh%nn%ss')

  # A phone is 7 to 12 digits, with a hyphen after any area code. Anything else is no phone.
  ValidatePhone(s): PhoneOrEmpty(Convert(')( ', '-', s))
  PhoneOrEmpty(s): If IsPhoneNumber(Convert('-', '', s)) Then s Else ''
  IsPhoneNumber(digits): Len(digits) >= 7 And Len(digits) <= 12 And Convert('0123456789', '', digits) = ''
