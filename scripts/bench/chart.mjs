// Draws the groups' speed-ups as bars on a logarithmic axis.
import {digits} from './report.mjs';

const [LEFT, DECADE, ROW, BAR, TOP] = [90, 160, 36, 13, 52];
const COLOURS = ['#1f6feb', '#e8873a'];

/** @type {(x: number, y: number, content: string, anchor?: string) => string} */
const text = (x, y, content, anchor = 'start') =>
  `<text x="${Math.round(x)}" y="${y}" text-anchor="${anchor}">${content}</text>`;
/** @type {(x: number, y: number, width: number, height: number, fill: string) => string} */
const box = (x, y, width, height, fill) =>
  `<rect x="${x}" y="${y}" width="${Math.round(width)}" height="${height}" fill="${fill}"/>`;

/** @param {Record<string, [string, number][]>} series Each group's speed-up, by legend. */
export function chart(series) {
  const groups = Object.values(series)[0].map(([group]) => group);
  const [width, height] = [LEFT + 3.6 * DECADE, TOP + groups.length * ROW + 22];
  const parts = [
    box(0, 0, width, height, '#fff'),
    text(8, 18, 'Speed over tfjs-backend-wasm (convtrain: over the cpu backend), on Node 26'),
    ...[0, 1, 2, 3].flatMap((decade) => [
      box(LEFT + decade * DECADE, TOP - 4, 1, groups.length * ROW, '#ccc'),
      text(LEFT + decade * DECADE, height - 10, `${10 ** decade}×`, 'middle'),
    ]),
    ...groups.map((group, row) => text(LEFT - 8, TOP + row * ROW + BAR + 4, group, 'end')),
    ...Object.entries(series).flatMap(([legend, means], i) => [
      box(LEFT + i * 120, 28, 10, 10, COLOURS[i]),
      text(LEFT + i * 120 + 15, 37, legend),
      ...means.flatMap(([, ratio], row) => {
        const [y, length] = [TOP + row * ROW + i * BAR, Math.max(0, Math.log10(ratio)) * DECADE];
        return [
          box(LEFT, y, length, BAR - 1, COLOURS[i]),
          text(LEFT + length + 4, y + BAR - 3, `${digits(ratio)}×`),
        ];
      }),
    ]),
  ];
  const size = `width="${width}" height="${height}"`;
  const font = 'font-family="sans-serif" font-size="12"';
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} ${font}>\n${parts.join('\n')}\n</svg>\n`;
}
