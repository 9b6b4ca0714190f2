// One step of training, and one of testing. A batch is a list of the model's inputs, then a label
// for each output, and then perhaps the sample weights of each output. Call both inside a `tidy`.
import {add, dispose, mul} from '@tensorflow/tfjs-core';
import type {Scalar, Tensor} from '@tensorflow/tfjs-core';

import {alias, retain} from '../../autodiff/alias.js';
import {runUnrecorded} from '../../runtime/engine.js';
import {runGraph} from './executor.js';
import {ForwardPass} from './forward-pass.js';
import {asCompiled} from './freezing.js';
import {objectiveOf, withEqualRanks} from './objective.js';
import type {Model} from './types.js';
import {reduceLosses} from './weighting.js';

export type Batch = (Tensor | null | undefined)[];

/** The whole loss, the loss of each output if there are several, and each metric's statistics. */
function measure(model: Model, batch: Batch, training: boolean): Tensor[] {
  const {losses, metrics} = objectiveOf(model);
  const inputs = batch.slice(0, model.inputs.length) as Tensor[];
  const labels = batch.slice(inputs.length) as Tensor[];
  const weights = batch.slice(inputs.length + losses.length);
  return ForwardPass.run((pass) => {
    const {values, masks} = runGraph(model, {values: inputs, masks: []}, {training});
    const pairs = values.map((output, i) => withEqualRanks(labels[i], output));
    const parts = losses.map(({compute}, i) =>
      reduceLosses(compute(...pairs[i]), weights[i], masks[i]),
    );
    const terms = [
      ...losses.map(({weight}, i) => (weight === 1 ? parts[i] : mul(parts[i], weight))),
      ...model.calculateLosses(),
      ...pass.penalties,
    ];
    const statistics = runUnrecorded(() =>
      metrics.map(({metric, output}) => metric.statistics(...pairs[output], masks[output])),
    );
    return [terms.reduce((a, b) => add(a, b)), ...(parts.length > 1 ? parts : []), ...statistics];
  });
}

export function testStep(model: Model, batch: Batch): Tensor[] {
  return measure(model, batch, false);
}

export function trainStep(model: Model, batch: Batch): Tensor[] {
  // A layer that is in two nested models is listed twice.
  const weights = [...new Set(model.collectedTrainableWeights)];
  // The gradient's own scope would free these.
  let results: Tensor[] = [];
  const loss = (): Scalar => {
    const measured = measure(model, batch, true);
    dispose(results);
    results = measured.map(retain);
    return measured[0] as Scalar;
  };
  const step = (): Tensor[] => {
    const variables = weights.map((weight) => weight.read());
    model.optimizer.minimize(loss, false, variables);
    weights.forEach(({constraint, trainable}, i) => {
      if (constraint && trainable) variables[i].assign(constraint.apply(variables[i]));
    });
    return results.map((result) => alias(result));
  };
  try {
    return asCompiled(model, objectiveOf(model), step);
  } finally {
    dispose(results);
  }
}
