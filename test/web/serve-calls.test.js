import * as fs from 'node:fs';
import { expect, test } from 'vitest';
import { isAlive } from '../support/processes.js';
import { Project, read, shell, until, waitFor, write } from '../support/project.js';
import { served } from '../support/served.js';

test('a call gives rows for rows, and leaves no files', async () => {
  const stages = {
    IN: read('absent.csv', { header: true, schema: { ID: 'int64', NAME: 'string' } }),
    UP: { type: 'transform', from: 'IN', set: { NAME: 'UpCase(NAME)' } },
    OUT: write('UP', 'out.csv', { header: true }),
  };
  const temporary = new Project();
  const { project, ask, api } = await served({ 'up.yaml': { stages } }, [], { TMPDIR: temporary.folder });
  const call = (more) =>
    ask('/api/jobs/up/call', { input: 'IN', output: 'OUT', rows: [{ ID: 1, NAME: 'a\n张' }], ...more });
  expect(await call()).toEqual([200, { id: 1, status: 'ok', rows: [{ ID: 1, NAME: 'A\n张' }] }]);
  expect((await call({ rows: [] }))[1].rows).toEqual([]);
  const body = `{"rows": [{"ID": 9007199254740993,\r\n "NAME": 1.50, "rows": [{"ID": {}}]}, {"ID": "-9007199254740993", "NAME": "}"}],
    "input": "IN", "output": "OUT", "params": {}}`;
  expect(await (await api('/api/jobs/up/call', { body })).text()).toContain(
    '"rows":[{"ID":9007199254740993,"NAME":"1.50"},{"ID":-9007199254740993,"NAME":"}"}]',
  );
  expect(await call({ rows: [{ ID: 'x', NAME: '' }] })).toEqual([
    422,
    { error: expect.stringMatching(/^rows.jsonl:1: .*"x" is not/) },
  ]);
  expect((await call({ input: 'UP' }))[0]).toBe(400);
  expect((await call({ output: 'UP.none' }))[0]).toBe(400);
  expect(project.has('out.csv')).toBe(false);
  expect((await call({ output: 'IN' }))[1].rows).toEqual([{ ID: 1, NAME: 'a\n张' }]);
  expect(fs.readdirSync(temporary.folder)).toEqual([]);
});

/** A call that has begun, and waits for the file `go`. */
async function heldCall() {
  const before = shell(`echo $PPID > pid.part; mv pid.part pid; ${waitFor('go')}`);
  const temporary = new Project();
  const stages = { IN: read('absent.csv'), OUT: write('IN', 'out.csv', { header: true }) };
  const server = await served({ 'held.yaml': { before, stages } }, [], { TMPDIR: temporary.folder });
  const answer = server
    .ask('/api/jobs/held/call', { input: 'IN', output: 'IN', rows: [{ ID: 1 }] })
    .catch(() => 'lost');
  await until(() => server.project.has('pid')).toBe(true);
  return { ...server, answer, left: () => fs.readdirSync(temporary.folder) };
}

test('a call whose process is killed ends its stream, and leaves no files', async () => {
  const { project, answer, ended, left, json } = await heldCall();
  const ending = ended(1);
  process.kill(-Number(project.read('pid')), 'SIGKILL');
  expect((await answer)[0]).toBe(500);
  expect((await ending).status).toBe('crashed');
  expect(left()).toEqual([]);
  const log = await json('/api/runs/1/log');
  project.write({ go: '' });
  expect((await json('/api/jobs/held/call', { input: 'IN', output: 'IN', rows: [{ ID: 2 }] })).id).toBe(2);
  expect([log[0].type, await json('/api/runs/1/log')]).toEqual(['STARTED', log]);
});

test.each(['SIGTERM', 'SIGKILL'])(
  'after %s to the server a call goes on, and leaves nothing',
  async (signal) => {
    const { project, pid, answer, stop, left } = await heldCall();
    const children = fs.readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').trim().split(' ');
    expect(children).toHaveLength(2);
    await stop(signal);
    expect(await answer).toBe('lost');
    project.write({ go: '' });
    await until(() => children.filter(isAlive)).toEqual([]);
    expect([project.read('out.csv'), left()]).toEqual(['ID\n1\n', []]);
  },
);
