// What the console shows of a project's runs. It is loaded only when it is asked for.
export { RunIndex } from '../../nights/history/run-index.ts';
export { filesOf, pageOf } from './data.ts';
export { metricsOf } from './metrics.ts';
export { nightOfRun, nightsSince } from './nights.ts';
export { progressOf } from './progress.ts';
