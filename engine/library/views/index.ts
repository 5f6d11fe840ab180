// What the console shows. It is loaded only when it is asked for.
export { filesOf, pageOf } from './data.ts';
export { graphOf } from '../../../web/graph/layout.ts';
export { progressOf } from './progress.ts';
export type * from './types.ts';
