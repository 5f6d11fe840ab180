// A shared container is tried in a job that reads each of its inputs, and passes them to it.
import { amended, type RestageError } from '../../../config/diagnostics.ts';
import { readDocument } from '../../../config/document.ts';
import { parseOptions } from '../../../config/options.ts';
import { sharedContainerOptions } from '../../jobs/container.ts';
import { type Definition, jobNameOf, loadDefinition } from '../../jobs/definition.ts';

/** Its own name could be that of one of its inputs. */
const CONTAINER = '@container';

export interface ContainerJob {
  definition: Definition;
  inputs: string[];
  outputs: string[];
}

export function containerJob(file: string, params: object, folder: string, env?: string): ContainerJob {
  const document = readDocument(file, 'container');
  const { inputs, outputs } = parseOptions(sharedContainerOptions, document.value, document.position);
  const stages = {
    ...Object.fromEntries(inputs.map((name) => [name, { type: 'read', path: `${name}.csv` }])),
    [CONTAINER]: {
      type: 'container',
      use: file,
      inputs: Object.fromEntries(inputs.map((name) => [name, name])),
      params,
    },
  };
  const definition = { ...loadDefinition({ stages }, folder, { env }), name: jobNameOf(file) };
  return { definition, inputs, outputs: Object.keys(outputs) };
}

/** How that job names one of the container's outputs or inner links. */
export const linkInJob = (name: string, outputs: string[]): string =>
  `${CONTAINER}${outputs.includes(name) ? '.' : '/'}${name}`;

/** The stage around the container is nowhere in the user's files. */
export function withoutContainerJob(error: RestageError): RestageError {
  const named = (text: string): string => text.replace(new RegExp(`${CONTAINER}[./]`, 'g'), '');
  return amended(error, ({ message, hint, stage }) => ({
    message: named(message),
    hint: hint && named(hint),
    stage: stage && stage.name !== CONTAINER ? { ...stage, name: named(stage.name) } : undefined,
  }));
}
