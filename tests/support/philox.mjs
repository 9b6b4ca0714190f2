// Philox4x32-10 from its definition, in exact integers.
const WORD = 2n ** 32n;

/** The four random words for a counter of four words and a key of two. */
export function philox(counter, key) {
  const unsigned = (word) => BigInt(word >>> 0);
  let [a, b, c, d] = counter.map(unsigned);
  let [k0, k1] = key.map(unsigned);
  for (let round = 0; round < 10; round++) {
    const [first, second] = [a * 0xd2511f53n, c * 0xcd9e8d57n];
    [a, b, c, d] = [(second / WORD) ^ b ^ k0, second % WORD, (first / WORD) ^ d ^ k1, first % WORD];
    [k0, k1] = [(k0 + 0x9e3779b9n) % WORD, (k1 + 0xbb67ae85n) % WORD];
  }
  return [a, b, c, d].map(Number);
}

/** The uniform number at a position of a draw: see src/kernels/random/philox.cc. */
export function uniformAt([k0, k1, low, high], position) {
  return (philox([position >> 2, 0, low, high], [k0, k1])[position & 3] >>> 8) / 2 ** 24;
}
