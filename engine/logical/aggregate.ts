// Plans an aggregation: each row becomes a row of states, the rows of each key are combined, and the results follow.
import { INT64 } from '../../config/data-type.ts';
import { allColumns, VALUE_MISSING } from '../../config/schema.ts';
import type { Key } from '../../partitions/batch/key-encoder.ts';
import { callerFor } from '../expression/checker.ts';
import { cast } from '../expression/coercion.ts';
import { columnOf, constant, type Expression, maskOf, rewritten } from '../expression/expression.ts';
import { passedThrough } from './derivations.ts';
import { derive, unmasked } from './derive.ts';
import { keptOnce } from './kept-once.ts';
import { derivedShape, type Link, widenedShape } from './link.ts';
import type { States, Way } from './measures.ts';
import type { Planner } from './planner.ts';
import { project, unionAll } from './project.ts';
import { type Combination, PLACE_COLUMNS, type RejectPolicy } from './rules.ts';
import { planProgram } from './transform/plan.ts';
import { type Derived, statelessProgram } from './transform/program.ts';

/** Nulls are a key like any other. */
function aggregate(
  planner: Planner,
  input: Link,
  key: Key,
  combinations: Combination[],
  givesTotal = false,
): Link {
  const schema = input.schema.map(({ name, type, nullable }) => ({ name, type, nullable }));
  const sources = schema.map((_, index) => (key.columns.includes(index) ? index : undefined));
  const shape = { ...derivedShape(input, schema, sources), sortedBy: undefined };
  return planner.add({ kind: 'aggregate', key, combinations, givesTotal }, [input], shape);
}

/** Until it is planned, a state is known by a column's number after the input's own. */
export class Grouping implements States {
  /** The result that is being planned, which is blamed for a bad value. */
  owner = '';
  readonly #planner: Planner;
  readonly #input: Link;
  readonly #by: number[];
  readonly #caseless: boolean[];
  readonly #states: { way: Way; value: Expression; owner: string }[] = [];

  constructor(planner: Planner, input: Link, by: number[], caseless: boolean[] = []) {
    this.#planner = planner;
    this.#input = input;
    this.#by = by;
    this.#caseless = caseless;
  }

  /** `results` may read the key's columns and the states. */
  plan(results: Derived[], policy: RejectPolicy): { rows: Link; reject: Link } {
    const [planner, input, by] = [this.#planner, this.#input, this.#by];
    const keys = passedThrough(input.schema);
    // A group's key comes from any of its rows, so the first row's spelling is a state.
    const spellings = by.map((index, at) => {
      this.owner = keys[index].name;
      return this.#caseless[at] ? this.state('first', keys[index].expression) : undefined;
    });
    const columns = [
      ...by.map((index) => keys[index]),
      ...this.#states.map(({ value, owner }) => ({
        name: owner,
        // So that a cell with no value is blamed on its own column, and not on the result.
        expression: maskOf(value) === VALUE_MISSING ? unmasked(value, callerFor(planner)) : value,
      })),
    ];
    const seeded = planProgram(planner, input, statelessProgram(input.schema, columns, policy));
    const groups = this.#combine(seeded.outputs[0]);
    const width = input.schema.length;
    const inGroups = (node: Expression): Expression | undefined => {
      if (node.kind !== 'column') return undefined;
      const spelling = spellings[by.indexOf(node.column)];
      const source = spelling?.kind === 'column' ? spelling.column : node.column;
      const column = source < width ? by.indexOf(source) : by.length + source - width;
      return { ...node, column, mask: undefined };
    };
    const final = results.map(({ name, expression }) => ({
      name,
      expression: rewritten(expression, inGroups),
    }));
    return { rows: derive(planner, groups, final), reject: seeded.reject };
  }

  /** Adds a column of state to the groups, and gives its combined value. */
  state(way: Way, value: Expression): Expression {
    const index = keptOnce(this.#states, { way, value, owner: this.owner }, (own) => [own.way, own.value]);
    return columnOf({ name: '', type: value.type, nullable: true }, this.#input.schema.length + index);
  }

  #combine(seeded: Link): Link {
    const planner = this.#planner;
    const key = { columns: [...this.#by.keys()], caseless: this.#caseless };
    const states = this.#states.map(({ way }, index) => ({ way, column: key.columns.length + index }));
    const combinations: Combination[] = [];
    for (const { way, column } of states) {
      if (way === 'least' || way === 'greatest') combinations.push({ kind: way, by: [column], columns: [] });
      else if (way !== 'first' && way !== 'last')
        combinations.push({ kind: way === 'terms' ? way : 'sum', column });
    }
    let link = seeded;
    for (const end of ['first', 'last']) {
      const columns = states.filter(({ way }) => way === end).map(({ column }) => column);
      if (columns.length === 0) continue;
      // Each end keeps its own row's place, so they cannot share the columns.
      const [, ordinal, branch] = PLACE_COLUMNS.map((_, index) => link.schema.length + index);
      link = planner.add({ kind: 'places' }, [link], widenedShape(link, PLACE_COLUMNS));
      combinations.push({ kind: end === 'first' ? 'least' : 'greatest', by: [ordinal], branch, columns });
    }
    const distincts = states.filter(({ way }) => way === 'distinct').map(({ column }) => column);
    const rows = distincts.length > 0 ? this.#withDistinctCounts(link, distincts) : link;
    return aggregate(planner, rows, key, combinations, key.columns.length === 0);
  }

  /** Each distinct value of a group becomes one more row of it, which counts 1 and leaves the other states alone. */
  #withDistinctCounts(link: Link, distincts: number[]): Link {
    const planner = this.#planner;
    const key = [...this.#by.keys()];
    const schema = link.schema.map((field, index) => ({
      ...field,
      name: `${field.name} (${index})`,
      ...(distincts.includes(index) && { type: INT64, mask: undefined }),
      nullable: true,
    }));
    const sources = allColumns(schema).map((index) => (distincts.includes(index) ? undefined : index));
    const own = project(planner, link, schema, sources);
    const counted = distincts.map((distinct) => {
      const values = aggregate(planner, link, { columns: [...key, distinct], caseless: this.#caseless }, []);
      const isCounted = callerFor(planner)('IsNotNull', columnOf(values.schema[distinct], distinct));
      const columns = passedThrough(values.schema).map(({ expression }, index) => {
        const state = index === distinct ? cast(isCounted, INT64) : constant(null, schema[index].type);
        return { name: schema[index].name, expression: key.includes(index) ? expression : state };
      });
      return derive(planner, values, columns, isCounted);
    });
    // The union needed distinct names, but a message must have the results' own.
    const all = unionAll(planner, [own, ...counted]);
    const named = all.schema.map((field, index) => ({ ...field, name: link.schema[index].name }));
    return project(planner, all, named, allColumns(named));
  }
}
