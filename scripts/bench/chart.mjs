// Draws ratios as bars on a logarithmic axis. A loss points to the left of 1×.
import {times} from './figures.mjs';

const [WIDTH, LEFT, RIGHT, TOP, BAR, GAP] = [720, 200, 50, 52, 13, 8];
const LEGEND_WIDTH = 160;
const COLOURS = ['#e8873a', '#1f6feb', '#1a7f37'];

/** @type {(x: number, y: number, content: string, anchor?: string) => string} */
const text = (x, y, content, anchor = 'start') =>
  `<text x="${Math.round(x)}" y="${y}" text-anchor="${anchor}">${content}</text>`;
/** @type {(x: number, y: number, width: number, height: number, fill: string) => string} */
const box = (x, y, width, height, fill) =>
  `<rect x="${Math.round(x)}" y="${y}" width="${Math.round(width)}" height="${height}" fill="${fill}"/>`;

/**
 * @param {string} title
 * @param {import('./compare.mjs').Results} results
 * @param {Record<string, import('./figures.mjs').Column>} series By legend.
 * @returns {string} Empty if a figure is missing.
 */
export function chart(title, results, series) {
  const ratios = Object.values(results).map((row) =>
    Object.values(series).map(({formula}) => formula(row)),
  );
  if (ratios.flat().some(Number.isNaN)) return '';
  const low = Math.floor(Math.log2(Math.min(1, ...ratios.flat())));
  const high = Math.ceil(Math.log2(Math.max(2, ...ratios.flat())));
  /** @param {number} ratio */
  const xOf = (ratio) => LEFT + ((Math.log2(ratio) - low) / (high - low)) * (WIDTH - LEFT - RIGHT);
  const rowHeight = Object.keys(series).length * BAR + GAP;
  const height = TOP + ratios.length * rowHeight + 22;
  const ticks = Array.from({length: high - low + 1}, (_, i) => 2 ** (low + i));

  const parts = [
    box(0, 0, WIDTH, height, '#fff'),
    text(8, 18, title),
    ...Object.keys(series).flatMap((legend, i) => [
      box(LEFT + i * LEGEND_WIDTH, 28, 10, 10, COLOURS[i]),
      text(LEFT + i * LEGEND_WIDTH + 15, 37, legend),
    ]),
    ...ticks.flatMap((tick) => [
      box(xOf(tick), TOP - 4, 1, ratios.length * rowHeight, tick === 1 ? '#333' : '#ddd'),
      text(xOf(tick), height - 10, tick < 1 ? `1/${1 / tick}×` : `${tick}×`, 'middle'),
    ]),
    ...Object.keys(results).flatMap((name, row) => [
      text(8, TOP + row * rowHeight + BAR + 4, name),
      ...ratios[row].flatMap((ratio, i) => {
        const [y, end] = [TOP + row * rowHeight + i * BAR, xOf(ratio)];
        const label = times(ratio);
        return [
          box(Math.min(end, xOf(1)), y, Math.abs(end - xOf(1)), BAR - 1, COLOURS[i]),
          ratio < 1 ? text(end - 4, y + BAR - 3, label, 'end') : text(end + 4, y + BAR - 3, label),
        ];
      }),
    ]),
  ];
  const size = `width="${WIDTH}" height="${height}"`;
  const font = 'font-family="sans-serif" font-size="12"';
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} ${font}>\n${parts.join('\n')}\n</svg>\n`;
}
