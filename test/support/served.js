import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect } from 'vitest';
import { untilRunsHaveExited } from './processes.js';
import { Project } from './project.js';
import { serve } from './serve.js';

/** Holds answers to the server's own description, and lets them have no field that it lacks. */
async function checkerOf({ api }) {
  const { paths, components } = JSON.parse(await (await api('/api/openapi.json')).text(), (_, value) =>
    value?.type === 'object' && value.properties ? { ...value, additionalProperties: false } : value,
  );
  const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema({ components }, 'api');
  return (method, path, status, answer) => {
    const own = Object.keys(paths).find((url) =>
      new RegExp(`^${url.replace(/{\w+}/g, '[^/]+')}(\\?|$)`).test(path),
    );
    const { responses } = paths[own][method];
    const [{ schema }] = Object.values((responses[status] ?? responses.default).content);
    expect(ajv.validate(`api${schema.$ref}`, answer) || [path, ajv.errors]).toBe(true);
    return answer;
  };
}

/** A new project and its server. Every answer that these functions get is checked. */
export async function served(files, args, env) {
  const project = new Project({ 'restage.yaml': '', 'in/20260301.csv': 'id\n1\n2\n', ...files });
  const server = await serve(project, args, env);
  const checked = await checkerOf(server);
  const ask = async (path, body) => {
    const response = await server.api(path, { body });
    return [response.status, checked(body ? 'post' : 'get', path, response.status, await response.json())];
  };
  const json = async (path, body) => (await ask(path, body))[1];
  const events = async (id) => {
    const path = `/api/runs/${id}/events`;
    return (await (await server.api(path)).text())
      .trim()
      .split('\n\n')
      .map((event) => checked('get', path, 200, JSON.parse(event.slice('data: '.length))));
  };
  const ended = async (id) => (await events(id)).at(-1).run;
  const run = async (body) => {
    const [status, started] = await ask('/api/runs', body);
    expect([status, started.error]).toEqual([202, started.status === 'failed' ? started.error : undefined]);
    return ended(started.id).finally(() => untilRunsHaveExited(project));
  };
  return { project, ...server, ask, json, events, ended, run };
}
