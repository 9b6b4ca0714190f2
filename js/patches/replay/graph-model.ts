// Compiles a graph model's `execute`. Its class is in tfjs-converter, which the main entry does not
// import. So that entry reaches it only once `jit` has been given a model.
import {env, Variable} from '@tensorflow/tfjs-core';

import type {Inspection} from '../../jit/function.js';
import type {GraphModel} from '../graph-model/graph.js';
import {customOpsOf} from '../graph-model/model.js';
import {addPatches} from '../install.js';
import {has, patch} from '../patch.js';
import {compiledModels, compiledOf, registeredObstacle} from './compiled-model.js';

type Executing = GraphModel & {dispose(): void};

/** The weights are constants of the programs, so the guard watches that none is replaced. */
function inspect(model: GraphModel): Inspection {
  const {executor} = model;
  const {weightMap} = executor;
  const names = Object.keys(weightMap);
  const weights = names.map((name) => weightMap[name][0]);
  const holds = (): boolean =>
    model.executor === executor &&
    executor.weightMap === weightMap &&
    names.every((name, i) => weightMap[name]?.[0] === weights[i]);
  const [customOp] = customOpsOf(model);
  return {
    obstacle: customOp && `the user has registered the op ${customOp}`,
    guards: [holds],
    variables: weights.filter((weight) => weight instanceof Variable),
    checkKernels: (kernelNames) => registeredObstacle(kernelNames, false),
  };
}

/** `prototype` is that of a graph model, or of a subclass. */
export function compileGraphModels(prototype: object): void {
  let base = prototype;
  while ('executeAsync' in Object.getPrototypeOf(base))
    base = Object.getPrototypeOf(base) as object;
  addPatches([
    patch<Executing>({
      name: 'graph-replay',
      reason:
        'Every run of a graph model walks its graph in JavaScript, and runs each kernel on its own.',
      target: () => base as Executing,
      probe: has('execute', 'dispose'),
      replace: (stock) => ({
        execute(...args) {
          const run = (...given: unknown[]): unknown => stock.execute.apply(this, given);
          // Both keep tensors from one call to the next.
          const keepsTensors = this.initializer ?? env().getFlags().KEEP_INTERMEDIATE_TENSORS;
          if (keepsTensors || !this.executor) return run(...args);
          return compiledOf(this)
            .method('execute', () => [run, () => inspect(this)])
            .call(args);
        },
        dispose() {
          compiledModels.get(this)?.reset();
          stock.dispose.call(this);
        },
      }),
    }),
  ]);
}
