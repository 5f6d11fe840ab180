params:
  $PATH_SRC_ACMS: ../nightly/src
  $PATH_WORK: work

routines:
  # A column's value; or the marker, if its checksum is yesterday's.
  CompaCol(value, oldCrc): If CRC32(value) = oldCrc Then 'BDWNOCHG' Else value
