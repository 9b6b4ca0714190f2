// Reads digits from records of bytes. A record is a label, and then the pixels from 0 to 255.

/** @typedef {{label: number, pixels: Uint8Array}} Digit */

export const SIDE = 28;
export const CLASSES = 10;
export const RECORD_BYTES = 1 + SIDE * SIDE;

/**
 * @param {Uint8Array} records
 * @returns {{training: Digit[], heldOut: Digit[]}} Every fifth digit is held out.
 */
export function unpackDigits(records) {
  if (records.length === 0 || records.length % RECORD_BYTES !== 0) {
    throw new Error(`${records.length} bytes are not a whole number of digits`);
  }
  const digits = Array.from({length: records.length / RECORD_BYTES}, (_, i) => ({
    label: records[i * RECORD_BYTES],
    pixels: records.subarray(i * RECORD_BYTES + 1, (i + 1) * RECORD_BYTES),
  }));
  return {
    training: digits.filter((_, i) => i % 5 !== 0),
    heldOut: digits.filter((_, i) => i % 5 === 0),
  };
}
