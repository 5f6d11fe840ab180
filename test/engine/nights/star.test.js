// Runs examples/star as its guide does, and holds the tables to what SQL makes of the deliveries alone.
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withServer } from '../../support/databases.js';
import { ROOT } from '../../support/project.js';

const EXAMPLE = join(ROOT, 'examples/star');
const RAW = {
  customers: 'day TEXT, customer TEXT, name TEXT, city TEXT, segment TEXT',
  products: 'day TEXT, sku TEXT, title TEXT, price TEXT',
  sales: 'day TEXT, sale_id TEXT, sold TEXT, customer TEXT, sku TEXT, amount TEXT',
};

async function loadDeliveries(project) {
  for (const [table, columns] of Object.entries(RAW)) {
    await project.sql(`CREATE TABLE ${table} (${columns})`);
    for (const name of project.files('in').filter((own) => own.startsWith(table))) {
      const day = name.replace(/\D+(\d{4})(\d\d)(\d\d).csv/, '$1-$2-$3');
      const [header, ...lines] = project.lines(`in/${name}`).filter((line) => !line.startsWith('TOTAL'));
      const rows = lines.map((line) => `('${day}', '${line.replaceAll(',', "', '")}')`);
      await project.sql(`INSERT INTO ${table} (day, ${header}) VALUES ${rows}`);
    }
  }
}

const cents = (value) => `CAST(ROUND(100 * CAST(${value} AS REAL)) AS INTEGER)`;
const ofCustomer = (column, condition, order) =>
  `(SELECT ${column} FROM customers c WHERE c.customer = s.customer AND ${condition} ORDER BY day ${order} LIMIT 1)`;

const QUERIES = {
  sales: [
    `SELECT sale_id, ${cents('amount')}, c.name, c.city, c.is_inferred, ${cents('p.price')}
     FROM fact_sale LEFT JOIN dim_customer c USING (customer_key) LEFT JOIN dim_product p USING (product_key)`,
    `SELECT sale_id, ${cents('amount')}, COALESCE(${ofCustomer('name', '1 = 1', 'DESC')}, 'Unknown'),
       ${ofCustomer('city', 'c.day >= s.sold', 'ASC')},
       CASE WHEN customer IN (SELECT customer FROM customers) THEN 0 ELSE 1 END, ${cents('price')}
     FROM sales s JOIN products p ON p.sku = s.sku AND p.day = s.sold`,
  ],
  versions: [
    'SELECT customer, version, city, valid_to, segment FROM dim_customer WHERE is_inferred = 0',
    `SELECT customer, ROW_NUMBER() OVER own, city, LEAD(day) OVER own,
       CASE WHEN COALESCE(LEAD(day) OVER own, '9') > '2026-03-05' THEN ${ofCustomer('segment', '1 = 1', 'DESC')} END
     FROM (SELECT *, LAG(city) OVER (PARTITION BY customer ORDER BY day) AS earlier FROM customers) s
     WHERE earlier IS NULL OR earlier <> city WINDOW own AS (PARTITION BY customer ORDER BY day)`,
  ],
};

for (const kind of ['SQLite', 'PostgreSQL'])
  withServer(kind, (fresh) => {
    test('a week of the star, with Wednesday corrected on Sunday', async () => {
      const project = await fresh();
      project.write({
        'restage.yaml': { connections: { warehouse: project.url } },
        'night.yaml': fs.readFileSync(join(EXAMPLE, 'night.yaml')),
      });
      execFileSync(process.execPath, [join(EXAMPLE, 'make-week.js')], { cwd: project.folder });
      const backfill = (from, to, ...more) =>
        project.restage('backfill', 'night.yaml', '--from', from, '--to', to, ...more);
      expect(backfill('20260302', '20260308', '--first-load')).toMatchObject({ status: 0 });
      expect(await project.sql(`SELECT COUNT(*) FROM dim_customer WHERE city = 'Nowhere'`)).toEqual(['4']);

      fs.cpSync(project.path('corrected'), project.path('in'), { recursive: true });
      const replay = backfill('20260304', '20260304', '--allow', 'earlier');
      expect(replay).toMatchObject({ status: 0, stderr: expect.not.stringContaining('warning') });
      await loadDeliveries(project);
      for (const [loaded, wanted] of Object.values(QUERIES))
        expect((await project.sql(loaded)).sort()).toEqual((await project.sql(wanted)).sort());
      expect(await project.sql('SELECT COUNT(*) FROM fact_sale')).toEqual(['210']);

      const sunday = project.read('in/sales_20260308.csv');
      project.write({ 'in/sales_20260308.csv': sunday.replace(/\d\n(?=TOTAL)/, '1\n') });
      expect(project.restage('run', 'night.yaml', '--bizdate', '20260308').stderr).toContain(
        'it says that AMOUNT adds up to',
      );
    });
  });
