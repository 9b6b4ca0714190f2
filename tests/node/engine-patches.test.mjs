// Each patch of tfjs-core's engine, on and off. Other files test what they do in depth.
import assert from 'node:assert/strict';
import {it} from 'node:test';

import {mends, without} from '../support/mended.mjs';
import {tf} from '../support/node-entry.mjs';

mends(
  'backward-pass',
  'a gradient passes through complex64',
  () => tf.grad((x) => tf.real(tf.complex(x, x).mul(tf.complex([2], [-3]))))([1]),
  [5],
);

mends(
  'direct-dispatch',
  "a kernel does not take the engine's way",
  () => {
    const [engine, x, wasTest] = [tf.engine(), tf.ones([2]), tf.env().get('IS_TEST')];
    let detours = 0;
    tf.env().set('IS_TEST', false);
    engine.scopedRun = (...args) => {
      detours++;
      return Object.getPrototypeOf(engine).scopedRun.apply(engine, args);
    };
    try {
      return [engine.runKernel('Neg', {x}).arraySync(), detours];
    } finally {
      delete engine.scopedRun;
      tf.env().set('IS_TEST', wasTest);
    }
  },
  [[-1, -1], 0],
);

mends(
  'tensor-records',
  "a tensor's record is found, but is not in the engine's WeakMap",
  () => {
    const [{tensorInfo}, x] = [tf.engine().state, tf.ones([2, 3])];
    return [tensorInfo.get(x.dataId).bytes, WeakMap.prototype.has.call(tensorInfo, x.dataId)];
  },
  [24, false],
);

it('a tensor is read and freed after the patch of its record has come or gone', async () => {
  const {numDataBuffers} = tf.memory();
  const early = tf.tensor([1, 2]);
  const late = await without('tensor-records', () => {
    const sum = early.add(early);
    early.dispose();
    return sum;
  });
  assert.deepEqual(late.arraySync(), [2, 4]);
  late.dispose();
  assert.equal(tf.memory().numDataBuffers, numDataBuffers);
});

mends(
  'light-scopes',
  'a scope frees all but its result and what is kept, and builds no set',
  () => {
    const [Stock, x] = [globalThis.Set, tf.ones([2])];
    const made = [];
    let sets = 0;
    globalThis.Set = new Proxy(Stock, {construct: (_, args) => (sets++, new Stock(...args))});
    try {
      tf.tidy(() => {
        made.push(tf.tidy(() => (made.push(x.neg(), tf.keep(x.neg())), x.neg())));
        made.push(made[2].isDisposed);
      });
    } finally {
      globalThis.Set = Stock;
    }
    return [...made.map((item) => item.isDisposed ?? item), sets];
  },
  [true, false, true, false, 0],
);

mends(
  'profiler-after-error',
  'the profiler is off after an error',
  async () => {
    await assert.rejects(tf.profile(() => assert.fail('broken')));
    const {state} = tf.engine();
    const {profiling} = state;
    state.profiling = false;
    return profiling;
  },
  false,
);

mends(
  'assignments',
  'a variable has its old value after a deferred step has failed',
  () => {
    const x = tf.variable(tf.tensor([1, 2]));
    const step = tf.jit(() =>
      x.assign(
        x.add(
          tf
            .tile(x, [2 ** 21])
            .cumsum()
            .min(),
        ),
      ),
    );
    // Two calls learn the shapes, so that the third fails only when its kernels run.
    step();
    step();
    tf.setMemoryLimit(tf.memory().heapBytesInUse + 2 ** 20);
    try {
      assert.throws(step, /memory/);
    } finally {
      tf.setMemoryLimit(Infinity);
    }
    return x;
  },
  [4, 5],
);

mends(
  'variable-disposed-twice',
  'a newer variable keeps its name',
  () => {
    const old = tf.variable(tf.scalar(1), true, 'reused');
    old.dispose();
    const x = tf.variable(tf.scalar(1), true, 'reused');
    old.dispose();
    try {
      tf.train.sgd(0.25).minimize(() => x.square(), false, [x]);
      return x.arraySync();
    } finally {
      x.dispose();
    }
  },
  0.5,
);

mends(
  'dropout-op',
  'random.seed repeats tf.dropout in a jitted function',
  () => {
    const drop = tf.jit((x) => tf.dropout(x, 0.5));
    const masks = [1, 1, 2].map((seed) => {
      tf.random.seed(seed);
      return drop(tf.ones([100]))
        .dataSync()
        .join();
    });
    return [masks[0] === masks[1], masks[0] === masks[2]];
  },
  [true, false],
);

mends(
  'qr',
  'the factors of a matrix of low rank give it back',
  () => tf.matMul(...tf.linalg.qr(tf.tensor([0, 1, 0, 2], [2, 2]))),
  [0, 1, 0, 2],
);
