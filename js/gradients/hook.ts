// Puts our gradients on the tape. The engine looks a kernel's gradient up just after the kernel has
// run, so that is when we offer ours: it works in any import order, and only on our backend.
import {engine, env, version_core} from '@tensorflow/tfjs-core';
import type {NamedTensorMap, TensorInfo} from '@tensorflow/tfjs-core';

import type {Attributes, Inputs, Outputs} from '../bridge.js';
import {RecordedCall} from './backward.js';
import {CUSTOM_OPS} from './custom.js';
import {GradientRegistry} from './registry.js';
import type {Rule} from './rule.js';
import {RULES} from './table.js';
import {isTapeFamiliar} from './tape.js';

type Hook = (inputs: Inputs, attrs: Attributes, outputs: Outputs) => void;

const ENGINE = engine();
const FLAG = 'WASMGRAD_NATIVE_GRADIENTS';
env().registerFlag(FLAG, () => true);

const found = GradientRegistry.find();
const registry = found && isTapeFamiliar(found) ? found : undefined;

/** Why tfjs's stock gradients are in use, if they are. */
export function gradientFallback(): string | undefined {
  if (registry) return env().getBool(FLAG) ? undefined : `the flag ${FLAG} is off`;
  const part = found ? 'tape' : 'gradient registry';
  return `the ${part} of tfjs-core ${version_core} differs from the one that this package knows`;
}

/** Mends, in place, the two kinds of input that the tape cannot take. Returns the tensors. */
function tapeable(inputs: Inputs): NamedTensorMap {
  let hasList = false;
  for (const name in inputs) {
    const input = inputs[name];
    if (!input) {
      Reflect.deleteProperty(inputs, name);
    } else if (Array.isArray(input)) {
      // Each member of a list among named inputs gets a name of its own.
      (input as TensorInfo[]).forEach((member, i) => (inputs[`${name}.${i}`] = member));
      hasList = true;
    }
  }
  if (!hasList) return inputs as NamedTensorMap;
  const tensors = Object.entries(inputs).filter(([, input]) => !Array.isArray(input));
  return Object.fromEntries(tensors) as NamedTensorMap;
}

/** The function that a kernel calls once it has run. */
export function gradientHook(kernelName: string): Hook {
  if (!registry) return () => undefined;
  const rule = RULES[kernelName] as Rule | undefined;
  const customOps = CUSTOM_OPS.filter((op) => op.firstKernel === kernelName);
  const isOurs = (name: string): boolean => env().getBool(FLAG) && !registry.hasUsersGradient(name);

  const offerForKernel: Hook = (inputs, attrs, outputs) => {
    if (!rule || !isOurs(kernelName)) return;
    const call = new RecordedCall(rule, tapeable(inputs), attrs, outputs);
    registry.lend(kernelName, ENGINE.state.activeScope, (dy) => call.gradients(dy));
  };

  const offerForCustomOp: Hook = (inputs, attrs, output) => {
    for (const op of customOps) {
      const {scopeName} = op;
      const scope = ENGINE.state.scopeStack.at(-op.scopes);
      if (scope?.name !== scopeName || registry.isLent(scopeName, scope)) continue;
      if (!isOurs(scopeName)) return;
      const gradient = op.record(inputs as NamedTensorMap, attrs, output as TensorInfo);
      registry.lend(scopeName, scope, gradient);
    }
  };

  return (inputs, attrs, outputs) => {
    const {gradientDepth, kernelDepth} = ENGINE.state;
    if (gradientDepth === 0) return;
    // The tape records only the outermost call: this kernel, or a customGrad around it.
    if (kernelDepth === 1) offerForKernel(inputs, attrs, outputs);
    else if (kernelDepth === 2) offerForCustomOp(inputs, attrs, outputs);
  };
}
