// Change Capture and Change Apply.
import { jobError } from '../../../../config/diagnostics.ts';
import { columnName } from '../../converted.ts';
import { type Column, hasName, named, namesOf } from '../columns.ts';
import type { Stage } from '../design.ts';
import type { Converter, Flow, Rows } from '../flow.ts';
import { deliverAll, fromColumn } from '../mapping.ts';
import { makeAlike } from './alike.ts';
import { inKeyOrder, matchKeys } from './sorts.ts';

const KINDS = ['Copy', 'Insert', 'Delete', 'Edit'];
const CODE: Column = { name: 'change_code', type: 'int8', nullable: false };

interface Changes {
  sides: Rows[];
  key: string[];
  /** The columns that are compared. Absent where all but the key's are. */
  values?: string[];
  /** In the order of KINDS. */
  numbers: string[];
  codes?: Record<string, string>;
  codeName: string;
}

function requireListed(flow: Flow, { isOpen }: Rows): void {
  if (isOpen) flow.gap('property', 'comparing propagated columns', 'its links must list all their columns');
}

function changesOf(stage: Stage, flow: Flow): Changes {
  if (stage.inputs.length !== 2) throw jobError('it needs two input links');
  makeAlike(stage, flow);
  const [properties, sides] = [flow.properties(stage.record), stage.inputs.map((link) => flow.rows(link))];
  const selection = properties.choice('selection', ['explicit', 'allkeys', 'allvalues']);
  const listed = properties.all('value').map((own) => {
    if (own.get('ci\\cs') === 'ci')
      flow.gap('property', 'comparing without case', `it ignores the case of ${own.value}`);
    return own.value.trim();
  });
  const stated = matchKeys(flow, properties);
  if (stated.some((own) => own.endsWith(' ci')))
    flow.gap('property', 'comparing without case', 'it ignores the case of a key');
  if (selection === 'allkeys') requireListed(flow, sides[0]);
  const key =
    selection === 'allkeys' ? namesOf(sides[0].columns).filter((name) => !listed.includes(name)) : stated;
  const numbers = KINDS.map((kind, index) => properties.get(`${kind}Code`) ?? String(index));
  return {
    sides,
    key,
    values: selection === 'allvalues' || selection === 'allkeys' ? undefined : listed,
    numbers,
    codes: numbers.every((own, index) => own === String(index))
      ? undefined
      : Object.fromEntries(KINDS.map((kind, index) => [kind.toLowerCase(), numbers[index]])),
    codeName: properties.get('codeField') ?? CODE.name,
  };
}

export const changeCapture: Converter = (stage, flow) => {
  const { sides, key, values, numbers, codes, codeName } = changesOf(stage, flow);
  const [before, after] = sides;
  const isKept = KINDS.map((kind) => {
    const given = flow.properties(stage.record).getLike(new RegExp(`keep${kind}`));
    return given ? given.startsWith('keep') : kind !== 'Copy';
  });
  const isShared = ({ name }: Column): boolean =>
    Boolean(named(before.columns, name) && named(after.columns, name));
  if (values) requireListed(flow, after);
  const isIgnored = (column: Column): boolean =>
    isShared(column) && !hasName([...key, ...values!], column.name);
  let link = flow.add(stage, {
    type: 'compare',
    before: before.link,
    after: after.link,
    key,
    ignore: values && namesOf(after.columns.filter(isIgnored)),
    drift: [...before.columns, ...after.columns].every(isShared) ? undefined : 'common',
    copies: isKept[0] || undefined,
    ...(isKept[2] ? { maxDeletes: '100%' } : { deletes: false }),
    codes: codes ?? true,
  });
  const where = [1, 3].filter((kind) => !isKept[kind]).map((kind) => `${CODE.name} <> ${numbers[kind]}`);
  if (where.length > 0)
    link = flow.add(`${stage.name}_kept`, { type: 'filter', from: link, where: where.join(' And ') });
  const changes = inKeyOrder(flow, stage, { ...after, link, columns: [...after.columns, CODE] }, key);
  deliverAll(flow, stage, changes, ({ name, derivation }) =>
    /^ChangeCode\(/i.test(derivation) || (!derivation && name === codeName) ? fromColumn(CODE) : undefined,
  );
};

export const changeApply: Converter = (stage, flow) => {
  const { sides, key, codes, codeName } = changesOf(stage, flow);
  const [before, changes] = named(sides[0].columns, codeName) ? sides.toReversed() : sides;
  const set = codeName === CODE.name ? {} : { [CODE.name]: columnName(codeName) };
  const coded = flow.setColumns(changes, `${stage.name}_coded`, set).link;
  const link = flow.add(stage, { type: 'apply', before: before.link, changes: coded, key, codes });
  deliverAll(flow, stage, inKeyOrder(flow, stage, { ...before, link }, key));
};
