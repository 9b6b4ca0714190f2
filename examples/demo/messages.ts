// What the page and its training worker say to each other.

export interface Choice {
  label: string;
  backend: string;
  threads?: number;
}

export type Request = {kind: 'train'; choice: Choice} | {kind: 'read'; pixels: Float32Array};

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

export type Report =
  Progress | {kind: 'status'; text: string; finished: boolean} | {kind: 'scores'; scores: number[]};
