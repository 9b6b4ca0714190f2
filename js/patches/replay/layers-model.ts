// Compiles the steps of a layers model.
import type {Inspection, JitFunction} from '../../jit/function.js';
import {stockStateOf} from '../optimizers/index.js';
import {has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import {objectiveOf} from '../training/objective.js';
import type {Model, Sequential} from '../training/types.js';
import {compiledModels, compiledOf, registeredObstacle} from './compiled-model.js';
import {StockParts} from './stock-parts.js';

type Method = 'fit' | 'evaluate' | 'predict' | 'execute';

function inspect(model: Model, method: Method): Inspection {
  const isTraining = method === 'fit';
  const parts = new StockParts(model, isTraining);
  const {guards, variables} = parts;
  let {obstacle} = parts;
  if (isTraining || method === 'evaluate') {
    const {losses, metrics} = objectiveOf(model);
    if (!losses.every(({isStock}) => isStock))
      obstacle ??= "its loss is a function of the user's own";
    const metric = metrics.find(({isStock}) => !isStock);
    if (metric) obstacle ??= `its metric ${metric.label} is a function, and not a name`;
  }
  if (isTraining) {
    const {optimizer} = model;
    const state = stockStateOf(optimizer);
    if (!state) obstacle ??= "its optimizer is the user's own";
    for (const {variable} of state?.lists.flat() ?? []) variables.add(variable);
    guards.push(() => stockStateOf(optimizer) === state);
  }
  const checkKernels = (names: string[]): string | undefined =>
    registeredObstacle(names, isTraining);
  return {obstacle, guards, variables, checkKernels};
}

/** `step` gets the model, and then the arguments of the compiled function. */
export function compiledStep<Args extends unknown[]>(
  model: Model,
  method: Method,
  step: (model: Model, ...args: Args) => unknown,
): JitFunction {
  return compiledOf(model).method(method, () => [
    (...args: Args) => step(model, ...args),
    () => inspect(model, method),
  ]);
}

interface Disposable extends Model {
  compile(args: unknown): void;
  dispose(): unknown;
}

export const layersModelPatches: Patch[] = [
  patch<Disposable>({
    name: 'replay',
    reason: 'Every step of a model runs all its JavaScript again, and each kernel on its own.',
    target: 'Model',
    probe: has('compile', 'dispose'),
    replace: (stock) => ({
      compile(args) {
        compiledModels.get(this)?.reset();
        stock.compile.call(this, args);
      },
      dispose() {
        compiledModels.get(this)?.reset();
        return stock.dispose.call(this);
      },
    }),
  }),

  patch<Sequential>({
    name: 'replay',
    reason: 'A Sequential makes a new inner model whenever it is compiled.',
    target: 'Sequential',
    probe: has('build'),
    replace: (stock) => ({
      build(inputShape) {
        stock.build.call(this, inputShape);
        compiledOf(this).reset();
        if (this.model) compiledModels.set(this.model, compiledOf(this));
      },
    }),
  }),
];
