// When an activity starts, and what its failure means for the sequence.
import { ownEntry } from '../../../../config/own-entry.ts';
import type { Link, Stage } from '../design.ts';
import { inputsOf, kindOf, outputsOf, waitsForAll } from './graph.ts';
import { type Sequence, stepName } from './sequence.ts';

const TYPES = [
  'always',
  'otherwise',
  'ok',
  'failed',
  'warning',
  'userStatus',
  'custom',
  'returnValue',
] as const;
const COMPARISON = /^([=<>#!]|(eq|ne|lt|gt|le|ge|match|matches)\b)/i;

const typeOf = ({ start }: Link): (typeof TYPES)[number] | undefined =>
  TYPES[Number(start.values.ConditionType ?? 0)];

const isConditional = (link: Link): boolean => !['always', 'otherwise'].includes(typeOf(link)!);

const canFail = (stage: Stage): boolean =>
  ['job', 'command', 'routine', 'wait', 'mail'].includes(kindOf(stage)!);

/** Whether the sequence goes on if it fails: it has a trigger for that, or failures are not handled automatically. */
export function isTolerated(sequence: Sequence, stage: Stage): boolean {
  const types = stage.outputs.map(typeOf);
  const isHandled =
    types.includes('failed') || (types.includes('otherwise') && stage.outputs.some(isConditional));
  return canFail(stage) && (isHandled || !sequence.hasOption(/handleaborts/i));
}

function conditionOf(sequence: Sequence, link: Link): string {
  const [name, raw] = [stepName(link.source), link.start.values.TriggerExpression?.trim() ?? ''];
  if (typeOf(link) === 'custom') return sequence.formulaAfter(link.source, raw);
  const result = typeOf(link) === 'userStatus' ? '$UserStatus' : '$ReturnValue';
  const comparison = raw.replace(/^(\S+\.)?\$?(UserStatus|ReturnValue)\b/, '').trim();
  const formula = sequence.formulaAfter(link.source, comparison);
  return `${name}.${result} ${COMPARISON.test(formula) ? '' : '= '}${formula}`;
}

function triggerOf(sequence: Sequence, link: Link): string {
  const { source } = link;
  const [type, name, goesOn] = [typeOf(link), stepName(source), isTolerated(sequence, source)];
  if (!type) sequence.gap('property', 'a trigger', `the trigger ${link.name} is of an unknown type`);
  if (!type || type === 'failed' || type === 'warning') return type ?? 'ok';
  if (type === 'ok') return kindOf(source) === 'job' ? `${name}.$JobStatus = 1` : 'ok';
  if (type === 'otherwise' && source.outputs.some(isConditional)) return type;
  if (!isConditional(link)) return goesOn ? 'always' : 'ok';
  const test = conditionOf(sequence, link);
  const readsStatus = ['$JobStatus', '$ReturnValue'].some((result) => test.includes(`${name}.${result}`));
  return goesOn || readsStatus || !canFail(source) ? test : `${name}.$JobStatus <> 3 And (${test})`;
}

/** A link's trigger as an expression, which can be joined to others. */
function testOf(sequence: Sequence, link: Link): string {
  const [trigger, status] = [triggerOf(sequence, link), `${stepName(link.source)}.$JobStatus`];
  if (trigger !== 'otherwise') {
    const tests = {
      ok: `${status} <> 3`,
      warning: `${status} = 2`,
      failed: `${status} = 3`,
      always: '@TRUE',
    };
    return ownEntry(tests, trigger) ?? `(${trigger})`;
  }
  const others = outputsOf(link.source).filter(isConditional);
  return `Not(${others.map((own) => testOf(sequence, own)).join(' Or ')})`;
}

/** The one trigger that stands for all the links from one activity to another. */
export function triggerBetween(sequence: Sequence, source: Stage, target: Stage): string {
  const links = inputsOf(target).filter((link) => link.source === source);
  const triggers = links.map((link) => triggerOf(sequence, link));
  const hasTwins = new Set(source.outputs.map((link) => link.target)).size < source.outputs.length;
  if (links.length === 1 && !(hasTwins && triggers[0] === 'otherwise')) return triggers[0];
  if (String(links.map(typeOf).sort()) === 'ok,warning' && !waitsForAll(target)) return 'ok';
  return links.map((link) => testOf(sequence, link)).join(waitsForAll(target) ? ' And ' : ' Or ');
}

/** Whether each pass of a loop that does not fail comes to this activity. */
export function isAlwaysReached(sequence: Sequence, loop: Stage, stage: Stage): boolean {
  const isSure = (link: Link): boolean =>
    triggerOf(sequence, link) === (isTolerated(sequence, link.source) ? 'always' : 'ok') &&
    isAlwaysReached(sequence, loop, link.source);
  return (
    stage === loop || (waitsForAll(stage) ? inputsOf(stage).every(isSure) : inputsOf(stage).some(isSure))
  );
}
