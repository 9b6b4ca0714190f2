// Kernels and programs on compact tensors give what they give on the same values in float32.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {tf, wasmgrad} from '../support/backend.mjs';
import {FORMATS} from '../support/formats.mjs';
import {Random} from '../support/random.mjs';
import {pure, WARM_UP, watchWarnings} from '../support/replay.mjs';
import {describeCall, rows, titleOf, VALUE_TOLERANCE} from '../support/table.mjs';
import {
  assertClose,
  mapInputs,
  toArray,
  toTensor,
  withinBytes,
  withoutLeaks,
} from '../support/tensors.mjs';

const {jit, quantize} = wasmgrad;
const SAMPLES = 8;
const TRANSPOSES = [false, true].flatMap((a) => [false, true].map((b) => [a, b]));

const widened = (x) => tf.tensor(x.dataSync(), x.shape, x.dtype);
const noise = (shape, seed) =>
  tf.tidy(() =>
    tf.sin(tf.reshape(tf.square(tf.range(seed, seed + tf.util.sizeFromShape(shape))), shape)),
  );

/** The error is measured against the largest of `sizes`. */
function assertAgree(actual, expected, label, sizes = expected) {
  assert.deepEqual(actual.shape, expected.shape, label);
  const [error, size] = [tf.sub(actual, expected), sizes].map(
    (x) => tf.max(tf.abs(x)).dataSync()[0],
  );
  assert.ok(error <= VALUE_TOLERANCE * Math.max(size, 1), `${label}: off by ${error}`);
}

describe('the op table on compact inputs', () => {
  const fits = ({dtype, data}) => dtype === 'float32' && data.every((v) => Math.abs(v) < 6e4);

  for (const row of rows) {
    it(titleOf(row), () => {
      const random = new Random(`${titleOf(row)} compact`);
      for (const call of range(SAMPLES).map(() => row.sample(random))) {
        const outcome = (tensors) => {
          try {
            return [tf.engine().runKernel(row.kernel, tensors, call.attrs)].flat().map(toArray);
          } catch (error) {
            // Rounding may have made a value illegal.
            return error.message;
          }
        };
        withoutLeaks(() => {
          const compact = mapInputs(call.inputs, (x) =>
            fits(x) && random.chance(0.8)
              ? quantize(toTensor(x), random.pick(FORMATS))
              : toTensor(x),
          );
          const plain = mapInputs(compact, (x) => (x.dtype === 'float32' ? widened(x) : x));
          const [actual, expected] = [outcome(compact), outcome(plain)];
          if (!/MatMul/.test(row.kernel)) assert.deepEqual(actual, expected, describeCall(call));
          else assertClose(actual[0], expected[0], VALUE_TOLERANCE, describeCall(call));
          assert.deepEqual(mapInputs(compact, toArray), mapInputs(plain, toArray));
        });
      }
    });
  }
});

