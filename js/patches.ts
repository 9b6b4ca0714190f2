// Every part of tfjs that this package replaces, each with its reason. While another backend is
// active, each replacement calls the original.
import {env, getGradient, linalg, serialization, version_core} from '@tensorflow/tfjs-core';
import type {GradConfig, Optimizer, Tensor} from '@tensorflow/tfjs-core';

import {applyInGroups} from './adam.js';
import {runCustomOp} from './autodiff/custom.js';
import {gradients, NATIVE_FLAG, usesOwnPass} from './autodiff/gradients.js';
import {observeRegistry} from './autodiff/registry.js';
import {recordingTape} from './autodiff/tape.js';
import {activeBackend} from './backend.js';
import {directKernel, runDirectly} from './dispatch.js';
import {ENGINE, globalRegistry} from './engine.js';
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

  // The engine's own way to a kernel costs as much as a small kernel does.
  replace(ENGINE, 'runKernel', (original) => (kernelName, inputs, attrs) => {
    const tape = recordingTape();
    const kernel = tape || !ENGINE.isTapeOn() ? directKernel(kernelName) : undefined;
    if (!kernel) return original.call(ENGINE, kernelName, inputs, attrs) as never;
    const call = {kernelName, inputs, attrs};
    if (!tape) return runDirectly(kernel, call) as never;
    return tape.recordKernel(call, () => runDirectly(kernel, call)) as never;
  });

  // tfjs leaves the profiler on after an error. That slows every op, and stops jit from replaying.
  replace(ENGINE, 'profile', (original) => (query) => {
    const profile = original.call(ENGINE, query);
    return activeBackend() ? profile.finally(() => (ENGINE.state.profiling = false)) : profile;
  });

  // Every other kernel call and every customGrad comes here, where our tape records it.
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
  const registry = globalRegistry<GradConfig>('gradRegistry');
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
    const [q, r] = ENGINE.runKernel<Tensor[]>('Qr', {x}, {fullMatrices: Boolean(fullMatrices)});
    return [q, r];
  });
}

/** Undefined if the class is not loaded. */
function prototypeOf<T extends object>(className: string): T | undefined {
  const [constructor] = serialization.SerializationMap.getMap().classNameMap[className] ?? [];
  return constructor?.prototype as T | undefined;
}

type ApplyGradients = Optimizer['applyGradients'];

/** `wrapper` takes the place of `applyGradients`, and gets the original as `apply`. */
function wrapUpdate(
  prototype: Optimizer | undefined,
  wrapper: (
    optimizer: Optimizer,
    given: Parameters<ApplyGradients>[0],
    apply: ApplyGradients,
  ) => void,
): void {
  if (!prototype) return;
  replace(
    prototype,
    'applyGradients',
    (original) =>
      function (this: Optimizer, given) {
        wrapper(this, given, original.bind(this));
      },
  );
}

/** In a large model, these optimizers' temporaries would take more memory than the gradient. */
function patchAdam(): void {
  for (const prototype of ['Adam', 'Adamax'].map(prototypeOf<Optimizer>)) {
    wrapUpdate(prototype, (optimizer, given, apply) =>
      activeBackend() ? applyInGroups(optimizer, given, apply) : apply(given),
    );
  }
}

export const isEnginePatched = probeEngine() && patchGradientRegistry();
if (isEnginePatched) {
  patchEngine();
  patchAdam();
}

/** Why tfjs's own backward pass is in use, if it is. */
export function gradientFallback(): string | undefined {
  if (isEnginePatched)
    return env().getBool(NATIVE_FLAG) ? undefined : `the flag ${NATIVE_FLAG} is off`;
  return `the engine of tfjs-core ${version_core} differs from the one that this package knows`;
}

const STOCK_OPTIMIZERS = ['SGD', 'Momentum', 'Adagrad', 'Adadelta', 'Adam', 'Adamax', 'RMSProp'];
const patchedForJit = new WeakSet<object>();

/** Undefined if the class is not loaded, or has been returned before. */
function unpatchedPrototype<T extends object>(className: string): T | undefined {
  const prototype = prototypeOf<T>(className);
  if (!prototype || patchedForJit.has(prototype)) return undefined;
  patchedForJit.add(prototype);
  return prototype;
}

function patchOptimizers(): void {
  for (const name of STOCK_OPTIMIZERS) {
    const prototype = unpatchedPrototype<Optimizer>(name);
    // The learning rate must be an input of a program, since a schedule changes it at every step.
    wrapUpdate(prototype, (optimizer, given, apply) => {
      const recorder = Run.current?.optimizers;
      return recorder ? recorder.update(optimizer, () => apply(given)) : apply(given);
    });
    if (!prototype || name !== 'SGD') continue;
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
