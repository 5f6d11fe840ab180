import { asRestageError } from '../../config/diagnostics.ts';

type Call = (...args: never[]) => Promise<unknown>;

/**
 * Makes a call of the library from a module's function. The module is loaded at the first call, so a command starts
 * without the parts that it does not use. Whatever goes wrong, the call rejects with a RestageError.
 */
export function onDemand<Name extends string, Module extends Record<Name, Call>>(
  load: () => Promise<Module>,
  name: Name,
): Module[Name] {
  const call: Call = async (...args) => {
    try {
      return await (await load())[name](...args);
    } catch (error) {
      throw asRestageError(error);
    }
  };
  return call as Module[Name];
}
