// The converter's ops with the main entry alone: `jit` and `trainable` mend them, or refuse them.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {wasmgrad} from '../support/backend.mjs';
import {assertGraph, assertOutputs, GRAPHS, withGraph, without} from '../support/graph-oracle.mjs';

const {backendInfo, jit, trainable} = wasmgrad;
const POINTER = /tfjs-backend-wasmgrad\/tfjs/;
// Our backend has the kernel for DepthToSpace that others need a patch for.
const isMended = ({name, patch}) =>
  !patch || name.startsWith('DepthToSpace') || backendInfo().patches.includes(patch);

/** Enough calls to be replayed. */
const underJit = (graph) =>
  withGraph(graph, async (model, inputs) => {
    jit(model);
    for (let i = 0; i < 5; i++) await assertOutputs(graph, model, inputs);
  });

describe('jit gives what TensorFlow gives', () => {
  for (const graph of GRAPHS.filter(isMended)) it(graph.name, () => underJit(graph));
});

describe('trainable gives the gradients too', () => {
  for (const graph of GRAPHS.filter((graph) => graph.gradients && isMended(graph))) {
    it(graph.name, () =>
      withGraph(graph, (model, inputs) => {
        trainable(model);
        return assertGraph(graph, model, inputs);
      }),
    );
  }
});

describe('jit points to the entry /tfjs', () => {
  for (const graph of GRAPHS.filter((graph) => !isMended(graph))) {
    it(graph.name, () => assert.rejects(underJit(graph), POINTER));
  }
});

it('a refusal names the node, the op and the attribute, in place of a wrong result', async () => {
  const graph = GRAPHS.find(({name}) => name === 'BiasAdd data_format=NCHW');
  await assert.rejects(underJit(graph), /Node 'BiasAdd' \(BiasAdd\): .* attribute data_format/);
  await without('graph-refusals', () => assert.rejects(underJit(graph), /element \d+ is/));
});
