// Sends a mail of plain text through a connection.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { isIPv4 } from 'node:net';
import { hostname } from 'node:os';
import { basename, resolve } from 'node:path';
import type * as Nodemailer from 'nodemailer';
import { type Address, addressesFor, type Connection } from '../../config/connections.ts';
import { jobError, type RestageError, runError, suggest } from '../../config/diagnostics.ts';
import { type Envelope, mailboxesOf } from '../../config/mail.ts';
import { orUndefined } from '../../config/or-undefined.ts';

export interface Mail extends Envelope {
  subject: string;
  text: string;
  /** Absolute paths. */
  files?: string[];
}

const SETTINGS = ['tls', 'ca'];
const SUBJECT_CHARACTERS_MAX = 300;

/** Whether the fault is the server's or the network's, so that the connection's next URL may do better. */
const isUnreached = ({ command, code }: Nodemailer.NodemailerError): boolean =>
  command === 'CONN' || code === 'ETLS';

const isLoopback = (host: string): boolean => host === '::1' || (isIPv4(host) && host.startsWith('127.'));

/** A password goes unencrypted only to the loopback, or where the URL has `tls=off`. */
export function transportOf(address: Address): Nodemailer.SMTPTransportOptions {
  const { scheme, rest, hosts, user, password, settings, folder } = address;
  const url = orUndefined(() => new URL(`smtp://${hosts}`));
  // With an @ among its settings, what follows that would be taken for the host.
  if (!url?.hostname || /\?\w+=.*@/.test(rest))
    throw jobError('a mail server is named as in smtp://USER:${PASSWORD}@HOST:587');
  const stray = Object.keys(settings).find((name) => !SETTINGS.includes(name));
  if (stray)
    throw jobError(`a mail server's URL has no setting ${stray}`, { hint: suggest(stray, SETTINGS) });
  const [{ tls, ca }, secure] = [settings as Partial<Address['settings']>, scheme === 'smtps'];
  if (tls !== undefined && tls !== 'required' && (tls !== 'off' || secure))
    throw jobError(`in a mail server's URL, tls is required${secure ? '' : ' or off'}`);
  const name = url.hostname.replace(/^\[|\]$/g, '').toLowerCase();
  const isPlain = tls === 'off' || (!secure && !tls && !ca && (name === 'localhost' || isLoopback(name)));
  return {
    // The library would ask the name servers for localhost.
    host: isPlain && name === 'localhost' ? '127.0.0.1' : name,
    port: Number(url.port) || (secure ? 465 : user ? 587 : 25),
    secure,
    ignoreTLS: isPlain,
    requireTLS: !isPlain && Boolean(tls ?? ca ?? user),
    auth: user ? { user, pass: password } : undefined,
    tls: ca ? { ca: readFileSync(resolve(folder, ca)) } : undefined,
  };
}

function subjectHeaderOf(subject: string): string {
  const line = [...subject.replace(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, ' ')].slice(0, SUBJECT_CHARACTERS_MAX).join('');
  if (!line.includes('=?')) return line;
  // The library would pass on what looks like an encoded word, and the reader's program would decode it.
  const pieces = line.match(/.{1,11}/gu)!;
  return pieces.map((piece) => `=?UTF-8?B?${Buffer.from(piece).toString('base64')}?=`).join(' ');
}

function sendingError(connection: string, { message, code }: Nodemailer.NodemailerError): RestageError {
  const hint = /certificate/i.test(message)
    ? "To trust the server's own authority, add ?ca=FILE to the URL."
    : code === 'ETLS'
      ? 'To send without encryption, even a password, add ?tls=off to the URL.'
      : undefined;
  return runError(`the mail was not sent through ${connection}: ${message.replace(/\s+/g, ' ').trim()}`, {
    hint,
  });
}

/** Resolves to the recipients that the server refused, where it took others. `patienceMs` is for each of its answers. */
export async function sendMail(
  connection: Connection,
  mail: Mail,
  patienceMs: number,
  signal: AbortSignal,
): Promise<string[]> {
  const { from, ...recipients } = mailboxesOf(mail);
  const servers = addressesFor(connection, ['smtp', 'smtps'], 'a mail server');
  const { createTransport } = createRequire(import.meta.url)('#bundles/nodemailer') as typeof Nodemailer;
  for (let index = 0; ; index++) {
    const { user } = servers[index];
    const transport = createTransport({
      ...transportOf(servers[index]),
      ...{ connectionTimeout: patienceMs, socketTimeout: patienceMs, socketCloseTimeout: 0 },
      disableUrlAccess: true,
    });
    try {
      const { rejected } = await transport.sendMail({
        from: from[0] ?? { name: 'restage', address: user?.includes('@') ? user : `restage@${hostname()}` },
        ...recipients,
        subject: subjectHeaderOf(mail.subject),
        text: mail.text.replace(/\r\n?/g, '\n').replace(/[^\P{Cc}\n\t]/gu, '\uFFFD'),
        attachments: mail.files?.map((path) => ({
          path,
          filename: basename(path),
          contentTransferEncoding: 'base64',
        })),
        // No absence notice should answer it.
        headers: { 'Auto-Submitted': 'auto-generated' },
        xMailer: false,
        signal,
      });
      return rejected.map(String);
    } catch (thrown) {
      const error = thrown as Nodemailer.NodemailerError;
      if (signal.aborted)
        throw runError(`the mail was not sent through ${connection.name}: it took too long`);
      if (index === servers.length - 1 || !isUnreached(error)) throw sendingError(connection.name, error);
    }
  }
}
