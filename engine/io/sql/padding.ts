// A CHAR(n) is read without the spaces that pad it, unless its connection says padded=true.
import type { Connection } from '../../../config/connections.ts';
import { jobError } from '../../../config/diagnostics.ts';
import { refusal } from '../../contract/night.ts';
import { countOf, type Database } from './driver/database.ts';
import { filtered, type Selection } from './driver/extract.ts';

/** Undefined where the connection does not say. */
export function keepsPadding({ name, addresses }: Connection): boolean | undefined {
  const said = addresses().map(({ url }) => /[?&;]\s*padded\s*=([^&;]*)/i.exec(url)?.[1].trim());
  if (said.every((own) => own === said[0] && /^(true|false|undefined)$/.test(String(own))))
    return said[0] === undefined ? undefined : said[0] === 'true';
  throw jobError(`padded must be true or false, and the same in each URL of the connection ${name}`);
}

/** Version 0.2.0 read the padding, so its key domains, baselines and targets may hold it, and would match nothing now. */
export async function refusePadded(
  database: Database,
  selection: Selection,
  connection: Connection,
  place: string,
): Promise<void> {
  const names = selection.columns.filter(({ isPadded }) => isPadded).map(({ name }) => name);
  const isPadded = names.map((name) => `${database.dialect.quote(name)} LIKE '% '`).join(' OR ');
  if (!isPadded || (await countOf(database, `FROM ${filtered(selection, isPadded)}`)) === 0) return;
  const [{ scheme, url }] = connection.addresses();
  const setting = `${scheme === 'odbc' ? ';' : url.includes('?') ? '&' : '?'}padded`;
  throw refusal(
    `version 0.2.0 has run this project, and kept the spaces that pad a CHAR column (${names.join(', ')})`,
    {
      at: { file: place },
      hint: `To go on so, add ${setting}=true to the URL of ${connection.name}. If no key domain, baseline or target holds such spaces, add ${setting}=false.`,
    },
  );
}
