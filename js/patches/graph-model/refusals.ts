// Refuses the nodes that tfjs runs wrongly and only the entry /tfjs mends.
import {replace} from '../../runtime/replace.js';
import {boolAttr, constantInput, isChannelsFirst, listAttr, numberAttr, textAttr} from './graph.js';
import type {Executor, GraphNode} from './graph.js';

/** The names by which a function asks for an output that is not the op's first. */
const LATER_OUTPUT =
  /:(indices|idx|argmax|selected_s|valid_|batch_|output_[vs]|empty_|reverse_)\w*:/;

/** tfjs turns text to lower case, and reads neither UTF-8 nor all of RE2's syntax. */
const CHANGED_TEXT = /[A-Z]|[^\0-~]|\\[pxz]|\[:/;

function faultyAttribute(node: GraphNode): string | undefined {
  const {op} = node;
  const [first = 'noop', , third] = (node.attrParams.fusedOps?.value ?? []) as string[];
  const isAtFault: Record<string, unknown> = {
    data_format: op !== 'DepthToSpace' && isChannelsFirst(node),
    dilations: op === 'Conv2DBackpropInput' && listAttr(node, 'dilations').some((d) => d > 1),
    // Two labels that differ only in case.
    equation: /([a-z]).*\1/i.test([...new Set(textAttr(node, 'equation'))].join()),
    fused_ops: third ?? !/biasadd|noop/.test(first),
    leakyrelu_alpha: op.includes('Depthwise') && numberAttr(node, 'leakyrelu_alpha'),
    pad_to_max_output_size: op.endsWith('V5') && boolAttr(node, 'pad_to_max_output_size'),
    rewrite: /[$\\]/.test(textAttr(node, 'rewrite')),
    seed: numberAttr(node, 'seed') || numberAttr(node, 'seed2'),
  };
  for (const name of ['pattern', 'rewrite', 'separator', 'left_pad', 'right_pad']) {
    isAtFault[name] ||= CHANGED_TEXT.test(textAttr(node, name));
  }
  return Object.keys(isAtFault).find((name) => isAtFault[name]);
}

export function refuseIfFaulty(node: GraphNode, executor: Executor, hasMend: boolean): void {
  const attribute = !hasMend && faultyAttribute(node);
  const results = Object.values(executor.graph.signature?.outputs ?? {})
    .map(({name}) => name)
    .filter((name) => name.startsWith(`${node.name}:`));
  const isFaulty =
    /RandomUniformInt|PopBack/.test(node.op) ||
    (node.op === 'NonMaxSuppressionV5' && constantInput(node, 5, executor) !== 0) ||
    new Set(results).size > 1 ||
    LATER_OUTPUT.test([...node.inputNames, ...results].join());
  if (attribute || isFaulty) {
    throw new Error(`tfjs does not honour ${attribute ? `the attribute ${attribute}` : 'it'}`);
  }
}

function rethrow(error: unknown): never {
  // Complaints about the caller's inputs, or about memory, are no faults of an op.
  if (error instanceof Error && !/model\.execute|the outputs? |memory/i.test(error.message)) {
    error.message += '\nThe entry tfjs-backend-wasmgrad/tfjs mends more ops.';
  }
  throw error;
}

/** It covers our refusals, and tfjs's own: an unknown op, or a convolution's groups. */
export function addRemedyToErrors(executor: Executor): void {
  replace(
    executor,
    'executeAsync',
    (run) =>
      (...args) =>
        run.apply(executor, args).catch(rethrow),
  );
  replace(executor, 'execute', (run) => (...args) => {
    try {
      return run.apply(executor, args);
    } catch (error) {
      rethrow(error);
    }
  });
}
