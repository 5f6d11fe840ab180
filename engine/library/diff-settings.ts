export const FILE_SETTINGS = ['format', 'compression', 'member', 'sheet', 'rows'] as const;
export const READ_SETTINGS = [
  'header',
  'delimiter',
  'finalDelimiter',
  'quote',
  'escape',
  'trim',
  'encoding',
  'nulls',
  'skipHead',
  'skipFoot',
  'dateFormat',
  'timeFormat',
  'timestampFormat',
  'decimalSeparator',
  'thousandsSeparator',
  'records',
  'machine',
  'group',
] as const;
export const COMPARE_SETTINGS = ['key', 'ignore', 'keep', 'maxDeletes', 'duplicates', 'drift'] as const;

/** The settings of `read` and `compare` that a diff takes. */
export const DIFF_SETTINGS: readonly string[] = [...FILE_SETTINGS, ...READ_SETTINGS, ...COMPARE_SETTINGS];
