// The building blocks of option schemas. Files give every scalar as text, and programs may give real values.
import * as z from 'zod';
import { type Diagnostic, type Position, RestageError, suggest } from './diagnostics.ts';
import type { Path } from './document.ts';

// A schema never changes, and building one takes time at every start. So the usual ones are built once.
const TEXT = z.union([z.string(), z.number().transform(String)], { error: 'expected text' });
const FLAG = z.union(
  [z.boolean(), z.stringbool({ truthy: ['true', 'yes', '1'], falsy: ['false', 'no', '0'] })],
  { error: 'expected true or false' },
);

export const text = () => TEXT;
export const flag = () => FLAG;

export const count = (least = 0) => {
  const error = `expected a whole number, ${least} or more`;
  const digits = z.string().regex(/^\d+$/, { error }).transform(Number);
  return z.union([z.number(), digits], { error }).pipe(z.int({ error }).min(least, { error }));
};

/** In milliseconds. */
export const duration = () => {
  const units: Record<string, number> = { ms: 1, '': 1000, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
  return text()
    .transform((given) => {
      const [, amount, unit] = /^(\d+(?:\.\d+)?) ?(ms|s|m|h|d|)$/.exec(given) ?? [];
      return Math.round(Number(amount) * units[unit]);
    })
    .refine((ms) => ms < 2 ** 31, { error: 'expected a time of up to 24 days, such as 30s, 10m or 2h' });
};

export const commandLine = () =>
  z
    .array(text(), { error: 'expected a list: the program, then its arguments' })
    .min(1, { error: 'expected a program' });

const NAMES = z
  .union([z.array(TEXT), TEXT.transform((list) => list.split(',').map((name) => name.trim()))], {
    error: 'expected a list of names',
  })
  .transform((list) => list.filter((name) => name !== ''));

/** A list. In text, commas separate its items. */
export const names = () => NAMES;

export const someNames = () =>
  names().refine((list) => list.length > 0, { error: 'expected at least one name' });

/** `{A: B}`, or a list of names that are the same on both sides. */
export const namePairs = (list = someNames()) =>
  z
    .union([z.record(z.string(), text()), list], { error: 'expected a list of names, or NAME: NAME' })
    .transform((given) => (Array.isArray(given) ? given.map((name) => [name, name]) : Object.entries(given)));

/** Checks settings against their schema, and throws all the mistakes together. */
export function parseOptions<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  position: (path: Path) => Position | undefined,
): z.output<Schema> {
  const result = schema.safeParse(value, { reportInput: true, jitless: true });
  if (result.success) return result.data;
  const diagnostics = result.error.issues.flatMap((issue) => explain(issue, [], schema));
  throw new RestageError(
    'job',
    diagnostics.map(({ path, ...diagnostic }) => ({ ...diagnostic, at: position(path) })),
  );
}

type Located = Diagnostic & { path: Path };

function explain(issue: z.core.$ZodIssue, above: Path, root: z.ZodType): Located[] {
  const path = [...above, ...issue.path];
  const name = path.map(String).join('.');
  if (issue.code === 'unrecognized_keys') {
    const known = settingNames(z.toJSONSchema(root, { io: 'input', unrepresentable: 'any' }), path);
    return issue.keys.map((key) => ({
      path: [...path, key],
      message: `unknown setting: ${key}`,
      hint: /[()]/.test(key) ? 'Inside { }, put a value that holds a comma in quotes.' : suggest(key, known),
    }));
  }
  if (issue.code === 'invalid_union') {
    // A branch that got past the value's outermost shape is the one that the user meant.
    const meant = issue.errors.find((branch) =>
      branch.every((inner) => inner.path.length > 0 || inner.code === 'unrecognized_keys'),
    );
    if (meant) return meant.flatMap((inner) => explain(inner, path, root));
  }
  if (issue.input === undefined) return [{ path, message: `${name} must be given` }];
  if (issue.input === null) {
    if (!name) return [{ path, message: 'there are no settings here' }];
    const hint = 'A value that starts with # must be in quotes, or YAML takes it for a comment.';
    return [{ path, message: `${name} has no value`, hint }];
  }
  if (issue.code === 'invalid_value') {
    const hint = suggest(
      typeof issue.input === 'string' ? issue.input : JSON.stringify(issue.input),
      issue.values.map(String),
    );
    return [{ path, message: `${name} cannot be ${JSON.stringify(issue.input)}`, hint }];
  }
  const shape = issue.code === 'invalid_type' && ['object', 'record'].includes(issue.expected);
  const message = shape ? 'expected settings, as NAME: VALUE' : issue.message;
  return [{ path, message: name ? `${name}: ${message}` : message }];
}

function settingNames(schema: z.core.JSONSchema._JSONSchema | undefined, path: Path): string[] {
  if (typeof schema !== 'object') return [];
  if (schema.anyOf) return schema.anyOf.flatMap((branch) => settingNames(branch, path));
  if (path.length === 0) return Object.keys(schema.properties ?? {});
  const inner =
    schema.properties?.[String(path[0])] ?? (schema.items as typeof schema) ?? schema.additionalProperties;
  return settingNames(inner, path.slice(1));
}
