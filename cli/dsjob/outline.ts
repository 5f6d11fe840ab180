// A job's stages and links, with the rows that its latest run counted.
import { type OpenJob, soundFileOf } from './catalogue.ts';

export interface StageOutline {
  name: string;
  type: string;
  /** Of its first input, or what it read. */
  rows: number;
  /** Its inputs, and then its outputs. */
  links: Map<string, number>;
}

export async function stagesOf(job: OpenJob): Promise<StageOutline[]> {
  const stages = await soundFileOf(job).stages(job.latest?.params);
  const counts = job.latest?.links ?? {};
  const known = [...new Set([...stages.flatMap(({ inputs }) => inputs), ...Object.keys(counts)])];
  return stages.map(({ name, type, inputs }) => {
    const links = [...inputs, ...known.filter((link) => link.split('.')[0] === name)];
    return {
      name,
      type,
      rows: counts[links[0]] ?? 0,
      links: new Map(links.map((link) => [link, counts[link] ?? 0])),
    };
  });
}
