import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {tf} from '../support/backend.mjs';

const SAMPLES = 20000;
const draw = (...args) => tf.tidy(() => tf.multinomial(...args).arraySync());

/** Within five standard deviations of a binomial count. */
function assertFrequency(count, probability) {
  const deviation = Math.sqrt(SAMPLES * probability * (1 - probability));
  assert.ok(
    Math.abs(count - SAMPLES * probability) <= 5 * deviation,
    `${count} of ${SAMPLES} draws, at a probability of ${probability}`,
  );
}

describe('multinomial', () => {
  const probabilities = [0, 0.1, 0.25, 0, 0.6, 0.05, 0];

  for (const normalized of [false, true]) {
    it(`draws each outcome as often as its ${normalized ? 'probability' : 'logit'} says`, () => {
      const input = normalized ? probabilities : probabilities.map((p) => Math.log(p) + 100);
      const samples = draw(input, SAMPLES, 7, normalized);
      probabilities.forEach((p, i) => assertFrequency(samples.filter((s) => s === i).length, p));
    });
  }

  it('repeats under a seed', () => {
    assert.deepEqual(draw([1, 2, 3], 100, 3.14), draw([1, 2, 3], 100, 3.14));
  });

  it('draws rows, neighbours and seeds independently', () => {
    const coin = [0, 0];
    const [first, second] = draw([coin, coin], SAMPLES, 1);
    for (const other of [second, [...first.slice(1), first[0]], draw(coin, SAMPLES, 2)]) {
      assertFrequency(first.filter((side, i) => side === other[i]).length, 0.5);
    }
  });
});
