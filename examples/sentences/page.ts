// The page of the sentences example. All of the work happens in worker.ts.
// `?hub=URL` in its address chooses a mirror of the hub.
import type {Report, Request, Result, Source} from './messages.js';

const element = <T extends HTMLElement>(id: string): T => document.getElementById(id) as T;
const [model, folder, csv] = ['model', 'folder', 'csv'].map(element<HTMLInputElement>);
const buttons = ['embed', 'train'].map(element);

let worker: Worker | undefined;
let isBusy = false;
/** The model that the worker holds, and the one that it was last asked for. */
let loaded: string | File | undefined;
let asked: string | File | undefined;

function show(text: string, share: number, busy: boolean): void {
  isBusy = busy;
  const status = element('status');
  // A screen reader would say the same text again.
  if (status.textContent !== text) status.textContent = text;
  status.ariaBusy = String(busy);
  element<HTMLProgressElement>('progress').value = share;
  for (const button of buttons) button.ariaDisabled = String(busy);
}

function rowOf({sentence, cosine, guess}: Result): HTMLElement {
  const row = document.createElement('tr');
  const label = guess ? `${guess.label} (${Math.round(100 * guess.probability)}%)` : '';
  for (const text of [sentence, cosine.toFixed(2), label]) row.insertCell().textContent = text;
  return row;
}

function receive({data}: MessageEvent<Report>): void {
  if (data.kind === 'progress') return show(data.text, data.share, true);
  if (data.kind === 'failure') {
    // The worker may have changed its model before it failed.
    if (loaded !== asked) loaded = undefined;
    return show(data.text, 0, false);
  }
  loaded = asked;
  element('results').replaceChildren(...data.results.map(rowOf));
  element('accuracy').textContent = data.accuracy;
  show('Done', 1, false);
}

function startWorker(): Worker {
  const started = new Worker('worker.js', {type: 'module'});
  started.onmessage = receive;
  started.onerror = ({message}) => {
    started.terminate();
    worker = loaded = undefined;
    show(message || 'worker.js did not load', 0, false);
  };
  return started;
}

function ask(table?: Request['csv']): void {
  if (isBusy) return;
  const lines = element<HTMLTextAreaElement>('sentences').value.split('\n');
  const sentences = lines.filter((line) => line.trim());
  if (sentences.length === 0) return show('Write a sentence first', 0, false);

  // Subfolders, such as 1_Pooling, have files of the same names.
  const all = Array.from(folder.files!);
  const files = all.filter((file) => file.webkitRelativePath.split('/').length === 2);
  const hubUrl = new URLSearchParams(location.search).get('hub') ?? undefined;
  const repo = model.value.trim();
  const source: Source = all.length > 0 ? {folder: files} : {repo, hubUrl};
  asked = all[0] ?? repo;
  const request: Request = {source: asked === loaded ? undefined : source, csv: table, sentences};
  show('Working', 0, true);
  (worker ??= startWorker()).postMessage(request);
}

document.forms[0].onsubmit = (event) => {
  event.preventDefault();
  ask();
};
element('train').onclick = () => ask(csv.files![0] ?? 'messages.csv');
