// What a parallel job may set for all its stages.
import { ownEntry } from '../../../../config/own-entry.ts';
import { metaValue } from '../block.ts';
import type { Flow } from '../flow.ts';
import { parametersIn } from '../parameters.ts';

const FORMATS: Record<string, [usual: string, types: RegExp]> = {
  PXDateFormat: ['%yyyy-%mm-%dd', /^date/],
  PXTimeFormat: ['%hh:%nn:%ss', /^time\b/],
  PXTimeStampFormat: ['%yyyy-%mm-%dd %hh:%nn:%ss', /^timestamp/],
  PXDecimalSeparator: ['.', /^decimal/],
};
const VARIABLES: Record<string, string> = {
  $APT_DECIMAL_INTERM_PRECISION: '38',
  $APT_DECIMAL_INTERM_SCALE: '10',
  $APT_DECIMAL_INTERM_ROUND_MODE: 'round_inf',
};

/** Any but the usual value is a gap, in a job that could convert such a value. */
export function checkJobFormats(flow: Flow): void {
  const { root, stages } = flow.design;
  const computes = stages.some(({ type }) => ['CTransformerStage', 'PxModify'].includes(type));
  const columns = stages.flatMap(({ outputs }) => outputs).flatMap((link) => link.columns);
  for (const [name, [usual, types]] of Object.entries(FORMATS)) {
    // A lone = means that it is unset.
    const format = metaValue(root, name)?.replace(/^=/, '');
    if (format && format !== usual && (computes || columns.some(({ type }) => types.test(type))))
      flow.gap('property', name, `the job's own default format ${format} (${name}) is not supported`);
  }
  if (!computes) return;
  for (const { Name = '', Default } of parametersIn(root).map(({ values }) => values)) {
    const usual = ownEntry(VARIABLES, Name);
    if (usual && Default && !Default.startsWith('$') && Default !== usual)
      flow.gap('property', Name, `${Name} can only be ${usual}`);
  }
}
