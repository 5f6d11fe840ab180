import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { resolveConnection } from '../../../config/connections.ts';
import { check } from '../../../engine/index.ts';
import { transportOf } from '../../../engine/nights/smtp.ts';
import { mailServer } from '../../support/mail.js';
import { copyJob, Project, shell } from '../../support/project.js';
import { served } from '../../support/served.js';

const TO = 'ops@example.com';
const filesOf = (url, steps, params) => ({
  'restage.yaml': { connections: { mail: url } },
  'seq.yaml': { params, steps },
  'copy.yaml': copyJob('in.csv', 'out/rows.csv'),
  'in.csv': 'id\n1\n2\n',
});
const mailing = (url, mail = {}, params) =>
  new Project(filesOf(url, { TELL: { mail: { to: TO, ...mail } } }, params));

test('a mail has parameters, results and attachments, and a resumed run does not send it again', async () => {
  const { url, mails } = await mailServer();
  const mail = {
    to: '#TO#',
    cc: 'Zoë Boss <boss@example.com>; b@example.com',
    bcc: 'audit@example.com',
    from: 'etl@example.com',
    subject: '客户 #DAY#',
    body: '#COPY.rows.OUT# rows with #WORD#',
    attachments: ['out/*.csv', 'none/*.csv', 'in.csv'],
    report: true,
  };
  const steps = {
    COPY: { job: 'copy.yaml' },
    TELL: { after: 'COPY', mail },
    LAST: { after: 'TELL', command: shell('test -e go') },
  };
  const params = { DAY: '$bizdate', TO: [TO, 'a@example.com'], WORD: { default: 'hunter2', secret: true } };
  const project = new Project(filesOf(url, steps, params));
  await project.failure('seq.yaml', { bizdate: '20260301' });
  await project.write({ go: '' }).run('seq.yaml', { restart: true });
  expect(mails).toMatchObject([
    {
      from: 'etl@example.com',
      to: [TO, 'a@example.com', 'boss@example.com', 'b@example.com', 'audit@example.com'],
      subject: '客户 20260301',
      text: '2 rows with ********\n\nCOPY: ok\n  IN: 2 rows\n  OUT: 2 rows',
      files: { 'rows.csv': '1\n2\n', 'in.csv': 'id\n1\n2\n' },
    },
  ]);
  expect(mails[0].headers.bcc).toBeUndefined();
});

test('text stays text', async () => {
  const { url, mails } = await mailServer();
  const project = mailing(url, { to: '#TO#', subject: '#TEXT#', body: '#TEXT#' }, { TO, TEXT: '' });
  const TEXT = 'a\r\nBcc: other@example.com\r\n.\r\n<b>b</b>';
  await project.run('seq.yaml', { params: { TEXT } });
  expect(mails).toMatchObject([
    {
      to: [TO],
      subject: 'a Bcc: other@example.com . <b>b</b>',
      text: 'a\nBcc: other@example.com\n.\n<b>b</b>\n',
      headers: { 'content-type': 'text/plain; charset=utf-8' },
    },
  ]);
  const { message } = await project.failure('seq.yaml', {
    params: { TO: `${TO}\r\nBcc: other@example.com` },
  });
  expect([message, mails.length]).toEqual([expect.stringContaining('"Bcc:" is not a mail address'), 1]);
});

test.each([
  ['=?UTF-8?B?QQ==?= is not A, café', '=?UTF-8?B?QQ==?= is not A, café'],
  ['=?UTF-8?B?QQ==?= is not A', '=?UTF-8?B?QQ==?= is not A'],
  [`a${'😀'.repeat(300)}`, `a${'😀'.repeat(299)}`],
])('a subject reads as it was written: %#', async (subject, read) => {
  const { url, mails } = await mailServer();
  await mailing(url, { subject }).run('seq.yaml');
  expect(mails[0].subject).toBe(read);
});

test('a name in quotes may hold a comma', async () => {
  const { url, mails } = await mailServer();
  await mailing(url, { to: '"Doe, Jo" <jo@example.com>, Ops <ops@example.com>' }).run('seq.yaml');
  expect(mails).toMatchObject([
    { to: ['jo@example.com', TO], headers: { to: '"Doe, Jo" <jo@example.com>, Ops <ops@example.com>' } },
  ]);
});

test('a refusal of some recipients is a warning, and of all a failure', async () => {
  const { url, mails } = await mailServer();
  expect((await mailing(url, { cc: 'nobody@example.com' }).run('seq.yaml')).status).toBe('warning');
  expect((await mailing(url, { to: 'nobody@example.com' }).failure('seq.yaml')).message).toContain(
    'no such user',
  );
  expect((await mailing(url, { attachments: 'no.csv' }).failure('seq.yaml')).message).toContain(
    'no.csv cannot be attached',
  );
  expect(mails.map(({ to }) => to)).toEqual([[TO]]);
});

