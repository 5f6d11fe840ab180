// Runs its arguments as statements.
import { DuckDBInstance } from '@duckdb/node-api';
import { convertFirst } from './gbk.ts';

const statements = await convertFirst(process.argv.slice(2));
const instance = await DuckDBInstance.create();
const connection = await instance.connect();
for (const statement of statements) await connection.run(statement);
connection.closeSync();
instance.closeSync();
