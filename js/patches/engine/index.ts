// The patches of tfjs-core's engine. While another backend is active, each calls the original.
import {linalg, Variable} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {recordCustomGrad} from '../../autodiff/custom-grad.js';
import {runCustomOp} from '../../autodiff/custom.js';
import {gradients, usesOwnPass} from '../../autodiff/gradients.js';
import {recordingTape} from '../../autodiff/tape.js';
import {currentDeferral, deferringIfLarge} from '../../jit/deferral.js';
import {activeBackend} from '../../runtime/backend.js';
import {directKernel, runDirectly} from '../../runtime/dispatch.js';
import {ENGINE, IS_KNOWN_ENGINE} from '../../runtime/engine.js';
import {has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import {bookkeepingPatches} from './bookkeeping.js';
import {dropoutPatch} from './dropout.js';

type Engine = typeof ENGINE;

const ON_ENGINE = {target: () => ENGINE, probe: () => IS_KNOWN_ENGINE};

export const enginePatches: Patch[] = [
  patch<Engine>({
    name: 'backward-pass',
    reason:
      'The backward pass frees nothing until its end, and nothing at all after an error. It refuses complex64, and cannot be entered from a gradient function.',
    ...ON_ENGINE,
    replace: (stock) => ({
      gradients(...args) {
        if (!usesOwnPass()) return stock.gradients.apply(this, args) as never;
        if (args[1][0] instanceof Variable) currentDeferral()?.onTraining();
        // The scope frees the results if their kernels fail.
        return this.tidy(() => deferringIfLarge(() => gradients(...args)));
      },
      // Each customGrad comes here, and so does each kernel call that is not dispatched directly.
      runKernelFunc(call) {
        const run: Engine['runKernelFunc'] = (given) => stock.runKernelFunc.call(this, given);
        const tape = recordingTape();
        if ('kernelName' in call) return tape ? tape.recordKernel(call, run) : run(call);
        // Some of tfjs's own customGrad ops lose digits, and all lack higher derivatives.
        const isOurs = activeBackend() && (tape || !this.isTapeOn());
        return (isOurs && runCustomOp(call)) || (tape ? recordCustomGrad(tape, call) : run(call));
      },
    }),
  }),

  patch<Engine>({
    name: 'direct-dispatch',
    reason: "The engine's way to a kernel costs as much as a small kernel does.",
    ...ON_ENGINE,
    replace: (stock) => ({
      runKernel(kernelName, inputs, attrs) {
        const tape = recordingTape();
        const kernel = tape || !this.isTapeOn() ? directKernel(kernelName) : undefined;
        if (!kernel) return stock.runKernel.call(this, kernelName, inputs, attrs) as never;
        const call = {kernelName, inputs, attrs};
        if (!tape) return runDirectly(kernel, call) as never;
        return tape.recordKernel(call, () => runDirectly(kernel, call)) as never;
      },
    }),
  }),

  ...bookkeepingPatches,

  patch<Engine>({
    name: 'profiler-after-error',
    reason: 'The profiler stays on after an error, which slows every later op.',
    ...ON_ENGINE,
    replace: (stock) => ({
      profile(query) {
        const profile = stock.profile.call(this, query);
        return activeBackend() ? profile.finally(() => (this.state.profiling = false)) : profile;
      },
    }),
  }),

  patch<Variable>({
    name: 'assignments',
    reason:
      'An assignment does not reach the backend, which must undo it if a deferred step fails.',
    target: () => Variable.prototype,
    probe: has('assign'),
    replace: (stock) => ({
      assign(value) {
        activeBackend()?.tracer?.onAssign(this);
        stock.assign.call(this, value);
      },
    }),
  }),

  patch<Engine>({
    name: 'assignments',
    reason: 'Neither does a new variable, which must have its value even if the step fails.',
    ...ON_ENGINE,
    replace: (stock) => ({
      makeVariable(value, ...rest) {
        currentDeferral()?.onNewVariable(value);
        return stock.makeVariable.call(this, value, ...rest);
      },
    }),
  }),

  patch<Engine>({
    name: 'variable-disposed-twice',
    reason:
      'Disposing a variable again takes its name from a newer variable, which optimizers then cannot find.',
    ...ON_ENGINE,
    replace: (stock) => ({
      disposeVariable(variable) {
        if (!variable.isDisposed) stock.disposeVariable.call(this, variable);
      },
    }),
  }),

  dropoutPatch,

  patch<typeof linalg>({
    name: 'qr',
    reason:
      '`tf.linalg.qr` loops in JavaScript, and gives NaN at low rank. The orthogonal initializer of every recurrent layer calls it.',
    target: () => linalg,
    // A bundler may have frozen the namespace.
    probe: (target) => Object.getOwnPropertyDescriptor(target, 'qr')?.writable === true,
    replace: (stock) => ({
      qr(x, fullMatrices) {
        if (!activeBackend()) return stock.qr(x, fullMatrices);
        const attrs = {fullMatrices: Boolean(fullMatrices)};
        const [q, r] = ENGINE.runKernel<Tensor[]>('Qr', {x}, attrs);
        return [q, r];
      },
    }),
  }),
];
