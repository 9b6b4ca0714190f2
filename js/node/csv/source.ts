// The bytes of one of tfjs's data sources. tfjs would read a whole file at once.
import fs from 'node:fs';
import path from 'node:path';

import type {data} from '@tensorflow/tfjs';

import {isFileUrl, pathOf} from '../file-url.js';

export type DataSource = ConstructorParameters<typeof data.CSVDataset>[0];

const CHUNK_BYTES = 2 ** 16;

/** What a URLDataSource was made from. */
const urlOf = (source: DataSource): unknown => (source as {url?: unknown}).url;

export function nameOf(source: DataSource): string {
  const url = urlOf(source);
  return isFileUrl(url) ? pathOf(url) : 'the CSV data';
}

/** tfjs never says that it has stopped reading, as after `take`. So no file stays open in between. */
function* chunksOfFile(file: string): Generator<Uint8Array> {
  const first = fs.statSync(file);
  for (let position = 0; position < first.size;) {
    const descriptor = fs.openSync(file, 'r');
    const chunk = Buffer.alloc(Math.min(CHUNK_BYTES, first.size - position));
    try {
      const {ino, mtimeMs} = fs.fstatSync(descriptor);
      const isSame = ino === first.ino && mtimeMs === first.mtimeMs;
      if (!isSame || fs.readSync(descriptor, chunk, {position}) < chunk.length) {
        throw new Error('it has changed while it was being read');
      }
    } finally {
      fs.closeSync(descriptor);
    }
    position += chunk.length;
    yield chunk;
  }
}

export async function* bytesOf(source: DataSource): AsyncGenerator<Uint8Array> {
  const url = urlOf(source);
  if (isFileUrl(url)) {
    yield* chunksOfFile(path.resolve(pathOf(url)));
    return;
  }
  const chunks = await source.iterator();
  for (let next = await chunks.next(); !next.done; next = await chunks.next()) yield next.value;
}
