// The parameters of a job or a set. No secret's value gets past here.
import { compact, type MapPath, type Settings } from '../converted.ts';
import { type Block, MARKS, nameOf } from './block.ts';
import type { Design } from './design.ts';
import { holdsPassword } from './passwords.ts';
import type { Repository } from './repository.ts';

const [ENCRYPTED, INTEGER, FLOAT, PATH, SET] = ['1', '2', '3', '4', '13'];
export const PARAMETER = /#(\$?[\p{L}_][\p{L}\p{N}_$.]*)#/u;
export const FROM_ELSEWHERE = /^\$(PROJDEF|ENV|UNSET)$/;
const SECRET_NAME = /passw|pwd|secret/i;
export const ENCRYPTED_TEXT = /\{iis\w*\}[\w+/=]*/g;

/** A design that is being converted, and the parameters that its new file declares. */
interface Owner {
  design: Design;
  repository: Repository;
  params: Settings;
}

export const parametersIn = (owner?: Block): Block[] => owner?.lists.Parameters ?? [];
export const parameterIn = (owner: Block | undefined, name?: string): Block | undefined =>
  parametersIn(owner).find(({ values }) => values.Name === name);
export const isEncrypted = (text: string): boolean => text.includes('{iis');

export const isSecretName = (name: string): boolean => SECRET_NAME.test(name);

export const isWindowsPath = (path: string): boolean => /^([a-z]:[\\/]|\\\\)/i.test(path);

export const isSet = ({ values }: Block): boolean => values.ParamType === SET;

export const setsOf = ({ root }: Design): string[] => parametersIn(root).filter(isSet).map(nameOf);

export function isSecret(parameter: Block, value = parameter.values.Default ?? ''): boolean {
  const { ParamType } = parameter.values;
  if (ParamType === ENCRYPTED || isEncrypted(value) || holdsPassword(value)) return true;
  return isSecretName(nameOf(parameter)) && ParamType !== PATH;
}

/** The record of a job's parameter, or of SET.NAME. */
function recordOf({ design, repository }: Owner, name: string): Block | undefined {
  const [head, member] = name.split('.');
  return member
    ? parameterIn(repository.parameterSets.get(head), member)
    : parameterIn(design.root, member ?? head);
}

/** An expression for the value of an Integer or a Float parameter. */
export function asNumber(owner: Owner, name: string): string | undefined {
  const type = recordOf(owner, name)?.values.ParamType;
  return type === INTEGER ? `AsInteger(#${name}#)` : type === FLOAT ? `AsDouble(#${name}#)` : undefined;
}

export function isSecretParameter(owner: Owner, name: string): boolean {
  const record = recordOf(owner, name);
  return record ? isSecret(record) : Boolean((owner.params[name] as Settings | null)?.secret);
}

/** Whatever its name and type, a parameter that holds a password is a secret. */
export function makeSecret(owner: Owner, name: string): void {
  const record = recordOf(owner, name);
  if (record) record.values.ParamType = ENCRYPTED;
  if (!Object.hasOwn(owner.params, name)) return;
  const { help } = Object(owner.params[name]) as Settings;
  owner.params[name] = help ? { secret: true, help } : { secret: true };
}

/** Where an expression is just a parameter, and must give a number or a date, an empty default is none. */
export function requireValue(owner: Owner, expression: string): void {
  const name = expression.trim().replace(/^#(.*)#$/, '$1');
  if (!Object.hasOwn(owner.params, name) || defaultOf(owner, name) !== '') return;
  const { help } = Object(owner.params[name]) as Settings;
  owner.params[name] = help ? { help } : null;
}

export function defaultOf(owner: Owner, name: string): string | undefined {
  const record = recordOf(owner, name);
  return record && valueOf(record, record.values.Default ?? '', owner.repository.mapPath);
}

export function pathValue(parameter: Block | undefined, value: string, mapPath: MapPath): string {
  const mapped = mapPath(value);
  return parameter?.values.ParamType === PATH || isWindowsPath(mapped)
    ? mapped.replaceAll('\\', '/')
    : mapped;
}

/** Undefined for a value that the user must give. */
function valueOf(parameter: Block, value: string, mapPath: MapPath): string | undefined {
  if (isSecret(parameter, value) || FROM_ELSEWHERE.test(value)) return undefined;
  if (value === '' && [INTEGER, FLOAT, PATH].includes(parameter.values.ParamType!)) return undefined;
  return pathValue(parameter, value, mapPath);
}

/** The project declares the parameter sets, so a job lists one only to choose its value file. */
export function declaredParameters(owner: Block, mapPath: MapPath): Settings {
  const declaration = (parameter: Block): unknown => {
    const { Name = '', Default = '', Prompt = '', HelpTxt = '' } = parameter.values;
    const help = HelpTxt.trim() || (Name.endsWith(Prompt.trim()) ? undefined : Prompt.trim());
    const value = valueOf(parameter, Default, mapPath);
    const secret = isSecret(parameter) || undefined;
    return help || secret ? compact({ default: value, secret, help }) : (value ?? null);
  };
  const own = parametersIn(owner).filter(
    (parameter) => !isSet(parameter) || !/^(\(As pre-defined\))?$/.test(parameter.values.Default ?? ''),
  );
  return Object.fromEntries(own.map((parameter) => [parameter.values.Name, declaration(parameter)]));
}

export function parameterSet(set: Block, mapPath: MapPath): Settings {
  const files = (set.values.ParamValues ?? '').split(MARKS.V).filter(Boolean);
  const chosen = (item: string): [string, string][] => {
    const [name, ...rest] = item.split('=');
    const parameter = parameterIn(set, name);
    const value = parameter && valueOf(parameter, rest.join('='), mapPath);
    return value === undefined ? [] : [[name, value]];
  };
  const values = files
    .map((file) => file.split(MARKS.S))
    .map(([name, ...items]) => [name, Object.fromEntries(items.flatMap(chosen))]);
  return { params: declaredParameters(set, mapPath), ...compact({ values: Object.fromEntries(values) }) };
}
