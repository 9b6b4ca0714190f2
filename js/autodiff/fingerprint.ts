// The fingerprint of a registered gradient: what it saves, and the kernels that it asks for when it
// is called on stand-ins. Unlike the function's text, these survive transpilers and minifiers.
import {reshape, Tensor} from '@tensorflow/tfjs-core';
import type {DataType, GradConfig} from '@tensorflow/tfjs-core';

import {ENGINE} from '../runtime/engine.js';
import {isTensor} from '../runtime/tree.js';

/** With these, each of tfjs's own gradients runs to its end. */
const ATTRS = {
  alpha: 3,
  axis: 0,
  batchDims: 0,
  begin: 0,
  blockShape: [1],
  clipValueMax: 5,
  clipValueMin: 4,
  crops: [[0, 0]],
  dilations: 1,
  dims: 0,
  filterSize: 1,
  inputShape: [2, 2, 2, 1],
  pad: 'same',
  paddings: [[0, 0]],
  perm: [0, 1, 2, 3],
  reps: [1, 1, 1, 1],
  shape: [2, 2, 2, 2],
  strides: 1,
  varianceEpsilon: 6,
};

const HAS_MANY_OUTPUTS = /Split|Unpack/;
/** The stock gradients into which a minifier may inline a helper that has a branch. */
const MAY_GAIN_A_BRANCH = /^(Concat|Max|Mean|Min|Reverse|Slice|Transpose|.*Sum)$/;

function differ(): never {
  throw new Error('This is not a stock gradient');
}

/** Of a kernel's output, or of a saved input, by its name. */
function dtypeOf(name: string, usual: DataType = 'float32'): DataType {
  if (/Equal|Greater|Less|Logical|condition/.test(name)) return 'bool';
  return /indices|Ids/.test(name) ? 'int32' : usual;
}

/**
 * Each fact about the gradient adds characters from a hash of all facts so far. This throws as soon
 * as `isPrefix` refuses the text, so a user's function stops at its first difference, or never runs.
 */
export function fingerprint(config: GradConfig, isPrefix: (start: string) => boolean): string {
  const {kernelName, inputsToSave = [], outputsToSave = [], saveAllInputs, gradFunc} = config;
  let [text, hash] = ['', 0];
  // A stand-in has no data, and its place in this list stands for it in a fact.
  const standIns: Tensor[] = [];
  const describe = (_: string, value: unknown): unknown => {
    if (!isTensor(value)) return value;
    if (!standIns.includes(value)) differ();
    return `#${standIns.indexOf(value)}`;
  };
  const note = (length: number, ...facts: unknown[]): void => {
    for (const c of JSON.stringify(facts, describe)) hash = (hash * 131 + c.charCodeAt(0)) % 1e9;
    text += hash.toString(36).slice(-length);
    if (!isPrefix(text)) differ();
  };
  const usualShape = new Array<number>(kernelName.includes('3D') ? 5 : 4).fill(2);
  const standIn = (dtype: DataType, shape = usualShape): Tensor => {
    const x = new Tensor(shape, dtype, {}, ENGINE.nextTensorId());
    // The gradient of Prod calls this method, which tfjs-core alone does not define.
    x.reshape = ((to: number[]) => reshape(x, to)) as never;
    standIns.push(x);
    return x;
  };
  const resultOf = (name: string, dtype: DataType): Tensor | Tensor[] =>
    HAS_MANY_OUTPUTS.test(name) ? [standIn(dtype)] : standIn(dtype);

  // A function with a branch may do something else in another call.
  const hasBranch = MAY_GAIN_A_BRANCH.test(kernelName) || /\bif\b|[?&|]/.test(String(gradFunc));
  note(3, kernelName, inputsToSave, outputsToSave, saveAllInputs, gradFunc.length, hasBranch);
  const stubs = {
    runKernel(name: string, inputs: {x?: Tensor; a?: Tensor}, attrs?: {dtype?: DataType}) {
      note(1, name, inputs, attrs);
      return resultOf(name, attrs?.dtype ?? dtypeOf(name, (inputs.x ?? inputs.a)?.dtype));
    },
    makeTensor(values: unknown, shape: number[], dtype: DataType) {
      note(1, values, shape);
      return standIn(dtype, shape);
    },
    // No stock gradient calls a customGrad.
    runKernelFunc: differ,
  };
  const originals = Object.keys(stubs).map((key) => [key, Reflect.get(ENGINE, key) as unknown]);
  Object.assign(ENGINE, stubs);
  try {
    const names = saveAllInputs ? ['x'] : [...inputsToSave, ...outputsToSave.map(String)];
    const saved = names.map((name) => standIn(dtypeOf(name)));
    const gradients = Object.entries(gradFunc(resultOf(kernelName, 'float32'), saved, ATTRS));
    note(3, ...gradients.map(([name, gradient]) => [name, gradient()]));
    return text;
  } finally {
    Object.assign(ENGINE, Object.fromEntries(originals));
  }
}
