import { aggregate } from './aggregate.ts';
import { apply } from './apply.ts';
import { compare } from './compare/index.ts';
import { copy } from './copy.ts';
import { dedupe } from './dedupe.ts';
import { head, tail } from './ends.ts';
import { explode } from './explode.ts';
import { filter } from './filter.ts';
import { funnel } from './funnel.ts';
import { generate } from './generate.ts';
import { hashfile } from './hashfile.ts';
import { join } from './join.ts';
import { keygen } from './keygen.ts';
import { lookup } from './lookup/index.ts';
import { merge } from './merge.ts';
import { peek } from './peek.ts';
import { pivot } from './pivot/index.ts';
import { read } from './read.ts';
import { sample } from './sample.ts';
import { scd } from './scd/index.ts';
import { sort } from './sort.ts';
import { transform } from './transform/index.ts';
import { validate } from './validate/index.ts';
import { window } from './window/index.ts';
import { write } from './write.ts';

/** Every type of stage. */
export const stages = [
  ...([read, write, hashfile, generate] as const),
  ...([compare, apply, scd, keygen, validate] as const),
  ...([transform, filter, copy, pivot, explode] as const),
  ...([join, lookup, merge, funnel] as const),
  ...([aggregate, window, sort, dedupe] as const),
  ...([sample, head, tail, peek] as const),
] as const;
