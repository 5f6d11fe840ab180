// The V8 of Node 20 optimises a function after a few hundred calls, and so all the code that runs once for each batch, in
// each thread. That takes an eighth of a run's processor time, and saves far less. Later versions have a cheaper tier.
import { createRequire } from 'node:module';

const [USUAL_BUDGET, PATIENT_BUDGET] = [66 * 1024, 1536 * 1024];

let isPatient = false;

/** A loop over rows is optimised at once either way. While V8 is patient it refuses all kept bytecode, Node's own too. */
export function setCompilerPatient(wanted: boolean): void {
  if (wanted === isPatient || !process.versions.v8.startsWith('11.3.')) return;
  const { setFlagsFromString } = createRequire(import.meta.url)('node:v8') as typeof import('node:v8');
  setFlagsFromString(`--interrupt-budget=${wanted ? PATIENT_BUDGET : USUAL_BUDGET}`);
  isPatient = wanted;
}