test.each([
  [{ to: 'ops' }, '"ops" is not a mail address'],
  [{ to: 'a@example.com Ops <ops@example.com>' }, '"Ops" is not a mail address'],
  [{ to: [] }, 'the mail is to nobody'],
  [{ connection: 'mial' }, 'there is no connection mial'],
  [{ subjet: 'a' }, 'Did you mean subject?'],
])('a check refuses %j', async (mail, message) => {
  await expect(check(mailing('smtp://localhost', mail).path('seq.yaml'))).rejects.toThrow(message);
});

test('a request to the server cannot choose the recipients or the attachments', async () => {
  const steps = { TELL: { mail: { to: '#TO#', attachments: '#FILE#' } } };
  const { ask } = await served(filesOf((await mailServer()).url, steps, { TO, FILE: 'in.csv' }));
  for (const params of [{ TO: 'other@example.com' }, { FILE: 'restage.yaml' }])
    expect(await ask('/api/runs', { job: 'seq', params })).toMatchObject([
      400,
      { error: expect.stringContaining('cannot be changed') },
    ]);
});

describe('a connection', () => {
  const WORD = { WORD: { default: 'p@ss/word', secret: true } };

  test('logs in, keeps a wrong password out of its error, and goes on from a server that is gone', async () => {
    const [{ port, mails }, gone] = [
      await mailServer(),
      await mailServer({ onConnect: (_, done) => done(new Error('closed')) }),
    ];
    const url = `smtp://etl%40example.com:\${WORD}@localhost:${port}`;
    await mailing([gone.url, url], {}, WORD).run('seq.yaml');
    expect(mails).toMatchObject([{ from: 'etl@example.com', subject: 'seq: TELL' }]);
    expect((await mailing(url, {}, { WORD: 'hunter2' }).failure('seq.yaml')).message).toContain(
      '******** is wrong',
    );
  });

  test.each(['smtp', 'smtps'])('with %s verifies the certificate', async (scheme) => {
    const keys = new Project();
    const request =
      'req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert';
    execFileSync('openssl', request.split(' '), { cwd: keys.folder, stdio: 'pipe' });
    const { port, mails, logins } = await mailServer({
      key: keys.read('key'),
      cert: keys.read('cert'),
      secure: scheme === 'smtps',
    });
    const url = `${scheme}://etl:\${WORD}@127.0.0.1:${port}?tls=required`;
    expect([(await mailing(url, {}, WORD).failure('seq.yaml')).message, logins]).toEqual([
      expect.stringContaining('?ca=FILE'),
      [],
    ]);
    await mailing(`${url}&ca=${keys.path('cert')}`, {}, WORD).run('seq.yaml');
    expect(mails).toMatchObject([{ secure: true }]);
  });

  test('that needs TLS gives no password to a server without it', async () => {
    const { port, logins } = await mailServer();
    const { message } = await mailing(`smtp://etl:\${WORD}@127.0.0.1:${port}?tls=required`, {}, WORD).failure(
      'seq.yaml',
    );
    expect([message, logins]).toEqual([expect.stringContaining('?tls=off'), []]);
  });

  // These only read the URL, and connect to nothing.
  const settingsOf = (url) =>
    transportOf(
      resolveConnection('m', { m: { urls: [url], folder: '.' } }, new Map(), String).addresses()[0],
    );

  test.each([
    ['smtp://etl:word@mail.example.com', { port: 587, requireTLS: true, ignoreTLS: false }],
    ['smtp://etl:word@127.example.com', { requireTLS: true }],
    ['smtp://etl:word@mail.example.com?tls=off', { requireTLS: false, ignoreTLS: true }],
    ['smtp://mail.example.com', { port: 25, requireTLS: false, ignoreTLS: false }],
    ['smtps://etl:word@mail.example.com', { port: 465, secure: true }],
    ['smtp://etl:word@[::1]:2525', { host: '::1', port: 2525, requireTLS: false }],
  ])('%s has %j', (url, settings) => expect(settingsOf(url)).toMatchObject(settings));

  test.each([
    ['smtp://etl:word@mail.example.com?from=a@example.org', 'a mail server is named as in'],
    ['smtp://mail.example.com:port', 'a mail server is named as in'],
    ['smtp://mail.example.com?tsl=off', 'has no setting tsl'],
    ['smtp://mail.example.com?tls=no', 'tls is required or off'],
  ])('%s is refused', (url, message) => expect(() => settingsOf(url)).toThrow(message));
});
