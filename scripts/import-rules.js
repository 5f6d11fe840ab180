// The ESLint rules that hold the architecture. They count every import: of types, dynamic, and `export from`.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import ts from 'typescript';

const ROOT = fileURLToPath(new URL('..', import.meta.url));

/**
 * Makes a rule of a function that says what is wrong with one import, if anything is. It gets both files' paths from
 * the project's root, and whether only types are imported.
 */
export function importRule(faultOf) {
  return {
    meta: { type: 'problem', schema: [] },
    create(context) {
      const from = relative(ROOT, context.filename);
      const check = (node) => {
        const path = node.source?.value;
        if (typeof path !== 'string' || !path.startsWith('.')) return;
        const isType = node.type === 'TSImportType' || (node.importKind ?? node.exportKind) === 'type';
        const message = faultOf(from, join(dirname(from), path), isType);
        if (message) context.report({ node: node.source, message });
      };
      return {
        'ImportDeclaration, ImportExpression, ExportAllDeclaration, ExportNamedDeclaration, TSImportType':
          check,
      };
    },
  };
}

const known = new Map();

function importsOf(file) {
  if (!known.has(file)) {
    const text = existsSync(join(ROOT, file)) ? readFileSync(join(ROOT, file), 'utf8') : '';
    const paths = ts.preProcessFile(text).importedFiles.map(({ fileName }) => fileName);
    known.set(
      file,
      paths.filter((path) => path.startsWith('.')).map((path) => join(dirname(file), path)),
    );
  }
  return known.get(file);
}

/** The shortest chain of imports from one file to another, if there is any. */
function chainOfImports(start, end) {
  const chains = new Map([[start, [start]]]);
  for (const [file, chain] of chains) {
    if (file === end) return chain;
    for (const next of importsOf(file)) if (!chains.has(next)) chains.set(next, [...chain, next]);
  }
  return undefined;
}

export const noCircles = importRule((from, to) => {
  // An editor lints a file again when it has changed.
  known.delete(from);
  const chain = chainOfImports(to, from);
  return chain && `These files import each other in a circle: ${[from, ...chain].join(' -> ')}.`;
});
