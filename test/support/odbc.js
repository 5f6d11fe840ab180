import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';

export const realPackage = () => createRequire(import.meta.url).resolve('odbc');

/** Runs a job over odbc-stand-in.cjs. Gives how it ended, the connections that it made, and its statements. */
export function runOver(project, script, stages, variables = {}) {
  project.write({
    'stand-in/odbc.js': readFileSync(new URL('odbc-stand-in.cjs', import.meta.url), 'utf8'),
    'odbc.json': JSON.stringify(script),
    'odbc.log': '',
    'job.yaml': { stages },
  });
  const ended = project.command('restage', ['run', 'job.yaml'], {
    NODE_PATH: project.path('stand-in'),
    ...variables,
  });
  const log = project.lines('odbc.log').map((line) => JSON.parse(line));
  const statements = log.filter(({ sql }) => sql);
  return {
    ...ended,
    statements,
    connections: log.filter(({ sql }) => !sql),
    sql: statements.map(({ sql }) => sql.replace(/\s+/g, ' ')).join('\n'),
  };
}