for (const format of FORMATS) {
  describe(`weights in ${format}`, () => {
    // Sizes by row and by column make every scale count, and nearly constant columns have offsets.
    function weights(shape) {
      const sizes = (length) => tf.pow(2, tf.mul(noise([length], 3), 2));
      const byRow = tf.reshape(sizes(shape.at(-2)), [-1, 1]);
      const offsets = tf.mul(tf.round(tf.mul(noise([shape.at(-1)], 9), 0.52)), 40);
      const varied = tf.mul(tf.mul(noise(shape, 1), byRow), sizes(shape.at(-1)));
      return quantize(tf.add(varied, offsets), format);
    }

    it('multiply on either side, in any transpose, across the edges of all blocks', () => {
      const shapes = [
        [1, 1],
        [70, 1],
        [1, 70],
        [33, 31],
        [130, 257],
        [2100, 45],
        [37, 4200],
        [9, 8300],
      ];
      for (const shape of shapes) {
        withoutLeaks(() => {
          const w = weights(shape);
          const plain = widened(w);
          const squares = tf.square(plain);
          for (const count of [1, 2, 4, 5, 29]) {
            for (const [flipsX, flipsW] of TRANSPOSES) {
              const depth = shape[Number(flipsW)];
              const x = noise(flipsX ? [depth, count] : [count, depth], 7);
              const bias = noise([shape[Number(!flipsW)]], 5);
              // Rounding follows the size of a sum's terms, even where they cancel.
              const sizes = tf.sqrt(tf.matMul(tf.square(x), squares, flipsX, flipsW));
              const fused = (a, b, transposeA, transposeB, bias) =>
                tf.fused.matMul({a, b, transposeA, transposeB, bias, activation: 'relu'});
              for (const f of [
                (v) => tf.matMul(x, v, flipsX, flipsW),
                (v) => fused(x, v, flipsX, flipsW, bias),
                (v) => fused(v, x, !flipsW, !flipsX, noise([count], 2)),
              ]) {
                assertAgree(
                  f(w),
                  f(plain),
                  `${f} of [${x.shape}] and [${shape}], ${flipsW}`,
                  sizes,
                );
              }
            }
          }
        });
      }
    });

    it('multiply and gather after any reshape', () => {
      withoutLeaks(() => {
        const stored = weights([6, 20, 50]);
        for (const shape of [
          [6, 20, 50],
          [120, 50],
          [6, 1000],
          [4, 60, 25],
          [2, 3, 25, 40],
        ]) {
          const w = tf.reshape(stored, shape);
          const plain = widened(w);
          for (const count of [1, 7]) {
            for (const flips of [false, true]) {
              const x = noise([count, shape.at(flips ? -1 : -2)], 4);
              const f = (v) => tf.matMul(x, v, false, flips);
              assertAgree(f(w), f(plain), `[${shape}], ${flips}`);
            }
          }
          shape.forEach((length, axis) => {
            const f = (v) => toArray(tf.gather(v, [length - 1, 0, 1, 0], axis));
            assertClose(f(w), f(plain), 0, `axis ${axis} of [${shape}]`);
          });
        }
      });
    });

    const WAYS = {eagerly: (f) => f, deferred: jit, replayed: pure};
    for (const [way, wrap] of Object.entries(WAYS)) {
      it(`are never widened by a product, its gradient or a gather, ${way}`, () => {
        const w = tf.tidy(() => weights([1500, 1024]));
        const step = (v) => (ids) => {
          const loss = (h) => {
            const logits = tf.mul(tf.matMul(h, v, false, true), 1e-3);
            const back = tf.fused.matMul({a: logits, b: tf.reshape(v, [1, 1500, 1024]), bias: 1});
            return tf.add(tf.mean(tf.mul(back, 3)), tf.mean(tf.matMul(v, h, false, true)));
          };
          return tf.grad(loss)(tf.gather(v, ids));
        };
        const f = wrap(step(w));
        tf.tidy(() => {
          for (const ids of [[3], range(12)].map((list) => tf.tensor(list, undefined, 'int32'))) {
            const expected = tf.tidy(() => step(widened(w))(ids));
            const cached = tf.memory().heapBytesInCaches;
            for (let i = 0; i < WARM_UP + 2; i++) {
              assertAgree(
                withinBytes(w.size, () => tf.tidy(() => f(ids))),
                expected,
                way,
              );
              tf.tidy(() => void f(ids));
            }
            assert.ok(tf.memory().heapBytesInCaches - cached < w.size / 8);
          }
        });
        f.dispose?.();
        w.dispose();
      });
    }

    it('need no float32 stand-in for a product to be deferred', () => {
      const w = tf.tidy(() => weights([1021, 509]));
      const f = jit((x) => tf.matMul(x, w));
      for (let i = 0; i < WARM_UP; i++) {
        withinBytes(w.size, () => tf.tidy(() => void f(tf.ones([1, 1021]))));
      }
      assert.match(jit.explain(f), /BatchMatMul/);
      f.dispose();
      w.dispose();
    });

    it('survive a deferred step that has disposed them, and then runs out of memory', () => {
      const x = tf.ones([1, 64]);
      const expected = tf.tidy(() => tf.matMul(x, weights([64, 48])));
      let w, y;
      const f = jit((size) => {
        y = tf.keep(tf.matMul(x, w));
        w.dispose();
        // Each of these fits, but not all of them.
        return range(4).map((i) => tf.fill([size], i));
      });
      for (let i = 0; i < WARM_UP; i++) {
        w = tf.tidy(() => weights([64, 48]));
        tf.dispose([f(2 ** 18), y]);
      }
      w = tf.tidy(() => weights([64, 48]));
      withinBytes(2.5 * 2 ** 20, () => assert.throws(() => f(2 ** 18), /out of memory/));
      assertAgree(y, expected, 'the product');
      f.dispose();
    });

    it('are not replayed if the function makes other ones at each call', (t) => {
      watchWarnings(t);
      let value = 0;
      const f = pure((x) => tf.mul(x, quantize(tf.tensor([1, ++value]), format)));
      for (let i = 1; i < 3 * WARM_UP; i++) {
        assert.equal(Math.round(f(tf.ones([2])).dataSync()[1]), i);
      }
      f.dispose();
    });

    it('leave no widened copy in a program', () => {
      const held = () => tf.memory().heapBytesInUse + tf.memory().heapBytesInCaches;
      const w = tf.tidy(() => weights([256, 256]));
      const uses = [
        (x, v) => tf.matMul(x, tf.transpose(v)),
        (x, v) => tf.matMul(x, tf.mul(v, 2)),
        (x, v) => tf.mul(tf.matMul(x, v), 2),
        (x, v) => tf.add(x, v),
        (x, v) => tf.conv2d(tf.reshape(x, [1, 1, 256]), tf.reshape(v, [1, 1, 256, 256]), 1, 0),
      ];
      for (const use of uses) {
        for (const wrap of [jit, pure]) {
          const f = wrap((x) => use(x, w));
          const before = held();
          for (let i = 0; i < WARM_UP + 2; i++) {
            tf.tidy(() => {
              const x = noise([1, 256], i);
              assertAgree(f(x), use(x, widened(w)), `${use}`);
            });
          }
          assert.ok(held() - before < w.size, `${use} holds ${held() - before} bytes`);
          if (wrap === pure) assert.match(jit.explain(f), new RegExp(`${format}\\[65536\\]`));
          f.dispose();
        }
      }
      w.dispose();
    });
  });
}
