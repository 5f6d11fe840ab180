// Shared containers: their edges, and their uses. Links outside meet links inside by name.
import { referencesIn } from '../../../config/parameters.ts';
import { type Design, EDGE, type Link } from './design.ts';
import type { Converter, Flow } from './flow.ts';
import { deliver } from './mapping.ts';
import { isSecret, parameterIn } from './parameters.ts';
import { plainName } from './repository.ts';

function edgeLinks({ isContainer, stages }: Design): [entering: Link[], leaving: Link[]] {
  const edges = isContainer ? stages.filter(({ type }) => type === EDGE) : [];
  return [edges.flatMap(({ outputs }) => outputs), edges.flatMap(({ inputs }) => inputs)];
}

/** Gives the links that enter a container their rows. Those that leave it are known once its stages are converted. */
export function containerEdge(flow: Flow): { inputs: string[]; outputs(): Record<string, string> } {
  const [entering, leaving] = edgeLinks(flow.design);
  const inputs = entering.map((link) => {
    const input = flow.reserve(link.name);
    const columns = link.columns.map(({ name, nullable }) => ({ name, nullable }));
    flow.send(link, { link: input, columns, isOpen: true });
    return input;
  });
  return {
    inputs,
    outputs: () => Object.fromEntries(leaving.map((link) => [plainName(link.name), flow.rows(link).link])),
  };
}

export const containerUse: Converter = (stage, flow) => {
  const { values, lists } = stage.record;
  const name = values.ContainerName ?? stage.name;
  const container = flow.repository.design(name, true);
  if (!container)
    return flow.gap(
      'container',
      name,
      `the container ${name} is not among the exports, or its links do not match by name`,
    );
  flow.uses.add(container);
  const inner = (link: Link, outer: Link[], inside: Link[]): string => {
    const twin =
      outer.length === 1 && inside.length === 1 ? inside[0] : inside.find((own) => own.name === link.name);
    if (!twin) flow.gap('container', name, `the container ${name} has no link named ${link.name}`);
    return plainName((twin ?? link).name);
  };
  const [entering, leaving] = edgeLinks(container);
  const params = (lists.ParameterValues ?? lists.Parameters ?? []).flatMap(({ values: own }) => {
    const value = own.Description ?? own.Value ?? own.Default;
    if (value === undefined || value.startsWith('{iis') || value === '(As pre-defined)') return [];
    if (flow.hasParameter(value)) return [[own.Name, `#${value}#`]];
    const target = parameterIn(container.root, own.Name);
    const isPassword = target && isSecret(target, value) && value !== '' && referencesIn(value).length === 0;
    return [[own.Name, isPassword ? `#${flow.addSecret(own.Name ?? '')}#` : flow.text(value)]];
  });
  const inputs = stage.inputs.map((link) => [inner(link, stage.inputs, entering), flow.rows(link).link]);
  const own = flow.add(stage, {
    type: 'container',
    use: container.file,
    inputs: Object.fromEntries(inputs),
    params: Object.fromEntries(params),
  });
  for (const link of stage.outputs)
    deliver(flow, link, { link: `${own}.${inner(link, stage.outputs, leaving)}`, columns: [], isOpen: true });
};
