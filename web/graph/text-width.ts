// How wide text is in a sans-serif font, near enough to size a box with no font at hand.
const FULL =
  /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6\u{1f300}-\u{3ffff}]/u;

function emsOf(character: string): number {
  if (FULL.test(character)) return 1.02;
  if (/[MWmw#%@…]/.test(character)) return 0.95;
  if (/[ .,:;'|!Iijl]/.test(character)) return 0.36;
  return /\p{Lu}/u.test(character) ? 0.76 : 0.64;
}

export const widthOf = (text: string, size: number): number =>
  Math.ceil(size * [...text].reduce((sum, character) => sum + emsOf(character), 0));

/** Cuts the middle out of a text that is too wide, since names often differ at their ends. */
export function fitted(text: string, size: number, width: number): string {
  if (widthOf(text, size) <= width) return text;
  const characters = [...text];
  const cut = (kept: number): string =>
    `${characters.slice(0, kept).join('')}…${characters.slice(-kept).join('')}`;
  let kept = 1;
  while (widthOf(cut(kept + 1), size) <= width) kept++;
  return cut(kept);
}

/** Breaks a text into lines, between its words where they are short enough. */
export function wrapped(text: string, size: number, width: number): string[] {
  const lines = [''];
  for (const word of text.replace(/\s+/g, ' ').match(/\S{1,40} ?/gu) ?? []) {
    if (widthOf(lines.at(-1) + word, size) > width) lines.push('');
    lines[lines.length - 1] += word;
  }
  return lines.map((line) => line.trimEnd());
}
