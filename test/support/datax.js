// Writes DataX jobs.

/** The reader and the writer are each [name, parameter]. */
export const job = (reader, writer, setting = { errorLimit: { record: 0 } }) => {
  const plugin = ([name, parameter]) => ({ name, parameter });
  return {
    job: {
      setting: { speed: { channel: 2 }, ...setting },
      content: [{ reader: plugin(reader), writer: plugin(writer) }],
    },
  };
};

export const PRINT = ['streamwriter', { fieldDelimiter: '|' }];
