// Who a mail is from and to, as notifications and the mail step say it.
import * as z from 'zod';
import { jobError, showValue } from './diagnostics.ts';
import { text } from './options.ts';

export interface Mailbox {
  name: string;
  address: string;
}

const ADDRESS = /^[^\s\p{Cc}<>()[\]",;:\\@]+@[\p{L}\p{N}_.-]+$/u;
const MAILBOX_TEXT = /(?:"[^"]*"|[^,;])+/g;
const NAMED = /^\s*(?:"([^"\p{Cc}]*)"\s*|([^<>"@\p{Cc}]*|[^<>"\s\p{Cc}]+ *))<([^<>]*)>\s*$/u;

export const textOrList = () =>
  z
    .union([z.array(text()), text()], { error: 'expected text, or a list' })
    .transform((given) => [given].flat());

export const envelopeOptions = {
  connection: text().optional().describe('The connection to the mail server. Default: `mail`.'),
  to: textOrList().describe(
    'Addresses, as `ops@example.com` or `Ops <ops@example.com>`: a list, or text with commas.',
  ),
  cc: textOrList().optional().describe('Addresses that get a copy.'),
  bcc: textOrList().optional().describe('Addresses that get a copy, and that the others do not see.'),
  from: text()
    .optional()
    .describe("The sender. Default: the connection's user if that is an address, or else `restage@HOST`."),
};

export type Envelope = z.output<z.ZodObject<typeof envelopeOptions>>;

export const connectionNameOf = ({ connection = 'mail' }: Partial<Envelope>): string => connection;

/** Commas and semicolons outside quotes part them, and so do blanks between bare addresses. Nothing but addresses passes. */
export function mailboxesIn(texts: string | string[] = []): Mailbox[] {
  const mailboxes = [texts]
    .flat()
    .flatMap((own) => own.match(MAILBOX_TEXT) ?? [])
    .flatMap((piece) => {
      const [, quoted, plain = '', address] = NAMED.exec(piece) ?? [];
      return (address === undefined ? (piece.match(/\S+/g) ?? []) : [address]).map((own) => ({
        name: quoted ?? plain.trim(),
        address: own,
      }));
    });
  const wrong = mailboxes.find(({ address }) => !ADDRESS.test(address));
  if (wrong)
    throw jobError(`${showValue(wrong.address)} is not a mail address`, {
      hint: 'Write one as ops@example.com, or as Ops <ops@example.com>.',
    });
  return mailboxes;
}

export function mailboxesOf(envelope: Envelope): Record<'to' | 'cc' | 'bcc' | 'from', Mailbox[]> {
  const [to, cc, bcc, from] = [envelope.to, envelope.cc, envelope.bcc, envelope.from].map(mailboxesIn);
  if (to.length === 0) throw jobError('the mail is to nobody');
  if (from.length > 1) throw jobError('a mail is from one address');
  return { to, cc, bcc, from };
}
