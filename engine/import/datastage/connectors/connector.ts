// The Connector stages, whose settings are a document in the property XMLProperties.
import { SaxesParser } from 'saxes';
import { jobError } from '../../../../config/diagnostics.ts';
import { ownEntry } from '../../../../config/own-entry.ts';
import type { Block } from '../block.ts';
import { dataLinksOf, type Link, type Stage } from '../design.ts';
import type { Converter, Flow } from '../flow.ts';
import { HARMFUL_ELEMENT, HARMLESS_ELEMENT } from '../harmless.ts';
import { Property } from '../properties.ts';
import { connectionFor } from './connection.ts';
import type { Login, Scripts, Source, Target } from './request.ts';
import { addSource } from './source.ts';
import { addTarget, type Rejection } from './target.ts';

const ACTIONS = ['insert', 'update', 'delete', 'upsert', 'upsert', 'delete then insert'];
/** Their mode 3 inserts first. Where the order is not known, to update first can double no row. */
const INSERT_FIRST = ['Oracle', 'DB2', 'ODBC'];
const FURTHER_ACTIONS: Record<string, Record<string, string> | undefined> = {
  Oracle: { 6: 'insert', 8: 'own SQL', 9: 'insert new' },
  DB2: { 6: 'insert', 7: 'own SQL' },
  ODBC: { 7: 'own SQL', 8: 'insert new' },
  Netezza: { 5: 'an action column' },
};

const harmfulIn = (element: Property): Property[] =>
  HARMFUL_ELEMENT.test(element.name) ? [element] : element.children.flatMap(harmfulIn);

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
    open.at(-1)!.children.push(...(HARMLESS_ELEMENT.test(name) ? children.flatMap(harmfulIn) : [own]));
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

  ignore(name: string): void {
    for (const holder of this.#holders(new RegExp(`^${name}$`), this.#root)) holder.ignore(name);
  }

  isOff(names: string): boolean {
    return this.all(names)[0] === '';
  }

  /** Whether a switch is off within any element of these names. */
  isOffIn(names: string, name: string): boolean {
    const outer = new RegExp(`^(${names})$`, 'i');
    return this.#holders(outer, this.#root)
      .flatMap((holder) => holder.children.filter((child) => outer.test(child.name)))
      .some(({ children }) => children.some((own) => own.name.startsWith(name) && !own.value.trim()));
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

/** A stage's scripts run once, though each of its links has them. `taken` has those of its earlier links. */
function scriptsOf(document: Document, taken: Set<string>): Scripts {
  const isOff = document.isOff('BeforeAfter(SQL)?');
  if (isOff) document.all('(Before|After)SQLNode|ReadFromFile(Before|After)SQL(Node)?');
  const moments = ['before', 'after'] as const;
  const [before, after] = moments.map((moment) =>
    document
      .all(`${moment}(SQL)?`)
      .filter((sql) => sql && !isOff && !taken.has(moment + sql) && taken.add(moment + sql)),
  );
  const ignoresErrors = moments.filter((moment) => document.isOffIn(`${moment}(SQL)?`, 'FailOnError'));
  return { before, after, ignoresErrors };
}

function sourceOf(document: Document, scripts: Scripts): Source {
  const [isGenerated, query] = [document.get('GenerateSQL'), document.get('SelectStatement')];
  document.all('DropUnmatchedFields|PreserveTrailingBlanks');
  const [isLimited, limit] = [document.get('LimitRows'), document.get('Limit')];
  return {
    ...scripts,
    table: document.get('TableName'),
    query: isGenerated ? undefined : query,
    limit: isLimited && (limit ?? '1000'),
  };
}

function targetOf(flow: Flow, document: Document, vendor: string, scripts: Scripts): Target {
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
  const inTurn: Record<string, string[]> = {
    ...{ insert: ['Insert'], 'insert new': ['Insert'], update: ['Update'], delete: ['Delete'] },
    upsert: mode === '3' && INSERT_FIRST.includes(vendor) ? ['Insert', 'Update'] : ['Update', 'Insert'],
    'delete then insert': ['Delete', 'Insert'],
    'own SQL': ['PlSql'],
  };
  document.all('(Insert|Update|Delete|PlSql)Statement');
  const written = (inTurn[action] ?? []).flatMap((kind) => document.get(`${kind}Statement`) ?? []);
  const key = document.all('KeyColumns').filter(Boolean);
  const isGenerated = document.get('GenerateSQL') !== undefined || mode === '6';
  const [isInFile, script] = [document.get('UserDefinedSQL') === '2', document.get('Statements')];
  const isScript = action === 'own SQL' && !isInFile && script;
  const isOwnTruncate = tableAction === '3' && truncate !== undefined;
  const isFirst = !document.isOff('TableActionFirst');
  const before = [...scripts.before];
  if (isOwnTruncate) before.splice(isFirst ? 0 : before.length, 0, truncate);
  if (document.isOff('PreserveTrailingBlanks'))
    flow.gap('property', 'PreserveTrailingBlanks', 'it cuts trailing blanks: do that in a transform');
  const [table, strategyTable] = ['TableName', 'WriteStrategyTableName'].map((name) => document.get(name));
  return {
    table: isGenerated || clears || creates ? (table ?? strategyTable) : (strategyTable ?? table),
    dropsUnmatched: document.get('DropUnmatchedFields') !== undefined,
    action,
    key: action.startsWith('insert') || key.length === 0 ? undefined : key,
    creates,
    clears: clears && !isOwnTruncate,
    clearsFirst: isFirst,
    statements: isScript ? [script] : isGenerated && action !== 'own SQL' ? [] : written,
    ...scripts,
    before,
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
  const conditions = setting(link, 'RejectConditions') ?? '';
  if (/\+Success/i.test(conditions))
    flow.gap('property', 'RejectConditions', 'a reject link cannot take the rows that were written');
  const rejection = {
    link,
    extras: setting(link, 'RejectDataElements')?.match(/ERROR(CODE|TEXT)/g) ?? [],
    misses: [...conditions.matchAll(/\+[a-z ]*?not ?(insert|update|delete)/gi)].map(([, verb]) =>
      verb.toLowerCase(),
    ),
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
    const taken = new Set<string>();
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
      // It says how the rows of several links take turns.
      if (stage.inputs.length < 2) document.ignore('RecordOrdering');
      const scripts = scriptsOf(document, taken);
      if (isTarget)
        addTarget(
          flow,
          link,
          connection,
          targetOf(flow, document, vendor, scripts),
          rejectionOf(flow, stage, link),
        );
      else addSource(flow, link, connection, sourceOf(document, scripts));
    }
  };
