// Some native libraries take their settings only from the environment. Users' parameters and commands do not see those.
const overruled = new Map<string, { own: string | undefined; holders: number }>();

/** The environment as the user set it. */
export function usersVariables(): NodeJS.ProcessEnv {
  return { ...process.env, ...Object.fromEntries([...overruled].map(([name, { own }]) => [name, own])) };
}

/** Sets a variable until the function that it gives is called. */
export function holdVariable(name: string, value: string): () => void {
  const held = overruled.get(name) ?? { own: process.env[name], holders: 0 };
  overruled.set(name, held);
  if (held.holders++ === 0) process.env[name] = value;
  return () => {
    if (--held.holders > 0) return;
    overruled.delete(name);
    if (held.own === undefined) delete process.env[name];
    else process.env[name] = held.own;
  };
}
