// The settings of a connection string: NAME=VALUE with semicolons between, where a value may stand in braces.
const SETTING = /([^=;]*)=\s*(\{(?:[^}]|\}\})*\}|[^;]*)\s*;?/g;

const isNamed = (given: string, name: string): boolean => given.trim().toLowerCase() === name.toLowerCase();

export function settingIn(text: string, name: string): string | undefined {
  const [, , value] = [...text.matchAll(SETTING)].find(([, own]) => isNamed(own, name)) ?? [];
  return value?.trim().replace(/^\{(.*)\}$/s, (_, inside: string) => inside.replaceAll('}}', '}'));
}

export function withoutSetting(text: string, name: string): string {
  return text.replace(SETTING, (whole, own: string) => (isNamed(own, name) ? '' : whole));
}

/** Puts settings at the end, in place of any that have their names. */
export function withSettings(text: string, settings: Record<string, string | number>): string {
  for (const [name, value] of Object.entries(settings))
    text = `${withoutSetting(text, name).replace(/;\s*$/, '')};${name}=${value}`;
  return text;
}
