import { compare } from './compare/index.ts';
import { join } from './join.ts';
import { keygen } from './keygen/index.ts';
import { lookup } from './lookup.ts';
import { read } from './read/index.ts';
import { sort } from './sort.ts';
import { transform } from './transform/index.ts';
import { write } from './write/index.ts';

/** Every type of stage. Importing them also registers their parts. */
export const stages = [read, write, compare, transform, lookup, keygen, join, sort] as const;
