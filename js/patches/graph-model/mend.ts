// Runs our own code for some nodes of a loaded graph. A mend looks at one node, once:
//
//   const Softsign: Mend = () => ({instead: ([x]) => div(x, add(abs(x), 1))});
//   const ShapeN: Mend = () => ({after: (_inputs, shapes) => shapes.map((s) => cast(s, 'int32'))});
//
// This does not use `tf.registerOp`, which the main entry cannot reach, and whose table is the user's.
import {clone, dispose, tidy} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {messageOf} from '../../runtime/errors.js';
import {replace} from '../../runtime/replace.js';
import {opOf} from './graph.js';
import type {Context, Executor, GraphNode, TensorsByNode} from './graph.js';

/** `outputs` are those of tfjs's implementation, if that has run. */
export type Compute = (inputs: Tensor[], outputs: Tensor[], context: Context) => Tensor | Tensor[];

/**
 * Returns code to run instead of tfjs's op or after it. Or it only corrects the node's arguments,
 * or leaves the node alone. If it throws, the node throws that error whenever it is run.
 */
export type Mend = (
  node: GraphNode,
  executor: Executor,
) => {instead?: Compute; after?: Compute} | null | false | void;

/** The mend of each op. */
export type Mends = Record<string, Mend>;

/** The members that patches give to the mending of a graph. */
export interface Mender {
  readonly ops: Mends;
  /** Sees each graph and each function before its nodes are mended. */
  prepare?(executor: Executor): void;
  /** Sees each node before its mend does, and throws to refuse it. */
  check?(node: GraphNode, executor: Executor): void;
}

/** From the outputs that tfjs gave a node to those that it should have. */
type Step = (stock: Tensor[], tensors: TensorsByNode, context: Context) => Tensor[];

function computeOf(node: GraphNode, executor: Executor, mender: Mender): Compute | undefined {
  let instead: Compute | undefined;
  try {
    mender.check?.(node, executor);
    const mended = mender.ops[node.op]?.(node, executor) || {};
    if (!mended.instead) return mended.after;
    instead = mended.instead;
  } catch (error) {
    instead = () => {
      throw error;
    };
  }
  // tfjs now sees an IdentityN of no tensors, which does nothing.
  node.replacedOp = node.op;
  node.op = 'IdentityN';
  node.category = 'graph';
  node.inputParams = {};
  node.attrParams.x = {value: []};
  return instead;
}

/** Returns the function that finds an input's tensor, in the innermost loop frame that has it. */
function finderOf(reference: string): (tensors: TensorsByNode, context: Context) => Tensor {
  const [name, ...rest] = reference.split(':');
  const index = Number(rest.pop() ?? 0);
  return (tensors, {currentContextIds}) => {
    const frame = currentContextIds.find((id) => id && tensors[`${name}-${id}`]);
    return tensors[frame ? `${name}-${frame}` : name]?.[index];
  };
}

function stepOf(node: GraphNode, compute: Compute): Step {
  const finders = node.inputNames.map(finderOf);
  return (stock, tensors, context) => {
    const inputs = finders.map((find) => find(tensors, context));
    // The executor disposes each node's outputs, so an output must not be another node's.
    const own = (y: Tensor): Tensor => (inputs.includes(y) && !y.kept ? clone(y) : y);
    try {
      const outputs = tidy(() => ([] as Tensor[]).concat(compute(inputs, stock, context)).map(own));
      for (const y of stock) if (!y.kept && !outputs.includes(y)) y.dispose();
      return outputs;
    } catch (error) {
      throw new Error(`Node '${node.name}' (${opOf(node)}): ${messageOf(error)}`, {cause: error});
    }
  };
}

/** Applies the mends to every node whose op is not the user's own. */
export function mendNodes(executor: Executor, mender: Mender): void {
  mender.prepare?.(executor);
  const steps = new Map<unknown, Step>();
  for (const node of Object.values(executor.graph.nodes)) {
    const compute = node.category !== 'custom' && computeOf(node, executor, mender);
    if (compute) steps.set(node, stepOf(node, compute));
  }
  const finish = (key: string, node: GraphNode, tensors: TensorsByNode, context: Context): void => {
    tensors[key] = steps.get(node)!(tensors[key], tensors, context);
    if (!executor.clonedTensorsMap) return;
    dispose(executor.clonedTensorsMap[key]);
    executor.clonedTensorsMap[key] = executor.cloneTensorList(tensors[key]);
  };
  // After each node the executor calls one of these two methods, while the node's inputs are alive.
  replace(executor, 'checkTensorForDisposal', (original) => (...args) => {
    if (steps.has(args[1])) finish(...(args as Parameters<typeof finish>));
    original.apply(executor, args);
  });
  replace(executor, 'checkTensorForDisposalWithNodeLiveUntilInfo', (original) => (...args) => {
    const [node, tensors, context] = args as [GraphNode, TensorsByNode, Context];
    if (steps.has(node)) finish(node.name, node, tensors, context);
    original?.apply(executor, args);
  });
}
