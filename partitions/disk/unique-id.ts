/** 48 random bits in hexadecimal. */
export function uniqueId(): string {
  return Buffer.from(crypto.getRandomValues(new Uint8Array(6))).toString('hex');
}
