// Nothing is missing: no kernel, no gradient, no row of the op table, no line of the kernel page.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import {createRequire} from 'node:module';
import {it} from 'node:test';

import {GLUE_INPUTS} from '../../scripts/lib/glue-inputs.mjs';
import {listKernels, loadGradientTable} from '../../scripts/lib/kernel-list.mjs';
import {KERNEL_PAGE, kernelPage} from '../../scripts/lib/kernel-page.mjs';
import {declaredGradients, readManifest} from '../../scripts/lib/manifest.mjs';
import {range} from '../support/arrays.mjs';
import {Random} from '../support/random.mjs';
import {rows, titleOf} from '../support/table.mjs';

const tf = createRequire(import.meta.url)('@tensorflow/tfjs');
const kernels = await listKernels(rows);
const {RULES} = await loadGradientTable();

const namesOf = (entries) => entries.map(({name}) => name);
const missing = (wanted, present) => wanted.filter((name) => !present.includes(name));
const DIFFERENTIABLE = ['float32', 'complex64'];
const takes = ({inputs}, dtype) => [...inputs.values()].flat().includes(dtype);
const takesFloats = (kernel) => DIFFERENTIABLE.some((dtype) => takes(kernel, dtype));

it('no kernel of the cpu backend is missing', () => {
  const ofCpu = tf.getKernelsForBackend('cpu').map(({kernelName}) => kernelName);
  assert.equal(ofCpu.length, 172);
  assert.deepEqual(missing(ofCpu, namesOf(kernels)), []);
});

it('every stock gradient has a rule in the gradient table', () => {
  const stock = [...globalThis._tfGlobals.get('gradRegistry').keys()];
  assert.equal(stock.length, 101);
  assert.deepEqual(missing(stock, Object.keys(RULES)), []);
});

it('every kernel with a float input has a gradient, or a reason why not', () => {
  const unexplained = kernels.filter((k) => takesFloats(k) && !k.gradient && !k.noGradient);
  assert.deepEqual(namesOf(unexplained), []);
});

it('every kernel has a row in the op table', () => {
  const tested = rows.map(({kernel}) => kernel);
  assert.deepEqual(missing(namesOf(kernels), tested), []);
});

for (const dtype of DIFFERENTIABLE) {
  it(`every gradient by ${dtype} has a row in the op table that checks it`, () => {
    const hasSample = (row) =>
      range(40).some((i) => {
        const {inputs, attrs = {}} = row.sample(new Random(`${titleOf(row)} gradient ${i}`));
        return (
          Object.values(inputs).some((x) => x?.dtype === dtype) &&
          [row.reference(inputs, attrs)].flat().some((y) => DIFFERENTIABLE.includes(y.dtype))
        );
      });
    const checked = rows.filter((row) => !row.noGradient && hasSample(row));
    const sloped = kernels.filter((kernel) => takes(kernel, dtype) && kernel.gradient === 'native');
    assert.deepEqual(missing(Object.keys(RULES), namesOf(kernels)), []);
    assert.deepEqual(
      missing(
        namesOf(sloped),
        checked.map(({kernel}) => kernel),
      ),
      [],
    );
  });
}

it('the op table tests exactly the dtypes that the glue kernels declare', () => {
  for (const [kernel, declared] of Object.entries(GLUE_INPUTS)) {
    const random = new Random(kernel);
    const samples = rows
      .filter((row) => row.kernel === kernel)
      .flatMap((row) => range(100).map(() => row.sample(random).inputs));
    assert.deepEqual(Object.keys(samples[0]).sort(), Object.keys(declared).sort(), kernel);
    for (const [name, dtypes] of Object.entries(declared)) {
      const tested = samples.flatMap((inputs) => inputs[name]).map(({dtype}) => dtype);
      assert.deepEqual(new Set(tested), new Set(dtypes), `${kernel}: ${name}`);
    }
  }
});

it('a rule saves what its kernel declares', () => {
  const saves = ({savesInputs, savesOutputs}) => [...savesInputs, ...(savesOutputs ? ['y'] : [])];
  const expected = {Acosh: ['x'], Neg: [], Pow: ['a', 'b', 'y'], Relu: ['y'], Relu6: ['x']};
  for (const [name, saved] of Object.entries(expected)) assert.deepEqual(saves(RULES[name]), saved);
});

it('the build refuses a gradient that is declared wrongly', () => {
  const declare = (kernel, ...reads) => {
    const forward = {name: 'Cube', inputs: [{name: 'x', gradient: {kernel, reads}}]};
    return () => declaredGradients(forward, readManifest().kernels);
  };
  assert.throws(declare('CubeGrad', 'x'), /CubeGrad, which is not registered/);
  assert.throws(declare('SinGrad', 'x', 'y'), /does not take dy and 2 more inputs/);
  assert.throws(declare('SinGrad', 'a'), /reads a/);
});

it('docs/kernels.md is current', async () => {
  const isCurrent = fs.readFileSync(KERNEL_PAGE, 'utf8') === (await kernelPage(kernels));
  assert.ok(isCurrent, 'run `npm run docs`');
});
