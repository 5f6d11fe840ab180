// The stage behind `restage schema`: it finds the types that a link's text would fit.
import * as z from 'zod';
import { allColumns, plainField, type Schema } from '../../../config/schema.ts';
import { bothGuesses, guessSink, typeGuessed } from '../../io/files/type-guess.ts';
import { defineStage, link, type StageDefinition } from '../../stages/stage.ts';

/** With `guesses`, the link's columns are all text, and its rows are read. */
export function findSchemaStage(guesses: boolean, found: (schema: Schema) => void): StageDefinition {
  const stage = defineStage({
    type: 'find schema',
    summary: "Tells a link's columns.",
    options: z.strictObject({ from: link() }),
    inputs: ({ from }) => [from],
    plan({ from }, _, io) {
      const input = io.input(from);
      const { schema } = input;
      found(schema.map(plainField));
      if (guesses)
        io.custom([input], {
          role: 'sink',
          operator: guessSink,
          label: 'guess the types',
          uses: allColumns(schema),
          config: () => ({ width: schema.length }),
          finish: (results) =>
            found(
              schema.map(({ name, nullable }, index) => {
                const guess = results.map((own) => own[index]).reduce(bothGuesses);
                const type = typeGuessed(guess);
                return { name, type, nullable: nullable || (guess.nulls > 0 && type.kind !== 'text') };
              }),
            ),
        });
      return {};
    },
  });
  return stage as unknown as StageDefinition;
}
