// Starts and stops the training workers, and shows what they report.
import {CLASSES, unpackDigits} from '../mnist/digits.mjs';
import {drawChart} from './chart.js';
import type {Choice, Progress, Report, Request} from './messages.js';
import {Pad} from './pad.js';

const STEPS = 1500;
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
/** Each choice keeps its worker, so that a second run downloads nothing. */
const trainers: (Worker | undefined)[] = [];
/** The choice that trains, or did last. */
let active = 0;
/** Reports with any other number are late, from a run that was stopped. */
let currentRun = 0;
/** A slow backend is asked to read again only when it has answered. */
let reading: 'idle' | 'asked' | 'outdated' = 'idle';

const send = (request: Request): void => trainers[active]?.postMessage(request);

function askToRead(): void {
  const pixels = pad.pixels();
  if (!pixels) return;
  if (reading === 'idle') send({kind: 'read', pixels});
  reading = reading === 'idle' ? 'asked' : 'outdated';
}

function showScores(scores: number[]): void {
  // A screen reader speaks the guess whenever it is written.
  const guess = scores.length > 0 ? String(scores.indexOf(Math.max(...scores))) : '';
  if (element('guess').textContent !== guess) element('guess').textContent = guess;
  element('scores').innerHTML = Array.from(
    {length: CLASSES},
    (_, digit) => `<label>${digit}<progress value="${scores[digit] ?? 0}"></progress></label>`,
  ).join('');
}

function figuresOf({steps, seconds, loss, accuracy}: Progress): string[] {
  const percent = accuracy === undefined ? '–' : `${(100 * accuracy).toFixed(1)}%`;
  return [String(steps), (steps / seconds).toFixed(1), loss.toFixed(3), percent];
}

/** Every choice has its row from the start, so that nothing below the table moves. */
function showRuns(): void {
  drawChart(element('chart'), runs);
  element<HTMLProgressElement>('progress').value = (runs[active].at(-1)?.steps ?? 0) / STEPS;
  const rows = runs.map((run, i) => {
    const last = run.at(-1);
    const cells = last ? figuresOf(last) : ['–', '–', '–', '–'];
    return `<tr><th scope="row" class="run-${i}">${CHOICES[i].label}<td>${cells.join('<td>')}`;
  });
  element('runs').innerHTML = rows.join('');
}

function showStatus(text: string, finished: boolean): void {
  status.textContent = text;
  status.ariaBusy = String(!finished);
  // Unlike `disabled`, this leaves the keyboard's focus on the button.
  element('stop').ariaDisabled = String(finished);
}

function nameStartButton(): void {
  element('restart').textContent =
    runs[menu.selectedIndex].length > 0 || menu.selectedIndex === active ? 'Restart' : 'Train';
}

function receive(report: Report): void {
  if (report.kind === 'scores') {
    const outdated = reading === 'outdated';
    reading = 'idle';
    showScores(pad.pixels() ? report.scores : []);
    if (outdated) askToRead();
  } else if (report.run !== currentRun) {
    return;
  } else if (report.kind === 'status') {
    showStatus(report.text, report.finished);
  } else {
    runs[active].push(report);
    showRuns();
    askToRead();
  }
}

function startWorker(index: number, records: Uint8Array): Worker {
  const worker = new Worker('trainer.js', {type: 'module'});
  worker.onmessage = ({data}: MessageEvent<Report>) => index === active && receive(data);
  worker.onerror = ({message}) => {
    worker.terminate();
    trainers[index] = undefined;
    if (index === active) showStatus(message || 'trainer.js did not load', true);
  };
  worker.postMessage({kind: 'setUp', choice: CHOICES[index], records} satisfies Request);
  return worker;
}

function stop(): void {
  if (status.ariaBusy !== 'true') return;
  currentRun++;
  send({kind: 'stop'});
  showStatus(`Stopped after ${runs[active].at(-1)?.steps ?? 0} of ${STEPS} steps`, true);
}

function train(records: Uint8Array): void {
  stop();
  active = menu.selectedIndex;
  runs[active] = [];
  reading = 'idle';
  trainers[active] ??= startWorker(active, records);
  send({kind: 'train', run: ++currentRun, steps: STEPS});
  showStatus(`Starting ${CHOICES[active].label}`, false);
  showRuns();
  nameStartButton();
}

async function start(): Promise<void> {
  const response = await fetch('digits.bin');
  if (!response.ok) throw new Error(`digits.bin did not load: HTTP ${response.status}`);
  const records = new Uint8Array(await response.arrayBuffer());
  const {heldOut} = unpackDigits(records);
  element('sample').onclick = () => {
    pad.show(heldOut[Math.floor(Math.random() * heldOut.length)]);
    showScores([]);
    askToRead();
  };
  element('restart').onclick = () => train(records);
  element('stop').onclick = stop;
  train(records);
}

menu.append(...CHOICES.map(({label}) => new Option(label)));
// Only the button starts a run, because the arrow keys choose each entry that they pass.
menu.onchange = nameStartButton;
element('clear').onclick = () => {
  pad.show();
  showScores([]);
};
new ResizeObserver(showRuns).observe(element('chart'));
showScores([]);
showRuns();
showStatus('Loading the digits', false);
start().catch((error) => showStatus(String(error), true));
