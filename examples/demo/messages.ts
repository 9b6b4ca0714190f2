// What the page and its training workers say to each other.

export interface Choice {
  label: string;
  backend: string;
  threads?: number;
}

/** A worker gets `setUp` once, first. Each run has a new number, which its reports repeat. */
export type Request =
  | {kind: 'setUp'; choice: Choice; records: Uint8Array}
  | {kind: 'train'; run: number; steps: number}
  | {kind: 'stop'}
  | {kind: 'read'; pixels: Float32Array};

export interface Progress {
  kind: 'progress';
  steps: number;
  /** Spent in training steps. */
  seconds: number;
  /** The mean of the last few steps. */
  loss: number;
  /** On digits that it does not train on, as last measured. */
  accuracy?: number;
}

export type News = Progress | {kind: 'status'; text: string; finished: boolean};

export type Report =
  (News & {run: number}) | {kind: 'scores'; scores: number[]} | {kind: 'failure'; text: string};
