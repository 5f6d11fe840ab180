// The four bytes before a variable record (its RDW) and before a block of them (its BDW), each taken as a big-endian word.

export const WORD_BYTES = 4;

/** IBM's size counts its own word. Some programs that copy such files leave that out, and some also put it last, little-endian. */
export const RDW_FORMS = ['ibm', 'exclusive', 'little-endian'] as const;
export type RdwForm = (typeof RDW_FORMS)[number];

/** These two give the size of what follows the word. It is negative, or NaN, where the word is none. */
export function recordBytesAt(word: number, form: RdwForm): number {
  if (form === 'little-endian')
    return word >>> 16 === 0 && word > 0 ? (word >>> 8) | ((word & 255) << 8) : NaN;
  return (word & 0xffff) === 0 && word > 0 ? (word >>> 16) - (form === 'ibm' ? WORD_BYTES : 0) : NaN;
}

/** With its top bit set, a block's size has the other 31. */
export const blockBytesAt = (word: number): number =>
  word >>> 31 ? (word & 0x7fffffff) - WORD_BYTES : recordBytesAt(word, 'ibm');

/** How many records follow each other from `start`; and whether they go on to `end`, or past it. */
function chainOf(bytes: Buffer, start: number, end: number, form: RdwForm): { records: number; end: number } {
  let records = 0;
  for (
    let size;
    start + WORD_BYTES <= end && (size = recordBytesAt(bytes.readUInt32BE(start), form)) >= 0;
    records++
  )
    start += WORD_BYTES + size;
  return { records, end: start };
}

/** The form under which a file's first records follow each other the furthest. `isAll` says that the head is the whole file. */
export function rdwFormOf(head: Buffer, isAll: boolean): RdwForm {
  const scores = RDW_FORMS.map((form) => {
    const { records, end } = chainOf(head, 0, head.length, form);
    return (isAll ? end === head.length : end + WORD_BYTES > head.length) ? Infinity : records;
  });
  return RDW_FORMS[scores.indexOf(Math.max(...scores))];
}

/** Whether a file starts with a block that its records fill exactly. */
export function startsWithBlock(head: Buffer): boolean {
  const end = head.length < WORD_BYTES ? NaN : WORD_BYTES + blockBytesAt(head.readUInt32BE(0));
  return end > 2 * WORD_BYTES && end <= head.length && chainOf(head, WORD_BYTES, end, 'ibm').end === end;
}

/** Whether it starts with several records that have their sizes. Those of the other forms come about by chance more often. */
export function startsWithRecords(head: Buffer, isAll: boolean): boolean {
  return RDW_FORMS.some((form) => {
    const { records, end } = chainOf(head, 0, head.length, form);
    const goesOn = end + WORD_BYTES > head.length;
    return form === 'ibm' ? records >= 2 && goesOn : records >= 4 && (isAll ? end === head.length : goesOn);
  });
}

/** Whether the first word comes again every so many bytes. */
export function repeatsFirstWord(head: Buffer, stride: number): boolean {
  for (let at = stride; at + WORD_BYTES <= head.length; at += stride)
    if (head.readUInt32BE(at) !== head.readUInt32BE(0)) return false;
  return true;
}
