// The formats of `quantize`, from their definitions.
export const FORMATS = ['int8', 'float16'];

/** An int8 error is at most this share of the largest magnitude in its group or its column. */
export const INT8_ERROR = (1 + 2 ** -7) / 254 + 2 ** -22;

/** The value of the IEEE 754 half with these 15 bits of magnitude. */
export function halfOf(bits) {
  const [exponent, fraction] = [bits >> 10, bits & 1023];
  return exponent === 0 ? fraction * 2 ** -24 : (1024 + fraction) * 2 ** (exponent - 25);
}

/** The nearest half. A tie goes to the one with even bits. */
export function nearestHalf(x) {
  let below = 0;
  for (let bit = 1 << 14; bit > 0; bit >>= 1) if (halfOf(below + bit) <= Math.abs(x)) below += bit;
  const excess = Math.abs(x) - (halfOf(below) + halfOf(below + 1)) / 2;
  return Math.sign(x) * halfOf(below + (excess === 0 ? below % 2 : Number(excess > 0)));
}
