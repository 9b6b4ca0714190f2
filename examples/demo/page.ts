// Starts a training worker for the chosen backend, and shows what it reports.
import {drawChart} from './chart.js';
import type {Choice, Progress, Report, Request} from './messages.js';
import {Pad} from './pad.js';

const CHOICES: Choice[] = [
  {label: 'wasmgrad', backend: 'wasmgrad'},
  {label: 'wasmgrad, one thread', backend: 'wasmgrad', threads: 1},
  {label: 'cpu', backend: 'cpu'},
  {label: 'webgl', backend: 'webgl'},
];

function element<T extends Element = HTMLElement>(id: string): T {
  const found = document.querySelector<T>(`#${id}`);
  if (!found) throw new Error(`The page has no #${id}`);
  return found;
}

const menu = element<HTMLSelectElement>('backend');
const status = element('status');
const pad = new Pad(element('pad'), askToRead);
/** The latest run of each choice. */
const runs: Progress[][] = CHOICES.map(() => []);
let trainer: Worker | undefined;

const send = (request: Request): void => trainer?.postMessage(request);

function askToRead(): void {
  const pixels = pad.pixels();
  if (pixels) send({kind: 'read', pixels});
}

function showScores(scores: number[]): void {
  element('guess').textContent = scores.length ? String(scores.indexOf(Math.max(...scores))) : '';
  element('scores').innerHTML = Array.from(
    {length: 10},
    (_, digit) => `<label>${digit}<progress value="${scores[digit] ?? 0}"></progress></label>`,
  ).join('');
}

function showRuns(): void {
  drawChart(element('chart'), runs);
  const rows = runs.map((run, i) => {
    const last = run.at(-1);
    if (!last) return '';
    const {steps, seconds, loss, accuracy} = last;
    const percent = accuracy === undefined ? '–' : `${(100 * accuracy).toFixed(1)}%`;
    const cells = [steps, (steps / seconds).toFixed(1), loss.toFixed(3), percent];
    return `<tr><th class="run-${i}">${CHOICES[i].label}<td>${cells.join('<td>')}`;
  });
  element('runs').innerHTML = rows.join('');
}

function showStatus(text: string, finished: boolean): void {
  status.textContent = text;
  status.ariaBusy = String(!finished);
}

function train(): void {
  const index = menu.selectedIndex;
  runs[index] = [];
  showRuns();
  showStatus('Loading the digits', false);
  trainer?.terminate();
  trainer = new Worker('trainer.js', {type: 'module'});
  trainer.onerror = ({message}) => showStatus(message || 'trainer.js did not load', true);
  trainer.onmessage = ({data}: MessageEvent<Report>) => {
    if (data.kind === 'status') showStatus(data.text, data.finished);
    if (data.kind === 'scores') showScores(pad.pixels() ? data.scores : []);
    if (data.kind === 'progress') {
      runs[index].push(data);
      showRuns();
      askToRead();
    }
  };
  send({kind: 'train', choice: CHOICES[index]});
}

menu.append(...CHOICES.map(({label}) => new Option(label)));
menu.onchange = element('restart').onclick = train;
element('clear').onclick = () => {
  pad.clear();
  showScores([]);
};
showScores([]);
train();
