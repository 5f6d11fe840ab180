// Servers on the loopback that keep what they are sent. They end with the test.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { SMTPServer } from 'smtp-server';
import { onTestFinished } from 'vitest';

const unquoted = (quoted) =>
  decodeURIComponent(
    quoted
      .replaceAll('=\r\n', '')
      .replaceAll('%', '%25')
      .replace(/=([\dA-F]{2})/g, '%$1'),
  );

function partOf(raw) {
  const cut = raw.indexOf('\r\n\r\n');
  const lines = raw
    .slice(0, cut)
    .replace(/\r\n(?=\s)/g, '')
    .split('\r\n');
  const headers = Object.fromEntries(
    lines.map((line) => /^(.*?): ?(.*)$/.exec(line)).map(([, name, value]) => [name.toLowerCase(), value]),
  );
  const decode = { base64: (own) => Buffer.from(own, 'base64').toString(), 'quoted-printable': unquoted };
  return { headers, body: (decode[headers['content-transfer-encoding']] ?? String)(raw.slice(cut + 4)) };
}

function mailOf(raw) {
  const whole = partOf(raw);
  const boundary = /boundary="(.*)"/.exec(whole.headers['content-type'])?.[1];
  const [first, ...attached] = boundary
    ? whole.body
        .split(`--${boundary}`)
        .slice(1, -1)
        .map((part) => partOf(part.slice(2, -2)))
    : [whole];
  const subject = whole.headers.subject.replace(/=\?UTF-8\?([QB])\?(.*?)\?= ?/g, (_, how, word) =>
    how === 'B' ? Buffer.from(word, 'base64').toString() : unquoted(word.replaceAll('_', ' ')),
  );
  const files = attached.map(({ headers, body }) => [
    /filename="?([^"]*)/.exec(headers['content-disposition'])[1],
    body,
  ]);
  return {
    headers: whole.headers,
    subject,
    text: first.body.replaceAll('\r\n', '\n'),
    files: Object.fromEntries(files),
  };
}

/** Its password is `p@ss/word`. It refuses the recipient nobody@example.com, and all mail while `isDown`. */
export async function mailServer(options = {}) {
  const own = { mails: [], logins: [], isDown: false };
  const server = new SMTPServer({
    authOptional: true,
    allowInsecureAuth: true,
    disableReverseLookup: true,
    disabledCommands: options.cert ? [] : ['STARTTLS'],
    closeTimeout: 1,
    onAuth({ username, password }, _, done) {
      own.logins.push(username);
      done(password === 'p@ss/word' ? null : new Error(`${password} is wrong`), { user: username });
    },
    onMailFrom: (_address, _session, done) => done(own.isDown ? new Error('not now') : null),
    onRcptTo: ({ address }, _, done) =>
      done(address === 'nobody@example.com' ? new Error('no such user') : null),
    async onData(stream, { envelope, secure }, done) {
      const [from, to] = [envelope.mailFrom.address, envelope.rcptTo.map(({ address }) => address)];
      own.mails.push({ from, to, secure, ...mailOf(await text(stream)) });
      done();
    },
    ...options,
  });
  // A client that refuses the certificate hangs up.
  server.on('error', () => undefined);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => new Promise((resolve) => server.close(resolve)));
  const { port } = server.server.address();
  return Object.assign(own, { port, url: `smtp://127.0.0.1:${port}` });
}

/** It answers with its `status`, and keeps the posts that it takes. */
export async function webhookServer() {
  const own = { posts: [], headers: [], status: 200 };
  const server = createServer(async (request, response) => {
    const body = await text(request);
    own.headers.push(request.headers);
    if (own.status === 200) own.posts.push(JSON.parse(body));
    response.writeHead(own.status, { location: '/elsewhere' }).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return Object.assign(own, { url: `http://127.0.0.1:${server.address().port}/hooks/token123` });
}
