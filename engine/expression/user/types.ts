// The types of users' functions, for their editors. Nothing here exists at run time.

/** How a value of each type reaches a function, or leaves it. */
type ValueOf<Type extends string> = Type extends `nullable ${infer Inner}`
  ? ValueOf<Inner> | null
  : Type extends 'string' | 'date' | 'time' | 'timestamp' | `decimal[${string}]`
    ? string
    : Type extends 'int32' | 'dfloat'
      ? number
      : Type extends 'int64'
        ? bigint
        : Type extends 'test'
          ? boolean
          : never;

type ArgumentsOf<List extends string> = List extends `${string}: ${infer Rest}`
  ? Rest extends `${infer Type}, ${infer Others}`
    ? [ValueOf<Type>, ...ArgumentsOf<Others>]
    : [ValueOf<Rest>]
  : [];

/** The function that a signature such as `Luhn(s: string): test` declares. */
export type UserFunction<Signature extends string> =
  Signature extends `${string}(${infer List}): ${infer Result}`
    ? (...args: ArgumentsOf<List>) => ValueOf<Result>
    : never;

/** What a module exports as `functions`, given the union of its signatures. */
export type UserFunctions<Signatures extends string> = { [Signature in Signatures]: UserFunction<Signature> };
