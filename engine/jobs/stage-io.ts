// Gives one stage its view of the job that is being planned.
import { resolve } from 'node:path';
import { placing, RestageError, showPath, together } from '../../config/diagnostics.ts';
import { preferredFolders, requireFolder } from '../../config/nodes.ts';
import { noProvenance } from '../contract/provenance.ts';
import type { Added, Io } from '../io/io.ts';
import { derivedShape, edgeOf, type Link, NO_ROWS } from '../logical/link.ts';
import type { Source } from '../operators/scan.ts';
import { defineStep, type StageRun, type StepFor } from '../operators/step.ts';
import type { StageInfo } from '../runtime/graph.ts';
import type { JobPlan } from '../runtime/job-plan.ts';
import { pipelineOf, treeOf } from '../runtime/phases.ts';
import type { StageLevel } from './container.ts';

type Neighbours = Pick<Io, 'input' | 'readersOf' | 'mayBeAbsent' | 'addsColumns' | 'position' | 'provenance'>;

function each<Item, Value>(items: readonly Item[], check: (item: Item, index: number) => Value): Value[] {
  const errors: RestageError[] = [];
  const values = items.map((item, index) => {
    try {
      return check(item, index);
    } catch (error) {
      if (!(error instanceof RestageError)) throw error;
      return errors.push(error) as never;
    }
  });
  if (errors.length > 0) throw together(errors);
  return values;
}

function stageRun(plan: JobPlan, info: StageInfo): StageRun {
  const { graph } = plan;
  const { name, nodes } = info;
  const run: StageRun = {
    name,
    nodes,
    job: plan.context,
    streamOf: (edge) => plan.streamOf(edge),
    pipelineTo: (stream) => pipelineOf(treeOf(graph.routesTo(graph.nodeOf(stream)))),
    rowsOf: (edge) => graph.rowsOf(edge),
    count: (counter, amount) => plan.count(name, counter, amount),
    counted: (counter) => plan.countersOf(name)[counter] ?? 0,
    warn: (message, at) => plan.warn(message, at ?? info.at),
    show: (lines) => plan.shown.push({ stage: name, lines }),
    shared<Value>(key: string, build: () => Value): Value {
      if (!plan.shared.has(key)) plan.shared.set(key, build());
      return plan.shared.get(key) as Value;
    },
    onEnd: (work) => plan.onEnd(work),
  };
  plan.runs.set(name, { ...run, info });
  return run;
}

export function stageIo(plan: JobPlan, level: StageLevel, info: StageInfo, neighbours: Neighbours): Io {
  const [{ logical, catalog, context }, { definition, parameters }] = [plan, level];
  const addFork: Io['addFork'] = (details, inputs, shapes) => {
    const id = logical.nodes.length;
    const outputs = shapes.map(({ schema, sources }) => ({ schema, sources }));
    logical.nodes.push({ ...details, id, stage: info.name, inputs: inputs.map(edgeOf), outputs });
    return shapes.map(({ schema, sortedBy, losses = [] }, output) => ({
      node: id,
      output,
      schema,
      sortedBy,
      losses,
    }));
  };
  const inCatalog = <Result>(links: Link[], stepFor: StepFor): Added<Result> => {
    const results: Result[] = [];
    catalog.steps.set(links[0].node, stepFor);
    catalog.results.set(links[0].node, results);
    return { links, results, inputs: () => plan.streamOf(links[0]).producer!.inputs };
  };
  const at: Io['at'] = (setting, check) => placing(() => neighbours.position(setting), check);
  const target: Io['target'] = (own) =>
    plan.targets.push({ ...own, stage: info, provenance: neighbours.provenance });
  return {
    ...stageRun(plan, info),
    ...neighbours,
    ...{ addFork, at, each, target, parameters, maxRejects: info.maxRejects },
    add: (details, inputs, output = derivedShape(inputs[0])) => addFork(details, inputs, [output])[0],
    dialect: definition.dialect,
    routines: definition.routines,
    drain: (link) => logical.drained.push(edgeOf(link)),
    inner: (name, readersOf = neighbours.readersOf) =>
      stageIo(
        plan,
        level,
        { ...info, name: `${info.name}/${name}`, maxRejects: undefined },
        { ...neighbours, provenance: noProvenance(), readersOf },
      ),

    path(relative) {
      const path = resolve(definition.folder, relative);
      if (relative !== '.') plan.paths.add(path);
      return path;
    },
    connection: (name) => at(['connection'], () => plan.connection(name)),
    async scratchFolder() {
      const [scratch] = preferredFolders(info.nodes[0].scratchDisks, 'buffer');
      requireFolder(context.configuration, scratch);
      return context.folders.under(scratch);
    },

    scan(source, after = []) {
      const links = addFork({ kind: 'scan', label: source.label }, after, source.outputs);
      catalog.sources.set(links[0].node, source as Source);
      return links;
    },
    sourceOf: ({ node, output }) => (output === 0 ? catalog.sources.get(node) : undefined),
    write(rows, own, sink) {
      target(own);
      const stepFor = typeof sink === 'function' ? sink : () => defineStep({ ...sink, role: 'sink' });
      return inCatalog(addFork({ kind: 'write', label: showPath(own.path) }, [rows], [NO_ROWS]), stepFor);
    },
    custom: (inputs, step, outputs) =>
      inCatalog(
        addFork({ kind: 'custom', label: step.label, hasEffect: !outputs }, inputs, outputs ?? [NO_ROWS]),
        () => defineStep(step),
      ),

    addOrigin: (file) => plan.addOrigin(file),
    origins: () => plan.origins,
    readsFrom(place) {
      plan.sources.push(place);
      plan.contents.expect(info.name, place.files ?? []);
    },
    dependsOn: (identity, verify) => plan.inputs.push({ identity, verify }),
    contentOf: (path) => plan.contents.of(path, Infinity)!,
    usesFiles(use, paths = plan.targets.filter(({ stage }) => stage === info).map(({ path }) => path)) {
      for (const path of paths) plan.files.push({ ...use, path, stage: info.name });
    },
    countBytesRead: (bytes) => (plan.bytesRead += bytes),
    reportRows: (link, lost) => plan.links.set(info.name, { ...link, lost }),
    onStart: (work) => plan.starters.push({ stage: info, work }),
    beforePublishing: (check) => plan.checks.push(check),
  };
}
