steps:
  COMPARE: {job: job.yaml}
  LOAD: {command: [test, '!', -f, broken], after: COMPARE}
