// Inference with graph models: real ones, and those that peers/export_networks.py writes.
import {runModel, seededInputs} from '../../lib/model-inputs.mjs';
import {bestTime, sample, stepTimer} from '../timing.mjs';

/** @typedef {import('../backend.mjs').Case} Case */

/** @type {(name: string) => Case} */
export const graphModel = (name) => async (context) => {
  const model = context.jit(await context.loadModel(name));
  const inputs = seededInputs(context.tf, model);
  return stepTimer(context, () => runModel(model, inputs));
};

/** @param {string} row */
export const networkName = (row) => row.replace('network/', '');

/** The same values for every library. @param {number[]} shape */
export const networkInput = (shape) =>
  Float32Array.from({length: shape.reduce((a, b) => a * b)}, (_, i) => Math.sin(i * i));

/**
 * Times an exported network on a peer.
 * @param {() => Promise<Float32Array>} infer From values in JavaScript to values in JavaScript.
 * @returns {Promise<import('../timing.mjs').Timer>}
 */
export async function networkTimer(infer) {
  const samples = [sample([await infer()]), sample([await infer()])];
  return async (milliseconds) => ({ms: await bestTime(milliseconds, infer), samples});
}

/** A step copies its input in, as it does on the peers. @type {(name: string) => Case} */
const network = (name) => async (context) => {
  const model = context.jit(await context.loadModel(name));
  const shape = /** @type {number[]} */ (model.inputs[0].shape);
  const values = networkInput(shape);
  return stepTimer(context, () => model.execute(context.tf.tensor(values, shape)));
};

/** @type {Record<string, Case>} */
export const NETWORKS = Object.fromEntries(
  ['mobilenet-v2', 'transformer', 'dense-1-row', 'dense-128-rows'].map((name) => [
    `network/${name}`,
    network(name),
  ]),
);
