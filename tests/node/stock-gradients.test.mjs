// A registered gradient is told from tfjs's own by what it does.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';
import path from 'node:path';
import {describe, it} from 'node:test';

import {build} from 'esbuild';

import {root} from '../../scripts/lib/process.mjs';
import {wasmgrad} from '../support/backend.mjs';
import {temporaryFolder} from '../support/folder.mjs';
import {inNewProcess} from '../support/process.mjs';
import {withoutLeaks} from '../support/tensors.mjs';

const tf = createRequire(import.meta.url)('@tensorflow/tfjs');

describe("none of tfjs's gradients wins over ours", () => {
  function census(require, file) {
    require(file);
    const {backendInfo} = require('tfjs-backend-wasmgrad');
    return [
      globalThis._tfGlobals.get('gradRegistry').size,
      backendInfo().overriddenGradients ?? [],
    ];
  }

  for (const file of [
    'tfjs/dist/tf.node.js',
    'tfjs/dist/tf.min.js',
    'tfjs/dist/tf.es2017.min.js',
    'tfjs-layers/dist/tf-layers.node.js',
    'tfjs-layers/dist/tf-layers.min.js',
  ]) {
    it(`in ${file}`, () => {
      assert.deepEqual(inNewProcess(census, {args: [`@tensorflow/${file}`]}), [101, []]);
    });
  }

  it('in a minified custom build, which registers only some', async () => {
    const outfile = path.join(temporaryFolder(), 'custom.cjs');
    const contents = `
      import {registerGradient} from '@tensorflow/tfjs-core/dist/base';
      import {eluGradConfig} from '@tensorflow/tfjs-core/dist/gradients/Elu_grad';
      import {meanGradConfig} from '@tensorflow/tfjs-core/dist/gradients/Mean_grad';
      import {prodGradConfig} from '@tensorflow/tfjs-core/dist/gradients/Prod_grad';
      [eluGradConfig, meanGradConfig, prodGradConfig].forEach(registerGradient);`;
    await build({stdin: {contents, resolveDir: root}, outfile, bundle: true, minify: true});
    assert.deepEqual(inNewProcess(census, {args: [outfile]}), [3, []]);
  });
});

describe("a user's gradient for relu wins if it", () => {
  const stock = tf.getGradient('Relu');
  const slopes = () =>
    tf
      .grad((x) => x.relu().neg())([-1, 2])
      .arraySync();
  const register = (t, gradFunc) => {
    tf.registerGradient({...stock, gradFunc});
    t.after(() => tf.registerGradient(stock));
  };

  it('differs in one attribute', (t) => {
    register(t, (dy, [x]) => ({x: () => tf.mul(dy, tf.cast(tf.step(x, 0.5), 'float32'))}));
    withoutLeaks(() => assert.deepEqual(slopes(), [-0.5, -1]));
    assert.deepEqual(wasmgrad.backendInfo().overriddenGradients, ['Relu']);
  });

  it('differs only once a switch is on', (t) => {
    let isOn = false;
    register(t, (dy, saved) => (isOn ? {x: () => dy.abs()} : stock.gradFunc(dy, saved)));
    assert.equal(slopes()[1], -1);
    isOn = true;
    assert.deepEqual(slopes(), [1, 1]);
  });

  it("is put into tfjs's own config", (t) => {
    assert.equal(slopes()[1], -1);
    t.mock.method(stock, 'gradFunc', (dy) => ({x: () => dy.abs()}));
    assert.deepEqual(slopes(), [1, 1]);
  });

  it('keeps state, which sees only real calls', (t) => {
    const total = tf.variable(tf.zeros([2]));
    const seen = [];
    register(t, (dy, saved) => {
      total.assign(total.add(dy));
      seen.push(dy.arraySync());
      return stock.gradFunc(dy, saved);
    });
    slopes();
    assert.deepEqual([total.arraySync(), ...seen], Array(2).fill([-1, -1]));
  });

  it('calls a customGrad', (t) => {
    const absolute = tf.customGrad((x, save) => {
      save([x]);
      return {value: x.abs(), gradFunc: tf.clone};
    });
    register(t, (dy, [x]) => ({x: () => absolute(dy).reshapeAs(x)}));
    withoutLeaks(() => assert.deepEqual(slopes(), [1, 1]));
  });

  it('is not overruled by WASMGRAD_FORCE_GRADIENTS', (t) => {
    register(t, (dy) => ({x: () => dy.abs()}));
    assert.equal(slopes()[1], 1);
    tf.env().set('WASMGRAD_FORCE_GRADIENTS', true);
    t.after(() => tf.env().set('WASMGRAD_FORCE_GRADIENTS', false));
    assert.equal(slopes()[1], -1);
    assert.equal(wasmgrad.backendInfo().overriddenGradients, undefined);
  });
});
