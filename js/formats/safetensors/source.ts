// Reads any source of bytes in pieces of chosen lengths.
import {fail} from './header.js';
import {viewOf} from './load.js';
import type {Bytes} from './load.js';

type Stream = ReadableStream<Uint8Array> | AsyncIterable<Bytes>;

/** A Blob, or anything like one. */
interface Sized {
  readonly size: number | undefined;
  stream(): Stream;
}

export type SafetensorsSource = Stream | Response | Sized;

async function* chunksOf(source: SafetensorsSource): AsyncGenerator<unknown, void> {
  if (typeof source !== 'object' || !source) {
    fail('expected a stream, a Response or a Blob. Only the entry /node takes a path');
  }
  if ('getReader' in source) {
    // Safari's streams are not iterable.
    const reader = source.getReader();
    try {
      for (let read = await reader.read(); !read.done; read = await reader.read()) yield read.value;
    } finally {
      // This stops a download that is no longer wanted. It rejects if the stream has failed.
      reader.cancel().catch(() => {});
    }
  } else if (Symbol.asyncIterator in source) {
    yield* source;
  } else if ('ok' in source) {
    if (!source.ok) {
      void source.body?.cancel?.().catch(() => {});
      fail(`the request for ${source.url || 'the file'} gave the status ${source.status}`);
    }
    if (source.body) yield* chunksOf(source.body);
  } else if ('stream' in source) {
    yield* chunksOf(source.stream());
  } else {
    fail('expected a stream, a Response or a Blob. For bytes, use loadSafetensors');
  }
}

export class SourceReader {
  /** Of the whole source, if that is known before it is read. */
  readonly size: number | undefined;
  /** How many bytes have been read. */
  position = 0;
  private readonly chunks: AsyncGenerator<unknown, void>;
  private rest: Uint8Array = new Uint8Array();

  constructor(source: SafetensorsSource) {
    this.chunks = chunksOf(source);
    const blob = source as Partial<Sized> | undefined;
    this.size = blob?.stream && blob.size;
  }

  /** Fills the target, and returns the filled part. That is shorter if the source has ended. */
  async read(target: Uint8Array): Promise<Uint8Array> {
    let filled = 0;
    while (filled < target.length) {
      if (this.rest.length === 0) {
        const {done, value} = await this.chunks.next();
        if (done) break;
        this.rest = viewOf(value) ?? fail(`the stream must give bytes, but gave a ${typeof value}`);
      }
      const piece = this.rest.subarray(0, target.length - filled);
      target.set(piece, filled);
      filled += piece.length;
      this.rest = this.rest.subarray(piece.length);
    }
    this.position += filled;
    return target.subarray(0, filled);
  }

  async close(): Promise<void> {
    await this.chunks.return();
  }
}
