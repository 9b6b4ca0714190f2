// The page's end of one training worker.
import type {Choice, News, Report, Request} from './messages.js';

export interface Listener {
  onNews(news: News, run: number): void;
  onScores(scores: number[]): void;
  /** The worker has ended, and a new one is needed. */
  onFailure(text: string): void;
}

export class Connection {
  private readonly worker = new Worker('trainer.js', {type: 'module'});
  /** A slow backend is asked to read again only when it has answered. */
  private isReading = false;
  private waitingPixels: Float32Array | undefined;

  constructor(
    choice: Choice,
    records: Uint8Array,
    private readonly listener: Listener,
  ) {
    this.worker.onmessage = ({data}: MessageEvent<Report>) => this.receive(data);
    this.worker.onerror = ({message}) => this.fail(message || 'trainer.js did not load');
    this.send({kind: 'setUp', choice, records});
  }

  send(request: Request): void {
    this.worker.postMessage(request);
  }

  read(pixels: Float32Array): void {
    if (this.isReading) this.waitingPixels = pixels;
    else this.send({kind: 'read', pixels});
    this.isReading = true;
  }

  private receive(report: Report): void {
    if (report.kind === 'failure') return this.fail(report.text);
    if (report.kind !== 'scores') return this.listener.onNews(report, report.run);
    const pixels = this.waitingPixels;
    this.isReading = false;
    this.waitingPixels = undefined;
    this.listener.onScores(report.scores);
    if (pixels) this.read(pixels);
  }

  private fail(text: string): void {
    this.worker.terminate();
    this.listener.onFailure(text);
  }
}
