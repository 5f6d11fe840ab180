// The native half of nodejs-polars asks for Node 22, so npm passes it over on Node 20, where it runs all the same.
import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);
try {
  require('nodejs-polars');
} catch {
  const { version } = require('../node_modules/nodejs-polars/package.json');
  const name = `nodejs-polars-${process.platform}-${process.arch}${process.platform === 'linux' ? '-gnu' : ''}`;
  execFileSync('npm', ['install', '--no-save', '--ignore-scripts', `${name}@${version}`], {
    stdio: 'inherit',
  });
}
