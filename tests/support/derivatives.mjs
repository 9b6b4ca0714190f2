// Checks a row's first and second derivatives against central differences of its reference.
// A complex number counts as two real ones, so its gradient is dL/dre + i dL/dim.
import assert from 'node:assert/strict';

import {dot, mapParts, partsOf, range, total} from './arrays.mjs';
import {tf} from './backend.mjs';
import {mapInputs, toArray, toTensor} from './tensors.mjs';

const FIRST_STEP = 1e-6;
const SECOND_STEP = 2e-5;
// Inputs larger than this are checked at this many elements, and along one dense direction.
const ELEMENTS_CHECKED = 24;

const isComplex = (x) => x?.dtype === 'complex64';
const isFloat = (x) => x?.dtype === 'float32' || isComplex(x);

/** The scalar sum of dy times output, over the float outputs, as a function of the inputs. */
export class Objective {
  constructor(row, {inputs, attrs}, random) {
    Object.assign(this, {row, inputs, attrs, random});
    this.names = Object.keys(inputs).filter(
      (name) => isFloat(inputs[name]) && !row.constants?.includes(name),
    );
    this.dys = this.#outputs(inputs).map((y) =>
      mapParts(this.#randomLike(y, 0.5, 1.5), (v) => (random.chance() ? v : -v)),
    );
  }

  get differentiable() {
    return this.names.length > 0 && this.dys.length > 0;
  }

  get isComplex() {
    return [...this.names.map((name) => this.inputs[name]), ...this.dys].some(isComplex);
  }

  #randomLike(x, low = -1, high = 1) {
    return mapParts(x, () => this.random.real(low, high));
  }

  #outputs(inputs) {
    return this.#results(this.row.reference(inputs, this.attrs ?? {}));
  }

  /** The outputs that have gradients. */
  #results(outputs) {
    return [outputs]
      .flat()
      .slice(0, this.row.hasStatistics ? 1 : undefined)
      .filter(isFloat);
  }

  /** The reference's value, with the inputs moved by each [step, direction]. */
  #valueAt(moves, dys = this.dys) {
    const moved = mapInputs(this.inputs, (x, name) =>
      moves.reduce((at, [step, direction]) => {
        const along = direction[name] && partsOf(direction[name]);
        return along ? mapParts(at, (v, i) => v + step * along[i]) : at;
      }, x),
    );
    return total(this.#outputs(moved).map((y, i) => dot(y, dys[i])));
  }

  #slope(direction, step, {from = [], dys} = {}) {
    const at = (sign) => this.#valueAt([...from, [sign * step, direction]], dys);
    return (at(1) - at(-1)) / (2 * step);
  }

  #curvature(u, v, step) {
    const at = (sign) => this.#slope(u, step, {from: [[sign * step, v]]});
    return (at(1) - at(-1)) / (2 * step);
  }

  /** A row for an op that has no kernel of its own gives `op` instead. */
  #run(inputs) {
    const {row, attrs} = this;
    return row.op ? row.op(inputs, attrs) : tf.engine().runKernel(row.kernel, inputs, attrs);
  }

  /** The backend's gradients for the tensors `xs`, one per name. */
  #gradients(xs, dys) {
    const run = (...variables) => {
      const inputs = mapInputs(
        this.inputs,
        (x, name) => variables[this.names.indexOf(name)] ?? toTensor(x),
      );
      const ys = this.#results(this.#run(inputs));
      return ys.length === 1 ? ys[0] : weightedSum(ys, dys);
    };
    return tf.grads(run)(xs, dys.length === 1 ? dys[0] : undefined);
  }

  #assertNear(got, want, scale, tolerance, label) {
    assert.ok(
      Math.abs(got - want) <= tolerance * Math.max(1, scale),
      `${label} is ${got}, want ${want}`,
    );
  }

  checkFirstOrder(tolerance, label) {
    const xs = this.names.map((name) => toTensor(this.inputs[name]));
    this.#gradients(xs, this.dys.map(toTensor)).forEach((tensor, k) => {
      const name = this.names[k];
      const [x, gradient] = [this.inputs[name], toArray(tensor)];
      assert.deepEqual([gradient.dtype, gradient.shape], [x.dtype, x.shape]);
      const parts = partsOf(gradient);
      const elements = this.random.shuffle(range(parts.length)).slice(0, ELEMENTS_CHECKED);
      const slopes = elements.map((i) =>
        this.#slope({[name]: mapParts(x, (_, j) => Number(i === j))}, FIRST_STEP),
      );
      const scale = Math.max(0, ...slopes.map(Math.abs));
      elements.forEach((i, n) =>
        this.#assertNear(parts[i], slopes[n], scale, tolerance, `${label}: d/d${name}[${i}]`),
      );

      const direction = this.#randomLike(x);
      const want = this.#slope({[name]: direction}, FIRST_STEP);
      const norm = Math.sqrt(dot(gradient, gradient));
      this.#assertNear(
        dot(gradient, direction),
        want,
        Math.max(scale, norm),
        tolerance,
        `${label}: d/d${name} along a direction`,
      );
    });
  }

  /**
   * Differentiates (gradient . u) with respect to every input and to dy.
   * Returns false, having checked nothing, if a kink lies within a step of the sample.
   */
  checkSecondOrder(tolerance, label) {
    const directionLike = (x) => this.#randomLike(x);
    const u = Object.fromEntries(
      this.names.map((name) => [name, directionLike(this.inputs[name])]),
    );
    const vs = this.names.map((name) => directionLike(this.inputs[name]));
    const curvatures = (step) =>
      this.names.map((name, k) => this.#curvature(u, {[name]: vs[k]}, step));
    const [wants, coarse] = [curvatures(SECOND_STEP), curvatures(2 * SECOND_STEP)];
    if (
      wants.some(
        (want, k) => !(Math.abs(want - coarse[k]) <= tolerance * Math.max(1, Math.abs(want))),
      )
    )
      return false;

    const ws = this.dys.map(directionLike);
    const only = (k) => ws.map((w, i) => (i === k ? w : mapParts(w, () => 0)));
    wants.push(...ws.map((_, k) => this.#slope(u, FIRST_STEP, {dys: only(k)})));

    const count = this.names.length;
    const tensors = [...this.names.map((name) => this.inputs[name]), ...this.dys].map(toTensor);
    const projection = () =>
      weightedSum(
        this.#gradients(tensors.slice(0, count), tensors.slice(count)),
        Object.values(u).map(toTensor),
      );
    // A linear op's gradient does not depend on its input, so some of these are absent.
    const {grads} = tf.engine().gradients(projection, tensors, undefined, true);
    [...vs, ...ws].forEach((direction, k) => {
      const got = grads[k] ? toArray(grads[k]) : mapParts(direction, () => 0);
      const name = this.names[k] ?? 'dy';
      this.#assertNear(
        dot(got, direction),
        wants[k],
        Math.sqrt(dot(got, got)),
        tolerance,
        `${label}: second derivative by ${name}`,
      );
    });
    return true;
  }
}

function weightedSum(tensors, weights) {
  const split = (x) => (isComplex(x) ? [tf.real(x), tf.imag(x)] : [x]);
  const factors = weights.flatMap(split);
  return tensors
    .flatMap(split)
    .map((tensor, i) => tf.sum(tf.mul(tensor, factors[i])))
    .reduce((a, b) => tf.add(a, b));
}
