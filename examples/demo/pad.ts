// A canvas to draw a digit on, or to show one of MNIST's.
import {SIDE} from '../mnist/digits.mjs';
import type {Digit} from '../mnist/digits.mjs';

// MNIST fits each digit into 20 pixels, and puts its centre of mass on pixel 14 of 0 to 27.
const DIGIT_SIDE = 20;
const PEN_PIXELS = 2.4;

type Point = readonly [x: number, y: number];
type Line = readonly [from: Point, to: Point];
type Context = CanvasRenderingContext2D | OffscreenCanvasRenderingContext2D;

function trace(context: Context, lines: Line[], lineWidth: number): void {
  Object.assign(context, {lineWidth, lineCap: 'round'});
  for (const [from, [x, y]] of lines) {
    context.moveTo(...from);
    // A canvas leaves out a line that has no length, but a tap must give a dot.
    context.lineTo(x + 0.01, y);
  }
  context.stroke();
}

/** The part of a line that is inside a square with a corner at the origin, if there is one. */
function clip([from, to]: Line, side: number): Line | undefined {
  let [enter, leave] = [0, 1];
  for (const axis of [0, 1]) {
    const crossings = [0, side].map((edge) => (edge - from[axis]) / (to[axis] - from[axis]));
    enter = Math.max(enter, Math.min(...crossings));
    leave = Math.min(leave, Math.max(...crossings));
  }
  const at = (t: number): Point => [
    from[0] + t * (to[0] - from[0]),
    from[1] + t * (to[1] - from[1]),
  ];
  return enter <= leave ? [at(enter), at(leave)] : undefined;
}

/** The ink of each pixel, from 0 to 1, with the drawing's point `centre` in the middle. */
function rasterize(lines: Line[], centre: Point, scale: number): Float32Array {
  const context = new OffscreenCanvas(SIDE, SIDE).getContext('2d')!;
  context.setTransform(
    scale,
    0,
    0,
    scale,
    SIDE / 2 - scale * centre[0],
    SIDE / 2 - scale * centre[1],
  );
  trace(context, lines, PEN_PIXELS / scale);
  const {data} = context.getImageData(0, 0, SIDE, SIDE);
  return new Float32Array(SIDE * SIDE).map((_, i) => data[4 * i + 3] / 255);
}

/** Measured from where MNIST has it. */
function centreOfMass(pixels: Float32Array): Point {
  const mass = pixels.reduce((sum, ink) => sum + ink) || 1;
  const mean = (place: (i: number) => number) =>
    pixels.reduce((sum, ink, i) => sum + ink * (place(i) - SIDE / 2), 0) / mass;
  return [mean((i) => i % SIDE), mean((i) => Math.floor(i / SIDE))];
}

function asMnistImage(lines: Line[]): Float32Array {
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => {
    const values = lines.flat().map((point) => point[axis]);
    return [Math.min(...values), Math.max(...values)];
  });
  const scale = (DIGIT_SIDE - PEN_PIXELS) / Math.max(right - left, bottom - top, 1);
  const [x, y] = [(left + right) / 2, (top + bottom) / 2];
  const [dx, dy] = centreOfMass(rasterize(lines, [x, y], scale));
  return rasterize(lines, [x + dx / scale, y + dy / scale], scale);
}

export class Pad {
  private lines: Line[] = [];
  private sample: Digit | undefined;
  /** The one pointer that is drawing. Any other is ignored until it lifts. */
  private pen: {pointerId: number; at: Point} | undefined;

  constructor(
    private readonly canvas: HTMLCanvasElement,
    onStroke: () => void,
  ) {
    const pointOf = ({offsetX, offsetY}: PointerEvent): Point => {
      const scale = canvas.width / canvas.clientWidth;
      return [offsetX * scale, offsetY * scale];
    };
    canvas.onpointerdown = (event) => {
      if (this.pen || event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      this.sample = undefined;
      this.pen = {pointerId: event.pointerId, at: pointOf(event)};
      this.drawTo(pointOf(event));
    };
    canvas.onpointermove = (event) => {
      if (event.pointerId === this.pen?.pointerId) this.drawTo(pointOf(event));
    };
    // This follows both the lifting of the pointer and its cancelling.
    canvas.onlostpointercapture = (event) => {
      if (event.pointerId !== this.pen?.pointerId) return;
      this.pen = undefined;
      onStroke();
    };
    // Otherwise Chromium takes a brisk stroke for a fling, and spends the next tap on stopping it.
    canvas.addEventListener('touchmove', (event) => event.preventDefault(), {passive: false});
    this.paint();
  }

  /** Replaces what is on the pad. Without a digit, it leaves the pad empty. */
  show(sample?: Digit): void {
    this.lines = [];
    this.sample = sample;
    this.paint();
  }

  /** What is on the pad, as an MNIST image. Undefined while it is empty. */
  pixels(): Float32Array | undefined {
    if (this.sample) return Float32Array.from(this.sample.pixels, (ink) => ink / 255);
    return this.lines.length > 0 ? asMnistImage(this.lines) : undefined;
  }

  private drawTo(point: Point): void {
    if (!this.pen) return;
    const line = clip([this.pen.at, point], this.canvas.width);
    this.pen.at = point;
    if (line) this.lines.push(line);
    this.paint();
  }

  private paint(): void {
    const {canvas, sample, lines} = this;
    const context = canvas.getContext('2d')!;
    context.reset();
    trace(context, lines, 16);
    const drawing = lines.length > 0 ? 'Your drawing' : 'An empty pad. Draw on it, or press Sample';
    canvas.ariaLabel = sample ? `A handwritten ${sample.label}` : drawing;
    if (!sample) return;
    const image = new ImageData(SIDE, SIDE);
    sample.pixels.forEach((ink, i) => (image.data[4 * i + 3] = ink));
    const small = new OffscreenCanvas(SIDE, SIDE);
    small.getContext('2d')!.putImageData(image, 0, 0);
    context.drawImage(small, 0, 0, canvas.width, canvas.height);
  }
}
