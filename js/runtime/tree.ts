// Arguments and results that are tensors, or arrays and plain objects of them, nested to any depth.
import {Tensor} from '@tensorflow/tfjs-core';

export const isTensor = (value: unknown): value is Tensor => value instanceof Tensor;

/** Also true for an object from another realm, as under Jest. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** Copies the arrays and plain objects, and maps everything else. */
export function mapLeaves<T>(tree: T, map: (leaf: unknown) => unknown): T {
  if (Array.isArray(tree)) return tree.map((member: unknown) => mapLeaves(member, map)) as T;
  if (!isPlainObject(tree)) return map(tree) as T;
  const copy: Record<string, unknown> = {};
  for (const key in tree) copy[key] = mapLeaves(tree[key], map);
  return copy as T;
}

export function tensorsIn(tree: unknown): Tensor[] {
  const tensors: Tensor[] = [];
  mapLeaves(tree, (leaf) => isTensor(leaf) && tensors.push(leaf));
  return tensors;
}
