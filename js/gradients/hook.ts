// Puts our gradients on the tape. The engine looks a kernel's gradient up just after the kernel has
// run, so that is when we offer ours: it works in any import order, and only on our backend.
import {engine, env, getBackend} from '@tensorflow/tfjs-core';
import type {GradConfig, GradFunc, TensorInfo} from '@tensorflow/tfjs-core';

import type {Attributes, Inputs, Outputs} from '../bridge.js';
import {runRule} from './backward.js';
import {GradientRegistry} from './registry.js';
import type {Rule} from './rule.js';
import {RULES} from './table.js';

const FLAG = 'WASMGRAD_NATIVE_GRADIENTS';
env().registerFlag(FLAG, () => true);

const registry = GradientRegistry.find();

/** Why tfjs's stock gradients are in use, if they are. */
export function gradientFallback(): string | undefined {
  if (!registry) return 'this tfjs-core keeps its gradients in an unknown place';
  return env().getBool(FLAG) ? undefined : `the flag ${FLAG} is off`;
}

/** A config for one call, which calls `withdraw` when the engine has read the last of it. */
function configFor(
  kernelName: string,
  rule: Rule,
  inputs: Inputs,
  attrs: Attributes,
  outputs: Outputs,
  withdraw: () => void,
): GradConfig {
  const shapes: Record<string, number[]> = {};
  for (const name in inputs) {
    const input = inputs[name];
    if (Array.isArray(input)) {
      // The tape cannot save a list among named inputs, so each member gets a name of its own.
      (input as TensorInfo[]).forEach((member, i) => {
        inputs[`${name}.${i}`] = member;
        shapes[`${name}.${i}`] = member.shape;
      });
    } else if (input) {
      shapes[name] = input.shape;
    } else {
      // The tape would fail on an optional input that is present but undefined.
      Reflect.deleteProperty(inputs, name);
    }
  }
  // Inside another gradient, the outputs may have to be recomputed from all the inputs.
  const savesAll =
    rule.savesInputs === 'all' || (rule.savesOutputs && engine().state.gradientDepth > 1);
  const savedNames = savesAll
    ? Object.keys(shapes)
    : (rule.savesInputs ?? []).filter((name) => name in shapes);
  const call = {
    kernelName,
    backendName: getBackend(),
    rule,
    attrs,
    shapes,
    takesArray: Array.isArray(inputs),
    savedNames,
  };
  return {
    kernelName,
    inputsToSave: savedNames,
    outputsToSave: rule.savesOutputs ? [outputs].flat().map(() => true) : [],
    get gradFunc(): GradFunc {
      withdraw();
      return (dy, saved) => runRule(call, dy, saved);
    },
  };
}

/** The function that a kernel calls once it has run. */
export function gradientHook(
  kernelName: string,
): (inputs: Inputs, attrs: Attributes, outputs: Outputs) => void {
  const rule = RULES[kernelName] as Rule | undefined;
  return (inputs, attrs, outputs) => {
    const {gradientDepth, kernelDepth} = engine().state;
    // The tape does not record a kernel that runs inside another.
    if (gradientDepth === 0 || kernelDepth !== 1) return;
    if (!rule || !registry || !env().getBool(FLAG) || registry.hasUsersGradient(kernelName)) return;
    const withdraw = registry.lend(
      configFor(kernelName, rule, inputs, attrs, outputs, () => withdraw()),
    );
  };
}
