// Which stages or steps the entries of `missing` are about.
import { dirname, resolve } from 'node:path';
import { type Document, readDocument, settingsIn } from '../../../config/document.ts';
import { orUndefined } from '../../../config/or-undefined.ts';
import { missingFrom, missingIn } from '../../jobs/missing.ts';
import type { OutlineGap, OutlineNode } from './types.ts';

/** An import replaces the marks in a name. */
const lettersOf = (name: string): string => name.replace(/[^\p{L}\p{N}]/gu, '');

/** An entry that starts with `NAME: ` is about that member. `container` is the id of the one whose file this is. */
export function gapsAmong(members: OutlineNode[], document: Document, container?: string): OutlineGap[] {
  const own = members.filter(({ id }) => container === undefined || id.startsWith(`${container}/`));
  const outermostFirst = own.toSorted((a, b) => a.id.split('/').length - b.id.split('/').length);
  return missingIn(document).map((text) => {
    const name = /^(.+?): /.exec(text)?.[1] ?? '';
    const member =
      outermostFirst.find(({ label }) => label === name) ??
      outermostFirst.find(({ label }) => name !== '' && lettersOf(label) === lettersOf(name));
    return { text, member: member?.id ?? container };
  });
}

/** The steps whose jobs have gaps, or run others that have. `known` tells that of the files that have been seen. */
export function unreadyJobs(
  steps: unknown,
  folder: string,
  known = new Map<string, boolean>(),
): OutlineGap[] {
  const hasGaps = (file: string): boolean => {
    if (known.has(file)) return known.get(file)!;
    known.set(file, false);
    const count = orUndefined(() => {
      const [document, own] = [readDocument(file, 'job file'), dirname(file)];
      return (
        missingFrom(document, own).length || unreadyJobs(settingsIn(document.value).steps, own, known).length
      );
    });
    return known.set(file, Boolean(count)).get(file)!;
  };
  return Object.entries(settingsIn(steps)).flatMap(([name, step]) => {
    const { job, steps: inner } = settingsIn(step);
    const gaps = unreadyJobs(inner, folder, known).map((gap) => ({
      ...gap,
      member: `${name}/${gap.member}`,
    }));
    const isUnready = typeof job === 'string' && hasGaps(resolve(folder, job));
    return isUnready ? [{ text: `${name}: ${job} is not ready`, member: name }, ...gaps] : gaps;
  });
}
