// Sequential File, Data Set and File Set.
import { jobError } from '../../../../config/diagnostics.ts';
import { formatOf as formatByName } from '../../../io/kinds.ts';
import { type Settings, textConstant } from '../../converted.ts';
import { named, schemaOf } from '../columns.ts';
import type { Link, Stage } from '../design.ts';
import type { Converter, Flow } from '../flow.ts';
import { deliver, propagates, sendRejects } from '../mapping.ts';
import type { Property } from '../properties.ts';
import { shellCommand } from '../shell.ts';
import { encodingOf, firstLine, textFile } from '../text-files.ts';
import { layoutSettings } from './layout.ts';

function pathsOf(flow: Flow, properties: Property, ...names: string[]): string[] {
  const paths = names.flatMap((name) => properties.all(name)).map(({ value }) => flow.path(value));
  if (paths.length === 0) throw jobError('it names no file');
  return paths;
}

function formatOf(stage: Stage, flow: Flow, link: Link, pin: Link['end']): Settings {
  const file = flow.properties(pin).get('schemafile');
  return {
    encoding: encodingOf(stage, flow),
    ...(file ? { schema: flow.path(file) } : layoutSettings(flow, link, pin)),
  };
}

function readFiles(stage: Stage, flow: Flow): void {
  const link = stage.outputs.find(({ role }) => role !== 'reject');
  if (!link) throw jobError('it lacks an output link');
  const properties = flow.properties(link.start);
  properties.ignore('schema', 'keepPartitions', 'reportProgress', 'readers', 'multinode', 'stripbom');
  const [patterns, files] = [properties.all('filepattern'), properties.all('file')];
  const isPattern = /pattern/.test(properties.get('selection') ?? '')
    ? patterns.length > 0
    : files.length === 0;
  const [command, first, rejects] = ['filter', 'first', 'rejects'].map((name) => properties.get(name));
  // A pattern's files are not known until the run, so there the property stays unread.
  const source = isPattern ? undefined : named(link.columns, properties.get('sourceNameField') ?? '');
  const fields = link.columns.filter((own) => own !== source);
  const settings = {
    ...firstLine(properties.has('firstLineColumnNames')),
    optional: /ok/i.test(properties.get('missingFile') ?? '') || undefined,
    filter: command && shellCommand(flow, command),
    ...formatOf(stage, flow, { ...link, columns: fields }, link.start),
  };
  const paths = pathsOf(flow, properties, isPattern ? 'filepattern' : 'file');
  const reads = paths.map((path) => flow.add(stage, { type: 'read', ...textFile(path), ...settings }));
  const together = (links: string[], name: string): string =>
    links.length === 1 ? links[0] : flow.add(name, { type: 'funnel', from: links });
  const heads = reads.map((from) =>
    first ? flow.add(`${from}_first`, { type: 'head', from, rows: flow.text(first) }) : from,
  );
  const parts = heads.map((from, index) =>
    source
      ? flow.add(`${from}_named`, {
          type: 'transform',
          from,
          set: { [source.name]: textConstant(paths[index]) },
          select: link.columns.at(-1) === source ? undefined : link.columns.map(({ name }) => name),
        })
      : from,
  );
  const rows = { link: together(parts, link.name), columns: link.columns };
  if (properties.has('schemafile')) deliver(flow, link, { ...rows, columns: [], isOpen: true });
  else flow.send(link, rows);
  const saved = stage.outputs.find(({ role }) => role === 'reject');
  if (!saved) return rejects === 'fail' ? undefined : reads.forEach((name) => flow.setAside(name));
  const name = saved.columns[0]?.name ?? 'rejected';
  const from = together(
    reads.map((own) => `${own}.reject`),
    `${stage.name}_rejects`,
  );
  const columns = [{ name, type: 'string', nullable: false }];
  flow.send(saved, {
    link: flow.add(saved.name, { type: 'copy', from, select: { [name]: 'record' } }),
    columns,
  });
}

function writeFile(stage: Stage, flow: Flow): void {
  const [link] = stage.inputs;
  const [properties, rows] = [flow.properties(link.end), flow.rows(link)];
  properties.ignore('schema', 'nocleanup', 'rejects');
  const [path, ...others] = pathsOf(flow, properties, 'file');
  if (others.length > 0)
    flow.gap('property', 'several target files', 'it writes several files, one for each partition');
  const mode = properties.get('append\\overwrite');
  const name = flow.add(stage, {
    type: 'write',
    from: rows.link,
    ...textFile(path),
    mode: mode === 'overwrite' ? undefined : mode === 'append' ? mode : 'create',
    header: properties.has('firstLineColumnNames') || undefined,
    ...formatOf(stage, flow, link, link.end),
  });
  sendRejects(flow, stage, name, rows);
}

export const sequentialFile: Converter = (stage, flow) =>
  (stage.inputs.length > 0 ? writeFile : readFiles)(stage, flow);

export const dataSet: Converter = (stage, flow) => {
  const [input, output] = [stage.inputs.at(0), stage.outputs[0]];
  const properties = flow.properties(input?.end ?? output.start);
  const [path] = pathsOf(flow, properties, 'dataset', 'fileset');
  const place = { path, format: formatByName(path).name === 'dataset' ? undefined : 'dataset' };
  properties.ignore(
    'schema',
    'missingcolmode',
    'rejects',
    'nocleanup',
    'keepPartitions',
    'reportProgress',
    'diskpool',
  );
  if (input) {
    const choice = properties.children.find(({ name }) => /^datasetmode$|\bcreate\b|\breplace\b/.test(name));
    const given = (choice && properties.get(choice.name)) ?? '>|';
    const mode = /^>>|append/.test(given)
      ? 'append'
      : /^>\||replace|discard/.test(given)
        ? undefined
        : 'create';
    return void flow.add(stage, { type: 'write', from: flow.rows(input).link, ...place, mode });
  }
  const isOpen = propagates(output);
  flow.note('it reads datasets, which the jobs that write them must first write here');
  const link = flow.add(stage, {
    type: 'read',
    ...place,
    schema: isOpen ? undefined : schemaOf(output.columns),
  });
  flow.send(output, { link, columns: output.columns, isOpen });
};
