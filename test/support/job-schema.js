// Makes the JSON Schema of job files from the declarations.
import { CONTAINER, containerOptions, sharedContainerOptions } from '../../engine/jobs/container.ts';
import { jobOptions } from '../../engine/jobs/definition.ts';
import { stepOptions } from '../../engine/jobs/steps/steps.ts';
import { stages } from '../../engine/stages/index.ts';
import { commonOptions } from '../../engine/stages/stage.ts';
import { jsonSchemaOf } from './settings-table.js';

/** Any setting may be a parameter. */
function settingsSchema(options, type, description) {
  const { properties, required = [] } = jsonSchemaOf(options);
  const settings = Object.entries(properties).map(([name, { description: meaning, ...schema }]) => [
    name,
    { description: meaning, anyOf: [schema, { $ref: '#/definitions/parameter' }] },
  ]);
  return {
    type: 'object',
    description,
    properties: { ...(type && { type: { const: type } }), ...Object.fromEntries(settings), '<<': {} },
    required,
    additionalProperties: false,
  };
}

export function jobSchema() {
  const named = (definition) => ({
    type: 'object',
    additionalProperties: { $ref: `#/definitions/${definition}` },
  });
  const types = Object.fromEntries(
    stages.map(({ type, summary, options }) => [
      type,
      settingsSchema(options.extend(commonOptions.shape), type, summary),
    ]),
  );
  types[CONTAINER] = settingsSchema(containerOptions, CONTAINER);
  types[CONTAINER].properties.stages = named('stage');
  const stage = {
    type: 'object',
    required: ['type'],
    properties: { type: { enum: Object.keys(types) } },
    allOf: Object.keys(types).map((type) => ({
      if: { properties: { type: { const: type } } },
      then: { $ref: `#/definitions/${type}` },
    })),
  };
  const { $schema, properties } = jsonSchemaOf(sharedContainerOptions.extend(jobOptions.shape));
  return {
    $schema,
    title: 'A restage job, sequence or shared container',
    type: 'object',
    properties: { ...properties, stages: named('stage'), steps: named('step') },
    additionalProperties: false,
    oneOf: [{ required: ['stages'] }, { required: ['steps'] }],
    definitions: {
      stage,
      step: settingsSchema(stepOptions),
      parameter: { type: 'string', pattern: '#.+#|\\$\\{.+\\}' },
      ...types,
    },
  };
}
