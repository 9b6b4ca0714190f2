// The compiled functions of one model: one for each of its methods that runs a step.
import {overridingGradient} from '../../autodiff/registry.js';
import {JitFunction} from '../../jit/function.js';
import type {Inspection, Mode} from '../../jit/function.js';
import type {AnyFunction} from '../../jit/recording.js';
import {replacedKernel} from '../../runtime/kernels/index.js';
import {watchingRandom} from '../engine/dropout.js';

/** Recording takes as long as a few steps, so a model that nobody has given to `jit` waits this long. */
const WARM_UP_CALLS = 16;

export class CompiledModel {
  private readonly functions = new Map<string, JitFunction>();
  private mode: Mode = 'default';

  setMode(mode: Mode): void {
    if (mode !== this.mode) this.reset();
    this.mode = mode;
  }

  /** `make` is called only if the method has no function yet. */
  method(name: string, make: () => [f: AnyFunction, inspect: () => Inspection]): JitFunction {
    let compiled = this.functions.get(name);
    if (!compiled) {
      const [f, inspect] = make();
      compiled = new JitFunction(name, watchingRandom(f), this.mode, inspect);
      if (this.mode === 'default') compiled.warmUpCalls = WARM_UP_CALLS;
      this.functions.set(name, compiled);
    }
    return compiled;
  }

  explain(): string[] {
    return [...this.functions.values()].flatMap((compiled) => compiled.explain());
  }

  reset(): void {
    for (const compiled of this.functions.values()) compiled.dispose();
    this.functions.clear();
  }
}

/** A Sequential and its inner model have the same entry. */
export const compiledModels = new WeakMap<object, CompiledModel>();

export function compiledOf(model: object): CompiledModel {
  let compiled = compiledModels.get(model);
  if (!compiled) compiledModels.set(model, (compiled = new CompiledModel()));
  return compiled;
}

/** Lets a function record early, since this many calls are coming. */
export function expectCalls(compiled: JitFunction, count: number): void {
  if (count >= 2 * WARM_UP_CALLS) compiled.warmUpCalls = 1;
}

/** A kernel that the user has registered is JavaScript, and so is a gradient. */
export function registeredObstacle(
  kernelNames: string[],
  takesGradient: boolean,
): string | undefined {
  const kernel = replacedKernel();
  if (kernel) return `the user has registered a kernel for ${kernel}`;
  const gradient = takesGradient && kernelNames.find(overridingGradient);
  return gradient ? `the user has registered a gradient for ${gradient}` : undefined;
}
