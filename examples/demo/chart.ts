// The loss of each run against time, on a logarithmic scale, as SVG.
import type {Progress} from './messages.js';

const MARGIN = {left: 38, right: 20, top: 10, bottom: 26};
const LOSS_TICKS = [3, 1, 0.3, 0.1, 0.03, 0.01];
const [MOST_LOSS, LEAST_LOSS] = [3, 0.01];

/** Draws in the element's own pixels, so that text keeps its size. Run i gets the class `run-i`. */
export function drawChart(svg: SVGElement, runs: readonly Progress[][]): void {
  const {left, top} = MARGIN;
  const [right, bottom] = [svg.clientWidth - MARGIN.right, svg.clientHeight - MARGIN.bottom];
  const longest = Math.max(...runs.map((run) => run.at(-1)?.seconds ?? 0));
  const span = 5 * Math.ceil(Math.max(longest, 1) / 5);
  const xOf = (seconds: number) => left + (seconds / span) * (right - left);
  const yOf = (loss: number) => {
    const share = Math.log(MOST_LOSS / loss) / Math.log(MOST_LOSS / LEAST_LOSS);
    return top + Math.min(Math.max(share, 0), 1) * (bottom - top);
  };

  const lossAxis = LOSS_TICKS.map(
    (loss) =>
      `<path class="grid" d="M${left} ${yOf(loss)}H${right}"/>` +
      `<text x="${left - 8}" y="${yOf(loss) + 4}" text-anchor="end">${loss}</text>`,
  );
  const timeAxis = [0, 1, 2, 3, 4, 5]
    .map((fifths) => (fifths * span) / 5)
    .map(
      (time) => `<text x="${xOf(time)}" y="${bottom + 20}" text-anchor="middle">${time} s</text>`,
    );
  const curves = runs.map((run, i) => {
    const points = run.map(({seconds, loss}) => `${xOf(seconds)},${yOf(loss)}`);
    return `<polyline class="run-${i}" points="${points.join(' ')}"/>`;
  });
  svg.innerHTML = [...lossAxis, ...timeAxis, ...curves].join('');
}
