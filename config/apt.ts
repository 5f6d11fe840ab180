import { dirname, resolve } from 'node:path';
import { jobError, suggest } from './diagnostics.ts';
import { limits } from './limits.ts';
import { lineAndColumn, Tokens } from './tokens.ts';

export interface Resource {
  path: string;
  pools: string[];
}

export interface AptNode {
  name: string;
  fastname: string;
  pools: string[];
  disks: Resource[];
  scratchDisks: Resource[];
}

export const DEFAULT_POOL = '';

const TOKEN = /(?<skip>\s+|\/\*[^]*?\*\/|\/\/.*)|(?<string>"[^"\n]*")|(?<symbol>[{}])|(?<word>[\w.-]+)/y;
const RESOURCES = ['disk', 'scratchdisk', 'canonicalhostname', 'db2', 'oracle', 'informix', 'sasworkdisk'];

/** Parses an APT configuration file. Relative folders start at the file's own. */
export function parseApt(text: string, file: string): AptNode[] {
  const tokens = new Tokens(text, TOKEN, (message, offset, hint) =>
    jobError(message, { at: { file, ...lineAndColumn(text, offset) }, hint }),
  );
  if (tokens.peek().kind === 'word' && tokens.peek(1).text === '{') tokens.take();
  tokens.expect('{');
  const nodes: AptNode[] = [];
  do {
    tokens.expect('node');
    const start = tokens.peek();
    const node = parseNode(tokens, dirname(file));
    if (nodes.some(({ name }) => name === node.name))
      throw tokens.error(`two nodes are named ${node.name}`, start);
    if (nodes.push(node) > limits.nodesMax)
      throw tokens.error(`at most ${limits.nodesMax} nodes are allowed`, start);
  } while (!tokens.accept('}'));
  tokens.expectKind(['end'], 'the end of the file');
  if (!nodes.some(({ pools }) => pools.includes(DEFAULT_POOL))) {
    throw jobError('no node is in the default pool', { at: { file }, hint: 'Add pools "" to a node.' });
  }
  return nodes;
}

function parseNode(tokens: Tokens, folder: string): AptNode {
  const name = unquote(tokens.expectKind(['string', 'word'], "the node's name").text);
  const node: AptNode = { name, fastname: 'localhost', pools: [DEFAULT_POOL], disks: [], scratchDisks: [] };
  tokens.expect('{');
  while (!tokens.accept('}')) {
    if (tokens.accept('fastname'))
      node.fastname = unquote(tokens.expectKind(['string'], 'a quoted host name').text);
    else if (tokens.accept('pools', 'pool')) node.pools = parsePools(tokens);
    else if (tokens.accept('resource')) parseResource(tokens, node, folder);
    else throw tokens.unexpected('fastname, pools, resource or }');
  }
  return node;
}

function parseResource(tokens: Tokens, node: AptNode, folder: string): void {
  const { text } = tokens.peek();
  const type = tokens.accept(...RESOURCES);
  if (!type) throw tokens.error(`unknown kind of resource: ${text}`, tokens.peek(), suggest(text, RESOURCES));
  const path = resolve(folder, unquote(tokens.expectKind(['string'], 'a quoted folder').text));
  let pools = [DEFAULT_POOL];
  if (tokens.accept('{')) {
    tokens.accept('pools', 'pool');
    pools = parsePools(tokens);
    tokens.expect('}');
  }
  if (type === 'disk') node.disks.push({ path, pools });
  if (type === 'scratchdisk') node.scratchDisks.push({ path, pools });
}

function parsePools(tokens: Tokens): string[] {
  const pools: string[] = [];
  while (tokens.peek().kind === 'string') pools.push(unquote(tokens.take().text));
  return pools.length > 0 ? pools : [DEFAULT_POOL];
}

function unquote(text: string): string {
  return text.startsWith('"') ? text.slice(1, -1) : text;
}

/** One resource to a line, as deployment scripts expect. */
export function formatApt(nodes: AptNode[]): string {
  const pools = (names: string[]): string => `pools ${names.map((name) => `"${name}"`).join(' ')}`;
  const lines = nodes.flatMap((node) => [
    `  node "${node.name}"`,
    '  {',
    `    fastname "${node.fastname}"`,
    `    ${pools(node.pools)}`,
    ...node.disks.map((disk) => `    resource disk "${disk.path}" {${pools(disk.pools)}}`),
    ...node.scratchDisks.map((disk) => `    resource scratchdisk "${disk.path}" {${pools(disk.pools)}}`),
    '  }',
  ]);
  return ['{', ...lines, '}', ''].join('\n');
}
