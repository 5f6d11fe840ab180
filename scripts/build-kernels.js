// Compiles the WebAssembly kernels, and writes their signatures for TypeScript.
import asc from 'assemblyscript/asc';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const SOURCE = 'partitions/kernels/assembly';
// From a memoryBase of 1024 on, the optimiser would take the heap's first kilobyte to be unused, and the kernels use it.
const FLAGS = [
  '-O3 --noAssert --runtime stub --enable simd --use abort=',
  '--importMemory --noExportMemory --initialMemory 32767 --memoryBase 512',
].join(' ');

/** Any other type is a pointer. */
const TYPES = { i32: 'number', u32: 'number', f64: 'number', u64: 'bigint', bool: 'boolean', void: 'void' };

function signatureOf(name, source) {
  const [, comment = '', parameters, result] = new RegExp(
    String.raw`(/\*\*(?:(?!\*/)[^])*\*/\n)?(?://.*\n)*export function ${name}\(([^)]*)\): (\w+)`,
  ).exec(source);
  const typed = parameters.replace(/: (\w+)/g, (_, type) => `: ${TYPES[type] ?? 'Address'}`);
  return `${comment}${name}(${typed}): ${result === 'bool' ? '0 | 1' : (TYPES[result] ?? 'Address')};`;
}

function signatures() {
  const exported = readFileSync(join(SOURCE, 'index.ts'), 'utf8').matchAll(/export \{([^}]*)\} from '(.*)'/g);
  const all = [...exported].flatMap(([, names, file]) => {
    const source = readFileSync(join(SOURCE, `${file}.ts`), 'utf8');
    return names.match(/\w+/g).map((name) => signatureOf(name, source));
  });
  return `export interface Kernels<Address> {\n${all.join('\n')}\n}\n`;
}

export async function buildKernels() {
  const { error, stderr } = await asc.main(
    [join(SOURCE, 'index.ts'), '-o', 'dist/kernels.wasm', ...FLAGS.split(' ')],
    {
      // A decorator on a function is not TypeScript, so the source has it in a comment that other tools can read.
      readFile: (name, folder) =>
        existsSync(join(folder, name))
          ? readFileSync(join(folder, name), 'utf8').replaceAll('// @inline', '@inline')
          : null,
    },
  );
  process.stderr.write(stderr.toString());
  if (error) throw error;
  writeFileSync('dist/kernels.d.ts', signatures());
}
