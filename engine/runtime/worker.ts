// What each thread of the pool loads.
import '../stages/index.ts';
import '../stages/key-load.ts';

export { runTask as default } from './task.ts';
