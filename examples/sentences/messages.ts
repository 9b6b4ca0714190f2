// What the page and its worker say to each other.

/** A model on a hub, or the files of a folder that the user has chosen. */
export type Source = {repo: string; hubUrl?: string} | {folder: File[]};

/** The page sends one request at a time. It ends with the report `results` or `failure`. */
export interface Request {
  /** Left out while the worker has the model that the page wants. */
  source?: Source;
  /** The table to fine-tune on, or the URL of the sample. */
  csv?: File | string;
  sentences: string[];
}

export interface Result {
  sentence: string;
  cosine: number;
  guess?: {label: string; probability: number};
}

export type Report =
  | {kind: 'progress'; text: string; share: number}
  | {kind: 'results'; results: Result[]; accuracy: string}
  | {kind: 'failure'; text: string};
