import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { onTestFinished } from 'vitest';

/** Until the test ends, `see` is given each result of a function of node:fs and its arguments, and may change the result. */
export function spyOnFs(name, see) {
  const real = fs[name];
  const put = (own) => ((fs[name] = own), syncBuiltinESMExports());
  put((...args) => {
    const result = real(...args);
    see(result, ...args);
    return result;
  });
  onTestFinished(() => put(real));
}
