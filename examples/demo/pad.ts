// A canvas to draw a digit on, or to show one of MNIST's.
import {SIDE} from '../mnist/digits.mjs';
import type {Digit} from '../mnist/digits.mjs';

// MNIST fits each digit into 20 pixels, and puts its centre of mass on pixel 14 of 0 to 27.
const DIGIT_SIDE = 20;
const PEN_PIXELS = 2.4;

type Point = readonly [x: number, y: number];
type Context = CanvasRenderingContext2D | OffscreenCanvasRenderingContext2D;

function trace(context: Context, strokes: Point[][], lineWidth: number): void {
  Object.assign(context, {lineWidth, lineCap: 'round', lineJoin: 'round'});
  for (const stroke of strokes) {
    context.moveTo(...stroke[0]);
    for (const point of stroke) context.lineTo(...point);
  }
  context.stroke();
}

/** The ink of each pixel, from 0 to 1, with the strokes' point `centre` in the middle. */
function rasterize(strokes: Point[][], centre: Point, scale: number): Float32Array {
  const context = new OffscreenCanvas(SIDE, SIDE).getContext('2d')!;
  context.setTransform(
    scale,
    0,
    0,
    scale,
    SIDE / 2 - scale * centre[0],
    SIDE / 2 - scale * centre[1],
  );
  trace(context, strokes, PEN_PIXELS / scale);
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

function asMnistImage(strokes: Point[][]): Float32Array {
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => {
    const values = strokes.flat().map((point) => point[axis]);
    return [Math.min(...values), Math.max(...values)];
  });
  const scale = (DIGIT_SIDE - PEN_PIXELS) / Math.max(right - left, bottom - top, 1);
  const [x, y] = [(left + right) / 2, (top + bottom) / 2];
  const [dx, dy] = centreOfMass(rasterize(strokes, [x, y], scale));
  return rasterize(strokes, [x + dx / scale, y + dy / scale], scale);
}

export class Pad {
  private strokes: Point[][] = [];
  private sample: Digit | undefined;

  constructor(
    private readonly canvas: HTMLCanvasElement,
    onStroke: () => void,
  ) {
    const extend = ({offsetX, offsetY}: PointerEvent) => {
      const scale = canvas.width / canvas.clientWidth;
      this.strokes.at(-1)?.push([offsetX * scale, offsetY * scale]);
      this.paint();
    };
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.sample = undefined;
      this.strokes.push([]);
      extend(event);
    };
    canvas.onpointermove = (event) => canvas.hasPointerCapture(event.pointerId) && extend(event);
    canvas.onpointerup = onStroke;
    // Otherwise Chromium takes a brisk stroke for a fling, and spends the next tap on stopping it.
    canvas.addEventListener('touchmove', (event) => event.preventDefault(), {passive: false});
    this.paint();
  }

  /** Replaces what is on the pad. Without a digit, it leaves the pad empty. */
  show(sample?: Digit): void {
    this.strokes = [];
    this.sample = sample;
    this.paint();
  }

  /** What is on the pad, as an MNIST image. Undefined while it is empty. */
  pixels(): Float32Array | undefined {
    if (this.sample) return Float32Array.from(this.sample.pixels, (ink) => ink / 255);
    return this.strokes.length > 0 ? asMnistImage(this.strokes) : undefined;
  }

  private paint(): void {
    const {canvas, sample, strokes} = this;
    const context = canvas.getContext('2d')!;
    context.reset();
    trace(context, strokes, 16);
    const drawing =
      strokes.length > 0 ? 'Your drawing' : 'An empty pad. Draw on it, or press Sample';
    canvas.ariaLabel = sample ? `A handwritten ${sample.label}` : drawing;
    if (!sample) return;
    const image = new ImageData(SIDE, SIDE);
    sample.pixels.forEach((ink, i) => (image.data[4 * i + 3] = ink));
    const small = new OffscreenCanvas(SIDE, SIDE);
    small.getContext('2d')!.putImageData(image, 0, 0);
    context.drawImage(small, 0, 0, canvas.width, canvas.height);
  }
}
