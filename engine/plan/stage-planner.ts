import { resolve } from 'node:path';
import { placing, RestageError, together } from '../../config/diagnostics.ts';
import { preferredFolders, requireFolder } from '../../config/nodes.ts';
import type { Parameters } from '../../config/parameters.ts';
import type { Link } from '../contract/link.ts';
import { TAP } from '../contract/part.ts';
import type { OperatorSpec, Planner, SinkSpec, SourceSpec, Step } from '../contract/planner.ts';
import { noProvenance } from '../contract/provenance.ts';
import type { Definition } from './definition.ts';
import type { Node, Role, StageInfo } from './graph.ts';
import type { JobPlan } from './job-plan.ts';
import { pipeOf, treeOf } from './phases.ts';

export type Neighbours = Pick<Planner, 'input' | 'readersOf' | 'mayBeAbsent' | 'position' | 'provenance'>;

export function stagePlanner(
  plan: JobPlan,
  definition: Definition,
  parameters: Parameters,
  stage: StageInfo,
  neighbours: Neighbours,
): Planner {
  const { graph, context } = plan;
  const checks: (() => void)[] = [];
  const add = <Receipt>(role: Role) => {
    const finish = async (receipts: unknown[]): Promise<void> => {
      for (const check of checks) check();
      await role.spec.finish?.(receipts);
    };
    const checked = { ...role, spec: { ...role.spec, finish } } as Role;
    return graph.add(stage, checked) as Step<Receipt> & { links: Link[] };
  };
  return {
    ...neighbours,
    name: stage.name,
    job: context,
    parameters,
    dialect: definition.dialect,
    routines: definition.routines,
    nodes: stage.nodes,
    wanted: (link) => graph.wanted(link),
    path(relative) {
      const path = resolve(definition.folder, relative);
      if (relative !== '.') plan.paths.add(path);
      return path;
    },
    connection: (name) =>
      placing(
        () => neighbours.position(['connection']),
        () => plan.connection(name),
      ),
    shared<Value>(name: string, build: () => Value): Value {
      if (!plan.shared.has(name)) plan.shared.set(name, build());
      return plan.shared.get(name) as Value;
    },
    inner: (name, own) =>
      stagePlanner(
        plan,
        definition,
        parameters,
        { ...stage, name: `${stage.name}/${name}` },
        { ...neighbours, provenance: noProvenance(), ...own },
      ),
    rowsOf: (link) => graph.rowsOf(link),
    beforePublishing: (check) => plan.checks.push(check),
    at: (setting, check) => placing(() => neighbours.position(setting), check),
    each(items, check) {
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
    },
    warn: (message, at) => plan.warn(message, at ?? stage.at),
    show: (lines) => plan.shown.push({ stage: stage.name, lines }),

    source: (spec) => add({ kind: 'source', spec: spec as SourceSpec<unknown, unknown, unknown> }),
    operator: (spec) => add({ kind: 'operator', spec: spec as OperatorSpec<unknown, unknown> }),
    sink: (spec) => add({ kind: 'sink', spec: spec as SinkSpec<unknown, unknown> }),
    tap(input, reads) {
      const step = graph.add(stage, {
        kind: 'tap',
        spec: { part: TAP, label: 'read in place', input, reads, config: () => null },
      });
      const source = (): Node & { kind: 'source' } =>
        graph.routesTo(step)[0].source as Node & { kind: 'source' };
      return {
        step,
        pipe: () => pipeOf(treeOf(graph.routesTo(step))),
        splits: async () => source().spec.splits(),
      };
    },
    isTappable: (link) =>
      link.feeds.length === 1 &&
      graph
        .routesTo(link.feeds[0].step as Node)
        .every(
          ({ source, hops }, index) =>
            index === 0 && [source, ...hops.map(({ node }) => node)].every(({ spec }) => spec.isTappable),
        ),
    waysTo: ({ feeds }) => feeds.reduce((sum, { step }) => sum + graph.routesTo(step as Node).length, 0),
    target: (target) => plan.targets.push({ ...target, stage, provenance: neighbours.provenance }),
    usesFiles(use, paths = plan.targets.filter((own) => own.stage === stage).map(({ path }) => path)) {
      for (const path of paths) plan.files.push({ ...use, path, stage: stage.name });
    },

    addOrigin: (file) => plan.addOrigin(file),
    origins: () => plan.origins,
    readsFrom(source) {
      plan.sources.push(source);
      plan.contents.expect(stage.name, source.files ?? []);
    },
    contentOf: (path) => plan.contents.of(path, Infinity)!,
    dependsOn: (identity, verify) => plan.inputs.push({ identity, verify }),
    onStart: (work) => plan.starters.push({ stage, work }),
    afterEachPhase: (check) => checks.push(check),
    onEnd: (work) => plan.onEnd(work),
    async scratchFolder() {
      const [scratch] = preferredFolders(stage.nodes[0].scratchDisks, 'buffer');
      requireFolder(context.configuration, scratch);
      return context.folders.under(scratch);
    },
    count: (counter, amount) => plan.count(stage.name, counter, amount),
    counted: (counter) => plan.countersOf(stage.name)[counter] ?? 0,
    countBytesRead: (bytes) => (plan.bytesRead += bytes),
    reportRows: (link) => plan.links.set(stage.name, link),
  };
}
