// Builds dist/types: the declarations that engine/index.ts exports, and those that they name. Types that are inferred
// from zod's schemas are spelt out, so that a user needs no package for them but Node's own types.
import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, resolve } from 'node:path';
import ts from 'typescript';

const FOLDER = resolve('dist/types');
const INDEX = `${FOLDER}/engine/index.d.ts`;

const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
execFileSync(process.execPath, [tsc, '-p', 'tsconfig.types.json'], { stdio: 'inherit' });
const program = ts.createProgram([INDEX], { strict: true, module: ts.ModuleKind.NodeNext });
const checker = program.getTypeChecker();

const fileOf = (node) => node.getSourceFile().fileName;
const statementOf = (node) => ts.findAncestor(node, ({ parent }) => parent && ts.isSourceFile(parent));
const namesIn = (node) => (ts.isIdentifier(node) ? [node] : node.getChildren().flatMap(namesIn));

/** A name's declarations, with each import and export on the way to them. */
function declarationsOf(symbol) {
  if (!symbol?.declarations) return [];
  const next = symbol.flags & ts.SymbolFlags.Alias ? checker.getImmediateAliasedSymbol(symbol) : undefined;
  return [...symbol.declarations, ...declarationsOf(next)];
}

const namedBy = (node) => namesIn(node).flatMap((name) => declarationsOf(checker.getSymbolAtLocation(name)));

function isInferred(statement) {
  if (!ts.isTypeAliasDeclaration(statement) || statement.typeParameters) return false;
  return namedBy(statement).some((declaration) => fileOf(declaration).includes('/node_modules/zod/'));
}

/** A type that is exported from the same file keeps its name. */
function spelt(type, alias, indent = '') {
  const [named] = type.aliasSymbol?.declarations ?? [];
  if (named !== alias && named?.parent === alias.parent && !named.typeParameters) {
    keep(named);
    return named.name.text;
  }
  const inner = (own) => spelt(own, alias, indent);
  if (type.isUnion())
    return [...new Set(type.types.map(inner))].join(' | ').replace('false | true', 'boolean');
  if (checker.isTupleType(type)) return `[${checker.getTypeArguments(type).map(inner).join(', ')}]`;
  if (checker.isArrayType(type)) return `Array<${inner(checker.getTypeArguments(type)[0])}>`;
  if (!(type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection))) return checker.typeToString(type);
  const member = (key, own) => `${indent}  ${key}: ${spelt(own, alias, `${indent}  `)};\n`;
  const members = [
    ...checker.getIndexInfosOfType(type).map((info) => member(`[name: ${inner(info.keyType)}]`, info.type)),
    ...type
      .getProperties()
      .map((own) =>
        member(own.name + (own.flags & ts.SymbolFlags.Optional ? '?' : ''), checker.getTypeOfSymbol(own)),
      ),
  ];
  return `{\n${members.join('')}${indent}}`;
}

/** The text of each statement that stays, and of each name that stays in an import or an export. */
const kept = new Map();

function keep(declaration) {
  if (ts.isSourceFile(declaration) || program.isSourceFileDefaultLibrary(declaration.getSourceFile())) return;
  if (fileOf(declaration).includes('/node_modules/@types/node/')) return;
  if (!fileOf(declaration).startsWith(FOLDER))
    throw new Error(`the library's types name ${fileOf(declaration)}, which its users do not have`);
  const isListed = ts.isImportSpecifier(declaration) || ts.isExportSpecifier(declaration);
  const node = isListed ? declaration : statementOf(declaration);
  if (kept.has(node)) return;
  kept.set(node, node.getFullText().trim());
  if (!isInferred(node)) return namedBy(node).forEach(keep);
  const head = node.getSourceFile().text.slice(node.getStart(undefined, true), node.type.getStart());
  kept.set(node, head + spelt(checker.getTypeAtLocation(node.name), node) + ';');
}

function textOf(statement) {
  const list = statement.importClause?.namedBindings ?? statement.exportClause;
  if (!list?.elements) return kept.get(statement) ?? [];
  const names = list.elements.flatMap((element) => kept.get(element) ?? []);
  return names.length > 0 ? statement.getText().replace(list.getText(), `{ ${names.join(', ')} }`) : [];
}

namedBy(program.getSourceFile(INDEX)).forEach(keep);
rmSync(FOLDER, { recursive: true });
for (const file of new Set([...kept.keys()].map((node) => node.getSourceFile()))) {
  const references = file.typeReferenceDirectives.map(
    ({ fileName }) => `/// <reference types="${fileName}" />`,
  );
  mkdirSync(dirname(file.fileName), { recursive: true });
  writeFileSync(
    file.fileName,
    [...references, ...file.statements.flatMap(textOf), 'export {};\n'].join('\n'),
  );
}
