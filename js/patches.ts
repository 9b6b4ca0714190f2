// Every part of tfjs that this package replaces, each with its reason. While another backend is
// active, each replacement calls the original.
import {engine, env, getGradient, linalg, serialization, version_core} from '@tensorflow/tfjs-core';
import type {GradConfig, Optimizer, Tensor} from '@tensorflow/tfjs-core';

import {runCustomOp} from './autodiff/custom.js';
import {gradients, NATIVE_FLAG, usesOwnPass} from './autodiff/gradients.js';
import {observeRegistry} from './autodiff/registry.js';
import {recordingTape} from './autodiff/tape.js';
import {activeBackend} from './backend.js';
import {ENGINE} from './engine.js';
import {LAYER_WRAPPERS} from './jit/layers.js';
import type {Layer} from './jit/layers.js';
import {Run} from './jit/run.js';
import {replace} from './replace.js';

/** Whether the engine has the private members that engine.ts describes. */
function probeEngine(): boolean {
  try {
    // On this stand-in for the engine, a custom op returns its call instead of running it.
    const echo = {runKernelFunc: (call: object) => call};
    const call: object = ENGINE.customGrad.call(echo, () => ({}) as never)();
    return (
      ['forwardFunc', 'backwardsFunc', 'inputs'].every((member) => member in call) &&
      Number.isInteger(ENGINE.state.gradientDepth + ENGINE.state.kernelDepth) &&
      Number.isInteger(ENGINE.nextTensorId())
    );
  } catch {
    return false;
  }
}

function patchEngine(): void {
  // tfjs's backward pass frees nothing until its end, and nothing at all after an error. It also
  // refuses complex64, and cannot be entered from a gradient function.
  replace(ENGINE, 'gradients', (original) => (...args) => {
    return usesOwnPass() ? gradients(...args) : (original.apply(ENGINE, args) as never);
  });

  // tfjs looks each kernel up twice, under a key that it builds anew from the backend's name. That
  // is up to a sixth of a small op. The first look-up only checks that the kernel exists.
  replace(ENGINE, 'runKernel', (original) => {
    const found = new Set<string>();
    return (kernelName, inputs, attrs) => {
      if (!activeBackend()) return original.call(ENGINE, kernelName, inputs, attrs) as never;
      if (found.has(kernelName)) return ENGINE.runKernelFunc({kernelName, inputs, attrs}) as never;
      const outputs = original.call(ENGINE, kernelName, inputs, attrs);
      found.add(kernelName);
      return outputs as never;
    };
  });

  // Every kernel and every customGrad runs through this method, so our tape records here.
  replace(ENGINE, 'runKernelFunc', (original) => {
    const run = original.bind(ENGINE);
    return (call) => {
      const tape = recordingTape();
      if ('kernelName' in call) return tape ? tape.recordKernel(call, run) : run(call);
      // Some of tfjs's own customGrad ops lose digits, and all lack higher derivatives.
      const isOurs = activeBackend() && (tape || !ENGINE.isTapeOn());
      return (isOurs && runCustomOp(call)) || (tape ? tape.recordCustom(call, run) : run(call));
    };
  });
}

/** Our gradients replace tfjs's but not the user's, so we must see who registers what. */
function patchGradientRegistry(): boolean {
  const {_tfGlobals: globals} = globalThis as {_tfGlobals?: Map<string, unknown>};
  const registry = globals?.get('gradRegistry') as Map<string, GradConfig> | undefined;
  if (!registry) return false;
  // The probe: tfjs must read the map that we have found.
  const probe = {kernelName: 'WasmgradProbe'} as GradConfig;
  const isRead = registry.set(probe.kernelName, probe) && getGradient(probe.kernelName) === probe;
  registry.delete(probe.kernelName);
  if (isRead) observeRegistry(registry);
  return isRead;
}

// tfjs's QR decomposition loops in JavaScript, and gives NaN at low rank. The orthogonal initializer
// of every recurrent layer calls it. The probe: a bundler must not have frozen the namespace.
if (Object.getOwnPropertyDescriptor(linalg, 'qr')?.writable) {
  replace(linalg, 'qr', (original) => (x, fullMatrices) => {
    if (!activeBackend()) return original(x, fullMatrices);
    const [q, r] = engine().runKernel<Tensor[]>('Qr', {x}, {fullMatrices: Boolean(fullMatrices)});
    return [q, r];
  });
}

export const isEnginePatched = probeEngine() && patchGradientRegistry();
if (isEnginePatched) patchEngine();

/** Why tfjs's own backward pass is in use, if it is. */
export function gradientFallback(): string | undefined {
  if (isEnginePatched)
    return env().getBool(NATIVE_FLAG) ? undefined : `the flag ${NATIVE_FLAG} is off`;
  return `the engine of tfjs-core ${version_core} differs from the one that this package knows`;
}

const STOCK_OPTIMIZERS = ['SGD', 'Momentum', 'Adagrad', 'Adadelta', 'Adam', 'Adamax', 'RMSProp'];
const patchedForJit = new WeakSet<object>();

/** Undefined if the class is not loaded, or has been returned before. */
function unpatchedPrototype<T>(className: string): T | undefined {
  const [constructor] = serialization.SerializationMap.getMap().classNameMap[className] ?? [];
  const prototype = constructor?.prototype as object | undefined;
  if (!prototype || patchedForJit.has(prototype)) return undefined;
  patchedForJit.add(prototype);
  return prototype as T;
}

function patchOptimizers(): void {
  for (const name of STOCK_OPTIMIZERS) {
    const prototype = unpatchedPrototype<Optimizer>(name);
    if (!prototype) continue;
    // The learning rate must be an input of a program, since a schedule changes it at every step.
    replace(
      prototype,
      'applyGradients',
      (original) =>
        function (this: Optimizer, gradients) {
          const apply = (): void => original.call(this, gradients);
          return Run.current?.optimizers ? Run.current.optimizers.update(this, apply) : apply();
        },
    );
    if (name !== 'SGD') continue;
    // A user's own optimizer counts its steps through this method of the base class.
    const base = Object.getPrototypeOf(prototype) as {incrementIterations(this: Optimizer): void};
    replace(
      base,
      'incrementIterations',
      (original) =>
        function () {
          Run.current?.optimizers?.watch(this);
          original.call(this);
        },
    );
  }
}

/**
 * These replacements act only inside a jitted function, and are made when `jit` is called. There,
 * jit/run.ts also watches Math.random, as a checkpoint does in random/repeat.ts.
 */
export function patchForJit(): void {
  if (!isEnginePatched) return;
  if (!patchedForJit.has(ENGINE)) {
    patchedForJit.add(ENGINE);
    // Dropout's random numbers and the learning rate arrive as uploads like any other.
    replace(ENGINE, 'makeTensor', (original) => (values, shape, dtype, backend) => {
      const upload = (given: typeof values): Tensor =>
        original.call(ENGINE, given, shape, dtype, backend);
      return Run.current?.substitute(values, shape, upload) ?? upload(values);
    });
  }
  patchOptimizers();
  for (const [name, wrap] of Object.entries(LAYER_WRAPPERS)) {
    const prototype = unpatchedPrototype<{call(this: Layer, ...args: unknown[]): unknown}>(name);
    if (!prototype) continue;
    replace(
      prototype,
      'call',
      (original) =>
        function (...args) {
          const call = (): unknown => original.apply(this, args);
          return Run.current ? wrap(Run.current, this, call) : call();
        },
    );
  }
}
