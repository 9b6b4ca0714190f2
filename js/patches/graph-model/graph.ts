// Reads a loaded graph. tfjs-converter is not one of our peers, so the types below describe the
// parts of its GraphModel that we use.
import type {DataType, io, Tensor} from '@tensorflow/tfjs-core';

export type TensorsByNode = Record<string, Tensor[]>;

/** An attribute as model.json has it. A number may be text, and text is base64 or bytes. */
export interface RawAttribute {
  b?: boolean;
  i?: number | string;
  f?: number | string;
  s?: string | number[];
  type?: number | string;
  list?: {i?: (number | string)[]; type?: unknown[]};
  shape?: {unknownRank?: boolean; dim?: {size?: number | string}[]};
}

export interface GraphNode {
  name: string;
  op: string;
  /** The op in the file, if a mend has taken its place. */
  replacedOp?: string;
  /** 'custom' if the user has registered the op. Absent if tfjs does not know it. */
  category?: string;
  inputs: GraphNode[];
  children: GraphNode[];
  /** 'node', 'node:index', or in a function 'node:output:index'. Control inputs come last. */
  inputNames: string[];
  rawAttrs?: Record<string, RawAttribute | undefined>;
  /** Where tfjs's implementation of the op finds each of its arguments. */
  inputParams: Record<string, {type: string; inputIndexStart: number; inputIndexEnd?: number}>;
  attrParams: Record<string, {value: unknown}>;
}

export interface TensorList {
  tensors: (Tensor | undefined)[];
  elementShape: number | number[];
  elementDtype: DataType;
}

/** The state of one run. */
export interface Context {
  /** The loop frames that are open, from the innermost to the graph itself, which is ''. */
  currentContextIds: string[];
  getTensorList(handleId: number): TensorList;
}

export interface Executor {
  graph: {
    nodes: Record<string, GraphNode>;
    signature?: {outputs?: Record<string, {name: string}>};
  };
  /** Only the executor of a function, such as a loop's body, has one. */
  parent?: Executor;
  functionExecutorMap: Record<string, Executor>;
  weightMap: TensorsByNode;
  outputNodes: string[];
  execute: (...args: unknown[]) => Tensor[];
  executeAsync: (...args: unknown[]) => Promise<Tensor[]>;
  /** What KEEP_INTERMEDIATE_TENSORS keeps. */
  clonedTensorsMap?: TensorsByNode | null;
  cloneTensorList(tensors: Tensor[]): Tensor[];
  checkTensorForDisposal: (...args: unknown[]) => void;
  checkTensorForDisposalWithNodeLiveUntilInfo?: (...args: unknown[]) => void;
}

export interface GraphModel {
  executor: Executor;
  initializer?: Executor;
  artifacts: io.ModelArtifacts;
  readonly outputNodes: string[];
  execute(...args: unknown[]): unknown;
  executeAsync(...args: unknown[]): Promise<unknown>;
  save: (...args: unknown[]) => Promise<io.SaveResult>;
}

/** The executors of the model's graph, of its initializer, and of their functions. */
export function executorsOf({executor, initializer}: GraphModel): Executor[] {
  return [executor, initializer].flatMap((root) =>
    root ? [root, ...Object.values(root.functionExecutorMap)] : [],
  );
}

export function opOf(node: GraphNode): string {
  return node.replacedOp ?? node.op;
}

export function boolAttr(node: GraphNode, name: string, byDefault = false): boolean {
  return node.rawAttrs?.[name]?.b ?? byDefault;
}

export function numberAttr(node: GraphNode, name: string, byDefault = 0): number {
  const raw = node.rawAttrs?.[name];
  return Number(raw?.i ?? raw?.f ?? byDefault);
}

/** An absent list is empty. */
export function listAttr(node: GraphNode, name: string): number[] {
  return node.rawAttrs?.[name]?.list?.i?.map(Number) ?? [];
}

export function textAttr(node: GraphNode, name: string): string {
  const raw = node.rawAttrs?.[name]?.s;
  if (!raw) return '';
  const bytes = typeof raw === 'string' ? Array.from(atob(raw), (c) => c.charCodeAt(0)) : raw;
  return new TextDecoder().decode(Uint8Array.from(bytes));
}

/** Early converters wrote a type as its number. These are the integers. */
const TYPE_NAMES: Record<string, string> = {
  3: 'DT_INT32',
  4: 'DT_UINT8',
  6: 'DT_INT8',
  9: 'DT_INT64',
};

/** The width and sign of an attribute that names an integer type, or null for any other type. */
export function integerAttr(node: GraphNode, name: string): {bits: number; signed: boolean} | null {
  const type = String(node.rawAttrs?.[name]?.type);
  const match = /^DT_(U?)INT(\d+)/.exec(TYPE_NAMES[type] ?? type);
  return match && {bits: Number(match[2]), signed: !match[1]};
}

export function isChannelsFirst(node: GraphNode): boolean {
  return textAttr(node, 'data_format').startsWith('NC');
}

/** The value of an input that is a size or an axis. */
export function numberOf(input: Tensor): number {
  return input.dataSync()[0];
}

/** The value of a node's input, if that is a constant. */
export function constantInput(node: GraphNode, at: number, executor: Executor): number | undefined {
  return executor.weightMap[node.inputs[at].name]?.[0].dataSync()[0];
}
