// The Connector stages, whose settings are a document in the property XMLProperties.
import { SaxesParser } from 'saxes';
import { jobError } from '../../../../config/diagnostics.ts';
import { ownEntry } from '../../../../config/own-entry.ts';
import type { Block } from '../block.ts';
import { dataLinksOf, type Link, type Stage } from '../design.ts';
import type { Converter, Flow } from '../flow.ts';
import { HARMLESS_ELEMENT } from '../harmless.ts';
import { Property } from '../properties.ts';
import { connectionFor } from './connection.ts';
import type { Login, Source, Target } from './request.ts';
import { addSource } from './source.ts';
import { addTarget, type Rejection } from './target.ts';

const ACTIONS = ['insert', 'update', 'delete', 'upsert', 'upsert', 'delete then insert'];
const FURTHER_ACTIONS: Record<string, Record<string, string> | undefined> = {
  Oracle: { 6: 'insert', 8: 'a PL/SQL block', 9: 'insert new' },
  DB2: { 6: 'insert', 7: 'user-defined SQL' },
  ODBC: { 7: 'user-defined SQL', 8: 'insert new' },
  Netezza: { 5: 'an action column' },
};

/** Puts a document's elements at the front of a tree. A switch that is off is blank, as in other properties. */
function overlay(root: Property, xml: string): void {
  const parser = new SaxesParser();
  const open = [{ name: '', text: '', children: [] as Property[] }];
  const addText = (text: string): void => void (open.at(-1)!.text += text);
  parser.on('opentag', ({ name }) => void open.push({ name, text: '', children: [] }));
  parser.on('text', addText);
  parser.on('cdata', addText);
  parser.on('closetag', () => {
    const { name, text, children } = open.pop()!;
    const own = new Property(name, text.trim().replace(/^(0|false)$/, ' '));
    own.children.push(...children);
    if (!HARMLESS_ELEMENT.test(name)) open.at(-1)!.children.push(own);
  });
  parser.on('error', () => {
    throw jobError('its XMLProperties are not valid XML');
  });
  parser.write(xml.replace(/^\s*<\?xml.*?\?>/, '')).close();
  root.children.unshift(...(open[0].children[0]?.children ?? []));
}

/** The settings of one link. Connectors nest the same elements differently, so each is found by its name alone. */
class Document {
  readonly #root = new Property('', '');

