// A Notification activity, as a mail step and a connection of the project.
import { referencesIn } from '../../../../config/parameters.ts';
import { mailboxesOf } from '../../../../config/mail.ts';
import { compact, type Settings } from '../../converted.ts';
import type { Stage } from '../design.ts';
import { withoutPasswords } from '../passwords.ts';
import { numberedName } from '../repository.ts';
import type { Sequence } from './sequence.ts';

/** With no server, DataStage hands the mail to its own host. */
function connectionTo(server: string, sequence: Sequence): string {
  const { connections, logins } = sequence.repository;
  const url = `smtp://${server || 'localhost'}`;
  const name = numberedName('mail', (other) => (logins.get(other) ?? url) !== url);
  logins.set(name, url);
  connections[name] = url;
  sequence.note(`it mails through the connection ${name}, which is ${url} in restage.yaml`);
  return name;
}

export function mailStep({ record: { values } }: Stage, sequence: Sequence): Settings {
  const text = (raw = ''): string | undefined =>
    sequence.text(withoutPasswords(raw.trim()), sequence.resolve) || undefined;
  const [to = '', from] = [text(values.RecipientAddress), text(values.SendersAddress)];
  if (referencesIn([to, from]).length === 0) mailboxesOf({ to: [to], from });
  const connection = connectionTo(text(values.Servername) ?? '', sequence);
  const attachments = (values.Attachments ?? '').split(/[,;]/).filter((path) => path.trim() !== '');
  return {
    mail: compact({
      connection: connection === 'mail' ? undefined : connection,
      ...{ from, to, subject: text(values.Subject), body: text(values.Body?.replace(/\r\n?/g, '\n')) },
      attachments: attachments.map((path) => sequence.path(path, sequence.resolve)),
      report: /^(1|true)$/i.test(values.IncludeJobReports ?? '') || undefined,
    }),
  };
}
