// Makes one model's methods replay. The types name the members that we use, so that the package
// needs neither tfjs-layers nor tfjs-converter.
import {concat, slice, tidy} from '@tensorflow/tfjs-core';
import type {Optimizer, Tensor} from '@tensorflow/tfjs-core';

import {replace} from '../replace.js';
import {JitFunction} from './function.js';
import {Run} from './run.js';

type Batch = Tensor | Tensor[];
type Step = (data: Tensor[]) => Tensor[];

interface Disposable {
  dispose(): unknown;
}

interface LayersModel extends Disposable {
  optimizer: Optimizer;
  testFunction: Step;
  compile(args: unknown): void;
  makeTrainFunction(): Step;
  makeTestFunction(): void;
  predictLoop(inputs: Batch, batchSize?: number): Batch;
  execute(inputs: unknown, outputs: unknown): Batch;
}

/** It hands its work to an inner model, which `build` makes anew at every `compile`. */
interface Sequential extends LayersModel {
  model: LayersModel | undefined;
  build(inputShape?: unknown): void;
}

interface GraphModel extends Disposable {
  weights: Record<string, Tensor[]>;
  execute(inputs: unknown, outputs?: unknown): Batch;
}

const DEFAULT_BATCH_SIZE = 32;

function disposeAll(functions: JitFunction[]): void {
  for (const f of functions) f.dispose();
}

/** Calls `before` at the start of a method. */
function precede<T, K extends keyof T>(target: T, name: K, before: () => void): void {
  replace(target, name, (original) => {
    const method = original as (...args: unknown[]) => unknown;
    return ((...args: unknown[]) => (before(), method.apply(target, args))) as T[K];
  });
}

function jitTraining(model: LayersModel): JitFunction[] {
  // tfjs makes these functions again at each call, but they read all that they need from the model.
  const trainStep = model.makeTrainFunction();
  model.makeTestFunction();
  const testStep = model.testFunction;
  // The optimizer is an argument, so that another one selects another program.
  const train = new JitFunction('fit', (data: Tensor[], optimizer: Optimizer) => {
    Run.current?.optimizers?.watch(optimizer);
    return trainStep(data);
  });
  const test = new JitFunction('evaluate', testStep);
  model.makeTrainFunction = () => (data) => train.call([data, model.optimizer]) as Tensor[];
  model.makeTestFunction = () => (model.testFunction = (data) => test.call([data]) as Tensor[]);
  precede(model, 'compile', () => disposeAll([train, test]));
  return [train, test];
}

/** One program serves every full batch, however many there are. */
function jitPredict(model: LayersModel): JitFunction {
  const predictLoop = model.predictLoop.bind(model);
  const countOf = (inputs: Batch): number => (Array.isArray(inputs) ? inputs[0] : inputs).shape[0];
  const predict = new JitFunction('predict', (batch: Batch) => predictLoop(batch, countOf(batch)));
  model.predictLoop = (inputs, batchSize = DEFAULT_BATCH_SIZE) => {
    const count = countOf(inputs);
    if (count === 0) return predictLoop(inputs, batchSize);
    if (count <= batchSize) return predict.call([inputs]) as Batch;
    return tidy(() => {
      const batches: Tensor[][] = [];
      for (let start = 0; start < count; start += batchSize) {
        const rowsOf = (x: Tensor): Tensor => slice(x, start, Math.min(batchSize, count - start));
        batches.push(tidy(() => [predict.call([[inputs].flat().map(rowsOf)]) as Batch].flat()));
      }
      const outputs = batches[0].map((_, i) => concat(batches.map((batch) => batch[i])));
      return outputs.length === 1 ? outputs[0] : outputs;
    });
  };
  return predict;
}

function jitExecute(model: LayersModel | GraphModel): JitFunction {
  const execute = new JitFunction('execute', model.execute.bind(model));
  model.execute = (...args: unknown[]) => execute.call(args) as Batch;
  return execute;
}

function jitSequential(model: Sequential): () => JitFunction[] {
  const execute = jitExecute(model);
  let inner: JitFunction[] = [];
  const adopt = (): void => {
    disposeAll([execute, ...inner]);
    inner = model.model ? [...jitTraining(model.model), jitPredict(model.model)] : [];
  };
  adopt();
  replace(model, 'build', (build) => (inputShape) => (build.call(model, inputShape), adopt()));
  return () => [...inner, execute];
}

/** The weights are constants of the programs, so those are dropped when a weight is replaced. */
function jitGraphModel(model: GraphModel): JitFunction {
  const execute = jitExecute(model);
  const weights: Tensor[] = [];
  precede(model, 'execute', () => {
    Object.values(model.weights).forEach(([weight], i) => {
      if (weights[i] !== weight) execute.dispose();
      weights[i] = weight;
    });
  });
  return execute;
}

/** Returns a function that lists the model's jitted functions, or undefined if it is no model. */
export function jitModel(model: object): (() => JitFunction[]) | undefined {
  let list: () => JitFunction[];
  if ('makeTrainFunction' in model && 'add' in model && 'pop' in model) {
    list = jitSequential(model as unknown as Sequential);
  } else if ('makeTrainFunction' in model) {
    const layers = model as LayersModel;
    const functions = [...jitTraining(layers), jitPredict(layers), jitExecute(layers)];
    list = () => functions;
  } else if ('executeAsync' in model) {
    const functions = [jitGraphModel(model as unknown as GraphModel)];
    list = () => functions;
  } else {
    return undefined;
  }
  precede(model as unknown as Disposable, 'dispose', () => disposeAll(list()));
  return list;
}
