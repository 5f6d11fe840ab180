/** Gives the index of the item that is like this one, which it adds if there is none. `partOf` gives the plain data to compare. */
export function keptOnce<Item>(
  items: Item[],
  item: Item,
  partOf: (own: Item) => unknown = (own) => own,
): number {
  const text = JSON.stringify(partOf(item));
  const index = items.findIndex((known) => JSON.stringify(partOf(known)) === text);
  return index < 0 ? items.push(item) - 1 : index;
}
