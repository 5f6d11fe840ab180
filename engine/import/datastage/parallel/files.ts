// Sequential File, Data Set and File Set.
import { jobError } from '../../../../config/diagnostics.ts';
import { formatOf as formatByName } from '../../../io/kinds.ts';
import { type Settings, textConstant } from '../../converted.ts';
import { named, namesOf, schemaOf } from '../columns.ts';
import { dataLinksOf, type Link, rejectLinkOf, type Stage } from '../design.ts';
import type { Converter, Flow } from '../flow.ts';
import { deliver, propagates, sendRejects } from '../mapping.ts';
import type { Property } from '../properties.ts';
import { shellCommand } from '../shell.ts';
import { encodingOf, firstLine, textFile } from '../text-files.ts';
import { layoutSettings } from './layout.ts';
import { sharesOf } from './shares.ts';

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
  const [link] = dataLinksOf(stage);
  if (!link) throw jobError('it lacks an output link');
  const properties = flow.properties(link.start);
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
    // A schema file is not at hand. Unless it has a final delimiter, its last field runs to the record's end.
    lastTakesRest: properties.has('schemafile') || undefined,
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
          select: link.columns.at(-1) === source ? undefined : namesOf(link.columns),
        })
      : from,
  );
  const rows = { link: together(parts, link.name), columns: link.columns };
  if (properties.has('schemafile')) deliver(flow, link, { ...rows, columns: [], isOpen: true });
  else flow.send(link, rows);
  const saved = rejectLinkOf(stage);
  if (!saved) return rejects === 'fail' ? undefined : reads.forEach((name) => flow.setAside(name));
  const name = saved.columns[0]?.name ?? 'rejected';
  const records = reads.map((read) => `${read}.reject`);
  const rejected = {
    link: together(records, `${stage.name}_rejects`),
    columns: [{ name, type: 'string', nullable: false }],
  };
  flow.send(saved, flow.pipe(rejected, saved.name, 'copy', { select: { [name]: 'record' } }));
}

function writeFile(stage: Stage, flow: Flow): void {
  const [link] = stage.inputs;
  const [properties, rows] = [flow.properties(link.end), flow.rows(link)];
  const paths = pathsOf(flow, properties, 'file');
  const mode = properties.get('append\\overwrite');
  const settings = {
    mode: mode === 'overwrite' ? undefined : mode === 'append' ? mode : 'create',
    header: properties.has('firstLineColumnNames') || undefined,
    ...formatOf(stage, flow, link, link.end),
  };
  const names = sharesOf(flow, link, paths.length).map((from, index) =>
    flow.add(stage, { type: 'write', from, ...textFile(paths[index]), ...settings }),
  );
  if (names.length > 1 && rejectLinkOf(stage))
    flow.gap('property', 'rejects of several target files', 'it has several files, and a reject link');
  sendRejects(flow, stage, names[0], rows);
}

export const sequentialFile: Converter = (stage, flow) =>
  (stage.inputs.length > 0 ? writeFile : readFiles)(stage, flow);

export const dataSet: Converter = (stage, flow) => {
  const [input, output] = [stage.inputs.at(0), stage.outputs[0]];
  const properties = flow.properties(input?.end ?? output.start);
  const [path] = pathsOf(flow, properties, 'dataset', 'fileset');
  const place = { path, format: formatByName(path).name === 'dataset' ? undefined : 'dataset' };
  if (input) {
    const given = properties.getLike(/^datasetmode$|\bcreate\b|\breplace\b/) ?? '>|';
    const [appends, replaces] = [/^>>|append/.test(given), /^>\||replace|discard/.test(given)];
    const mode = appends ? 'append' : replaces ? undefined : 'create';
    return void flow.add(stage, { type: 'write', from: flow.rows(input).link, ...place, mode });
  }
  const isOpen = propagates(output);
  flow.note('it reads datasets, which the jobs that write them must first write here');
  // DataStage takes the columns that the link lists, by name, and converts them.
  const schema = isOpen ? undefined : schemaOf(output.columns);
  const link = flow.add(stage, { type: 'read', ...place, drift: schema && 'ignore', schema });
  flow.send(output, { link, columns: output.columns, isOpen });
};
