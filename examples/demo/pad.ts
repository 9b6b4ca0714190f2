// A canvas to draw a digit on.

// MNIST fits each digit into 20 pixels, and centres it in 28.
const [SIDE, DIGIT_SIDE] = [28, 20];
const PEN_PIXELS = 2.4;

type Point = readonly [x: number, y: number];

function trace(context: CanvasPath, strokes: Point[][], place: (point: Point) => Point): void {
  for (const stroke of strokes) {
    context.moveTo(...place(stroke[0]));
    for (const point of stroke) context.lineTo(...place(point));
  }
}

export class Pad {
  private strokes: Point[][] = [];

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
      this.strokes.push([]);
      extend(event);
    };
    canvas.onpointermove = (event) => canvas.hasPointerCapture(event.pointerId) && extend(event);
    canvas.onpointerup = onStroke;
  }

  clear(): void {
    this.strokes = [];
    this.paint();
  }

  /** The drawing as an MNIST image. Undefined while the pad is empty. */
  pixels(): Float32Array | undefined {
    const points = this.strokes.flat();
    const context = new OffscreenCanvas(SIDE, SIDE).getContext('2d');
    if (points.length === 0 || !context) return undefined;
    const [[left, right], [top, bottom]] = [0, 1].map((axis) => {
      const values = points.map((point) => point[axis]);
      return [Math.min(...values), Math.max(...values)];
    });
    const scale = (DIGIT_SIDE - PEN_PIXELS) / Math.max(right - left, bottom - top, 1);
    Object.assign(context, {lineWidth: PEN_PIXELS, lineCap: 'round', lineJoin: 'round'});
    trace(context, this.strokes, ([x, y]) => [
      SIDE / 2 + (x - (left + right) / 2) * scale,
      SIDE / 2 + (y - (top + bottom) / 2) * scale,
    ]);
    context.stroke();
    const {data} = context.getImageData(0, 0, SIDE, SIDE);
    return new Float32Array(SIDE * SIDE).map((_, i) => data[4 * i + 3] / 255);
  }

  private paint(): void {
    const context = this.canvas.getContext('2d');
    if (!context) return;
    context.reset();
    Object.assign(context, {lineWidth: 16, lineCap: 'round', lineJoin: 'round'});
    trace(context, this.strokes, (point) => point);
    context.stroke();
  }
}
