// The loss of each run against time, on a logarithmic scale, as SVG.
import type {Progress} from './messages.js';

const [LEFT, RIGHT, TOP, BOTTOM] = [44, 590, 10, 270];
const LOSS_TICKS = [3, 1, 0.3, 0.1, 0.03, 0.01];
const [MOST_LOSS, LEAST_LOSS] = [3, 0.01];

function yOf(loss: number): number {
  const share = Math.log(MOST_LOSS / loss) / Math.log(MOST_LOSS / LEAST_LOSS);
  return TOP + Math.min(Math.max(share, 0), 1) * (BOTTOM - TOP);
}

/** Run i gets the class `run-i`. */
export function drawChart(svg: SVGElement, runs: readonly Progress[][]): void {
  const longest = Math.max(...runs.map((run) => run.at(-1)?.seconds ?? 0));
  const span = 5 * Math.ceil(Math.max(longest, 1) / 5);
  const xOf = (seconds: number) => LEFT + (seconds / span) * (RIGHT - LEFT);

  const lossAxis = LOSS_TICKS.map(
    (loss) =>
      `<path class="grid" d="M${LEFT} ${yOf(loss)}H${RIGHT}"/>` +
      `<text x="${LEFT - 8}" y="${yOf(loss) + 4}" text-anchor="end">${loss}</text>`,
  );
  const timeAxis = [0, 1, 2, 3, 4, 5]
    .map((fifths) => (fifths * span) / 5)
    .map(
      (time) => `<text x="${xOf(time)}" y="${BOTTOM + 20}" text-anchor="middle">${time} s</text>`,
    );
  const curves = runs.map((run, i) => {
    const points = run.map(({seconds, loss}) => `${xOf(seconds)},${yOf(loss)}`);
    return `<polyline class="run-${i}" points="${points.join(' ')}"/>`;
  });
  svg.innerHTML = [...lossAxis, ...timeAxis, ...curves].join('');
}
