// Starts and stops the training workers, and shows what they report.
import {CLASSES, unpackDigits} from '../mnist/digits.mjs';
import type {Digit} from '../mnist/digits.mjs';
import {drawChart} from './chart.js';
import {Connection} from './connection.js';
import type {Choice, News, Progress} from './messages.js';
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
const trainers: (Connection | undefined)[] = [];
/** The choice that trains, or did last. */
let active = 0;
/** Reports with any other number are late, from a run that was stopped. */
let currentRun = 0;
let digits: {records: Uint8Array; heldOut: Digit[]} | undefined;
let isLoading = false;

/** Asks the network of the backend that the menu shows, which need not be the one that trains. */
function askToRead(): void {
  const pixels = pad.pixels();
  if (pixels) trainers[menu.selectedIndex]?.read(pixels);
}

/** Takes the answer away, since it was for another drawing or from another network. */
function readAfresh(): void {
  showScores([]);
  askToRead();
}

function showScores(scores: number[]): void {
  const {label} = CHOICES[menu.selectedIndex];
  const advice = menu.selectedIndex === active ? '' : ' Press Train.';
  element('reader').textContent = trainers[menu.selectedIndex]
    ? `Read by the network of ${label}`
    : `No network yet for ${label}.${advice}`;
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
  element('stop').ariaDisabled = String(finished || isLoading);
}

function nameStartButton(): void {
  element('restart').textContent =
    runs[menu.selectedIndex].length > 0 || menu.selectedIndex === active ? 'Restart' : 'Train';
}

function showNews(news: News, run: number): void {
  if (run !== currentRun) return;
  if (news.kind === 'status') return showStatus(news.text, news.finished);
  runs[active].push(news);
  showRuns();
  if (menu.selectedIndex === active) askToRead();
}

function connect(index: number, records: Uint8Array): Connection {
  return new Connection(CHOICES[index], records, {
    onNews: showNews,
    onScores(scores) {
      if (index === menu.selectedIndex && pad.pixels()) showScores(scores);
    },
    onFailure(text) {
      trainers[index] = undefined;
      if (index === active) showStatus(text, true);
      readAfresh();
    },
  });
}

function stop(): void {
  if (element('stop').ariaDisabled === 'true') return;
  currentRun++;
  trainers[active]?.send({kind: 'stop'});
  showStatus(`Stopped after ${runs[active].at(-1)?.steps ?? 0} of ${STEPS} steps`, true);
}

function train(records: Uint8Array): void {
  runs[active] = [];
  const trainer = (trainers[active] ??= connect(active, records));
  trainer.send({kind: 'train', run: ++currentRun, steps: STEPS});
  showStatus(`Starting ${CHOICES[active].label}`, false);
  showRuns();
  showScores([]);
}

async function downloadDigits(): Promise<typeof digits> {
  const response = await fetch('digits.bin');
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  const records = new Uint8Array(await response.arrayBuffer());
  return {records, heldOut: unpackDigits(records).heldOut};
}

/** Trains the chosen backend. It first downloads the digits, unless that has succeeded before. */
async function start(): Promise<void> {
  stop();
  active = menu.selectedIndex;
  nameStartButton();
  if (isLoading) return;
  if (!digits) {
    isLoading = true;
    showStatus('Loading the digits', false);
    try {
      digits = await downloadDigits();
      element('sample').ariaDisabled = 'false';
    } catch (error) {
      showStatus(`digits.bin did not load: ${(error as Error).message}`, true);
    }
    isLoading = false;
  }
  if (digits) train(digits.records);
}

menu.append(...CHOICES.map(({label}) => new Option(label)));
// Only the button starts a run, because the arrow keys choose each entry that they pass.
menu.onchange = () => {
  nameStartButton();
  readAfresh();
};
element('restart').onclick = start;
element('stop').onclick = stop;
element('sample').onclick = () => {
  if (!digits) return;
  pad.show(digits.heldOut[Math.floor(Math.random() * digits.heldOut.length)]);
  readAfresh();
};
element('clear').onclick = () => {
  pad.show();
  readAfresh();
};
new ResizeObserver(showRuns).observe(element('chart'));
showScores([]);
showRuns();
void start();
