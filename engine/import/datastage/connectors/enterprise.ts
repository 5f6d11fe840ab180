// The Enterprise stages of parallel jobs, which came before the connectors. Their properties are their operators' options.
import type { Block } from '../block.ts';
import type { Converter, Flow } from '../flow.ts';
import type { Property } from '../properties.ts';
import { connectionFor } from './connection.ts';
import { addSource } from './source.ts';
import { addTarget } from './target.ts';

const MODES = ['append', 'create', 'replace', 'truncate'];

/** Finds an option at any depth, on the pin or else on the stage. */
function optionsOf(flow: Flow, records: Block[]): (...names: string[]) => string | undefined {
  const all = (property: Property): Property[] => [property, ...property.children.flatMap(all)];
  const holders = records.flatMap((record) => all(flow.properties(record)));
  return (...names) => names.flatMap((name) => holders.map((own) => own.get(name))).find(Boolean);
}

export const enterprise =
  (vendor: string): Converter =>
  (stage, flow) => {
    const [input] = stage.inputs;
    for (const link of input ? [input] : stage.outputs) {
      const option = optionsOf(flow, [input ? link.end : link.start, stage.record]);
      const login = option('dboptions') ?? '';
      const inLogin = (name: string): string | undefined =>
        new RegExp(`\\b${name}\\s*=\\s*['"]?([^,'"}]*)`).exec(login)?.[1].trim();
      const connection = connectionFor(flow, {
        vendor,
        place: option('data_source', 'datasource', 'dbname', 'client_dbname', 'server') ?? '',
        user: option('user', 'username') ?? inLogin('user'),
        password: option('password') ?? inLogin('password'),
      });
      const [operator = '', table] = [option('operator'), option('tablename', 'table')];
      const scripts = { before: [option('open') ?? []].flat(), after: [option('close') ?? []].flat() };
      if (!input) {
        addSource(flow, link, connection, {
          table,
          query: option('query'),
          where: option('filter'),
          ...scripts,
        });
        continue;
      }
      const mode = option('mode') ?? 'append';
      const statements = [option('insert'), option('update')].filter((sql) => sql !== undefined);
      const order = option('upsertmode') ?? 'insert_update';
      if (order === 'update_insert') statements.reverse();
      else if (order !== 'insert_update')
        flow.gap('property', `${stage.type} upsertmode`, `the upsert mode ${order} is not supported`);
      const ownAction = [`${operator} with the mode ${mode}`, 'own SQL', 'upsert'][statements.length];
      const isWrite = /(write|load)$/i.test(operator) && MODES.includes(mode);
      const [reject] = stage.outputs;
      option('reject');
      const target = {
        table,
        action: isWrite ? 'insert' : ownAction,
        creates: isWrite && ['create', 'replace'].includes(mode),
        clears: isWrite && ['replace', 'truncate'].includes(mode),
        dropsUnmatched: option('drop') !== undefined,
        statements: isWrite ? [] : statements,
        ...scripts,
      };
      addTarget(flow, link, connection, target, reject && { link: reject, extras: [] });
    }
  };
