// The properties of a parallel stage or pin, which remember whether they were read.
import { sameName } from '../../../config/schema.ts';
import type { Block } from './block.ts';

export class Property {
  readonly name: string;
  readonly value: string;
  readonly children: Property[] = [];
  #isRead = false;

  constructor(name: string, value: string) {
    this.name = name.trim();
    this.value = value;
  }

  /** The children of this name that are on. A switch that is off holds a space. */
  all(name: string | RegExp): Property[] {
    const found = this.children.filter((child) =>
      typeof name === 'string' ? sameName(child.name, name) : name.test(child.name),
    );
    for (const child of found) child.#isRead = true;
    return found.filter(({ value, children }) => value.trim() !== '' || children.length > 0);
  }

  get(name: string): string | undefined {
    return this.all(name)[0]?.value.trim();
  }

  /** The value of the first child whose name matches. */
  getLike(pattern: RegExp): string | undefined {
    const child = this.children.find(({ name }) => pattern.test(name));
    return child && this.get(child.name);
  }

  values(name: string): string[] {
    return this.all(name).map(({ value }) => value.trim());
  }

  /** One of these values, in lower case. Any other leaves the property unread. */
  choice(name: string, values: string[]): string | undefined {
    const [own] = this.all(name);
    const value = own?.value.trim().toLowerCase();
    if (!value || values.includes(value)) return value || undefined;
    own.#isRead = false;
    return undefined;
  }

  has(name: string): boolean {
    return this.all(name).length > 0;
  }

  /** Marks as read those that change how DataStage works, but not the rows. */
  ignore(...names: (string | RegExp)[]): void {
    const pass = (property: Property): void => {
      property.#isRead = true;
      property.children.forEach(pass);
    };
    for (const name of names) this.all(name).forEach(pass);
  }

  /** Those that are on, and that nothing has read. */
  unread(): Property[] {
    return this.children.flatMap((child) =>
      child.#isRead || !child.value.trim() ? child.unread() : [child],
    );
  }
}

/** Adds the entries of an encoded list. Each has as many U+0003 before it as it is deep. */
function addTree(root: Property, encoded: string): void {
  const path = [root];
  for (const piece of encoded.split('\x01').slice(1)) {
    const body = piece.replaceAll('\x03', '');
    const [name, value = ''] = body.split('\x02');
    path.length = Math.max(1, Math.min(piece.length - body.length, path.length));
    const entry = new Property(name, value);
    path.at(-1)!.children.push(entry);
    path.push(entry);
  }
}

export function propertiesOf(record: Block): Property {
  const root = new Property('', '');
  for (const { values } of record.lists.Properties ?? []) {
    const { Name = '', Value = '' } = values;
    if (Value.startsWith('\x02')) addTree(root, Value);
    else root.children.push(new Property(Name, Value));
  }
  return root;
}