  constructor(flow: Flow, records: Block[]) {
    for (const record of records) {
      const properties = flow.properties(record);
      const xml = properties.get('XMLProperties');
      if (xml) overlay(this.#root, xml);
      for (const { name, value } of properties.children)
        if (value.startsWith('/Connection/')) properties.ignore(name);
    }
    flow.properties(records.at(-1)!).children.push(this.#root);
  }

  #holders(name: RegExp, under: Property): Property[] {
    return under.children.flatMap((child) => [
      ...(name.test(child.name) ? [under] : []),
      ...this.#holders(name, child),
    ]);
  }

  /** The values of the elements whose names match, a pin's before the stage's. One that is off is ''. */
  all(names: string): string[] {
    const name = new RegExp(`^(${names})$`, 'i');
    return [...new Set(this.#holders(name, this.#root))].flatMap((holder) =>
      holder.children
        .filter((child) => name.test(child.name))
        .map((child) => (holder.has(child.name) ? child.value.trim() : '')),
    );
  }

  get(names: string): string | undefined {
    return this.all(names).find(Boolean);
  }

  isOff(names: string): boolean {
    return this.all(names)[0] === '';
  }

  /** The children of Connection say where and who, and so cannot change the rows. */
  login(vendor: string): Login {
    const connections = this.#root.all('Connection');
    const get = (...names: string[]): string | undefined =>
      names.flatMap((name) => connections.map((own) => own.get(name))).find(Boolean);
    this.#root.ignore('Connection');
    return {
      vendor,
      place: get('URL', 'DataSource', ...(vendor === 'DB2' ? [] : ['Server']), 'Database') ?? '',
      user: get('Username'),
      password: get('Password'),
    };
  }
}

function scriptsOf(document: Document, when: 'before' | 'after'): string[] {
  const isOff = document.isOff('BeforeAfter(SQL)?');
  const scripts = document.all(`${when}(SQL)?`).filter(Boolean);
  return isOff ? [] : scripts;
}

function sourceOf(flow: Flow, document: Document): Source {
  const [isGenerated, query] = [document.get('GenerateSQL'), document.get('SelectStatement')];
  document.all('DropUnmatchedFields|PreserveTrailingBlanks');
  const [isLimited, limit] = [document.get('LimitRows'), document.get('Limit')];
  if (scriptsOf(document, 'before').length + scriptsOf(document, 'after').length > 0)
    flow.gap('SQL dialect', 'SQL around a read', 'a read cannot run SQL before or after it');
  return {
    table: document.get('TableName'),
    query: isGenerated ? undefined : query,
    limit: isLimited && (limit ?? '1000'),
  };
}

function targetOf(flow: Flow, document: Document, vendor: string): Target {
  const mode = document.get('WriteMode') ?? '0';
  const action =
    ownEntry(FURTHER_ACTIONS[vendor] ?? {}, mode) ?? ACTIONS[Number(mode)] ?? `the write mode ${mode}`;
  const tableAction = document.get('TableAction') ?? '0';
  const [creates, clears] = [['1', '2'].includes(tableAction), ['2', '3'].includes(tableAction)];
  if (tableAction !== '0' && !creates && !clears)
    flow.gap('property', 'TableAction', `the table action ${tableAction} is not supported`);
  const own = (kind: string): string | undefined => {
    const [isOwn, sql] = [document.isOff(`Generate${kind}Statement`), document.get(`${kind}Statement`)];
    return isOwn ? sql : undefined;
  };
  const [create, drop, truncate] = ['Create', 'Drop', 'Truncate'].map(own);
  if (creates && (create ?? drop))
    flow.gap('SQL dialect', 'CREATE', 'it makes its table with its own SQL: make the table beforehand');
  document.all('DistributionKey');
  const statements = { Insert: /insert|upsert/, Update: /update|upsert/, Delete: /delete/, PlSql: /PL\/SQL/ };
  const written = Object.entries(statements).flatMap(([kind, actions]) => {
    const sql = document.get(`${kind}Statement`);
    return sql && actions.test(action) ? [sql] : [];
  });
  const isGenerated = document.get('GenerateSQL') !== undefined || mode === '6';
  const [isInFile, script] = [document.get('UserDefinedSQL') === '2', document.get('Statements')];
  const isScript = action === 'user-defined SQL' && !isInFile && script;
  const isOwnTruncate = tableAction === '3' && truncate !== undefined;
  const isFirst = !document.isOff('TableActionFirst');
  const before = scriptsOf(document, 'before');
  if (isOwnTruncate) before.splice(isFirst ? 0 : before.length, 0, truncate);
  if (document.isOff('PreserveTrailingBlanks'))
    flow.gap('property', 'PreserveTrailingBlanks', 'it cuts trailing blanks: do that in a transform');
  const [table, strategyTable] = ['TableName', 'WriteStrategyTableName'].map((name) => document.get(name));
  return {
    table: isGenerated ? (table ?? strategyTable) : (strategyTable ?? table),
    dropsUnmatched: document.get('DropUnmatchedFields') !== undefined,
    action,
    creates,
    clears: clears && !isOwnTruncate,
    clearsFirst: isFirst,
    statements: isScript ? [script] : isGenerated ? [] : written,
    before,
    after: scriptsOf(document, 'after'),
    isLenient: document.isOff('FailOnRowError\\w*'),
  };
}

function rejectionOf(flow: Flow, stage: Stage, input: Link): Rejection | undefined {
  const setting = (link: Link, name: string): string | undefined => flow.properties(link.start).get(name);
  const link = stage.outputs.find(
    (own) => stage.inputs[Math.max(0, Number(setting(own, 'RejectFromLink') ?? 0))] === input,
  );
  if (!link) return undefined;
  if (/true|1/.test(setting(link, 'RejectUsesPercentage') ?? '') && Number(setting(link, 'RejectThreshold')))
    flow.gap('property', 'RejectThreshold', 'a limit on rejects must be a number of rows, not a percentage');
  if (/\+Success/i.test(setting(link, 'RejectConditions') ?? ''))
    flow.gap('property', 'RejectConditions', 'a reject link cannot take the rows that were written');
  const rejection = {
    link,
    extras: setting(link, 'RejectDataElements')?.match(/ERROR(CODE|TEXT)/g) ?? [],
    most: Number(setting(link, 'RejectNumber')) || undefined,
  };
  new Document(flow, [link.start]).login('');
  return rejection;
}

export const connector =
  (vendor: string): Converter =>
  (stage, flow) => {
    const isTarget = stage.inputs.length > 0;
    const hasOutput = dataLinksOf(stage).some(({ columns }) => columns.length > 0);
    if (isTarget && hasOutput && flow.design.kind === 'server')
      return flow.gap(
        'stage',
        `${stage.type} in mid-flow`,
        'a job cannot read a table after it has written it',
      );
    for (const link of isTarget ? stage.inputs : stage.outputs) {
      const document = new Document(flow, [stage.record, isTarget ? link.end : link.start]);
      const connection = connectionFor(flow, document.login(vendor));
      // Beside the user's own SQL, these only repeat a part of it.
      if (document.get('WhereClause|OtherClause') && document.get('GenerateSQL'))
        flow.gap(
          'SQL dialect',
          'clauses in generated SQL',
          'it adds clauses to generated SQL: write the SQL out',
        );
      if (isTarget)
        addTarget(flow, link, connection, targetOf(flow, document, vendor), rejectionOf(flow, stage, link));
      else addSource(flow, link, connection, sourceOf(flow, document));
    }
  };
